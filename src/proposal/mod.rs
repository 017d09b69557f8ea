//! An environment's pull request: what to do about it, and what it says. No network here.

mod auto_merge;
mod body;
mod decide;
pub mod markdown;
pub mod outcome;
mod record;

use crate::base::names::{BranchName, CommitId, PullNumber};
pub use auto_merge::{fingerprints, objection};
pub use body::{Description, describe, in_a_line, template_variables};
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
    pub auto_merge: Option<ArmedBy>,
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

/// Who switched auto-merge on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ArmedBy {
    Bot,
    Person,
}

impl Pull {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case(name))
    }

    pub fn closed_by_person(&self) -> bool {
        let by_us = self
            .record
            .as_ref()
            .map_or(self.body.starts_with(record::CLOSED_UNRECORDED), |record| {
                record.closed_by.is_some()
            });
        self.state == PullState::Closed && !by_us
    }
}
