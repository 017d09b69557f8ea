//! The server's settings: a file, with environment variables laid over it. Secrets never come from the file.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jiff::SignedDuration;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;
use url::Url;

use super::Grants;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::base::yaml::{self, Node, ScalarStyle, Value};

/// Each variable and the key that it sets. A later one wins.
const VARIABLES: [(&str, &[&str]); 16] = [
    ("ARNSYNC_LISTEN", &["listen"]),
    ("ARNSYNC_PUBLIC_URL", &["publicUrl"]),
    ("ARNSYNC_DATA_DIR", &["dataDir"]),
    ("DATABASE_URL", &["database"]),
    ("ARNSYNC_DATABASE", &["database"]),
    ("ARNSYNC_REFRESH_EVERY", &["refreshEvery"]),
    ("ARNSYNC_RETRY_AFTER", &["retryAfter"]),
    ("ARNSYNC_LEASE", &["lease"]),
    ("ARNSYNC_WORKERS", &["workers"]),
    ("ARNSYNC_GITHUB_APP_ID", &["github", "appId"]),
    (
        "ARNSYNC_GITHUB_PRIVATE_KEY_FILE",
        &["github", "privateKeyFile"],
    ),
    ("ARNSYNC_GITHUB_API_URL", &["github", "apiUrl"]),
    ("ARNSYNC_GITHUB_WEB_URL", &["github", "webUrl"]),
    (
        "ARNSYNC_GITHUB_WRITE_INTERVAL",
        &["github", "writeInterval"],
    ),
    ("ARNSYNC_GITHUB_OIDC_ISSUER", &["github", "oidcIssuer"]),
    ("ARNSYNC_GRANTS", &["grants"]),
];

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct ServerSettings {
    /// Default: `127.0.0.1:8080`.
    pub listen: SocketAddr,
    /// Where people and GitHub reach this server, for links.
    #[schemars(with = "Option<String>")]
    pub public_url: Option<WebUrl>,
    /// Git caches, and SQLite unless `database` is set. Default: `./data`.
    pub data_dir: PathBuf,
    /// A `postgres://` URL. Several replicas may share it.
    #[schemars(with = "Option<String>")]
    #[serde(deserialize_with = "secret")]
    pub database: Option<SecretString>,
    /// How often every environment is compared with AWS. Default: `5m`.
    #[schemars(with = "String")]
    pub refresh_every: Interval,
    /// The first pause before a failed or waiting run is tried again; it doubles each time. Default: `5s`.
    #[schemars(with = "String")]
    pub retry_after: Interval,
    /// How long a replica that has died keeps its work. Default: `30s`.
    #[schemars(with = "String")]
    pub lease: Interval,
    /// How many runs go on at once. Default: 16.
    pub workers: u16,
    pub github: GitHubSettings,
    /// A repository with no grant is never fetched.
    pub grants: Grants,
}

#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct GitHubSettings {
    pub app_id: Option<u64>,
    /// The App's PEM key, unless `ARNSYNC_GITHUB_PRIVATE_KEY` holds it.
    pub private_key_file: Option<PathBuf>,
    /// Default: the one that goes with `webUrl`.
    #[schemars(with = "Option<String>")]
    pub api_url: Option<WebUrl>,
    /// Git remotes are `<webUrl>/<owner>/<repo>.git`. Default: the one that goes with `apiUrl`, else github.com.
    #[schemars(with = "Option<String>")]
    pub web_url: Option<WebUrl>,
    /// The least time between two API writes for one installation. Default: `1s`, as GitHub asks.
    #[schemars(with = "Option<String>")]
    pub write_interval: Option<Interval>,
    /// Who issues GitHub Actions' OIDC tokens. Default: the one that goes with `webUrl`.
    #[schemars(with = "Option<String>")]
    pub oidc_issuer: Option<WebUrl>,
}

