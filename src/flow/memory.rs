//! What one run leaves for the next. All of it can be lost, at the price of a few reads or a forced dispatch.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::base::names::{CommitId, PullNumber};
use crate::lookup::Need;
use crate::proposal::outcome::{Outcome, PullLink};
use crate::proposal::{Digest, Onboarding};
use crate::watch::Hints;

/// The hints that a job keeps between its runs.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Memory {
    pub force: Force,
    /// How many runs have failed since the last that did not.
    pub errors_in_a_row: u32,
    /// The head at which the label `arnsync:rebuild` was first seen.
    pub(super) rebuild: Option<CommitId>,
    /// How many dead ids the last plan found.
    pub(super) dead_ids: usize,
    /// The pull request that was open when a run last looked.
    pub(super) open_pull: Option<PullLink>,
    /// How many of the dead ids that pull request repairs.
    pub(super) repaired_ids: usize,
    pub(super) base_check: Option<WrittenCheck>,
    /// Whether that check is a success. An earlier version did not record it.
    pub(super) base_check_passes: Option<bool>,
    /// What watching remembers about each id.
    pub(super) watched: Hints,
    pub(super) head_check: Option<WrittenCheck>,
    /// The inputs that the last run read.
    pub(super) inputs: String,
    /// The lists that the last run's lookups read.
    pub(super) lists: BTreeSet<Need>,
    /// The head for which GitHub refused auto-merge, and why.
    pub(super) refused_merge: Option<(CommitId, String)>,
    /// How far the onboarding has come. The dashboard reads it from here.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub onboarding: Option<Onboarding>,
    /// Whether someone has pressed the button for an onboarding pull request.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub asked_to_onboard: bool,
    /// A digest of every pull request's head, from when the open ones were last listed.
    pub(super) pull_refs: String,
    pub(super) pull_heads: BTreeMap<PullNumber, CommitId>,
}

/// A person's wish to have the branch built afresh. It covers only the head that was there when it was made.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Force {
    #[default]
    No,
    /// No run has looked at the branch since the request.
    Asked,
    /// The request covers this head.
    Seen(Option<CommitId>),
}

/// A check run that is known to be on a commit.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct WrittenCheck {
    pub commit: CommitId,
    pub digest: Digest,
}

impl WrittenCheck {
    /// Records that a commit which was only just made has no check yet.
    pub fn none_on(commit: &CommitId) -> Self {
        Self {
            commit: commit.clone(),
            digest: Digest::of(""),
        }
    }
}

impl Memory {
    /// What is still true after a run that was lost. Nobody knows what it wrote, but it has not changed
    /// what is known about the ids, nor a wish to be onboarded.
    pub fn about_ids(self) -> Self {
        Self {
            dead_ids: self.dead_ids,
            open_pull: self.open_pull,
            repaired_ids: self.repaired_ids,
            watched: self.watched,
            asked_to_onboard: self.asked_to_onboard,
            ..Self::default()
        }
    }

    /// The outcome of a run that has told nothing but why it failed.
    pub fn failed_outcome(&self, reason: String) -> Outcome {
        let mut outcome = Outcome {
            error: Some(reason),
            dead_ids: self.dead_ids,
            pull_request: self.open_pull.clone(),
            repaired_ids: self.repaired_ids,
            ..Outcome::default()
        };
        outcome.conclude(None);
        outcome
    }

    /// Forgets which checks were written. A run that was cut off may have written more than it recorded.
    pub fn forget_checks(&mut self) {
        self.base_check = None;
        self.head_check = None;
    }
}
