//! `arnsync plan` and `arnsync render`.

use std::collections::HashSet;
use std::fmt::Write;

use serde::Serialize;

use super::answers::AnswerArgs;
use super::exit::Exit;
use super::output::{self, BOLD, DIM, Format, RED, YELLOW};
use super::project::ProjectArgs;
use crate::base::arn::{AccountId, Region};
use crate::base::names::EnvironmentName;
use crate::config::Environment;
use crate::flow::local;
use crate::plan::{FileReport, Problem, Report, State};
use crate::watch::IdState;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    answers: AnswerArgs,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// One environment in the JSON output.
#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a EnvironmentName,
    account: &'a AccountId,
    region: &'a Region,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    #[serde(flatten)]
    report: Report,
}

/// What becomes of a plan's changes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// `plan` shows them as diffs.
    Show,
    /// `render` writes them, and names the files.
    Write,
}

pub fn run(args: &Args, mode: Mode) -> anyhow::Result<Exit> {
    let project = args.project.open()?;
    let answers = args.answers.open()?;
    let progress = output::progress("Planning environments", project.environments.len());
    let plans = project.each(|environment| {
        let plan = local::plan_and_watch(&project, &answers, environment);
        progress.inc(1);
        plan
    });
    drop(progress);

    let mut exit = Exit::Success;
    let mut outcomes = Vec::new();
    for (environment, plan) in plans {
        let result = plan.and_then(|(mut plan, mut report)| {
            if mode == Mode::Write {
                if local::is_overtaken(&project, environment, &plan) {
                    (plan, report) = local::plan_and_watch(&project, &answers, environment)?;
                }
                local::write(&project, &plan)?;
            }
            // The process is about to end, and freeing a large plan piece by piece only delays that.
            std::mem::forget(plan);
            Ok(report)
        });
        exit = exit.max(match &result {
            Ok(report) if mode == Mode::Show && report.changes() > 0 => {
                exit_for(report).max(Exit::Changes)
            }
            Ok(report) => exit_for(report),
            Err(_) => Exit::Failed,
        });
        match (args.format, result) {
            (Format::Text, Ok(report)) => {
                output::print(heading(environment) + &describe(&report, mode))?;
                std::mem::forget(report);
            }
            (Format::Text, Err(error)) => {
                output::print(heading(environment))?;
                output::error(&error);
            }
            (Format::Json, result) => outcomes.push(Outcome {
                name: &environment.name,
                account: &environment.account,
                region: &environment.region,
                error: result.as_ref().err().map(|error| format!("{error:#}")),
                report: result.unwrap_or_default(),
            }),
        }
    }
    if args.format == Format::Json {
        output::json(&serde_json::json!({ "environments": outcomes }))?;
    }
    Ok(exit)
}

/// The status that a report's trouble calls for.
pub fn exit_for(report: &Report) -> Exit {
    match report.files.iter().map(|file| file.state).max() {
        Some(State::Failed) => Exit::Failed,
        Some(State::Waiting) => Exit::Waiting,
        _ => Exit::Success,
    }
}

/// The line that starts an environment's part of the output.
pub fn heading(
    Environment {
        name,
        account,
        region,
        ..
    }: &Environment,
) -> String {
    format!("{BOLD}{name}{BOLD:#} {DIM}({account}, {region}){DIM:#}\n")
}

/// A report as text: each file that changes or has a problem, and then the summary.
pub fn describe(report: &Report, mode: Mode) -> String {
    let mut text = String::new();
    for file in &report.files {
        let _ = describe_file(&mut text, file, mode);
    }
    for warning in &report.warnings {
        let _ = writeln!(text, "{}\n", warning.render("warning"));
    }
    let _ = describe_ids(&mut text, report, mode);
    let _ = writeln!(text, "  {}", report.summary());
    if let Some(coverage) = &report.coverage {
        let label = match mode {
            Mode::Write if report.changes() > 0 => "ids before these changes",
            _ => "ids",
        };
        let _ = writeln!(text, "  {label}: {coverage}");
        for gap in coverage.gaps() {
            let _ = writeln!(text, "  {DIM}not checked: {}{DIM:#}", output::plain(&gap));
        }
    }
    text + "\n"
}

/// A line for each troubled id, except those that were just repaired.
fn describe_ids(text: &mut String, report: &Report, mode: Mode) -> std::fmt::Result {
    let changed = report
        .files
        .iter()
        .filter(|file| file.state == State::Changed);
    let written: HashSet<_> = changed
        .filter(|_| mode == Mode::Write)
        .map(|file| &file.path)
        .collect();
    for (state, colour, label) in [
        (IdState::Dead, RED, "dead id"),
        (IdState::Unusable, YELLOW, "unusable"),
        (IdState::NotFound, YELLOW, "not found"),
        (IdState::Live, YELLOW, "expiring"),
    ] {
        let rows = match state {
            IdState::Live => report.expiring(),
            _ => report.ids_in_state(state),
        };
        for row in rows {
            if row.kept_by.is_some() && written.contains(&row.file) {
                continue;
            }
            write!(
                text,
                "  {colour}{label:<9}{colour:#} {}:{}: ",
                row.file, row.line
            )?;
            let note = output::plain(row.note.as_deref().unwrap_or_default());
            match &row.successor {
                _ if state != IdState::Dead => writeln!(text, "{}: {note}", row.id)?,
                None => writeln!(text, "AWS no longer has {}", row.id)?,
                Some(new) => {
                    let lookup = output::plain(&new.lookup);
                    writeln!(
                        text,
                        "AWS no longer has {}; `{lookup}` now gives {}",
                        row.id, new.id
                    )?;
                }
            }
        }
    }
    Ok(())
}

fn describe_file(text: &mut String, file: &FileReport, mode: Mode) -> std::fmt::Result {
    let path = &file.path;
    let written = mode == Mode::Write;
    if let Some(hold) = file
        .hold
        .as_ref()
        .filter(|_| file.cause.is_some() || !file.problems.is_empty())
    {
        writeln!(
            text,
            "  {YELLOW}{path}{YELLOW:#} has drifted, but is {}",
            output::plain(hold)
        )?;
    }
    match (file.cause, &file.diff) {
        (Some(cause), _) if written && file.hold.is_none() => {
            writeln!(text, "  {:<9} {path}", cause.word())?
        }
        (Some(cause), Some(diff)) => {
            let label = file.hold.as_ref().map_or(cause.word(), |_| "held");
            writeln!(text, "  {label:<9} {path}\n{}", output::diff(diff))?
        }
        _ => {}
    }
    for problem in &file.problems {
        let described = match file.hold {
            Some(_) => problem.diagnostic.render("held"),
            None => describe_problem(problem),
        };
        writeln!(text, "{described}\n")?;
    }
    Ok(())
}

/// Why a file waits or failed, with its place.
pub fn describe_problem(problem: &Problem) -> String {
    problem.diagnostic.render(match problem.state {
        State::Waiting => "waiting",
        _ => "error",
    })
}
