//! Signing in with the API token. The cookie is signed with that token, so that any replica can read it
//! and a new token ends every session.

use std::sync::Arc;

use aws_lc_rs::hmac;
use axum::Form;
use axum::extract::{FromRequestParts, Query, State};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Redirect;
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::Deserialize;
use serde_json::{Value, json};

use super::html::{PageResponse, render};
use crate::server::http::auth::{self, random_token, same};
use crate::server::http::error::HttpError;
use crate::server::http::origin;
use crate::server::http::setup::Progress;
use crate::server::http::state::{AppState, Shared};

const COOKIE: &str = "arnsync_session";
const LIFE_SECONDS: i64 = 12 * 3600;

/// Someone who has signed in.
pub struct Session {
    /// Goes in each form; another site cannot know it.
    form_token: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    token: String,
    next: String,
    form_token: String,
}

impl Session {
    pub fn render(
        &self,
        template: &str,
        mut variables: Value,
    ) -> Result<PageResponse, PageResponse> {
        variables["form_token"] = self.form_token.as_str().into();
        render(template, variables)
    }

    pub fn check_form(&self, headers: &HeaderMap, form_token: &str) -> Result<(), HttpError> {
        same_site(headers)?;
        same(form_token, &self.form_token)
            .then_some(())
            .ok_or_else(|| {
                HttpError::new(
                    StatusCode::FORBIDDEN,
                    "this form is out of date; reload the page",
                )
            })
    }
}

impl FromRequestParts<Arc<AppState>> for Session {
    type Rejection = PageResponse;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<AppState>,
    ) -> Result<Self, PageResponse> {
        let cookies = parts
            .headers
            .get_all(header::COOKIE)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|value| value.split(';'));
        for (claim, signature) in cookies.filter_map(|cookie| {
            cookie
                .trim()
                .strip_prefix(COOKIE)?
                .strip_prefix('=')?
                .rsplit_once('.')
        }) {
            let lasts = claim
                .split('.')
                .next()
                .and_then(|end| end.parse::<i64>().ok())
                .is_some_and(|end| Timestamp::now().as_second() < end);
            if lasts && same(signature, &sign(server, "session", claim)?) {
                return Ok(Self {
                    form_token: sign(server, "form", claim)?,
                });
            }
        }
        let here = parts
            .uri
            .path_and_query()
            .filter(|_| parts.method == axum::http::Method::GET)
            .map_or("/", |here| here.as_str());
        let next = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("next", here)
            .finish();
        Err(PageResponse::of(Redirect::to(&format!("/sign-in?{next}"))))
    }
}

fn api_token(server: &AppState) -> Result<&str, HttpError> {
    server
        .secrets
        .api_token
        .as_ref()
        .map(ExposeSecret::expose_secret)
        .ok_or_else(|| auth::closed("ARNSYNC_API_TOKEN"))
}

fn sign(server: &AppState, purpose: &str, claim: &str) -> Result<String, HttpError> {
    let key = hmac::Key::new(hmac::HMAC_SHA256, api_token(server)?.as_bytes());
    Ok(hex::encode(hmac::sign(
        &key,
        format!("{purpose} {claim}").as_bytes(),
    )))
}

fn same_site(headers: &HeaderMap) -> Result<(), HttpError> {
    match headers.get("sec-fetch-site") {
        Some(site) if site != "same-origin" && site != "none" => Err(HttpError::new(
            StatusCode::FORBIDDEN,
            "another site sent this form",
        )),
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

/// The server's `publicUrl`, if that is an HTTPS address.
fn https_url(server: &AppState) -> Option<&str> {
    let url = server.engine.settings.public_url.as_ref()?;
    url.0.starts_with("https:").then_some(url.0.as_str())
}

/// The browser's own address, if it has come over plain HTTP.
fn plain_origin(headers: &HeaderMap) -> Option<&str> {
    origin::stated(headers).filter(|origin| origin.starts_with("http:"))
}

fn with_cookie(
    server: &AppState,
    headers: &HeaderMap,
    value: &str,
    seconds: i64,
    next: &str,
) -> PageResponse {
    // A forwarded port never leaves the machine, and not every browser keeps a secure cookie from it.
    let is_forwarded_port = plain_origin(headers).is_some_and(origin::is_local);
    let secure = https_url(server).is_some() && !is_forwarded_port;
    let cookie = format!(
        "{COOKIE}={value}; Max-Age={seconds}; Path=/; HttpOnly; SameSite=Lax{}",
        if secure { "; Secure" } else { "" }
    );
    PageResponse::of(([(header::SET_COOKIE, cookie)], Redirect::to(local(next))))
}

pub async fn ask(
    State(server): Shared,
    Query(fields): Query<Fields>,
) -> Result<PageResponse, PageResponse> {
    api_token(&server)?;
    render(
        "sign_in.html",
        json!({"next": local(&fields.next), "wrong": false, "https_url": null}),
    )
}

pub async fn sign_in(
    State(server): Shared,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    same_site(&headers)?;
    // The browser would drop the secure cookie, and come back to this form without a word.
    let is_exposed = plain_origin(&headers).is_some_and(|origin| !origin::is_local(origin));
    if let Some(url) = https_url(&server).filter(|_| is_exposed) {
        let variables = json!({"next": local(&fields.next), "wrong": false, "https_url": url});
        return Ok(render("sign_in.html", variables)?.with_status(StatusCode::BAD_REQUEST));
    }
    if !same(fields.token.trim(), api_token(&server)?) {
        return Ok(render(
            "sign_in.html",
            json!({"next": local(&fields.next), "wrong": true, "https_url": null}),
        )?
        .with_status(StatusCode::UNAUTHORIZED));
    }
    Progress::forget(&server.engine.settings.data_dir);
    let claim = format!(
        "{}.{}",
        Timestamp::now().as_second() + LIFE_SECONDS,
        random_token()?
    );
    Ok(with_cookie(
        &server,
        &headers,
        &format!("{claim}.{}", sign(&server, "session", &claim)?),
        LIFE_SECONDS,
        &fields.next,
    ))
}

pub async fn sign_out(
    State(server): Shared,
    session: Session,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    session.check_form(&headers, &fields.form_token)?;
    Ok(with_cookie(&server, &headers, "", 0, "/sign-in"))
}
