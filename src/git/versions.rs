//! What files held in the last few commits of a branch.

use super::cache::Cache;
use super::ids::{commit_id, oid};
use crate::base::names::{BranchName, CommitId};

/// How far back the history is read.
const RECENT_COMMITS: u8 = 16;

impl Cache<'_> {
    /// Lists the commits just before a branch's head, newest first, and fetches those that are not held.
    pub fn recent_commits(
        &self,
        branch: &BranchName,
        head: &CommitId,
    ) -> anyhow::Result<Vec<CommitId>> {
        let mut line = self.first_parents(oid(head)?, RECENT_COMMITS.into())?;
        if let Some(oldest) = line.last()
            && !self.holds(*oldest)?
        {
            self.deepen(&[(branch.reference(), head)], RECENT_COMMITS.into())?;
            line = self.first_parents(oid(head)?, RECENT_COMMITS.into())?;
        }
        let mut held = Vec::new();
        for commit in line.into_iter().skip(1) {
            if self.holds(commit)? {
                held.push(commit_id(commit)?);
            }
        }
        Ok(held)
    }
}
