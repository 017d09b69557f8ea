//! `arnsync sync`: the server's run, once, from a CI job.

use std::cell::Cell;
use std::time::Instant;

use serde_json::json;

use super::answers::IdentityArgs;
use super::exit::Exit;
use super::github;
use super::output::{self, BOLD, Format, YELLOW};
use super::plan;
use super::project::ProjectArgs;
use crate::base::names::{RepoId, RepoName};
use crate::base::threads;
use crate::check::BuildAccess;
use crate::config::Environment;
use crate::flow::{self, Answers, CheckNames, Configs, Force, RepoContext, SinglePass, Synced};
use crate::git::Caches;
use crate::github::{Client, Credential, Repository};
use crate::proposal::outcome::Outcome;
use crate::workspace;

const TOKEN_NEEDS: &str = "write contents and pull requests";

#[derive(clap::Args)]
#[command(
    after_help = "It reads the default branch from GitHub, not the local files. The token is \
                  GITHUB_TOKEN or GH_TOKEN."
)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    /// The repository on GitHub [default: that of the remote `origin`]
    #[arg(long, value_name = "OWNER/NAME", env = "GITHUB_REPOSITORY")]
    repository: Option<RepoName>,
    /// Propose a declined change again, and rebuild a branch that a person took over
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    identity: IdentityArgs,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

/// What the runs of all environments share.
struct Job {
    client: Client,
    name: RepoName,
    caches: Caches,
    configs: Configs,
    check_names: CheckNames,
    answers: Answers,
}

impl Job {
    fn context<'a>(
        &'a self,
        credential: Credential<'a>,
        may_write: &'a dyn Fn() -> anyhow::Result<()>,
    ) -> RepoContext<'a> {
        RepoContext {
            id: RepoId(0),
            requested: None,
            github: Repository::new(&self.client, self.name.clone(), credential, may_write),
            caches: &self.caches,
            configs: &self.configs,
            check_names: &self.check_names,
            aws: &self.answers,
            builds: BuildAccess::Run,
            writes_checks: false,
            public_url: None,
        }
    }

    /// Syncs an environment, unless that takes a write to GitHub. It may use the refs that were listed
    /// since the command `started`.
    fn sync_without_writing(&self, environment: &Environment, started: Instant) -> Option<Synced> {
        let needs_write = Cell::new(false);
        let refuse = || {
            needs_write.set(true);
            Err(anyhow::anyhow!(
                "it is not this environment's turn to write"
            ))
        };
        let repo = RepoContext {
            requested: Some(started),
            ..self.context(github::credential(TOKEN_NEEDS).ok()?, &refuse)
        };
        let synced = flow::sync_afresh(&repo, environment, Force::No);
        (!needs_write.get()).then_some(synced)
    }
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let urls = github::urls()?;
    let name = args.repository.clone().map_or_else(
        || github::origin(&args.project.directory, Some(&urls.web)),
        Ok,
    )?;
    let credential = github::credential(TOKEN_NEEDS)?;

    let runtime = tokio::runtime::Runtime::new()?;
    let answers = args.identity.open()?;
    let folder = tempfile::TempDir::with_prefix("arnsync-")?;
    let job = Job {
        client: github::client(urls, &runtime)?,
        name,
        caches: Caches::new(folder.path().to_owned()),
        configs: Configs::default(),
        check_names: CheckNames::default(),
        answers,
    };
    let started = Instant::now();
    let repo = job.context(credential, &|| Ok(()));
    let pass = SinglePass::start(&repo)?;
    let environments = pass.config().chosen(&args.project.environments)?;
    let force = if args.force { Force::Asked } else { Force::No };

    let mut exit = Exit::Success;
    let mut results = Vec::new();
    let progress = output::progress("Syncing environments", environments.len());
    // Most environments need no write, and those are done side by side. The others follow in their order.
    let threads = workspace::at_once(environments.iter().copied());
    let attempts = threads::map(&environments, threads, |environment| {
        let is_worthwhile = environments.len() > 1 && force == Force::No;
        is_worthwhile.then(|| job.sync_without_writing(environment, started))?
    });
    for (environment, attempt) in environments.into_iter().zip(attempts) {
        let synced =
            attempt.unwrap_or_else(|| flow::sync_afresh(&repo, environment, force.clone()));
        progress.inc(1);
        exit = exit.max(exit_for(&synced.outcome));
        match args.format {
            Format::Text => progress.suspend(|| show(environment, &synced))?,
            Format::Json => results.push(as_json(environment, &synced)),
        }
    }
    drop(progress);
    let mut leftovers = Vec::new();
    for (branch, tidied) in pass.tidy() {
        match tidied {
            Ok(action) if action.changed_github() => {
                output::note(format!(
                    "{branch}, which no environment uses: {}",
                    action.sentence()
                ));
                leftovers.push(json!({"branch": branch, "action": action}));
            }
            Ok(_) => {}
            Err(error) => {
                exit = Exit::Failed;
                output::error(&error);
                leftovers.push(json!({"branch": branch, "error": format!("{error:#}")}));
            }
        }
    }
    if args.format == Format::Json {
        output::json(&json!({"environments": results, "leftovers": leftovers}))?;
    }
    Ok(exit)
}

fn show(environment: &Environment, synced: &flow::Synced) -> anyhow::Result<()> {
    let files = synced
        .report
        .as_ref()
        .map(|report| plan::describe(report, plan::Mode::Show))
        .unwrap_or_default();
    output::print(
        plan::heading(environment)
            + files.strip_suffix('\n').unwrap_or_default()
            + &describe(&synced.outcome),
    )?;
    synced.error.iter().for_each(output::error);
    Ok(())
}

fn as_json(environment: &Environment, synced: &flow::Synced) -> serde_json::Value {
    let mut result = json!(synced.outcome);
    result["name"] = json!(environment.name);
    result["account"] = json!(environment.account);
    result["region"] = json!(environment.region);
    result["files"] = json!(
        synced
            .report
            .as_ref()
            .map_or(&[][..], |report| &report.files)
    );
    result
}

/// The exit status that a run's outcome calls for.
pub fn exit_for(outcome: &Outcome) -> Exit {
    match outcome.waiting_files {
        _ if outcome.is_failure() => Exit::Failed,
        0 => Exit::Success,
        _ => Exit::Waiting,
    }
}

/// Words what was done about the pull request, after the findings and notes.
pub fn describe(outcome: &Outcome) -> String {
    let findings = outcome.findings.iter().map(|finding| finding.in_a_line());
    let notes = findings
        .chain(outcome.notes.iter().cloned())
        .map(|note| format!("  {YELLOW}note{YELLOW:#}: {}\n", output::plain(&note)));
    let url = outcome
        .pull_request
        .as_ref()
        .map(|pull| format!(": {}", output::plain(&pull.url)))
        .unwrap_or_default();
    let action = (outcome.error.is_none() || outcome.action.changed_github())
        .then(|| format!("  {BOLD}{}{BOLD:#}{url}\n", outcome.action.sentence()));
    notes.chain(action).chain(["\n".to_owned()]).collect()
}
