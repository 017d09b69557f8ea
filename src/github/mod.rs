//! GitHub's API. Calls block, so they belong outside the runtime's own threads. No write is ever resent:
//! a run that fails starts again from what is there.

mod app;
mod checks;
mod client;
mod comments;
mod commits;
mod installed;
mod limits;
mod manifest;
mod merging;
mod oidc;
mod people;
mod pulls;
mod repository;
mod reviews;
mod urls;
pub mod webhook;

pub use app::{App, Installation, TokenUse};
pub use checks::{Annotation, CheckRun, Conclusion};
pub use client::{Client, Refusal};
pub use comments::IfAbsent;
pub use commits::{FileEdit, Signing};
pub use installed::Installed;
pub use manifest::{CreatedApp, NewApp};
pub use merging::AutoMergeResult;
pub use oidc::{Issuer, Workflow};
pub use people::{Authorization, UserToken};
pub use pulls::{NewPull, PullPatch};
pub use repository::{Credential, Repository};
pub use reviews::Review;
pub use urls::GitHubUrls;
