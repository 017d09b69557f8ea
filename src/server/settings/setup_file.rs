//! What `/setup` stores in the data folder, and how it fills in for settings that are not given.

use std::path::{Path, PathBuf};

use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::grant::{Grants, Wildcard};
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
    /// These two let people sign in with GitHub. Release 0.1 did not store them.
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    /// `None` if the operator had set one already.
    pub api_token: Option<String>,
    pub public_url: String,
    pub grants: serde_json::Value,
}

impl SetupFile {
    pub const VERSION: u32 = 1;

    pub fn path(data_dir: &Path) -> PathBuf {
        data_dir.join("setup.json")
    }

    fn read(path: &Path) -> Result<Self, Diagnostic> {
        let json = text::read(path, &path.display().to_string())?;
        // serde's own message may quote a secret.
        let setup: Self = serde_json::from_str(text::without_bom(&json)).map_err(|cause| {
            damaged(path, "this is not what /setup writes".to_owned()).line(cause.line())
        })?;
        if setup.version != Self::VERSION {
            let message = format!(
                "this file has format version {}, and this arnsync reads {}",
                setup.version,
                Self::VERSION
            );
            return Err(damaged(path, message));
        }
        Ok(setup)
    }

    /// Supplies what the settings leave out, and records what they override.
    fn fill_in(
        self,
        path: PathBuf,
        settings: &mut ServerSettings,
        secrets: &mut Secrets,
    ) -> Result<(), Diagnostic> {
        if *settings.github.app_id.get_or_insert(self.app_id) != self.app_id {
            settings.stored.overridden.push(format!(
                "`github.appId` names another App than the one that set-up created ({}), so \
                 nothing in {} is used",
                self.app_id,
                path.display()
            ));
            return Ok(());
        }
        let mut overridden = self.overridden_values(settings, secrets);
        secrets.private_key.get_or_insert(self.private_key.into());
        if secrets.api_token.is_none() {
            secrets.api_token = self.api_token.map(Into::into);
        }
        if settings.github.client_id.is_none() {
            settings.github.client_id = self.client_id;
        }
        if secrets.client_secret.is_none() {
            secrets.client_secret = self.client_secret.map(Into::into);
        }
        if secrets.webhook.is_empty() {
            secrets.webhook.extend(self.webhook_secret.map(Into::into));
        }
        if settings.public_url.is_none() {
            settings.public_url = self.public_url.parse().ok();
        }
        let grants = serde_json::from_value::<Grants>(self.grants);
        if settings.grants.0.is_empty() {
            settings.grants =
                grants.map_err(|cause| damaged(&path, format!("`grants`: {cause}")))?;
            settings.stored.has_the_grants = true;
        } else if let Ok(stored) = grants {
            overridden.extend(dropped_grants(&stored, &settings.grants, &path));
        }
        settings.stored.overridden = overridden;
        settings.stored.file = Some(path);
        Ok(())
    }

    /// Says which stored secrets, and whether the stored address, a setting replaces with another value.
    fn overridden_values(&self, settings: &ServerSettings, secrets: &Secrets) -> Vec<String> {
        let replaces = |given: &[SecretString], stored: Option<&String>| {
            let is_stored = |secret: &SecretString| {
                stored.is_none_or(|stored| secret.expose_secret().trim() == stored.trim())
            };
            !given.is_empty() && !given.iter().any(is_stored)
        };
        let address = settings.public_url.as_ref();
        let changes = [
            (
                replaces(&secrets.webhook, self.webhook_secret.as_ref()),
                "ARNSYNC_WEBHOOK_SECRET overrides the webhook secret that set-up stored, so \
                 webhooks are refused unless the App on GitHub has the new one; enter it there, or \
                 unset the variable",
            ),
            (
                replaces(secrets.private_key.as_slice(), Some(&self.private_key)),
                "the private key in the settings overrides the one that set-up stored",
            ),
            (
                replaces(secrets.api_token.as_slice(), self.api_token.as_ref()),
                "ARNSYNC_API_TOKEN overrides the API token that set-up showed, which no longer works",
            ),
            (
                address.is_some_and(|address| address.0 != self.public_url),
                "`publicUrl` overrides the address that set-up stored; change the App's webhook \
                 URL on GitHub to match",
            ),
        ];
        let changed = changes.into_iter().filter(|(differs, _)| *differs);
        changed.map(|(_, sentence)| sentence.to_owned()).collect()
    }
}

fn damaged(path: &Path, message: String) -> Diagnostic {
    Diagnostic::new(path.display(), message).fix("mend it, or remove it and set up again")
}

/// A sentence for each stored grant that the settings' own grants do not repeat.
fn dropped_grants(stored: &Grants, given: &Grants, path: &Path) -> Vec<String> {
    let list = |globs: &[Wildcard]| {
        text::quoted_list(&globs.iter().map(Wildcard::as_str).collect::<Vec<_>>())
    };
    let mut sentences = Vec::new();
    for grant in &stored.0 {
        if !given.0.iter().any(|other| other.repeats(grant)) {
            sentences.push(format!(
                "`grants` or ARNSYNC_GRANTS replaces the grant that set-up stored, for {} with {}; \
                 repeat that grant there to keep it, or remove it from {}",
                list(&grant.repositories),
                list(&grant.roles),
                path.display()
            ));
        }
    }
    sentences
}

/// Loads the settings and the secrets, and fills their gaps from `setup.json`. Afterwards there is
/// an App exactly when `github.appId` is set.
pub fn load(file: Option<&Path>) -> Result<(ServerSettings, Secrets), Diagnostic> {
    let mut settings = ServerSettings::load(file)?;
    let mut secrets = Secrets::load(&settings)?;
    let path = SetupFile::path(&settings.data_dir);
    if path.exists() {
        SetupFile::read(&path)?.fill_in(path, &mut settings, &mut secrets)?;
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
        _ if settings.github.client_id.is_none() && secrets.client_secret.is_some() => (
            "there is a client secret, but no client id",
            "copy the id from the App's page into `github.clientId` or ARNSYNC_GITHUB_CLIENT_ID",
        ),
        _ if settings.github.client_id.is_some() && secrets.client_secret.is_none() => (
            "there is a client id, but no client secret",
            "generate one on the App's page, and set ARNSYNC_GITHUB_CLIENT_SECRET",
        ),
        _ if secrets.has_one_token_twice() => (
            "ARNSYNC_READ_TOKEN is the same as the API token, so it could change things",
            "give it a value of its own",
        ),
        _ => return Ok((settings, secrets)),
    };
    Err(Diagnostic::new(name, message).fix(fix))
}
