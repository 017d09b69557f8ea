//! Lets a repository's new environments share one listing of the base commit's checks.
//!
//! A new environment looks for a check of its own that it may have to replace. With a call for each,
//! the first start of a large fleet would use up GitHub's hourly allowance.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;

use crate::base::clock::SHARED_FOR;
use crate::base::names::{CommitId, RepoId};
use crate::github::Repository;

/// Each repository's last listing.
#[derive(Default)]
pub struct CheckNames(Mutex<HashMap<RepoId, Arc<Mutex<Option<Listing>>>>>);

struct Listing {
    commit: CommitId,
    began: Instant,
    /// `None` if the commit has too many checks for one call.
    names: Option<BTreeSet<String>>,
}

impl CheckNames {
    /// Whether the commit is known to have no check of this name.
    pub(super) fn lacks(
        &self,
        id: RepoId,
        github: &Repository,
        commit: &CommitId,
        name: &str,
    ) -> anyhow::Result<bool> {
        let slot = self.0.lock().entry(id).or_default().clone();
        let mut slot = slot.lock();
        let is_usable =
            |listing: &Listing| listing.commit == *commit && listing.began.elapsed() < SHARED_FOR;
        let listing = match slot.take().filter(is_usable) {
            Some(listing) => listing,
            None => Listing {
                commit: commit.clone(),
                began: Instant::now(),
                names: github.check_names(commit)?,
            },
        };
        let names = slot.insert(listing).names.as_ref();
        Ok(names.is_some_and(|names| !names.contains(name)))
    }

    /// Forgets all other repositories.
    pub fn retain(&self, wanted: &[RepoId]) {
        self.0.lock().retain(|id, _| wanted.contains(id));
    }
}
