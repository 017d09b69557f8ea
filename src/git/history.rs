//! Whose a branch is. Parents are read from the commits' own text, which the shallow boundary does not hide.

use std::collections::HashSet;

use git2::Oid;

use super::{Cache, commit_id, oid};
use crate::base::names::{BranchName, CommitId};
use crate::proposal::{self, Digest};

/// What is tried, in turn, when a question needs commits that are not held.
pub(super) const DEPTHS: [i32; 3] = [16, 256, 4096];
/// How many commits may lie on top of ours. "Update branch" adds one each time.
const MAX_ON_TOP: usize = 200;
pub(super) const MAX_WALK: usize = 100_000;

/// A branch whose difference from its merge base is exactly what its trailer names.
pub struct Ours {
    pub change: Digest,
    pub merge_base: CommitId,
}

enum Verdict {
    Ours(Ours),
    Theirs,
    TooShallow,
}

impl Cache<'_> {
    /// `None` unless the branch is proven ours. Both heads must be held.
    pub fn ours(
        &self,
        branch: (&BranchName, &CommitId),
        base: (&BranchName, &CommitId),
    ) -> anyhow::Result<Option<Ours>> {
        let mut depths = DEPTHS.into_iter();
        loop {
            match (self.judge(oid(branch.1)?, oid(base.1)?)?, depths.next()) {
                (Verdict::Ours(ours), _) => return Ok(Some(ours)),
                (Verdict::Theirs, _) | (Verdict::TooShallow, None) => return Ok(None),
                (Verdict::TooShallow, Some(depth)) => {
                    self.deepen(
                        &[branch, base].map(|(name, head)| (name.reference(), head)),
                        depth,
                    )?;
                }
            }
        }
    }

    fn judge(&self, head: Oid, base: Oid) -> anyhow::Result<Verdict> {
        let trunk: HashSet<Oid> = self.first_parents(base, MAX_WALK)?.into_iter().collect();
        let (mut at, mut merged) = (head, None);
        for _ in 0..MAX_ON_TOP {
            let Some(parents) = self.parents(at)? else {
                return Ok(Verdict::TooShallow);
            };
            if at != head && trunk.contains(&at) {
                break;
            }
            merged = merged.or(parents.get(1).copied());
            let trailer = proposal::trailer(self.repository.find_commit(at)?.message_bytes());
            match (trailer, parents.first()) {
                (Some(named), Some(parent)) => {
                    return self.confirm(head, named, merged.unwrap_or(*parent), base, &trunk);
                }
                (None, Some(parent)) if !trunk.contains(&at) => at = *parent,
                _ => break,
            }
        }
        Ok(Verdict::Theirs)
    }

    /// `fork` is where the branch last took the base's history, if it is ours.
    fn confirm(
        &self,
        head: Oid,
        named: Digest,
        fork: Oid,
        base: Oid,
        trunk: &HashSet<Oid>,
    ) -> anyhow::Result<Verdict> {
        if !self.holds(fork)? {
            return Ok(Verdict::TooShallow);
        }
        let (merge_base, head) = (commit_id(fork)?, commit_id(head)?);
        if self
            .change_set(&merge_base, self.tree(&head)?)?
            .is_none_or(|changes| changes.digest != named)
        {
            return Ok(Verdict::Theirs);
        }
        let (reached, whole) = if trunk.contains(&fork) {
            (true, true)
        } else {
            self.reaches(base, fork)?
        };
        // The base's own line has come down to an older commit without meeting it.
        let passed = || {
            anyhow::Ok(
                self.first_parents(fork, MAX_ON_TOP)?
                    .iter()
                    .any(|older| trunk.contains(older)),
            )
        };
        Ok(if reached {
            Verdict::Ours(Ours {
                change: named,
                merge_base,
            })
        } else if whole || passed()? {
            Verdict::Theirs
        } else {
            Verdict::TooShallow
        })
    }

    /// Whether `target` is an ancestor, and whether all of them could be looked at.
    fn reaches(&self, from: Oid, target: Oid) -> anyhow::Result<(bool, bool)> {
        let (mut seen, mut left, mut whole) = (HashSet::from([from]), vec![from], true);
        while let Some(at) = left
            .pop()
            .filter(|_| !seen.contains(&target) && seen.len() < MAX_WALK)
        {
            let parents = self.parents(at)?;
            whole &= parents.is_some();
            left.extend(
                parents
                    .into_iter()
                    .flatten()
                    .filter(|parent| seen.insert(*parent)),
            );
        }
        Ok((seen.contains(&target), whole))
    }

    /// Starts with `from`, and may end with one commit that is not held.
    fn first_parents(&self, from: Oid, most: usize) -> anyhow::Result<Vec<Oid>> {
        let (mut line, mut next) = (Vec::new(), Some(from));
        while let Some(at) = next.filter(|_| line.len() < most) {
            line.push(at);
            next = self
                .parents(at)?
                .and_then(|parents| parents.first().copied());
        }
        Ok(line)
    }

    /// `None` if the commit is not held.
    pub(super) fn parents(&self, commit: Oid) -> anyhow::Result<Option<Vec<Oid>>> {
        if !self.holds(commit)? {
            return Ok(None);
        }
        let commit = self.repository.find_commit(commit)?;
        let header = String::from_utf8_lossy(commit.raw_header_bytes());
        let parents = header
            .lines()
            .skip(1)
            .map_while(|line| line.strip_prefix("parent "));
        Ok(Some(parents.map(str::parse).collect::<Result<_, _>>()?))
    }
}
