//! A repository's `.arnsync.yaml`.

mod environment;
mod files;
pub mod raw;
mod repository;
mod rule;
pub mod schema;

pub use environment::{Environment, Hold, PullRequestSettings};
pub use files::FileSettings;
pub use raw::{AutoMerge, CONFIG_FILE, Cause, MergeMethod, SignCommits};
pub use repository::Config;
pub use rule::{Rule, RuleSetting};
