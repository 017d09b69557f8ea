//! Replaces linked ids in the files that hold them, and in the links file, all at once.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ops::Range;

use jiff::civil::Date;

use super::file::{self, Links};
use super::places::{self, Access, LinkedFile};
use super::resolve::{self, Repair, Resolution, Successor};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::config::Cause;
use crate::lookup::{self, Inventory, Source};
use crate::plan::cause;
use crate::plan::model::{Change, FilePlan, Replacement};
use crate::plan::problems::Problems;
use crate::workspace::{Occurrence, Workspace, escaped_like};

const PASTED: &str = "it repairs a pasted id, which no marker or link keeps";

/// What links and repairs make of an environment's files, before its templates and markers are planned.
#[derive(Default)]
pub(in crate::plan) struct Linked {
    /// The links file, and each file that holds a linked or repaired id.
    pub files: BTreeMap<RepoPath, FilePlan>,
    pub warnings: Vec<Diagnostic>,
}

/// Plans the links and the repairs. It fails only if AWS does not answer.
pub(in crate::plan) fn plan(
    workspace: &Workspace,
    repairs: &[Repair],
    inventory: &mut Inventory,
    source: &mut dyn Source,
    today: Date,
) -> anyhow::Result<Linked> {
    let links = match Links::read(workspace) {
        Ok(links) => links,
        // Without knowing which ids are linked, none can be repaired either.
        Err(error) => {
            let mut file = FilePlan::new(&workspace.links_file(), workspace.environment, today);
            file.committed = workspace.read(&file.path).ok().flatten();
            file.problems = Problems::new(inventory).of(&file.path, None, &[error], &[]);
            let files = [(file.path.clone(), file)].into();
            return Ok(Linked {
                files,
                warnings: Vec::new(),
            });
        }
    };
    let warnings = Vec::from_iter(misnamed_links_file(workspace));
    let mistaken = links.mistaken.iter().map(|(id, _)| id.as_str());
    let linked_ids: HashSet<&str> = links
        .iter()
        .map(|link| link.id.as_str())
        .chain(mistaken)
        .collect();
    let repairs: Vec<&Repair> = repairs
        .iter()
        .filter(|repair| !linked_ids.contains(repair.id.as_str()))
        .collect();
    if linked_ids.is_empty() && repairs.is_empty() {
        let files = BTreeMap::new();
        return Ok(Linked { files, warnings });
    }

    let repaired: HashSet<(&RepoPath, &str)> = repairs
        .iter()
        .map(|repair| (&repair.file, repair.id.as_str()))
        .collect();
    let ids = linked_ids
        .iter()
        .copied()
        .chain(repaired.iter().map(|(_, id)| *id))
        .collect();
    let mut files = places::find(workspace, &ids, today);
    for LinkedFile { path, places, .. } in &mut files {
        places.retain(|place| {
            linked_ids.contains(place.id.as_str())
                || !place.is_ignored && repaired.contains(&(&*path, place.id.as_str()))
        });
    }
    let places = files.iter().flat_map(|file| &file.places);
    let in_use = places
        .map(|place| (place.id.as_str(), place.class))
        .collect();
    let resolution = lookup::fetch_and_evaluate(inventory, source, |inventory, _| {
        Ok(resolve::resolve(&links, &repairs, &in_use, inventory))
    })?;

    let mut rewriter = Rewriter {
        workspace,
        today,
        links: &links,
        linked_ids: &linked_ids,
        resolution: &resolution,
        other_links: places::other_links(workspace),
        moved: BTreeSet::new(),
        held_back: BTreeSet::new(),
        linked: Linked {
            files: BTreeMap::new(),
            warnings,
        },
    };
    for file in files.into_iter().filter(|file| !file.places.is_empty()) {
        rewriter.rewrite(file);
    }
    rewriter.rewrite_links_file(inventory);
    Ok(rewriter.linked)
}

/// Warns of links that were saved as `.yml`, and so keep nothing.
fn misnamed_links_file(workspace: &Workspace) -> Option<Diagnostic> {
    let path = workspace.misnamed_links_file()?;
    let warning = Diagnostic::new(&path, "links are not read from this file");
    Some(warning.fix(format!("rename it to {}", workspace.links_file())))
}

struct Rewriter<'a> {
    workspace: &'a Workspace<'a>,
    today: Date,
    links: &'a Links,
    linked_ids: &'a HashSet<&'a str>,
    resolution: &'a Resolution,
    other_links: HashSet<String>,
    /// The ids that were replaced somewhere.
    moved: BTreeSet<String>,
    /// The ids that a `hold` keeps somewhere, although they should change.
    held_back: BTreeSet<String>,
    linked: Linked,
}

/// A new id for a range of a text.
struct Edit<'a> {
    range: Range<usize>,
    /// The id that stands there, without the escapes that it may be written with.
    old: &'a str,
    successor: &'a Successor,
}

