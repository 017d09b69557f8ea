//! What a plan says about templates, markers and generated files, as findings.

use std::collections::{BTreeSet, HashSet};

use super::finding::Finding;
use super::template_lines::{LineOrigin, Template};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{Cause, Rule};
use crate::lookup::{Inventory, Miss, Read};
use crate::plan::{self, Change, FilePlan, Plan, State};
use crate::workspace::Workspace;

/// A revision, and what arnsync would make of it.
#[derive(Clone, Copy)]
pub(super) struct Planned<'a> {
    pub workspace: &'a Workspace<'a>,
    pub plan: &'a Plan,
}

/// Reports a plan's problems, stale outputs and hand edits. Denied reads, and the plan's warnings about files
/// that it did not examine, go to `not_checked`.
pub(super) fn check(
    head: Planned,
    base: Option<Planned>,
    inventory: &Inventory,
    not_checked: &mut BTreeSet<String>,
) -> Vec<Finding> {
    not_checked.extend(head.plan.warnings.iter().map(ToString::to_string));
    let mut findings = Vec::new();
    for file in head.plan.files.iter().filter(|file| file.hold.is_none()) {
        findings.extend(problems(file, inventory, not_checked));
        findings.extend(other_tools_markers(file, head.workspace));
        let edited = base.and_then(|base| hand_edit(file, head.workspace, base));
        findings.extend(edited.or_else(|| Some(stale(file, file.change.as_ref()?))));
    }
    findings
}

fn problems(
    file: &FilePlan,
    inventory: &Inventory,
    not_checked: &mut BTreeSet<String>,
) -> Vec<Finding> {
    let mut unanswered = HashSet::new();
    for used in &file.uses {
        let Err(Miss::Refused { reason, .. }) = &used.outcome else {
            continue;
        };
        for need in inventory.needs(&used.query) {
            if let Read::Denied(why) = inventory.state(&need) {
                not_checked.insert(why.clone());
                unanswered.insert(reason);
            }
        }
    }
    let real =
        (file.problems.iter()).filter(|problem| !unanswered.contains(&problem.diagnostic.message));
    real.map(|problem| {
        let diagnostic = problem.diagnostic.clone();
        match problem.state {
            State::Waiting => Finding::error(Rule::LookupWaiting, diagnostic).warning(),
            _ => Finding::error(Rule::RenderFailed, diagnostic),
        }
    })
    .collect()
}

/// Another tool's marker in a template ends up in the output. That tool then edits the output, and arnsync's
/// next pull request takes the edit back.
fn other_tools_markers(file: &FilePlan, workspace: &Workspace) -> Vec<Finding> {
    let Some(template) = &file.template else {
        return Vec::new();
    };
    let source = workspace.read(template).ok().flatten().unwrap_or_default();
    let findings = numbered(&source).filter_map(|(number, line)| {
        let tool = plan::other_tool(line)?;
        let message = format!("{tool} may edit this value in `{}`, and arnsync would undo that edit", file.path);
        let fix = "keep this value in a file that no template renders, or keep this file's ids with markers or links";
        let diagnostic = Diagnostic::new(template, message).line(number).quoting(Some(line)).fix(fix);
        Some(Finding::error(Rule::OutputEdited, diagnostic).warning())
    });
    findings.collect()
}

fn stale(file: &FilePlan, change: &Change) -> Finding {
    let path = &file.path;
    let diagnostic = match (&file.committed, &change.text) {
        (Some(old), Some(new)) => {
            let why = match change.cause {
                Cause::Recreated => "it holds an id that AWS no longer has",
                _ if file.template.is_some() => "its template gives something else",
                _ if file.uses.is_empty() => "a link's lookup gives something else",
                _ => "a marker's lookup gives something else",
            };
            Diagnostic::new(path, format!("`{path}` is out of date: {why}"))
                .line(first_difference(old, new))
        }
        (None, _) => Diagnostic::new(
            file.template.as_ref().unwrap_or(path),
            format!("`{path}` has not been rendered yet"),
        ),
        (_, None) => Diagnostic::new(path, format!("no template renders `{path}` any more")),
    };
    let fix = "run `arnsync render`, or let arnsync propose the change after the merge";
    Finding::error(Rule::OutputStale, diagnostic.fix(fix)).warning()
}

/// Reports a revision that changes a generated file, though its template gives what it gave before.
fn hand_edit(file: &FilePlan, workspace: &Workspace, base: Planned) -> Option<Finding> {
    let template = file.template.as_ref()?;
    let before = base.plan.file(file.path.as_str())?;
    let old = before.committed.as_ref()?;
    let new = file.committed.as_ref()?;
    if filled(old).eq(filled(new)) {
        return None;
    }
    let line = if file.problems.is_empty() && before.problems.is_empty() {
        // With only a dead id in it, it was rendered properly, and AWS has changed since.
        let change = file
            .change
            .as_ref()
            .filter(|change| change.cause != Cause::Recreated)?;
        let wanted = change.text.as_ref()?;
        let wanted_before =
            (before.change.as_ref()).map_or(Some(old), |change| change.text.as_ref())?;
        filled(wanted)
            .eq(filled(wanted_before))
            .then(|| first_difference(new, wanted))?
    } else {
        let source = workspace.read(template).ok()??;
        if base.workspace.read(template).ok()?? != source {
            return None;
        }
        foreign_line(template, &source, old, new)?
    };
    let message = format!(
        "`{}` is generated, and arnsync will undo this edit",
        file.path
    );
    let fix = format!("make the change in `{template}`, or put the file on `hold`");
    let diagnostic = Diagnostic::new(&file.path, message).line(line).fix(fix);
    Some(Finding::error(Rule::OutputEdited, diagnostic))
}

/// Finds a hand edit without answers from AWS: a new line that the template cannot have given, although
/// it gave all the old ones.
fn foreign_line(path: &RepoPath, source: &str, old: &str, new: &str) -> Option<usize> {
    let template = Template::parse(path, text::without_bom(source));
    let first_foreign = |output: &str| {
        let origins = template.origins(text::without_bom(output));
        numbered(output)
            .map(|(line, _)| line)
            .find(|line| origins.get(line - 1) == Some(&LineOrigin::Unknown))
    };
    first_foreign(new).filter(|_| template.is_closed() && first_foreign(old).is_none())
}

/// The lines that say something, counted from 1: neither blank nor our header.
fn numbered(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let lines = (1..).zip(text::without_bom(text).lines());
    lines.filter(|(number, line)| {
        let header = *number <= 2 && plan::is_header(line);
        !header && !line.trim().is_empty()
    })
}

fn filled(text: &str) -> impl Iterator<Item = &str> {
    numbered(text).map(|(_, line)| line)
}

/// The first line of `text` that `other` does not have in its place, or else the last.
fn first_difference(text: &str, other: &str) -> usize {
    let mut others = filled(other);
    let mut last = 1;
    for (number, line) in numbered(text) {
        last = number;
        if others.next() != Some(line) {
            break;
        }
    }
    last
}
