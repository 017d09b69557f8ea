//! Who is calling: the holder of a token, or a GitHub Actions job.

use std::sync::Arc;

use aws_lc_rs::digest::{SHA256, digest};
use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use secrecy::{ExposeSecret, SecretString};

use super::error::HttpError;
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

/// Demands `secret` as the bearer token. `variable` is where it comes from, for the message.
pub fn require(
    headers: &HeaderMap,
    secret: Option<&SecretString>,
    variable: &str,
) -> Result<(), HttpError> {
    match (secret, bearer(headers)) {
        (None, _) => Err(closed(variable)),
        (Some(secret), Some(token)) if same(secret.expose_secret(), token) => Ok(()),
        _ => Err(HttpError::unauthorized(format!(
            "send the server's {variable} as `Authorization: Bearer TOKEN`"
        ))),
    }
}

/// The answer of a route whose secret is not set.
pub fn closed(variable: &str) -> HttpError {
    HttpError::new(
        StatusCode::FORBIDDEN,
        format!("this is closed, because the server has no {variable}"),
    )
}

/// The holder of the API token.
pub struct Operator;

impl FromRequestParts<Arc<AppState>> for Operator {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<AppState>,
    ) -> Result<Self, HttpError> {
        require(
            &parts.headers,
            server.secrets.api_token.as_ref(),
            "ARNSYNC_API_TOKEN",
        )
        .map(|()| Self)
    }
}

/// Whoever may dispatch: the holder of the API token, or a GitHub Actions job.
pub enum Caller {
    Operator,
    Job(Workflow),
}

impl Caller {
    /// What a dispatch keeps, to know its caller again.
    pub fn name(&self) -> String {
        match self {
            Self::Operator => "token".to_owned(),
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
        let Err(error) = Operator::from_request_parts(parts, server).await else {
            return Ok(Self::Operator);
        };
        let token = bearer(&parts.headers)
            .filter(|token| token.split('.').count() == 3)
            .ok_or(error)?
            .to_owned();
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
