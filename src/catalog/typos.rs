//! Tells an id whose account or region is mistyped.

use crate::base::arn::{AccountId, Arn, Region};

/// A text with one of these words is meant as a region. One such as `region` or `local` is not.
const DIRECTIONS: [&str; 5] = ["central", "east", "north", "south", "west"];
/// An account that is the start of one of these is a placeholder.
const PLACEHOLDERS: [&str; 3] = ["00000000000000", "01234567890123", "12345678901234"];

/// Says what is wrong with a malformed id, if it is its account or its region.
pub fn typo_in(id: &str) -> Option<String> {
    let (account, _) = account_and_region(id)?;
    if !account.is_empty() && account.parse::<AccountId>().is_err() {
        return Some(format!("an account has 12 digits, unlike `{account}`"));
    }
    wrong_region(id).map(|region| format!("`{region}` is no region, such as `us-east-1`"))
}

/// Whether an ECR host or an SQS URL has a number that is nearly an account.
pub(super) fn has_wrong_account(address: &str) -> bool {
    account_and_region(address).is_some_and(|(account, _)| {
        let is_number = account.bytes().all(|byte| byte.is_ascii_digit());
        let is_placeholder = PLACEHOLDERS
            .iter()
            .any(|digits| digits.starts_with(account));
        account.contains("e+")
            || is_number && matches!(account.len(), 9..=11 | 13 | 14) && !is_placeholder
    })
}

pub(super) fn wrong_region(id: &str) -> Option<&str> {
    let (_, region) = account_and_region(id)?;
    let is_meant_as_one = DIRECTIONS.iter().any(|word| region.contains(word));
    (is_meant_as_one && region.parse::<Region>().is_err()).then_some(region)
}

/// The account and region as an ARN, an ECR host or an SQS URL writes them.
fn account_and_region(id: &str) -> Option<(&str, &str)> {
    if let Some(arn) = Arn::parse(id) {
        return Some((arn.account, arn.region));
    }
    let (account, host) = match id.strip_prefix("https://sqs.") {
        Some(rest) => (rest.split('/').nth(1)?, rest),
        None => id.split_once(".dkr.ecr.")?,
    };
    Some((account, host.split('.').next()?))
}
