//! Turns a scan into the runs that it calls for.

use std::collections::{BTreeMap, BTreeSet};

use super::{Done, Engine, News};
use crate::base::names::{EnvironmentName, PullNumber};
use crate::config::CONFIG_FILE;
use crate::flow::{self, Scan, Target};
use crate::store::{
    Batch, Claim, Job, Kind, NewDispatch, Next, Request, Sighting, StoredRepository,
};

pub(super) struct Scanned {
    /// `None` without a configuration.
    scan: Result<Option<Scan>, String>,
    /// Those that were made before the scan began.
    dispatches: Vec<NewDispatch>,
    unchecked: Vec<PullNumber>,
}

pub(super) fn run(
    engine: &Engine,
    claim: &Claim,
    repository: Result<StoredRepository, String>,
) -> anyhow::Result<Done> {
    let dispatches = engine
        .runtime
        .block_on(engine.store.unopened_dispatches(claim.job.repository))?;
    let (mut memory, mut unchecked, mut error) = (super::memory(claim), Vec::new(), None);
    let next = if repository.is_ok() {
        engine.refresh(1)
    } else {
        Next::OnRequest
    };
    let scan = repository.and_then(|repository| {
        engine.at_site(claim, &repository, |site| {
            let scan = flow::scan(site, &mut memory)
                .map_err(|cause| format!("{:#}", error.insert(cause)))?;
            // After an event, the pull request's own webhook is on its way.
            if let Some(scan) = scan.as_ref().filter(|_| claim.reason.is_routine()) {
                unchecked =
                    flow::unchecked_pulls(site, scan, &mut memory).unwrap_or_else(|cause| {
                        tracing::warn!(
                            error = format!("{cause:#}"),
                            "cannot list the pull requests"
                        );
                        Vec::new()
                    });
            }
            Ok(scan)
        })
    });
    Ok(Done {
        error,
        memory,
        ..Done::new(
            next,
            News::Scanned(Scanned {
                scan,
                dispatches,
                unchecked,
            }),
        )
    })
}

impl Scanned {
    pub async fn store(
        &self,
        batch: &mut Batch,
        claim: &Claim,
        settled: bool,
    ) -> anyhow::Result<()> {
        let repository = claim.job.repository;
        if self.scan.is_err() && !settled {
            return Ok(());
        }
        batch
            .set_problem(repository, self.scan.as_ref().err().map(String::as_str))
            .await?;
        if let Ok(scan) = &self.scan {
            store_environments(batch, claim, scan.as_ref()).await?;
        }
        for number in &self.unchecked {
            batch
                .request(&Job::check(repository, Target::Pull(*number)).because(claim.reason))
                .await?;
        }
        for dispatch in &self.dispatches {
            let targets = self.targets(dispatch);
            batch
                .open_dispatch(
                    repository,
                    dispatch,
                    targets.as_deref().map_err(String::as_str),
                )
                .await?;
        }
        Ok(())
    }

    fn targets(&self, dispatch: &NewDispatch) -> Result<Vec<EnvironmentName>, String> {
        let scan = self.scan.as_ref().map_err(String::clone)?;
        let scan = scan.as_ref().ok_or_else(|| {
            format!("the default branch has no {CONFIG_FILE}; `arnsync init` writes one")
        })?;
        let chosen = scan.config.chosen(&Vec::from_iter(
            dispatch
                .environment
                .as_ref()
                .map(EnvironmentName::to_string),
        ));
        Ok(chosen
            .map_err(|error| error.to_string())?
            .into_iter()
            .map(|environment| environment.name.clone())
            .collect())
    }
}

async fn store_environments(
    batch: &mut Batch,
    claim: &Claim,
    scan: Option<&Scan>,
) -> anyhow::Result<()> {
    let repository = claim.job.repository;
    let mut seen: BTreeMap<Job, Option<String>> =
        batch.seen(repository).await?.into_iter().collect();
    let mut known: BTreeMap<EnvironmentName, Sighting> = batch
        .sightings(repository)
        .await?
        .into_iter()
        .map(|old| (old.name.clone(), old))
        .collect();
    let (mut wanted, mut left) = (Vec::new(), Vec::new());
    for (environment, fingerprint) in scan
        .iter()
        .flat_map(|scan| scan.config.environments().zip(&scan.fingerprints))
    {
        let now = Sighting {
            name: environment.name.clone(),
            account: environment.account.clone(),
            region: environment.region.clone(),
            branch: environment.pull_request.branch.clone(),
        };
        let old = known.remove(&now.name);
        if old.as_ref() != Some(&now) {
            batch.put_environment(repository, &now).await?;
            seen.remove(&Job::sync(repository, &now.name));
        }
        left.extend(
            old.map(|old| old.branch)
                .filter(|branch| *branch != now.branch),
        );
        wanted.push((Job::sync(repository, &now.name), fingerprint.as_str()));
    }
    for old in known.into_values() {
        batch.remove_environment(repository, &old.name).await?;
        left.push(old.branch);
    }
    wanted.extend(
        scan.iter()
            .flat_map(|scan| &scan.strays)
            .map(|(branch, head)| (Job::tidy(repository, branch), head.as_str())),
    );

    let mut requests = BTreeSet::new();
    for (job, fingerprint) in wanted {
        let due = match seen.remove(&job) {
            Some(Some(seen)) => seen != fingerprint,
            // A refresh has no news for a run that is under way.
            Some(None) => !claim.reason.is_routine(),
            None => true,
        };
        requests.extend(due.then(|| job.because(claim.reason)));
    }
    batch.request_all(&requests).await?;
    for job in seen
        .into_keys()
        .filter(|job| matches!(job.kind, Kind::Tidy | Kind::Check))
    {
        batch.forget(&job).await?;
    }
    // For a tidy, force says that the branch was an environment's.
    for branch in &left {
        batch
            .request(&Request {
                force: true,
                ..Job::tidy(repository, branch).because(claim.reason)
            })
            .await?;
    }
    Ok(())
}
