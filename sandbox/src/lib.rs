//! A strict, stateful GitHub and AWS on loopback, for arnsync's tests, demo and benchmarks.
//!
//! The API is synchronous: a [`Sandbox`] owns its runtime, and stops when it is dropped. Its handles
//! ([`GitHub`], [`Repo`], [`Aws`], [`Region`], [`Resource`]) are cheap to clone into hooks and threads.
//! Methods panic when a story makes no sense, such as a commit to a deleted repository.
//!
//! # A story
//!
//! ```no_run
//! # use arnsync_sandbox::*;
//! let sandbox = Sandbox::start();
//!
//! sandbox.aws.role("arn:aws:iam::111111111111:role/arnsync");
//! let staging = sandbox.aws.region("111111111111", "eu-central-1");
//! let web = staging.target_group("web").port(8080).tag("team", "shop");
//!
//! // The App is installed for an owner along with the owner's first repository.
//! let repo = sandbox.github.create_repo("acme/gitops", [(".arnsync.yaml", "…")]);
//!
//! // Start arnsync with `aws.env()`, and `github.api_url()`, `web_url()`, `app_id()`, `private_key()`
//! // and `webhook_secret()`; or, for `arnsync sync`, with `github.token()`. Then:
//! sandbox.github.webhooks.deliver_to("http://127.0.0.1:8080/webhooks/github");
//! repo.commit("main", "Add web", [("web.yaml.gotmpl", r#"arn: {{ targetGroup "web" }}"#)]);
//!
//! let pull = wait_for("a pull request", || repo.open_pulls().pop());
//! assert!(repo.diff(pull.number).contains(&web.id()));
//! repo.merge(pull.number);
//! let new_arn = web.recreate();
//! ```
//!
//! # Calls
//!
//! [`Sandbox::calls`] gives the log. A [`Matcher`] is an action's name, a [`Service`] or a closure.
//!
//! ```no_run
//! # use arnsync_sandbox::*;
//! # let sandbox = Sandbox::start();
//! assert_eq!(sandbox.calls().count("AssumeRole"), 1);
//! assert_eq!(sandbox.calls().count("POST /pulls"), 1);
//! sandbox.reset_calls();
//! assert!(sandbox.calls().writes().is_empty());
//! ```
//!
//! # Faults
//!
//! [`Sandbox::hook`] sees every call before and after it takes effect. The rest are shorthands for it.
//!
//! ```no_run
//! # use arnsync_sandbox::*;
//! # let sandbox = Sandbox::start();
//! # let repo = sandbox.github.repo("acme/gitops");
//! sandbox.fail_next(2, "DescribeTargetGroups", Fault::Throttling);
//! sandbox.fail_next(1, "POST /pulls", Fault::LostReply);
//!
//! let gate = sandbox.hold_next(Phase::Before, "git push");
//! gate.wait();
//! repo.commit("arnsync/staging", "Race the push", [("notes.txt", "mine")]);
//! gate.release();
//! ```
//!
//! Lasting conditions are settings: [`GitHub::configure`], [`Repo::configure`], [`Repo::protect`],
//! [`Webhooks::set_mode`], [`Aws::configure`] and [`Role`].

mod aws;
mod calls;
mod faults;
mod github;
mod http;
mod inbox;
mod server;
mod support;
#[cfg(test)]
mod tests;
mod traffic;

use std::sync::Arc;
use std::time::{Duration, Instant};

use tempfile::TempDir;
use tokio::runtime::Runtime;

pub use aws::{Aws, AwsSettings, Kind, Region, Resource, Role};
pub use calls::{Call, Calls, Matcher, Service};
pub use faults::{Fault, Gate, Phase};
pub use github::{
    Annotation, AutoMerge, Change, CheckRun, Comment, Commit, Delivery, DeliveryMode, GitHub,
    GitHubSettings, MergeMethod, PERSON, Permission, PullRequest, Repo, RepoSettings, Rules,
    Webhooks,
};
pub use inbox::{Alert, Inbox};
pub use server::{API_TOKEN, Browser, EVENTS_TOKEN, Response, Server};
pub use traffic::HookId;

pub struct Sandbox {
    pub github: GitHub,
    pub aws: Aws,
    traffic: Arc<traffic::Traffic>,
    runtime: Option<Runtime>,
    _repositories: TempDir,
}

impl Sandbox {
    /// Starts both services on free loopback ports.
    pub fn start() -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .thread_name("sandbox")
            .enable_all()
            .build()
            .expect("a runtime");
        let repositories = TempDir::with_prefix("arnsync-sandbox-").expect("a temporary folder");
        let traffic = Arc::default();
        Self {
            github: GitHub::start(runtime.handle(), &traffic, repositories.path()),
            aws: Aws::start(runtime.handle(), &traffic),
            traffic,
            runtime: Some(runtime),
            _repositories: repositories,
        }
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        // A hook may still be blocking, so do not wait for it.
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}

/// Asks `probe` until it has an answer. Panics, naming `what`, after two minutes.
#[track_caller]
pub fn wait_for<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(
            start.elapsed() < support::PATIENCE,
            "gave up waiting for {what}"
        );
        std::thread::sleep(
            (start.elapsed() / 10).clamp(Duration::from_millis(2), Duration::from_millis(50)),
        );
    }
}
