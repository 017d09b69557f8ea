//! A repository's `.arnsync.yaml`.

mod environment;
mod files;
pub mod raw;
mod repository;
mod rule;
pub mod schema;
mod watching;

pub use environment::{Environment, Hold, PullRequestSettings};
pub use files::{FileSettings, PathEntry};
pub use raw::{AutoMerge, CONFIG_FILE, Cause, MergeMethod, Pasted, SignCommits};
pub use repository::Config;
pub use rule::{Rule, RuleSetting};
pub use watching::WatchSettings;