impl Default for ServerSettings {
    fn default() -> Self {
        Self {
            listen: SocketAddr::from(([127, 0, 0, 1], 8080)),
            public_url: None,
            data_dir: "data".into(),
            database: None,
            refresh_every: Interval(Duration::from_secs(300)),
            retry_after: Interval(Duration::from_secs(5)),
            lease: Interval(Duration::from_secs(30)),
            workers: 16,
            github: GitHubSettings::default(),
            grants: Grants::default(),
        }
    }
}

impl ServerSettings {
    pub fn load(file: Option<&Path>) -> Result<Self, Diagnostic> {
        let mut merged = Node::detached(Value::Map(Vec::new()));
        // Each layer is read by itself first, so that an error names the layer that it is in.
        let mut lay = |name: &str, layer: Node| {
            yaml::deserialize::<Self>(name, &layer)?.validate(name)?;
            merged = layer.over(&merged);
            Ok::<(), Diagnostic>(())
        };
        if let Some(file) = file {
            let name = file.display().to_string();
            let text = text::read(file, &name)?;
            yaml::parse_one(&name, &text)
                .and_then(|node| lay(&name, node))
                .map_err(|error| quote(error, &text))?;
        }
        for (variable, keys) in VARIABLES {
            let Some(text) = variable_or_file(variable)? else {
                continue;
            };
            let scalar =
                |text: &str| Node::detached(Value::Scalar(text.to_owned(), ScalarStyle::Quoted));
            let value = if keys == ["grants"] {
                yaml::parse_one(variable, &text)?
            } else {
                scalar(&text)
            };
            let layer = keys.iter().rfold(value, |value, key| {
                Node::detached(Value::Map(vec![(scalar(key), value)]))
            });
            lay(variable, layer).map_err(|error| quote(error, &text))?;
        }
        yaml::deserialize("the server's settings", &merged)
    }

    fn validate(&self, layer: &str) -> Result<(), Diagnostic> {
        let limits = [
            (
                "refreshEvery",
                self.refresh_every.0 >= Duration::from_secs(1),
                "1s",
            ),
            (
                "retryAfter",
                self.retry_after.0 >= Duration::from_millis(10),
                "10ms",
            ),
            ("lease", self.lease.0 >= Duration::from_secs(1), "1s"),
            ("workers", self.workers >= 1, "1"),
        ];
        match limits.into_iter().find(|(_, kept, _)| !kept) {
            Some((key, _, least)) => Err(Diagnostic::new(
                layer,
                format!("`{key}` must be at least {least}"),
            )),
            None => Ok(()),
        }
    }
}

/// Quotes the line unless it may hold a secret, rightly placed or not.
fn quote(error: Diagnostic, text: &str) -> Diagnostic {
    let error = error.source(text::without_bom(text));
    let line = error
        .source_line
        .as_deref()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let delicate = ["@", "secret", "token", "key", "password"]
        .iter()
        .any(|word| line.contains(word));
    if delicate { error.quoting(None) } else { error }
}

impl GitHubSettings {
    pub fn urls(&self) -> GitHubUrls {
        GitHubUrls::new(self.api_url.as_ref(), self.web_url.as_ref())
    }

    pub fn write_interval(&self) -> Duration {
        self.write_interval
            .map_or(Duration::from_secs(1), |interval| interval.0)
    }
}

/// Without trailing slashes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GitHubUrls {
    pub api: String,
    pub graphql: String,
    pub web: String,
}

impl GitHubUrls {
    /// One of the two implies the other, so that an Enterprise token never goes to github.com.
    pub fn new(api: Option<&WebUrl>, web: Option<&WebUrl>) -> Self {
        let web = match (web, api) {
            (Some(web), _) => web.0.clone(),
            (None, Some(api)) => api
                .0
                .strip_suffix("/api/v3")
                .map_or_else(|| api.0.replacen("://api.", "://", 1), str::to_owned),
            (None, None) => "https://github.com".to_owned(),
        };
        let api = match api {
            Some(api) => api.0.clone(),
            None if web.ends_with("://github.com") || web.ends_with(".ghe.com") => {
                web.replacen("://", "://api.", 1)
            }
            None => format!("{web}/api/v3"),
        };
        Self {
            graphql: format!("{}/graphql", api.strip_suffix("/v3").unwrap_or(&api)),
            api,
            web,
        }
    }
}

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

