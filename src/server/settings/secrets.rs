//! The server's secrets. They come from the environment, and never from the settings file.

use secrecy::SecretString;

use super::layers::GitHubSettings;
use crate::base::diagnostic::Diagnostic;
use crate::base::{env, text};

/// The keys and tokens that the server has. A route whose secret is not set is closed.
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
            aws_events_token: env::secret("ARNSYNC_AWS_EVENTS_TOKEN")?,
        })
    }
}
