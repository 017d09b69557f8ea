//! Requests, claims and leases. Bursts merge, a request during a run causes one more, and a crash lets the
//! lease run out.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::Context;
use sqlx::any::AnyRow;
use sqlx::{AssertSqlSafe, Row};
use strum::VariantNames;

use super::database::{Batch, Store};
use super::job::{Claim, Completion, Job, JobKind, Lease, NextRun, Reason, Request};
use super::sql::{millis, now, placeholders, sql};
use crate::base::names::RepoId;

/// The due time of a job that waits for a request.
const NOT_DUE: i64 = i64::MAX / 2;
const ROWS_PER_STATEMENT: usize = 32;

/// What a scan needs to know of a job's last run.
pub enum LastRun {
    /// It is under way, and may have read something older than the scan did.
    Running,
    /// It has ended, and this is the fingerprint of what it read.
    Saw(String),
}

impl Batch {
    /// Makes a job due, and gives its ticket: the first run that claims at least this number serves
    /// the request.
    pub async fn request(&mut self, request: &Request) -> anyhow::Result<i64> {
        Ok(self
            .upsert(&[request], "RETURNING requested")
            .await?
            .first()
            .context("the database gave no ticket")?
            .try_get(0)?)
    }

    /// Makes many jobs due in few statements. They go in one order, so that replicas take their row
    /// locks alike.
    pub async fn request_all(&mut self, requests: &BTreeSet<Request>) -> anyhow::Result<()> {
        let mut rows: Vec<&Request> = Vec::new();
        for request in requests {
            // One statement may not change a row twice.
            if rows.len() == ROWS_PER_STATEMENT
                || rows.last().is_some_and(|last| last.job == request.job)
            {
                self.upsert(&std::mem::take(&mut rows), "").await?;
            }
            rows.push(request);
        }
        if !rows.is_empty() {
            self.upsert(&rows, "").await?;
        }
        Ok(())
    }

    /// Inserts the jobs, or merges the requests into their rows. Each row that is returned costs
    /// SQLite's thread a hand-over, so `returning` may be empty.
    async fn upsert(
        &mut self,
        requests: &[&Request],
        returning: &'static str,
    ) -> anyhow::Result<Vec<AnyRow>> {
        let rows: Vec<String> = (0..requests.len())
            .map(|row| format!("({})", placeholders(row * 7, 7)))
            .collect();
        let text = format!(
            "INSERT INTO jobs (repository, kind, subject, reason, due_at, lead_time, forced)
             VALUES {}
             ON CONFLICT (repository, kind, subject) DO UPDATE SET
                 requested = jobs.requested + 1,
                 forced = CASE WHEN excluded.forced > 0
                     THEN jobs.requested + 1 ELSE jobs.forced END,
                 reason = CASE WHEN excluded.lead_time >= jobs.lead_time
                     THEN excluded.reason ELSE jobs.reason END,
                 lead_time = CASE WHEN excluded.lead_time > jobs.lead_time
                     THEN excluded.lead_time ELSE jobs.lead_time END,
                 due_at = CASE WHEN excluded.due_at < jobs.due_at
                     THEN excluded.due_at ELSE jobs.due_at END
             {returning}",
            rows.join(", ")
        );
        let query = requests.iter().fold(
            sql!(AssertSqlSafe(text)),
            |query, Request { job, reason, force }| {
                query
                    .bind(job.repository.0)
                    .bind(job.kind().word())
                    .bind(job.subject())
                    .bind(reason.word())
                    .bind(now())
                    .bind(reason.lead_time())
                    .bind(i64::from(*force))
            },
        );
        query.fetch_all(&mut *self.transaction).await
    }

    /// Ends a run, and schedules the next. If the lease was lost, nothing of the run should be
    /// kept.
    pub async fn finish(
        &mut self,
        claim: &Claim,
        completion: &Completion,
    ) -> anyhow::Result<Lease> {
        let (due_at, reason, attempts) = match completion.next {
            NextRun::Retry(pause) => (now() + millis(pause), Reason::Retry, claim.attempts + 1),
            NextRun::Refresh(period) => (self.next_refresh(period).await?, Reason::Refresh, 0),
            NextRun::OnRequest | NextRun::Never => (NOT_DUE, Reason::Refresh, 0),
        };
        let job = &claim.job;
        // A job that was requested meanwhile goes to the back of its line, so that a busy one starves no other.
        let query = sql!(
            "UPDATE jobs SET completed = $5, attempts = $6, seen = $7, memory = $8, starts = 0,
                 lease = '', lease_until = 0,
                 due_at = CASE WHEN requested > $5 THEN $9 ELSE $10 END,
                 reason = CASE WHEN requested > $5 THEN reason ELSE $11 END,
                 lead_time = CASE WHEN requested > $5 THEN lead_time ELSE 0 END
             WHERE repository = $1 AND kind = $2 AND subject = $3 AND lease = $4",
            job.repository.0,
            job.kind().word(),
            job.subject(),
            &claim.lease,
            claim.requested,
            i64::from(attempts),
            &completion.seen,
            &completion.memory,
            now(),
            due_at,
            reason.word(),
        );
        if query.execute(&mut *self.transaction).await? == 0 {
            return Ok(Lease::Lost);
        }
        if completion.next == NextRun::Never {
            let query = sql!(
                "DELETE FROM jobs WHERE repository = $1 AND kind = $2 AND subject = $3
                     AND requested = completed",
                job.repository.0,
                job.kind().word(),
                job.subject()
            );
            query.execute(&mut *self.transaction).await?;
        }
        Ok(Lease::Held)
    }

