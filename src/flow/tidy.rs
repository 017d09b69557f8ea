//! Clears away a branch of ours that no environment uses any more.

use super::context::RepoContext;
use super::memory::Memory;
use super::observe::Observed;
use super::snapshot::Snapshot;
use super::writer::PullRequestWriter;
use crate::base::names::{BranchName, CommitId};
use crate::proposal::outcome::Outcome;
use crate::proposal::{self, Situation};

/// Why a branch is suspected to be left over.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Leftover {
    /// An environment is known to have used it.
    OfEnvironment,
    /// Only its name suggests it.
    ByName,
}

/// Closes the pull request of a branch that no environment uses, and deletes the branch if it is ours.
///
/// Also returns the head at which the branch is left.
pub fn tidy(
    repo: &RepoContext,
    branch: &BranchName,
    leftover: Leftover,
) -> anyhow::Result<(Outcome, Option<CommitId>)> {
    let mut outcome = Outcome::default();
    let head = repo.with_cache(|cache| {
        let Some(snapshot) = Snapshot::take(repo, cache)? else {
            return Ok(None);
        };
        let config = snapshot.config()?;
        let is_used = config.is_some_and(|config| snapshot.uses(config, branch));
        if is_used || snapshot.head(branch).is_none() {
            return Ok(None);
        }
        let mut observed = Observed::read(repo, cache, &snapshot, branch, snapshot.default())?;
        // A person's copy of our branch has our commit, but no pull request of ours.
        let has_our_pull = observed.pull().is_some_and(|pull| pull.record.is_some());
        let was_ours = leftover == Leftover::OfEnvironment && observed.ours.is_some();
        if !has_our_pull && !was_ours {
            return Ok(observed.head);
        }
        let action = proposal::decide(&Situation {
            base: None,
            wanted: None,
            carries_files: false,
            omits_declined: false,
            branch: observed.branch(),
            pull: observed.pull(),
            force: false,
        });
        let mut writer = PullRequestWriter {
            repo,
            cache,
            branch,
            observed: &mut observed,
            memory: &mut Memory::default(),
            outcome: &mut outcome,
        };
        match config {
            Some(_) => writer.carry_out(action, None).map(drop)?,
            // Without a configuration the change may still be wanted, but nothing will keep it true.
            None => writer.stop_merging()?,
        }
        Ok(observed.head)
    })?;
    Ok((outcome, head))
}
