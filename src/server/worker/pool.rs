//! Claims jobs while a worker is free, and stops gracefully.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use tokio::task::{Id, JoinSet};
use tokio_util::sync::CancellationToken;
use tracing::{Instrument, Span};

use super::{Done, Engine, News, discover, review, scan, sync};
use crate::base::failure::Retry;
use crate::base::names::RepoId;
use crate::store::{Claim, Kind};

/// How often the queue is looked at for timers and for other replicas' requests.
const POLL: Duration = Duration::from_millis(250);
/// How long runs may go on after the signal to stop. Kubernetes and `fly.toml` allow 30 seconds.
const GRACE: Duration = Duration::from_secs(25);
const STORE_ATTEMPTS: u32 = 5;

/// Runs jobs until `stop`. Those that are then under way may finish, until `abort`.
pub async fn work(engine: Arc<Engine>, stop: CancellationToken, abort: CancellationToken) {
    let (mut tasks, mut claims) = (JoinSet::new(), HashMap::<Id, Claim>::new());
    let (settings, mut blind) = (&engine.settings, false);
    let id_of = |joined: Result<(Id, ()), tokio::task::JoinError>| {
        joined.map_or_else(|error| error.id(), |(id, ())| id)
    };
    while !stop.is_cancelled() {
        while let Some(joined) = tasks.try_join_next_with_id() {
            claims.remove(&id_of(joined));
        }
        if claims.len() < settings.workers.into() {
            match engine
                .store
                .claim(settings.lease.0, &busy(&claims, settings.workers))
                .await
            {
                Ok(Some(claim)) => {
                    let span = tracing::info_span!(
                        "job",
                        kind = claim.job.kind.word(),
                        repository = tracing::field::Empty,
                        subject = claim.job.subject
                    );
                    claims.insert(
                        tasks
                            .spawn(serve(engine.clone(), claim.clone()).instrument(span))
                            .id(),
                        claim,
                    );
                    continue;
                }
                Ok(None) => blind = false,
                Err(error) if !std::mem::replace(&mut blind, true) => {
                    tracing::error!(error = format!("{error:#}"), "cannot read the queue")
                }
                Err(_) => {}
            }
        }
        tokio::select! {
            () = stop.cancelled() => {}
            () = engine.wake.notified() => {}
            () = tokio::time::sleep(POLL.min(settings.retry_after.0)) => {}
            Some(joined) = tasks.join_next_with_id() => drop(claims.remove(&id_of(joined))),
        }
    }

    let finished = async {
        while let Some(joined) = tasks.join_next_with_id().await {
            claims.remove(&id_of(joined));
        }
    };
    let _ = tokio::time::timeout(GRACE, abort.run_until_cancelled(finished)).await;
    tasks.shutdown().await;
    for claim in claims.values() {
        tracing::warn!(
            kind = claim.job.kind.word(),
            subject = claim.job.subject,
            "leaving a run for the next server"
        );
        let _ = tokio::time::timeout(Duration::from_secs(1), engine.store.hand_back(claim)).await;
    }
}

/// The repositories that have their share of the workers, so that a slow one cannot take them all.
fn busy(claims: &HashMap<Id, Claim>, workers: u16) -> Vec<RepoId> {
    let mut counts: HashMap<RepoId, u16> = HashMap::new();
    claims
        .values()
        .for_each(|claim| *counts.entry(claim.job.repository).or_default() += 1);
    counts
        .into_iter()
        .filter(|(_, count)| *count >= workers / 4)
        .map(|(id, _)| id)
        .collect()
}

async fn serve(engine: Arc<Engine>, claim: Claim) {
    let started = Instant::now();
    let run = tokio::task::spawn_blocking({
        let (engine, claim, span) = (engine.clone(), claim.clone(), Span::current());
        move || span.in_scope(|| run(&engine, &claim))
    });
    let done = tokio::select! {
        done = run => done.unwrap_or_else(|_| {
            Done::failed(anyhow!("the run panicked; this is a bug in arnsync"))
        }),
        never = engine.keep_lease(&claim) => match never {},
    };
    let outcome = log(&claim, &done, started.elapsed());
    engine.metrics.ran(
        claim.job.kind.word(),
        outcome,
        claim.waited,
        started.elapsed(),
    );
    // If the database stays away, the lease runs out and the job runs again.
    for attempt in 0..STORE_ATTEMPTS {
        match engine.store_done(&claim, &done).await {
            Ok(()) => break,
            Err(error) => {
                tracing::warn!(error = format!("{error:#}"), "cannot store a run's result")
            }
        }
        tokio::time::sleep(crate::base::failure::backoff(
            POLL,
            attempt,
            engine.settings.lease.0,
        ))
        .await;
    }
}

fn run(engine: &Engine, claim: &Claim) -> Done {
    if claim.job.kind == Kind::Discover {
        return discover::run(engine);
    }
    let done = engine.repository(claim).and_then(|repository| {
        if let Ok(repository) = &repository {
            Span::current().record("repository", repository.name.as_str());
        }
        match claim.job.kind {
            Kind::Sync => sync::run(engine, claim, repository),
            Kind::Tidy => sync::tidy(engine, claim, repository),
            Kind::Check => review::run(engine, claim, repository),
            Kind::Scan | Kind::Discover => scan::run(engine, claim, repository),
        }
    });
    done.unwrap_or_else(|error| Done {
        memory: super::memory(claim),
        ..Done::failed(error)
    })
}

/// Gives the outcome's name for the metrics.
fn log(claim: &Claim, done: &Done, took: Duration) -> &'static str {
    let (trigger, milliseconds) = (
        claim.reason.word(),
        u64::try_from(took.as_millis()).unwrap_or(u64::MAX),
    );
    match (&done.error, &done.news) {
        (Some(error), _) => {
            tracing::warn!(
                trigger,
                milliseconds,
                error = format!("{error:#}"),
                "run failed"
            );
            return match Retry::of(error) {
                Retry::Soon => "error",
                Retry::After(_) => "rateLimited",
                Retry::OnRequest => "needsPerson",
            };
        }
        (None, News::Synced(ran))
            if !claim.reason.is_routine() || ran.outcome.action.changed_github() =>
        {
            let (outcome, pull_request) = (
                &ran.outcome,
                ran.outcome
                    .pull_request
                    .as_ref()
                    .map(|pull| pull.url.as_str()),
            );
            tracing::info!(
                trigger,
                milliseconds,
                status = outcome.status.word(),
                files = outcome.summary,
                pull_request,
                "{}",
                outcome.action.sentence()
            );
        }
        _ => tracing::debug!(trigger, milliseconds, "run ended"),
    }
    "ok"
}