/// `90s`, `5m`, `1h 30m`, or a bare number of seconds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Interval(pub Duration);

impl TryFrom<String> for Interval {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl std::str::FromStr for Interval {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        const LONGEST: Duration = Duration::from_secs(366 * 24 * 3600);
        let seconds = text.parse().ok().map(Duration::from_secs);
        let duration = seconds.or_else(|| text.parse::<SignedDuration>().ok()?.try_into().ok());
        let duration = duration.filter(|duration| *duration <= LONGEST);
        duration.map(Self).ok_or(format!(
            "`{text}` is not a time such as `90s`, `5m` or `24h`"
        ))
    }
}

fn secret<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<SecretString>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.map(SecretString::from))
}

/// A route whose secret is not set is closed.
#[derive(Debug, Default)]
pub struct Secrets {
    pub private_key: Option<SecretString>,
    /// The current one, and during rotation the one before it.
    pub webhook: Vec<SecretString>,
    pub api_token: Option<SecretString>,
    pub aws_events_token: Option<SecretString>,
}

impl Secrets {
    pub fn load(settings: &GitHubSettings) -> Result<Self, Diagnostic> {
        let in_file = || {
            settings
                .private_key_file
                .as_ref()
                .map(|file| text::read(file, &file.display().to_string()))
        };
        let private_key = variable_or_file("ARNSYNC_GITHUB_PRIVATE_KEY")?
            .map(Ok)
            .or_else(in_file)
            .transpose()?;
        let webhook = [
            Self::one("ARNSYNC_WEBHOOK_SECRET")?,
            Self::one("ARNSYNC_WEBHOOK_SECRET_PREVIOUS")?,
        ];
        Ok(Self {
            // Secret stores that take one line get the key with `\n` spelled out.
            private_key: private_key.map(|key| text::normalize(&key).replace("\\n", "\n").into()),
            webhook: webhook.into_iter().flatten().collect(),
            api_token: Self::one("ARNSYNC_API_TOKEN")?,
            aws_events_token: Self::one("ARNSYNC_AWS_EVENTS_TOKEN")?,
        })
    }

    /// From the variable, or the file that `<NAME>_FILE` names.
    pub fn one(name: &str) -> Result<Option<SecretString>, Diagnostic> {
        Ok(variable_or_file(name)?.map(SecretString::from))
    }
}

/// Empty counts as unset.
fn variable_or_file(name: &str) -> Result<Option<String>, Diagnostic> {
    let variable = |name: &str| {
        std::env::var(name)
            .ok()
            .filter(|value| !value.trim().is_empty())
    };
    let value = match (variable(name), variable(&format!("{name}_FILE"))) {
        (Some(value), _) => value,
        (None, Some(file)) => {
            text::without_bom(&text::read(Path::new(&file), &format!("{name}_FILE"))?).to_owned()
        }
        (None, None) => return Ok(None),
    };
    Ok(Some(value.trim_end().to_owned()).filter(|value| !value.is_empty()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_github_url_implies_the_others() {
        for (web, api, graphql) in [
            (
                "https://github.com",
                "https://api.github.com",
                "https://api.github.com/graphql",
            ),
            (
                "https://acme.ghe.com",
                "https://api.acme.ghe.com",
                "https://api.acme.ghe.com/graphql",
            ),
            (
                "https://git.example",
                "https://git.example/api/v3",
                "https://git.example/api/graphql",
            ),
        ] {
            let expected = GitHubUrls {
                api: api.into(),
                graphql: graphql.into(),
                web: web.into(),
            };
            assert_eq!(
                GitHubUrls::new(None, Some(&format!("{web}/").parse().unwrap())),
                expected
            );
            assert_eq!(GitHubUrls::new(Some(&api.parse().unwrap()), None), expected);
        }
    }
}
