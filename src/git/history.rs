//! Whose a branch is. Parents are read from the commits' own text, which the shallow boundary does not hide.

use std::collections::HashSet;

use git2::Oid;

use super::cache::Cache;
use super::ids::{commit_id, oid};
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

enum Owner {
    Ours(Ours),
    Theirs,
    /// More history has to be fetched.
    Unknown,
}

enum Ancestry {
    Ancestor,
    Unrelated,
    /// Some commits on the way are not held.
    Unknown,
}

impl Cache<'_> {
    /// Proves that a branch holds nothing but our change, fetching history as needed.
    ///
    /// Returns `None` if it cannot be proven. Both heads must be held.
    pub fn ours(
        &self,
        branch: (&BranchName, &CommitId),
        base: (&BranchName, &CommitId),
    ) -> anyhow::Result<Option<Ours>> {
        let mut depths = DEPTHS.into_iter();
        loop {
            match (self.owner(oid(branch.1)?, oid(base.1)?)?, depths.next()) {
                (Owner::Ours(ours), _) => return Ok(Some(ours)),
                (Owner::Theirs, _) | (Owner::Unknown, None) => return Ok(None),
                (Owner::Unknown, Some(depth)) => {
                    self.deepen(
                        &[branch, base].map(|(name, head)| (name.reference(), head)),
                        depth,
                    )?;
                }
            }
        }
    }

    /// Walks down from `head` to our commit, and checks the branch against its trailer.
    fn owner(&self, head: Oid, base: Oid) -> anyhow::Result<Owner> {
        let trunk: HashSet<Oid> = self.first_parents(base, MAX_WALK)?.into_iter().collect();
        let mut at = head;
        let mut merged = None;
        for _ in 0..MAX_ON_TOP {
            let Some(parents) = self.parents(at)? else {
                return Ok(Owner::Unknown);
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
        Ok(Owner::Theirs)
    }

    /// Checks that the branch differs from `fork` by the `named` change set, and that the base holds
    /// `fork`.
    fn confirm(
        &self,
        head: Oid,
        named: Digest,
        fork: Oid,
        base: Oid,
        trunk: &HashSet<Oid>,
    ) -> anyhow::Result<Owner> {
        if !self.holds(fork)? {
            return Ok(Owner::Unknown);
        }
        let merge_base = commit_id(fork)?;
        let head = commit_id(head)?;
        if self
            .change_set(&merge_base, self.tree(&head)?)?
            .is_none_or(|changes| changes.digest != named)
        {
            return Ok(Owner::Theirs);
        }
        let ancestry = if trunk.contains(&fork) {
            Ancestry::Ancestor
        } else {
            self.ancestry(base, fork)?
        };
        // The base's own line has come down to an older commit without meeting the fork.
        let base_passed_it = || {
            let older = self.first_parents(fork, MAX_ON_TOP)?;
            anyhow::Ok(older.iter().any(|commit| trunk.contains(commit)))
        };
        Ok(match ancestry {
            Ancestry::Ancestor => Owner::Ours(Ours {
                change: named,
                merge_base,
            }),
            Ancestry::Unknown if !base_passed_it()? => Owner::Unknown,
            Ancestry::Unknown | Ancestry::Unrelated => Owner::Theirs,
        })
    }

    /// Finds out whether `target` is an ancestor of `from`.
    fn ancestry(&self, from: Oid, target: Oid) -> anyhow::Result<Ancestry> {
        let mut seen = HashSet::from([from]);
        let mut left = vec![from];
        let mut if_not_found = Ancestry::Unrelated;
        while !seen.contains(&target) {
            let Some(at) = left.pop().filter(|_| seen.len() < MAX_WALK) else {
                return Ok(if_not_found);
            };
            match self.parents(at)? {
                Some(parents) => left.extend(parents.into_iter().filter(|id| seen.insert(*id))),
                None => if_not_found = Ancestry::Unknown,
            }
        }
        Ok(Ancestry::Ancestor)
    }

    /// Follows first parents from `from`, which comes first. The last commit may not be held.
    fn first_parents(&self, from: Oid, most: usize) -> anyhow::Result<Vec<Oid>> {
        let mut line = Vec::new();
        let mut next = Some(from);
        while let Some(at) = next.filter(|_| line.len() < most) {
            line.push(at);
            next = self
                .parents(at)?
                .and_then(|parents| parents.first().copied());
        }
        Ok(line)
    }

    /// Reads a commit's parents. Returns `None` if the commit is not held.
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