    /// The next time at which a whole number of periods have passed since a server last started.
    /// Jobs that fall due together can share what they read.
    async fn next_refresh(&mut self, period: Duration) -> anyhow::Result<i64> {
        let clock = sql!("SELECT started_at FROM refresh_clock");
        let started_at: i64 = clock.fetch_one(&mut *self.transaction).await?.try_get(0)?;
        let period = millis(period).max(1);
        let now = now();
        Ok(now + period - (now - started_at).rem_euclid(period))
    }

    /// Lists a repository's jobs, each with its last run.
    pub async fn last_runs(
        &mut self,
        repository: RepoId,
    ) -> anyhow::Result<BTreeMap<Job, LastRun>> {
        let query = sql!(
            "SELECT kind, subject, seen, lease FROM jobs WHERE repository = $1",
            repository.0
        );
        let mut jobs = BTreeMap::new();
        for row in query.fetch_all(&mut *self.transaction).await? {
            let text = |column: &str| row.try_get::<String, _>(column);
            let Some(job) = Job::from_columns(repository, &text("kind")?, &text("subject")?) else {
                continue;
            };
            let last_run = if text("lease")?.is_empty() {
                LastRun::Saw(text("seen")?)
            } else {
                LastRun::Running
            };
            jobs.insert(job, last_run);
        }
        Ok(jobs)
    }

    /// Deletes a job that is neither running nor requested.
    pub async fn forget(&mut self, job: &Job) -> anyhow::Result<()> {
        let query = sql!(
            "DELETE FROM jobs WHERE repository = $1 AND kind = $2 AND subject = $3 AND lease = ''
                 AND due_at = $4",
            job.repository.0,
            job.kind().word(),
            job.subject(),
            NOT_DUE
        );
        query.execute(&mut *self.transaction).await?;
        Ok(())
    }
}

impl Store {
    /// Makes a job due in a batch of its own, and gives its ticket.
    pub async fn request(&self, request: &Request) -> anyhow::Result<i64> {
        let mut batch = self.begin().await?;
        let ticket = batch.request(request).await?;
        batch.commit().await.map(|()| ticket)
    }

    /// Makes everything that recurs due, since webhooks may have been lost while no server ran.
    pub async fn wake_all(&self) -> anyhow::Result<()> {
        let now = now();
        let clock = sql!("UPDATE refresh_clock SET started_at = $1", now);
        clock.execute(&self.writer).await?;
        let query = sql!(
            "UPDATE jobs SET due_at = $1, reason = $2 WHERE due_at > $1 AND due_at < $3",
            now,
            Reason::Startup.word(),
            NOT_DUE
        );
        query.execute(&self.writer).await?;
        self.request(&Job::DISCOVER.because(Reason::Startup))
            .await
            .map(drop)
    }

    /// Finds the due job that is first in line, passing over the `busy` repositories. Of jobs that fell
    /// due together, one repository's come one after another, its scan before its syncs.
    async fn first_in_line(&self, busy: &[RepoId]) -> anyhow::Result<Option<Job>> {
        let busy: String = busy.iter().map(|id| format!(" {id} ")).collect();
        loop {
            // The first condition follows from the second. It lets the index `jobs_in_line` end the search.
            let first = sql!(
                "SELECT repository, kind, subject FROM jobs
                 WHERE due_at - lead_time <= $1 AND due_at <= $1 AND lease_until <= $1
                     AND $2 NOT LIKE '% ' || CAST(repository AS TEXT) || ' %'
                     AND $3 LIKE '% ' || kind || ' %'
                 ORDER BY due_at - lead_time, repository, kind LIMIT 1",
                now(),
                &busy,
                known_kinds(),
            );
            let Some(row) = first.fetch_optional(&self.reader).await? else {
                return Ok(None);
            };
            let repository = RepoId(row.try_get("repository")?);
            let kind: String = row.try_get("kind")?;
            let subject: String = row.try_get("subject")?;
            if let Some(job) = Job::from_columns(repository, &kind, &subject) {
                return Ok(Some(job));
            }
            tracing::warn!(kind, subject, "dropping a job that cannot be read");
            let delete = sql!(
                "DELETE FROM jobs WHERE repository = $1 AND kind = $2 AND subject = $3",
                repository.0,
                kind,
                subject
            );
            delete.execute(&self.writer).await?;
        }
    }

