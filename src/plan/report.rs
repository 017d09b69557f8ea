//! A plan without the files' text: what `--format json` prints and the server stores.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use similar::TextDiff;

use super::model::{Dropped, FilePlan, Plan, Problem, Replacement, State, Undone};
use super::words;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::Cause;
use crate::watch::{Coverage, IdRow, IdState, Ids};

/// How long one diff may take. Past this it is still right, only longer than it need be.
const DIFF_PATIENCE: Duration = Duration::from_millis(500);
const MAX_EXCERPT_ITEMS: usize = 100;
const MAX_EXCERPT_DIFF_BYTES: usize = 10_000;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    pub files: Vec<FileReport>,
    /// Every id in the committed files, by file and position.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ids: Vec<IdRow>,
    /// Absent if the ids were not watched, as in a report that an earlier version stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub coverage: Option<Coverage>,
    /// What was not examined, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct FileReport {
    pub path: RepoPath,
    /// Absent for a file with markers.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub template: Option<RepoPath>,
    pub state: State,
    /// Present if the file differs from what it should hold, held or not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    /// In unified format.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diff: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub replacements: Vec<Replacement>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<Dropped>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undone: Vec<Undone>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub problems: Vec<Problem>,
    /// Why it is held.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hold: Option<String>,
    /// Committed ids that AWS no longer has.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dead: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<LookupReport>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct LookupReport {
    /// As a marker would spell it.
    pub lookup: String,
    pub line: usize,
    /// Empty if it has no answer.
    pub values: Vec<String>,
}

impl Report {
    pub fn of(plan: &Plan) -> Self {
        Self {
            files: plan.files.iter().map(FileReport::of).collect(),
            ids: Vec::new(),
            coverage: None,
            warnings: plan.warnings.clone(),
        }
    }

    /// Adds what watching found. A file's `dead` keeps only the ids that watching calls dead too, since
    /// the plan knows nothing of comments and of the settings that silence an id.
    pub fn with_ids(mut self, ids: Ids) -> Self {
        let dead = ids.rows.iter().filter(|row| row.state == IdState::Dead);
        let dead: HashSet<(&RepoPath, &str)> =
            dead.map(|row| (&row.file, row.id.as_str())).collect();
        for file in &mut self.files {
            file.dead
                .retain(|id| dead.contains(&(&file.path, id.as_str())));
        }
        self.ids = ids.rows;
        self.coverage = Some(ids.coverage);
        self
    }

    pub fn count(&self, state: State) -> usize {
        self.files.iter().filter(|file| file.state == state).count()
    }

    /// How many files have a change to propose, whatever else is the matter with them.
    pub fn changes(&self) -> usize {
        self.files
            .iter()
            .filter(|file| file.cause.is_some() && file.hold.is_none())
            .count()
    }

    /// What is worth keeping in a history: the files that are not current, up to a size.
    pub fn excerpt(mut self) -> Self {
        self.files
            .retain(|file| file.state != State::Current || !file.dead.is_empty());
        self.files.sort_by_key(|file| std::cmp::Reverse(file.state));
        self.files.truncate(MAX_EXCERPT_ITEMS);
        self.ids.retain(|row| row.state.is_trouble());
        self.ids.sort_by_key(|row| row.state);
        self.ids.truncate(MAX_EXCERPT_ITEMS);
        self.warnings.truncate(MAX_EXCERPT_ITEMS);
        for file in &mut self.files {
            file.dropped.truncate(MAX_EXCERPT_ITEMS);
            file.lookups.clear();
            file.replacements.truncate(MAX_EXCERPT_ITEMS);
            file.problems.truncate(MAX_EXCERPT_ITEMS);
            file.diff = file
                .diff
                .as_deref()
                .map(|diff| text::truncate(diff, MAX_EXCERPT_DIFF_BYTES).into_owned());
        }
        self
    }

    /// The first row of each id in this state, for each file. An id that was typed into a template stands
    /// in its output too, and is given only for the template, where a person has to change it.
    pub fn ids_in_state(&self, state: IdState) -> Vec<&IdRow> {
        self.first_rows(|row| row.state == state)
    }

