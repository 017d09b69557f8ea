//! The address of a server, checked so that it is safe to print and to append a path to.

use serde::Deserialize;
use url::Url;

/// An `http` or `https` URL without credentials or a trailing slash.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct WebUrl(pub String);

impl TryFrom<String> for WebUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl std::str::FromStr for WebUrl {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let plain = |url: &Url| {
            url.username().is_empty() && url.password().is_none() && url.query().is_none()
        };
        let url = Url::parse(text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && plain(url));
        let url =
            url.ok_or("expected a URL such as `https://example.com`, without a password or query")?;
        Ok(Self(url.as_str().trim_end_matches('/').to_owned()))
    }
}
