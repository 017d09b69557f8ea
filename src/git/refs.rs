//! A repository on a git server, and the branches that it has.

use std::collections::BTreeMap;
use std::time::Instant;

use secrecy::SecretString;

use crate::base::http::Http;
use crate::base::names::{BranchName, CommitId};

/// Where to fetch from and push to.
pub struct Remote<'a> {
    pub url: String,
    pub http: &'a Http,
    pub token: &'a dyn Fn() -> anyhow::Result<SecretString>,
}

/// What a listing of the remote showed.
#[derive(Debug, Default)]
pub struct Refs {
    /// `None` for an empty repository.
    pub default_branch: Option<BranchName>,
    pub branches: BTreeMap<BranchName, CommitId>,
    /// For each branch, a time at which it was already at its head.
    known_since: BTreeMap<BranchName, Instant>,
}

impl Refs {
    pub fn default_head(&self) -> Option<(&BranchName, &CommitId)> {
        self.branches.get_key_value(self.default_branch.as_ref()?)
    }

    /// A time at which the branch was already at its head.
    pub fn known_since(&self, branch: &BranchName) -> Instant {
        let known = self.known_since.get(branch);
        known.copied().unwrap_or_else(Instant::now)
    }

    /// Dates the branches of a listing that has just arrived. Those that have not moved since the
    /// `earlier` one keep their times.
    pub(super) fn dated(mut self, earlier: Option<&Self>) -> Self {
        let now = Instant::now();
        for (branch, head) in &self.branches {
            let unmoved = earlier.filter(|earlier| earlier.branches.get(branch) == Some(head));
            let since = unmoved.map_or(now, |earlier| earlier.known_since(branch));
            self.known_since.insert(branch.clone(), since);
        }
        self
    }
}
