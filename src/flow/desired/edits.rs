//! Turns a plan into the files that git is to store.

use crate::base::names::CommitId;
use crate::git::{Cache, Edit};
use crate::plan::Plan;

/// Lists the plan's proposed files, by path, with the line ends that git itself would store on `base`.
pub(super) fn edits(cache: &Cache, base: &CommitId, plan: &Plan) -> anyhow::Result<Vec<Edit>> {
    let edits = plan.proposed().map(|(file, change)| Edit {
        path: file.path.clone(),
        text: change.text.clone(),
        executable: change.executable,
    });
    let mut edits: Vec<Edit> = edits.collect();
    cache.normalize_line_ends(base, &mut edits)?;
    Ok(edits)
}
