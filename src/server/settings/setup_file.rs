//! What `/setup` stores in the data folder, and how it fills in for settings that are not given.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::layers::ServerSettings;
use super::secrets::Secrets;
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// The content of `setup.json`. It holds secrets, so it has no `Debug`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SetupFile {
    pub version: u32,
    pub app_id: u64,
    pub private_key: String,
    pub webhook_secret: Option<String>,
    pub api_token: String,
    pub public_url: String,
    pub grants: serde_json::Value,
}

impl SetupFile {
    pub const VERSION: u32 = 1;

    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("setup.json")
    }
}

/// Loads the settings and the secrets, and fills their gaps from `setup.json`. Afterwards there is
/// an App exactly when `github.appId` is set.
pub fn load(file: Option<&Path>) -> Result<(ServerSettings, Secrets), Diagnostic> {
    let mut settings = ServerSettings::load(file)?;
    let mut secrets = Secrets::load(&settings.github)?;
    let path = SetupFile::path(&settings.data_dir);
    if path.exists() {
        let error = |message: String| {
            Diagnostic::new(path.display(), message).fix("mend it, or remove it and set up again")
        };
        let json = text::read(&path, &path.display().to_string())?;
        // serde's own message may quote a secret.
        let setup: SetupFile = serde_json::from_str(text::without_bom(&json)).map_err(|cause| {
            error("this is not what /setup writes".to_owned()).line(cause.line())
        })?;
        if setup.version != SetupFile::VERSION {
            return Err(error(format!(
                "this file has format version {}, and this arnsync reads {}",
                setup.version,
                SetupFile::VERSION
            )));
        }
        if *settings.github.app_id.get_or_insert(setup.app_id) == setup.app_id {
            secrets.private_key.get_or_insert(setup.private_key.into());
            secrets.api_token.get_or_insert(setup.api_token.into());
            if secrets.webhook.is_empty() {
                secrets.webhook.extend(setup.webhook_secret.map(Into::into));
            }
            settings.public_url = settings.public_url.or(setup.public_url.parse().ok());
            if settings.grants.0.is_empty() {
                settings.grants = serde_json::from_value(setup.grants)
                    .map_err(|cause| error(format!("`grants`: {cause}")))?;
            }
        }
    }

    let name = file.map_or("the server's settings".to_owned(), |file| {
        file.display().to_string()
    });
    let (message, fix) = match (settings.github.app_id, &secrets.private_key) {
        (Some(_), None) => (
            "the App has no private key",
            "set `github.privateKeyFile` or ARNSYNC_GITHUB_PRIVATE_KEY",
        ),
        (None, Some(_)) => (
            "there is a private key, but no App id",
            "set `github.appId` or ARNSYNC_GITHUB_APP_ID",
        ),
        (Some(_), _) if settings.grants.0.is_empty() => (
            "there are no `grants`, so no repository could be served",
            "add one, also as ARNSYNC_GRANTS: [{repositories: [acme/gitops], roles: \
             [\"arn:aws:iam::*:role/arnsync\"]}]",
        ),
        _ => return Ok((settings, secrets)),
    };
    Err(Diagnostic::new(name, message).fix(fix))
}
