//! Signing a person in through the App, and asking which of its repositories they can reach.

use std::time::Duration;

use anyhow::{Context, anyhow};
use aws_lc_rs::digest::{SHA256, digest};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use http::Method;
use http::header::ACCEPT;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::app::Installation;
use super::client::{Client, Refusal};
use crate::base::names::RepoId;
use crate::base::text;

/// One person's way through GitHub's web application flow.
pub struct Authorization<'a> {
    pub client_id: &'a str,
    pub redirect_uri: &'a str,
    /// The PKCE secret. It stays in the browser's cookie, so a stolen code is of no use.
    pub verifier: &'a str,
}

/// A token that acts for a person, and reaches only what both they and the App can.
pub struct UserToken {
    pub secret: SecretString,
    /// `None` if the App has turned expiry off.
    pub life: Option<Duration>,
}

/// A repository of the App that a person can read.
pub struct UserRepository {
    pub id: RepoId,
    pub is_writable: bool,
}

impl Client {
    /// The page on which GitHub asks the person to agree.
    pub fn authorize_url(&self, authorization: &Authorization, state: &str) -> String {
        let challenge = digest(&SHA256, authorization.verifier.as_bytes());
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("client_id", authorization.client_id)
            .append_pair("redirect_uri", authorization.redirect_uri)
            .append_pair("state", state)
            .append_pair("code_challenge", &BASE64_URL_SAFE_NO_PAD.encode(challenge))
            .append_pair("code_challenge_method", "S256")
            .finish();
        format!("{}/login/oauth/authorize?{query}", self.urls.web)
    }

    /// Exchanges the code that the browser came back with. This call is not part of the REST API, and
    /// reports a refusal with status 200.
    pub async fn exchange_code(
        &self,
        authorization: &Authorization<'_>,
        client_secret: &SecretString,
        code: &str,
    ) -> anyhow::Result<UserToken> {
        #[derive(Deserialize)]
        struct Answer {
            access_token: Option<String>,
            expires_in: Option<u64>,
            error: Option<String>,
        }
        let request = self
            .http
            .client
            .post(format!("{}/login/oauth/access_token", self.urls.web))
            .header(ACCEPT, "application/json")
            .timeout(self.http.timeout)
            .form(&[
                ("client_id", authorization.client_id),
                ("client_secret", client_secret.expose_secret()),
                ("redirect_uri", authorization.redirect_uri),
                ("code_verifier", authorization.verifier),
                ("code", code),
            ]);
        let response = request.send().await.context("GitHub did not answer")?;
        let status = response.status();
        // serde would quote the value that it stumbled over, which may be the token.
        let answer: Answer = response
            .json()
            .await
            .map_err(|_| anyhow!("GitHub answered {status}, without a token"))?;
        let reason = answer.error.unwrap_or_default();
        let secret = answer.access_token.ok_or_else(|| Refusal {
            status: status.as_u16(),
            message: text::truncate(&reason, 100).into_owned(),
        })?;
        Ok(UserToken {
            secret: secret.into(),
            life: answer.expires_in.map(Duration::from_secs),
        })
    }

    pub fn user_login(&self, token: &SecretString) -> anyhow::Result<String> {
        #[derive(Deserialize)]
        struct User {
            login: String,
        }
        let answer = self.send(&Method::GET, "/user", Some(token), None)?;
        Ok(answer.success()?.json::<User>()?.login)
    }

    /// Lists the App's repositories that the person was given access to. Being public is not enough.
    /// A token that was revoked or has expired gives a [`Refusal`] with status 401.
    pub fn user_repositories(&self, token: &SecretString) -> anyhow::Result<Vec<UserRepository>> {
        #[derive(Deserialize)]
        struct Installations {
            installations: Vec<Installation>,
        }
        #[derive(Deserialize)]
        struct Repositories {
            repositories: Vec<Repository>,
        }
        #[derive(Deserialize)]
        struct Repository {
            id: RepoId,
            permissions: Option<Permissions>,
        }
        #[derive(Deserialize)]
        struct Permissions {
            push: bool,
        }
        let pages: Vec<Installations> = self.user_pages("/user/installations", token)?;
        let installations = pages.into_iter().flat_map(|page| page.installations);
        let mut found = Vec::new();
        for installation in installations.filter(|it| it.suspended_at.is_none()) {
            let path = format!("/user/installations/{}/repositories", installation.id);
            let pages: Vec<Repositories> = match self.user_pages(&path, token) {
                Err(error) if shuts_out(&error) => continue,
                pages => pages?,
            };
            let repositories = pages.into_iter().flat_map(|page| page.repositories);
            found.extend(repositories.map(|repository| UserRepository {
                id: repository.id,
                is_writable: repository.permissions.is_some_and(|may| may.push),
            }));
        }
        Ok(found)
    }

    fn user_pages<T: DeserializeOwned>(
        &self,
        path: &str,
        token: &SecretString,
    ) -> anyhow::Result<Vec<T>> {
        self.pages(&format!("{path}?per_page=100"), |path| {
            self.send(&Method::GET, path, Some(token), None)?.success()
        })
    }
}

/// Whether one organisation refuses the person, as its IP allow list may. The others are not affected.
fn shuts_out(error: &anyhow::Error) -> bool {
    let refusal = Refusal::of(error, 403).or(Refusal::of(error, 404));
    refusal.is_some_and(|refusal| !refusal.message.to_lowercase().contains("rate limit"))
}
