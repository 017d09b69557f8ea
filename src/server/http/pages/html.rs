//! Templates, which escape all that they print.

use std::sync::LazyLock;

use anyhow::anyhow;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};
use tera::{Context, Tera};

use crate::base::text;
use crate::server::http::error::HttpError;

macro_rules! pages {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../../../templates/pages/", $name)))),*]
    };
}

pub(super) const ASSETS: [(&str, &str, &str); 3] = [
    (
        "style.css",
        "text/css; charset=utf-8",
        include_str!("../../../../templates/assets/style.css"),
    ),
    (
        "live.js",
        "text/javascript; charset=utf-8",
        include_str!("../../../../templates/assets/live.js"),
    ),
    (
        "icon.svg",
        "image/svg+xml",
        include_str!("../../../../templates/assets/icon.svg"),
    ),
];

static ASSETS_DIGEST: LazyLock<String> =
    LazyLock::new(|| text::sha256_hex(ASSETS.map(|(_, _, text)| text).concat())[..8].to_owned());

static TERA: LazyLock<Result<Tera, String>> = LazyLock::new(|| {
    let mut tera = Tera::new();
    let pages = pages!(
        "layout.html",
        "overview.html",
        "environment.html",
        "repositories.html",
        "run.html",
        "runs.html",
        "search.html",
        "sign_in.html",
        "error.html",
        "rules.html",
        "setup.html",
        "setup_confirm.html",
        "setup_done.html",
        "setup_unstored.html",
        "_gaps.html",
        "_ids.html",
        "_lookups.html",
        "_message.html",
        "_result.html",
        "_runs.html",
        "_trust.html",
        "_unstored.html"
    );
    tera.add_raw_templates(pages)
        .map_err(|error| error.to_string())?;
    Ok(tera)
});

/// What a browser is answered, whether the request is served or not.
pub struct PageResponse(pub Box<Response>);

impl PageResponse {
    pub fn of(response: impl IntoResponse) -> Self {
        Self(Box::new(response.into_response()))
    }

    pub fn with_status(mut self, status: StatusCode) -> Self {
        *self.0.status_mut() = status;
        self
    }
}

impl IntoResponse for PageResponse {
    fn into_response(self) -> Response {
        *self.0
    }
}

pub fn render(template: &str, variables: Value) -> Result<PageResponse, PageResponse> {
    Ok(PageResponse::of(Html(fill(template, variables)?)))
}

fn fill(template: &str, mut variables: Value) -> anyhow::Result<String> {
    variables["assets"] = ASSETS_DIGEST.as_str().into();
    Ok(TERA
        .as_ref()
        .map_err(|error| anyhow!("{error}"))?
        .render(template, &Context::from_serialize(&variables)?)?)
}

/// Splits a message at its backticks, so that `_message.html` can set the quoted parts as code.
pub fn with_code(message: &str) -> Value {
    let parts = message
        .split('`')
        .enumerate()
        .filter(|(_, text)| !text.is_empty());
    parts
        .map(|(at, text)| json!({"text": text, "code": at % 2 == 1}))
        .collect()
}

impl From<HttpError> for PageResponse {
    fn from(error: HttpError) -> Self {
        let page = fill(
            "error.html",
            json!({"title": error.status.canonical_reason(), "message": with_code(&error.error)}),
        );
        page.map_or_else(
            |_| Self::of((error.status, error.error)),
            |page| Self::of((error.status, Html(page))),
        )
    }
}

impl From<anyhow::Error> for PageResponse {
    fn from(error: anyhow::Error) -> Self {
        HttpError::from(error).into()
    }
}
