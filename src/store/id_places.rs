//! A report's ids as the server shows, counts and indexes them.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::repo_path::RepoPath;
use crate::plan::Report;
use crate::watch::{Coverage, IdRow, IdState, KeptBy, Successor};

/// One place where an id stands, with what keeps it there.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct IdPlace {
    #[serde(flatten)]
    pub row: IdRow,
    /// The lookup that gives the id or will replace it, as a marker would spell it.
    pub lookup: Option<String>,
    /// The template that the file is made from.
    pub template: Option<RepoPath>,
}

/// Lists a report's ids, worst first, and otherwise by file and line.
pub fn places(report: &Report) -> Vec<IdPlace> {
    let mut templates = HashMap::new();
    // By file and id. A link's lookup holds in every file, so each is also kept under `None`.
    let mut keepers = HashMap::new();
    for file in &report.files {
        templates.insert(&file.path, file.template.as_ref());
        for scope in [Some(&file.path), None] {
            for used in &file.lookups {
                for value in &used.values {
                    keepers
                        .entry((scope, value))
                        .or_insert((&used.lookup, None));
                }
            }
            for change in &file.replacements {
                if let Some(old) = &change.old {
                    keepers.insert((scope, old), (&change.lookup, Some(&change.new)));
                }
            }
        }
    }
    let place = |row: &IdRow| {
        let keeper = match row.kept_by {
            Some(KeptBy::Link) => keepers.get(&(None, &row.id)).copied(),
            Some(_) => keepers.get(&(Some(&row.file), &row.id)).copied(),
            None => None,
        };
        let mut row = row.clone();
        if let (None, Some((lookup, Some(new)))) = (&row.successor, keeper) {
            row.successor = Some(Successor {
                id: new.clone(),
                lookup: lookup.clone(),
            });
        }
        IdPlace {
            lookup: keeper.map(|(lookup, _)| lookup.clone()),
            template: templates.get(&row.file).copied().flatten().cloned(),
            row,
        }
    };
    let mut places: Vec<IdPlace> = report.ids.iter().map(place).collect();
    places.sort_by_key(|place| place.row.state);
    places
}

/// Every text by which one of these ids can be found, in lower case, each between line breaks.
pub(super) fn terms(places: Vec<IdPlace>) -> String {
    let mut terms = BTreeSet::new();
    for IdPlace {
        row,
        lookup,
        template,
    } in places
    {
        terms.extend([
            row.id,
            row.kind,
            row.file.to_string(),
            state_term(row.state),
        ]);
        terms.extend(
            [row.name, lookup, row.successor.map(|new| new.id)]
                .into_iter()
                .flatten(),
        );
        terms.extend(template.map(|template| template.to_string()));
    }
    format!("\n{}\n", Vec::from_iter(terms).join("\n").to_lowercase())
}

/// The term of an environment that has an id in this state.
pub(super) fn state_term(state: IdState) -> String {
    format!("state:{}", state.word())
}

/// How many ids there are of each sort, in one environment or in all. Each place counts once.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct IdCounts {
    /// A state that no id is in is absent.
    pub states: BTreeMap<IdState, usize>,
    /// Examined, and kept true by a template, marker or link.
    pub kept: usize,
    /// Examined, and kept by nothing.
    pub watched: usize,
    /// The files that could not be searched for ids.
    pub unsearched_files: usize,
}

impl IdCounts {
    pub(super) fn of(rows: &[IdRow], coverage: &Coverage) -> Self {
        let mut states = BTreeMap::new();
        for row in rows {
            *states.entry(row.state).or_default() += 1;
        }
        Self {
            states,
            kept: coverage.kept,
            watched: coverage.watched,
            unsearched_files: coverage.unsearched_files.len(),
        }
    }

    pub fn in_state(&self, state: IdState) -> usize {
        self.states.get(&state).copied().unwrap_or_default()
    }

    /// Whether every file was searched and every id examined.
    pub fn is_complete(&self) -> bool {
        self.in_state(IdState::Unchecked) == 0 && self.unsearched_files == 0
    }

    /// `50 kept, 119 watched, 6 unchecked`.
    pub fn coverage(&self) -> String {
        let unchecked = self.in_state(IdState::Unchecked);
        format!(
            "{} kept, {} watched, {unchecked} unchecked",
            self.kept, self.watched
        )
    }

    /// The states that need a look, worst first, each with its count.
    pub fn troubles(&self) -> impl Iterator<Item = (IdState, usize)> {
        let states = self.states.iter().map(|(state, count)| (*state, *count));
        states.filter(|(state, _)| state.is_trouble())
    }

    pub(super) fn add(&mut self, other: &Self) {
        for (state, count) in &other.states {
            *self.states.entry(*state).or_default() += count;
        }
        self.kept += other.kept;
        self.watched += other.watched;
        self.unsearched_files += other.unsearched_files;
    }
}
