//! The caller's side of the API, for the commands that talk to a server.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use strum::VariantArray;

use super::http::{Accepted, DispatchRequest, IdPage, ImpactRequest, Page, Repository};
use crate::base::env;
use crate::base::failure::NeedsPerson;
use crate::base::names::{EnvironmentName, RepoName};
use crate::base::text;
use crate::base::web_url::WebUrl;
use crate::impact::ImpactReport;
use crate::store::{Dispatch, DispatchId, DispatchState, EnvironmentRow, FoundId, NotSearched};
use crate::watch::IdState;

const REQUEST_DEADLINE: Duration = Duration::from_secs(30);
/// How long a job's OIDC token is used. It lasts five minutes.
const JOB_TOKEN_USE: Duration = Duration::from_secs(120);

/// Calls one server, with ARNSYNC_API_TOKEN or ARNSYNC_READ_TOKEN, or else with a GitHub Actions job's OIDC token.
pub struct ApiClient {
    http: Client,
    server: String,
    /// The last OIDC token, and when it was fetched.
    job_token: Option<(Instant, SecretString)>,
}

/// The server's view of the chosen environments.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ServerStatus {
    /// Worst first.
    pub environments: Vec<EnvironmentRow>,
    /// Their ids that are dead, unusable or not found.
    pub ids: Vec<FoundId>,
    pub not_searched: Vec<NotSearched>,
    /// The repositories that cannot be scanned, so that their environments' results are old.
    pub failing_repositories: Vec<Repository>,
}

/// An answer that asking again will not change.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Refusal(String);

impl ApiClient {
    pub fn new(server: &WebUrl) -> anyhow::Result<Self> {
        let http = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .timeout(REQUEST_DEADLINE)
            .build()?;
        Ok(Self {
            http,
            server: server.0.clone(),
            job_token: None,
        })
    }

    /// Asks for a run, and returns once the server has stored the request.
    pub async fn dispatch(&mut self, request: &DispatchRequest) -> anyhow::Result<DispatchId> {
        let url = self.url("dispatch");
        let accepted: Accepted = self.send(self.http.post(url).json(request)).await?;
        Ok(accepted.id)
    }

    /// Asks what these changes do to the ids in the repositories that the caller may see.
    pub async fn impact(&mut self, request: &ImpactRequest) -> anyhow::Result<ImpactReport> {
        request.check_size()?;
        let url = self.url("impact");
        self.send(self.http.post(url).json(request)).await
    }

    /// Where a dispatch can be followed.
    pub fn dispatch_url(&self, id: &DispatchId) -> String {
        self.url(&format!("dispatches/{id}"))
    }

    /// Waits until a dispatch has ended. A server that is away for a while, as during a deploy, is
    /// waited for too.
    pub async fn follow(&mut self, id: &DispatchId, deadline: Instant) -> anyhow::Result<Dispatch> {
        let start = Instant::now();
        let url = self.dispatch_url(id);
        loop {
            let last = match self.send::<Dispatch>(self.http.get(&url)).await {
                Ok(dispatch) => match dispatch.state {
                    DispatchState::Done | DispatchState::Failed => return Ok(dispatch),
                    DispatchState::Queued | DispatchState::Running => "they go on".to_owned(),
                },
                Err(error) if error.is::<Refusal>() => return Err(error),
                Err(error) => format!("{error:#}"),
            };
            anyhow::ensure!(
                Instant::now() < deadline,
                "the runs did not end within --timeout ({last}); follow them at {url}"
            );
            let pause =
                (start.elapsed() / 5).clamp(Duration::from_millis(20), Duration::from_secs(2));
            tokio::time::sleep(pause).await;
        }
    }

