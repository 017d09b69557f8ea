//! A plan, as data.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::config::Cause;
use crate::lookup::Use;

#[derive(Debug, Default)]
pub struct Plan {
    /// By path.
    pub files: Vec<FilePlan>,
}

/// An output, or a file with markers.
#[derive(Debug)]
pub struct FilePlan {
    pub path: RepoPath,
    /// `None` for a file with markers.
    pub template: Option<RepoPath>,
    /// As it was saved; `None` if there is no such file yet.
    pub committed: Option<String>,
    /// A file with markers may have both a change and problems.
    pub change: Option<Change>,
    pub problems: Vec<Problem>,
    /// The hold that keeps it as it is, in words.
    pub hold: Option<String>,
    /// Committed ids that AWS no longer has.
    pub dead: Vec<String>,
    pub uses: Vec<Use>,
}

#[derive(Debug)]
pub struct Change {
    /// `None` deletes the file.
    pub text: Option<String>,
    pub executable: bool,
    pub cause: Cause,
    pub replacements: Vec<Replacement>,
}

/// What a change does to the value of one lookup.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Replacement {
    pub lookup: String,
    pub old: Option<String>,
    pub new: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Problem {
    /// `waiting` or `failed`.
    pub state: State,
    #[serde(flatten)]
    pub diagnostic: Diagnostic,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Current,
    Held,
    Changed,
    Waiting,
    Failed,
}

impl State {
    pub fn word(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Held => "held",
            Self::Changed => "changed",
            Self::Waiting => "waiting",
            Self::Failed => "failed",
        }
    }
}

impl FilePlan {
    /// For a file with markers, the worst of their states.
    pub fn state(&self) -> State {
        let without_problems = if self.change.is_some() {
            State::Changed
        } else {
            State::Current
        };
        let worst = self.problems.iter().map(|problem| problem.state).max();
        if self.hold.is_some() {
            State::Held
        } else {
            worst.unwrap_or(without_problems)
        }
    }

    /// The change, unless a hold keeps it back.
    pub fn proposed(&self) -> Option<&Change> {
        self.change.as_ref().filter(|_| self.hold.is_none())
    }

    /// Its trouble is with what AWS answered, which may change at any moment.
    pub fn may_pass(&self) -> bool {
        self.in_trouble() && self.uses.iter().any(|used| used.outcome.is_err())
    }

    pub fn in_trouble(&self) -> bool {
        self.state() >= State::Waiting
    }
}

impl Plan {
    pub fn proposed(&self) -> impl Iterator<Item = (&FilePlan, &Change)> {
        self.files
            .iter()
            .filter_map(|file| Some((file, file.proposed()?)))
    }

    /// Of files that are not held.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.files
            .iter()
            .filter(|file| file.in_trouble())
            .flat_map(|file| &file.problems)
    }

    pub fn causes(&self) -> BTreeSet<Cause> {
        self.proposed().map(|(_, change)| change.cause).collect()
    }

    pub fn file(&self, path: &str) -> Option<&FilePlan> {
        self.files
            .binary_search_by(|file| file.path.as_str().cmp(path))
            .ok()
            .map(|at| &self.files[at])
    }
}
