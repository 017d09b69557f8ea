//! Signing in with GitHub or with a token, and signing out.

use std::time::Duration;

use axum::Form;
use axum::extract::State;
use axum::http::request::Parts;
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{AppendHeaders, Redirect};
use secrecy::SecretString;
use serde::Deserialize;
use serde_json::json;

use super::errors::Params;
use super::html::{PageResponse, render};
use super::session::{self, local};
use crate::base::text;
use crate::github::Authorization;
use crate::server::http::auth::{self, TokenKind, random_token, same};
use crate::server::http::error::HttpError;
use crate::server::http::origin;
use crate::server::http::sessions::{self, SessionKey};
use crate::server::http::setup::Progress;
use crate::server::http::state::{AppState, Shared};
use crate::server::links;

/// Holds the PKCE secret and the page to return to, while the person is on GitHub.
const ATTEMPT_COOKIE: &str = "arnsync_sign_in";
const ATTEMPT_LIFE: Duration = Duration::from_secs(10 * 60);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    token: String,
    next: String,
    form_token: String,
}

/// What GitHub adds to the address that it sends the browser back to.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    code: String,
    state: String,
}

/// The App's client id and secret, if people may sign in with GitHub.
fn oauth_client(server: &AppState) -> Option<(&str, &SecretString)> {
    let id = server.engine.settings.github.client_id.as_deref();
    id.zip(server.secrets.client_secret.as_ref())
}

fn public_url(server: &AppState) -> Option<&str> {
    let url = server.engine.settings.public_url.as_ref();
    url.map(|url| url.0.as_str())
}

/// The server's `publicUrl`, if that is an HTTPS address.
fn https_url(server: &AppState) -> Option<&str> {
    public_url(server).filter(|url| url.starts_with("https:"))
}

/// The browser's own address, if it has come over plain HTTP.
fn plain_origin(headers: &HeaderMap) -> Option<&str> {
    origin::stated(headers).filter(|origin| origin.starts_with("http:"))
}

fn set_cookie(
    server: &AppState,
    headers: &HeaderMap,
    name: &str,
    value: &str,
    life: Duration,
) -> (HeaderName, String) {
    // A forwarded port never leaves the machine, and not every browser keeps a secure cookie from it.
    let is_forwarded_port = plain_origin(headers).is_some_and(origin::is_local);
    let secure = https_url(server).is_some() && !is_forwarded_port;
    let cookie = format!(
        "{name}={value}; Max-Age={}; Path=/; HttpOnly; SameSite=Lax{}",
        life.as_secs(),
        if secure { "; Secure" } else { "" }
    );
    (header::SET_COOKIE, cookie)
}

fn session_cookie(
    server: &AppState,
    headers: &HeaderMap,
    key: &SessionKey,
) -> (HeaderName, String) {
    set_cookie(
        server,
        headers,
        sessions::COOKIE,
        key.cookie_value(),
        sessions::LIFE,
    )
}

/// The sign-in page, with the reason why the last try failed.
fn form(
    server: &AppState,
    next: &str,
    refusal: Option<HttpError>,
) -> Result<PageResponse, PageResponse> {
    let takes_tokens = !auth::tokens(server).is_empty();
    // GitHub sends the browser back to `publicUrl`, so the attempt's cookie has to be set there.
    let path = format!("{}/sign-in/github", public_url(server).unwrap_or_default());
    let github_url =
        oauth_client(server).map(|_| links::with_query(&path, &[("next", local(next))]));
    if !takes_tokens && github_url.is_none() {
        return Err(auth::closed("ARNSYNC_API_TOKEN").into());
    }
    let variables = json!({
        "next": local(next),
        "github_url": github_url,
        "takes_tokens": takes_tokens,
        "refusal": refusal.as_ref().map(|refusal| &refusal.error),
    });
    let status = refusal.map_or(StatusCode::OK, |refusal| refusal.status);
    Ok(render("sign_in.html", variables)?.with_status(status))
}

pub async fn ask(
    State(server): Shared,
    Params(fields): Params<Fields>,
) -> Result<PageResponse, PageResponse> {
    form(&server, &fields.next, None)
}

pub async fn with_token(
    State(server): Shared,
    request: Parts,
    Form(fields): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    session::same_site(&request.headers)?;
    let token = fields.token.trim();
    match check_token(&server, &request, token) {
        Ok(TokenKind::Api) => Progress::forget(&server.engine.settings.data_dir),
        Ok(TokenKind::ReadOnly) => {}
        Err(refusal) => return form(&server, &fields.next, Some(refusal)),
    }
    let key = sessions::start_with_token(&server, &token.into()).await?;
    let cookie = session_cookie(&server, &request.headers, &key);
    Ok(PageResponse::of((
        [cookie],
        Redirect::to(local(&fields.next)),
    )))
}

