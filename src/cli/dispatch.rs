//! `arnsync dispatch`.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};

use super::output::{self, BOLD, Format};
use super::project::ProjectArgs;
use super::{Exit, sync};
use crate::base::env;
use crate::base::failure::NeedsPerson;
use crate::base::interval::Interval;
use crate::base::names::RepoName;
use crate::base::web_url::WebUrl;
use crate::store::{Dispatch, DispatchId, DispatchState};

/// A job's token lasts five minutes.
const TOKEN_USE: Duration = Duration::from_secs(120);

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

struct Caller<'a> {
    http: Client,
    server: &'a str,
    job_token: Option<(Instant, SecretString)>,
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
        .map_or_else(|| sync::origin(&args.project.directory, None), Ok)?;
    let http = Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .timeout(Duration::from_secs(30))
        .build()?;
    let mut caller = Caller {
        http,
        server: &args.server.0,
        job_token: None,
    };
    let environments = match args.project.environments.as_slice() {
        [] => vec![None],
        names => names.iter().map(Some).collect(),
    };
    let (mut ids, mut results) = (Vec::new(), Vec::new());
    for environment in environments {
        let request = caller
            .http
            .post(format!("{}/api/v1/dispatch", caller.server))
            .json(
                &json!({"repository": repository, "environment": environment, "force": args.force}),
            );
        let id: DispatchId = serde_json::from_value(caller.send(request).await?["id"].take())
            .context("this is not an arnsync server's answer")?;
        if !args.wait {
            results.push(json!({"id": id, "url": caller.url(&id)}));
        }
        ids.push(id);
    }

    let (mut exit, deadline) = (Exit::Success, Instant::now() + args.timeout.0);
    for id in &ids {
        let text = if args.wait {
            let dispatch = caller.follow(id, deadline).await?;
            exit = dispatch
                .environments
                .iter()
                .filter_map(|target| target.result.as_ref())
                .map(sync::exit_for)
                .chain(dispatch.error.as_ref().map(|_| Exit::Failed))
                .fold(exit, Exit::max);
            results.push(json!(dispatch));
            describe(&dispatch)
        } else {
            format!("Queued: {}\n", caller.url(id))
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

fn describe(dispatch: &Dispatch) -> String {
    let error = |text: &String| output::describe(&anyhow!("{text}")) + "\n";
    let results = dispatch.environments.iter().filter_map(|target| {
        let outcome = target.result.as_ref()?;
        let heading = format!(
            "{BOLD}{}{BOLD:#}: {}\n",
            target.environment,
            output::plain(&outcome.summary)
        );
        Some(
            heading
                + &outcome.error.as_ref().map(error).unwrap_or_default()
                + &sync::describe(outcome),
        )
    });
    results.chain(dispatch.error.as_ref().map(error)).collect()
}

impl Caller<'_> {
    fn url(&self, id: &DispatchId) -> String {
        format!("{}/api/v1/dispatches/{id}", self.server)
    }

    /// A server that is away for a while, as during a deploy, is waited for.
    async fn follow(&mut self, id: &DispatchId, deadline: Instant) -> anyhow::Result<Dispatch> {
        let (_progress, start) = (output::progress("Waiting for the runs", 1), Instant::now());
        loop {
            let last = match self
                .send(self.http.get(self.url(id)))
                .await
                .and_then(|answer| Ok(serde_json::from_value::<Dispatch>(answer)?))
            {
                Ok(dispatch)
                    if matches!(dispatch.state, DispatchState::Done | DispatchState::Failed) =>
                {
                    return Ok(dispatch);
                }
                Ok(_) => "they go on".to_owned(),
                Err(error) if error.is::<Refusal>() => return Err(error),
                Err(error) => format!("{error:#}"),
            };
            anyhow::ensure!(
                Instant::now() < deadline,
                "the runs did not end within --timeout ({last}); follow them at {}",
                self.url(id)
            );
            tokio::time::sleep(
                (start.elapsed() / 5).clamp(Duration::from_millis(20), Duration::from_secs(2)),
            )
            .await;
        }
    }

    async fn send(&mut self, request: RequestBuilder) -> anyhow::Result<Value> {
        let sent = request
            .bearer_auth(self.token().await?.expose_secret())
            .send()
            .await;
        let response = sent.map_err(|error| {
            anyhow::Error::from(error.without_url()).context(format!(
                "cannot reach {}; name the server with --server",
                self.server
            ))
        })?;
        let (status, body) = (
            response.status(),
            response.json::<Value>().await.unwrap_or_default(),
        );
        let message = format!(
            "the server answered {}: {}",
            status.as_u16(),
            body["error"].as_str().unwrap_or("no reason given")
        );
        match status {
            _ if status.is_success() => Ok(body),
            _ if status.is_server_error() => Err(anyhow!(message)),
            _ => Err(Refusal(message).into()),
        }
    }

    async fn token(&mut self) -> anyhow::Result<SecretString> {
        let kept = self
            .job_token
            .as_ref()
            .filter(|(got, _)| got.elapsed() < TOKEN_USE)
            .map(|(_, token)| token.clone());
        if let Some(token) = env::secret("ARNSYNC_API_TOKEN")?.or(kept) {
            return Ok(token);
        }
        let none = || {
            NeedsPerson::new(
                "there is no token for the server",
                "set ARNSYNC_API_TOKEN, or give the GitHub Actions job the permission `id-token: \
                 write`",
            )
        };
        let (url, secret) = std::env::var("ACTIONS_ID_TOKEN_REQUEST_URL")
            .ok()
            .zip(env::secret("ACTIONS_ID_TOKEN_REQUEST_TOKEN")?)
            .ok_or_else(none)?;
        let request = self
            .http
            .get(url)
            .query(&[("audience", self.server)])
            .bearer_auth(secret.expose_secret());
        let answer: reqwest::Result<Value> =
            async { request.send().await?.error_for_status()?.json().await }.await;
        let answer = answer
            .map_err(reqwest::Error::without_url)
            .context("GitHub Actions gave no OIDC token")?;
        let token = SecretString::from(
            answer["value"]
                .as_str()
                .context("GitHub Actions gave no OIDC token")?,
        );
        Ok(self.job_token.insert((Instant::now(), token)).1.clone())
    }
}

/// Asking again will not help.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);
