//! Takes one claimed job through its run, and stores the result.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use tracing::Span;

use super::result::{RunResult, Workable, memory_of};
use super::schedule::{self, Finality, QUIET_ATTEMPTS};
use super::{check, discover, onboard, scan, sync, tidy};
use crate::base::failure::{self, Retry, Unreachable};
use crate::flow::Force;
use crate::server::engine::Engine;
use crate::store::{Claim, Completion, Job, Lease, Reason, Task};

const STORE_ATTEMPTS: u32 = 5;
const FIRST_STORE_PAUSE: Duration = Duration::from_millis(250);

/// What each kind of run has to store.
enum Changes {
    Discover(discover::Discovery),
    Scan(scan::ScanResult),
    Sync(Box<sync::SyncResult>),
    Check(check::SyncsNeeded),
}

/// Runs the job on a thread of its own, keeps its lease meanwhile, and stores its result.
pub async fn process(engine: Arc<Engine>, mut claim: Claim) {
    let started = Instant::now();
    claim.force |= repeats_force(&claim) && memory_of(&claim).force == Force::Asked;
    let mut result = tokio::select! {
        result = run_in_time(&engine, &claim) => result,
        never = keep_lease(&engine, &claim) => match never {},
    };
    prepare_retry(&claim, &mut result);
    if result.changes.is_none() {
        result.changes = failed_sync(&engine, &claim, &result).await;
    }
    let took = started.elapsed();
    log(&claim, &result, took);
    let outcome = match result.error.as_ref().map(Retry::of) {
        None => "ok",
        Some(Retry::Soon) => "error",
        Some(Retry::After(_)) => "rateLimited",
        Some(Retry::OnRequest) => "needsPerson",
    };
    let kind = claim.job.kind().word();
    engine.metrics.record_run(kind, outcome, claim.waited, took);

    // If the database stays away, the lease runs out and the job runs again.
    for attempt in 0..STORE_ATTEMPTS {
        let Err(error) = store(&engine, &claim, &result).await else {
            return;
        };
        tracing::warn!(error = format!("{error:#}"), "cannot store a run's result");
        let pause = failure::backoff(FIRST_STORE_PAUSE, attempt, engine.settings.lease.0);
        tokio::time::sleep(pause).await;
    }
}

/// Whether a forced job's retries are forced too. The queue forces only the first attempt, and a sync
/// remembers that itself, for one head of its branch.
fn repeats_force(claim: &Claim) -> bool {
    matches!(claim.job.task, Task::Check(_) | Task::Tidy(_))
}

/// Notes what the next attempt must know, even if this one ended before it could say so itself.
fn prepare_retry(claim: &Claim, result: &mut RunResult<Changes>) {
    let memory = &mut result.memory;
    if result.error.is_none() {
        memory.errors_in_a_row = 0;
        return;
    }
    memory.errors_in_a_row = schedule::failed_attempts(claim) + 1;
    if claim.force && repeats_force(claim) {
        memory.force = Force::Asked;
    }
    memory.asked_to_onboard |= claim.force && claim.job.task == Task::Onboard;
}

/// Waits for the run until `runTimeout`. A thread cannot be stopped, but a run that is given up loses
/// its lease and so can write nothing more. The probes fail until its thread ends.
async fn run_in_time(engine: &Arc<Engine>, claim: &Claim) -> RunResult<Changes> {
    let mut thread = tokio::task::spawn_blocking({
        let engine = engine.clone();
        let claim = claim.clone();
        let span = Span::current();
        move || span.in_scope(|| run(&engine, &claim))
    });
    let error = match tokio::time::timeout(engine.settings.run_timeout.0, &mut thread).await {
        Ok(Ok(Ok(result))) => return result,
        Ok(Ok(Err(error))) => {
            return RunResult {
                memory: memory_of(claim),
                ..RunResult::failed(error)
            };
        }
        Ok(Err(_)) => anyhow!("the run panicked; this is a bug in arnsync"),
        Err(_) => {
            let engine = engine.clone();
            engine.health.stuck_runs.fetch_add(1, Ordering::Relaxed);
            tokio::spawn(async move {
                let _ = thread.await;
                engine.health.stuck_runs.fetch_sub(1, Ordering::Relaxed);
            });
            anyhow!("the run did not end within `runTimeout`")
        }
    };
    RunResult {
        memory: memory_of(claim).about_ids(),
        ..RunResult::failed(error)
    }
}

/// Gives a sync that timed out or panicked an outcome, or the environment would still look as it did.
async fn failed_sync(
    engine: &Engine,
    claim: &Claim,
    result: &RunResult<Changes>,
) -> Option<Changes> {
    let (Task::Sync(environment), Some(error)) = (&claim.job.task, &result.error) else {
        return None;
    };
    let repository = engine.store.repository(claim.job.repository).await.ok()?;
    let outcome = result.memory.failed_outcome(format!("{error:#}"));
    let finality = Finality::of(claim, Some(error));
    let failed = sync::SyncResult::without_report(
        engine,
        repository.as_ref(),
        environment,
        outcome,
        finality,
    );
    Some(Changes::Sync(Box::new(failed)))
}