fn check_token(server: &AppState, request: &Parts, token: &str) -> Result<TokenKind, HttpError> {
    // The browser would drop the secure cookie, and come back to this form without a word.
    let is_exposed = plain_origin(&request.headers).is_some_and(|origin| !origin::is_local(origin));
    if let Some(url) = https_url(server).filter(|_| is_exposed) {
        return Err(HttpError::bad(format!(
            "this page came over plain HTTP, but a sign-in is kept only over HTTPS. Sign in at {url}. \
             If that address is wrong, correct `publicUrl` or `ARNSYNC_PUBLIC_URL`"
        )));
    }
    auth::find_secret(server, request, token, &auth::tokens(server))?
        .ok_or_else(|| HttpError::unauthorized("that is not this server's API token"))
}

fn callback_url(server: &AppState, headers: &HeaderMap) -> String {
    let own = public_url(server).map_or_else(|| origin::of(headers), str::to_owned);
    format!("{own}/sign-in/github/callback")
}

/// The `state` of an attempt. It ties GitHub's answer to the browser that has the cookie.
fn state_of(verifier: &str) -> String {
    text::sha256_hex(format!("state {verifier}"))
}

fn github_closed() -> HttpError {
    auth::closed("ARNSYNC_GITHUB_CLIENT_SECRET")
}

/// Sends the browser to GitHub.
pub async fn go_to_github(
    State(server): Shared,
    headers: HeaderMap,
    Params(fields): Params<Fields>,
) -> Result<PageResponse, PageResponse> {
    let (client_id, _) = oauth_client(&server).ok_or_else(github_closed)?;
    let verifier = random_token()?;
    let authorization = Authorization {
        client_id,
        redirect_uri: &callback_url(&server, &headers),
        verifier: &verifier,
    };
    let client = &server.engine.app.client;
    let url = client.authorize_url(&authorization, &state_of(&verifier));
    let attempt = format!("{verifier}.{}", hex::encode(local(&fields.next)));
    let cookie = set_cookie(&server, &headers, ATTEMPT_COOKIE, &attempt, ATTEMPT_LIFE);
    Ok(PageResponse::of(([cookie], Redirect::to(&url))))
}

/// Where GitHub sends the browser back to.
pub async fn back_from_github(
    State(server): Shared,
    headers: HeaderMap,
    Params(callback): Params<Callback>,
) -> Result<PageResponse, PageResponse> {
    let attempt =
        sessions::cookie(&headers, ATTEMPT_COOKIE).and_then(|value| value.split_once('.'));
    let Some((verifier, next)) =
        attempt.filter(|(verifier, _)| same(&state_of(verifier), &callback.state))
    else {
        let reason = "this sign-in was not started in this browser, or took too long; try again";
        return form(&server, "/", Some(HttpError::forbidden(reason)));
    };
    let next = String::from_utf8(hex::decode(next).unwrap_or_default()).unwrap_or_default();
    match start_session(&server, &headers, verifier, &callback.code).await {
        Ok(key) => {
            let cookies = AppendHeaders([
                session_cookie(&server, &headers, &key),
                set_cookie(&server, &headers, ATTEMPT_COOKIE, "", Duration::ZERO),
            ]);
            Ok(PageResponse::of((cookies, Redirect::to(local(&next)))))
        }
        Err(refusal) => form(&server, &next, Some(refusal)),
    }
}

async fn start_session(
    server: &AppState,
    headers: &HeaderMap,
    verifier: &str,
    code: &str,
) -> Result<SessionKey, HttpError> {
    let (client_id, client_secret) = oauth_client(server).ok_or_else(github_closed)?;
    if code.is_empty() {
        return Err(HttpError::forbidden(
            "GitHub did not sign you in. Either you declined, or the App's callback URL is not this server's",
        ));
    }
    let authorization = Authorization {
        client_id,
        redirect_uri: &callback_url(server, headers),
        verifier,
    };
    let client = &server.engine.app.client;
    let token = client
        .exchange_code(&authorization, client_secret, code)
        .await;
    let token = token.map_err(|error| {
        tracing::warn!(error = format!("{error:#}"), "cannot sign a person in");
        let reason =
            format!("the sign-in failed ({error}); try again, or tell the server's operator");
        HttpError::new(StatusCode::BAD_GATEWAY, reason)
    })?;
    sessions::start_for_person(server, token).await
}

/// Ends the session for every copy of its cookie. It does not need GitHub.
pub async fn sign_out(
    State(server): Shared,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    let Some(key) = SessionKey::of(&headers) else {
        return Ok(PageResponse::of(Redirect::to("/sign-in")));
    };
    session::check_form(&key, &headers, &fields.form_token)?;
    server.engine.store.end_session(&key.id()).await?;
    let cookie = set_cookie(&server, &headers, sessions::COOKIE, "", Duration::ZERO);
    Ok(PageResponse::of(([cookie], Redirect::to("/sign-in"))))
}
