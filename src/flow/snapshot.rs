//! A repository's branches at one moment, with the configuration on its default branch.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use super::RepoContext;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::{NeedsPerson, Retry};
use crate::base::names::{BranchName, CommitId, RepoId};
use crate::config::{CONFIG_FILE, Config, Environment};
use crate::git::{Cache, Refs};
use crate::proposal::Digest;
use parking_lot::Mutex;

/// Each repository's last configuration, so that its environments do not each parse it.
#[derive(Default)]
pub struct Configs(Mutex<HashMap<RepoId, (Digest, Arc<Config>)>>);

impl Configs {
    fn parse(&self, id: RepoId, text: &str) -> Result<Arc<Config>, Diagnostic> {
        let digest = Digest::of(text);
        if let Some((_, config)) = self.0.lock().get(&id).filter(|(known, _)| *known == digest) {
            return Ok(config.clone());
        }
        let config = Arc::new(Config::parse(text)?);
        self.0.lock().insert(id, (digest, config.clone()));
        Ok(config)
    }

    pub fn retain(&self, wanted: &[RepoId]) {
        self.0.lock().retain(|id, _| wanted.contains(id));
    }
}

/// A branch and its head.
pub(super) type Tip<'a> = (&'a BranchName, &'a CommitId);

pub(super) struct Snapshot {
    pub refs: Arc<Refs>,
    default: (BranchName, CommitId),
    /// Of the configuration's text. A base's own copy is not the one in force.
    digest: Digest,
    /// `None` if there is no such file.
    pub config: Option<Result<Arc<Config>, Diagnostic>>,
}

impl Snapshot {
    /// `None` for an empty repository.
    pub fn take(site: &RepoContext, cache: &Cache) -> anyhow::Result<Option<Self>> {
        let refs = cache.refs(Instant::now())?;
        let Some((branch, head)) = refs.default_head() else {
            return Ok(None);
        };
        let text = cache.read(head, CONFIG_FILE);
        let digest = Digest::of(
            text.as_ref()
                .ok()
                .and_then(Option::as_deref)
                .unwrap_or_default(),
        );
        let config = match text {
            Ok(text) => text.map(|text| site.configs.parse(site.id, &text)),
            Err(error) => Some(Err(error.downcast()?)),
        };
        Ok(Some(Self {
            default: (branch.clone(), head.clone()),
            digest,
            refs,
            config,
        }))
    }

    pub fn default(&self) -> Tip<'_> {
        (&self.default.0, &self.default.1)
    }

    pub fn config(&self) -> Result<Option<&Config>, Diagnostic> {
        self.config
            .as_ref()
            .map(|config| config.as_deref().map_err(Diagnostic::clone))
            .transpose()
    }

    pub fn head(&self, branch: &BranchName) -> Option<&CommitId> {
        self.refs.branches.get(branch)
    }

    pub fn base_name<'a>(&'a self, environment: &'a Environment) -> &'a BranchName {
        environment.base_branch.as_ref().unwrap_or(&self.default.0)
    }

    /// The environment's base, fetched.
    pub fn base<'a>(
        &'a self,
        cache: &Cache,
        environment: &'a Environment,
    ) -> anyhow::Result<Tip<'a>> {
        let (branch, name) = (
            &environment.pull_request.branch,
            self.base_name(environment),
        );
        if branch.collides_with(&self.default.0) {
            let message = format!(
                "`{}` would push to `{branch}`, and the default branch is `{}`",
                environment.name, self.default.0
            );
            return Err(
                NeedsPerson::new(message, "give `pullRequest.branch` a name of its own").into(),
            );
        }
        let missing = || {
            NeedsPerson::new(
                format!("there is no branch `{name}`"),
                "create it, or correct `baseBranch`",
            )
        };
        let head = self.head(name).ok_or_else(missing)?;
        cache.fetch(&[(name.reference(), head)])?;
        Ok((name, head))
    }

    /// Changes exactly when the configuration, the environment's inputs or its base's name do.
    pub fn inputs(&self, cache: &Cache, environment: &Environment) -> anyhow::Result<String> {
        let inputs = self.base(cache, environment).and_then(|(name, head)| {
            Ok(format!(
                "{} {name} {}",
                self.digest,
                cache.inputs(head, environment)?
            ))
        });
        match inputs {
            // The run reports it.
            Err(error) if Retry::of(&error) == Retry::OnRequest => Ok(format!(
                "{} {}",
                self.default.1,
                Digest::of(&error.to_string())
            )),
            inputs => inputs,
        }
    }

    /// Whether the configuration gives this branch a purpose, so that it is no leftover.
    pub fn uses(&self, config: &Config, branch: &BranchName) -> bool {
        *branch == self.default.0
            || config.environments().any(|environment| {
                environment.pull_request.branch == *branch || self.base_name(environment) == branch
            })
    }
}

/// What a push must change to start a run: the inputs, or the environment's own branch.
pub(super) fn fingerprint(inputs: &str, head: Option<&CommitId>) -> String {
    format!("{inputs} {}", head.map_or("", CommitId::as_str))
}
