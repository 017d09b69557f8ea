//! Syncs one environment, and keeps the result.

use super::result::{RunResult, Workable, memory_of};
use super::schedule::{self, Finality};
use crate::base::failure::Retry;
use crate::base::names::EnvironmentName;
use crate::flow::{self, Force};
use crate::plan::Report;
use crate::proposal::outcome::Outcome;
use crate::server::alerts::Condition;
use crate::server::engine::Engine;
use crate::store::{Batch, Claim, NextRun, StoredReport, StoredRepository};

pub struct SyncResult {
    environment: EnvironmentName,
    pub outcome: Outcome,
    /// `None` if the run had no plan. The last report then stays.
    report: Option<StoredReport>,
    /// The part of the report that the history keeps.
    excerpt: Report,
    /// Absent if nobody receives alerts about the environment, or if the run met a transient error other than
    /// a rate limit.
    condition: Option<Condition>,
}

pub fn run(
    engine: &Engine,
    claim: &Claim,
    repository: Workable,
    environment: &EnvironmentName,
) -> anyhow::Result<RunResult<SyncResult>> {
    let repository = match repository {
        Ok(repository) => repository,
        Err(reason) => {
            let resting = engine
                .runtime
                .block_on(engine.store.repository(claim.job.repository))?;
            return Ok(not_run(
                engine,
                claim,
                resting.as_ref(),
                environment,
                reason,
            ));
        }
    };
    let mut memory = memory_of(claim);
    if claim.force {
        memory.force = Force::Asked;
    }
    let synced = engine.with_context(claim, &repository, |context| {
        flow::sync(
            context,
            environment,
            schedule::transient_errors(claim),
            &mut memory,
        )
    });
    let Some(synced) = synced else {
        let reason = "the environment is no longer configured".to_owned();
        return Ok(not_run(engine, claim, None, environment, reason));
    };
    // Cancel a forced rebuild that failed: its caller is told so, and a retry must not discard commits.
    let finality = Finality::of(claim, synced.error.as_ref());
    if finality == Finality::Final {
        memory.force = Force::No;
    }
    let report = synced
        .report
        .as_ref()
        .map(|report| StoredReport::new(report, synced.usage.as_ref(), &synced.regions));
    let condition = Condition::of(
        engine,
        &repository,
        environment,
        &synced.outcome,
        synced.report.as_ref(),
    );
    // The next attempt may have a pull request to link to, but a rate limit can hold it up for an hour.
    let is_rate_limited = matches!(synced.error.as_ref().map(Retry::of), Some(Retry::After(_)));
    let condition = match finality {
        Finality::Final => condition,
        Finality::Provisional => condition
            .filter(|_| is_rate_limited)
            .map(Condition::ignoring_failure),
    };
    let changes = SyncResult {
        environment: environment.clone(),
        condition,
        outcome: synced.outcome,
        report: report.transpose()?,
        excerpt: synced.report.map(Report::excerpt).unwrap_or_default(),
    };
    let next = if synced.unsettled {
        schedule::retry(&engine.settings, claim.attempts)
    } else {
        schedule::refresh(&engine.settings)
    };
    Ok(RunResult {
        error: synced.error,
        next,
        seen: synced.seen,
        memory,
        changes: Some(changes),
    })
}

/// The result of a sync that could not start. Whoever waits for it is told the reason.
fn not_run(
    engine: &Engine,
    claim: &Claim,
    repository: Option<&StoredRepository>,
    environment: &EnvironmentName,
    reason: String,
) -> RunResult<SyncResult> {
    let memory = memory_of(claim).about_ids();
    let outcome = memory.failed_outcome(reason);
    let changes =
        SyncResult::without_report(engine, repository, environment, outcome, Finality::Final);
    // The row of an environment that may come back keeps what is known about its ids.
    let next = repository.map_or(NextRun::Never, |_| NextRun::OnRequest);
    RunResult {
        memory,
        ..RunResult::new(next, Some(changes))
    }
}

impl SyncResult {
    /// What is stored of a run that has left only its outcome.
    pub fn without_report(
        engine: &Engine,
        repository: Option<&StoredRepository>,
        environment: &EnvironmentName,
        outcome: Outcome,
        finality: Finality,
    ) -> Self {
        let repository = repository.filter(|_| finality == Finality::Final);
        Self {
            environment: environment.clone(),
            condition: repository.and_then(|repository| {
                Condition::of(engine, repository, environment, &outcome, None)
            }),
            outcome,
            report: None,
            excerpt: Report::default(),
        }
    }

    /// Stores the environment's state. The history gets the run if someone asked for it or it has news.
    pub async fn store(
        &self,
        batch: &mut Batch,
        claim: &Claim,
        finality: Finality,
    ) -> anyhow::Result<()> {
        let repository = claim.job.repository;
        let Self {
            environment,
            outcome,
            ..
        } = self;
        let earlier = batch.put_outcome(repository, environment, outcome).await?;
        if let Some(report) = &self.report {
            batch
                .put_report(repository, environment, report, outcome.commit.as_ref())
                .await?;
        }
        if let (Some(condition), Some(_)) = (&self.condition, &earlier) {
            condition.queue_alerts(batch).await?;
        }
        if earlier.is_some_and(|earlier| !claim.reason.is_routine() || outcome.is_news(&earlier)) {
            batch
                .add_run(
                    repository,
                    environment,
                    claim.reason,
                    outcome,
                    &self.excerpt,
                )
                .await?;
        }
        if finality == Finality::Final {
            batch.answer_dispatches(claim, outcome).await?;
        }
        Ok(())
    }
}
