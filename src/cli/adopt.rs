//! `arnsync adopt`.

use std::collections::BTreeMap;
use std::fmt::Write;

use serde::Serialize;

use super::answers::IdentityArgs;
use super::exit::Exit;
use super::output::{self, BOLD, DIM, Format, GREEN, RED, YELLOW};
use super::plan::{self, Mode};
use super::project::ProjectArgs;
use crate::adopt::{self, Action, Kinds, Method, Options, Pasted, Protection, Status, Survey};
use crate::base::arn::Arn;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::flow::local;

/// A kind with no more ids than this is listed in full, even if none of them is adopted.
const FEW: usize = 3;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    /// Add the markers and links
    #[arg(long)]
    write: bool,
    /// Use only links, so that none of your files changes
    #[arg(long)]
    links: bool,
    /// Also adopt the kinds whose ids survive a recreation, such as roles and buckets
    #[arg(long)]
    all: bool,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// One environment in the JSON output.
#[derive(Serialize)]
struct Outcome<'a> {
    name: &'a EnvironmentName,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<String>,
    ids: Vec<Pasted>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let project = args.project.open()?;
    let answers = args.identity.open()?;
    let options = Options {
        kinds: if args.all {
            Kinds::All
        } else {
            Kinds::Changing
        },
        method: if args.links {
            Method::LinksOnly
        } else {
            Method::MarkersAndLinks
        },
    };
    let mode = if args.write { Mode::Write } else { Mode::Show };
    let progress = output::progress("Looking up ids", project.environments.len());
    let surveys = project.each(|environment| {
        let survey = local::survey(&project, &answers, environment, options)?;
        if mode == Mode::Write {
            local::adopt(&project, &survey)?;
        }
        progress.inc(1);
        anyhow::Ok(survey)
    });
    drop(progress);

    let mut exit = Exit::Success;
    let mut outcomes = Vec::new();
    let mut warnings = Vec::new();
    for (environment, mut result) in surveys {
        if let Ok(survey) = &mut result {
            warnings.append(&mut survey.warnings);
        }
        let was_denied = |id: &Pasted| id.is_wanted && id.status == Status::Unknown;
        if !result
            .as_ref()
            .is_ok_and(|survey| !survey.ids.iter().any(was_denied))
        {
            exit = Exit::Failed;
        }
        match (args.format, result) {
            (Format::Text, Ok(survey)) => {
                output::print(plan::heading(environment) + &describe(&survey, mode))?;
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
        Format::Text => {
            for warning in &warnings {
                output::note(warning.render("warning"));
            }
        }
        Format::Json => {
            output::json(&serde_json::json!({ "environments": outcomes, "warnings": warnings }))?;
        }
    }
    Ok(exit)
}

/// A row for each id that is adopted, troubled or rare, and one line for each kind of the others.
fn describe(survey: &Survey, mode: Mode) -> String {
    if survey.ids.is_empty() {
        return "  no pasted ids\n\n".to_owned();
    }
    let mut per_kind: BTreeMap<&str, usize> = BTreeMap::new();
    for id in &survey.ids {
        *per_kind.entry(&id.kind).or_default() += 1;
    }
    let needs_a_row = |id: &&Pasted| {
        id.is_wanted
            || id.action != Action::Skip
            || matches!(
                id.status,
                Status::Dead | Status::Unusable | Status::Malformed
            )
            || per_kind[id.kind.as_str()] <= FEW
    };
    let (in_full, by_kind): (Vec<&Pasted>, Vec<&Pasted>) = survey.ids.iter().partition(needs_a_row);
    let counts = status_counts(survey.ids.iter());
    let next = next_step(survey, mode);
    format!(
        "{}{}  {counts}\n  {next}\n\n",
        table(&in_full),
        kinds(&by_kind)
    )
}

fn table(ids: &[&Pasted]) -> String {
    let mut table = String::new();
    for file in ids.chunk_by(|a, b| a.file == b.file) {
        let widest =
            |width: fn(&Pasted) -> usize| file.iter().map(|id| width(id)).max().unwrap_or(0);
        let status_width = widest(|id| id.status.label().len());
        let id_width = widest(|id| short(id).len()).min(60);
        let _ = writeln!(table, "  {BOLD}{}{BOLD:#}", file[0].file);
        for id in file {
            let colour = match id.status {
                Status::Live => GREEN,
                Status::Dead | Status::Malformed | Status::Unknown => RED,
                Status::Unsupported => DIM,
                _ => YELLOW,
            };
            let _ = writeln!(
                table,
                "{:>7}  {colour}{:<status_width$}{colour:#}  {:<id_width$}  {}",
                id.line,
                id.status.label(),
                short(id),
                output::plain(&advice(id))
            );
        }
    }
    table
}

/// The id without the account and region that the heading gives already.
fn short(id: &Pasted) -> &str {
    let at_home = matches!(id.status, Status::Live | Status::Dead | Status::Unusable);
    Arn::parse(&id.id)
        .filter(|_| at_home)
        .map_or(&id.id, |arn| arn.resource)
}

fn advice(id: &Pasted) -> String {
    let lookup = id.lookup.as_deref().unwrap_or_default();
    let note = id
        .note
        .as_ref()
        .map(|note| format!(" ({note})"))
        .unwrap_or_default();
    match id.action {
        Action::AlreadyMarked => "has its marker".to_owned(),
        Action::AlreadyLinked => "has its link".to_owned(),
        Action::Mark => format!("+ {lookup}{note}"),
        Action::Link => format!("+ link {lookup}{note}"),
        Action::Skip if lookup.is_empty() => format!("{}{note}", protection(id)),
        Action::Skip => format!("{}{note}; its lookup is {lookup}", protection(id)),
    }
}

fn protection(id: &Pasted) -> &'static str {
    match id.protection {
        Protection::Marker | Protection::Link => "kept",
        Protection::Watched => "watched",
        Protection::Unchecked => "unchecked",
    }
}

