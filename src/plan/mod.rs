//! Works out what an environment's files should hold. It reads a directory and writes nothing.

mod cause;
mod draft;
mod format;
mod judge;
mod model;
mod report;
mod targets;

use std::collections::BTreeSet;

use jiff::civil::Date;

use crate::lookup::{Inventory, Miss, Need, Source};
pub use crate::workspace::Workspace;
use draft::Draft;
pub use format::is_generated;
pub use model::{Change, FilePlan, Plan, Problem, Replacement, State};
pub use report::{FileReport, Report};
use targets::Target;

/// A lookup whose argument is another's answer costs one more round.
const MAX_ROUNDS: usize = 8;

/// Plans one environment, asking `source` for what `inventory` lacks. Trouble with a file is part of the
/// plan; an error means that nothing can be said, as when AWS does not answer.
pub fn plan(
    workspace: &Workspace,
    inventory: &mut Inventory,
    source: &mut dyn Source,
    today: Date,
) -> anyhow::Result<Plan> {
    let targets::Found { targets, refused } = targets::find(workspace);
    let mut drafts = settle(workspace, &targets, inventory, source)?;

    let unmatched = drafts
        .iter()
        .flat_map(|draft| &draft.uses)
        .filter(|used| matches!(used.outcome, Err(Miss::NoMatch { .. })));
    let doubted: BTreeSet<Need> = unmatched
        .flat_map(|used| inventory.needs(&used.query))
        .collect();
    if !doubted.is_empty() && source.read_again(&doubted, inventory)? {
        drafts = settle(workspace, &targets, inventory, source)?;
    }

    let mut judge = judge::Judge::new(workspace.environment, inventory, today);
    let mut files: Vec<FilePlan> = drafts
        .into_iter()
        .chain(refused)
        .map(|draft| judge.file(draft))
        .collect();
    files.sort_by(|a, b| a.path.cmp(&b.path));
    Ok(Plan { files })
}

/// Drafts every target, reads what the drafts found unread, and drafts those again.
fn settle(
    workspace: &Workspace,
    targets: &[Target],
    inventory: &mut Inventory,
    source: &mut dyn Source,
) -> anyhow::Result<Vec<Draft>> {
    let mut drafts = draft::all(workspace, &targets.iter().collect::<Vec<_>>(), inventory)?;
    for _ in 0..MAX_ROUNDS {
        let needs: BTreeSet<Need> = drafts
            .iter()
            .flat_map(|draft| draft.needs(inventory))
            .collect();
        if needs.is_empty() {
            break;
        }
        source.read(&needs, inventory)?;
        let (stale, again): (Vec<&mut Draft>, Vec<&Target>) = drafts
            .iter_mut()
            .zip(targets)
            .filter(|(draft, _)| draft.unread().next().is_some())
            .unzip();
        for (stale, fresh) in stale
            .into_iter()
            .zip(draft::all(workspace, &again, inventory)?)
        {
            *stale = fresh;
        }
    }
    Ok(drafts)
}
