//! The body of a pull request.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::json;

use super::auto_merge::data_replacements;
use super::declines::{DeclinedPart, Omissions};
use super::headline;
use super::resources::{ChangedResource, changed_resources};
use crate::base::text;
use crate::check::{Finding, Findings, Rollout, is_refused_update};
use crate::config::{Cause, Environment};
use crate::plan::{Change, FilePlan, Plan};
use crate::proposal::markdown;
use crate::watch::IdRow;

/// GitHub takes 65,536 characters, and the hidden comment may need a third of them.
const MAX_BODY_BYTES: usize = 38_000;
const FILES_IN_A_ROW: usize = 5;

/// What a body says beyond the plan.
pub struct Description<'a> {
    pub findings: &'a Findings,
    pub rollout: &'a Rollout,
    /// Files that keep their proposed text because they are now in trouble.
    pub carried: &'a [String],
    pub omissions: &'a Omissions,
    /// Markdown.
    pub remarks: &'a [String],
}

/// One row of the body's table: a lookup whose value changes.
#[derive(Serialize)]
struct Row<'a> {
    lookup: &'a str,
    old: Option<&'a str>,
    new: &'a str,
    cause: Cause,
    files: Vec<&'a str>,
    more_files: usize,
}

/// A row for each lookup, with repairs of dead ids first.
fn rows(plan: &Plan) -> Vec<Row<'_>> {
    let mut files: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for (file, change) in plan.proposed() {
        for replacement in &change.replacements {
            let dead = replacement
                .old
                .as_ref()
                .is_some_and(|old| file.dead.contains(old));
            let cause = if dead { Cause::Recreated } else { change.cause };
            files
                .entry((cause, replacement))
                .or_default()
                .push(file.path.as_str());
        }
    }
    files
        .into_iter()
        .map(|((cause, replacement), mut files)| {
            let more_files = files.len().saturating_sub(FILES_IN_A_ROW);
            files.truncate(FILES_IN_A_ROW);
            Row {
                lookup: &replacement.lookup,
                old: replacement.old.as_deref(),
                new: &replacement.new,
                cause,
                files,
                more_files,
            }
        })
        .collect()
}

fn resource_row(resource: &ChangedResource) -> serde_json::Value {
    let files: Vec<&str> = resource.files.iter().copied().collect();
    json!({
        "noun": resource.kind.noun(),
        "name": resource.name,
        "fate": resource.fate,
        "values": resource.values,
        "settings": resource.settings,
        "files": markdown::first(&files, FILES_IN_A_ROW),
    })
}

/// For each dead id that stays in its file, the first place where it does.
fn still_dead(plan: &Plan) -> Vec<&IdRow> {
    let mut unlisted: BTreeSet<_> = plan.dead.iter().map(|row| (&row.file, &row.id)).collect();
    let mut places = plan.unrepaired();
    places.retain(|row| unlisted.remove(&(&row.file, &row.id)));
    places
}

/// A row for each of those. What a carried file will hold is not known.
fn still_dead_rows(places: &[&IdRow], carried: &[String]) -> Vec<serde_json::Value> {
    let is_carried = |row: &IdRow| carried.iter().any(|path| path == row.file.as_str());
    let rows = places.iter().filter(|row| !is_carried(row));
    rows.map(|row| json!({"place": format!("{}:{}", row.file, row.line), "id": row.id}))
        .collect()
}

/// A row for each id that leaves a list with no other in its place.
fn dropped_rows(plan: &Plan) -> Vec<serde_json::Value> {
    let mut rows = Vec::new();
    for (file, change) in plan.proposed() {
        for dropped in &change.dropped {
            let is_dead = file.dead.contains(&dropped.id);
            rows.push(json!({"path": file.path, "lookup": dropped.lookup, "id": dropped.id, "dead": is_dead}));
        }
    }
    rows
}

/// A row for each line of an output that no lookup explains. Those that another tool edits come first.
fn undone_rows(plan: &Plan) -> Vec<serde_json::Value> {
    let lines = plan
        .proposed()
        .filter(|proposed| !headline::changes_only_whitespace(*proposed))
        .flat_map(|(file, change)| change.undone.iter().map(move |line| (file, line)));
    let mut lines: Vec<_> = lines.collect();
    lines.sort_by_key(|(_, line)| line.tool.is_none());
    let rows = lines
        .into_iter()
        .map(|(file, line)| json!({"path": file.path, "change": line}));
    rows.collect()
}

fn declined_rows(parts: &[DeclinedPart]) -> Vec<serde_json::Value> {
    let row =
        |part: &DeclinedPart| json!({"pull": part.pull, "path": part.path, "value": part.value});
    parts.iter().map(row).collect()
}

