//! The HTTP side of `arnsync serve`: webhooks, the API, the dashboard and set-up.

mod api;
mod auth;
mod error;
mod intake;
mod pages;
mod probes;
mod setup;
mod webhooks;

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use axum::http::{HeaderValue, header};
use axum::response::Response;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use crate::config::{Secrets, ServerSettings};
use crate::github::{App, Client, Issuer};
use crate::server::worker::{self, Engine};
use crate::store::Store;
pub use api::openapi;
pub use setup::set_up;

/// How long open requests may go on after the signal to stop.
const DRAIN: Duration = Duration::from_secs(10);

struct Server {
    engine: Arc<Engine>,
    secrets: Secrets,
    intake: intake::Intake,
    issuer: Issuer,
    /// Limits the memory that large bodies take before their signature is known.
    large_bodies: tokio::sync::Semaphore,
}

type Shared = axum::extract::State<Arc<Server>>;

/// Serves and works until `stop`. Runs that are then under way may finish, until `abort`.
pub async fn serve(
    listener: &TcpListener,
    settings: ServerSettings,
    secrets: Secrets,
    store: Store,
    stop: CancellationToken,
    abort: CancellationToken,
) -> anyhow::Result<()> {
    let github = &settings.github;
    let client = Client::new(github.urls(), Handle::current())?;
    let (id, key) = github
        .app_id
        .zip(secrets.private_key.as_ref())
        .context("there is no App")?;
    let app = App::new(client.clone(), id, key, github.write_interval())?;
    let issuer = Issuer::new(client, github.oidc_issuer.clone().map(|url| url.0));
    store.wake_all().await?;
    if secrets.webhook.is_empty() {
        tracing::warn!(
            "ARNSYNC_WEBHOOK_SECRET is not set, so webhooks are refused and only the refresh \
             finds changes"
        );
    }
    if secrets.api_token.is_none() {
        tracing::warn!("ARNSYNC_API_TOKEN is not set, so the dashboard and the API are closed");
    }

    let engine = Arc::new(Engine::new(settings, store, app));
    let server = Server {
        intake: intake::Intake::start(engine.clone()),
        engine: engine.clone(),
        secrets,
        issuer,
        large_bodies: tokio::sync::Semaphore::new(4),
    };
    let routes = Router::new()
        .merge(probes::routes())
        .merge(webhooks::routes())
        .merge(api::routes())
        .merge(pages::routes());
    tracing::info!(address = %listener.local_addr()?, "listening");
    let http = async {
        let served = listen(listener, routes.with_state(Arc::new(server)), &stop).await;
        stop.cancel();
        served
    };
    let (served, ()) = tokio::join!(http, worker::work(engine, stop.clone(), abort));
    served
}

/// The socket stays bound afterwards, so that set-up can hand it on.
async fn listen(
    listener: &TcpListener,
    routes: Router,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    listener.set_nonblocking(true)?;
    let listener = axum::serve::ListenerExt::tap_io(
        tokio::net::TcpListener::from_std(listener.try_clone()?)?,
        |stream| drop(stream.set_nodelay(true)),
    );
    let routes = routes
        .merge(pages::assets())
        .layer(axum::middleware::map_response(harden));
    let serving =
        axum::serve(listener, routes).with_graceful_shutdown(stop.clone().cancelled_owned());
    tokio::select! {
        served = serving => Ok(served?),
        () = async { stop.cancelled().await; tokio::time::sleep(DRAIN).await } => Ok(()),
    }
}

async fn harden(mut response: Response) -> Response {
    let policy = "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; \
                  connect-src 'self'; base-uri 'none'; frame-ancestors 'none'";
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .entry(name)
            .or_insert(HeaderValue::from_static(value));
    }
    response
}

/// Calls that block must leave the runtime's own threads.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
