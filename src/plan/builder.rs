//! Turns the last drafts into the files of the plan: their changes and causes, dead ids and problems.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::civil::Date;

use super::cause::{self, Explanation};
use super::committed_ids::Evidence;
use super::draft::{Draft, Wanted};
use super::model::{Change, FilePlan};
use super::outputs::Renderer;
use super::problems::Problems;
use super::targets::{Saved, Target};
use super::{format, header, undone, words};
use crate::base::repo_path::RepoPath;
use crate::catalog;
use crate::config::Cause;
use crate::lookup::{Inventory, Query};
use crate::workspace::Workspace;

/// Builds the plan of each file, in order. It fails only if no renderer can be started.
pub(super) fn build(
    workspace: &Workspace,
    renderer: &Renderer,
    inventory: &Inventory,
    today: Date,
    drafted: impl Iterator<Item = (Target, Draft)>,
) -> anyhow::Result<Vec<FilePlan>> {
    let mut problems = Problems::new(inventory);
    let mut files = Vec::new();
    let mut unproven = Unproven::default();
    for (target, draft) in drafted {
        let path = target.path.clone();
        let template = target.template().cloned();
        let saved = target.into_saved(workspace);
        let dead = dead_ids(&path, &saved, &draft, inventory);
        let source = template
            .as_ref()
            .map_or(&saved.committed, |_| &saved.template);
        let mut file = FilePlan {
            problems: problems.of(
                template.as_ref().unwrap_or(&path),
                source.as_deref(),
                &draft.errors,
                &draft.uses,
            ),
            dead: dead.iter().cloned().collect(),
            is_cut_short: template.is_some()
                && draft.with_placeholders.is_none()
                && draft.uses.iter().any(|used| used.outcome.is_err()),
            uses: draft.uses,
            template,
            ..FilePlan::new(&path, workspace.environment, today)
        };
        file.change = match draft.wanted {
            Wanted::Untouched => None,
            Wanted::Removed => Some(Change::new(None, Cause::Removed)),
            Wanted::Text {
                mut text,
                executable,
            } => {
                let committed = saved.committed.as_deref();
                let mut explanation = explain(&file, committed, &text, &dead);
                let mut undone = Vec::new();
                if let Some(edits) = draft.edits {
                    explanation.edits = edits;
                } else if let Some(committed) = committed {
                    if let Some(in_place) =
                        repair_in_place(&file.path, committed, &text, &explanation)
                    {
                        text = in_place;
                        explanation = explain(&file, Some(committed), &text, &dead);
                    }
                    if explanation.cause == Cause::Edited {
                        undone = undone::lines(&file.path, committed, &text, &explanation.edits);
                    }
                    unproven.add(files.len(), explanation.assumed);
                }
                Some(Change {
                    executable,
                    replacements: explanation.edits.replacements,
                    dropped: explanation.edits.dropped,
                    undone,
                    ..Change::new(Some(text), explanation.cause)
                })
            }
        };
        file.committed = saved.committed;
        files.push(file);
    }
    unproven.check(&mut files, renderer, inventory)?;
    Ok(files)
}

fn explain(
    file: &FilePlan,
    committed: Option<&str>,
    text: &str,
    dead: &BTreeSet<String>,
) -> Explanation {
    let old = committed.map(|committed| header::content(&file.path, committed));
    cause::explain(
        old.as_deref(),
        &header::content(&file.path, text),
        &file.uses,
        dead,
    )
}

/// The committed output with only its ids replaced, if that says the same as the `rendered` text. A repair
/// then keeps what a formatter has done to the file.
fn repair_in_place(
    path: &RepoPath,
    committed: &str,
    rendered: &str,
    explanation: &Explanation,
) -> Option<String> {
    let successors = explanation.edits.successors();
    if explanation.cause != Cause::Edited
        || successors.is_empty()
        || header::template_in(path, committed) != header::template_in(path, rendered)
    {
        return None;
    }
    let repaired = words::replace(committed, &successors);
    let same = format::equivalent(
        path,
        &header::content(path, &repaired),
        &header::content(path, rendered),
    );
    same.then_some(repaired)
}

/// The committed ids that were this environment's, and that AWS no longer has.
fn dead_ids(
    path: &RepoPath,
    saved: &Saved,
    draft: &Draft,
    inventory: &Inventory,
) -> BTreeSet<String> {
    let absent: Vec<_> = saved
        .ids
        .iter()
        .filter(|id| id.is_absent(inventory))
        .collect();
    let Some(committed) = saved.committed.as_ref().filter(|_| !absent.is_empty()) else {
        return BTreeSet::new();
    };
    let is_marked = draft.edits.is_some();
    let all_answered =
        draft.errors.is_empty() && draft.uses.iter().all(|used| used.outcome.is_ok());
    let new = match &draft.wanted {
        Wanted::Text { text, .. } => Some(text),
        Wanted::Untouched if is_marked || all_answered => Some(committed),
        Wanted::Untouched | Wanted::Removed => draft.with_placeholders.as_ref(),
    };
    let old = header::content(path, committed);
    let new = new.map(|text| header::content(path, text));
    let evidence = Evidence {
        uses: &draft.uses,
        new_ids: new.as_deref().map(|new| {
            catalog::tokens(new)
                .map(|token| token.text)
                .collect::<HashSet<_>>()
        }),
        swaps: new
            .as_deref()
            .and_then(|new| words::swaps(&old, new))
            .into_iter()
            .flatten()
            .collect(),
    };
    let dead = absent
        .into_iter()
        .filter(|id| id.was_ours(&evidence, inventory));
    dead.map(|id| id.text.clone()).collect()
}

/// The outputs that count as recreated only if plain fields, such as a port, changed with their resource.
#[derive(Default)]
struct Unproven {
    /// Their places among the plan's files.
    rows: Vec<usize>,
    /// The value that each of those lookups seems to have had.
    assumed: BTreeMap<Query, String>,
}

impl Unproven {
    fn add(&mut self, row: usize, assumed: Vec<(Query, String)>) {
        if !assumed.is_empty() {
            self.rows.push(row);
            self.assumed.extend(assumed);
        }
    }

    /// Renders those templates with the old values. Where more than ids still differs from the committed
    /// file, the template was edited too.
    fn check(
        self,
        files: &mut [FilePlan],
        renderer: &Renderer,
        inventory: &Inventory,
    ) -> anyhow::Result<()> {
        let templates: Vec<RepoPath> = self
            .rows
            .iter()
            .filter_map(|row| files[*row].template.clone())
            .collect();
        let assumed: Vec<(Query, String)> = self.assumed.into_iter().collect();
        for (row, rendered) in self
            .rows
            .into_iter()
            .zip(renderer.render(&templates, inventory, &assumed)?)
        {
            let file = &mut files[row];
            let dead = file.dead.iter().cloned().collect();
            let proven = rendered.text.is_ok_and(|text| {
                let rest = explain(file, file.committed.as_deref(), &text, &dead);
                rest.cause == Cause::Recreated && rest.assumed.is_empty()
            });
            if let Some(change) = file.change.as_mut().filter(|_| !proven) {
                change.cause = Cause::Edited;
            }
        }
        Ok(())
    }
}
