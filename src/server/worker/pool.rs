//! Claims jobs while a worker is free, and stops gracefully.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use tokio::task::{Id, JoinError, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::Instrument;

use super::job;
use crate::base::clock::SHARED_FOR;
use crate::base::names::RepoId;
use crate::server::engine::Engine;
use crate::store::{Claim, JobKind, Reason, WaitingJobs};

/// How often the queue is looked at for timers and for other replicas' requests.
const POLL: Duration = Duration::from_millis(250);
/// How long runs may go on after the signal to stop. Kubernetes and `fly.toml` allow 30 seconds.
const GRACE: Duration = Duration::from_secs(25);
/// How long a server that is stopping waits for the database, at each step.
const LAST_WAIT: Duration = Duration::from_secs(1);

/// The runs that are under way.
#[derive(Default)]
struct Running {
    tasks: JoinSet<()>,
    claims: HashMap<Id, Claim>,
}

/// Runs jobs until `stop`. Those that are then under way may finish, until `abort`.
pub async fn work(engine: &Arc<Engine>, stop: &CancellationToken, abort: &CancellationToken) {
    let settings = &engine.settings;
    let mut running = Running::default();
    let mut waiting = WaitingJobs::default();
    while !stop.is_cancelled() {
        engine.health.beat();
        while let Some(ended) = running.tasks.try_join_next_with_id() {
            running.forget(ended);
        }
        if running.claims.len() < settings.workers.into() {
            let busy = running.busy_repositories(settings.workers);
            // A claim that is cut off may leave its job leased, so it gets a moment to end.
            let claim = tokio::select! {
                claim = claim_next(engine, &busy, &mut waiting) => claim,
                () = async { stop.cancelled().await; tokio::time::sleep(LAST_WAIT).await } => None,
            };
            if let Some(claim) = claim {
                running.start(engine, claim);
                continue;
            }
        }
        tokio::select! {
            () = stop.cancelled() => {}
            () = engine.wake.notified() => {}
            () = tokio::time::sleep(POLL.min(settings.retry_after.0)) => {}
            Some(ended) = running.tasks.join_next_with_id() => running.forget(ended),
        }
    }
    running.shut_down(engine, abort).await;
}

/// Claims the next due job. Of several failures in a row, only the first is logged.
async fn claim_next(engine: &Engine, busy: &[RepoId], waiting: &mut WaitingJobs) -> Option<Claim> {
    let claimed = engine.store.claim(engine.settings.lease.0, busy).await;
    let failing = &engine.health.queue_failing;
    let was_failing = failing.swap(claimed.is_err(), Ordering::Relaxed);
    let mut claim = claimed.unwrap_or_else(|error| {
        if !was_failing {
            tracing::error!(error = format!("{error:#}"), "cannot read the queue");
        }
        None
    })?;
    // Without it the run only shares less.
    if let Err(error) = waiting
        .backdate(&engine.store, &mut claim, SHARED_FOR)
        .await
    {
        tracing::warn!(error = format!("{error:#}"), "cannot list the due jobs");
    }
    Some(claim)
}

impl Running {
    fn start(&mut self, engine: &Arc<Engine>, claim: Claim) {
        let span = tracing::info_span!(
            "job",
            kind = claim.job.kind().word(),
            repository = tracing::field::Empty,
            subject = claim.job.subject()
        );
        let run = job::process(engine.clone(), claim.clone());
        let task = self.tasks.spawn(run.instrument(span));
        self.claims.insert(task.id(), claim);
    }

    fn forget(&mut self, ended: Result<(Id, ()), JoinError>) {
        let id = ended.map_or_else(|error| error.id(), |(id, ())| id);
        self.claims.remove(&id);
    }

    /// The repositories that have their share of the workers, so that a slow one cannot take them all.
    /// A refresh's scan counts as a whole share: it lists the branches for the syncs behind it.
    fn busy_repositories(&self, workers: u16) -> Vec<RepoId> {
        let mut counts: HashMap<RepoId, u16> = HashMap::new();
        for claim in self.claims.values() {
            let begins_refresh = claim.job.kind() == JobKind::Scan
                && matches!(claim.reason, Reason::Refresh | Reason::Startup);
            let count = counts.entry(claim.job.repository).or_default();
            *count = count.saturating_add(if begins_refresh { workers } else { 1 });
        }
        counts.retain(|_, count| *count >= workers / 4);
        counts.into_keys().collect()
    }

    /// Lets the runs finish for a while, and hands the rest back to the queue.
    async fn shut_down(mut self, engine: &Engine, abort: &CancellationToken) {
        let finished = async {
            while let Some(ended) = self.tasks.join_next_with_id().await {
                self.forget(ended);
            }
        };
        let _ = tokio::time::timeout(GRACE, abort.run_until_cancelled(finished)).await;
        self.tasks.shutdown().await;
        let handed_back = self.claims.values().map(|claim| {
            tracing::warn!(
                kind = claim.job.kind().word(),
                subject = claim.job.subject(),
                "leaving a run for the next server"
            );
            engine.store.hand_back(claim)
        });
        let _ = tokio::time::timeout(LAST_WAIT, futures::future::join_all(handed_back)).await;
    }
}