/// Renews the lease for ever. A renewal that fails is tried again; meanwhile the run cannot write.
async fn keep_lease(engine: &Engine, claim: &Claim) -> Infallible {
    loop {
        tokio::time::sleep(engine.settings.lease.0 / 3).await;
        if let Err(error) = engine.renew_lease(claim).await {
            tracing::warn!(error = format!("{error:#}"), "cannot renew a lease");
        }
    }
}

fn run(engine: &Engine, claim: &Claim) -> anyhow::Result<RunResult<Changes>> {
    let repository = || workable_repository(engine, claim);
    Ok(match &claim.job.task {
        Task::Discover => discover::run(engine).map(Changes::Discover),
        Task::Scan => scan::run(engine, claim, repository()?)?.map(Changes::Scan),
        Task::Sync(environment) => sync::run(engine, claim, repository()?, environment)?
            .map(|synced| Changes::Sync(Box::new(synced))),
        Task::Check(target) => {
            check::run(engine, claim, repository()?, target)?.map(Changes::Check)
        }
        Task::Onboard => onboard::run(engine, claim, repository()?),
        Task::Tidy(branch) => tidy::run(engine, claim, repository()?, branch)?,
    })
}

/// Finds the job's repository. Grants are judged afresh, since they may have changed since it was stored.
fn workable_repository(engine: &Engine, claim: &Claim) -> anyhow::Result<Workable> {
    let reading = engine.store.repository(claim.job.repository);
    let stored = engine.runtime.block_on(reading)?;
    let grants = &engine.settings.grants;
    let Some(repository) = stored.filter(|stored| grants.cover(&stored.name, stored.owner)) else {
        return Ok(Err(
            "the repository is not installed, or has no grant".to_owned()
        ));
    };
    Span::current().record("repository", repository.name.as_str());
    Ok(match repository.dormant {
        Some(reason) => Err(reason),
        None => Ok(repository),
    })
}

/// Stores a result in one transaction. Nothing is kept if the lease was lost.
async fn store(engine: &Engine, claim: &Claim, result: &RunResult<Changes>) -> anyhow::Result<()> {
    let error = result.error.as_ref();
    let completion = Completion {
        next: match error {
            Some(error) => schedule::after_error(&engine.settings, claim, error),
            None => result.next,
        },
        seen: result.seen.clone(),
        memory: serde_json::to_string(&result.memory)?,
    };
    let mut batch = engine.store.begin_in_turn().await?;
    if batch.finish(claim, &completion).await? == Lease::Lost {
        tracing::warn!("the lease was lost, so another run has the last word");
        return Ok(());
    }
    let finality = Finality::of(claim, error);
    match &result.changes {
        None => {}
        Some(Changes::Discover(found)) => found.store(&mut batch, claim).await?,
        Some(Changes::Scan(scanned)) => scanned.store(&mut batch, claim, finality).await?,
        Some(Changes::Sync(synced)) => synced.store(&mut batch, claim, finality).await?,
        Some(Changes::Check(syncs)) => syncs.store(&mut batch, claim).await?,
    }
    // A repository that cannot be reached may have been renamed or transferred.
    let unreachable = error.is_some_and(|error| error.is::<Unreachable>());
    if unreachable
        && claim.job != Job::DISCOVER
        && schedule::failed_attempts(claim) < QUIET_ATTEMPTS
    {
        batch.request(&Job::DISCOVER.because(Reason::Retry)).await?;
    }
    batch.commit().await
}

/// Logs a run's end. A routine run that changed nothing is logged only for debugging.
fn log(claim: &Claim, result: &RunResult<Changes>, took: Duration) {
    let trigger = claim.reason.word();
    let milliseconds = u64::try_from(took.as_millis()).unwrap_or(u64::MAX);
    match (&result.error, &result.changes) {
        (Some(error), _) => {
            let error = format!("{error:#}");
            tracing::warn!(trigger, milliseconds, error, "run failed");
        }
        (None, Some(Changes::Sync(synced)))
            if !claim.reason.is_routine() || synced.outcome.action.changed_github() =>
        {
            let outcome = &synced.outcome;
            tracing::info!(
                trigger,
                milliseconds,
                status = outcome.status.word(),
                files = outcome.summary,
                pull_request = outcome.pull_request.as_ref().map(|pull| pull.url.as_str()),
                "{}",
                outcome.action.sentence()
            );
        }
        _ => tracing::debug!(trigger, milliseconds, "run ended"),
    }
}