/// `iamRole: 12 watched (12 live)`, for each kind.
fn kinds(ids: &[&Pasted]) -> String {
    let mut groups: BTreeMap<(&str, &str), Vec<&Pasted>> = BTreeMap::new();
    for id in ids {
        groups
            .entry((&id.kind, protection(id)))
            .or_default()
            .push(id);
    }
    if groups.is_empty() {
        return String::new();
    }
    let mut text = format!(
        "  {BOLD}Not adopted{BOLD:#} {DIM}(these survive a recreation or have no lookup; `arnsync ids` \
         lists them){DIM:#}\n"
    );
    for ((kind, protection), ids) in groups {
        let statuses = status_counts(ids.iter().copied());
        let _ = writeln!(
            text,
            "{:>7}  {kind:<20} {protection} ({statuses})",
            ids.len()
        );
    }
    text
}

/// `2 live, 1 dead`.
fn status_counts<'a>(ids: impl Iterator<Item = &'a Pasted>) -> String {
    let mut counts: BTreeMap<Status, usize> = BTreeMap::new();
    for id in ids {
        *counts.entry(id.status).or_default() += 1;
    }
    let counts: Vec<String> = counts
        .iter()
        .map(|(status, count)| format!("{count} {}", status.label()))
        .collect();
    counts.join(", ")
}

/// What `--write` would do, or has done.
fn next_step(survey: &Survey, mode: Mode) -> String {
    let mut steps = Vec::new();
    let mut repairs = 0;
    for (action, will, did) in [
        (Action::Mark, "marks", "marked"),
        (Action::Link, "links", "linked"),
    ] {
        let mut ids: Vec<&Pasted> = survey.ids.iter().filter(|id| id.action == action).collect();
        if ids.is_empty() {
            continue;
        }
        repairs += ids.iter().filter(|id| id.successor.is_some()).count();
        let count = text::count(ids.len(), "id");
        ids.dedup_by_key(|id| &id.file);
        let verb = if mode == Mode::Write { did } else { will };
        steps.push(format!(
            "{verb} {count} in {}",
            text::count(ids.len(), "file")
        ));
    }
    let steps = steps.join(" and ");
    match mode {
        _ if steps.is_empty() => "nothing to mark or link".to_owned(),
        Mode::Show => format!("`arnsync adopt --write` {steps}"),
        Mode::Write if repairs == 0 => steps,
        Mode::Write => {
            format!(
                "{steps}; `arnsync render` repairs {}",
                text::count(repairs, "dead id")
            )
        }
    }
}
