//! What every flow is given: one repository, and the means to work on it.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use super::check_names::CheckNames;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::{Raced, TryAgain, Unreachable};
use crate::base::names::RepoId;
use crate::check::BuildAccess;
use crate::config::{Config, Environment};
use crate::git::{Cache, Caches, Remote};
use crate::github::{Repository, TokenUse};
use crate::lookup::Source;
use crate::proposal::Digest;

/// How many times a run may start at once, because what it had read has changed.
pub(super) const MAX_ROUNDS: usize = 4;

/// Gives an environment its view of AWS, or says why it may have none.
pub trait Sources {
    fn open(&self, environment: &Environment) -> anyhow::Result<Box<dyn Source + Send + '_>>;
}

/// One repository, and the means to work on it.
pub struct RepoContext<'a> {
    pub id: RepoId,
    /// When the work was requested. A sync may use what other runs have read since then. With `None` it
    /// reads for itself.
    pub requested: Option<Instant>,
    pub github: Repository<'a>,
    pub caches: &'a Caches,
    pub configs: &'a Configs,
    pub check_names: &'a CheckNames,
    pub aws: &'a dyn Sources,
    pub builds: BuildAccess<'a>,
    /// Whether to write check runs, which only an App can do.
    pub writes_checks: bool,
    /// The server's address, for links.
    pub public_url: Option<&'a str>,
}

impl RepoContext<'_> {
    /// Runs `work` on the git cache, and again if it lost a race or met a passing failure.
    pub(super) fn with_cache<T>(
        &self,
        mut work: impl FnMut(&Cache) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let remote = Remote {
            url: self.github.git_url(),
            http: self.github.http(),
            token: &|| self.github.token(),
        };
        let mut rounds = 1;
        loop {
            match self.caches.with(self.id, &remote, &mut work) {
                Err(error)
                    if (error.is::<Raced>() || error.is::<TryAgain>()) && rounds < MAX_ROUNDS =>
                {
                    tracing::debug!(reason = format!("{error:#}"), "starting again");
                    rounds += 1;
                }
                Err(error) if error.is::<Unreachable>() => {
                    self.github.record_token_use(TokenUse::Refused);
                    return Err(error);
                }
                result => return result,
            }
        }
    }
}

/// Caches each repository's last configuration, so that its environments do not each parse it.
#[derive(Default)]
pub struct Configs(Mutex<HashMap<RepoId, (Digest, Arc<Config>)>>);

impl Configs {
    pub(super) fn parse(&self, id: RepoId, text: &str) -> Result<Arc<Config>, Diagnostic> {
        let digest = Digest::of(text);
        if let Some((_, config)) = self.0.lock().get(&id).filter(|(known, _)| *known == digest) {
            return Ok(config.clone());
        }
        let config = Arc::new(Config::parse(text)?);
        self.0.lock().insert(id, (digest, config.clone()));
        Ok(config)
    }

    /// Forgets all other repositories.
    pub fn retain(&self, wanted: &[RepoId]) {
        self.0.lock().retain(|id, _| wanted.contains(id));
    }
}