    /// Takes the job that is first in line, passing over the `busy` repositories.
    pub async fn claim(&self, lease: Duration, busy: &[RepoId]) -> anyhow::Result<Option<Claim>> {
        while let Some(job) = self.first_in_line(busy).await? {
            let token = format!("{:032x}", fastrand::u128(..));
            let now = now();
            // The conditions are repeated, so that of several replicas one wins.
            let take = sql!(
                "UPDATE jobs SET lease = $4, lease_until = $5, starts = starts + 1
                 WHERE repository = $1 AND kind = $2 AND subject = $3 AND due_at <= $6
                     AND lease_until <= $6
                 RETURNING requested, completed, forced, reason, due_at, attempts, starts, memory",
                job.repository.0,
                job.kind().word(),
                job.subject(),
                &token,
                now + millis(lease),
                now,
            );
            // Read to the end, because SQLite commits only then.
            if let Some(row) = take.fetch_all(&self.writer).await?.pop() {
                let number = |column: &str| row.try_get::<i64, _>(column);
                return Ok(Some(Claim {
                    job,
                    // A newer release may have written a reason that this one does not know.
                    reason: row
                        .try_get::<String, _>("reason")?
                        .parse()
                        .unwrap_or(Reason::Refresh),
                    force: number("forced")? > number("completed")?,
                    attempts: number("attempts")?.try_into()?,
                    interrupted: number("starts")? > 1,
                    memory: row.try_get("memory")?,
                    waited: Duration::from_millis((now - number("due_at")?).unsigned_abs()),
                    waiting_since: Instant::now(),
                    due_at: number("due_at")?,
                    requested: number("requested")?,
                    lease: token,
                }));
            }
        }
        Ok(None)
    }

    /// Extends a claim's lease, unless it was lost.
    pub async fn renew(&self, claim: &Claim, lease: Duration) -> anyhow::Result<Lease> {
        let job = &claim.job;
        let query = sql!(
            "UPDATE jobs SET lease_until = $5
             WHERE repository = $1 AND kind = $2 AND subject = $3 AND lease = $4",
            job.repository.0,
            job.kind().word(),
            job.subject(),
            &claim.lease,
            now() + millis(lease)
        );
        Ok(match query.execute(&self.writer).await? {
            0 => Lease::Lost,
            _ => Lease::Held,
        })
    }

    /// Lets another replica take the job at once.
    pub async fn hand_back(&self, claim: &Claim) -> anyhow::Result<()> {
        sql!(
            "UPDATE jobs SET lease = '', lease_until = 0 WHERE lease = $1",
            &claim.lease
        )
        .execute(&self.writer)
        .await?;
        Ok(())
    }

    /// Counts the jobs that are due or running.
    pub async fn backlog(&self) -> anyhow::Result<Backlog> {
        loop {
            let asked_at = now();
            let query = sql!(
                "SELECT COUNT(CASE WHEN lease_until <= $1 THEN 1 END) AS due,
                     COUNT(CASE WHEN lease_until > $1 THEN 1 END) AS running,
                     COALESCE(MIN(CASE WHEN lease_until <= $1 THEN due_at END), $1) AS oldest,
                     (SELECT MIN(due_at) FROM jobs WHERE due_at > $1) AS next_due
                 FROM jobs WHERE due_at <= $1 AND $2 LIKE '% ' || kind || ' %'",
                asked_at,
                known_kinds(),
            );
            let row = query.fetch_one(&self.reader).await?;
            let oldest: i64 = row.try_get("oldest")?;
            let backlog = Backlog {
                due: row.try_get("due")?,
                running: row.try_get("running")?,
                age: Duration::from_millis((asked_at - oldest).unsigned_abs()),
            };
            // A job may end and request another between reading the clock and the table. The queue
            // then looks empty although it never was, so it is counted again.
            let next_due: Option<i64> = row.try_get("next_due")?;
            let has_missed_one = next_due.is_some_and(|due_at| due_at <= now());
            if backlog.due + backlog.running > 0 || !has_missed_one {
                return Ok(backlog);
            }
        }
    }

    /// Whether a run has ended that served this ticket.
    pub async fn has_served(&self, job: &Job, ticket: i64) -> anyhow::Result<bool> {
        let query = sql!(
            "SELECT 1 FROM jobs WHERE repository = $1 AND kind = $2 AND subject = $3
                 AND completed < $4",
            job.repository.0,
            job.kind().word(),
            job.subject(),
            ticket
        );
        Ok(query.fetch_optional(&self.reader).await?.is_none())
    }
}

/// The kinds that this release can run, each between spaces. Jobs of any other kind are left for the
/// newer replica that wrote them.
fn known_kinds() -> String {
    format!(" {} ", JobKind::VARIANTS.join(" "))
}

/// How much work is waiting, for the metrics.
pub struct Backlog {
    pub due: i64,
    pub running: i64,
    /// How long the oldest due job has waited.
    pub age: Duration,
}
