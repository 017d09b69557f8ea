//! The server's settings: a file, with environment variables laid over it.
//! Of the secrets, only `database` and a receiver's `url` may be in the file.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use schemars::JsonSchema;
use secrecy::SecretString;
use serde::Deserialize;

use super::grant::Grants;
use super::notify::{Notify, secret};
use crate::base::diagnostic::Diagnostic;
use crate::base::env::variable_or_file;
use crate::base::http::Http;
use crate::base::interval::Interval;
use crate::base::text;
use crate::base::web_url::WebUrl;
use crate::base::yaml::{self, Node, ScalarStyle, Value};
use crate::github::{Client, GitHubUrls};

/// Each variable and the key that it sets. A later one wins.
const VARIABLES: [(&str, &[&str]); 21] = [
    ("ARNSYNC_LISTEN", &["listen"]),
    ("ARNSYNC_PUBLIC_URL", &["publicUrl"]),
    ("ARNSYNC_DATA_DIR", &["dataDir"]),
    ("DATABASE_URL", &["database"]),
    ("ARNSYNC_DATABASE", &["database"]),
    ("ARNSYNC_REFRESH_EVERY", &["refreshEvery"]),
    ("ARNSYNC_RETRY_AFTER", &["retryAfter"]),
    ("ARNSYNC_LEASE", &["lease"]),
    ("ARNSYNC_RUN_TIMEOUT", &["runTimeout"]),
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
    ("ARNSYNC_GITHUB_TIMEOUT", &["github", "timeout"]),
    ("ARNSYNC_GITHUB_OIDC_ISSUER", &["github", "oidcIssuer"]),
    ("ARNSYNC_GITHUB_CLIENT_ID", &["github", "clientId"]),
    (
        "ARNSYNC_GITHUB_RECHECK_ACCESS",
        &["github", "recheckAccess"],
    ),
    ("ARNSYNC_GRANTS", &["grants"]),
    ("ARNSYNC_NOTIFY", &["notify"]),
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
    /// How long one run may take before it counts as stuck. Default: `30m`.
    #[schemars(with = "String")]
    pub run_timeout: Interval,
    /// How many runs go on at once. Default: 16.
    pub workers: u16,
    pub github: GitHubSettings,
    /// A repository with no grant is never fetched.
    pub grants: Grants,
    /// Who is told when an environment turns dead or failed, and when it recovers.
    pub notify: Vec<Notify>,
    /// What `setup.json` contributed. It is no key of the file.
    #[serde(skip)]
    pub stored: StoredSetup,
}

/// How the settings relate to what set-up stored.
#[derive(Debug, Default)]
pub struct StoredSetup {
    /// `setup.json`, if it is there and belongs to this App.
    pub file: Option<PathBuf>,
    /// The grants in force are those of that file.
    pub has_the_grants: bool,
    /// A sentence for each stored value that a setting overrides.
    pub overridden: Vec<String>,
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
    /// The longest wait for one API call. Git's deadlines are multiples of it. Default: `30s`.
    #[schemars(with = "Option<String>")]
    pub timeout: Option<Interval>,
    /// Who issues GitHub Actions' OIDC tokens. Default: the one that goes with `webUrl`.
    #[schemars(with = "Option<String>")]
    pub oidc_issuer: Option<WebUrl>,
    /// With `ARNSYNC_GITHUB_CLIENT_SECRET`, it lets people sign in with GitHub.
    pub client_id: Option<String>,
    /// How often GitHub is asked again what a signed-in person may see. Default: `2m`.
    #[schemars(with = "Option<String>")]
    pub recheck_access: Option<Interval>,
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
            run_timeout: Interval(Duration::from_secs(30 * 60)),
            workers: 16,
            github: GitHubSettings::default(),
            grants: Grants::default(),
            notify: Vec::new(),
            stored: StoredSetup::default(),
        }
    }
}

impl ServerSettings {
    /// Reads the file, if there is one, and lays the variables over it.
    pub fn load(file: Option<&Path>) -> Result<Self, Diagnostic> {
        let mut merged = Node::detached(Value::Map(Vec::new()));
        // Each layer is read by itself first, so that an error names the layer that it is in.
        let mut add_layer = |name: &str, layer: Node| {
            yaml::deserialize::<Self>(name, &layer)?.validate(name)?;
            merged = layer.over(&merged);
            Ok::<(), Diagnostic>(())
        };
        if let Some(file) = file {
            let name = file.display().to_string();
            let text = text::read(file, &name)?;
            yaml::parse_one(&name, &text)
                .and_then(|node| add_layer(&name, node))
                .map_err(|error| quote(error, &text))?;
        }
        for (variable, keys) in VARIABLES {
            let Some(text) = variable_or_file(variable)? else {
                continue;
            };
            let scalar =
                |text: &str| Node::detached(Value::Scalar(text.to_owned(), ScalarStyle::Quoted));
            let value = if matches!(keys, ["grants" | "notify"]) {
                yaml::parse_one(variable, &text).map_err(|error| quote(error, &text))?
            } else {
                scalar(&text)
            };
            let layer = keys.iter().rfold(value, |value, key| {
                Node::detached(Value::Map(vec![(scalar(key), value)]))
            });
            add_layer(variable, layer).map_err(|error| quote(error, &text))?;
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
            (
                "runTimeout",
                self.run_timeout.0 >= Duration::from_secs(1),
                "1s",
            ),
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

/// The address of a receiver of alerts is its password, and the secret part follows the host.
static URL_WITH_PATH: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"([a-zA-Z0-9]\.[a-zA-Z0-9:-]+|://[^/?\s`]+)[/?][^\s`]+")
        .expect("the pattern is valid")
});

/// Adds the faulty line to an error, unless that line may hold a secret.
fn quote(error: Diagnostic, text: &str) -> Diagnostic {
    let mut error = error.source(text::without_bom(text));
    error.message = URL_WITH_PATH
        .replace_all(&error.message, "$1/…")
        .into_owned();
    let line = error
        .source_line
        .as_deref()
        .unwrap_or_default()
        .to_ascii_lowercase();
    let may_be_secret = ["@", "secret", "token", "key", "password"]
        .iter()
        .any(|word| line.contains(word));
    if may_be_secret || URL_WITH_PATH.is_match(&line) {
        error.quoting(None)
    } else {
        error
    }
}

impl GitHubSettings {
    pub fn urls(&self) -> GitHubUrls {
        GitHubUrls::new(self.api_url.as_ref(), self.web_url.as_ref())
    }

    /// Makes the client for this GitHub. Its calls run on `runtime`.
    pub fn client(&self, runtime: tokio::runtime::Handle) -> anyhow::Result<Client> {
        let timeout = self
            .timeout
            .map_or(Http::DEFAULT_TIMEOUT, |timeout| timeout.0);
        Client::new(self.urls(), Http::new(runtime, timeout)?)
    }

    pub fn recheck_access(&self) -> Duration {
        self.recheck_access
            .map_or(Duration::from_secs(120), |interval| interval.0)
    }

    pub fn write_interval(&self) -> Duration {
        self.write_interval
            .map_or(Duration::from_secs(1), |interval| interval.0)
    }
}
