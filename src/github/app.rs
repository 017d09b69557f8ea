//! The App's own identity, its installations, and their tokens.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Context;
use http::Method;
use jiff::{SignedDuration, Timestamp};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use parking_lot::Mutex;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde_json::{Value, json};

use super::client::Answer;
use super::limits::Limits;
use super::webhook::RepositoryJson;
use super::{Client, Installed, Refusal};
use crate::base::failure::{NeedsPerson, Unreachable};
use crate::base::names::{InstallationId, RepoId};

/// A token is replaced this long before it expires, so that it lasts through a fetch.
const MARGIN: SignedDuration = SignedDuration::from_mins(10);
/// How long a fresh token may be unknown to parts of GitHub.
const LAG: Duration = Duration::from_secs(45);

/// The GitHub App: signs in as itself, and mints tokens for its installations.
pub struct App {
    pub client: Client,
    id: u64,
    key: EncodingKey,
    write_interval: Duration,
    profile: OnceLock<Profile>,
    /// For calls that are made as the App itself.
    own_limits: Limits,
    limits: Mutex<HashMap<InstallationId, Arc<Limits>>>,
    tokens: Mutex<HashMap<Scope, Arc<Mutex<Option<Token>>>>>,
}

/// What GitHub says about the App itself.
#[derive(Deserialize)]
struct Profile {
    slug: String,
    /// An Enterprise Server has it under another path than github.com.
    html_url: Option<String>,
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

/// How GitHub answered a request that carried a token.
#[derive(Clone, Copy)]
pub enum TokenUse {
    Accepted,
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
            profile: OnceLock::new(),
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

    fn profile(&self) -> anyhow::Result<&Profile> {
        if let Some(profile) = self.profile.get() {
            return Ok(profile);
        }
        let answer = self.call(&Method::GET, "/app", None)?;
        let profile = answer.json().context("GitHub did not name the App")?;
        Ok(self.profile.get_or_init(|| profile))
    }

    /// The App's name in URLs; its account is `<slug>[bot]`.
    pub fn slug(&self) -> anyhow::Result<&str> {
        Ok(&self.profile()?.slug)
    }

    /// The page on which an owner installs the App, or chooses its repositories.
    pub fn install_url(&self) -> anyhow::Result<String> {
        let Profile { slug, html_url } = self.profile()?;
        Ok(match html_url {
            Some(page) if page.starts_with("http") => format!("{page}/installations/new"),
            _ => format!("{}/apps/{slug}/installations/new", self.client.urls.web),
        })
    }

    /// Whether `login` is the App's account. It makes no call, and is false until the slug is known.
    pub fn is_own_account(&self, login: &str) -> bool {
        self.profile
            .get()
            .is_some_and(|profile| login.strip_suffix("[bot]") == Some(&profile.slug))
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
        let scope = (installation, None);
        let limits = self.limits(installation);
        let pages: Vec<Page> =
            self.client
                .pages("/installation/repositories?per_page=100", |path| {
                    let token = self.token(scope)?;
                    let answer =
                        limits.read(|| self.client.send(&Method::GET, path, Some(&token), None))?;
                    self.record_token_use(
                        scope,
                        if answer.status < 300 {
                            TokenUse::Accepted
                        } else {
                            TokenUse::Refused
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

    /// Returns a token for the scope, minting one only when the last is about to expire.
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

    /// Whether a refusal of this scope's token may only mean that parts of GitHub do not know it yet.
    pub(super) fn token_may_lag(&self, scope: Scope) -> bool {
        let slot = self.tokens.lock().entry(scope).or_default().clone();
        let slot = slot.lock();
        slot.as_ref()
            .is_some_and(|token| token.minted.elapsed() < LAG && !token.proven)
    }

    /// Drops a token that GitHub refuses. A lagging token is kept, since a new one would lag again.
    pub(super) fn record_token_use(&self, scope: Scope, result: TokenUse) {
        let slot = self.tokens.lock().entry(scope).or_default().clone();
        let mut slot = slot.lock();
        let Some(token) = slot.as_mut() else { return };
        let is_fresh = token.minted.elapsed() < LAG;
        match result {
            TokenUse::Accepted => token.proven = true,
            TokenUse::Denied if is_fresh => {}
            TokenUse::Refused if is_fresh && !token.proven => {}
            // A new token also picks up the permissions that were granted since.
            TokenUse::Denied | TokenUse::Refused => *slot = None,
        }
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
