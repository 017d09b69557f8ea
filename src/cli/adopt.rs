//! `arnsync adopt`.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::answers::IdentityArgs;
use super::exit::Exit;
use super::output::{self, BOLD, DIM, Format, GREEN, RED, YELLOW};
use super::plan;
use super::project::ProjectArgs;
use crate::adopt::{self, Action, Pasted, Status, Survey};
use crate::base::arn::Arn;
use crate::base::diagnostic::Diagnostic;
use crate::base::files;
use crate::base::names::EnvironmentName;
use crate::base::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    /// Add the markers to the files
    #[arg(long)]
    write: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a EnvironmentName,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    ids: Vec<Pasted>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (project, answers) = (args.project.open()?, args.identity.open()?);
    let progress = output::progress("Looking up ids", project.environments.len());
    let surveys = project.each(|environment| {
        let (mut inventory, mut source) = answers.of(environment)?;
        let survey = adopt::survey(
            &project.workspace(environment)?,
            &mut inventory,
            &mut *source,
        )?;
        for (path, text) in survey.files.iter().filter(|_| args.write) {
            files::write(&path.under(&project.root), text, None)?;
        }
        progress.inc(1);
        anyhow::Ok(survey)
    });
    drop(progress);

    let (mut exit, mut outcomes, mut warnings) =
        (Exit::Success, Vec::new(), Vec::<Diagnostic>::new());
    for (environment, mut result) in surveys {
        let unknown = |survey: &Survey| survey.ids.iter().any(|id| id.status == Status::Unknown);
        if result.as_ref().map_or(true, unknown) {
            exit = Exit::Failed;
        }
        warnings.extend(
            result
                .iter_mut()
                .flat_map(|survey| survey.skipped.drain(..)),
        );
        match (args.format, result) {
            (Format::Text, Ok(survey)) => {
                output::print(
                    plan::heading(environment)
                        + &table(&survey.ids)
                        + &summary(&survey, args.write),
                )?;
            }
            (Format::Text, Err(error)) => {
                output::print(plan::heading(environment))?;
                output::error(&error);
            }
            (Format::Json, result) => outcomes.push(Outcome {
                name: &environment.name,
                error: result.as_ref().err().map(|error| format!("{error:#}")),
                ids: result.unwrap_or_default().ids,
            }),
        }
    }
    warnings.extend(adopt::strays(&project.root, &project.config));
    match args.format {
        Format::Text => warnings
            .iter()
            .for_each(|warning| output::note(warning.render("warning"))),
        Format::Json => {
            output::json(&serde_json::json!({ "environments": outcomes, "warnings": warnings }))?
        }
    }
    Ok(exit)
}

fn table(ids: &[Pasted]) -> String {
    let mut table = String::new();
    for file in ids.chunk_by(|a, b| a.file == b.file) {
        let widest = |width: fn(&Pasted) -> usize| file.iter().map(width).max().unwrap_or(0);
        let (status_width, id_width) = (
            widest(|id| id.status.word().len()),
            widest(|id| short(id).len()).min(60),
        );
        let _ = writeln!(table, "  {BOLD}{}{BOLD:#}", file[0].file);
        for id in file {
            let colour = match id.status {
                Status::Live => GREEN,
                Status::Dead | Status::Malformed | Status::Unknown => RED,
                Status::Unsupported => DIM,
                _ => YELLOW,
            };
            let (status, advice) = (id.status.word(), output::plain(&advice(id)));
            let row = format!(
                "{:>7}  {colour}{status:<status_width$}{colour:#}  {:<id_width$}  {advice}",
                id.line,
                short(id)
            );
            let _ = writeln!(table, "{}", row.trim_end());
        }
    }
    table
}

/// Without the account and region that the heading gives already.
fn short(id: &Pasted) -> &str {
    let at_home = matches!(id.status, Status::Live | Status::Dead | Status::Unusable);
    Arn::parse(&id.id)
        .filter(|_| at_home)
        .map_or(&id.id, |arn| arn.resource)
}

fn advice(id: &Pasted) -> String {
    let (lookup, note) = (
        id.lookup.as_deref().unwrap_or_default(),
        id.note.as_deref().unwrap_or_default(),
    );
    match id.action {
        Action::AlreadyMarked => "has its marker".to_owned(),
        Action::Mark if note.is_empty() => format!("+ {lookup}"),
        Action::Mark => format!("+ {lookup} ({note})"),
        Action::Skip if lookup.is_empty() => note.to_owned(),
        Action::Skip => format!("{note} ({lookup})"),
    }
}

fn summary(Survey { ids, files, .. }: &Survey, written: bool) -> String {
    let mut counts: BTreeMap<Status, usize> = BTreeMap::new();
    ids.iter()
        .for_each(|id| *counts.entry(id.status).or_default() += 1);
    let counts: Vec<String> = counts
        .iter()
        .map(|(status, count)| format!("{count} {}", status.word()))
        .collect();
    let marks = || ids.iter().filter(|id| id.action == Action::Mark);
    let work = format!(
        "{} in {}",
        text::count(marks().count(), "id"),
        text::count(files.len(), "file")
    );
    let next = match marks().filter(|id| id.successor.is_some()).count() {
        _ if ids.is_empty() => return "  no pasted ids\n\n".to_owned(),
        _ if files.is_empty() => "nothing to mark".to_owned(),
        _ if !written => format!("`arnsync adopt --write` marks {work}"),
        0 => format!("marked {work}"),
        dead => format!(
            "marked {work}; `arnsync render` repairs {}",
            text::count(dead, "dead id")
        ),
    };
    format!("  {}\n  {next}\n\n", counts.join(", "))
}
