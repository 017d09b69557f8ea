//! What a page gets of whoever has signed in.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use axum::http::{HeaderMap, Method};
use axum::response::Redirect;
use serde_json::Value;

use super::html::{PageResponse, render};
use crate::server::http::auth::same;
use crate::server::http::error::HttpError;
use crate::server::http::sessions::{self, SessionKey};
use crate::server::http::state::AppState;
use crate::server::http::viewer::Viewer;
use crate::server::links;

/// Someone who has signed in. Anyone else is sent to the sign-in page.
pub struct Session {
    pub key: SessionKey,
    pub viewer: Viewer,
}

impl Session {
    /// Renders a page with the navigation.
    pub fn render(
        &self,
        template: &str,
        mut variables: Value,
    ) -> Result<PageResponse, PageResponse> {
        variables["form_token"] = self.key.form_token().into();
        variables["viewer"] = self.viewer.name().into();
        variables["is_operator"] = self.viewer.is_operator().into();
        render(template, variables)
    }

    pub fn check_form(&self, headers: &HeaderMap, form_token: &str) -> Result<(), HttpError> {
        check_form(&self.key, headers, form_token)
    }
}

impl FromRequestParts<Arc<AppState>> for Session {
    type Rejection = PageResponse;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<AppState>,
    ) -> Result<Self, PageResponse> {
        if let Some(key) = SessionKey::of(&parts.headers)
            && let Some(identity) = sessions::identify(server, &key).await?
        {
            let viewer = Viewer::new(server, identity);
            return Ok(Self { key, viewer });
        }
        let here = parts.uri.path_and_query();
        let here = here.filter(|_| parts.method == Method::GET);
        let next = here.map_or("/", |here| here.as_str());
        let sign_in = links::with_query("/sign-in", &[("next", next)]);
        Err(PageResponse::of(Redirect::to(&sign_in)))
    }
}

/// Refuses a form that does not come from a page of this session.
pub fn check_form(
    key: &SessionKey,
    headers: &HeaderMap,
    form_token: &str,
) -> Result<(), HttpError> {
    same_site(headers)?;
    let refusal = || HttpError::forbidden("this form is out of date; reload the page");
    same(form_token, &key.form_token())
        .then_some(())
        .ok_or_else(refusal)
}

pub fn same_site(headers: &HeaderMap) -> Result<(), HttpError> {
    match headers.get("sec-fetch-site") {
        Some(site) if site != "same-origin" && site != "none" => {
            Err(HttpError::forbidden("another site sent this form"))
        }
        _ => Ok(()),
    }
}

/// Gives `next` if it is a path on this server, and otherwise the first page.
pub fn local(next: &str) -> &str {
    let plain = next.starts_with('/')
        && !next.starts_with("//")
        && next
            .bytes()
            .all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain { next } else { "/" }
}
