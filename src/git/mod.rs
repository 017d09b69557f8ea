//! Git through libgit2: a shallow cache of each repository, worktrees, commits and leased pushes.
//! Everything here blocks.

mod cache;
mod changes;
mod history;
mod merge;
mod remote;
mod revision;
mod worktree;

use git2::Oid;

use crate::base::names::CommitId;
pub use cache::{Cache, Caches};
pub use changes::{Author, Edit, Tree};
pub use history::Ours;
pub use remote::{Refs, Remote};
pub use revision::BaseRevision;

fn oid(commit: &CommitId) -> Result<Oid, git2::Error> {
    commit.as_str().parse()
}

fn commit_id(oid: Oid) -> anyhow::Result<CommitId> {
    oid.to_string().parse().map_err(anyhow::Error::msg)
}
