//! Works out which dead ids an open pull request repairs.

use std::collections::{HashMap, HashSet};

use crate::base::arn::AccountId;
use crate::base::names::PullNumber;
use crate::base::repo_path::RepoPath;
use crate::git::Cache;
use crate::plan::{Plan, Report};
use crate::proposal::Pull;
use crate::watch::{IdRow, IdState};
use crate::workspace::FileIds;

/// Marks the dead ids for a pull request that the run has brought in line with this plan.
pub(super) fn mark_planned(report: &mut Report, pull: PullNumber, plan: &Plan) {
    let unrepaired = plan.unrepaired().into_iter();
    let unrepaired: HashSet<_> = unrepaired
        .map(|row| (&row.file, row.line, &row.id))
        .collect();
    for row in report
        .ids
        .iter_mut()
        .filter(|row| row.state == IdState::Dead)
    {
        let is_repaired = !unrepaired.contains(&(&row.file, row.line, &row.id));
        row.repaired_by = is_repaired.then_some(pull);
    }
}

/// Marks them for a pull request as the run has found it. That is how it stays if it is paused, is a
/// person's, or cannot be written.
pub(super) fn mark_found(report: &mut Report, pull: &Pull, cache: &Cache, account: &AccountId) {
    let mut successors: HashMap<(&RepoPath, &str), &str> = HashMap::new();
    for file in &report.files {
        for change in &file.replacements {
            if let Some(old) = &change.old {
                successors.insert((&file.path, old), &change.new);
            }
        }
    }
    // Rows come by file, so each file is read once.
    for rows in report.ids.chunk_by_mut(|a, b| a.file == b.file) {
        let mut ids = None;
        for row in rows.iter_mut().filter(|row| row.state == IdState::Dead) {
            let ids = ids.get_or_insert_with(|| ids_at_head(cache, pull, &row.file, account));
            let suggested = row.successor.as_ref().map(|new| new.id.as_str());
            let successor = successors
                .get(&(&row.file, row.id.as_str()))
                .copied()
                .or(suggested);
            // It has to be today's successor, since an earlier one is dead too.
            let is_repaired =
                !ids.contains(&row.id) && successor.is_some_and(|new| ids.contains(new));
            row.repaired_by = is_repaired.then_some(pull.number);
        }
    }
}

fn ids_at_head(
    cache: &Cache,
    pull: &Pull,
    file: &RepoPath,
    account: &AccountId,
) -> HashSet<String> {
    let text = cache.read(&pull.head, file.as_str()).ok().flatten();
    let found = FileIds::scan(file, &text.unwrap_or_default(), Some(account));
    found.ids.into_iter().map(|place| place.id).collect()
}

/// Counts the dead ids that are repaired at every place in their file.
pub(super) fn count(report: &Report) -> usize {
    let is_left = |row: &&IdRow| row.state == IdState::Dead && row.repaired_by.is_none();
    let left: HashSet<_> = report
        .ids
        .iter()
        .filter(is_left)
        .map(|row| (&row.file, &row.id))
        .collect();
    let dead = report.ids_in_state(IdState::Dead).into_iter();
    dead.filter(|row| !left.contains(&(&row.file, &row.id)))
        .count()
}
