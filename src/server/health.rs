//! What the worker loop tells the probes about itself.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

/// The loop turns several times a second. Even with a silent database a turn takes less than this.
const LONGEST_TURN: Duration = Duration::from_secs(60);

pub struct WorkerHealth {
    last_turn: Mutex<Instant>,
    /// Runs past `runTimeout` whose threads have not ended. They may hold a repository's cache.
    pub stuck_runs: AtomicUsize,
    /// The last attempt to claim a job failed.
    pub queue_failing: AtomicBool,
}

impl WorkerHealth {
    pub fn new() -> Self {
        Self {
            last_turn: Mutex::new(Instant::now()),
            stuck_runs: AtomicUsize::new(0),
            queue_failing: AtomicBool::new(false),
        }
    }

    /// Records that the loop has turned once more.
    pub fn beat(&self) {
        *self.last_turn.lock() = Instant::now();
    }

    /// Says what is stuck at the time `now`, if anything is. Only a restart is sure to end that.
    pub fn stuck(&self, now: Instant) -> Option<&'static str> {
        if now.saturating_duration_since(*self.last_turn.lock()) > LONGEST_TURN {
            Some("the worker loop is stuck; restart the server")
        } else if self.stuck_runs.load(Ordering::Relaxed) > 0 {
            Some("a run is stuck past `runTimeout`; restart the server")
        } else {
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_loop_that_stops_turning_is_stuck() {
        let health = WorkerHealth::new();
        let now = Instant::now();
        assert_eq!(health.stuck(now), None);
        let problem = health.stuck(now + 2 * LONGEST_TURN);
        assert!(problem.is_some_and(|problem| problem.contains("worker loop")));
    }
}
