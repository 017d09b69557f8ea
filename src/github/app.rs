//! The App's own identity, its installations, and their tokens.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context;
use http::Method;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Answer;
use super::limits::Limits;
use super::webhook::RepositoryJson;
use super::{Client, Installed, Refusal};
use crate::base::failure::{NeedsPerson, Unreachable};
use crate::base::names::{InstallationId, RepoId};
use parking_lot::Mutex;

/// A token is replaced this long before it expires, so that it lasts through a fetch.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);
/// How long a fresh token may be unknown to parts of GitHub.
const LAG: Duration = Duration::from_secs(45);

pub struct App {
    pub client: Client,
    id: u64,
    key: EncodingKey,
    write_interval: Duration,
    slug: OnceLock<String>,
    /// For calls that are made as the App itself.
    own_limits: Limits,
    limits: Mutex<HashMap<InstallationId, Arc<Limits>>>,
    tokens: Mutex<HashMap<Scope, Arc<Mutex<Option<Token>>>>>,
}

/// One repository, or with `None` the list of them all.
type Scope = (InstallationId, Option<RepoId>);

struct Token {
    secret: SecretString,
    expires: Timestamp,
    minted: Instant,
    /// GitHub has taken it at least once.
    proven: bool,
}

/// How a token fared.
#[derive(Clone, Copy)]
pub enum Verdict {
    Taken,
    /// It is known, but may not do this.
    Denied,
    Refused,
}

#[derive(Debug, Deserialize)]
pub struct Installation {
    pub id: InstallationId,
    #[serde(default)]
    account: Value,
    pub suspended_at: Option<String>,
    #[serde(default)]
    permissions: BTreeMap<String, String>,
}

impl Installation {
    pub fn owner(&self) -> &str {
        self.account["login"].as_str().unwrap_or("an enterprise")
    }

    pub fn missing_permissions(&self) -> Vec<&'static str> {
        App::WRITES
            .into_iter()
            .filter(|name| {
                self.permissions
                    .get(*name)
                    .is_none_or(|level| level != "write")
            })
            .collect()
    }
}

impl App {
    /// The permissions that it needs to write with.
    pub const WRITES: [&str; 3] = ["contents", "pull_requests", "checks"];

    pub fn new(
        client: Client,
        id: u64,
        pem: &SecretString,
        write_interval: Duration,
    ) -> anyhow::Result<Self> {
        let unusable = || {
            NeedsPerson::new(
                "the App's private key is not an RSA key in PEM form",
                "use the .pem file that GitHub made, whole",
            )
        };
        let app = Self {
            client,
            id,
            key: EncodingKey::from_rsa_pem(pem.expose_secret().as_bytes())
                .map_err(|_| unusable())?,
            write_interval,
            slug: OnceLock::new(),
            own_limits: Limits::new(Duration::ZERO),
            limits: Mutex::default(),
            tokens: Mutex::default(),
        };
        app.jwt().map_err(|_| unusable())?;
        Ok(app)
    }

