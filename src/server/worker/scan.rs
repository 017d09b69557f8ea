//! Turns a scan into the runs that it calls for.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use super::result::{RunResult, Workable, memory_of};
use super::schedule::{self, Finality};
use crate::base::check_target::CheckTarget;
use crate::base::failure::Retry;
use crate::base::names::{EnvironmentName, PullNumber};
use crate::config::CONFIG_FILE;
use crate::flow::{self, Memory, RepoContext, Scan, Unconfigured};
use crate::server::engine::Engine;
use crate::store::{
    Batch, Claim, ConfiguredEnvironment, Job, JobKind, LastRun, NewDispatch, NextRun, Reason,
};

const LONG_PAUSE: Duration = Duration::from_secs(20);

pub struct ScanResult {
    /// The scan, or why there is none. `None` means that the repository has no configuration.
    scan: Result<Option<Scan>, String>,
    /// The dispatches that were made before the scan began.
    dispatches: Vec<NewDispatch>,
    /// The pull requests whose webhook was lost.
    unchecked: Vec<PullNumber>,
    /// The branches of a repository that has no configuration.
    unconfigured: Option<Unconfigured>,
    /// Whether its grant says `onboard: true`.
    is_to_onboard: bool,
    /// GitHub has asked for a pause that is long enough to tell people about.
    is_rate_limited: bool,
}

pub fn run(
    engine: &Engine,
    claim: &Claim,
    repository: Workable,
) -> anyhow::Result<RunResult<ScanResult>> {
    let reading = engine.store.unopened_dispatches(claim.job.repository);
    let dispatches = engine.runtime.block_on(reading)?;
    let mut memory = memory_of(claim);
    let mut unchecked = Vec::new();
    let mut unconfigured = None;
    let mut error = None;
    let is_to_onboard = repository.as_ref().is_ok_and(|repository| {
        let grants = &engine.settings.grants;
        let mut own = grants.of(&repository.name, repository.owner);
        own.any(|grant| grant.onboard)
    });
    let started = Instant::now();
    let next = match repository {
        Ok(_) => schedule::refresh(&engine.settings),
        Err(_) => NextRun::OnRequest,
    };
    let scan = repository.and_then(|repository| {
        engine.with_context(claim, &repository, |context| {
            let scan = flow::scan(context, &mut memory)
                .map_err(|cause| format!("{:#}", error.insert(cause)))?;
            if scan.is_none() {
                unconfigured = flow::unconfigured(context, started)
                    .map_err(|cause| format!("{:#}", error.insert(cause)))?;
            }
            // After an event, the pull request's own webhook is on its way.
            if let Some(scan) = scan.as_ref().filter(|_| claim.reason.is_routine()) {
                unchecked = unchecked_pulls(context, scan, &mut memory);
            }
            Ok(scan)
        })
    });
    if let Ok(Some(scan)) = &scan {
        prune_cache(engine, claim, scan);
    }
    let scanned = ScanResult {
        scan,
        dispatches,
        unchecked,
        unconfigured,
        is_to_onboard,
        is_rate_limited: matches!(error.as_ref().map(Retry::of), Some(Retry::After(wait)) if wait > LONG_PAUSE),
    };
    Ok(RunResult {
        error,
        memory,
        ..RunResult::new(next, Some(scanned))
    })
}

/// Frees the disk space of environments that are gone. A failure is only logged.
fn prune_cache(engine: &Engine, claim: &Claim, scan: &Scan) {
    let environments = scan.config.environments();
    let names = environments.map(|one| one.name.as_str()).collect();
    if let Err(error) = engine
        .caches
        .retain_environments(claim.job.repository, &names)
    {
        tracing::warn!(error = format!("{error:#}"), "cannot prune the git cache");
    }
}

/// Lists the pull requests that lack a check. A failure is only logged, since the scan itself is good.
fn unchecked_pulls(context: &RepoContext, scan: &Scan, memory: &mut Memory) -> Vec<PullNumber> {
    flow::unchecked_pulls(context, scan, memory).unwrap_or_else(|error| {
        tracing::warn!(
            error = format!("{error:#}"),
            "cannot list the pull requests"
        );
        Vec::new()
    })
}

