//! The open routes for probes and Prometheus. Without a token they name no repository.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use strum::VariantArray;

use super::auth;
use super::error::HttpError;
use super::state::{AppState, Shared, blocking};
use crate::proposal::outcome::Status;
use crate::server::engine::Engine;
use crate::server::metrics::named_series;
use crate::store::EnvironmentFilter;
use crate::watch::IdState;

/// How much the data folder must still take for the server to be ready.
const DISK_TEST_BYTES: usize = 256 << 10;
const DISK_DEADLINE: Duration = Duration::from_secs(5);

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/healthz", get(alive))
        .route("/readyz", get(ready))
        .route("/metrics", get(metrics))
}

/// `/healthz` fails only for what a restart mends.
async fn alive(State(server): Shared) -> Result<&'static str, HttpError> {
    let engine = &server.engine;
    if let Some(problem) = engine.health.stuck(Instant::now()) {
        return Err(unavailable(problem));
    }
    let store = engine.store.clone();
    if on_disk(move || Ok(store.file_is_gone())).await? {
        return Err(unavailable(
            "the SQLite file was deleted or replaced; restart the server",
        ));
    }
    Ok("ok\n")
}

/// `/readyz` also fails while the server could not keep or do the work that it accepts.
async fn ready(State(server): Shared) -> Result<&'static str, HttpError> {
    alive(State(server.clone())).await?;
    let engine = &server.engine;
    let data_dir = engine.settings.data_dir.clone();
    on_disk(move || write_test_file(&data_dir)).await?;
    if engine.health.queue_failing.load(Ordering::Relaxed) {
        return Err(unavailable(
            "the workers cannot use the database; the log says why",
        ));
    }
    engine.store.ping().await?;
    Ok("ok\n")
}

fn write_test_file(folder: &Path) -> std::io::Result<()> {
    tempfile::tempfile_in(folder)?.write_all(&vec![b'x'; DISK_TEST_BYTES])
}

/// Runs a test of the data folder. A volume that hangs fails it too.
async fn on_disk<T: Send + 'static>(
    test: impl FnOnce() -> std::io::Result<T> + Send + 'static,
) -> Result<T, HttpError> {
    let tested = tokio::time::timeout(DISK_DEADLINE, blocking(|| Ok(test()))).await;
    let tested = tested.map_err(|_| unavailable("the data folder does not answer"))??;
    // Only the error's kind is told, since its text may hold a path.
    tested.map_err(|error| {
        unavailable(&format!(
            "cannot write in the data folder: {}",
            error.kind()
        ))
    })
}

fn unavailable(problem: &str) -> HttpError {
    HttpError::new(StatusCode::SERVICE_UNAVAILABLE, problem)
}

async fn metrics(State(server): Shared, request: Parts) -> Result<impl IntoResponse, HttpError> {
    measure(&server.engine).await?;
    // Some scrapers send every target a token of their own, so a wrong one still gets the open series.
    let mut named = None;
    if auth::require_token(&server, &request).is_ok() {
        let store = &server.engine.store;
        let all = EnvironmentFilter::default();
        let environments = store.environments(&all, 0, u32::MAX).await?;
        named = Some(named_series(&store.repositories().await?, &environments));
    }
    let text = server
        .engine
        .metrics
        .encode(named.as_ref())
        .map_err(anyhow::Error::from)?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    ))
}

/// Sets the gauges from the database.
async fn measure(
    Engine {
        store,
        metrics,
        app,
        ..
    }: &Engine,
) -> anyhow::Result<()> {
    let backlog = store.backlog().await?;
    let counts = store.status_counts("").await?;
    let repositories = store.repositories().await?;
    metrics
        .queue_jobs
        .get_or_create(&[("state", "due")])
        .set(backlog.due);
    metrics
        .queue_jobs
        .get_or_create(&[("state", "running")])
        .set(backlog.running);
    metrics.queue_age.set(backlog.age.as_secs_f64());
    for &status in <Status as strum::VariantArray>::VARIANTS {
        let word = status.word();
        metrics
            .environments
            .get_or_create(&[("status", word)])
            .set(counts.environments.get(&status).copied().unwrap_or(0));
    }
    metrics.queued_alerts.set(store.queued_alerts().await?);
    metrics.dead_ids.set(counts.dead_ids);
    let ids = &counts.ids;
    for state in IdState::VARIANTS {
        let gauge = metrics.ids.get_or_create(&[("state", state.word())]);
        gauge.set(ids.in_state(*state).try_into()?);
    }
    for (coverage, count) in [
        ("kept", ids.kept),
        ("watched", ids.watched),
        ("unchecked", ids.in_state(IdState::Unchecked)),
    ] {
        let gauge = metrics.id_coverage.get_or_create(&[("coverage", coverage)]);
        gauge.set(count.try_into()?);
    }
    metrics
        .unsearched_files
        .set(ids.unsearched_files.try_into()?);
    metrics
        .unexamined_environments
        .set(counts.unexamined.try_into()?);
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
