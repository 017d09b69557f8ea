//! Keeps calls within another service's rate limit.

use std::time::{Duration, Instant};

/// A token bucket: `burst` calls at once, then one for each `interval`.
#[derive(Debug)]
pub struct Bucket {
    burst: u32,
    interval: Duration,
    full_at: Instant,
}

impl Bucket {
    pub fn new(burst: u32, interval: Duration) -> Self {
        Self {
            burst,
            interval,
            full_at: Instant::now(),
        }
    }

    /// How long a call that is made at `now` has to wait.
    pub fn wait(&self, now: Instant) -> Duration {
        (self.full_at.saturating_duration_since(now) + self.interval)
            .saturating_sub(self.interval * self.burst)
    }

    /// Takes a turn, and tells how long it is until then.
    pub fn take(&mut self, now: Instant) -> Duration {
        let wait = self.wait(now);
        self.full_at = self.full_at.max(now) + self.interval;
        wait
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_free_and_the_rest_are_spaced() {
        let second = Duration::from_secs(1);
        let mut bucket = Bucket::new(2, second);
        let now = Instant::now();
        assert_eq!([(); 4].map(|()| bucket.take(now).as_secs()), [0, 0, 1, 2]);
        assert_eq!(
            [(); 3].map(|()| bucket.take(now + 60 * second).as_secs()),
            [0, 0, 1]
        );
    }
}
