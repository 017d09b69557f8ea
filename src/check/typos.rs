//! Ids whose account or region is mistyped, and that the index passes over or takes for good.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::arn::{AccountId, Arn, Region};
use crate::base::repo_path::RepoPath;
use crate::catalog::{Class, Origin};
use crate::workspace::{Occurrence, comments};

/// An ECR host or the start of an SQS URL, with any number as its account.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    // Helm prints an account that it was given as a number in the form `1.23456789012e+11`.
    let account = r"[0-9]\.[0-9]+e\+[0-9]+ | [0-9]{9,14}";
    let pattern = format!(
        r"(?x) (?-u:\b) (?:
            (?<account>{account}) \.dkr\.ecr\. (?<region>[a-z0-9-]+) \.amazonaws\.(?:com\.cn|com|eu)
          | https://sqs\. (?<queue_region>[a-z0-9-]+) \.amazonaws\.(?:com\.cn|com|eu)
            / (?<queue_account>{account}) /
        )"
    );
    Regex::new(&pattern).expect("the pattern is valid")
});

/// A text with one of these words is meant as a region. One such as `region` or `local` is not.
const DIRECTIONS: [&str; 5] = ["central", "east", "north", "south", "west"];
/// The most mistyped addresses that are reported for one file.
const MAX_ADDRESSES: usize = 1000;
/// An account that is the start of one of these is a placeholder.
const PLACEHOLDERS: [&str; 3] = ["00000000000000", "01234567890123", "12345678901234"];

/// Completes the `ids` that the index has found in a text: those with a mistyped account or region are malformed.
pub(super) fn with_typos(mut ids: Vec<Occurrence>, path: &RepoPath, text: &str) -> Vec<Occurrence> {
    let addresses = addresses_with_wrong_accounts(path, text);
    ids.retain(|id| !overlaps(&addresses, &id.range));
    for id in &mut ids {
        if wrong_region(&id.id).is_some() {
            id.class = Class::Malformed;
        }
    }
    ids.extend(occurrences(text, addresses));
    ids.sort_by_key(|id| id.range.start);
    ids
}

/// Says what is wrong with a malformed id, if it is its account or its region.
pub(super) fn cause(id: &str) -> Option<String> {
    let (account, _) = account_and_region(id)?;
    if !account.is_empty() && account.parse::<AccountId>().is_err() {
        return Some(format!("an account has 12 digits, unlike `{account}`"));
    }
    wrong_region(id).map(|region| format!("`{region}` is no region, such as `us-east-1`"))
}

/// The account and region as an ARN, an ECR host or an SQS URL writes them.
fn account_and_region(id: &str) -> Option<(&str, &str)> {
    if let Some(arn) = Arn::parse(id) {
        return Some((arn.account, arn.region));
    }
    let parts = ADDRESS.captures(id)?;
    let account = parts.name("account").or(parts.name("queue_account"))?;
    let region = parts.name("region").or(parts.name("queue_region"))?;
    Some((account.as_str(), region.as_str()))
}

fn wrong_region(id: &str) -> Option<&str> {
    let (_, region) = account_and_region(id)?;
    let is_meant_as_one = DIRECTIONS.iter().any(|word| region.contains(word));
    (is_meant_as_one && region.parse::<Region>().is_err()).then_some(region)
}

fn addresses_with_wrong_accounts(path: &RepoPath, text: &str) -> Vec<Range<usize>> {
    if !(text.contains(".dkr.ecr.") || text.contains("://sqs.")) || text.contains('\0') {
        return Vec::new();
    }
    let is_wrong = |account: &str| {
        account.parse::<AccountId>().is_err()
            && !PLACEHOLDERS
                .iter()
                .any(|digits| digits.starts_with(account))
    };
    let mut addresses: Vec<Range<usize>> = ADDRESS
        .find_iter(text)
        // A variable before it may supply the missing digits.
        .filter(|address| !text[..address.start()].ends_with(['}', ')', '*']))
        .filter(|address| {
            account_and_region(address.as_str()).is_some_and(|(account, _)| is_wrong(account))
        })
        .map(|address| address.range())
        .take(MAX_ADDRESSES)
        .collect();
    if !addresses.is_empty() {
        let comments = comments::find(path, text);
        addresses.retain(|address| !overlaps(&comments, address));
    }
    addresses
}

/// Whether `range` shares a byte with one of the `sorted` ranges.
fn overlaps(sorted: &[Range<usize>], range: &Range<usize>) -> bool {
    let next = sorted.partition_point(|other| other.end <= range.start);
    sorted
        .get(next)
        .is_some_and(|other| other.start < range.end)
}

/// Makes a malformed id of each of the `sorted` ranges.
fn occurrences(text: &str, sorted: Vec<Range<usize>>) -> Vec<Occurrence> {
    let mut ids = Vec::new();
    let mut offset = 0;
    let mut line = 1;
    let mut column = 1;
    for range in sorted {
        for character in text[offset..range.start].chars() {
            column += 1;
            if character == '\n' {
                line += 1;
                column = 1;
            }
        }
        offset = range.start;
        ids.push(Occurrence {
            id: text[range.clone()].to_owned(),
            class: Class::Malformed,
            origin: Origin {
                account: None,
                region: None,
            },
            range,
            line,
            column,
            is_ignored: false,
        });
    }
    ids
}
