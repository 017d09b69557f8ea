//! The answer to a request that is not served.

use axum::Json;
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::text;

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "Refused")]
pub struct HttpError {
    #[serde(skip)]
    pub status: StatusCode,
    /// What is wrong, and what to do.
    pub error: String,
}

impl HttpError {
    pub fn new(status: StatusCode, error: impl AsRef<str>) -> Self {
        Self {
            status,
            error: text::truncate(error.as_ref(), 1000).into_owned(),
        }
    }

    pub fn bad(error: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, error)
    }

    pub fn unauthorized(error: impl AsRef<str>) -> Self {
        Self::new(StatusCode::UNAUTHORIZED, error)
    }

    pub fn forbidden(error: impl AsRef<str>) -> Self {
        Self::new(StatusCode::FORBIDDEN, error)
    }

    pub fn missing(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }
}

/// The cause goes to the log, and the caller gets an id to find it by.
impl From<anyhow::Error> for HttpError {
    fn from(error: anyhow::Error) -> Self {
        let id = format!("{:08x}", fastrand::u32(..));
        tracing::error!(id, error = format!("{error:#}"), "cannot serve a request");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("the server cannot do this now; try again, or look for {id} in its log"),
        )
    }
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        if self.status == StatusCode::TOO_MANY_REQUESTS {
            response
                .headers_mut()
                .insert(header::RETRY_AFTER, HeaderValue::from_static("60"));
        }
        response
    }
}

/// A query string whose faults are answered like every other.
pub struct QueryString<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for QueryString<T> {
    type Rejection = HttpError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, HttpError> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(query)| Self(query))
            .map_err(|error| HttpError::bad(error.body_text()))
    }
}
