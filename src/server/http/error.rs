//! A request that is not served, and the reading of bodies and queries that may end in one.

use std::time::Duration;

use axum::Json;
use axum::body::{Body, Bytes};
use axum::extract::{FromRequestParts, Query};
use axum::http::request::Parts;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::base::text;

const BODY_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(Debug, Serialize, JsonSchema)]
pub struct Refused {
    #[serde(skip)]
    pub status: StatusCode,
    /// What is wrong, and what to do.
    pub error: String,
}

impl Refused {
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

    pub fn missing(what: &str) -> Self {
        Self::new(StatusCode::NOT_FOUND, format!("there is no such {what}"))
    }
}

/// The cause goes to the log, and the caller gets an id to find it by.
impl From<anyhow::Error> for Refused {
    fn from(error: anyhow::Error) -> Self {
        let id = format!("{:08x}", fastrand::u32(..));
        tracing::error!(id, error = format!("{error:#}"), "cannot serve a request");
        Self::new(
            StatusCode::SERVICE_UNAVAILABLE,
            format!("the server cannot do this now; try again, or look for {id} in its log"),
        )
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let mut response = (self.status, Json(&self)).into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response
                .headers_mut()
                .insert(header::WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response
    }
}

pub async fn read_body(body: Body, most: usize) -> Result<Bytes, Refused> {
    let too_large = || {
        Refused::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!("the body is larger than {} KiB, or was cut off", most >> 10),
        )
    };
    if axum::body::HttpBody::size_hint(&body).lower() > most as u64 {
        return Err(too_large());
    }
    let read = tokio::time::timeout(BODY_TIMEOUT, axum::body::to_bytes(body, most)).await;
    read.map_err(|_| {
        Refused::new(
            StatusCode::REQUEST_TIMEOUT,
            "the body did not arrive in time",
        )
    })?
    .map_err(|_| too_large())
}

pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Refused> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body)
        .map_err(|error| Refused::bad(format!("cannot read the body: {error}")))
}

/// A query string whose faults are answered like every other.
pub struct Asked<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Asked<T> {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Refused> {
        Query::try_from_uri(&parts.uri)
            .map(|Query(query)| Self(query))
            .map_err(|error| Refused::bad(error.body_text()))
    }
}
