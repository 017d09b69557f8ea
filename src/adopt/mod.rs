//! Finds pasted ids, looks each up in reverse, and works out their markers. It writes nothing.

mod judge;
mod mark;
mod naming;
mod scan;
mod strays;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::Serialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::lookup::{Inventory, Need, Source};
use crate::marker::Marked;
use crate::plan::{self, Workspace};
use judge::Judge;
pub use strays::strays;

/// A listing, then a certificate that it hides, then tags or the VPCs that tell namesakes apart.
const MAX_ROUNDS: usize = 6;

#[derive(Debug, Default)]
pub struct Survey {
    /// By file and position.
    pub ids: Vec<Pasted>,
    /// Each file that gains a marker, with its new text.
    pub files: Vec<(RepoPath, String)>,
    /// Files that could not be searched.
    pub skipped: Vec<Diagnostic>,
}

/// One occurrence of an id.
#[derive(Debug, Serialize)]
pub struct Pasted {
    pub file: RepoPath,
    pub line: usize,
    pub id: String,
    pub status: Status,
    /// What took the place of a dead id, under its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    pub action: Action,
    /// The lookup that gives it, or its successor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lookup: Option<String>,
    /// Why it is skipped, or what to know about its marker.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Live,
    Dead,
    /// AWS has it, in a state that no lookup matches.
    Unusable,
    OtherAccount,
    OtherRegion,
    Unsupported,
    Malformed,
    /// The read that would tell was denied.
    Unknown,
}

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Dead => "dead",
            Self::Unusable => "unusable",
            Self::OtherAccount => "other account",
            Self::OtherRegion => "other region",
            Self::Unsupported => "unsupported",
            Self::Malformed => "malformed",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Mark,
    AlreadyMarked,
    Skip,
}

/// A file with pasted ids.
struct Subject {
    path: RepoPath,
    found: Vec<scan::Found>,
    /// Its markers so far, or why it can have none.
    marked: Result<Marked, String>,
}

/// Surveys the files that an environment owns, asking `source` for what `inventory` lacks.
pub fn survey(
    workspace: &Workspace,
    inventory: &mut Inventory,
    source: &mut dyn Source,
) -> anyhow::Result<Survey> {
    let mut survey = Survey::default();
    let subjects = subjects(workspace, &mut survey.skipped);
    let doubted = read(&subjects, inventory, source)?;
    if !doubted.is_empty() && source.read_again(&doubted, inventory)? {
        read(&subjects, inventory, source)?;
    }
    let expand = |argument: &str| workspace.environment.expand(argument);
    for subject in subjects {
        let (ids, text) = mark::adopt(&subject, inventory, &expand);
        survey.ids.extend(ids);
        survey.files.extend(text.map(|text| (subject.path, text)));
    }
    Ok(survey)
}

/// Reads all that the verdicts rest on. Returns the listings that lack a pasted id.
fn read(
    subjects: &[Subject],
    inventory: &mut Inventory,
    source: &mut dyn Source,
) -> anyhow::Result<BTreeSet<Need>> {
    for _ in 0..MAX_ROUNDS {
        let mut judge = Judge::new(inventory);
        subjects
            .iter()
            .for_each(|subject| drop(judge.file(subject)));
        let Judge {
            unread, doubted, ..
        } = judge;
        if unread.is_empty() {
            return Ok(doubted);
        }
        source.read(&unread, inventory)?;
    }
    Ok(BTreeSet::new())
}

fn subjects(workspace: &Workspace, skipped: &mut Vec<Diagnostic>) -> Vec<Subject> {
    let outputs = workspace.outputs();
    let templates: BTreeSet<&RepoPath> = outputs.values().flatten().collect();
    let subject = |path: &RepoPath| {
        let text = match workspace.read(path) {
            Ok(text) => text.filter(|text| !plan::is_generated(path, text))?,
            Err(error) => {
                skipped.extend(workspace.takes_markers(path).then_some(error));
                return None;
            }
        };
        let found = Some(scan::find(&text)).filter(|found| !found.is_empty())?;
        let marked = if templates.contains(path) {
            Err("in a template: write the lookup in its place".to_owned())
        } else if path.extension() == "json" {
            Err("JSON has no comments: make this file a template".to_owned())
        } else if !workspace.takes_markers(path) {
            Err("markers count in YAML, tfvars and files that `path` names outright".to_owned())
        } else {
            let guarded = workspace.write_guard(path).map_or(Ok(()), Err);
            guarded
                .and_then(|()| workspace.markers(path, text))
                .map_err(|error| error.message)
        };
        Some(Subject {
            path: path.clone(),
            found,
            marked,
        })
    };
    let files = workspace
        .owned_files()
        .filter(|path| !outputs.contains_key(*path));
    files.filter_map(subject).collect()
}
