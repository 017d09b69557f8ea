//! Stored results in the shapes that the templates print.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::id_views;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::plan::{FileReport, Report, State};
use crate::proposal::outcome::{ActionTaken, Outcome, PullLink};
use crate::proposal::{PullState, markdown};
use crate::server::{links, wording};
use crate::store::{EnvironmentRow, RunRow, SearchText};

const MAX_FILES: usize = 100;
const MAX_DIFF_LINES: usize = 200;

pub fn environment(row: &EnvironmentRow) -> Value {
    json!({
        "repository": row.repository,
        "repository_id": row.repository_id,
        "name": row.environment,
        "account": row.account,
        "region": row.region,
        "url": links::environment_path(row.repository_id, &row.environment),
        "busy": row.busy,
        "stale": row.stale,
        "troubles": id_views::troubles(row.id_counts.as_ref()),
        "when": when(row.checked_at),
        "result": result(&row.outcome),
    })
}

pub fn run(row: &RunRow) -> Value {
    let trigger = match row.trigger.as_str() {
        "pullRequest" => "pull request",
        "aws" => "AWS event",
        "startup" => "start-up",
        other => other,
    };
    json!({
        "id": row.id, "repository": row.repository, "name": row.environment, "trigger": trigger,
        "environment_url": links::environment_path(row.repository_id, &row.environment),
        "when": when(row.ended_at), "result": result(&row.outcome),
    })
}

/// A pull request that a page may link to. An address from GitHub's answer must not be able to run a script.
pub fn pull(pull: &PullLink) -> Option<&PullLink> {
    let is_web = pull.url.starts_with("https://") || pull.url.starts_with("http://");
    is_web.then_some(pull)
}

fn result(outcome: &Outcome) -> Value {
    let total: u64 = outcome.stages.iter().map(|stage| stage.milliseconds).sum();
    let stages = outcome.stages.iter().map(|stage| {
        json!({
            "name": stage.name,
            "milliseconds": stage.milliseconds,
            "took": duration(stage.milliseconds),
        })
    });
    let findings = outcome.findings.iter().map(|finding| {
        diagnostic(
            &finding.diagnostic,
            finding.level.word(),
            Some(finding.rule.id()),
        )
    });
    let brief = outcome
        .error
        .as_deref()
        .map_or(outcome.summary.as_str().into(), |error| {
            text::truncate(error, 140)
        });
    json!({
        "status": outcome.status,
        "label": wording::status_label(outcome),
        "coverage": wording::coverage(outcome),
        "gaps": id_views::gaps(outcome.coverage.as_ref()),
        "summary": outcome.summary,
        "error": outcome.error,
        "notes": outcome.notes,
        "brief": brief,
        "action": (outcome.action != ActionTaken::None).then(|| outcome.action.sentence()),
        "pull": outcome.pull_request.as_ref().and_then(pull),
        "pull_state": match outcome.pull_state() {
            PullState::Open => "open",
            PullState::Closed => "closed",
            PullState::Merged => "merged",
        },
        "dead_ids": outcome.dead_ids,
        "repaired_ids": outcome.repaired_ids,
        "is_failure": outcome.is_failure(),
        "commit": outcome.commit.as_ref().map(|commit| &commit.as_str()[..7]),
        "findings": findings.collect::<Vec<_>>(),
        "stages": stages.collect::<Vec<_>>(),
        "milliseconds": total.max(1),
        "took": duration(total),
    })
}

