//! The steps of planning, in order.

use jiff::civil::Date;

use super::draft::Draft;
use super::links::{self, Repair};
use super::model::Plan;
use super::outputs::{Render, Renderer};
use super::targets::{self, Origin, Target};
use super::{builder, combine, rename, skipped};
use crate::base::threads::side_by_side;
use crate::lookup::{self, Gaps, Inventory, Source};
use crate::render;
use crate::workspace::Workspace;

/// Plans one environment, asking `source` for what `inventory` lacks. Trouble with a file is part of the
/// plan; an error means that nothing can be said, as when AWS does not answer.
pub fn plan(
    workspace: &Workspace,
    inventory: &mut Inventory,
    source: &mut dyn Source,
    today: Date,
) -> anyhow::Result<Plan> {
    plan_with(render::render, workspace, &[], inventory, source, today)
}

/// [`plan`], with the function that renders templates, and the pasted ids to repair.
pub(super) fn plan_with(
    render: Render,
    workspace: &Workspace,
    repairs: &[Repair],
    inventory: &mut Inventory,
    source: &mut dyn Source,
    today: Date,
) -> anyhow::Result<Plan> {
    let linked = links::plan(workspace, repairs, inventory, source, today)?;
    let rewritten = linked
        .files
        .values()
        .filter_map(|file| Some((file.path.clone(), file.proposed()?.text.clone()?)))
        .collect();
    let renderer = Renderer::new(render, workspace, &rewritten);
    let found = targets::find(workspace, &rewritten);
    let targets = found.targets;
    let drafts = lookup::fetch_and_evaluate(inventory, source, |inventory, previous| {
        let drafts = draft_all(workspace, &renderer, &targets, inventory, previous)?;
        let mut gaps = Gaps::default();
        for (draft, target) in drafts.iter().zip(&targets) {
            draft.add_gaps(target.saved(workspace), inventory, &mut gaps);
        }
        Ok((drafts, gaps))
    })?;
    let drafted = targets.into_iter().zip(drafts);
    let files = builder::build(workspace, &renderer, inventory, today, drafted)?;
    let mut files = combine::files(linked.files, files);
    rename::apply(workspace, &mut files);
    Ok(Plan {
        files,
        warnings: [
            workspace.unmatched_paths(),
            skipped::warnings(workspace),
            found.warnings,
            linked.warnings,
        ]
        .concat(),
        ..Plan::default()
    })
}

/// Gives a draft for each target, in order. Of the `previous` ones, those that lacked no answer are kept.
fn draft_all(
    workspace: &Workspace,
    renderer: &Renderer,
    targets: &[Target],
    inventory: &Inventory,
    previous: Option<Vec<Draft>>,
) -> anyhow::Result<Vec<Draft>> {
    let mut previous = previous.into_iter().flatten();
    let kept: Vec<Option<Draft>> = targets
        .iter()
        .map(|_| previous.next().filter(Draft::is_complete))
        .collect();
    let to_render: Vec<_> = targets
        .iter()
        .zip(&kept)
        .filter(|(_, kept)| kept.is_none())
        .filter_map(|(target, _)| Some((target.path.clone(), target.template_to_render()?.clone())))
        .collect();
    // The files are read while the renderer works.
    let read_files = || {
        for target in targets {
            target.saved(workspace);
        }
    };
    let (outputs, ()) = side_by_side(|| renderer.outputs(&to_render, inventory), read_files);
    let mut outputs = outputs?.into_iter();

    let drafts = targets.iter().zip(kept).map(|(target, kept)| {
        kept.unwrap_or_else(|| match &target.origin {
            Origin::Template(template) => outputs
                .next()
                .map(|output| output.into_draft(workspace, target, template))
                .unwrap_or_default(),
            Origin::Orphan(_) => Draft::removal(),
            Origin::Markers(marked) => {
                Draft::of_markers(marked, target.saved(workspace), inventory)
            }
            Origin::Refused { error, .. } => Draft::failure(error.clone()),
        })
    });
    Ok(drafts.collect())
}
