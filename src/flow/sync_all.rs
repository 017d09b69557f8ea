//! One pass over a whole repository without a server: scan, sync each environment, tidy up.

use anyhow::anyhow;

use super::context::RepoContext;
use super::memory::{Force, Memory};
use super::scan::{Scan, scan};
use super::sync::{Synced, TransientErrors, sync};
use super::tidy::{Leftover, tidy};
use crate::base::failure::NeedsPerson;
use crate::base::names::BranchName;
use crate::config::{CONFIG_FILE, Config, Environment};
use crate::proposal::outcome::ActionTaken;

/// A scanned repository whose environments the caller syncs, each with [`sync_afresh`].
pub struct SinglePass<'a> {
    repo: &'a RepoContext<'a>,
    scan: Scan,
}

impl<'a> SinglePass<'a> {
    /// Scans the repository. Unlike the server, this takes a missing configuration for a mistake.
    pub fn start(repo: &'a RepoContext<'a>) -> anyhow::Result<Self> {
        let scan = scan(repo, &mut Memory::default())?.ok_or_else(|| {
            NeedsPerson::new(
                format!(
                    "the default branch of {} has no {CONFIG_FILE}",
                    repo.github.name
                ),
                "run `arnsync init`, and push what it writes",
            )
        })?;
        Ok(Self { repo, scan })
    }

    pub fn config(&self) -> &Config {
        &self.scan.config
    }

    /// Tidies each branch of ours that no environment uses, and tells how that went.
    pub fn tidy(&self) -> impl Iterator<Item = (&BranchName, anyhow::Result<ActionTaken>)> {
        self.scan.leftovers.iter().map(|(branch, _)| {
            let tidied = tidy(self.repo, branch, Leftover::ByName);
            (branch, tidied.map(|(outcome, _)| outcome.action))
        })
    }
}

/// Syncs one environment, with nothing remembered from earlier runs.
pub fn sync_afresh(repo: &RepoContext, environment: &Environment, force: Force) -> Synced {
    let mut memory = Memory {
        force,
        ..Memory::default()
    };
    sync(repo, &environment.name, TransientErrors::Show, &mut memory)
        .unwrap_or_else(|| Synced::failed(anyhow!("the environment was removed during the run")))
}
