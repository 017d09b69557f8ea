//! What is on an environment's branch, and in its pull requests.

use super::context::RepoContext;
use super::snapshot::{Snapshot, Tip};
use crate::base::failure::Raced;
use crate::base::names::{BranchName, CommitId};
use crate::git::{Cache, Ours};
use crate::proposal::{Branch, Pull, PullState};

/// The state of one branch and its pull requests on GitHub.
#[derive(Default)]
pub(super) struct Observed {
    pub head: Option<CommitId>,
    /// Present if the branch holds nothing but our own change.
    pub ours: Option<Ours>,
    pub open: Option<Pull>,
    /// Closed and merged pull requests, the last closed first. They are read only when none is open.
    pub closed: Vec<Pull>,
}

impl Observed {
    /// Reads the branch's pull requests, and works out whose the branch is.
    pub fn read(
        repo: &RepoContext,
        cache: &Cache,
        snapshot: &Snapshot,
        branch: &BranchName,
        base: Tip,
    ) -> anyhow::Result<Self> {
        let head = snapshot.head(branch);
        let open = repo
            .github
            .open_pulls(branch)?
            .into_iter()
            .min_by_key(|pull| (pull.record.is_none(), pull.base != *base.0));
        if open.as_ref().is_some_and(|open| Some(&open.head) != head) {
            return Err(Raced(branch.reference()).into());
        }
        let closed = if open.is_some() {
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
                .and_then(|pull| snapshot.refs.branches.get_key_value(&pull.base))
                .unwrap_or(base);
            cache.fetch(&[(branch.reference(), head), (base.0.reference(), base.1)])?;
            observed.ours = cache.ours((branch, head), base)?;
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

    /// The head, if it holds a person's work.
    pub fn foreign_head(&self) -> Option<&CommitId> {
        self.head.as_ref().filter(|_| self.ours.is_none())
    }
}
