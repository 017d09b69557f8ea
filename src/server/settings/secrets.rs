//! The server's secrets. They come from the environment, and never from the settings file.

use secrecy::{ExposeSecret, SecretString};

use super::layers::ServerSettings;
use super::notify::{self, Receiver};
use crate::base::diagnostic::Diagnostic;
use crate::base::{env, text};

/// The keys and tokens that the server has. A route whose secret is not set is closed.
#[derive(Debug, Default)]
pub struct Secrets {
    pub private_key: Option<SecretString>,
    /// The current one, and during rotation the one before it.
    pub webhook: Vec<SecretString>,
    pub api_token: Option<SecretString>,
    /// Reads what the API token reads, and changes nothing.
    pub read_token: Option<SecretString>,
    pub aws_events_token: Option<SecretString>,
    /// The App's client secret, for signing people in.
    pub client_secret: Option<SecretString>,
    pub receivers: Vec<Receiver>,
}

impl Secrets {
    pub(super) fn has_one_token_twice(&self) -> bool {
        let tokens = self.api_token.as_ref().zip(self.read_token.as_ref());
        tokens.is_some_and(|(api, read)| api.expose_secret() == read.expose_secret())
    }

    pub fn load(settings: &ServerSettings) -> Result<Self, Diagnostic> {
        let in_file = || {
            settings
                .github
                .private_key_file
                .as_ref()
                .map(|file| text::read(file, &file.display().to_string()))
        };
        let private_key = env::variable_or_file("ARNSYNC_GITHUB_PRIVATE_KEY")?
            .map(Ok)
            .or_else(in_file)
            .transpose()?;
        let webhook = [
            env::secret("ARNSYNC_WEBHOOK_SECRET")?,
            env::secret("ARNSYNC_WEBHOOK_SECRET_PREVIOUS")?,
        ];
        Ok(Self {
            // Secret stores that take one line get the key with `\n` spelled out.
            private_key: private_key.map(|key| text::normalize(&key).replace("\\n", "\n").into()),
            webhook: webhook.into_iter().flatten().collect(),
            api_token: env::secret("ARNSYNC_API_TOKEN")?,
            read_token: env::secret("ARNSYNC_READ_TOKEN")?,
            client_secret: env::secret("ARNSYNC_GITHUB_CLIENT_SECRET")?,
            receivers: notify::receivers(&settings.notify)?,
            aws_events_token: env::secret("ARNSYNC_AWS_EVENTS_TOKEN")?,
        })
    }
}
