//! What a check on a person's work is about.

use std::fmt;
use std::str::FromStr;

use super::names::{BranchName, CommitId, PullNumber};

/// The pull request or merge-queue group to check. Its text form is stored in the queue.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum CheckTarget {
    Pull(PullNumber),
    /// Whichever pull request has this head.
    Commit(CommitId),
    /// A merge queue's temporary branch, and the branch that it will be merged into.
    Group {
        branch: BranchName,
        base: BranchName,
    },
}

impl fmt::Display for CheckTarget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) => write!(f, "#{number}"),
            Self::Commit(commit) => commit.fmt(f),
            Self::Group { branch, base } => write!(f, "{branch} {base}"),
        }
    }
}

impl FromStr for CheckTarget {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Some((branch, base)) = text.split_once(' ') {
            return Ok(Self::Group {
                branch: branch.parse()?,
                base: base.parse()?,
            });
        }
        match text.strip_prefix('#').map(str::parse) {
            Some(Ok(number)) => Ok(Self::Pull(PullNumber(number))),
            _ => text.parse().map(Self::Commit),
        }
    }
}
