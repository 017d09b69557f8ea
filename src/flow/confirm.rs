//! Doubts a plan that goes back to an id which the repository has already left behind.
//!
//! That is what a stale answer from AWS looks like: it still lists the deleted resource, and not yet its
//! successor. Two reads a moment apart can both be stale, so such a plan is made again a little later.

use std::time::Duration;

use crate::base::names::BranchHead;
use crate::git::Cache;
use crate::plan::Plan;

/// How long AWS is given to catch up before the plan is made again.
pub(super) const PAUSE: Duration = Duration::from_secs(3);
/// A stale list shows in every file that uses it, so the first few are enough.
const MAX_FILES: usize = 50;

/// Whether the plan replaces a dead id by one that the same file held in a recent commit of the base.
pub(super) fn returns_to_an_earlier_id(
    cache: &Cache,
    base: BranchHead,
    plan: &Plan,
) -> anyhow::Result<bool> {
    let repairs = plan.proposed().filter_map(|(file, change)| {
        let committed = file.committed.as_deref()?;
        let successors: Vec<&str> = (change.replacements.iter())
            .filter(|replacement| {
                replacement
                    .old
                    .as_ref()
                    .is_some_and(|old| file.dead.contains(old))
            })
            .map(|replacement| replacement.new.as_str())
            .filter(|new| !committed.contains(new))
            .collect();
        (!successors.is_empty()).then_some((&file.path, successors))
    });
    let repairs: Vec<_> = repairs.take(MAX_FILES).collect();
    if repairs.is_empty() {
        return Ok(false);
    }
    for commit in cache.recent_commits(base.name, base.commit)? {
        for (path, successors) in &repairs {
            // A version that is not text held no id.
            let earlier = cache
                .read(&commit, path.as_str())
                .ok()
                .flatten()
                .unwrap_or_default();
            if successors.iter().any(|id| earlier.contains(id)) {
                return Ok(true);
            }
        }
    }
    Ok(false)
}
