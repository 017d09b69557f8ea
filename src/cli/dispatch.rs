//! `arnsync dispatch`.

use std::time::Instant;

use anyhow::anyhow;
use serde_json::json;

use super::exit::Exit;
use super::output::{self, BOLD, Format};
use super::project::ProjectArgs;
use super::{github, plan, sync};
use crate::base::interval::Interval;
use crate::base::names::RepoName;
use crate::base::web_url::WebUrl;
use crate::server::{ApiClient, DispatchRequest};
use crate::store::Dispatch;

#[derive(clap::Args)]
#[command(
    after_help = "It signs in with ARNSYNC_API_TOKEN, or else with the OIDC token of a GitHub \
                  Actions job that has `id-token: write`."
)]
pub struct Args {
    /// The server's address
    #[arg(
        long,
        value_name = "URL",
        env = "ARNSYNC_SERVER",
        default_value = "http://127.0.0.1:8080"
    )]
    server: WebUrl,
    /// The repository on GitHub [default: that of the remote `origin`]
    #[arg(long, value_name = "OWNER/NAME", env = "GITHUB_REPOSITORY")]
    repository: Option<RepoName>,
    #[command(flatten)]
    project: ProjectArgs,
    /// Propose a declined change again, and rebuild a branch that a person took over
    #[arg(long)]
    force: bool,
    /// Wait for the runs, and exit as `sync` would
    #[arg(long)]
    wait: bool,
    /// How long to wait
    #[arg(long, value_name = "TIME", default_value = "10m")]
    timeout: Interval,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?
        .block_on(dispatch(args))
}

async fn dispatch(args: &Args) -> anyhow::Result<Exit> {
    let repository = args
        .repository
        .clone()
        .map_or_else(|| github::origin(&args.project.directory, None), Ok)?;
    let mut client = ApiClient::new(&args.server)?;
    let mut environments = Vec::new();
    for name in &args.project.environments {
        let parsed = name
            .parse()
            .map_err(|error| anyhow!("--environment: {error}"))?;
        environments.push(Some(parsed));
    }
    if environments.is_empty() {
        environments.push(None);
    }
    let mut ids = Vec::new();
    for environment in environments {
        let request = DispatchRequest {
            repository: repository.clone(),
            environment,
            force: args.force,
        };
        ids.push(client.dispatch(&request).await?);
    }

    let deadline = Instant::now() + args.timeout.0;
    let mut exit = Exit::Success;
    let mut results = Vec::new();
    for id in &ids {
        let text = if args.wait {
            let _progress = output::progress("Waiting for the runs", 1);
            let dispatch = client.follow(id, deadline).await?;
            exit = exit.max(exit_for(&dispatch));
            results.push(json!(dispatch));
            describe(&dispatch)
        } else {
            let url = client.dispatch_url(id);
            results.push(json!({"id": id, "url": url}));
            format!("Queued: {url}\n")
        };
        if args.format == Format::Text {
            output::print(text)?;
        }
    }
    if args.format == Format::Json {
        output::json(&json!({"dispatches": results}))?;
    }
    Ok(exit)
}

/// The status that `sync` would have had for the same runs.
fn exit_for(dispatch: &Dispatch) -> Exit {
    if dispatch.error.is_some() {
        return Exit::Failed;
    }
    let results = dispatch
        .environments
        .iter()
        .filter_map(|target| target.result.as_ref());
    results.map(sync::exit_for).max().unwrap_or_default()
}

fn describe(dispatch: &Dispatch) -> String {
    let error = |text: &String| output::describe(&anyhow!("{text}")) + "\n";
    let results = dispatch.environments.iter().filter_map(|target| {
        let outcome = target.result.as_ref()?;
        let heading = format!(
            "{BOLD}{}{BOLD:#}: {}\n",
            target.environment,
            output::plain(&outcome.summary)
        );
        let problems = outcome
            .problems
            .iter()
            .map(|problem| plan::describe_problem(problem) + "\n\n");
        Some(
            heading
                + &problems.collect::<String>()
                + &outcome.error.as_ref().map(error).unwrap_or_default()
                + &sync::describe(outcome),
        )
    });
    results.chain(dispatch.error.as_ref().map(error)).collect()
}
