//! Works out a first `.arnsync.yaml` from a repository's files and its gomplate workflow. It writes nothing.

mod accounts;
mod builds;
mod detect;
mod expression;
mod overrides;
mod repository;
mod setup;
mod summary;
mod templates;
mod workflow;
mod write;

pub use overrides::{Overrides, Scoped};
pub use repository::Repository;
pub use setup::{Location, Role, Setup};
