//! A repository on a git server, and the branches that it has.

use std::collections::BTreeMap;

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
    /// A digest of every pull request's head; empty if there are none.
    pub pulls: String,
}

impl Refs {
    pub fn default_head(&self) -> Option<(&BranchName, &CommitId)> {
        self.branches.get_key_value(self.default_branch.as_ref()?)
    }
}
