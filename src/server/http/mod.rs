//! The HTTP side of `arnsync serve`: webhooks, the API, the dashboard and set-up.

mod api;
mod auth;
mod body;
mod error;
mod guesses;
mod intake;
mod listen;
mod origin;
mod pages;
mod probes;
mod sessions;
mod setup;
mod state;
mod viewer;
mod webhooks;

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use tokio_util::sync::CancellationToken;

use super::engine::Engine;
use super::settings::Secrets;
pub use api::{Accepted, DispatchRequest, IdPage, ImpactRequest, Page, Repository, openapi};
pub use setup::{SETUP_LINK_TARGET, set_up};

/// Answers requests until `stop`.
pub async fn serve(
    listener: &TcpListener,
    engine: Arc<Engine>,
    secrets: Secrets,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let routes = Router::new()
        .merge(probes::routes())
        .merge(webhooks::routes())
        .merge(api::routes())
        .merge(pages::routes())
        .merge(setup::closed_routes())
        .with_state(Arc::new(state::AppState::new(engine, secrets)));
    tracing::info!(address = %listener.local_addr()?, "listening");
    listen::listen(listener, routes, stop).await
}
