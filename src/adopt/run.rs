//! Adopts one environment's ids: decides for each between a marker, a link and leaving it to be watched.

use std::collections::BTreeMap;

use super::candidate::{Candidate, Obstacle};
use super::identify::{self, Identified};
use super::linking;
use super::mark::{Id, Marking};
use super::style::CommentStyle;
use super::survey::{Action, Method, Options, Pasted, Protection, Status, Survey};
use crate::base::repo_path::RepoPath;
use crate::config::{self, Environment};
use crate::lookup::{Inventory, Query, Source};
use crate::plan;
use crate::plan::links::Links;
use crate::watch::KeptBy;
use crate::workspace::{IdIndex, Occurrence, Workspace};

/// Surveys the files that an environment owns, asking `source` for what `inventory` lacks.
pub fn survey(
    workspace: &Workspace,
    options: Options,
    inventory: &mut Inventory,
    source: &mut dyn Source,
) -> anyhow::Result<Survey> {
    let environment = workspace.environment;
    let mut index = IdIndex::of(workspace, Some(&environment.account));
    let links = Links::read(workspace)?;
    if let Some((_, error)) = links.mistaken.first() {
        return Err(error.clone().into());
    }
    let unused = linking::unused(&links, &index);
    let mut saved = BTreeMap::from_iter(links.text.clone().map(|text| (links.path.clone(), text)));
    let yaml_style = match options.method {
        Method::MarkersAndLinks => CommentStyle::of_yaml(workspace.checkout.root()),
        Method::LinksOnly => CommentStyle::FREE,
    };
    let mut candidates = BTreeMap::new();
    for (path, file) in &mut index.files {
        file.ids
            .retain(|id| !id.is_ignored && !environment.watch.ignores(&id.id));
        let text = workspace.read(path)?.unwrap_or_default();
        if !workspace.outputs().contains_key(path) && !plan::is_generated(path, &text) {
            saved.insert(path.clone(), text.clone());
            candidates.insert(
                path.clone(),
                Candidate::read(workspace, path, text, yaml_style),
            );
        }
    }
    index.files.retain(|path, _| candidates.contains_key(path));
    let adoption = Adoption {
        environment,
        options,
        index: &index,
        candidates: &candidates,
        linked: &linking::lookups_by_id(&links),
    };
    let mut survey = adoption.run(inventory, source)?;
    survey
        .files
        .extend(linking::add(&links, &survey.ids)?.map(|text| (links.path.clone(), text)));
    survey.saved = saved;
    survey.warnings.extend(unused);
    survey.warnings.extend(index.unreadable);
    Ok(survey)
}

/// The files to adopt, once they have been read.
pub(super) struct Adoption<'a> {
    pub environment: &'a Environment,
    pub options: Options,
    pub index: &'a IdIndex,
    /// One for each file of the index.
    pub candidates: &'a BTreeMap<RepoPath, Candidate>,
    /// The lookups of each id that has a link already.
    pub linked: &'a BTreeMap<String, Vec<Query>>,
}

impl Adoption<'_> {
    pub fn run(
        &self,
        inventory: &mut Inventory,
        source: &mut dyn Source,
    ) -> anyhow::Result<Survey> {
        let kept_at = |path: &RepoPath, occurrence: &Occurrence| self.kept_at(path, occurrence);
        let identified =
            identify::all(self.index, &kept_at, self.options.kinds, inventory, source)?;
        let mut identified = identified.into_iter();
        let mut survey = Survey::default();
        for ((path, file), candidate) in self.index.files.iter().zip(self.candidates.values()) {
            let mut ids: Vec<Id> = (file.ids.iter().zip(&mut identified))
                .map(|(occurrence, identified)| self.unplaced(occurrence, identified))
                .collect();
            if let Some(text) = self.add_markers(path, candidate, &mut ids, inventory) {
                survey.files.push((path.clone(), text));
            }
            survey
                .ids
                .extend(ids.into_iter().map(|id| self.row(path, candidate, id)));
        }
        Ok(survey)
    }

    fn kept_at(&self, path: &RepoPath, occurrence: &Occurrence) -> Option<(KeptBy, Vec<Query>)> {
        let token = occurrence.token()?;
        let marked = self.candidates.get(path)?.marked.iter();
        let lookups: Vec<Query> = marked
            .flat_map(|marked| marked.lookups_of(&token))
            .cloned()
            .collect();
        if lookups.is_empty() {
            return Some((KeptBy::Link, self.linked.get(&occurrence.id)?.clone()));
        }
        Some((KeptBy::Marker, lookups))
    }

    fn unplaced<'o>(&self, occurrence: &'o Occurrence, mut identified: Identified) -> Id<'o> {
        let name = &self.environment.name;
        identified.lookup = identified
            .lookup
            .map(|query| identify::generalize(query, name));
        Id {
            occurrence,
            identified,
            place: None,
        }
    }

    /// Returns the file's new text if it gains a marker.
    fn add_markers(
        &self,
        path: &RepoPath,
        candidate: &Candidate,
        ids: &mut [Id],
        inventory: &Inventory,
    ) -> Option<String> {
        if let Some(Obstacle::NoComments(why) | Obstacle::NoEdits(why)) = &candidate.obstacle {
            ids.iter_mut().for_each(|id| id.leave_unmarked(why));
            return None;
        }
        if self.options.method == Method::LinksOnly {
            return None;
        }
        let marking = Marking {
            path,
            marked: candidate.marked.as_ref()?,
            style: candidate.style,
            inventory,
            expand: &|argument| self.environment.expand(argument),
        };
        marking.run(ids)
    }

    fn row(&self, path: &RepoPath, candidate: &Candidate, id: Id) -> Pasted {
        let identified = id.identified;
        let follows_links = !matches!(candidate.obstacle, Some(Obstacle::NoEdits(_)));
        let is_examined = match identified.status {
            Status::OtherAccount | Status::Unsupported | Status::Malformed | Status::Unknown => {
                false
            }
            _ => self.environment.watch.pasted != config::Pasted::Ignore,
        };
        let (action, protection) = match identified.kept_by {
            Some(KeptBy::Link) => (Action::AlreadyLinked, Protection::Link),
            Some(_) => (Action::AlreadyMarked, Protection::Marker),
            None if id.place.is_some() => (Action::Mark, Protection::Marker),
            None if follows_links && identified.lookup.is_some() => {
                (Action::Link, Protection::Link)
            }
            None if is_examined => (Action::Skip, Protection::Watched),
            None => (Action::Skip, Protection::Unchecked),
        };
        Pasted {
            file: path.clone(),
            line: id.occurrence.line,
            id: id.occurrence.id.clone(),
            kind: identified.kind,
            status: identified.status,
            successor: identified.successor,
            action,
            protection,
            lookup: identified.lookup.map(|query| query.to_string()),
            note: identified.note,
            is_wanted: identified.is_wanted,
        }
    }
}
