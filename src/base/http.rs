//! The HTTP client that GitHub's API and git share, so that both use the same proxy and certificates.

use std::time::Duration;

use tokio::runtime::Handle;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// An HTTP client for blocking code. It follows no redirect, and its user sets each request's deadline.
#[derive(Clone)]
pub struct Http {
    pub client: reqwest::Client,
    pub runtime: Handle,
    /// The longest wait for one API call. Git's deadlines are multiples of it.
    pub timeout: Duration,
}

impl Http {
    /// GitHub itself gives up after ten seconds.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

    pub fn new(runtime: Handle, timeout: Duration) -> anyhow::Result<Self> {
        let _inside = runtime.enter();
        // A redirect means that the repository has moved, and its grant must be judged afresh.
        let client = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_TIMEOUT)
            .build()?;
        Ok(Self {
            client,
            runtime: runtime.clone(),
            timeout: timeout.clamp(Duration::from_millis(100), Duration::from_secs(3600)),
        })
    }
}