    /// Reads the state of one repository or of all. With no names in `chosen`, every environment is chosen.
    pub async fn status(
        &mut self,
        repository: Option<&RepoName>,
        chosen: &[String],
    ) -> anyhow::Result<ServerStatus> {
        let scope = Vec::from_iter(repository.map(|name| ("repository", name.as_str())));
        let mut environments: Vec<EnvironmentRow> = self.list("environments", &scope).await?;
        let known: BTreeSet<&str> = environments
            .iter()
            .map(|row| row.environment.as_str())
            .collect();
        if let Some(name) = chosen.iter().find(|name| !known.contains(name.as_str())) {
            let fix = if known.is_empty() {
                "`arnsync doctor` says why it has none".to_owned()
            } else {
                text::suggest(name, &Vec::from_iter(known))
            };
            return Err(
                NeedsPerson::new(format!("the server has no environment `{name}`"), fix).into(),
            );
        }
        let is_chosen =
            |name: &EnvironmentName| chosen.is_empty() || chosen.contains(&name.to_string());
        environments.retain(|row| is_chosen(&row.environment));

        let mut failing_repositories: Vec<Repository> = self.list("repositories", &[]).await?;
        failing_repositories.retain(|found| {
            let named = repository
                .is_none_or(|name| name.as_str().eq_ignore_ascii_case(found.name.as_str()));
            named && found.problem.is_some()
        });
        let mut status = ServerStatus {
            environments,
            ids: Vec::new(),
            not_searched: Vec::new(),
            failing_repositories,
        };
        // A server of a release that watches no ids has no counts, and no route for them.
        if status
            .environments
            .iter()
            .any(|row| row.id_counts.is_some())
        {
            for state in IdState::VARIANTS.iter().filter(|state| state.is_trouble()) {
                let filter = [&scope[..], &[("state", state.word())]].concat();
                status.ids.extend(self.list("ids", &filter).await?);
            }
            let first = self
                .http
                .get(self.url("ids"))
                .query(&scope)
                .query(&[("limit", 1)]);
            status.not_searched = self.send::<IdPage>(first).await?.not_searched;
        }
        status.ids.retain(|found| is_chosen(&found.environment));
        status
            .not_searched
            .retain(|gap| gap.environment.as_ref().is_none_or(is_chosen));
        Ok(status)
    }

    fn url(&self, route: &str) -> String {
        format!("{}/api/v1/{route}", self.server)
    }

    /// Reads every page of a list.
    async fn list<T: DeserializeOwned>(
        &mut self,
        route: &str,
        filter: &[(&str, &str)],
    ) -> anyhow::Result<Vec<T>> {
        let mut items = Vec::new();
        let mut cursor = None;
        loop {
            let request = self
                .http
                .get(self.url(route))
                .query(filter)
                .query(&[("limit", 1000)])
                .query(&[("cursor", &cursor)]);
            let page: Page<T> = self.send(request).await?;
            items.extend(page.items);
            cursor = page.next;
            if cursor.is_none() {
                return Ok(items);
            }
        }
    }

    async fn send<T: DeserializeOwned>(&mut self, request: RequestBuilder) -> anyhow::Result<T> {
        let token = self.token().await?;
        let sent = request.bearer_auth(token.expose_secret()).send().await;
        let response = sent.map_err(reqwest::Error::without_url).with_context(|| {
            format!(
                "cannot reach {}; name the server with --server",
                self.server
            )
        })?;
        let status = response.status();
        let body: Value = response.json().await.unwrap_or_default();
        if status.is_success() {
            return serde_json::from_value(body).context("this is not an arnsync server's answer");
        }
        let reason = body["error"].as_str().unwrap_or("no reason given");
        let message = format!("the server answered {}: {reason}", status.as_u16());
        let may_pass = matches!(status.as_u16(), 408 | 429 | 500..);
        if may_pass {
            Err(anyhow!(message))
        } else {
            Err(Refusal(message).into())
        }
    }

    async fn token(&mut self) -> anyhow::Result<SecretString> {
        let api_token = env::secret("ARNSYNC_API_TOKEN")?;
        if let Some(token) = api_token.or(env::secret("ARNSYNC_READ_TOKEN")?) {
            return Ok(token);
        }
        if let Some((fetched, token)) = &self.job_token
            && fetched.elapsed() < JOB_TOKEN_USE
        {
            return Ok(token.clone());
        }
        let token = self.fetch_job_token().await?;
        self.job_token = Some((Instant::now(), token.clone()));
        Ok(token)
    }

    /// Asks GitHub Actions for an OIDC token whose audience is the server.
    async fn fetch_job_token(&self) -> anyhow::Result<SecretString> {
        let url = std::env::var("ACTIONS_ID_TOKEN_REQUEST_URL").ok();
        let Some((url, secret)) = url.zip(env::secret("ACTIONS_ID_TOKEN_REQUEST_TOKEN")?) else {
            return Err(NeedsPerson::new(
                "there is no token for the server",
                "set ARNSYNC_API_TOKEN, or give the GitHub Actions job the permission `id-token: \
                 write`",
            )
            .into());
        };
        let request = self
            .http
            .get(url)
            .query(&[("audience", &self.server)])
            .bearer_auth(secret.expose_secret());
        let answer: reqwest::Result<Value> =
            async { request.send().await?.error_for_status()?.json().await }.await;
        let no_token = "GitHub Actions gave no OIDC token";
        let answer = answer
            .map_err(reqwest::Error::without_url)
            .context(no_token)?;
        Ok(answer["value"].as_str().context(no_token)?.into())
    }
}
