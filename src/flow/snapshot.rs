//! A repository's branches at one moment, with the configuration on its default branch.

use std::sync::Arc;
use std::time::Instant;

use super::context::RepoContext;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::{NeedsPerson, Retry};
use crate::base::names::{BranchHead, BranchName, CommitId};
use crate::config::{CONFIG_FILE, Config, Environment};
use crate::git::{Cache, Refs};
use crate::proposal::Digest;

/// The repository as one run sees it.
pub(super) struct Snapshot {
    pub refs: Arc<Refs>,
    default: (BranchName, CommitId),
    /// A digest of the configuration's text. Only the default branch's copy is in force.
    digest: Digest,
    /// `None` if there is no such file.
    pub config: Option<Result<Arc<Config>, Diagnostic>>,
}

impl Snapshot {
    /// Lists the branches and reads the configuration. Returns `None` for an empty repository.
    pub fn take(repo: &RepoContext, cache: &Cache) -> anyhow::Result<Option<Self>> {
        Self::since(repo, cache, Instant::now())
    }

    /// As [`Self::take`], but content with a listing that another run began at `time` or later.
    pub fn since(repo: &RepoContext, cache: &Cache, time: Instant) -> anyhow::Result<Option<Self>> {
        let refs = cache.refs(time)?;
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
            Ok(text) => text.map(|text| repo.configs.parse(repo.id, &text)),
            Err(error) => Some(Err(error.downcast()?)),
        };
        Ok(Some(Self {
            default: (branch.clone(), head.clone()),
            digest,
            refs,
            config,
        }))
    }

    pub fn default(&self) -> BranchHead<'_> {
        let (name, commit) = &self.default;
        BranchHead { name, commit }
    }

    pub fn branch(&self, name: &BranchName) -> Option<BranchHead<'_>> {
        let (name, commit) = self.refs.branches.get_key_value(name)?;
        Some(BranchHead { name, commit })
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

    /// Fetches the environment's base branch, and returns its tip.
    pub fn base<'a>(
        &'a self,
        cache: &Cache,
        environment: &'a Environment,
    ) -> anyhow::Result<BranchHead<'a>> {
        let branch = &environment.pull_request.branch;
        let name = self.base_name(environment);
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
        Ok(BranchHead { name, commit: head })
    }

    /// Returns a text that changes exactly when the configuration, the environment's inputs or its base's
    /// name do.
    pub fn inputs(&self, cache: &Cache, environment: &Environment) -> anyhow::Result<String> {
        let inputs = self
            .base(cache, environment)
            .and_then(|BranchHead { name, commit }| {
                Ok(format!(
                    "{} {name} {}",
                    self.digest,
                    cache.inputs(commit, environment)?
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

    /// A time at which the configuration and the environment's base were already as they are here.
    pub fn known_since(&self, environment: &Environment) -> Instant {
        let base = self.refs.known_since(self.base_name(environment));
        base.max(self.refs.known_since(&self.default.0))
    }

    /// Whether the configuration gives this branch a purpose, so that it is no leftover.
    pub fn uses(&self, config: &Config, branch: &BranchName) -> bool {
        *branch == self.default.0
            || config.environments().any(|environment| {
                environment.pull_request.branch == *branch || self.base_name(environment) == branch
            })
    }
}

/// Sums up what a push must change to start a run: the inputs, or the environment's own branch.
pub(super) fn fingerprint(inputs: &str, head: Option<&CommitId>) -> String {
    format!("{inputs} {}", head.map_or("", CommitId::as_str))
}
