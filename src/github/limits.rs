//! Keeps one installation within GitHub's rate limits, and obeys them when they strike anyway.

use std::collections::{HashMap, VecDeque};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::client::Answer;
use crate::base::failure::RateLimited;
use crate::base::names::RepoName;
use crate::base::pace::Bucket;

const HOUR: Duration = Duration::from_secs(3600);
/// GitHub allows 500.
const WRITES_AN_HOUR: usize = 480;
/// GitHub allows 900 points a minute, of which paced writes take up to 300.
const READS: (u32, Duration) = (100, Duration::from_millis(120));
/// GitHub advises at most six pushes a minute to one repository. The minute is counted in write intervals.
const PUSHES_IN_WINDOW: usize = 6;
const PUSH_WINDOW_INTERVALS: u32 = 60;
/// How long to wait for a secondary limit that names no time. It doubles while the limit lasts.
const UNNAMED_WAIT: Duration = Duration::from_secs(60);

/// The pace of one installation's calls.
pub struct Limits {
    write_interval: Duration,
    state: Mutex<State>,
    /// Held through each write, so that they go one at a time. It holds when the recent ones ended.
    writes: Mutex<VecDeque<Instant>>,
    /// The turns of each repository's last pushes. Some may still lie ahead.
    pushes: Mutex<HashMap<RepoName, VecDeque<Instant>>>,
}

struct State {
    reads: Bucket,
    blocked_until: Option<Instant>,
    strikes: u32,
    remaining: Option<i64>,
}

impl Limits {
    /// Spaces writes by `write_interval`. Zero turns pacing off, for a GitHub Enterprise Server without
    /// limits.
    pub fn new(write_interval: Duration) -> Self {
        let reads = Bucket::new(
            READS.0,
            if write_interval.is_zero() {
                Duration::ZERO
            } else {
                READS.1
            },
        );
        Self {
            write_interval,
            state: Mutex::new(State {
                reads,
                blocked_until: None,
                strikes: 0,
                remaining: None,
            }),
            writes: Mutex::default(),
            pushes: Mutex::default(),
        }
    }

    /// What is left of the primary limit, as GitHub last said.
    pub fn remaining(&self) -> Option<i64> {
        self.state.lock().remaining
    }

    /// Fails while a rate limit is in force.
    pub fn check(&self) -> Result<(), RateLimited> {
        let wait = self
            .state
            .lock()
            .blocked_until
            .and_then(|until| until.checked_duration_since(Instant::now()));
        wait.map_or(Ok(()), |wait| Err(RateLimited { wait }))
    }

    pub(super) fn read(
        &self,
        send: impl FnOnce() -> anyhow::Result<Answer>,
    ) -> anyhow::Result<Answer> {
        self.check()?;
        let wait = self.state.lock().reads.take(Instant::now());
        std::thread::sleep(wait);
        Ok(self.note(send()?)?)
    }

    pub(super) fn write(
        &self,
        send: impl FnOnce() -> anyhow::Result<Answer>,
    ) -> anyhow::Result<Answer> {
        if self.write_interval.is_zero() {
            return self.read(send);
        }
        let mut writes = self.writes.lock();
        self.check()?;
        writes.retain(|write| write.elapsed() < HOUR);
        if let Some(oldest) = writes.front().filter(|_| writes.len() >= WRITES_AN_HOUR) {
            return Err(RateLimited {
                wait: HOUR.saturating_sub(oldest.elapsed()),
            }
            .into());
        }
        std::thread::sleep(writes.back().map_or(Duration::ZERO, |last| {
            self.write_interval.saturating_sub(last.elapsed())
        }));
        let answer = send();
        writes.push_back(Instant::now());
        Ok(self.note(answer?)?)
    }

    /// Books a turn to push to a repository, and tells how long it is until then.
    pub(super) fn take_push_turn(&self, repository: &RepoName, now: Instant) -> Duration {
        let mut pushes = self.pushes.lock();
        let turns = pushes.entry(repository.clone()).or_default();
        let mut turn = now;
        if turns.len() == PUSHES_IN_WINDOW
            && let Some(oldest) = turns.pop_front()
        {
            turn = now.max(oldest + self.write_interval * PUSH_WINDOW_INTERVALS);
        }
        turns.push_back(turn);
        turn - now
    }

    /// Passes an answer on, unless it says that a rate limit is reached.
    fn note(&self, answer: Answer) -> Result<Answer, RateLimited> {
        let number = |name: &str| answer.header(name)?.parse::<i64>().ok();
        let mut state = self.state.lock();
        state.remaining = number("x-ratelimit-remaining").or(state.remaining);
        let spent = number("x-ratelimit-remaining") == Some(0);
        let limited = match answer.status {
            429 => true,
            403 => {
                spent
                    || number("retry-after").is_some()
                    || answer
                        .refusal()
                        .message
                        .to_lowercase()
                        .contains("rate limit")
            }
            // GraphQL says so in the body.
            200 => {
                answer.body.len() < 2000
                    && answer.json::<serde_json::Value>().is_ok_and(|body| {
                        matches!(
                            body["errors"][0]["type"].as_str(),
                            Some("RATE_LIMITED" | "RATE_LIMIT")
                        )
                    })
            }
            _ => false,
        };
        if !limited {
            state.strikes = 0;
            return Ok(answer);
        }
        let until_reset = number("x-ratelimit-reset")
            .filter(|_| spent)
            .map(|reset| reset.saturating_sub(jiff::Timestamp::now().as_second()));
        let named = number("retry-after")
            .or(until_reset)
            .map(|seconds| Duration::from_secs(seconds.max(1).unsigned_abs()));
        let wait = named
            .unwrap_or(UNNAMED_WAIT * (1 << state.strikes.min(5)))
            .min(HOUR);
        state.strikes += 1;
        state.blocked_until = Some(Instant::now() + wait);
        Err(RateLimited { wait })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_repository_gets_six_pushes_a_minute() {
        let limits = Limits::new(Duration::from_secs(1));
        let now = Instant::now();
        let wait = |name: &str| limits.take_push_turn(&name.parse().unwrap(), now).as_secs();
        let waits: Vec<u64> = (0..13).map(|_| wait("acme/one")).collect();
        assert_eq!(waits, [0, 0, 0, 0, 0, 0, 60, 60, 60, 60, 60, 60, 120]);
        assert_eq!(wait("acme/two"), 0);
    }

    #[test]
    fn a_limit_that_names_no_time_waits_a_minute_and_then_longer() {
        let limits = Limits::new(Duration::ZERO);
        let wait = || {
            let body = br#"{"message": "You have exceeded a secondary rate limit."}"#.to_vec();
            limits
                .note(Answer {
                    status: 403,
                    headers: Default::default(),
                    body,
                })
                .err()
                .map(|limited| limited.wait.as_secs())
        };
        assert_eq!([wait(), wait(), wait()], [Some(60), Some(120), Some(240)]);
        assert!(
            limits
                .read(|| panic!("no call may be made while the limit lasts"))
                .is_err()
        );
    }
}
