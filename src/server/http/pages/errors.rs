//! Turns every refusal of a page into an error page that keeps the navigation.

use axum::extract::{FromRequestParts, Query, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use serde::de::DeserializeOwned;

use super::html::{PageResponse, error_variables, render};
use crate::base::text;
use crate::server::http::error::HttpError;
use crate::server::http::sessions::SessionKey;

/// A page's query string.
pub struct Params<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Params<T> {
    type Rejection = PageResponse;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, PageResponse> {
        if let Ok(Query(query)) = Query::try_from_uri(&parts.uri) {
            return Ok(Self(query));
        }
        // Every parameter of a page is optional, so a wrong one also fails by itself.
        let is_wrong = |pair: &&str| {
            let alone = format!("/?{pair}").parse();
            alone.is_ok_and(|uri| Query::<T>::try_from_uri(&uri).is_err())
        };
        let mut pairs = parts.uri.query().unwrap_or_default().split('&');
        let message = match pairs.find(is_wrong) {
            Some(pair) => format!(
                "this page does not understand `{}` in its address; correct that, or take it out",
                text::truncate(pair, 100)
            ),
            None => "the address gives one thing twice; take one out".to_owned(),
        };
        Err(HttpError::bad(message).into())
    }
}

/// Renders a page's error again for someone who has signed in, and words the router's own refusals.
pub async fn with_navigation(request: Request, next: Next) -> Response {
    let key = SessionKey::of(request.headers());
    let response = next.run(request).await;
    let kind = response.headers().get(header::CONTENT_TYPE);
    let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    let error = match (response.extensions().get::<HttpError>(), response.status()) {
        (Some(error), _) => error.clone(),
        (None, status) if is_page || !status.is_client_error() => return response,
        (None, status @ StatusCode::METHOD_NOT_ALLOWED) => {
            HttpError::new(status, "this address cannot be opened that way")
        }
        (None, status) => HttpError::new(
            status,
            "this request is incomplete; go back, and reload the page",
        ),
    };
    // The cookie is taken at its word, since the database may be what has failed. The page shows nothing else.
    let mut variables = error_variables(&error);
    variables["form_token"] = key.map(|key| key.form_token()).into();
    let page = render("error.html", variables).unwrap_or_else(|page| page);
    page.with_status(error.status).into_response()
}