/// A file's change as plain text.
pub fn in_a_line((file, change): (&FilePlan, &Change)) -> String {
    let values = change
        .replacements
        .iter()
        .map(|value| format!("; {} becomes {}", value.lookup, value.new));
    format!(
        "{} ({}){}",
        file.path,
        change.cause.word(),
        values.collect::<String>()
    )
}

/// What `pullRequest.title` and `commitMessage` can use.
pub fn template_variables(environment: &Environment, plan: &Plan) -> serde_json::Value {
    let changes: Vec<_> = rows(plan)
        .iter()
        .map(
            |row| json!({"lookup": row.lookup, "old": row.old, "new": row.new, "cause": row.cause}),
        )
        .collect();
    json!({
        "environment": environment.name,
        "account": environment.account,
        "region": environment.region,
        "vars": environment.vars,
        "causes": plan.causes(),
        "files": plan.proposed().map(|(file, _)| &file.path).collect::<Vec<_>>(),
        "changes": changes,
    })
}

/// Renders a pull request's body, shortened to what GitHub accepts.
pub fn describe(
    environment: &Environment,
    plan: &Plan,
    description: &Description,
) -> anyhow::Result<String> {
    let rows = rows(plan);
    let others: Vec<_> = plan
        .proposed()
        .filter(|(_, change)| change.replacements.is_empty() && change.dropped.is_empty())
        .map(|(file, change)| {
            let is_whitespace = headline::changes_only_whitespace((file, change));
            json!({"path": file.path, "cause": change.cause, "whitespace": is_whitespace})
        })
        .collect();
    let problems: Vec<String> = plan
        .problems()
        .map(|problem| format!("{}: {}", problem.state.word(), problem.diagnostic))
        .collect();
    let (immutable, findings): (Vec<&Finding>, Vec<&Finding>) = description
        .findings
        .findings
        .iter()
        .partition(|finding| is_refused_update(finding));
    let [immutable, findings] = [immutable, findings].map(|findings| {
        findings
            .into_iter()
            .map(Finding::in_a_line)
            .collect::<Vec<_>>()
    });
    let unknown = Vec::from_iter(&description.rollout.unknown);
    let not_checked = Vec::from_iter(&description.rollout.not_built);
    let resources = changed_resources(plan);
    let first_sentence = headline::first_sentence(&resources);
    let resources: Vec<_> = resources.iter().map(resource_row).collect();
    let still_dead = still_dead(plan);
    let repaired = plan.dead.len() - still_dead.len();
    let still_dead = still_dead_rows(&still_dead, description.carried);
    let only_carried = description
        .carried
        .iter()
        .filter(|path| plan.file(path).is_none_or(|file| file.proposed().is_none()));
    let changed_files = plan.proposed().count() + only_carried.count();
    let replaced_data: BTreeSet<&str> = data_replacements(plan)
        .into_iter()
        .filter(|(_, value)| value.old.is_some())
        .map(|(kind, _)| kind.noun())
        .collect();
    let dropped = dropped_rows(plan);
    let undone = undone_rows(plan);
    let warnings: Vec<String> = plan.warnings.iter().map(ToString::to_string).collect();
    let left_out = declined_rows(&description.omissions.left_out);
    let inseparable = declined_rows(&description.omissions.inseparable);
    markdown::fitted("pull_request.md", MAX_BODY_BYTES, |most| {
        json!({
            "environment": environment.name,
            "account": environment.account,
            "region": environment.region,
            "changed": text::count(changed_files, "file"),
            "first_sentence": first_sentence,
            "repaired": repaired,
            "dead": text::count(plan.dead.len(), "dead id"),
            "still_dead": markdown::first(&still_dead, most),
            "resources": markdown::first(&resources, most),
            "rows": markdown::first(&rows, most),
            "others": markdown::first(&others, most),
            "problems": markdown::first(&problems, most),
            "carried": markdown::first(description.carried, most),
            "left_out": markdown::first(&left_out, most),
            "inseparable": markdown::first(&inseparable, most),
            "dropped": markdown::first(&dropped, most),
            "undone": markdown::first(&undone, most),
            "warnings": markdown::first(&warnings, most),
            "replaced": markdown::first(&description.rollout.replaced, most),
            "unknown": markdown::first(&unknown, most),
            "not_checked": markdown::first(&not_checked, most),
            "replaced_data": replaced_data,
            "immutable": markdown::first(&immutable, most),
            "findings": markdown::first(&findings, most),
            "remarks": description.remarks,
        })
    })
}
