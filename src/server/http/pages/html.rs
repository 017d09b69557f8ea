//! Templates, which escape all that they print.

use std::sync::LazyLock;

use anyhow::anyhow;
use axum::http::StatusCode;
use axum::response::{Html, IntoResponse, Response};
use serde_json::{Value, json};
use tera::{Context, Kwargs, State, Tera};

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
    tera.register_filter("prose", |text: &str, _: Kwargs, _: &State| {
        tera::Value::safe_string(&prose(text))
    });
    let pages = pages!(
        "layout.html",
        "overview.html",
        "environment.html",
        "repositories.html",
        "resource.html",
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
        "_not_searched.html",
        "_pull.html",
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

/// The filter `prose`: escapes a message, and sets what it has between backticks as code.
fn prose(message: &str) -> String {
    let mut html = Vec::new();
    for (position, part) in message.split('`').enumerate() {
        let (open, close) = match position % 2 {
            0 => ("", ""),
            _ => ("<code>", "</code>"),
        };
        html.extend(open.bytes());
        // Writing to memory cannot fail.
        let _ = tera::escape_html(part, &mut html);
        html.extend(close.bytes());
    }
    String::from_utf8_lossy(&html).into_owned()
}

/// What `error.html` prints.
pub fn error_variables(error: &HttpError) -> Value {
    json!({"title": error.status.canonical_reason(), "message": error.error})
}

impl From<HttpError> for PageResponse {
    fn from(error: HttpError) -> Self {
        let mut response = match fill("error.html", error_variables(&error)) {
            Ok(page) => Self::of((error.status, Html(page))),
            Err(_) => Self::of((error.status, error.error.clone())),
        };
        response.0.extensions_mut().insert(error);
        response
    }
}

impl From<anyhow::Error> for PageResponse {
    fn from(error: anyhow::Error) -> Self {
        HttpError::from(error).into()
    }
}
