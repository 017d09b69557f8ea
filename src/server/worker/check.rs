//! Checks a pull request.

use super::result::{RunResult, Workable};
use crate::base::check_target::CheckTarget;
use crate::base::names::EnvironmentName;
use crate::flow::{self, Reviewed, Rewrite};
use crate::server::engine::Engine;
use crate::store::{Batch, Claim, Job, NextRun, Reason};

/// The syncs to request when the check that was asked for is one that syncs write.
pub enum SyncsNeeded {
    /// "Re-run" was pressed on this environment's own pull request.
    One(EnvironmentName),
    /// "Re-run" was pressed on a base commit.
    All,
}

pub fn run(
    engine: &Engine,
    claim: &Claim,
    repository: Workable,
    target: &CheckTarget,
) -> anyhow::Result<RunResult<SyncsNeeded>> {
    let Ok(repository) = repository else {
        return Ok(RunResult::finished());
    };
    let rewrite = match claim.reason {
        _ if claim.force => Rewrite::Always,
        Reason::Refresh | Reason::Startup if claim.attempts == 0 && !claim.interrupted => {
            Rewrite::Never
        }
        _ => Rewrite::IfChanged,
    };
    let reviewed = engine.with_context(claim, &repository, |context| {
        flow::review(context, target, rewrite, engine.public_checks(&repository))
    })?;
    let syncs = match reviewed {
        Reviewed::Partly(error) => return Ok(RunResult::failed(error)),
        Reviewed::Own(name) if claim.force => Some(SyncsNeeded::One(name)),
        Reviewed::Gone if matches!(target, CheckTarget::Commit(_)) => Some(SyncsNeeded::All),
        _ => None,
    };
    Ok(RunResult::new(NextRun::Never, syncs))
}

impl SyncsNeeded {
    pub async fn store(&self, batch: &mut Batch, claim: &Claim) -> anyhow::Result<()> {
        for environment in batch.configured_environments(claim.job.repository).await? {
            if !matches!(self, Self::One(name) if *name != environment.name) {
                batch
                    .request(
                        &Job::sync(claim.job.repository, &environment.name).because(claim.reason),
                    )
                    .await?;
            }
        }
        Ok(())
    }
}
