//! Events from GitHub and from AWS. Each is stored before it is acknowledged.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::json;

use super::auth;
use super::body::{parse_json, read_body};
use super::error::HttpError;
use super::intake::IncomingEvent;
use super::state::{AppState, Shared};
use crate::base::arn::{AccountId, Region};
use crate::catalog::{self, Scope};
use crate::github::webhook::{self, Event};

const MAX_AWS_EVENT_BYTES: usize = 1 << 20;

/// What became of a genuine event.
enum Receipt {
    Queued,
    Ignored(&'static str),
}

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route(
            "/webhooks/github",
            post(
                async |State(server): Shared, headers: HeaderMap, body: Body| {
                    answer(&server, "github", github(&server, &headers, body).await)
                },
            ),
        )
        .route(
            "/webhooks/aws",
            post(async |State(server): Shared, request: Parts, body: Body| {
                answer(&server, "aws", aws(&server, &request, body).await)
            }),
        )
}

/// Turns an event's fate into the response, and counts it.
fn answer(
    server: &AppState,
    source: &'static str,
    receipt: Result<Receipt, HttpError>,
) -> Response {
    let (result, response) = match receipt {
        Ok(Receipt::Queued) => (
            "queued",
            (StatusCode::ACCEPTED, Json(json!({"status": "queued"}))).into_response(),
        ),
        Ok(Receipt::Ignored(reason)) => (
            "ignored",
            Json(json!({"status": "ignored", "reason": reason})).into_response(),
        ),
        Err(error) => {
            tracing::debug!(source, reason = error.error, "refused a webhook");
            (
                if error.status.is_server_error() {
                    "failed"
                } else {
                    "refused"
                },
                error.into_response(),
            )
        }
    };
    server.engine.metrics.record_webhook(source, result);
    response
}

async fn github(server: &AppState, headers: &HeaderMap, body: Body) -> Result<Receipt, HttpError> {
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    if server.secrets.webhook.is_empty() {
        return Err(auth::closed("ARNSYNC_WEBHOOK_SECRET"));
    }
    let signature = header("x-hub-signature-256").ok_or_else(|| {
        HttpError::unauthorized("there is no X-Hub-Signature-256; give the App a webhook secret")
    })?;
    let mut body = server
        .unverified_bodies
        .read(body, webhook::MAX_BYTES)
        .await?;
    if !webhook::verify(&server.secrets.webhook, signature, &body) {
        return Err(HttpError::unauthorized(
            "the signature is wrong; the App's webhook secret must be the server's \
             ARNSYNC_WEBHOOK_SECRET",
        ));
    }
    let name =
        header("x-github-event").ok_or_else(|| HttpError::bad("there is no X-GitHub-Event"))?;
    if header(header::CONTENT_TYPE.as_str())
        .is_some_and(|kind| kind.starts_with("application/x-www-form-urlencoded"))
        && body.starts_with(b"payload=")
    {
        body = url::form_urlencoded::parse(&body)
            .next()
            .map(|(_, payload)| payload.into_owned())
            .unwrap_or_default()
            .into();
    }
    let event = webhook::parse(name, &body, |login| server.engine.app.is_own_account(login));
    let Some(event) =
        event.map_err(|error| HttpError::bad(format!("this is no `{name}` event: {error}")))?
    else {
        return Ok(Receipt::Ignored("this event calls for nothing"));
    };
    let granted = match &event {
        Event::Repository(found, _) => server
            .engine
            .settings
            .grants
            .cover(&found.name, found.owner_id),
        Event::Installations => true,
    };
    // Also without a grant, since a repository that had one may have been renamed out of it.
    server.intake.store(IncomingEvent::GitHub(event)).await?;
    Ok(if granted {
        Receipt::Queued
    } else {
        Receipt::Ignored("this repository has no grant")
    })
}

/// An EventBridge event. It only says where to look.
#[derive(Deserialize)]
struct AwsEvent {
    account: AccountId,
    region: Region,
    source: String,
    #[serde(default)]
    detail: serde_json::Value,
}

async fn aws(server: &AppState, request: &Parts, body: Body) -> Result<Receipt, HttpError> {
    let token = server
        .secrets
        .aws_events_token
        .as_ref()
        .map(|token| ((), token));
    auth::require(
        server,
        request,
        token.as_slice(),
        "ARNSYNC_AWS_EVENTS_TOKEN",
    )?;
    let event: AwsEvent = parse_json(&read_body(body, MAX_AWS_EVENT_BYTES).await?)?;
    let scope = catalog::event_scope(&event.source, event.detail["eventName"].as_str());
    if scope.is_none() || event.detail["errorCode"].is_string() {
        return Ok(Receipt::Ignored(
            "this event changes nothing that a lookup gives",
        ));
    }
    let region = (scope == Some(Scope::Regional)).then_some(event.region);
    server
        .intake
        .store(IncomingEvent::Aws(event.account, region))
        .await?;
    Ok(Receipt::Queued)
}
