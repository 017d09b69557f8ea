//! A server's life: it opens the database, runs set-up if there is no App, serves, and stops.

use std::net::TcpListener;
use std::path::Path;
use std::sync::Arc;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;

use super::engine::Engine;
use super::settings::{self, Secrets, ServerSettings};
use super::{alerts, http, worker};
use crate::base::failure::NeedsPerson;
use crate::store::Store;

/// What SIGINT and SIGTERM have asked for.
struct Shutdown {
    /// The first signal: take no new work, and let runs and requests finish.
    stop: CancellationToken,
    /// The second signal: wait no longer.
    abort: CancellationToken,
}

/// Runs the server until a signal stops it. `config` is its settings file.
pub async fn serve(config: Option<&Path>) -> anyhow::Result<()> {
    let shutdown = watch_signals()?;
    let (mut settings, mut secrets) = settings::load(config)?;
    let opening = Store::open(&settings.data_dir, settings.database.as_ref());
    let Some(store) = shutdown.stop.run_until_cancelled(opening).await else {
        return Ok(());
    };
    let store = store?;
    let listener = TcpListener::bind(settings.listen).map_err(|error| {
        NeedsPerson::new(
            format!("cannot listen on {}: {error}", settings.listen),
            "set `listen` or ARNSYNC_LISTEN to a free address",
        )
    })?;
    if settings.github.app_id.is_none() {
        http::set_up(&listener, &settings, &secrets, &shutdown.stop).await?;
        (settings, secrets) = settings::load(config)?;
    }
    if !shutdown.stop.is_cancelled() {
        run_app(&listener, settings, secrets, store.clone(), &shutdown).await?;
    }
    store.close().await;
    tracing::info!("stopped");
    Ok(())
}

/// Answers requests and runs jobs, side by side.
async fn run_app(
    listener: &TcpListener,
    settings: ServerSettings,
    secrets: Secrets,
    store: Store,
    Shutdown { stop, abort }: &Shutdown,
) -> anyhow::Result<()> {
    let engine = Arc::new(Engine::new(settings, &secrets, store)?);
    engine.store.wake_all().await?;
    for warning in &engine.settings.stored.overridden {
        tracing::warn!("{warning}");
    }
    if secrets.webhook.is_empty() {
        tracing::warn!(
            "ARNSYNC_WEBHOOK_SECRET is not set, so webhooks are refused and only the refresh \
             finds changes"
        );
    }
    if secrets.api_token.is_none() && secrets.read_token.is_none() {
        match secrets.client_secret {
            Some(_) => tracing::info!("ARNSYNC_API_TOKEN is not set, so no token opens the API"),
            None => {
                tracing::warn!(
                    "ARNSYNC_API_TOKEN is not set, so the dashboard and the API are closed"
                );
            }
        }
    }
    let receivers = secrets.receivers.clone();
    let alerts = abort.run_until_cancelled(alerts::deliver(&engine, &receivers, stop));
    let requests = async {
        let serving = http::serve(listener, engine.clone(), secrets, stop);
        let served = abort.run_until_cancelled(serving).await;
        stop.cancel();
        served.unwrap_or(Ok(()))
    };
    let (served, (), _) = tokio::join!(requests, worker::work(&engine, stop, abort), alerts);
    served
}

fn watch_signals() -> std::io::Result<Shutdown> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let shutdown = Shutdown {
        stop: CancellationToken::new(),
        abort: CancellationToken::new(),
    };
    let steps = [shutdown.stop.clone(), shutdown.abort.clone()];
    tokio::spawn(async move {
        for step in steps {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            tracing::info!("stopping");
            step.cancel();
        }
    });
    Ok(shutdown)
}
