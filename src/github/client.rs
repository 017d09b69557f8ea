//! One request and its answer, through octocrab.

use std::time::Duration;

use anyhow::{Context, anyhow};
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderMap, HeaderValue, Method};
use http_body_util::{BodyExt, Limited};
use octocrab::Octocrab;
use secrecy::{ExposeSecret, SecretString};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::urls::GitHubUrls;
use crate::base::http::Http;
use crate::base::text;

const MAX_ANSWER_BYTES: usize = 32 << 20;
const READ_ATTEMPTS: u32 = 3;
const MAX_PAGES: usize = 1000;

#[derive(Clone)]
pub struct Client {
    octocrab: Octocrab,
    pub(super) http: Http,
    pub urls: GitHubUrls,
}

pub(super) struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

/// GitHub understood a request, and said no.
#[derive(Debug, thiserror::Error)]
#[error("GitHub answered {status}: {message}")]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Refusal {
    /// The refusal behind an error, if it has this status.
    pub fn of(error: &anyhow::Error, status: u16) -> Option<&Self> {
        error
            .downcast_ref::<Self>()
            .filter(|refusal| refusal.status == status)
    }
}

impl Client {
    pub fn new(urls: GitHubUrls, http: Http) -> anyhow::Result<Self> {
        let _inside = http.runtime.enter();
        let octocrab = Octocrab::builder()
            .build_with_reqwest(http.client.clone())
            .map_err(|error| anyhow!(cause(&error)))?;
        Ok(Self {
            octocrab,
            http: http.clone(),
            urls,
        })
    }

    /// The HTTP client underneath, for requests that should use the same proxy and certificates.
    pub fn http(&self) -> &Http {
        &self.http
    }

    /// `target` is a path below the API's root, or a whole URL. An error means that no answer came.
    pub(super) fn send(
        &self,
        method: &Method,
        target: &str,
        token: Option<&SecretString>,
        body: Option<&Value>,
    ) -> anyhow::Result<Answer> {
        let url = if target.starts_with('/') {
            format!("{}{target}", self.urls.api)
        } else {
            target.to_owned()
        };
        let mut attempts = if method == Method::GET {
            READ_ATTEMPTS
        } else {
            1
        };
        loop {
            attempts -= 1;
            let exchange = self.exchange(method, &url, token, body);
            let timed = async { tokio::time::timeout(self.http.timeout, exchange).await };
            let result = self.http.runtime.block_on(timed);
            match result.unwrap_or_else(|_| Err(anyhow!("the request timed out"))) {
                Ok(answer) if answer.status < 500 => return Ok(answer),
                result if attempts == 0 => return result.context("GitHub did not answer"),
                _ => std::thread::sleep(Duration::from_millis(200) / attempts),
            }
        }
    }

    async fn exchange(
        &self,
        method: &Method,
        url: &str,
        token: Option<&SecretString>,
        body: Option<&Value>,
    ) -> anyhow::Result<Answer> {
        let mut request = http::Request::builder()
            .method(method)
            .uri(url)
            .header(ACCEPT, "application/vnd.github+json");
        if let Some(token) = token {
            let mut value = HeaderValue::try_from(format!("Bearer {}", token.expose_secret()))
                .context("the token has characters that no token has")?;
            value.set_sensitive(true);
            request = request.header(AUTHORIZATION, value);
        }
        let sent = async {
            self.octocrab
                .send(self.octocrab.build_request(request, body)?)
                .await
        };
        let (head, body) = sent
            .await
            .map_err(|error| anyhow!(cause(&error)))?
            .into_parts();
        let body = Limited::new(body, MAX_ANSWER_BYTES)
            .collect()
            .await
            .map_err(|error| anyhow!(cause(&*error)))?;
        Ok(Answer {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.to_bytes().into(),
        })
    }

    /// Follows `Link` from `path` to the last page.
    pub(super) fn pages<T: DeserializeOwned>(
        &self,
        path: &str,
        get: impl Fn(&str) -> anyhow::Result<Answer>,
    ) -> anyhow::Result<Vec<T>> {
        let mut pages = Vec::new();
        let mut next = Some(path.to_owned());
        while let Some(target) = next {
            anyhow::ensure!(
                pages.len() < MAX_PAGES,
                "GitHub's list at {path} has no last page"
            );
            let answer = get(&target)?;
            pages.push(answer.json()?);
            // Only the query is taken, so that the token goes to no other host.
            let query = answer.next_query();
            next = query
                .map(|query| format!("{}?{query}", path.split('?').next().unwrap_or_default()));
        }
        Ok(pages)
    }
}

impl Answer {
    pub fn json<T: DeserializeOwned>(&self) -> anyhow::Result<T> {
        // serde would quote the value that it stumbled over, which may be a token.
        serde_json::from_slice(&self.body).map_err(|error| {
            anyhow!(
                "GitHub's answer is not what its API describes (at column {})",
                error.column()
            )
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn refusal(&self) -> Refusal {
        let body: Value = self.json().unwrap_or_default();
        let details = body["errors"].as_array().into_iter().flatten();
        let details = details.filter_map(|error| {
            error["message"]
                .as_str()
                .or(error["code"].as_str())
                .or(error.as_str())
        });
        let words: Vec<&str> = body["message"]
            .as_str()
            .into_iter()
            .chain(details)
            .collect();
        let message = if words.is_empty() {
            "no reason given".to_owned()
        } else {
            words.join(": ")
        };
        Refusal {
            status: self.status,
            message: text::truncate(&message, 500).into_owned(),
        }
    }

    pub fn success(self) -> anyhow::Result<Self> {
        if (200..300).contains(&self.status) {
            Ok(self)
        } else {
            Err(self.refusal().into())
        }
    }

    fn next_query(&self) -> Option<&str> {
        let link = self
            .header("link")?
            .split(',')
            .find(|link| link.contains("rel=\"next\""))?;
        Some(link.split_once('?')?.1.split_once('>')?.0)
    }
}

/// octocrab's own text may hold a backtrace.
fn cause(error: &dyn std::error::Error) -> String {
    let innermost = std::iter::successors(Some(error), |error| (*error).source())
        .last()
        .unwrap_or(error);
    innermost
        .to_string()
        .lines()
        .next()
        .unwrap_or_default()
        .to_owned()
}
