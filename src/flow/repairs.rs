//! Works out which dead ids an open pull request repairs.

use std::collections::HashMap;

use crate::base::names::{CommitId, PullNumber};
use crate::base::repo_path::RepoPath;
use crate::git::Cache;
use crate::plan::{Plan, Report};
use crate::watch::{IdRow, IdState};

/// What an open pull request holds.
pub(super) enum Content<'a> {
    /// The run has brought it in line with this plan.
    Plan(&'a Plan),
    /// The run has left it at this commit: it is paused, a person's, or could not be written.
    Commit(&'a Cache<'a>, &'a CommitId),
}

/// Marks the dead ids that the pull request repairs.
pub(super) fn mark(report: &mut Report, pull: PullNumber, content: &Content) {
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
        let mut text = None;
        for row in rows.iter_mut().filter(|row| row.state == IdState::Dead) {
            let is_repaired = match content {
                Content::Plan(plan) => plan.repairs(row),
                Content::Commit(cache, head) => {
                    let read = || cache.read(head, row.file.as_str()).ok().flatten();
                    let planned = successors.get(&(&row.file, row.id.as_str())).copied();
                    let text = text.get_or_insert_with(read).as_deref();
                    text.is_some_and(|text| holds_successor(text, row, planned))
                }
            };
            row.repaired_by = is_repaired.then_some(pull);
        }
    }
}

/// Whether a file's text has today's successor in place of the dead id. An earlier one is dead too.
fn holds_successor(text: &str, dead: &IdRow, planned: Option<&str>) -> bool {
    let suggested = dead.successor.as_ref().map(|new| new.id.as_str());
    let successor = planned.or(suggested);
    !text.contains(&dead.id) && successor.is_some_and(|successor| text.contains(successor))
}
