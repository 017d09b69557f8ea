//! `arnsync check`.

mod formats;

use std::path::Path;

use anyhow::Context;

use super::Exit;
use super::answers::{AnswerArgs, Answers};
use super::output;
use super::project::{self, Project, ProjectArgs};
use crate::base::clock;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::check::{self, Finding, Findings, Neighbours, Reader, Subject, manual};
use crate::config::{Environment, Rule};
use crate::git::BaseRevision;
use crate::lookup::Inventory;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    answers: AnswerArgs,
    /// Ask nothing of AWS, and skip the rules that need it
    #[arg(long, conflicts_with_all = ["inventory", "no_assume_role"])]
    offline: bool,
    /// Compare with the commit at which HEAD left this revision; its findings fail nothing
    #[arg(long, value_name = "REV")]
    base: Option<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Describe a rule, and check nothing
    #[arg(long, value_name = "RULE")]
    explain: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    #[default]
    Text,
    Json,
    /// Annotations for a GitHub Actions step
    Github,
    /// SARIF 2.1.0, for code scanning
    Sarif,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    if let Some(id) = &args.explain {
        let rule = Rule::named(id).with_context(|| {
            format!(
                "there is no rule `{}`; {}",
                text::truncate(id, 80),
                text::suggest(id, Rule::IDS)
            )
        })?;
        output::print(format!("{rule}\n\n{}\n", manual::section(rule)))?;
        return Ok(Exit::Success);
    }

    let mut failures = Vec::new();
    let mut findings = match args.project.open() {
        Ok(project) => all(args, &project, &mut failures)?,
        // As a finding, it reaches its line in every format.
        Err(error) => match error.downcast::<Diagnostic>()? {
            placed if placed.line.is_some() => invalid(placed),
            other => return Err(other.into()),
        },
    };
    if matches!(args.format, Format::Github | Format::Sarif) {
        from_work_tree(&mut findings, &project::root(&args.project.directory)?);
    }
    match args.format {
        Format::Text => output::print(formats::text(&findings))?,
        Format::Json => output::json(&findings)?,
        Format::Github => output::print(formats::github(&findings))?,
        Format::Sarif => output::json(&formats::sarif(&findings, failures.is_empty()))?,
    }
    let mut messages: Vec<String> = failures.iter().map(output::describe).collect();
    messages.dedup();
    messages.iter().for_each(output::note);
    Ok(match findings.fail() || !failures.is_empty() {
        true => Exit::Failed,
        false => Exit::Success,
    })
}

/// GitHub takes paths from the top of the work tree, and the configuration may be in a folder of it.
fn from_work_tree(findings: &mut Findings, root: &Path) {
    let folder = root
        .ancestors()
        .find(|top| top.join(".git").exists())
        .and_then(|top| root.strip_prefix(top).ok());
    for finding in findings.findings.iter_mut().chain(&mut findings.ignored) {
        finding.diagnostic.file = folder
            .unwrap_or(Path::new(""))
            .join(&finding.diagnostic.file)
            .display()
            .to_string();
    }
}

fn invalid(diagnostic: Diagnostic) -> Findings {
    Findings {
        findings: vec![Finding::error(Rule::ConfigInvalid, diagnostic)],
        ..Findings::default()
    }
}

/// What kept an environment from being checked in full goes to `failures`.
fn all(
    args: &Args,
    project: &Project,
    failures: &mut Vec<anyhow::Error>,
) -> anyhow::Result<Findings> {
    let answers = (!args.offline).then(|| args.answers.open()).transpose()?;
    let base = args
        .base
        .as_deref()
        .map(|revision| BaseRevision::open(&project.root, revision, &project.config));
    let base = base.transpose()?.flatten();
    let neighbours = neighbours(project);
    let progress = output::progress("Checking environments", project.environments.len());
    let results = project.each(|environment| {
        let result = one(
            project,
            environment,
            base.as_ref(),
            &neighbours,
            answers.as_ref(),
        );
        progress.inc(1);
        result
    });

    let mut parts = Vec::new();
    for (environment, result) in results {
        let (findings, failure) = match result.map_err(anyhow::Error::downcast::<Diagnostic>) {
            Ok(checked) => checked,
            Err(Ok(placed)) if placed.line.is_some() => (invalid(placed), None),
            Err(other) => {
                let not_checked = [format!("the environment `{}`", environment.name)].into();
                let findings = Findings {
                    not_checked,
                    ..Findings::default()
                };
                (findings, Some(other.map_or_else(|error| error, Into::into)))
            }
        };
        parts.push(findings);
        failures.extend(failure);
    }
    Ok(Findings::merge(parts))
}

/// An environment that cannot be opened is left out here; checking it says why.
fn neighbours(project: &Project) -> Neighbours {
    let mut neighbours = Neighbours::default();
    for other in project.config.environments() {
        if project
            .environments
            .iter()
            .any(|chosen| Neighbours::are(chosen, other))
            && let Ok(workspace) = project.workspace(other)
        {
            neighbours.add(&workspace);
        }
    }
    neighbours
}

/// Also returns why AWS did not answer, if it did not: the other rules have still run.
fn one(
    project: &Project,
    environment: &Environment,
    base: Option<&BaseRevision>,
    neighbours: &Neighbours,
    answers: Option<&Answers>,
) -> anyhow::Result<(Findings, Option<anyhow::Error>)> {
    let workspace = project.workspace(environment)?;
    let export = base
        .map(|base| base.export(environment))
        .transpose()?
        .flatten();
    let before = export
        .as_ref()
        .map(|export| export.workspace())
        .transpose()?;
    let (mut inventory, mut source) = match answers {
        Some(answers) => answers
            .of(environment)
            .map(|(inventory, source)| (inventory, Some(source)))?,
        None => (
            Inventory::new(environment.account.clone(), environment.region.clone()),
            None,
        ),
    };
    let mut reader = match &mut source {
        Some(source) => Reader::new(&mut **source),
        None => Reader::offline("what needs AWS, because of --offline"),
    };
    let subject = Subject {
        config: &project.config,
        workspace: &workspace,
        neighbours,
    };
    let (_, findings) = check::revision(
        subject,
        before.as_ref(),
        &mut inventory,
        &mut reader,
        clock::today(),
    )?;
    Ok((findings, reader.failure()))
}
