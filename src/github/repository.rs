//! Calls about one repository, with its token, its installation's limits, and errors that say what to do.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::SecretString;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::client::Answer;
use super::limits::Limits;
use super::{App, Client, Refusal, TokenUse};
use crate::base::failure::{NeedsPerson, Unreachable};
use crate::base::http::Http;
use crate::base::names::{InstallationId, RepoId, RepoName};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// How calls about a repository are authorised.
pub enum Credential<'a> {
    App {
        app: &'a App,
        installation: InstallationId,
        repository: RepoId,
    },
    /// A personal or workflow token, with the least time between two writes.
    Token(SecretString, Duration),
}

/// A client for one repository. The other files of this module add its calls.
pub struct Repository<'a> {
    pub name: RepoName,
    pub(super) client: &'a Client,
    credential: Credential<'a>,
    limits: Arc<Limits>,
    /// Asked last thing before each write; an error stops it.
    may_write: &'a dyn Fn() -> anyhow::Result<()>,
}

/// Which of GitHub's limits a call counts against.
#[derive(Clone, Copy)]
enum Access {
    Read,
    Write,
}

impl<'a> Repository<'a> {
    pub fn new(
        client: &'a Client,
        name: RepoName,
        credential: Credential<'a>,
        may_write: &'a dyn Fn() -> anyhow::Result<()>,
    ) -> Self {
        let limits = match &credential {
            Credential::App {
                app, installation, ..
            } => app.limits(*installation),
            Credential::Token(_, write_interval) => Arc::new(Limits::new(*write_interval)),
        };
        Self {
            name,
            client,
            credential,
            limits,
            may_write,
        }
    }

    pub fn git_url(&self) -> String {
        format!("{}/{}.git", self.client.urls.web, self.name)
    }

    pub fn http(&self) -> &Http {
        &self.client.http
    }

    pub fn token(&self) -> anyhow::Result<SecretString> {
        match &self.credential {
            Credential::App {
                app,
                installation,
                repository,
            } => app.token((*installation, Some(*repository))),
            Credential::Token(token, _) => Ok(token.clone()),
        }
    }

    /// Tells the App how its token was answered, so that it can replace a refused one.
    pub fn record_token_use(&self, result: TokenUse) {
        if let Credential::App {
            app,
            installation,
            repository,
        } = &self.credential
        {
            app.record_token_use((*installation, Some(*repository)), result);
        }
    }

    /// Whether the token is so fresh that parts of GitHub may not know it yet.
    fn token_may_lag(&self) -> bool {
        match &self.credential {
            Credential::App {
                app,
                installation,
                repository,
            } => app.token_may_lag((*installation, Some(*repository))),
            Credential::Token(..) => false,
        }
    }

    /// The account that its commits are by.
    pub fn login(&self) -> anyhow::Result<String> {
        Ok(match &self.credential {
            Credential::App { app, .. } => format!("{}[bot]", app.slug()?),
            Credential::Token(..) => "arnsync[bot]".to_owned(),
        })
    }

    /// Whether its writes may appear under a person's login, as those of a personal token do.
    pub fn may_act_as_person(&self) -> bool {
        matches!(self.credential, Credential::Token(..))
    }

    /// Waits until a ref may be moved without passing GitHub's advised rate of pushes.
    pub fn wait_for_push(&self) -> anyhow::Result<()> {
        std::thread::sleep(self.limits.take_push_turn(&self.name, Instant::now()));
        self.may_write()
    }

    /// Fails if this process has lost the right to write, as when its lease on the job has ended.
    fn may_write(&self) -> anyhow::Result<()> {
        (self.may_write)()
    }

    /// Reads one resource. `path` follows `/repos/OWNER/NAME`, here and below.
    pub(super) fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        self.call(Access::Read, &Method::GET, &self.path(path), None)?
            .json()
    }

    pub(super) fn pages<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<Vec<T>> {
        self.client.pages(&self.path(path), |path| {
            self.call(Access::Read, &Method::GET, path, None)
        })
    }

    pub(super) fn write<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> anyhow::Result<T> {
        self.call(Access::Write, &method, &self.path(path), body)?
            .json()
    }

    /// Runs a GraphQL mutation. Its errors come back as a [`Refusal`] with status 200.
    pub(super) fn mutate(&self, name: &str, input: &Value) -> anyhow::Result<()> {
        // A mutation's input type is its name with a capital letter.
        let (first, rest) = name.split_at(1);
        let input_type = format!("{}{rest}Input", first.to_uppercase());
        let mutation = format!(
            "mutation($input: {input_type}!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        );
        self.graphql(Access::Write, &mutation, &json!({"input": input}))
            .map(drop)
    }

    /// Runs a GraphQL query, and returns its `data`.
    pub(super) fn query(&self, query: &str, variables: &Value) -> anyhow::Result<Value> {
        self.graphql(Access::Read, query, variables)
    }

    fn graphql(&self, access: Access, query: &str, variables: &Value) -> anyhow::Result<Value> {
        let request = json!({"query": query, "variables": variables});
        let answer = self.call(
            access,
            &Method::POST,
            &self.client.urls.graphql,
            Some(&request),
        )?;
        let mut body: Value = answer.json()?;
        if body["errors"]
            .as_array()
            .is_some_and(|errors| !errors.is_empty())
        {
            return Err(answer.refusal().into());
        }
        Ok(body.get_mut("data").map(Value::take).unwrap_or_default())
    }

    fn path(&self, path: &str) -> String {
        format!("/repos/{}{path}", self.name)
    }

    /// Sends one request within the rate limits, and turns a refusal into an error that says what to do.
    fn call(
        &self,
        access: Access,
        method: &Method,
        target: &str,
        body: Option<&Value>,
    ) -> anyhow::Result<Answer> {
        let send = || self.client.send(method, target, Some(&self.token()?), body);
        let answer = match access {
            Access::Read => self.limits.read(send)?,
            Access::Write => self
                .limits
                .write(|| self.may_write().and_then(|()| send()))?,
        };
        if answer.status < 300 {
            self.record_token_use(TokenUse::Accepted);
            return Ok(answer);
        }
        let lagging = self.token_may_lag();
        match answer.status {
            401 => self.record_token_use(TokenUse::Refused),
            403 | 404 => self.record_token_use(TokenUse::Denied),
            _ => {}
        }
        let refusal = answer.refusal();
        let said = refusal.to_string();
        match refusal {
            Refusal {
                status: 301 | 307 | 404,
                ..
            } => Err(refusal).context(Unreachable(said)),
            Refusal { status: 401, .. } => {
                Err(anyhow!("GitHub refused the token: {}", refusal.message))
            }
            Refusal { status: 403, .. } if !lagging => {
                let needed = answer
                    .header("x-accepted-github-permissions")
                    .map(|needed| format!(" ({needed})"))
                    .unwrap_or_default();
                let fix = if refusal.message.contains("archived") {
                    "unarchive the repository, or take it out of the installation".to_owned()
                } else {
                    format!(
                        "give the App or token the permission{needed}, and have the \
                         installation's owner approve it"
                    )
                };
                Err(NeedsPerson::new(said, fix).into())
            }
            _ => Err(refusal.into()),
        }
    }
}

/// Percent-encodes a path segment or a query value.
pub(super) fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}
