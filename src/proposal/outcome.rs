//! How a run of one environment ended: what `sync` prints, the API serves and the history keeps.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use super::pull::{Pull, PullState};
use crate::base::names::{CommitId, PullNumber};
use crate::check::Finding;
use crate::plan::{Problem, Report, State};
use crate::watch::Coverage;

const MAX_PROBLEMS: usize = 20;

/// From best to worst.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum Status {
    InSync,
    /// No run has ended yet.
    #[default]
    Pending,
    Held,
    /// A pull request is open.
    Proposed,
    Paused,
    /// A person closed the pull request, and the drift remains.
    Declined,
    /// The branch or pull request is a person's now.
    TakenOver,
    Waiting,
    Failed,
    /// The base branch holds an id that AWS no longer has.
    Dead,
}

impl Status {
    /// Its name in JSON, metrics and the database.
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::InSync => "In sync",
            Self::Pending => "Not run yet",
            Self::Held => "Held",
            Self::Proposed => "Pull request open",
            Self::Paused => "Paused",
            Self::Declined => "Declined",
            Self::TakenOver => "Taken over",
            Self::Waiting => "Waiting",
            Self::Failed => "Failed",
            Self::Dead => "Dead id",
        }
    }
}

/// What a run did about the pull request.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
// The API description has published this name.
#[schemars(rename = "Deed")]
pub enum ActionTaken {
    #[default]
    None,
    Opened,
    Updated,
    Kept,
    Merged,
    Closed,
    DeletedBranch,
    Paused,
    StoodBack,
    StayedQuiet,
}

impl ActionTaken {
    pub fn sentence(self) -> &'static str {
        match self {
            Self::None => "Nothing to propose",
            Self::Opened => "Opened a pull request",
            Self::Updated => "Updated the pull request",
            Self::Kept => "The pull request is current",
            Self::Merged => "Merged the pull request",
            Self::Closed => "Closed the pull request",
            Self::DeletedBranch => "Deleted a leftover branch",
            Self::Paused => "The pull request is paused",
            Self::StoodBack => "The branch is a person's now, and was left alone",
            Self::StayedQuiet => "A person closed this change, so it is not proposed again",
        }
    }

    pub fn changed_github(self) -> bool {
        matches!(
            self,
            Self::Opened | Self::Updated | Self::Merged | Self::Closed | Self::DeletedBranch
        )
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Outcome {
    pub status: Status,
    pub action: ActionTaken,
    /// Such as `2 changed, 40 current`.
    pub summary: String,
    /// The base commit that was read.
    pub commit: Option<CommitId>,
    /// It is open, unless `action` is `merged`, `closed` or `stayedQuiet`.
    pub pull_request: Option<PullLink>,
    pub dead_ids: usize,
    /// How many of the dead ids the open pull request repairs.
    pub repaired_ids: usize,
    /// How many of the environment's ids were examined. Absent if the run had no plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    pub waiting_files: usize,
    pub failed_files: usize,
    /// Files with a change that is not proposed, or not all of it, because a person declined it.
    pub declined_files: usize,
    /// What stopped the run.
    pub error: Option<String>,
    /// Why files wait or failed, the failed ones first; the first 20.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// What went wrong without stopping it.
    pub notes: Vec<String>,
    /// What the rules say about the proposed change; the first 50.
    pub findings: Vec<Finding>,
    pub stages: Vec<Stage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PullLink {
    pub number: PullNumber,
    pub url: String,
}

impl PullLink {
    pub fn to(pull: &Pull) -> Self {
        Self {
            number: pull.number,
            url: pull.url.clone(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Stage {
    pub name: String,
    pub milliseconds: u64,
}

impl Outcome {
    /// Fills in the files' counts and the status, once the rest is known.
    pub fn conclude(&mut self, report: Option<&Report>) {
        let count = |state| report.map_or(0, |report| report.count(state));
        self.waiting_files = count(State::Waiting);
        self.failed_files = count(State::Failed);
        self.coverage = report.and_then(|report| report.coverage.clone());
        let files = report.iter().flat_map(|report| &report.files);
        let in_trouble = files.filter(|file| file.state >= State::Waiting);
        let mut problems: Vec<&Problem> = in_trouble.flat_map(|file| &file.problems).collect();
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.state));
        self.problems = problems.into_iter().take(MAX_PROBLEMS).cloned().collect();
        self.summary = report.map_or_else(|| "the run did not finish".to_owned(), Report::summary);
        let drift = report.is_some_and(|report| report.changes() > 0);
        self.status = match self.action {
            _ if self.dead_ids > 0 => Status::Dead,
            _ if self.is_failure() => Status::Failed,
            _ if self.waiting_files > 0 => Status::Waiting,
            ActionTaken::StoodBack if drift || self.pull_request.is_some() => Status::TakenOver,
            ActionTaken::StayedQuiet => Status::Declined,
            ActionTaken::Paused => Status::Paused,
            ActionTaken::Opened | ActionTaken::Updated | ActionTaken::Kept => Status::Proposed,
            _ if self.declined_files > 0 => Status::Declined,
            _ if count(State::Held) > 0 => Status::Held,
            _ => Status::InSync,
        };
    }

    /// The pull request, if it is still open.
    pub fn open_pull(&self) -> Option<&PullLink> {
        let pull = self.pull_request.as_ref();
        pull.filter(|_| self.pull_state() == PullState::Open)
    }

    /// The state in which the run left `pull_request`.
    pub fn pull_state(&self) -> PullState {
        match self.action {
            ActionTaken::Merged => PullState::Merged,
            ActionTaken::Closed | ActionTaken::StayedQuiet => PullState::Closed,
            _ => PullState::Open,
        }
    }

    pub fn is_failure(&self) -> bool {
        self.error.is_some() || self.failed_files > 0
    }

    /// Whether it is worth a line in the history after `earlier`.
    pub fn is_news(&self, earlier: &Self) -> bool {
        self.action.changed_github()
            || (self.status, &self.summary, &self.error, &self.notes)
                != (
                    earlier.status,
                    &earlier.summary,
                    &earlier.error,
                    &earlier.notes,
                )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_has_the_same_name_in_json_and_in_the_database() {
        for status in Status::VARIANTS {
            assert_eq!(serde_json::json!(status), status.word());
        }
    }
}