impl<'a> Rewriter<'a> {
    /// Plans one file that holds linked or repaired ids.
    fn rewrite(&mut self, file: LinkedFile) {
        let environment = self.workspace.environment;
        let mut plan = FilePlan::new(&file.path, environment, self.today);
        let links_hold = FilePlan::new(&self.links.path, environment, self.today).hold;
        let mut edits = Vec::new();
        let mut dead = BTreeSet::new();
        let mut repairs_a_pasted_id = false;
        for place in &file.places {
            let is_linked = self.linked_ids.contains(place.id.as_str());
            if is_linked && self.may_be_anothers(&file.path, place) {
                continue;
            }
            if self.resolution.dead.contains(&place.id) {
                dead.insert(place.id.clone());
            }
            let successor = self.resolution.successors.get(&place.id);
            if let Access::Forbidden(reason) = &file.access {
                let warning =
                    successor.map(|successor| file.left_alone(place, &successor.id, reason));
                self.linked.warnings.extend(warning);
                continue;
            }
            if is_linked {
                plan.linked.insert(place.id.clone());
            }
            let Some(successor) = successor else { continue };
            if file.access == Access::Held {
                self.held_back.insert(place.id.clone());
            } else {
                self.moved.insert(place.id.clone());
            }
            // An id cannot move without its link, so a hold on the links file holds every place.
            if is_linked && links_hold.is_some() {
                continue;
            }
            repairs_a_pasted_id |= !is_linked;
            edits.push(Edit {
                range: place.range.clone(),
                old: &place.id,
                successor,
            });
        }
        plan.change = self.change(&file.path, &file.text, &edits);
        if let Some(change) = plan.change.as_mut().filter(|_| repairs_a_pasted_id) {
            change.needs_review = Some(PASTED.to_owned());
        }
        plan.dead = dead.into_iter().collect();
        plan.committed = Some(file.text);
        self.linked.files.insert(file.path, plan);
    }

    /// Whether an id in a shared file may stand there for another environment. A new environment starts
    /// with a copy of another's links, and must not take over that one's ids.
    fn may_be_anothers(&self, path: &RepoPath, place: &Occurrence) -> bool {
        let environment = self.workspace.environment;
        if environment.owns(path.as_str()) {
            return false;
        }
        let is_certainly_gone =
            place.origin.account.is_some() && self.resolution.dead.contains(&place.id);
        !is_certainly_gone && self.other_links.contains(&place.id)
    }

    /// Moves each link whose id was replaced somewhere. If a held file still has the old id, the link stays
    /// for that file, and a copy of it takes the new id.
    fn rewrite_links_file(&mut self, inventory: &Inventory) {
        let links = self.links;
        let Some(text) = &links.text else { return };
        let mut edits = Vec::new();
        let mut copies = Vec::new();
        for link in links.iter().filter(|link| self.moved.contains(&link.id)) {
            let Some(successor) = self.resolution.successors.get(&link.id) else {
                continue;
            };
            if self.held_back.contains(&link.id) {
                copies.push((link.lookup.clone(), successor.id.clone()));
            } else {
                edits.push(Edit {
                    range: link.id_range.clone(),
                    old: &link.id,
                    successor,
                });
            }
        }
        // Through an alias, several links may share one written id.
        edits.sort_by_key(|edit| edit.range.start);
        edits.dedup_by_key(|edit| edit.range.start);

        let mut plan = FilePlan::new(&links.path, self.workspace.environment, self.today);
        let mistakes = links.mistaken.iter().map(|(_, error)| error);
        let mut errors: Vec<Diagnostic> =
            mistakes.chain(&self.resolution.errors).cloned().collect();
        plan.change = self.change(&links.path, text, &edits);
        if !copies.is_empty() {
            let moved = plan.change.as_ref().and_then(|change| change.text.as_ref());
            match file::append(
                &links.path,
                moved.or(Some(text)).map(String::as_str),
                &copies,
            ) {
                Ok(text) => {
                    let change = plan.change.get_or_insert(Change::new(None, Cause::Edited));
                    change.text = Some(text);
                }
                Err(error) => errors.push(error),
            }
        }
        plan.problems =
            Problems::new(inventory).of(&links.path, Some(text), &errors, &self.resolution.uses);
        plan.uses = self.resolution.uses.clone();
        plan.committed = Some(text.clone());
        self.linked.files.insert(links.path.clone(), plan);
    }

    /// The change that makes these edits, which are in the order of the text, and changes no other byte.
    fn change(&self, path: &RepoPath, committed: &str, edits: &[Edit]) -> Option<Change> {
        edits.first()?;
        let mut text = String::with_capacity(committed.len());
        let mut done = 0;
        let mut by_old_id: HashMap<&str, &Successor> = HashMap::new();
        for Edit {
            range,
            old,
            successor,
        } in edits
        {
            text += &committed[done..range.start];
            text += &escaped_like(&committed[range.clone()], &successor.id);
            done = range.end;
            by_old_id.insert(old, successor);
        }
        text += &committed[done..];

        let is_recreation = by_old_id.iter().all(|(old, successor)| {
            self.resolution.dead.contains(*old)
                && cause::is_successor(&successor.used.query, old, &successor.id)
        });
        let replacements: BTreeSet<Replacement> = by_old_id
            .into_iter()
            .map(|(old, successor)| Replacement {
                lookup: successor.used.query.to_string(),
                old: Some(old.to_owned()),
                new: successor.id.clone(),
            })
            .collect();
        Some(Change {
            executable: self.workspace.is_executable(path),
            replacements: replacements.into_iter().collect(),
            ..Change::new(
                Some(text),
                if is_recreation {
                    Cause::Recreated
                } else {
                    Cause::Edited
                },
            )
        })
    }
}
