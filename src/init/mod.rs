//! Works out a first `.arnsync.yaml` from a repository's layout and its gomplate workflow. It writes nothing.

mod accounts;
mod detect;
mod expression;
mod helmfile;
mod overrides;
mod repository;
mod setup;
mod workflow;
mod write;

pub use detect::detect;
pub use overrides::{Overrides, Scoped};
pub use setup::{Location, Role, Setup};