    fn jwt(&self) -> anyhow::Result<SecretString> {
        // Both ends allow for a clock that is a minute off.
        let now = Timestamp::now().as_second();
        let claims = json!({"iss": self.id.to_string(), "iat": now - 60, "exp": now + 540});
        Ok(jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &self.key)?.into())
    }

    fn call(&self, method: &Method, path: &str, body: Option<&Value>) -> anyhow::Result<Answer> {
        let answer = self
            .own_limits
            .read(|| self.client.send(method, path, Some(&self.jwt()?), body))?;
        if answer.status == 401 {
            anyhow::bail!(
                "GitHub refused the App's key ({}); check `github.appId`, the key and this machine's clock",
                answer.refusal().message
            );
        }
        answer.success()
    }

    /// The App's name in URLs; its account is `<slug>[bot]`.
    pub fn slug(&self) -> anyhow::Result<&str> {
        if let Some(slug) = self.slug.get() {
            return Ok(slug);
        }
        let app: Value = self.call(&Method::GET, "/app", None)?.json()?;
        let slug = app["slug"]
            .as_str()
            .context("GitHub did not name the App")?;
        Ok(self.slug.get_or_init(|| slug.to_owned()))
    }

    /// Never makes a call; false until the slug is known.
    pub fn is_own_account(&self, login: &str) -> bool {
        self.slug
            .get()
            .is_some_and(|slug| login.strip_suffix("[bot]") == Some(slug))
    }

    pub fn installations(&self) -> anyhow::Result<Vec<Installation>> {
        let pages: Vec<Vec<Installation>> = self
            .client
            .pages("/app/installations?per_page=100", |path| {
                self.call(&Method::GET, path, None)
            })?;
        Ok(pages.into_iter().flatten().collect())
    }

    pub fn repositories(&self, installation: InstallationId) -> anyhow::Result<Vec<Installed>> {
        #[derive(Deserialize)]
        struct Page {
            repositories: Vec<RepositoryJson>,
        }
        let (scope, limits) = ((installation, None), self.limits(installation));
        let pages: Vec<Page> =
            self.client
                .pages("/installation/repositories?per_page=100", |path| {
                    let token = self.token(scope)?;
                    let answer =
                        limits.read(|| self.client.send(&Method::GET, path, Some(&token), None))?;
                    self.judge_token(
                        scope,
                        if answer.status < 300 {
                            Verdict::Taken
                        } else {
                            Verdict::Refused
                        },
                    );
                    answer.success()
                })?;
        Ok(pages
            .into_iter()
            .flat_map(|page| page.repositories)
            .map(|found| found.installed(installation))
            .collect())
    }

    pub(super) fn limits(&self, installation: InstallationId) -> Arc<Limits> {
        self.limits
            .lock()
            .entry(installation)
            .or_insert_with(|| Arc::new(Limits::new(self.write_interval)))
            .clone()
    }

    /// The least that any installation has left of its primary rate limit.
    pub fn headroom(&self) -> Option<i64> {
        self.limits
            .lock()
            .values()
            .filter_map(|limits| limits.remaining())
            .min()
    }

    pub(super) fn token(&self, scope: Scope) -> anyhow::Result<SecretString> {
        let slot = self.tokens.lock().entry(scope).or_default().clone();
        let mut slot = slot.lock();
        let token = match slot
            .take()
            .filter(|token| Timestamp::now() + MARGIN < token.expires)
        {
            Some(token) => token,
            None => self.mint(scope)?,
        };
        Ok(slot.insert(token).secret.clone())
    }

    /// Notes how a token fared, and tells whether a refusal may only be its lag. A lagging token is kept,
    /// since a new one would lag again.
    pub(super) fn judge_token(&self, scope: Scope, verdict: Verdict) -> bool {
        let slot = self.tokens.lock().entry(scope).or_default().clone();
        let mut slot = slot.lock();
        let Some(token) = slot.as_mut() else {
            return false;
        };
        let (fresh, proven) = (token.minted.elapsed() < LAG, token.proven);
        match verdict {
            Verdict::Taken => token.proven = true,
            Verdict::Denied if fresh => {}
            Verdict::Refused if fresh && !proven => {}
            // A new token also picks up the permissions that were granted since.
            Verdict::Denied | Verdict::Refused => *slot = None,
        }
        fresh && !proven
    }

    fn mint(&self, (installation, repository): Scope) -> anyhow::Result<Token> {
        #[derive(Deserialize)]
        struct Minted {
            token: String,
            expires_at: Timestamp,
        }
        let narrowing = match repository {
            Some(id) => json!({"repository_ids": [id]}),
            None => json!({"permissions": {"metadata": "read"}}),
        };
        let path = format!("/app/installations/{installation}/access_tokens");
        let minted: Minted = match self.call(&Method::POST, &path, Some(&narrowing)) {
            Ok(answer) => answer.json()?,
            Err(error) => {
                return Err(match error.downcast_ref::<Refusal>() {
                    Some(
                        refusal @ Refusal {
                            status: 403 | 404 | 422,
                            ..
                        },
                    ) => Unreachable(refusal.to_string()).into(),
                    _ => error,
                });
            }
        };
        Ok(Token {
            secret: minted.token.into(),
            expires: minted.expires_at,
            minted: Instant::now(),
            proven: false,
        })
    }
}
