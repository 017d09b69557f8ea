//! The JSON API.

mod dispatch;
mod ids;
mod impact;
mod openapi;
mod read;

use std::sync::Arc;

use axum::http::StatusCode;
use axum::routing::{any, get, post};
use axum::{Json, Router};

use super::error::HttpError;
use super::state::AppState;
use super::viewer::Viewer;
pub use dispatch::{Accepted, DispatchRequest, request_run};
pub use ids::{IdPage, search_text};
pub use impact::ImpactRequest;
pub use openapi::openapi;
pub use read::{Page, Repository};

pub fn routes() -> Router<Arc<AppState>> {
    Router::new()
        .route("/api/v1/dispatch", post(dispatch::create))
        .route("/api/v1/dispatches/{id}", get(dispatch::follow))
        .route("/api/v1/repositories", get(read::repositories))
        .route("/api/v1/environments", get(read::environments))
        .route(
            "/api/v1/environments/{repositoryId}/{environment}",
            get(read::environment),
        )
        .route("/api/v1/ids", get(ids::list))
        .route("/api/v1/impact", post(impact::predict))
        .route("/api/v1/runs", get(read::runs))
        .route("/api/v1/runs/{id}", get(read::run))
        .route(
            "/api/v1/openapi.json",
            get(async |_: Viewer| Json(openapi())),
        )
        .route("/api/{*rest}", any(async || HttpError::missing("route")))
        .method_not_allowed_fallback(async || {
            HttpError::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "this route does not take that method",
            )
        })
}
