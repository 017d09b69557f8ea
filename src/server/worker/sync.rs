//! Runs an environment, or clears away after one, and keeps the result.

use std::collections::BTreeSet;

use super::{Done, Engine, News, PERSISTENT};
use crate::base::arn::Region;
use crate::base::names::EnvironmentName;
use crate::flow::{self, Force, Synced};
use crate::plan::Report;
use crate::proposal::outcome::Outcome;
use crate::store::{Batch, Claim, Next, StoredRepository};

pub(super) struct Ran {
    name: EnvironmentName,
    pub outcome: Outcome,
    /// The whole report as JSON, and the regions that were read.
    plan: Option<(String, BTreeSet<Region>)>,
    /// The part of the report that the history keeps.
    excerpt: Report,
}

pub(super) fn run(
    engine: &Engine,
    claim: &Claim,
    repository: Result<StoredRepository, String>,
) -> anyhow::Result<Done> {
    let name: EnvironmentName = claim.job.subject.parse().map_err(anyhow::Error::msg)?;
    let mut memory = super::memory(claim);
    if claim.force {
        memory.force = Force::Asked;
    }
    let synced = repository.and_then(|repository| {
        let synced = engine.at_site(claim, &repository, |site| {
            flow::sync(site, &name, claim.attempts + 1 >= PERSISTENT, &mut memory)
        });
        synced.ok_or_else(|| "the environment is no longer configured".to_owned())
    });
    let Synced {
        outcome,
        report,
        error,
        seen,
        regions,
        unsettled,
    } = match synced {
        Ok(synced) => synced,
        Err(reason) => {
            let mut outcome = Outcome {
                error: Some(reason),
                ..Outcome::default()
            };
            outcome.conclude(None);
            return Ok(Done::new(
                Next::Never,
                News::Synced(Box::new(Ran {
                    name,
                    outcome,
                    plan: None,
                    excerpt: Report::default(),
                })),
            ));
        }
    };
    // Its caller is told that it failed, so it must not strike later.
    if super::is_settled(claim, error.as_ref()) {
        memory.force = Force::No;
    }
    let plan = report
        .as_ref()
        .map(serde_json::to_string)
        .transpose()?
        .map(|json| (json, regions));
    let ran = Ran {
        name,
        outcome,
        plan,
        excerpt: report.map(Report::excerpt).unwrap_or_default(),
    };
    let next = if unsettled {
        engine.soon(claim)
    } else {
        engine.refresh(1)
    };
    Ok(Done {
        error,
        next,
        seen,
        memory,
        news: News::Synced(Box::new(ran)),
    })
}

impl Ran {
    pub async fn store(
        &self,
        batch: &mut Batch,
        claim: &Claim,
        settled: bool,
    ) -> anyhow::Result<()> {
        let (repository, plan) = (
            claim.job.repository,
            self.plan
                .as_ref()
                .map(|(json, regions)| (json.as_str(), regions)),
        );
        let earlier = batch
            .put_outcome(repository, &self.name, &self.outcome, plan)
            .await?;
        if earlier
            .is_some_and(|earlier| !claim.reason.is_routine() || self.outcome.is_news(&earlier))
        {
            batch
                .add_run(
                    repository,
                    &self.name,
                    claim.reason,
                    &self.outcome,
                    &self.excerpt,
                )
                .await?;
        }
        if settled {
            batch.answer_dispatches(claim, &self.outcome).await?;
        }
        Ok(())
    }
}

pub(super) fn tidy(
    engine: &Engine,
    claim: &Claim,
    repository: Result<StoredRepository, String>,
) -> anyhow::Result<Done> {
    let (Ok(repository), Ok(branch)) = (repository, claim.job.subject.parse()) else {
        return Ok(Done::new(Next::Never, News::None));
    };
    let (outcome, head) = engine.at_site(claim, &repository, |site| {
        flow::tidy(site, &branch, claim.force)
    })?;
    if outcome.action.changed_github() {
        tracing::info!("{}", outcome.action.sentence());
    }
    Ok(match head {
        // Remembered, so that scans pass it over until it moves.
        Some(head) => Done {
            seen: head.to_string(),
            ..Done::new(Next::OnRequest, News::None)
        },
        None => Done::new(Next::Never, News::None),
    })
}
