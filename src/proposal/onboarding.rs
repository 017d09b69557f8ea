//! The pull request that gives a repository its first configuration, as far as the server keeps track of it.

use serde::{Deserialize, Serialize};

use super::outcome::PullLink;
use crate::base::names::BranchName;

/// How far a repository's onboarding has come.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Onboarding {
    /// A run is due or under way.
    Pending,
    Open(PullLink),
    /// It was closed or merged, and no other is ever opened.
    Closed(PullLink),
    /// Why there is no pull request.
    Failed(String),
}

impl Onboarding {
    /// Its branch. The prefix makes a scan clear it away once the repository has a configuration.
    pub fn branch() -> BranchName {
        "arnsync/onboarding".parse().expect("the name is valid")
    }
}
