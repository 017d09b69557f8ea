//! `/setup`: creates the GitHub App from a manifest, takes the first grant, stores both, and closes.

mod answers;
mod form;
mod handover;
mod progress;
mod wizard;

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use axum::Router;
use axum::http::StatusCode;
use axum::routing::{any, get};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::error::HttpError;
use super::pages::PageResponse;
use super::state::AppState;
use crate::server::settings::{Secrets, ServerSettings};
use progress::Draft;
pub use progress::Progress;
use wizard::{Given, Wizard};

/// The log's target for the link to `/setup`. It is written at every level, since there is no other way in.
pub const SETUP_LINK_TARGET: &str = "arnsync::setup_link";

/// Serves the set-up pages. Returns when the App is stored, or at `stop`.
pub async fn set_up(
    listener: &TcpListener,
    settings: &ServerSettings,
    secrets: &Secrets,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let progress = Progress::resume(&settings.data_dir)?;
    if let Progress::Open(draft) = &progress {
        announce(draft, listener.local_addr()?, settings);
    }
    let wizard = Arc::new(Wizard {
        data_dir: settings.data_dir.clone(),
        client: settings.github.client(Handle::current())?,
        given: Given {
            public_url: settings.public_url.clone(),
            api_token: secrets.api_token.is_some(),
            webhook_secret: !secrets.webhook.is_empty(),
            grants: !settings.grants.0.is_empty(),
        },
        progress: Mutex::new(progress),
        unwritten: parking_lot::Mutex::default(),
        done: stop.child_token(),
    });
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async || "waiting for set-up\n"))
        .route("/setup", get(form::ask).post(form::submit))
        .route("/setup/confirm", get(form::confirm))
        .route("/setup/callback", get(handover::finish))
        .fallback(async || {
            PageResponse::from(HttpError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "arnsync is not set up yet; its log has a link to start with",
            ))
        });
    super::listen::listen(listener, routes.with_state(wizard.clone()), &wizard.done).await?;
    // A hand-over that is under way holds the lock, and must end before the process does.
    drop(wizard.progress.lock().await);
    Ok(())
}

/// What is left of the set-up pages once there is an App.
pub fn closed_routes() -> Router<Arc<AppState>> {
    let closed = any(async || PageResponse::from(wizard::closed()));
    Router::new()
        .route("/setup", closed.clone())
        .route("/setup/confirm", closed)
        .route("/setup/callback", get(handover::show_again))
}

/// Logs the link, and the Apps that an earlier process did not get to store.
fn announce(draft: &Draft, address: SocketAddr, settings: &ServerSettings) {
    let here = if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    };
    let link_at = |start: &str| format!("{start}/setup?token={}", draft.token);
    let public_url = settings.public_url.as_ref();
    tracing::info!(
        target: SETUP_LINK_TARGET,
        %address,
        link = link_at(public_url.map_or(&here, |url| &url.0)),
        // `publicUrl` may be wrong, or not work yet.
        local_link = public_url.map(|_| link_at(&here)),
        "there is no GitHub App yet; open the link to create one"
    );
    for attempt in draft.unstored() {
        tracing::warn!(
            app = attempt.app_name,
            "GitHub created this App, but it was not stored; the link says what to do"
        );
    }
}
