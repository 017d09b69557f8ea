//! Whose a branch is. Parents are read from the commits' own text, which the shallow boundary does not hide.

use std::collections::HashSet;

use git2::Oid;

use super::cache::Cache;
use super::changes::Author;
use super::ids::{commit_id, oid};
use super::merge::MergeSides;
use crate::base::names::{BranchHead, CommitId};
use crate::proposal::{Content, Digest, Trailers};

/// What is tried, in turn, when a question needs commits that are not held.
pub(super) const DEPTHS: [i32; 3] = [16, 256, 4096];
/// How many commits may lie on top of ours. "Update branch" adds one each time.
const MAX_ON_TOP: usize = 200;
pub(super) const MAX_WALK: usize = 100_000;

/// A branch that holds exactly the change that we committed, on some commit of the base.
pub struct Ours {
    pub change: Digest,
    pub merge_base: CommitId,
}

/// Whose work a branch holds.
pub enum Owner {
    Arnsync(Ours),
    /// It does not differ from this commit of the base.
    Nobody {
        merge_base: CommitId,
    },
    /// A person's, or not proven to be anything else.
    Person,
}

/// Our own commit on a branch, and what it says about itself.
struct OwnCommit {
    id: Oid,
    parent: Oid,
    trailers: Trailers,
}

enum Ancestry {
    Ancestor,
    Unrelated,
    /// Some commits on the way are not held.
    Unknown,
}

impl Cache<'_> {
    /// Works out whose work a branch holds, fetching history as needed. Both heads must be held.
    pub fn owner(&self, branch: BranchHead, base: BranchHead) -> anyhow::Result<Owner> {
        let mut depths = DEPTHS.into_iter();
        loop {
            if let Some(owner) =
                self.owner_from_held_commits(oid(branch.commit)?, oid(base.commit)?)?
            {
                return Ok(owner);
            }
            let Some(depth) = depths.next() else {
                return Ok(Owner::Person);
            };
            self.deepen(
                &[branch, base].map(|head| (head.name.reference(), head.commit)),
                depth,
            )?;
        }
    }

    /// Returns the branch's change if it is proven ours.
    pub fn ours(&self, branch: BranchHead, base: BranchHead) -> anyhow::Result<Option<Ours>> {
        Ok(match self.owner(branch, base)? {
            Owner::Arnsync(ours) => Some(ours),
            Owner::Nobody { .. } | Owner::Person => None,
        })
    }

    /// Walks down from `head` to our commit. Returns `None` if more history has to be fetched.
    fn owner_from_held_commits(&self, head: Oid, base: Oid) -> anyhow::Result<Option<Owner>> {
        let trunk: HashSet<Oid> = self.first_parents(base, MAX_WALK)?.into_iter().collect();
        let mut at = head;
        // The commit of the base that the branch merged last.
        let mut merged = None;
        for _ in 0..MAX_ON_TOP {
            let Some(parents) = self.parents(at)? else {
                return Ok(None);
            };
            if at != head && trunk.contains(&at) {
                break;
            }
            merged = merged.or(parents.get(1).copied());
            let trailers = Trailers::find(self.repository.find_commit(at)?.message_bytes());
            match (trailers, parents.first().copied()) {
                (Some(trailers), Some(parent)) => {
                    let own = OwnCommit {
                        id: at,
                        parent,
                        trailers,
                    };
                    return self.owner_above(own, head, merged.unwrap_or(parent), base, &trunk);
                }
                _ if trunk.contains(&at) => {
                    return Ok(Some(Owner::Nobody {
                        merge_base: commit_id(head)?,
                    }));
                }
                (None, Some(parent)) => at = parent,
                (_, None) => break,
            }
        }
        Ok(Some(Owner::Person))
    }

    /// Judges a branch that has our commit in it, and that last took the base's history at `fork`.
    ///
    /// Returns `None` if more history has to be fetched.
    fn owner_above(
        &self,
        own: OwnCommit,
        head: Oid,
        fork: Oid,
        base: Oid,
        trunk: &HashSet<Oid>,
    ) -> anyhow::Result<Option<Owner>> {
        if !self.holds(fork)? {
            return Ok(None);
        }
        let merge_base = commit_id(fork)?;
        let head = commit_id(head)?;
        let changes = self.change_set(&merge_base, self.tree(&head)?)?;
        if changes
            .as_ref()
            .is_some_and(|changes| changes.digest != own.trailers.change)
        {
            return Ok(Some(Owner::Person));
        }
        match self.base_ancestry(base, fork, trunk)? {
            Ancestry::Ancestor => {}
            Ancestry::Unrelated => return Ok(Some(Owner::Person)),
            Ancestry::Unknown => return Ok(None),
        }
        if changes.is_none() {
            return Ok(Some(Owner::Nobody { merge_base }));
        }

        // The same lines may stand in other places. So take the branch's change back to the commit that
        // we built on, where it must give exactly the tree that we made.
        let Some(content) = self.original_content(&own)? else {
            return Ok(Some(Owner::Person));
        };
        if !self.holds(oid(&content.parent)?)? {
            return Ok(None);
        }
        let sides = MergeSides {
            fork: &merge_base,
            head: &head,
            base: &content.parent,
        };
        let original = self.transplant(sides)?;
        if original.is_none_or(|tree| tree.to_string() != content.tree) {
            return Ok(Some(Owner::Person));
        }
        Ok(Some(Owner::Arnsync(Ours {
            change: own.trailers.change,
            merge_base,
        })))
    }

    /// Tells what our commit was when we made it.
    ///
    /// A commit of arnsync 0.1 does not say, so it stands for itself, unless a person has rewritten it.
    fn original_content(&self, own: &OwnCommit) -> anyhow::Result<Option<Content>> {
        if let Some(content) = &own.trailers.content {
            return Ok(Some(content.clone()));
        }
        let commit = self.repository.find_commit(own.id)?;
        let committer = commit.committer();
        let name = String::from_utf8_lossy(committer.name_bytes());
        let is_untouched = ["GitHub", "GitHub Enterprise"].contains(&&*name)
            || committer.email_bytes() == Author::of_login(&name).email.as_bytes();
        let content = Content {
            parent: commit_id(own.parent)?,
            tree: commit.tree_id().to_string(),
        };
        Ok(is_untouched.then_some(content))
    }

    /// Finds out whether the base's history has `fork`. `trunk` is the base's line of first parents.
    fn base_ancestry(
        &self,
        base: Oid,
        fork: Oid,
        trunk: &HashSet<Oid>,
    ) -> anyhow::Result<Ancestry> {
        if trunk.contains(&fork) {
            return Ok(Ancestry::Ancestor);
        }
        let ancestry = self.ancestry(base, fork)?;
        // The base's own line has come down to an older commit without meeting the fork.
        let older = self.first_parents(fork, MAX_ON_TOP)?;
        Ok(match ancestry {
            Ancestry::Unknown if older.iter().any(|commit| trunk.contains(commit)) => {
                Ancestry::Unrelated
            }
            ancestry => ancestry,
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
    pub(super) fn first_parents(&self, from: Oid, most: usize) -> anyhow::Result<Vec<Oid>> {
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
