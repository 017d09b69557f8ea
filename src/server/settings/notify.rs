//! `notify`: who receives alerts, and about what.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};
use url::Url;

use super::grant::Wildcard;
use crate::base::diagnostic::Diagnostic;
use crate::base::env;
use crate::base::names::{EnvironmentName, RepoName};

const SECRET_VARIABLE: &str = "ARNSYNC_NOTIFY_SECRET";

/// One entry of `notify`.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Notify {
    /// Stands for this receiver in the log and the database, since its address may be a secret.
    pub name: String,
    pub format: AlertFormat,
    /// Where to post.
    #[schemars(with = "Option<String>")]
    #[serde(default, deserialize_with = "secret")]
    url: Option<SecretString>,
    /// The environment variable that holds the address, in place of `url`.
    url_variable: Option<String>,
    /// The environment variable that holds the key which signs a `webhook`. Default: `ARNSYNC_NOTIFY_SECRET`.
    secret_variable: Option<String>,
    /// Globs over `owner/repository`. Default: all.
    #[serde(default)]
    repositories: Vec<Wildcard>,
    /// Globs over environments' names. Default: all.
    #[serde(default)]
    environments: Vec<Wildcard>,
    /// Default: both.
    #[serde(default)]
    statuses: BTreeSet<Trouble>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum AlertFormat {
    /// A message for Slack's incoming webhooks, or for a service that imitates them.
    Slack,
    /// arnsync's own JSON, with a signature.
    Webhook,
}

/// What an alert can be about. The worse comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "camelCase")]
pub enum Trouble {
    Dead,
    Failed,
}

/// An entry of `notify`, with the secrets that it names.
#[derive(Clone, Debug)]
pub struct Receiver {
    pub settings: Notify,
    pub url: SecretString,
    /// Present for the format `webhook`.
    pub signing_key: Option<SecretString>,
}

impl Notify {
    pub fn covers(&self, repository: &RepoName, environment: &EnvironmentName) -> bool {
        let allows = |globs: &[Wildcard], name: &str| {
            globs.is_empty() || globs.iter().any(|glob| glob.matches_in_any_case(name))
        };
        allows(&self.repositories, repository.as_str())
            && allows(&self.environments, environment.as_str())
    }

    pub fn wants(&self, trouble: Trouble) -> bool {
        self.statuses.is_empty() || self.statuses.contains(&trouble)
    }

    fn error(&self, message: &str, fix: impl Into<String>) -> Diagnostic {
        let message = format!("the receiver `{}` in `notify` {message}", self.name);
        Diagnostic::new("the server's settings", message).fix(fix)
    }

    fn variable(&self, name: &str, content: &str) -> Result<SecretString, Diagnostic> {
        // Someone may have put the secret itself here, so it is quoted only if it looks like a name.
        let is_name = |c: char| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_';
        if name.is_empty() || !name.chars().all(is_name) {
            let message = format!("does not name a variable for its {content}");
            return Err(self.error(&message, "give a name in capitals, not the value"));
        }
        env::secret(name)?.ok_or_else(|| {
            let fix = format!("set {name}, or {name}_FILE");
            self.error(&format!("has no {content}"), fix)
        })
    }

    fn load(&self) -> Result<Receiver, Diagnostic> {
        let url = match (&self.url, &self.url_variable) {
            (Some(url), None) => url.clone(),
            (None, Some(variable)) => self.variable(variable, "address")?,
            _ => return Err(self.error("needs one address", "give either `url` or `urlVariable`")),
        };
        let mut globs = self.repositories.iter().map(Wildcard::as_str);
        if let Some(glob) = globs.find(|glob| !glob.contains(['/', '*'])) {
            let message = format!("lists `{glob}`, which no repository can match");
            return Err(self.error(&message, "write it as `owner/name`"));
        }
        let parsed = Url::parse(url.expose_secret());
        if !parsed.is_ok_and(|url| matches!(url.scheme(), "http" | "https")) {
            return Err(self.error("has an address that is no URL", "start it with https://"));
        }
        let variable = self.secret_variable.as_deref().unwrap_or(SECRET_VARIABLE);
        let signing_key = match self.format {
            AlertFormat::Slack => None,
            AlertFormat::Webhook => Some(self.variable(variable, "signing key")?),
        };
        Ok(Receiver {
            settings: self.clone(),
            url,
            signing_key,
        })
    }
}

/// Reads each entry's secrets, and refuses an entry that could deliver nothing.
pub(super) fn receivers(entries: &[Notify]) -> Result<Vec<Receiver>, Diagnostic> {
    let mut names = BTreeSet::new();
    if let Some(twin) = entries.iter().find(|entry| !names.insert(&entry.name)) {
        return Err(twin.error("is there twice", "give each a `name` of its own"));
    }
    entries.iter().map(Notify::load).collect()
}

/// Reads a setting that must never be printed.
pub(super) fn secret<'de, D: serde::Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<SecretString>, D::Error> {
    Ok(Option::<String>::deserialize(deserializer)?.map(SecretString::from))
}
