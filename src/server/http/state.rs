//! What every handler can reach.

use std::sync::Arc;

use super::body::BodyBudget;
use super::guesses::Guesses;
use super::intake::Intake;
use crate::github::Issuer;
use crate::server::engine::Engine;
use crate::server::settings::Secrets;

pub struct AppState {
    pub engine: Arc<Engine>,
    pub secrets: Secrets,
    pub intake: Intake,
    pub guesses: Guesses,
    /// Verifies the OIDC tokens of GitHub Actions jobs.
    pub issuer: Issuer,
    /// Limits the memory that bodies take before their signature is known.
    pub unverified_bodies: BodyBudget,
}

/// The extractor that gives a handler the state.
pub type Shared = axum::extract::State<Arc<AppState>>;

impl AppState {
    pub fn new(engine: Arc<Engine>, secrets: Secrets) -> Self {
        let issuer_url = engine.settings.github.oidc_issuer.clone().map(|url| url.0);
        Self {
            issuer: Issuer::new(engine.app.client.clone(), issuer_url),
            intake: Intake::start(engine.clone()),
            engine,
            secrets,
            guesses: Guesses::default(),
            unverified_bodies: BodyBudget::default(),
        }
    }
}

/// Runs a call that blocks, away from the runtime's own threads.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> anyhow::Result<T> + Send + 'static,
) -> anyhow::Result<T> {
    tokio::task::spawn_blocking(work).await?
}
