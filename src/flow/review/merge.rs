//! The two sides of a change, as worktrees of the git cache.

use crate::base::failure::Retry;
use crate::base::names::CommitId;
use crate::check::BuildAccess;
use crate::config::{Config, Environment};
use crate::flow::check::Change;
use crate::git::Cache;
use crate::workspace::Workspace;

/// How the names of a check's two worktrees end.
pub(super) const HEAD_SIDE: &str = "head";
pub(super) const BASE_SIDE: &str = "base";

/// The change between two commits of the git cache.
pub(super) struct Merge<'a> {
    pub cache: &'a Cache<'a>,
    /// What its worktrees' names start with.
    pub scratch: &'a str,
    pub config: &'a Config,
    pub builds: BuildAccess<'a>,
    pub before: CommitId,
    pub after: CommitId,
}

impl Change for Merge<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn builds(&self) -> BuildAccess<'_> {
        self.builds
    }

    fn after<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(&Workspace) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let name = format!("{}-{HEAD_SIDE}", self.scratch);
        let worktree = self.cache.checkout(&name, &self.after, environment)?;
        work(&Workspace::open(&worktree, self.config, environment)?)
    }

    /// A base that cannot be opened is left out, since the change may be its repair.
    fn before<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(Option<&Workspace>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let name = format!("{}-{BASE_SIDE}", self.scratch);
        match self.cache.checkout(&name, &self.before, environment) {
            Ok(worktree) => {
                let workspace = Workspace::open(&worktree, self.config, environment);
                work(workspace.ok().as_ref())
            }
            Err(error) if Retry::of(&error) == Retry::OnRequest => work(None),
            Err(error) => Err(error),
        }
    }
}
