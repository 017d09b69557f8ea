//! The dashboard: pages that are rendered here, with their assets compiled in.

mod dashboard;
mod html;
mod id_views;
mod onboard;
mod repositories;
mod rules;
mod search;
mod session;
mod trust;
mod views;

use std::sync::Arc;

use axum::Router;
use axum::http::header;
use axum::routing::{get, post};

use super::error::HttpError;
use super::state::AppState;
use crate::check::manual;
pub use html::{PageResponse, render, with_code};

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/", get(dashboard::overview))
        .route(
            "/environments/{repository}/{environment}",
            get(dashboard::environment),
        )
        .route("/repositories", get(repositories::list))
        .route("/repositories/look", post(repositories::look_again))
        .route("/repositories/installed", get(repositories::installed))
        .route("/runs", get(dashboard::runs))
        .route("/runs/{id}", get(dashboard::run))
        .route("/refresh", post(dashboard::refresh))
        .route(
            "/repositories/{owner}/{name}/onboard",
            post(onboard::request),
        )
        .route("/search", get(search::search))
        .route("/sign-in", get(session::ask).post(session::sign_in))
        .route("/sign-out", post(session::sign_out))
        .route(manual::ROUTE, get(rules::page))
        .fallback(async || PageResponse::from(HttpError::missing("page")))
}

pub fn assets<S: Clone + Send + Sync + 'static>() -> Router<S> {
    html::ASSETS
        .into_iter()
        .fold(Router::new(), |routes, (name, kind, text)| {
            // A page names its assets by their digest, so they may be kept.
            routes.route(
                &format!("/assets/{name}"),
                get(async move || {
                    (
                        [
                            (header::CONTENT_TYPE, kind),
                            (header::CACHE_CONTROL, "public, max-age=86400"),
                        ],
                        text,
                    )
                }),
            )
        })
}
