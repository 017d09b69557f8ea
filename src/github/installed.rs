//! A repository that the App is installed on.

use crate::base::names::{InstallationId, RepoId, RepoName};

/// A repository as an installation has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installed {
    pub id: RepoId,
    pub name: RepoName,
    pub owner_id: i64,
    pub installation: InstallationId,
    pub archived: bool,
}
