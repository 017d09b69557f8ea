//! The tokens that GitHub Actions gives a job.

use std::time::{Duration, Instant};

use anyhow::Context;
use http::Method;
use jsonwebtoken::jwk::JwkSet;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::Client;
use crate::base::names::{RepoId, RepoName};

/// The issuer's keys are read again after this long…
const KEY_LIFE: Duration = Duration::from_secs(3600);
/// …and for a token with an unknown key, but not more often than this, since anyone can send one.
const LEAST_PAUSE: Duration = Duration::from_secs(10);

/// The service that signs jobs' tokens, with a cache of its keys.
pub struct Issuer {
    url: String,
    client: Client,
    keys: Mutex<Keys>,
}

struct Keys {
    /// From the last read that succeeded.
    set: JwkSet,
    /// When they were last asked for, and whether that failed.
    read_at: Option<Instant>,
    read_failed: bool,
}

/// Where a job runs.
#[derive(Debug)]
pub struct Workflow {
    pub repository: RepoName,
    pub repository_id: RepoId,
    pub owner_id: i64,
    pub reference: String,
}

#[derive(Deserialize)]
struct Claims {
    repository: RepoName,
    repository_id: Value,
    repository_owner_id: Value,
    #[serde(rename = "ref")]
    reference: String,
}

impl Issuer {
    /// Trusts the issuer at `url`, or else the one that goes with GitHub's address.
    pub fn new(client: Client, url: Option<String>) -> Self {
        let url = url.unwrap_or_else(|| match client.urls.web.as_str() {
            "https://github.com" => "https://token.actions.githubusercontent.com".to_owned(),
            web if web.ends_with(".ghe.com") => web.replacen("://", "://token.actions.", 1),
            web => format!("{web}/_services/token"),
        });
        Self {
            url,
            client,
            keys: Mutex::new(Keys {
                set: JwkSet { keys: Vec::new() },
                read_at: None,
                read_failed: false,
            }),
        }
    }

    /// Checks a job's token, and tells where the job runs.
    ///
    /// The inner error says why the token is refused; the outer one, that the issuer did not answer.
    pub fn verify(&self, token: &str, audience: &str) -> anyhow::Result<Result<Workflow, String>> {
        let Some(id) = jsonwebtoken::decode_header(token)
            .ok()
            .and_then(|header| header.kid)
        else {
            return Ok(Err("it is no signed token".to_owned()));
        };
        let Some(key) = self.key(&id)? else {
            return Ok(Err(format!("{} did not sign it", self.url)));
        };
        let mut validation = Validation::new(Algorithm::RS256);
        validation.set_audience(&[audience]);
        validation.set_issuer(&[&self.url]);
        validation.set_required_spec_claims(&["exp", "aud", "iss"]);
        validation.validate_nbf = true;
        let claims = match jsonwebtoken::decode::<Claims>(token, &key, &validation) {
            Ok(token) => token.claims,
            Err(error) => {
                use jsonwebtoken::errors::ErrorKind;
                return Ok(Err(match error.kind() {
                    ErrorKind::InvalidAudience => format!("its audience is not {audience}"),
                    ErrorKind::InvalidIssuer => format!("its issuer is not {}", self.url),
                    ErrorKind::ExpiredSignature | ErrorKind::ImmatureSignature => {
                        "it has expired, or is not valid yet".to_owned()
                    }
                    _ => "its signature or claims are wrong".to_owned(),
                }));
            }
        };
        let number = |value: &Value| value.as_i64().or_else(|| value.as_str()?.parse().ok());
        let ids = number(&claims.repository_id).zip(number(&claims.repository_owner_id));
        Ok(ids
            .map(|(id, owner_id)| Workflow {
                repository: claims.repository,
                repository_id: RepoId(id),
                owner_id,
                reference: claims.reference,
            })
            .ok_or_else(|| "it names no repository".to_owned()))
    }

    fn key(&self, id: &str) -> anyhow::Result<Option<DecodingKey>> {
        let mut keys = self.keys.lock();
        let life = keys.set.find(id).map_or(LEAST_PAUSE, |_| KEY_LIFE);
        if keys.read_at.is_none_or(|read_at| read_at.elapsed() >= life) {
            let read = self.read_keys();
            keys.read_at = Some(Instant::now());
            keys.read_failed = read.is_err();
            keys.set = read.with_context(|| format!("cannot read the keys of {}", self.url))?;
        }
        let key = keys.set.find(id);
        // The token may be good, so its sender must not be told that it is forged.
        anyhow::ensure!(
            key.is_some() || !keys.read_failed,
            "cannot read the keys of {}",
            self.url
        );
        Ok(key.and_then(|key| DecodingKey::from_jwk(key).ok()))
    }

    fn read_keys(&self) -> anyhow::Result<JwkSet> {
        let get = |url: &str| self.client.send(&Method::GET, url, None, None)?.success();
        let description: Value =
            get(&format!("{}/.well-known/openid-configuration", self.url))?.json()?;
        get(description["jwks_uri"].as_str().context("it names none")?)?.json()
    }
}
