//! Clears away a branch of ours that no environment uses any more.

use super::Site;
use super::act::Steward;
use super::memory::Memory;
use super::observe::Observed;
use super::snapshot::Snapshot;
use crate::config::{BranchName, CommitId};
use crate::outcome::Outcome;
use crate::proposal::{self, Situation};

/// Also gives the head that the branch is left at.
pub fn tidy(site: &Site, branch: &BranchName) -> anyhow::Result<(Outcome, Option<CommitId>)> {
    let mut outcome = Outcome::default();
    let head = site.with_cache(|cache| {
        let Some(snapshot) = Snapshot::take(site, cache)? else {
            return Ok(None);
        };
        // Without a configuration, nothing says that the branch is not wanted.
        if snapshot
            .config()?
            .is_none_or(|config| snapshot.uses(config, branch))
            || snapshot.head(branch).is_none()
        {
            return Ok(None);
        }
        let mut observed = Observed::read(site, cache, &snapshot, branch, snapshot.default())?;
        if observed.ours.is_none() && observed.pull().is_none_or(|pull| pull.record.is_none()) {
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
        let mut steward = Steward {
            site,
            cache,
            branch,
            observed: &mut observed,
            memory: &mut Memory::default(),
            outcome: &mut outcome,
            unsettled: false,
        };
        steward.act(action, retargeted, None)?;
        Ok(observed.head)
    })?;
    Ok((outcome, head))
}
