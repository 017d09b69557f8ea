//! The two configuration files: a repository's `.arnsync.yaml` and the server's.

mod environment;
mod grant;
pub mod raw;
mod repository;
mod rule;
pub mod schema;
mod server;
mod setup;

pub use environment::{Environment, Hold, PullRequestSettings};
pub use grant::{Grant, Grants};
pub use raw::{AutoMerge, Cause, MergeMethod, SignCommits};
pub use repository::{CONFIG_FILE, Config};
pub use rule::{Rule, RuleSetting};
pub use server::{GitHubUrls, Interval, Secrets, ServerSettings, WebUrl};
pub use setup::{Setup, load_server};
