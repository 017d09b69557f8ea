//! An environment's pull request: what to do about it, and what it says. No network here.

mod auto_merge;
mod body;
mod decide;
mod record;

use crate::config::{BranchName, CommitId, PullNumber};
pub use auto_merge::{fingerprints, objection};
pub use body::{Description, describe, template_variables};
pub use decide::{Action, Branch, Closing, Situation, decide};
pub use record::{Digest, Record, commit_message, trailer};

pub const PAUSE_LABEL: &str = "arnsync:pause";
pub const REBUILD_LABEL: &str = "arnsync:rebuild";

/// Each path with its removed and added lines.
#[derive(Clone, Debug)]
pub struct ChangeSet {
    pub digest: Digest,
    pub paths: Vec<String>,
}

/// A pull request from an environment's branch.
#[derive(Clone, Debug)]
pub struct Pull {
    pub number: PullNumber,
    pub node_id: String,
    pub url: String,
    pub state: PullState,
    pub head: CommitId,
    pub base: BranchName,
    pub draft: bool,
    pub auto_merge: bool,
    pub labels: Vec<String>,
    pub body: String,
    /// What its hidden comment says.
    pub record: Option<Record>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

impl Pull {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels.iter().any(|label| label.eq_ignore_ascii_case(name))
    }

    pub fn closed_by_person(&self) -> bool {
        self.state == PullState::Closed && self.record.as_ref().is_none_or(|record| record.closed_by.is_none())
    }
}
