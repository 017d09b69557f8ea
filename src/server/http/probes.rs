//! The open routes for probes and Prometheus. They name no repository.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::header;
use axum::response::IntoResponse;
use axum::routing::get;

use super::error::Refused;
use super::{Server, Shared};
use crate::proposal::outcome::Status;
use crate::server::worker::Engine;

pub fn routes() -> Router<Arc<Server>> {
    Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
}

async fn ready(State(server): Shared) -> Result<&'static str, Refused> {
    server.engine.store.ping().await?;
    Ok("ok\n")
}

async fn metrics(State(server): Shared) -> Result<impl IntoResponse, Refused> {
    measure(&server.engine).await?;
    let text = server
        .engine
        .metrics
        .encode()
        .map_err(anyhow::Error::from)?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    ))
}

async fn measure(
    Engine {
        store,
        metrics,
        app,
        ..
    }: &Engine,
) -> anyhow::Result<()> {
    let (backlog, tally, repositories) = (
        store.backlog().await?,
        store.tally().await?,
        store.repositories().await?,
    );
    metrics
        .queue_jobs
        .get_or_create(&[("state", "due")])
        .set(backlog.due);
    metrics
        .queue_jobs
        .get_or_create(&[("state", "running")])
        .set(backlog.running);
    metrics.queue_age.set(backlog.age.as_secs_f64());
    for (status, word, _) in Status::ALL {
        metrics
            .environments
            .get_or_create(&[("status", word)])
            .set(tally.environments.get(&status).copied().unwrap_or(0));
    }
    metrics.dead_ids.set(tally.dead_ids);
    metrics.troubled_repositories.set(
        repositories
            .iter()
            .filter(|repository| repository.problem.is_some())
            .count()
            .try_into()?,
    );
    if let Some(remaining) = app.headroom() {
        metrics
            .rate_limit
            .get_or_create(&[("resource", "core")])
            .set(remaining);
    }
    Ok(())
}
