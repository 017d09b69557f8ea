//! Where a pull request's branch left its base.

use std::collections::HashSet;

use git2::Oid;

use super::cache::Cache;
use super::history::{DEPTHS, MAX_WALK};
use super::ids::{commit_id, oid};
use crate::base::names::{BranchHead, CommitId};

impl Cache<'_> {
    /// Finds where a pull request left its base, fetching history as needed.
    ///
    /// `head` comes with the full name of its ref. Returns `None` if the two do not meet within the deepest
    /// fetch.
    pub fn merge_base(
        &self,
        head: (&str, &CommitId),
        base: BranchHead,
    ) -> anyhow::Result<Option<CommitId>> {
        let mut depths = DEPTHS.into_iter();
        loop {
            let (trunk, _) = self.ancestors(oid(base.commit)?, &HashSet::new())?;
            let (own, whole) = self.ancestors(oid(head.1)?, &trunk)?;
            let met: Vec<Oid> = own.intersection(&trunk).copied().collect();
            let held = met.iter().try_fold(true, |all, commit| {
                self.holds(*commit).map(|held| all && held)
            })?;
            match depths.next() {
                Some(depth) if !whole || !held || met.is_empty() => self.deepen(
                    &[
                        (head.0.to_owned(), head.1),
                        (base.name.reference(), base.commit),
                    ],
                    depth,
                )?,
                _ => {
                    return self
                        .newest(&met)?
                        .filter(|_| held)
                        .map(commit_id)
                        .transpose();
                }
            }
        }
    }

    /// Collects the known ancestors, without going past `limit`. Also tells whether none was missing.
    fn ancestors(&self, from: Oid, limit: &HashSet<Oid>) -> anyhow::Result<(HashSet<Oid>, bool)> {
        let mut seen = HashSet::from([from]);
        let mut left = vec![from];
        let mut whole = true;
        while let Some(at) = left.pop().filter(|_| seen.len() < MAX_WALK) {
            if !limit.contains(&at) {
                let parents = self.parents(at)?;
                whole &= parents.is_some();
                left.extend(
                    parents
                        .into_iter()
                        .flatten()
                        .filter(|parent| seen.insert(*parent)),
                );
            }
        }
        Ok((seen, whole))
    }

    /// Picks a commit that is no ancestor of another.
    fn newest(&self, commits: &[Oid]) -> anyhow::Result<Option<Oid>> {
        let mut newest = None;
        let mut older = HashSet::new();
        for commit in commits {
            if !older.contains(commit) {
                newest = Some(*commit);
                older.extend(self.ancestors(*commit, &older)?.0);
            }
        }
        Ok(newest)
    }
}
