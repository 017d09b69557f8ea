//! `arnsync plan` and `arnsync render`.

use std::fmt::Write;

use serde::Serialize;

use super::Exit;
use super::answers::{AnswerArgs, Answers};
use super::output::{self, BOLD, DIM, Format, RED, YELLOW};
use super::project::{Project, ProjectArgs};
use crate::base::arn::{AccountId, Region};
use crate::base::clock;
use crate::base::files;
use crate::base::names::EnvironmentName;
use crate::config::Environment;
use crate::lookup::Inventory;
use crate::plan::{FileReport, Plan, Report, State};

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

pub fn plan(args: &Args) -> anyhow::Result<Exit> {
    run(args, false)
}

pub fn render(args: &Args) -> anyhow::Result<Exit> {
    run(args, true)
}

/// Plans each chosen environment, and keeps the answers that it took.
pub fn all<'a>(
    project: &'a Project,
    answers: &Answers,
) -> Vec<(&'a Environment, anyhow::Result<(Plan, Inventory)>)> {
    let progress = output::progress("Planning environments", project.environments.len());
    project.each(|environment| {
        let planned = project.workspace(environment).and_then(|workspace| {
            let (mut inventory, mut source) = answers.of(environment)?;
            let plan = crate::plan::plan(&workspace, &mut inventory, &mut *source, clock::today())?;
            Ok((plan, inventory))
        });
        progress.inc(1);
        planned
    })
}

fn run(args: &Args, write: bool) -> anyhow::Result<Exit> {
    let (project, answers) = (args.project.open()?, args.answers.open()?);
    let (mut exit, mut outcomes) = (Exit::Success, Vec::new());
    for (environment, planned) in all(&project, &answers) {
        let result = planned.and_then(|(plan, _)| {
            if write {
                apply(&project, &plan)?;
            }
            Ok(Report::of(&plan))
        });
        exit = exit.max(match &result {
            Ok(report) if !write && report.changes() > 0 => exit_for(report).max(Exit::Changes),
            Ok(report) => exit_for(report),
            Err(_) => Exit::Failed,
        });
        match (args.format, result) {
            (Format::Text, Ok(report)) => {
                output::print(heading(environment) + &describe(&report, write))?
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

fn apply(project: &Project, plan: &Plan) -> anyhow::Result<()> {
    plan.proposed()
        .try_for_each(|(file, change)| match &change.text {
            Some(text) => files::write(
                &file.path.under(&project.root),
                text,
                Some(change.executable),
            ),
            None => files::remove(&file.path.under(&project.root)),
        })
}

/// The status that a report's trouble calls for.
pub fn exit_for(report: &Report) -> Exit {
    match report.files.iter().map(|file| file.state).max() {
        Some(State::Failed) => Exit::Failed,
        Some(State::Waiting) => Exit::Waiting,
        _ => Exit::Success,
    }
}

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

/// With `written`, changed files are named instead of shown.
pub fn describe(report: &Report, written: bool) -> String {
    let mut text = String::new();
    for file in &report.files {
        let _ = describe_file(&mut text, file, written);
    }
    text + &format!("  {}\n\n", report.summary())
}

fn describe_file(text: &mut String, file: &FileReport, written: bool) -> std::fmt::Result {
    let path = &file.path;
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
            writeln!(text, "  {:<9} {path}\n{}", cause.word(), output::diff(diff))?
        }
        _ => {}
    }
    let repaired = file.state == State::Changed;
    for id in file.dead.iter().filter(|_| !(written && repaired)) {
        writeln!(
            text,
            "  {RED}dead id{RED:#}   {path}: AWS no longer has {id}"
        )?;
    }
    for problem in &file.problems {
        let label = match problem.state {
            _ if file.hold.is_some() => "held",
            State::Waiting => "waiting",
            _ => "error",
        };
        writeln!(text, "{}\n", problem.diagnostic.render(label))?;
    }
    Ok(())
}
