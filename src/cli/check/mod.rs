//! `arnsync check`.

mod formats;
mod manifests;

use std::path::Path;

use anyhow::Context;

use super::answers::AnswerArgs;
use super::exit::Exit;
use super::output;
use super::project::ProjectArgs;
use crate::base::text;
use crate::check::{BuildAccess, Findings, manual, sarif};
use crate::config::{Environment, Rule};
use crate::flow::{self, AwsAccess, CheckedClone};
use crate::workspace::Project;
use manifests::ManifestArgs;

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
    #[command(flatten)]
    manifests: ManifestArgs,
    /// Pretend that every target group is recreated, and report where the repair would not deploy
    #[arg(long, conflicts_with_all = ["base", "manifests", "inventory"])]
    rehearse: bool,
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
        return explain(id);
    }
    let CheckedClone {
        mut findings,
        failures,
    } = match args.project.open() {
        Ok(project) => check(args, &project)?,
        Err(error) => CheckedClone {
            findings: flow::as_finding(error)?,
            failures: Vec::new(),
        },
    };
    if matches!(args.format, Format::Github | Format::Sarif) {
        let root = Project::find_root(&args.project.directory)?;
        start_paths_at_git_root(&mut findings, &root);
    }
    match args.format {
        Format::Text => output::print(formats::text(&findings))?,
        Format::Json => output::json(&findings)?,
        Format::Github => output::print_verbatim(&formats::github(&findings))?,
        Format::Sarif => output::json(&sarif::log(&findings, &failures))?,
    }
    let mut messages: Vec<String> = failures.iter().map(output::describe).collect();
    messages.dedup();
    messages.iter().for_each(output::note);
    if findings.fail() || !failures.is_empty() {
        Ok(Exit::Failed)
    } else {
        Ok(Exit::Success)
    }
}

fn explain(id: &str) -> anyhow::Result<Exit> {
    let rule = Rule::named(id).with_context(|| {
        let suggestion = text::suggest(id, Rule::IDS);
        format!(
            "there is no rule `{}`; {suggestion}",
            text::truncate(id, 80)
        )
    })?;
    output::print(format!("{rule}\n\n{}\n", manual::section(rule)))?;
    Ok(Exit::Success)
}

fn check(args: &Args, project: &Project) -> anyhow::Result<CheckedClone> {
    if args.rehearse {
        return Ok(CheckedClone {
            findings: flow::rehearse_recreation(project)?,
            failures: Vec::new(),
        });
    }
    let manifests = args.manifests.read(project)?;
    let builds = manifests
        .as_ref()
        .map_or(BuildAccess::Run, BuildAccess::Given);
    let answers = (!args.offline).then(|| args.answers.open()).transpose()?;
    let aws = |environment: &Environment| {
        let Some(answers) = &answers else {
            let reason = "what needs AWS, because of --offline";
            return Ok(AwsAccess::Offline(reason.to_owned()));
        };
        let (inventory, source) = answers.of(environment)?;
        Ok(AwsAccess::Full(inventory, source))
    };
    let progress = output::progress("Checking environments", project.environments.len());
    flow::check_clone(project, args.base.as_deref(), builds, aws, || {
        progress.inc(1)
    })
}

/// GitHub takes paths from the top of the work tree, and the configuration may be in a folder of it.
fn start_paths_at_git_root(findings: &mut Findings, root: &Path) {
    let git_root = root.ancestors().find(|top| top.join(".git").exists());
    let Some(folder) = git_root.and_then(|top| root.strip_prefix(top).ok()) else {
        return;
    };
    for finding in findings.findings.iter_mut().chain(&mut findings.ignored) {
        let file = &mut finding.diagnostic.file;
        *file = folder.join(&*file).display().to_string();
    }
}
