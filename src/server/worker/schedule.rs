//! When a job runs next, and when its error is reported.

use std::time::Duration;

use super::result::memory_of;
use crate::base::failure::{self, Retry};
use crate::flow::TransientErrors;
use crate::server::settings::ServerSettings;
use crate::store::{Claim, JobKind, NextRun};

/// After this many attempts an error is shown on GitHub, and given to whoever waits for the run.
pub const QUIET_ATTEMPTS: u32 = 3;
/// After this many attempts a job that does not recur waits for a new request.
const MAX_ATTEMPTS: u32 = 9;
/// Discovery, and a sync that needs a person, come once in this many refreshes.
const SLOW_REFRESH_FACTOR: u32 = 12;

/// Whether a result may be given to whoever waits for the run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Finality {
    Final,
    /// It is a transient error, which the next attempt may not have.
    Provisional,
}

impl Finality {
    pub fn of(claim: &Claim, error: Option<&anyhow::Error>) -> Self {
        match error.map(Retry::of) {
            None | Some(Retry::OnRequest) => Self::Final,
            Some(Retry::Soon) if is_persistent(claim) => Self::Final,
            Some(Retry::Soon | Retry::After(_)) => Self::Provisional,
        }
    }
}

/// Whether an error in this run would have lasted long enough to be reported.
fn is_persistent(claim: &Claim) -> bool {
    failed_attempts(claim) + 1 >= QUIET_ATTEMPTS
}

/// How many attempts have failed before this one. Those that only found a file waiting do not count.
pub fn failed_attempts(claim: &Claim) -> u32 {
    match claim.attempts {
        0 => 0,
        attempts => attempts.min(memory_of(claim).errors_in_a_row),
    }
}

/// Whether a transient error in this run is to be shown on GitHub.
pub fn transient_errors(claim: &Claim) -> TransientErrors {
    if is_persistent(claim) {
        TransientErrors::Show
    } else {
        TransientErrors::Hide
    }
}

/// The next regular refresh.
pub fn refresh(settings: &ServerSettings) -> NextRun {
    NextRun::Refresh(settings.refresh_every.0)
}

/// The next refresh of something that seldom changes.
pub fn slow_refresh(settings: &ServerSettings) -> NextRun {
    NextRun::Refresh(settings.refresh_every.0 * SLOW_REFRESH_FACTOR)
}

/// The next look for installations while there is none. Someone is about to make one, and its webhook
/// may not get through.
pub fn awaiting_installation(settings: &ServerSettings) -> NextRun {
    NextRun::Refresh(settings.retry_after.0.max(Duration::from_secs(1)))
}

/// Another attempt, after a pause that doubles with each of the `earlier` ones.
pub fn retry(settings: &ServerSettings, earlier: u32) -> NextRun {
    let first = settings.retry_after.0;
    let longest = settings.refresh_every.0;
    NextRun::Retry(failure::backoff(first, earlier, longest))
}

/// When to run a job again that has failed with this error.
pub fn after_error(settings: &ServerSettings, claim: &Claim, error: &anyhow::Error) -> NextRun {
    let kind = claim.job.kind();
    match Retry::of(error) {
        Retry::After(wait) => NextRun::Retry(wait + Duration::from_millis(fastrand::u64(..500))),
        Retry::Soon if kind.recurs() || claim.attempts < MAX_ATTEMPTS => {
            retry(settings, failed_attempts(claim))
        }
        _ if matches!(kind, JobKind::Sync | JobKind::Onboard) => slow_refresh(settings),
        _ if kind.recurs() => refresh(settings),
        _ => NextRun::OnRequest,
    }
}
