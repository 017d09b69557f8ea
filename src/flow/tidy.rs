//! Clears away a branch of ours that no environment uses any more.

use super::RepoContext;
use super::act::PullRequestWriter;
use super::memory::Memory;
use super::observe::Observed;
use super::snapshot::Snapshot;
use crate::base::names::{BranchName, CommitId};
use crate::proposal::outcome::Outcome;
use crate::proposal::{self, Situation};

/// `known` says that it was an environment's. Also gives the head that the branch is left at.
pub fn tidy(
    site: &RepoContext,
    branch: &BranchName,
    known: bool,
) -> anyhow::Result<(Outcome, Option<CommitId>)> {
    let mut outcome = Outcome::default();
    let head = site.with_cache(|cache| {
        let Some(snapshot) = Snapshot::take(site, cache)? else {
            return Ok(None);
        };
        let config = snapshot.config()?;
        if config.is_some_and(|config| snapshot.uses(config, branch))
            || snapshot.head(branch).is_none()
        {
            return Ok(None);
        }
        let mut observed = Observed::read(site, cache, &snapshot, branch, snapshot.default())?;
        // A person's copy of our branch has our commit, but no pull request of ours.
        if !(known && observed.ours.is_some()
            || observed.pull().is_some_and(|pull| pull.record.is_some()))
        {
            return Ok(observed.head);
        }
        let situation = Situation {
            base: None,
            wanted: None,
            trouble: false,
            branch: observed.branch(false),
            pull: observed.pull(),
            force: false,
        };
        let (action, retargeted) = (proposal::decide(&situation), situation.retargeted());
        let mut steward = PullRequestWriter {
            site,
            cache,
            branch,
            observed: &mut observed,
            memory: &mut Memory::default(),
            outcome: &mut outcome,
            unsettled: false,
        };
        match config {
            Some(_) => steward.act(action, retargeted, None).map(drop)?,
            // Nothing says that it is not wanted, but nothing will keep it true either.
            None => steward.disarm()?,
        }
        Ok(observed.head)
    })?;
    Ok((outcome, head))
}
