//! Text that has the shape of an id, but that a person obviously typed in place of one.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::arn::AccountId;
use crate::catalog::Origin;

/// The accounts in AWS's documentation, and the one that people type for "none".
const EXAMPLE_ACCOUNTS: [&str; 5] = [
    "000000000000",
    "111122223333",
    "123456789012",
    "444455556666",
    "777788889999",
];

static EXAMPLE_TEXT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?xi)
        ^[a-z]+-(?: 0+ | 12345678 | 1234567890abcdef0 )$
        | (?:^|[:/.-]) (?: x{4,} | change[-_]?me | replace[-_]?me ) (?:$|[:/.-])
        | (?:^|:::) (?: (?:my|your|example|doc-example|amzn-s3-demo)-?bucket (?:-name)? | bucket-?name ) (?:$|/)
    ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Whether an id is a placeholder. `own_account` is real even if it looks like an example's.
pub(super) fn is_one(id: &str, origin: &Origin, own_account: Option<&AccountId>) -> bool {
    let is_made_up = |account: &AccountId| is_example(account) && Some(account) != own_account;
    origin.account.as_ref().is_some_and(is_made_up) || EXAMPLE_TEXT.is_match(id)
}

pub(super) fn is_example(account: &AccountId) -> bool {
    EXAMPLE_ACCOUNTS.contains(&account.as_str())
}
