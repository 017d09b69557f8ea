//! A pull request from an environment's branch, as GitHub has it.

use super::record::{CLOSED_UNRECORDED, Digest, Record};
use crate::base::names::{BranchName, CommitId, PullNumber};
use crate::base::text;

pub const PAUSE_LABEL: &str = "arnsync:pause";
pub const REBUILD_LABEL: &str = "arnsync:rebuild";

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
    pub auto_merge: Option<EnabledBy>,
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
pub enum EnabledBy {
    Bot,
    Person,
}

impl Pull {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case(name))
    }

    /// The last auto-merge or queue event that arnsync caused under a person's login.
    pub fn own_event(&self) -> Option<i64> {
        self.record.as_ref()?.own_event
    }

    /// Returns the body with which we close it. `reason` is Markdown.
    pub fn body_for_closing(&self, reason: &str) -> String {
        let body = format!("{reason}\n\n{}", text::truncate(&self.body, 64_000));
        let Some(record) = self.record.clone() else {
            return format!("{CLOSED_UNRECORDED}\n{body}");
        };
        let closed = Record {
            closed_by: Some("arnsync".to_owned()),
            // Without a digest of its text, one that is reopened is written afresh.
            text: Digest::of(""),
            ..record
        };
        closed.stamp(&body)
    }

    /// Whether a person closed it without merging, which is how they say no.
    pub fn closed_by_person(&self) -> bool {
        let by_us = self
            .record
            .as_ref()
            .map_or(self.body.starts_with(CLOSED_UNRECORDED), |record| {
                record.closed_by.is_some()
            });
        self.state == PullState::Closed && !by_us
    }
}
