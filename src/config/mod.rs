//! A repository's `.arnsync.yaml`.

mod environment;
pub mod raw;
mod repository;
mod rule;
pub mod schema;

pub use environment::{Environment, Hold, PullRequestSettings};
pub use raw::{AutoMerge, Cause, MergeMethod, SignCommits};
pub use repository::{CONFIG_FILE, Config};
pub use rule::{Rule, RuleSetting};
