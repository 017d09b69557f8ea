//! Checks a pull request.

use super::{Done, Engine, News};
use crate::base::names::EnvironmentName;
use crate::flow::{self, Reviewed, Rewrite, Target};
use crate::store::{Batch, Claim, Job, Next, Reason, StoredRepository};

/// The runs that write the check that was asked for.
pub(super) enum Follow {
    One(EnvironmentName),
    /// "Re-run" was pressed on a base commit.
    All,
}

pub(super) fn run(
    engine: &Engine,
    claim: &Claim,
    repository: Result<StoredRepository, String>,
) -> anyhow::Result<Done> {
    let done = |news| Done::new(Next::Never, news);
    let (Ok(repository), Ok(target)) = (repository, claim.job.subject.parse::<Target>()) else {
        return Ok(done(News::None));
    };
    let rewrite = match claim.reason {
        _ if claim.force => Rewrite::Always,
        Reason::Refresh | Reason::Startup if claim.attempts == 0 && !claim.interrupted => {
            Rewrite::Never
        }
        _ => Rewrite::IfChanged,
    };
    let public_checks = engine
        .settings
        .grants
        .of(&repository.name, repository.owner)
        .any(|grant| grant.public_checks);
    Ok(
        match engine.at_site(claim, &repository, |site| {
            flow::review(site, &target, rewrite, public_checks)
        })? {
            Reviewed::Partly(error) => Done::failed(error),
            Reviewed::Own(name) if claim.force => done(News::Reviewed(Follow::One(name))),
            Reviewed::Gone if matches!(target, Target::Commit(_)) => {
                done(News::Reviewed(Follow::All))
            }
            _ => done(News::None),
        },
    )
}

impl Follow {
    pub async fn store(&self, batch: &mut Batch, claim: &Claim) -> anyhow::Result<()> {
        for environment in batch.sightings(claim.job.repository).await? {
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
