//! Names and ids that end up in refs, URLs and folders.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::checked::checked_text;

checked_text!(
    /// Letters, digits, `-`, `_` and `.`; at most 63.
    EnvironmentName,
    check_environment
);
checked_text!(
    /// A git branch, without `refs/heads/`.
    BranchName,
    check_branch
);
checked_text!(
    /// `owner/repository`. GitHub ignores its case.
    RepoName,
    check_repository
);

checked_text!(
    /// A git commit's full hash.
    CommitId,
    check_commit
);

fn check_commit(text: &str) -> Result<(), String> {
    if text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit()) {
        return Ok(());
    }
    Err(format!("`{text}` is not a commit hash"))
}

fn is_word(text: &str) -> bool {
    !matches!(text, "" | "." | "..")
        && text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
}

fn check_environment(text: &str) -> Result<(), String> {
    if is_word(text) && text.len() <= 63 && text.starts_with(|c: char| c.is_ascii_alphanumeric()) {
        return Ok(());
    }
    Err(format!(
        "`{text}` cannot name an environment: start with a letter or digit, and use at most 63 \
         letters, digits, `-`, `_` and `.`"
    ))
}

/// The rules of `git check-ref-format --branch`.
fn check_branch(text: &str) -> Result<(), String> {
    let bad_part = |part: &str| part.is_empty() || part.starts_with('.') || part.ends_with(".lock");
    let bad = text.split('/').any(bad_part)
        || text.contains(|c: char| c.is_control() || " ~^:?*[\\".contains(c))
        || ["..", "@{"].iter().any(|sequence| text.contains(sequence))
        || ["-", "refs/"].iter().any(|start| text.starts_with(start))
        || text.ends_with('.')
        || matches!(text, "@" | "HEAD")
        || text.len() > 240;
    if bad {
        Err(format!("`{text}` is not a valid git branch name"))
    } else {
        Ok(())
    }
}

fn check_repository(text: &str) -> Result<(), String> {
    match text.split_once('/') {
        Some((owner, name)) if is_word(owner) && is_word(name) && text.len() <= 200 => Ok(()),
        _ => Err(format!(
            "`{text}` is not a repository name such as `acme/gitops`"
        )),
    }
}

impl BranchName {
    pub fn reference(&self) -> String {
        format!("refs/heads/{self}")
    }

    /// Git cannot hold both: they are the same, or one is a folder of the other.
    pub fn collides_with(&self, other: &Self) -> bool {
        self.0
            .split('/')
            .zip(other.0.split('/'))
            .all(|(a, b)| a == b)
    }
}

impl RepoName {
    pub fn owner(&self) -> &str {
        self.0.split('/').next().unwrap_or_default()
    }
}

/// A branch, and the commit that it points to.
#[derive(Clone, Copy)]
pub struct BranchHead<'a> {
    pub name: &'a BranchName,
    pub commit: &'a CommitId,
}

macro_rules! github_id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        pub struct $name(pub i64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

github_id!(
    /// Stays the same when a repository is renamed or transferred.
    RepoId
);
github_id!(InstallationId);
github_id!(PullNumber);
