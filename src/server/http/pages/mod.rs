//! The dashboard: pages that are rendered here, with their assets compiled in.

mod environment;
mod errors;
mod html;
mod id_views;
mod onboard;
mod overview;
mod repositories;
mod resource;
mod rules;
mod runs;
mod search;
mod session;
mod sign_in;
mod trust;
mod views;

use std::sync::Arc;

use axum::http::{StatusCode, header};
use axum::routing::{get, post};
use axum::{Router, middleware};

use self::session::Session;
use super::error::HttpError;
use super::state::AppState;
use crate::check::manual;
pub use html::{PageResponse, render};

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/", get(overview::page))
        .route(
            "/environments/{repository}/{environment}",
            get(environment::page),
        )
        .route("/repositories", get(repositories::list))
        .route("/repositories/look", post(repositories::look_again))
        .route("/repositories/installed", get(repositories::installed))
        .route("/runs", get(runs::list))
        .route("/runs/{id}", get(runs::page))
        .route("/refresh", post(environment::refresh))
        .route(
            "/repositories/{owner}/{name}/onboard",
            post(onboard::request),
        )
        .route("/search", get(search::search))
        .route("/resource", get(resource::page))
        .route("/sign-in", get(sign_in::ask).post(sign_in::with_token))
        .route("/sign-in/github", get(sign_in::go_to_github))
        .route("/sign-in/github/callback", get(sign_in::back_from_github))
        .route("/sign-out", post(sign_in::sign_out))
        // A page that does not update itself asks here whether its session still lasts.
        .route("/session", get(async |_: Session| StatusCode::NO_CONTENT))
        .route(manual::ROUTE, get(rules::page))
        .fallback(async || PageResponse::from(HttpError::missing("page")))
        .layer(middleware::from_fn(errors::with_navigation))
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
