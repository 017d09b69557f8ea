//! What can go wrong with a call, and shorthands for the usual hooks.

use std::sync::mpsc::{self, Receiver, Sender};

use crate::Sandbox;
use crate::calls::{Call, Matcher};
use crate::support::{PATIENCE, Shared};
use crate::traffic::HookId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The call has had no effect yet, and a fault prevents it.
    Before,
    /// The call has taken effect, and a fault replaces its reply.
    After,
}

/// Each service words a fault in its own way, so any fault suits any call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// A bare error with this status, such as 502.
    Status(u16),
    /// The connection closes without a reply.
    Drop,
    /// No reply ever comes.
    Hang,
    /// The call takes effect, and its reply comes one byte at a time, ten a second.
    Trickle,
    /// The call takes effect, and then the connection closes.
    LostReply,
    /// GitHub's primary limit: 403, none remaining, and a reset this many seconds ahead.
    RateLimit { reset_in: u64 },
    /// GitHub's secondary limit: 403 or 429, with or without `retry-after`.
    SecondaryRateLimit {
        status: u16,
        retry_after: Option<u64>,
    },
    /// `Throttling`, `ThrottlingException` or `RequestLimitExceeded`; on GitHub, a 429.
    Throttling,
    /// `ExpiredToken`; on GitHub, 401.
    ExpiredToken,
    /// `AccessDenied` or `UnauthorizedOperation`; on GitHub, 403.
    AccessDenied,
}

/// Holds one call until it is released or dropped.
#[must_use = "dropping a gate opens it"]
pub struct Gate {
    arrival: Receiver<Call>,
    _release: Sender<()>,
}

impl Gate {
    /// Waits for the call to reach the gate.
    #[track_caller]
    pub fn wait(&self) -> Call {
        self.arrival
            .recv_timeout(PATIENCE)
            .expect("a call should reach the gate")
    }

    pub fn release(self) {}
}

impl Sandbox {
    /// Fails every call that matches, until the hook is removed.
    pub fn fail(&self, matcher: impl Matcher, fault: Fault) -> HookId {
        self.fail_next(usize::MAX, matcher, fault)
    }

    /// Fails the next `count` calls that match.
    pub fn fail_next(&self, count: usize, matcher: impl Matcher, fault: Fault) -> HookId {
        let test = matcher.into_test();
        let left = Shared::new(count);
        self.hook(move |call, phase| {
            if phase == Phase::After || !test(call) {
                return None;
            }
            let mut left = left.lock();
            *left = left.checked_sub(1)?;
            Some(fault)
        })
    }

    /// Runs `action` once, in the middle of the next call that matches.
    pub fn on_next(
        &self,
        phase: Phase,
        matcher: impl Matcher,
        action: impl FnOnce(&Call) + Send + 'static,
    ) -> HookId {
        let test = matcher.into_test();
        let action = Shared::new(Some(action));
        self.hook(move |call, now| {
            if now == phase && test(call) {
                let action = action.lock().take()?;
                action(call);
            }
            None
        })
    }

    /// Stops the next call that matches at a gate.
    pub fn hold_next(&self, phase: Phase, matcher: impl Matcher) -> Gate {
        let (arrived, arrival) = mpsc::channel();
        let (_release, released) = mpsc::channel();
        self.on_next(phase, matcher, move |call| {
            // Both fail only once the gate is gone, which is the signal to go on.
            let _ = arrived.send(call.clone());
            let _ = released.recv();
        });
        Gate { arrival, _release }
    }
}
