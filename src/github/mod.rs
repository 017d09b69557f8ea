//! GitHub's API. Calls block, so they belong outside the runtime's own threads. No write is ever resent:
//! a run that fails starts again from what is there.

mod app;
mod checks;
mod client;
mod commits;
mod limits;
mod manifest;
mod oidc;
mod pulls;
mod repository;
mod reviews;
mod urls;
pub mod webhook;

use crate::base::names::{InstallationId, RepoId, RepoName};
pub use app::{App, Installation, Verdict};
pub use checks::{Annotation, CheckRun, Conclusion};
pub use client::{Client, Refusal};
pub use commits::FileEdit;
pub use manifest::manifest;
pub use oidc::{Issuer, Workflow};
pub use pulls::{Arming, NewPull, PullPatch};
pub use repository::{Credential, Repository};
pub use reviews::Review;
pub use urls::GitHubUrls;

/// A repository as an installation has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Installed {
    pub id: RepoId,
    pub name: RepoName,
    pub owner_id: i64,
    pub installation: InstallationId,
    pub archived: bool,
}
