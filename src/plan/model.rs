//! A plan, as data.

use std::collections::{BTreeMap, BTreeSet};

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::catalog::Settings;
use crate::config::{Cause, Environment, Hold};
use crate::lookup::Use;
use crate::watch::IdRow;

/// What one environment's files should hold.
#[derive(Debug, Default)]
pub struct Plan {
    /// Sorted by path.
    pub files: Vec<FilePlan>,
    /// What was not examined, and why. A warning changes no state and no exit code.
    pub warnings: Vec<Diagnostic>,
    /// Each dead id once for each file, as people are told of them. Empty until the ids were watched.
    pub dead: Vec<IdRow>,
    /// Every place of those ids, by file.
    pub dead_places: Vec<IdRow>,
    /// The settings of the resources whose ids enter and leave, as far as they are known.
    pub settings: BTreeMap<String, Settings>,
}

/// An output, a file with markers or linked ids, or the links file.
#[derive(Debug)]
pub struct FilePlan {
    pub path: RepoPath,
    /// Its template, or `None` if it is no output.
    pub template: Option<RepoPath>,
    /// Its text as it was saved, or `None` if there is no such file yet.
    pub committed: Option<String>,
    /// What it should become. A file with markers may have both a change and problems.
    pub change: Option<Change>,
    pub problems: Vec<Problem>,
    /// The hold that keeps it as it is, in words.
    pub hold: Option<String>,
    /// Committed ids that AWS no longer has.
    pub dead: Vec<String>,
    pub uses: Vec<Use>,
    /// Whether its template stopped at a lookup that had no answer, so that `uses` may lack some.
    pub is_cut_short: bool,
    /// The committed ids that links keep true in it.
    pub linked: BTreeSet<String>,
}

/// The new text of a file, and why it differs.
#[derive(Debug)]
pub struct Change {
    /// The file's new text. `None` deletes the file.
    pub text: Option<String>,
    pub executable: bool,
    pub cause: Cause,
    pub replacements: Vec<Replacement>,
    pub dropped: Vec<Dropped>,
    /// The first lines of an output that change for another reason than a lookup.
    pub undone: Vec<Undone>,
    /// Why it must not merge by itself, whatever its cause.
    pub needs_review: Option<String>,
}

impl Change {
    /// A change that no lookup explains.
    pub fn new(text: Option<String>, cause: Cause) -> Self {
        Self {
            text,
            executable: false,
            cause,
            replacements: Vec::new(),
            dropped: Vec::new(),
            undone: Vec::new(),
            needs_review: None,
        }
    }
}

/// An id that leaves a list, with no other in its place.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Dropped {
    pub lookup: String,
    pub id: String,
}

/// A committed line of an output that its template does not give. If the template was not changed, then
/// someone edited the output, and the change takes that edit back.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Undone {
    pub line: usize,
    pub old: String,
    /// The line that takes its place, if one does.
    pub new: Option<String>,
    /// The tool whose marker stands on the line, such as `Flux`.
    pub tool: Option<String>,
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
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    JsonSchema,
    strum::IntoStaticStr,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum State {
    Current,
    Held,
    Changed,
    Waiting,
    Failed,
}

impl State {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

impl FilePlan {
    /// An empty plan for a file, with its hold if it has one.
    pub(super) fn new(path: &RepoPath, environment: &Environment, today: Date) -> Self {
        Self {
            path: path.clone(),
            template: None,
            committed: None,
            change: None,
            problems: Vec::new(),
            hold: environment.hold(path, today).map(describe),
            dead: Vec::new(),
            uses: Vec::new(),
            is_cut_short: false,
            linked: BTreeSet::new(),
        }
    }

    /// Where the file stands. For a file with markers, that is the worst of their states.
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

    /// Whether its trouble is with what AWS answered, which may change at any moment.
    pub fn has_transient_trouble(&self) -> bool {
        self.in_trouble() && self.uses.iter().any(|used| used.outcome.is_err())
    }

    /// Whether it waits or has failed.
    pub fn in_trouble(&self) -> bool {
        self.state() >= State::Waiting
    }
}

impl Plan {
    /// The changes that no hold keeps back.
    pub fn proposed(&self) -> impl Iterator<Item = (&FilePlan, &Change)> {
        self.files
            .iter()
            .filter_map(|file| Some((file, file.proposed()?)))
    }

    /// The problems of the files that are not held.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.files
            .iter()
            .filter(|file| file.in_trouble())
            .flat_map(|file| &file.problems)
    }

    /// The causes of the proposed changes.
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

/// A hold in words: `held until 2027-01-31: migration`.
fn describe(hold: &Hold) -> String {
    let until = hold.until.map(|until| format!(" until {until}"));
    let reason = hold.reason.as_ref().map(|reason| format!(": {reason}"));
    format!(
        "held{}{}",
        until.unwrap_or_default(),
        reason.unwrap_or_default()
    )
}