/// The files that need a look, worst first, and the warnings about files that were passed over.
pub fn files(report: &Report) -> Value {
    let mut files: Vec<&FileReport> = report
        .files
        .iter()
        .filter(|file| file.state != State::Current || !file.dead.is_empty())
        .collect();
    files.sort_by_key(|file| std::cmp::Reverse((!file.dead.is_empty(), file.state)));
    let warnings: Vec<String> = report
        .warnings
        .iter()
        .take(MAX_FILES)
        .map(ToString::to_string)
        .collect();
    let shown = files.iter().take(MAX_FILES).map(|file| {
        let lines = file
            .diff
            .iter()
            .flat_map(|diff| diff.lines().skip(2))
            .map(|line| {
                let kind = match line.bytes().next() {
                    Some(b'+') => "added",
                    Some(b'-') => "removed",
                    Some(b'@') => "hunk",
                    _ => "same",
                };
                json!({"kind": kind, "text": text::truncate(line, 500)})
            });
        let problems = file
            .problems
            .iter()
            .take(MAX_FILES)
            .map(|problem| diagnostic(&problem.diagnostic, problem.state.word(), None));
        json!({
            "path": file.path,
            "state": file.state,
            "cause": file.cause,
            "hold": file.hold,
            "has_dead": !file.dead.is_empty(),
            "dead": unlisted_dead(report, file),
            "problems": problems.collect::<Vec<_>>(),
            "diff": markdown::first(&lines.collect::<Vec<_>>(), MAX_DIFF_LINES),
        })
    });
    json!({"items": shown.collect::<Vec<_>>(), "more": files.len().saturating_sub(MAX_FILES), "warnings": warnings})
}

/// A file's dead ids, if the report is an earlier release's and so has no table of ids to show them.
fn unlisted_dead<'a>(report: &Report, file: &'a FileReport) -> &'a [String] {
    match report.coverage {
        Some(_) => &[],
        None => &file.dead[..file.dead.len().min(MAX_FILES)],
    }
}

/// A row for each of an environment's lookups that is searched for. A report without an index of
/// ids also gets rows for its dead and outdated ids, which come first.
pub fn lookups(report: &Report, wanted: &SearchText, environment: &EnvironmentName) -> Vec<Value> {
    let holds = |text: &str| wanted.is_in(text);
    let mut dead = Vec::new();
    let mut live = Vec::new();
    for file in &report.files {
        let whole = std::iter::once(&file.path)
            .chain(&file.template)
            .any(|path| holds(path.as_str()));
        let replaced = file
            .replacements
            .iter()
            .filter_map(|change| change.old.as_ref())
            .filter(|old| !wanted.is_empty() && !file.dead.contains(old));
        for (id, note) in file
            .dead
            .iter()
            .map(|id| (id, "dead"))
            .chain(replaced.map(|id| (id, "outdated")))
            .filter(|(id, _)| report.coverage.is_none() && (whole || holds(id)))
        {
            let lookup = file
                .replacements
                .iter()
                .find(|change| change.old.as_ref() == Some(id))
                .map_or("", |change| &change.lookup);
            dead.push(json!({
                "lookup": lookup,
                "values": [id],
                "file": file.path,
                "place": null,
                "note": note,
            }));
        }
        for used in file.lookups.iter().filter(|used| {
            whole
                || wanted.matches_lookup(&used.lookup, environment)
                || used.values.iter().any(|value| holds(value))
        }) {
            let place = format!(
                "{}:{}",
                file.template.as_ref().unwrap_or(&file.path).file_name(),
                used.line
            );
            live.push(json!({
                "lookup": used.lookup,
                "values": used.values,
                "file": file.path,
                "place": place,
                "note": null,
            }));
        }
    }
    dead.extend(live);
    dead
}

fn diagnostic(diagnostic: &Diagnostic, level: &str, rule: Option<&str>) -> Value {
    json!({
        "level": level,
        "rule": rule,
        "message": diagnostic.message,
        "place": diagnostic.location(),
        "source": diagnostic.source_line,
        "help": diagnostic.help,
    })
}

pub fn when(time: Option<Timestamp>) -> Value {
    let Some(time) = time else {
        return json!({"exact": "", "ago": "never"});
    };
    let ago = match usize::try_from(Timestamp::now().as_second() - time.as_second()).unwrap_or(0) {
        0..60 => "just now".to_owned(),
        seconds @ 60..3600 => format!("{} min ago", seconds / 60),
        seconds @ 3600..86_400 => format!("{} ago", text::count(seconds / 3600, "hour")),
        seconds => format!("{} ago", text::count(seconds / 86_400, "day")),
    };
    json!({"exact": format!("{time:.0}"), "ago": ago})
}

fn duration(milliseconds: u64) -> String {
    match milliseconds {
        0..1000 => format!("{milliseconds} ms"),
        _ => format!("{}.{} s", milliseconds / 1000, milliseconds % 1000 / 100),
    }
}
