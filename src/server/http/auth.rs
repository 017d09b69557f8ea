//! Who is calling: the holder of a token, or a GitHub Actions job.

use std::sync::Arc;
use std::time::Instant;

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};

use super::error::HttpError;
use super::guesses::ClientKey;
use super::state::{AppState, blocking};
use crate::github::Workflow;

/// Compares two secrets, in a time that does not depend on where they differ.
pub fn same(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| digest(&SHA256, text.as_bytes()));
    aws_lc_rs::constant_time::verify_slices_are_equal(a.as_ref(), b.as_ref()).is_ok()
}

pub fn random_token() -> anyhow::Result<String> {
    let mut bytes = [0; 24];
    aws_lc_rs::rand::fill(&mut bytes)
        .map_err(|_| anyhow::anyhow!("the system gives no random numbers"))?;
    Ok(hex::encode(bytes))
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get(header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

/// Which of the server's tokens a caller holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TokenKind {
    Api,
    ReadOnly,
}

/// The tokens that open the API and the dashboard.
pub fn tokens(server: &AppState) -> Vec<(TokenKind, &SecretString)> {
    let api = server.secrets.api_token.iter();
    let read_only = server.secrets.read_token.iter();
    let api = api.map(|token| (TokenKind::Api, token));
    api.chain(read_only.map(|token| (TokenKind::ReadOnly, token)))
        .collect()
}

/// Finds the secret that `token` equals. Every comparison with a caller's token comes through here, so
/// that every wrong one is counted.
pub fn find_secret<T: Copy>(
    server: &AppState,
    request: &Parts,
    token: &str,
    secrets: &[(T, &SecretString)],
) -> Result<Option<T>, HttpError> {
    // Each job has another OIDC token, and those are no guesses.
    let mut texts = secrets.iter().map(|(_, secret)| secret.expose_secret());
    if is_jwt(token) && !texts.any(is_jwt) {
        return Ok(None);
    }
    let compare = || {
        let mut secrets = secrets.iter();
        let found = secrets.find(|(_, secret)| same(secret.expose_secret(), token));
        found.map(|(kind, _)| *kind)
    };
    let client = ClientKey::of(request);
    server
        .guesses
        .judge(&client, token, Instant::now(), compare)
}

fn is_jwt(token: &str) -> bool {
    token.split('.').count() == 3
}

/// Demands one of `secrets` as the bearer token. `variable` is where they come from, for the message.
pub fn require<T: Copy>(
    server: &AppState,
    request: &Parts,
    secrets: &[(T, &SecretString)],
    variable: &str,
) -> Result<T, HttpError> {
    if secrets.is_empty() {
        return Err(closed(variable));
    }
    let found = match bearer(&request.headers) {
        Some(token) => find_secret(server, request, token, secrets)?,
        None => None,
    };
    found.ok_or_else(|| {
        HttpError::unauthorized(format!(
            "send the server's {variable} as `Authorization: Bearer TOKEN`"
        ))
    })
}

/// Demands the API token or the read-only token.
pub fn require_token(server: &AppState, request: &Parts) -> Result<TokenKind, HttpError> {
    require(server, request, &tokens(server), "ARNSYNC_API_TOKEN")
}

/// The answer of a route whose secret is not set.
pub fn closed(variable: &str) -> HttpError {
    HttpError::new(
        StatusCode::FORBIDDEN,
        format!("this is closed, because the server has no {variable}"),
    )
}

/// A program that calls: the holder of a token, or a GitHub Actions job.
pub enum Caller {
    Token(TokenKind),
    Job(Workflow),
}

impl Caller {
    /// What a dispatch keeps, to know its caller again.
    pub fn name(&self) -> String {
        match self {
            Self::Token(_) => "token".to_owned(),
            Self::Job(job) => format!("repository {}", job.repository_id),
        }
    }
}

impl FromRequestParts<Arc<AppState>> for Caller {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<AppState>,
    ) -> Result<Self, HttpError> {
        let error = match require_token(server, parts) {
            Ok(kind) => return Ok(Self::Token(kind)),
            Err(error) => error,
        };
        let token = bearer(&parts.headers).filter(|token| is_jwt(token));
        let token = token.ok_or(error)?.to_owned();
        // The audience is this server's own address, so that a token is good for no other.
        let audience = server
            .engine
            .settings
            .public_url
            .clone()
            .ok_or_else(|| closed("`publicUrl`, which is the audience of OIDC tokens"))?;
        let server = server.clone();
        let verdict = blocking(move || server.issuer.verify(&token, &audience.0)).await?;
        verdict.map(Self::Job).map_err(|reason| {
            HttpError::unauthorized(format!("the OIDC token is refused: {reason}"))
        })
    }
}
