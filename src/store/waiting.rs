//! Tells since when a job has been waiting, by this process's own clock.
//!
//! A run may use what another has read, but only if that was read after the run was requested. The times
//! in the queue cannot prove this, because another replica's clock may have written them. Having seen the
//! request in the queue does prove it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use sqlx::Row;

use super::database::Store;
use super::job::{Claim, Job};
use super::sql::{now, sql};
use crate::base::names::RepoId;

/// The due jobs that this process has seen, by their lead time. Keeping the two lines apart means that a
/// push never waits for a look at a whole refresh.
#[derive(Default)]
pub struct WaitingJobs(BTreeMap<i64, BTreeMap<Job, Waiting>>);

struct Waiting {
    turn: Turn,
    since: Instant,
}

/// The state of a job's row. Each request changes it, and so does the end of each run.
#[derive(PartialEq)]
struct Turn {
    requested: i64,
    due_at: i64,
}

impl WaitingJobs {
    /// Moves the claim's `waiting_since` back to when the job was first seen as it is now, by at most
    /// `limit`. If it was not seen before, the jobs that wait in its line are noted.
    pub async fn backdate(
        &mut self,
        store: &Store,
        claim: &mut Claim,
        limit: Duration,
    ) -> anyhow::Result<()> {
        let lead_time = claim.reason.lead_time();
        let line = self.0.entry(lead_time).or_default();
        let turn = Turn {
            requested: claim.requested,
            due_at: claim.due_at,
        };
        if let Some(seen) = line.remove(&claim.job)
            && seen.turn == turn
            && seen.since.elapsed() < limit
        {
            // A run that was cut off may have pushed since then.
            if !claim.interrupted {
                claim.waiting_since = seen.since;
            }
            return Ok(());
        }

        let due = store.due_jobs(lead_time).await?;
        let now = Instant::now();
        let mut earlier = std::mem::take(line);
        for (job, turn) in due {
            let since = match earlier.remove(&job) {
                Some(seen) if seen.turn == turn && seen.since.elapsed() < limit => seen.since,
                _ => now,
            };
            line.insert(job, Waiting { turn, since });
        }
        Ok(())
    }
}

impl Store {
    /// Lists the jobs with this lead time that are due and not running.
    async fn due_jobs(&self, lead_time: i64) -> anyhow::Result<Vec<(Job, Turn)>> {
        let query = sql!(
            "SELECT repository, kind, subject, requested, due_at FROM jobs
             WHERE due_at - lead_time <= $1 - $2 AND lead_time = $2 AND lease_until <= $1",
            now(),
            lead_time
        );
        let mut due = Vec::new();
        for row in query.fetch_all(&self.reader).await? {
            let repository = RepoId(row.try_get("repository")?);
            let kind: String = row.try_get("kind")?;
            let subject: String = row.try_get("subject")?;
            let turn = Turn {
                requested: row.try_get("requested")?,
                due_at: row.try_get("due_at")?,
            };
            due.extend(Job::from_columns(repository, &kind, &subject).map(|job| (job, turn)));
        }
        Ok(due)
    }
}
