//! Sessions of the dashboard. The browser keeps a random cookie, and the database a row that is of no
//! use without it.

use std::sync::Arc;
use std::time::Duration;

use anyhow::anyhow;
use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::digest::{Digest, SHA256, digest};
use aws_lc_rs::hmac;
use axum::http::{HeaderMap, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};
use tokio::time::Instant;

use super::auth::{self, TokenKind, random_token, same};
use super::error::HttpError;
use super::state::{AppState, blocking};
use crate::github::{Refusal, UserToken};
use crate::store::{Access, SessionId, StoredSession};

pub const COOKIE: &str = "arnsync_session";
/// A person's session ends earlier if their GitHub token does, which is after 8 hours.
pub const LIFE: Duration = Duration::from_secs(12 * 3600);
/// How long a person keeps their access while GitHub cannot confirm it. The dashboard is needed most
/// during an outage.
const GRACE: Duration = Duration::from_secs(10 * 60);
/// How long a request waits for GitHub to confirm it. The check itself goes on.
const CHECK_PATIENCE: Duration = Duration::from_secs(5);
const PAUSE_BETWEEN_CHECKS: Duration = Duration::from_secs(20);

/// Who has signed in.
pub enum Identity {
    Token(TokenKind),
    Person { login: String, access: Access },
}

/// The secret in a browser's cookie. Everything else about a session is derived from it.
pub struct SessionKey(String);

/// The value of a request's cookie.
pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let lines = headers.get_all(header::COOKIE).iter();
    let mut pairs = lines.flat_map(|line| line.to_str().unwrap_or_default().split(';'));
    pairs.find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

impl SessionKey {
    pub fn of(headers: &HeaderMap) -> Option<Self> {
        cookie(headers, COOKIE).map(|value| Self(value.to_owned()))
    }

    pub fn cookie_value(&self) -> &str {
        &self.0
    }

    pub fn id(&self) -> SessionId {
        SessionId(hex::encode(self.derive("id")))
    }

    /// Goes in each form; another site cannot know it.
    pub fn form_token(&self) -> String {
        hex::encode(self.derive("form"))
    }

    fn derive(&self, purpose: &str) -> Digest {
        digest(&SHA256, format!("{purpose} {}", self.0).as_bytes())
    }

    /// Ties the session to one of the server's tokens, so that a new token ends it.
    fn signed_with(&self, token: &SecretString) -> String {
        let key = hmac::Key::new(hmac::HMAC_SHA256, token.expose_secret().as_bytes());
        hex::encode(hmac::sign(&key, self.0.as_bytes()))
    }

    /// Each key encrypts one text, once, so its nonce may be fixed.
    fn cipher(&self) -> Option<(LessSafeKey, Nonce)> {
        let key = UnboundKey::new(&AES_256_GCM, self.derive("cipher").as_ref()).ok()?;
        Some((LessSafeKey::new(key), Nonce::assume_unique_for_key([0; 12])))
    }

    fn encrypt(&self, secret: &SecretString) -> Option<String> {
        let (key, nonce) = self.cipher()?;
        let mut bytes = secret.expose_secret().as_bytes().to_vec();
        key.seal_in_place_append_tag(nonce, Aad::empty(), &mut bytes)
            .ok()?;
        Some(hex::encode(bytes))
    }

    fn decrypt(&self, text: &str) -> Option<SecretString> {
        let (key, nonce) = self.cipher()?;
        let mut bytes = hex::decode(text).ok()?;
        let plain = key.open_in_place(nonce, Aad::empty(), &mut bytes).ok()?;
        Some(str::from_utf8(plain).ok()?.into())
    }
}

/// Starts a session for whoever has sent one of the server's tokens.
pub async fn start_with_token(
    server: &AppState,
    token: &SecretString,
) -> anyhow::Result<SessionKey> {
    let key = SessionKey(random_token()?);
    let session = StoredSession {
        login: None,
        credential: key.signed_with(token),
        access: Access::default(),
        age_of_access: Duration::ZERO,
    };
    server
        .engine
        .store
        .add_session(&key.id(), &session, LIFE)
        .await?;
    Ok(key)
}