impl ScanResult {
    pub async fn store(
        &self,
        batch: &mut Batch,
        claim: &Claim,
        finality: Finality,
    ) -> anyhow::Result<()> {
        let repository = claim.job.repository;
        if self.scan.is_err() && finality == Finality::Provisional {
            if self.is_rate_limited {
                let problem = self.scan.as_ref().err().map(String::as_str);
                batch.set_problem(repository, problem).await?;
            }
            return Ok(());
        }
        batch
            .set_problem(repository, self.scan.as_ref().err().map(String::as_str))
            .await?;
        if let Ok(scan) = &self.scan {
            store_environments(batch, claim, scan.as_ref()).await?;
        }
        self.request_onboarding(batch, claim).await?;
        for number in &self.unchecked {
            batch
                .request(&Job::check(repository, CheckTarget::Pull(*number)).because(claim.reason))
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

    /// Requests an onboarding run if the grant asks for a first one, or if there is news for a further one.
    async fn request_onboarding(&self, batch: &mut Batch, claim: &Claim) -> anyhow::Result<()> {
        let Some(unconfigured) = &self.unconfigured else {
            return Ok(());
        };
        let job = Job::onboard(claim.job.repository);
        let is_due = match batch.last_runs(job.repository).await?.remove(&job) {
            // A run that failed saw nothing, and has its own next attempt.
            Some(LastRun::Saw(seen)) if seen.is_empty() => !claim.reason.is_routine(),
            // The grant may have changed while no server ran.
            Some(LastRun::Saw(seen)) => {
                seen != unconfigured.fingerprint
                    || self.is_to_onboard && claim.reason == Reason::Startup
            }
            Some(LastRun::Running) => !claim.reason.is_routine(),
            // The branch outlasts the database.
            None => self.is_to_onboard || unconfigured.has_onboarding_branch,
        };
        if is_due {
            batch.request(&job.because(claim.reason)).await?;
        }
        Ok(())
    }

    /// The environments that a dispatch asks for, or why it must fail.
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

/// Brings the stored environments in line with the scan. Requests a sync for each whose fingerprint
/// changed, and a tidy for each branch that no environment uses any more.
async fn store_environments(
    batch: &mut Batch,
    claim: &Claim,
    scan: Option<&Scan>,
) -> anyhow::Result<()> {
    let repository = claim.job.repository;
    let mut last_runs = batch.last_runs(repository).await?;
    let mut known: BTreeMap<EnvironmentName, ConfiguredEnvironment> = batch
        .configured_environments(repository)
        .await?
        .into_iter()
        .map(|old| (old.name.clone(), old))
        .collect();
    let mut wanted = Vec::new();
    let mut abandoned = Vec::new();
    for (environment, fingerprint) in scan
        .iter()
        .flat_map(|scan| scan.config.environments().zip(&scan.fingerprints))
    {
        let now = ConfiguredEnvironment {
            name: environment.name.clone(),
            account: environment.account.clone(),
            region: environment.region.clone(),
            branch: environment.pull_request.branch.clone(),
        };
        let old = known.remove(&now.name);
        if old.as_ref() != Some(&now) {
            batch.put_environment(repository, &now).await?;
            last_runs.remove(&Job::sync(repository, &now.name));
        }
        abandoned.extend(
            old.map(|old| old.branch)
                .filter(|branch| *branch != now.branch),
        );
        wanted.push((Job::sync(repository, &now.name), fingerprint.as_str()));
    }
    for old in known.into_values() {
        batch.remove_environment(repository, &old.name).await?;
        abandoned.push(old.branch);
    }
    wanted.extend(
        scan.iter()
            .flat_map(|scan| &scan.leftovers)
            .map(|(branch, head)| (Job::tidy(repository, branch), head.as_str())),
    );

    let mut requests = BTreeSet::new();
    for (job, fingerprint) in wanted {
        let due = match last_runs.remove(&job) {
            Some(LastRun::Saw(seen)) => seen != fingerprint,
            // A refresh has no news for a run that is under way.
            Some(LastRun::Running) => !claim.reason.is_routine(),
            None => true,
        };
        requests.extend(due.then(|| job.because(claim.reason)));
    }
    batch.request_all(&requests).await?;
    for job in last_runs
        .into_keys()
        .filter(|job| matches!(job.kind(), JobKind::Tidy | JobKind::Check))
    {
        batch.forget(&job).await?;
    }
    // For a tidy, force says that the branch was an environment's.
    for branch in &abandoned {
        batch
            .request(&Job::tidy(repository, branch).because(claim.reason).forced())
            .await?;
    }
    Ok(())
}
