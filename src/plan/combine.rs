//! Joins what links did to the files with what templates and markers then made of the result.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::model::{Change, FilePlan, Replacement};
use super::{header, words};
use crate::base::repo_path::RepoPath;
use crate::config::Cause;

/// Gives one plan for each file, sorted by path. The `others` were planned on the `linked` files' new texts.
pub(super) fn files(
    mut linked: BTreeMap<RepoPath, FilePlan>,
    others: Vec<FilePlan>,
) -> Vec<FilePlan> {
    let changes = linked.values().filter_map(|file| file.proposed());
    let mut moves = Moves::new();
    for change in changes {
        for replacement in &change.replacements {
            moves.extend(
                replacement
                    .old
                    .clone()
                    .map(|old| (old, (replacement.clone(), change.cause))),
            );
        }
    }
    for mut file in others {
        if let Some(first) = linked.remove(&file.path) {
            merge(first, &mut file);
        } else if file.template.is_some() && !moves.is_empty() {
            explain_by_links(&mut file, &moves);
        }
        linked.insert(file.path.clone(), file);
    }
    linked.into_values().collect()
}

/// For each id that a link replaced somewhere, how and why.
type Moves = HashMap<String, (Replacement, Cause)>;

/// Adds what links did `first` to the plan of the same file's markers.
fn merge(first: FilePlan, file: &mut FilePlan) {
    file.committed = first.committed;
    file.linked = first.linked;
    file.dead.extend(first.dead);
    file.dead.sort();
    file.dead.dedup();
    file.change = match (first.change, file.change.take()) {
        (Some(first), Some(second)) => {
            let replacements: BTreeSet<Replacement> = first
                .replacements
                .into_iter()
                .chain(second.replacements)
                .collect();
            Some(Change {
                cause: if first.cause == second.cause {
                    first.cause
                } else {
                    Cause::Edited
                },
                replacements: replacements.into_iter().collect(),
                needs_review: first.needs_review.or(second.needs_review),
                ..second
            })
        }
        (first, second) => first.or(second),
    };
}

/// Gives an output the cause and replacements of the links, if it changes only because they replaced ids in
/// its template or data.
fn explain_by_links(file: &mut FilePlan, moves: &Moves) {
    let (Some(committed), Some(change)) = (&file.committed, &mut file.change) else {
        return;
    };
    let Some(text) = &change.text else { return };
    let old = header::content(&file.path, committed);
    let new = header::content(&file.path, text);
    let swaps = words::swaps(&old, &new).unwrap_or_default();
    let followed: Option<Vec<&(Replacement, Cause)>> = swaps
        .iter()
        .map(|(old, new)| {
            moves
                .get(*old)
                .filter(|(replacement, _)| replacement.new == *new)
        })
        .collect();
    let Some(followed) =
        followed.filter(|followed| !followed.is_empty() && change.replacements.is_empty())
    else {
        return;
    };
    if followed.iter().all(|(_, cause)| *cause == Cause::Recreated) {
        change.cause = Cause::Recreated;
    }
    change.replacements = followed
        .into_iter()
        .map(|(replacement, _)| replacement.clone())
        .collect();
    change.undone.clear();
}