    /// The same for the certificates that are about to expire.
    pub fn expiring(&self) -> Vec<&IdRow> {
        self.first_rows(|row| row.expires.is_some())
    }

    fn first_rows(&self, is_wanted: impl Fn(&IdRow) -> bool) -> Vec<&IdRow> {
        let rows = self.ids.iter().filter(|row| is_wanted(row));
        let places: HashSet<(&RepoPath, &str)> = rows
            .clone()
            .map(|row| (&row.file, row.id.as_str()))
            .collect();
        if places.is_empty() {
            return Vec::new();
        }
        let templates: HashMap<&RepoPath, &RepoPath> = (self.files.iter())
            .filter_map(|file| Some((&file.path, file.template.as_ref()?)))
            .collect();
        let is_from_template = |row: &IdRow| {
            let template = templates.get(&row.file);
            template.is_some_and(|template| places.contains(&(*template, row.id.as_str())))
        };
        let mut seen = HashSet::new();
        rows.filter(|row| !is_from_template(row) && seen.insert((&row.file, &row.id)))
            .collect()
    }

    /// How many dead ids there are. One that stands in two files counts twice.
    pub fn dead(&self) -> usize {
        match self.coverage {
            Some(_) => self.ids_in_state(IdState::Dead).len(),
            None => self.files.iter().map(|file| file.dead.len()).sum(),
        }
    }

    /// The counts in one line: `2 changed, 1 waiting, 40 current, 1 dead id`.
    pub fn summary(&self) -> String {
        let others = [State::Failed, State::Waiting, State::Held, State::Current]
            .map(|state| (self.count(state), state));
        let states = [(self.changes(), State::Changed)]
            .into_iter()
            .chain(others)
            .filter(|(count, _)| *count > 0);
        let dead = (self.dead() > 0).then(|| text::count(self.dead(), "dead id"));
        let expiring: HashSet<&str> = self.expiring().iter().map(|row| row.id.as_str()).collect();
        let expiring =
            (!expiring.is_empty()).then(|| text::count(expiring.len(), "expiring certificate"));
        let parts: Vec<String> = states
            .map(|(count, state)| format!("{count} {}", state.word()))
            .chain(dead)
            .chain(expiring)
            .collect();
        if parts.is_empty() {
            "no templates or markers".to_owned()
        } else {
            parts.join(", ")
        }
    }
}

impl FileReport {
    fn of(file: &FilePlan) -> Self {
        let lookups = file.uses.iter().map(|used| LookupReport {
            lookup: used.query.to_string(),
            line: used.line,
            values: used
                .outcome
                .as_ref()
                .map(|answer| answer.values.clone())
                .unwrap_or_default(),
        });
        let change = file.change.as_ref();
        Self {
            path: file.path.clone(),
            template: file.template.clone(),
            state: file.state(),
            cause: change.map(|change| change.cause),
            diff: change.map(|change| {
                diff(
                    &file.path,
                    file.committed.as_deref(),
                    change.text.as_deref(),
                )
            }),
            replacements: change
                .map(|change| change.replacements.clone())
                .unwrap_or_default(),
            dropped: change
                .map(|change| change.dropped.clone())
                .unwrap_or_default(),
            undone: change
                .map(|change| change.undone.clone())
                .unwrap_or_default(),
            problems: file.problems.clone(),
            hold: file.hold.clone(),
            dead: file.dead.clone(),
            lookups: lookups.collect(),
        }
    }
}

/// A change in unified format.
fn diff(path: &RepoPath, old: Option<&str>, new: Option<&str>) -> String {
    let name = |side: &str, text: Option<&str>| {
        text.map_or("/dev/null".to_owned(), |_| format!("{side}/{path}"))
    };
    if old.into_iter().chain(new).any(words::is_too_long_to_diff) {
        return format!(
            "--- {}\n+++ {}\n@@ too many lines to show @@\n",
            name("a", old),
            name("b", new)
        );
    }
    let lines = TextDiff::configure()
        .timeout(DIFF_PATIENCE)
        .diff_lines(old.unwrap_or_default(), new.unwrap_or_default());
    lines
        .unified_diff()
        .header(&name("a", old), &name("b", new))
        .to_string()
}
