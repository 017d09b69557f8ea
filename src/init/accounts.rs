//! Files that list each environment's account and region.

use std::collections::BTreeMap;

use super::repository::Repository;
use super::setup::Location;
use crate::base::arn::AccountId;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};

/// One file's list of environments.
#[derive(Default)]
pub(super) struct Table {
    pub rows: BTreeMap<EnvironmentName, Location>,
    /// One for each row whose account has too few or too many digits. Such a row has no account.
    pub mistakes: Vec<Diagnostic>,
}

impl Table {
    /// Reads `staging: 111111111111` and `staging: {account: …, region: …}`, at the top or under
    /// `environments`. Gives `None` for a file without such rows.
    pub fn read(repository: &Repository, file: &RepoPath) -> Option<Self> {
        if !matches!(file.extension(), "yaml" | "yml" | "json") {
            return None;
        }
        let text = repository.text(file)?;
        let root = yaml::parse_one(file.as_str(), &text).ok()?;
        let mut keys = ["environments", "envs", "accounts"].into_iter();
        let rows = keys.find_map(|key| root.get(key)).unwrap_or(&root);
        let lines: Vec<&str> = text.lines().collect();
        let mut table = Self::default();
        for (name, value) in rows.entries() {
            let Some(name) = name.text().and_then(|name| name.parse().ok()) else {
                continue;
            };
            let found = found_in(value);
            if found.account.is_none() {
                let Some(mistake) = mistyped_account(file, value) else {
                    continue;
                };
                let line = mistake
                    .line
                    .and_then(|line| lines.get(line.checked_sub(1)?));
                table.mistakes.push(mistake.quoting(line.copied()));
            }
            table.rows.insert(name, found);
        }
        (!table.rows.is_empty()).then_some(table)
    }
}

/// The account and region that a scalar is, or that a map has among its values.
pub(super) fn found_in(node: &Node) -> Location {
    let texts = || scalars(node).filter_map(Node::text);
    Location {
        account: only(texts().filter_map(|text| text.parse().ok())),
        region: only(texts().filter_map(|text| text.parse().ok())),
    }
}

/// Points at a value of a row that is nearly an account's id.
pub(super) fn mistyped_account(file: &RepoPath, row: &Node) -> Option<Diagnostic> {
    scalars(row).find_map(|value| {
        let text = value.text()?;
        let digits = text.bytes().filter(u8::is_ascii_digit).count();
        let is_number = text.bytes().all(|byte| b"0123456789-".contains(&byte));
        if !is_number || !(10..=13).contains(&digits) || text.parse::<AccountId>().is_ok() {
            return None;
        }
        let (fault, fix) = match digits {
            12 => ("hyphens".to_owned(), "write the 12 digits alone"),
            13 => ("13 digits".to_owned(), "correct it; an account has 12"),
            _ => (
                format!("{digits} digits"),
                "write all 12, in quotes; a leading zero is easily lost",
            ),
        };
        let message = format!("`{text}` is not an AWS account id: it has {fault}");
        Some(value.error(file.as_str(), message).fix(fix))
    })
}

fn scalars(node: &Node) -> impl Iterator<Item = &Node> {
    let values = node.entries().into_iter().map(|(_, value)| value);
    values.chain([node])
}

/// The value that all of them are, if they agree.
fn only<T: PartialEq>(values: impl IntoIterator<Item = T>) -> Option<T> {
    let mut values = values.into_iter();
    values
        .next()
        .filter(|first| values.all(|other| other == *first))
}
