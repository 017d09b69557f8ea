//! What to do about an error. Most are transient, and are tried again soon.

use std::time::Duration;

use crate::base::diagnostic::Diagnostic;

/// An error that a retry will not help until someone does what `fix` says.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}; {fix}")]
pub struct NeedsPerson {
    pub message: String,
    pub fix: String,
}

impl NeedsPerson {
    pub fn new(message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            fix: fix.into(),
        }
    }
}

/// GitHub refuses further calls for a while.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("GitHub's rate limit is reached; it allows more in {} s", .wait.as_secs())]
pub struct RateLimited {
    pub wait: Duration,
}

/// Someone else changed what a run had read. It starts again from what is there now.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0} changed during the run")]
pub struct Raced(pub String);

/// A failure that usually passes at once, so the run starts again without waiting.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{0}")]
pub struct TryAgain(pub String);

/// The repository is not where it was: renamed, transferred, deleted or taken out of the installation.
/// A token that is only seconds old can look the same.
#[derive(Clone, Debug, thiserror::Error)]
#[error(
    "cannot reach the repository ({0}); check that it exists and that the App or token has access to it"
)]
pub struct Unreachable(pub String);

/// When a failed job is tried again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retry {
    Soon,
    After(Duration),
    OnRequest,
}

impl Retry {
    pub fn of(error: &anyhow::Error) -> Self {
        if let Some(limited) = error.downcast_ref::<RateLimited>() {
            Self::After(limited.wait)
        } else if error.is::<NeedsPerson>() || error.is::<Diagnostic>() {
            Self::OnRequest
        } else {
            Self::Soon
        }
    }
}

/// How long to wait before a retry. It doubles with each attempt, up to `longest`, and is jittered so that
/// callers spread out.
pub fn backoff(first: Duration, attempt: u32, longest: Duration) -> Duration {
    first
        .saturating_mul(1 << attempt.min(20))
        .min(longest)
        .mul_f64(0.75 + fastrand::f64() / 4.0)
}