/// Starts a session for a person whom GitHub has identified. One who could see nothing gets none.
pub async fn start_for_person(
    server: &AppState,
    token: UserToken,
) -> Result<SessionKey, HttpError> {
    let client = server.engine.app.client.clone();
    let secret = token.secret.clone();
    let login = blocking(move || client.user_login(&secret)).await?;
    let access = ask_github(server, token.secret.clone()).await?;
    if access.readable.is_empty() {
        return Err(HttpError::forbidden(format!(
            "`{login}` has no access to any repository that the App is installed on. Ask for read \
             access. If your organisation uses single sign-on, start that session on GitHub first"
        )));
    }
    let key = SessionKey(random_token()?);
    let credential = key.encrypt(&token.secret);
    let session = StoredSession {
        login: Some(login),
        credential: credential.ok_or_else(|| anyhow!("cannot encrypt a token"))?,
        access,
        age_of_access: Duration::ZERO,
    };
    let life = token.life.map_or(LIFE, |life| life.min(LIFE));
    server
        .engine
        .store
        .add_session(&key.id(), &session, life)
        .await?;
    Ok(key)
}

/// Says whose session this is, or `None` if it has ended. A person's access is checked again when due.
pub async fn identify(
    server: &Arc<AppState>,
    key: &SessionKey,
) -> Result<Option<Identity>, HttpError> {
    let store = &server.engine.store;
    let id = key.id();
    let Some(mut session) = store.session(&id).await? else {
        return Ok(None);
    };
    let Some(login) = session.login.take() else {
        let mut tokens = auth::tokens(server).into_iter();
        let found = tokens.find(|(_, token)| same(&key.signed_with(token), &session.credential));
        return Ok(found.map(|(kind, _)| Identity::Token(kind)));
    };
    // Taking the client secret away turns this kind of sign-in off.
    let token = key.decrypt(&session.credential);
    let Some(token) = token.filter(|_| server.secrets.client_secret.is_some()) else {
        return Ok(None);
    };
    let interval = server.engine.settings.github.recheck_access();
    let pause = interval.min(PAUSE_BETWEEN_CHECKS);
    let deadline = Instant::now() + CHECK_PATIENCE;
    if session.age_of_access >= interval && store.claim_access_check(&id, pause).await? {
        let check = tokio::spawn(check_again(server.clone(), id.clone(), token));
        let _ = tokio::time::timeout_at(deadline, check).await;
    }
    while session.age_of_access >= interval {
        match store.session(&id).await? {
            Some(checked) => session = checked,
            None => return Ok(None),
        }
        // With access that is too old to use, a request also waits for a check that another has begun.
        if session.age_of_access <= interval + GRACE || Instant::now() >= deadline {
            break;
        }
        tokio::time::sleep(CHECK_PATIENCE / 25).await;
    }
    if session.age_of_access > interval + GRACE {
        return Err(HttpError::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "GitHub has not confirmed which repositories you may see; try again in a moment",
        ));
    }
    let access = session.access;
    Ok(Some(Identity::Person { login, access }))
}

/// Stores what the person may do now, or ends the session if they have revoked the App.
async fn check_again(server: Arc<AppState>, id: SessionId, token: SecretString) {
    let store = &server.engine.store;
    let checked = match ask_github(&server, token).await {
        Ok(access) => store.put_access(&id, &access).await,
        Err(error) if Refusal::of(&error, 401).is_some() => store.end_session(&id).await,
        Err(error) => Err(error),
    };
    if let Err(error) = checked {
        tracing::warn!(
            error = format!("{error:#}"),
            "cannot check a person's access"
        );
    }
}

async fn ask_github(server: &AppState, token: SecretString) -> anyhow::Result<Access> {
    let client = server.engine.app.client.clone();
    let repositories = blocking(move || client.user_repositories(&token)).await?;
    let writable = repositories.iter().filter(|found| found.is_writable);
    Ok(Access {
        readable: repositories.iter().map(|found| found.id).collect(),
        writable: writable.map(|found| found.id).collect(),
    })
}
