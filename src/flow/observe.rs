//! What is on an environment's branch, and in its pull requests.

use super::context::RepoContext;
use super::memory::Force;
use super::snapshot::Snapshot;
use crate::base::failure::Raced;
use crate::base::names::{BranchHead, BranchName, CommitId};
use crate::git::{Cache, Ours, Owner};
use crate::proposal::{Branch, Digest, Pull, PullState};

/// The state of one branch and its pull requests on GitHub.
#[derive(Default)]
pub(super) struct Observed {
    pub head: Option<CommitId>,
    /// Present if the branch holds nothing but our own change, or nothing at all.
    pub ours: Option<Ours>,
    pub open: Option<Pull>,
    /// Closed and merged pull requests, the last closed first. They are not read while one of ours is open.
    pub closed: Vec<Pull>,
}

impl Observed {
    /// Reads the branch's pull requests, and works out whose the branch is.
    pub fn read(
        repo: &RepoContext,
        cache: &Cache,
        snapshot: &Snapshot,
        branch: &BranchName,
        base: BranchHead,
    ) -> anyhow::Result<Self> {
        let head = snapshot.head(branch);
        let open = repo
            .github
            .open_pulls(branch)?
            .into_iter()
            .min_by_key(|pull| (pull.record.is_none(), pull.base != *base.name));
        if open.as_ref().is_some_and(|open| Some(&open.head) != head) {
            return Err(Raced(branch.reference()).into());
        }
        let closed = if open.as_ref().is_some_and(|open| open.record.is_some()) {
            Vec::new()
        } else {
            repo.github.closed_pulls(branch)?
        };
        let mut observed = Self {
            head: head.cloned(),
            ours: None,
            open,
            closed,
        };

        let at_head = observed.pull().filter(|pull| Some(&pull.head) == head);
        let merged =
            at_head.is_some_and(|pull| pull.state == PullState::Merged && pull.record.is_some());
        if let Some(head) = head.filter(|_| !merged) {
            // It was built on its pull request's base, which `baseBranch` may no longer name.
            let base = at_head
                .and_then(|pull| snapshot.branch(&pull.base))
                .unwrap_or(base);
            cache.fetch(&[
                (branch.reference(), head),
                (base.name.reference(), base.commit),
            ])?;
            // Only a pull request of ours shows that an empty branch is not someone's long-lived one.
            let has_our_pull = observed.pull().is_some_and(|pull| pull.record.is_some());
            observed.ours = match cache.owner(
                BranchHead {
                    name: branch,
                    commit: head,
                },
                base,
            )? {
                Owner::Arnsync(ours) => Some(ours),
                Owner::Nobody { merge_base } if has_our_pull => Some(Ours {
                    change: Digest::of(""),
                    merge_base,
                }),
                Owner::Nobody { .. } | Owner::Person => None,
            };
        }
        Ok(observed)
    }

    /// The open pull request, else the one that was closed last.
    pub fn pull(&self) -> Option<&Pull> {
        self.open.as_ref().or(self.closed.first())
    }

    /// The branch as the decision table sees it.
    pub fn branch(&self) -> Option<Branch<'_>> {
        self.head.as_ref().map(|head| Branch {
            head,
            ours: self.ours.as_ref().map(|ours| &ours.change),
            stale: false,
        })
    }

    /// Whether a forced run may rebuild this branch. It may not discard what was pushed after the request.
    pub fn is_covered_by(&self, force: &Force) -> bool {
        match force {
            Force::Seen(head) => *head == self.head || self.ours.is_some(),
            Force::No | Force::Asked => false,
        }
    }

    /// Whether commits on top of ours have undone all of it.
    pub fn is_emptied(&self) -> bool {
        self.ours
            .as_ref()
            .is_some_and(|ours| ours.change == Digest::of(""))
    }

    /// Treats a branch as taken over once the same change has been undone on it twice.
    ///
    /// Otherwise arnsync and another bot could push against each other for ever.
    pub fn yield_if_emptied_again(&mut self, wanted: &Digest) {
        let record = self.open.as_ref().and_then(|open| open.record.as_ref());
        if self.is_emptied() && record.is_some_and(|record| record.emptied.as_ref() == Some(wanted))
        {
            self.ours = None;
        }
    }

    /// The head, if it holds a person's work.
    pub fn foreign_head(&self) -> Option<&CommitId> {
        self.head.as_ref().filter(|_| self.ours.is_none())
    }
}
