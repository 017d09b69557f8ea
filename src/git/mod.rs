//! Git through libgit2: a shallow cache of each repository, worktrees, commits and leased pushes.
//! Everything here blocks.

mod attributes;
mod cache;
mod changes;
mod commit_files;
mod connection;
mod fork;
mod history;
mod ids;
mod listing;
mod merge;
mod origin;
mod pull_refs;
mod refs;
mod remote;
mod revision;
mod transport;
mod versions;
mod worktree;

pub use cache::{Cache, Caches};
pub use changes::{Author, Edit, Tree};
pub use history::{Ours, Owner};
pub use merge::MergeSides;
pub use origin::Location;
pub use refs::{Refs, Remote};
pub use revision::BaseRevision;
