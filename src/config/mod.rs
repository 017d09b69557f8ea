//! A repository's `.arnsync.yaml`.

mod builds;
mod environment;
mod files;
mod owners;
pub mod raw;
mod read;
mod repository;
mod rule;
pub mod schema;
mod watching;

pub use builds::{BuildSetting, HelmSetting, MAX_RELEASE_NAME};
pub use environment::{Environment, Hold, PullRequestSettings};
pub use files::{DEFAULT_PATH, FileSettings, PathEntry, Render, TEMPLATE_SUFFIXES, counterparts};
pub use raw::{AutoMerge, CONFIG_FILE, Cause, MergeMethod, OnReplace, Pasted, SignCommits};
pub use repository::Config;
pub use rule::{Rule, RuleSetting};
pub use watching::WatchSettings;
