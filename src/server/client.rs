//! The caller's side of the API, for the commands that talk to a server.

use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use reqwest::{Client, RequestBuilder};
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::http::{Accepted, DispatchRequest};
use crate::base::env;
use crate::base::failure::NeedsPerson;
use crate::base::web_url::WebUrl;
use crate::store::{Dispatch, DispatchId, DispatchState};

const REQUEST_DEADLINE: Duration = Duration::from_secs(30);
/// How long a job's OIDC token is used. It lasts five minutes.
const JOB_TOKEN_USE: Duration = Duration::from_secs(120);

/// Calls one server, with ARNSYNC_API_TOKEN or else with a GitHub Actions job's OIDC token.
pub struct ApiClient {
    http: Client,
    server: String,
    /// The last OIDC token, and when it was fetched.
    job_token: Option<(Instant, SecretString)>,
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
        let url = format!("{}/api/v1/dispatch", self.server);
        let accepted: Accepted = self.send(self.http.post(url).json(request)).await?;
        Ok(accepted.id)
    }

    /// Where a dispatch can be followed.
    pub fn dispatch_url(&self, id: &DispatchId) -> String {
        format!("{}/api/v1/dispatches/{id}", self.server)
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
        if status.is_server_error() {
            Err(anyhow!(message))
        } else {
            Err(Refusal(message).into())
        }
    }

    async fn token(&mut self) -> anyhow::Result<SecretString> {
        if let Some(token) = env::secret("ARNSYNC_API_TOKEN")? {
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
