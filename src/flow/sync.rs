//! One run of one environment: worktree, plan, decision, writes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::time::Instant;

use super::act::PullRequestWriter;
use super::memory::{Force, Memory};
use super::observe::Observed;
use super::offer::DesiredBranch;
use super::snapshot::{Snapshot, Tip, fingerprint};
use super::{RepoContext, checks};
use crate::base::arn::Region;
use crate::base::clock;
use crate::base::failure::{Raced, Retry};
use crate::base::names::{BranchName, EnvironmentName};
use crate::base::text;
use crate::base::threads::side_by_side;
use crate::check::{self, Findings, Neighbours, Subject};
use crate::config::{Config, Environment};
use crate::git::Cache;
use crate::lookup::{Inventory, Part};
use crate::plan::{self, Plan, Report, Workspace};
use crate::proposal::outcome::{ActionTaken, Outcome, Stage};
use crate::proposal::{self, Situation};

const MAX_KEPT_FINDINGS: usize = 50;

#[derive(Default)]
pub struct Synced {
    pub outcome: Outcome,
    /// `None` if the run ended before it had a plan.
    pub report: Option<Report>,
    pub error: Option<anyhow::Error>,
    /// The fingerprint of what it read and left, to compare with a scan's.
    pub seen: String,
    /// Those that it read.
    pub regions: BTreeSet<Region>,
    /// Something may pass by itself, so the next run should come soon.
    pub unsettled: bool,
}

struct Run<'a> {
    site: &'a RepoContext<'a>,
    memory: &'a mut Memory,
    synced: Synced,
    lap: Instant,
}

/// `None` if there is no such environment. An error that may pass is shown on GitHub only if `persistent`.
pub fn sync(
    site: &RepoContext,
    name: &EnvironmentName,
    persistent: bool,
    memory: &mut Memory,
) -> Option<Synced> {
    let mut run = Run {
        site,
        memory,
        synced: Synced::default(),
        lap: Instant::now(),
    };
    match site.with_cache(|cache| run.attempt(cache, name)) {
        Ok(true) => {}
        Ok(false) => return None,
        Err(error) => run.fail(error),
    }
    // A run without a plan has repaired nothing, so what was dead still is.
    run.memory.dead_ids = run
        .synced
        .report
        .as_ref()
        .map_or(run.memory.dead_ids, Report::dead);
    run.synced.outcome.dead_ids = run.memory.dead_ids;
    run.synced.outcome.conclude(run.synced.report.as_ref());
    let shown = match run.synced.error.as_ref().map(Retry::of) {
        Some(Retry::Soon) => persistent,
        Some(Retry::After(_)) => false,
        Some(Retry::OnRequest) | None => run.synced.outcome.action != ActionTaken::Paused,
    };
    if shown {
        match checks::write_status(
            site,
            &mut run.memory.base_check,
            name,
            &run.synced.outcome,
            run.synced.report.as_ref(),
        ) {
            Ok(note) => run.synced.outcome.notes.extend(note),
            Err(error) => run.fail(error),
        }
        run.synced.outcome.conclude(run.synced.report.as_ref());
    }
    run.stage("GitHub");
    run.synced.outcome.notes.dedup();
    Some(run.synced)
}

/// Plans an environment as a run would, and writes nothing.
pub fn rehearse(
    site: &RepoContext,
    config: &Config,
    environment: &Environment,
) -> anyhow::Result<Report> {
    site.with_cache(|cache| {
        let snapshot =
            Snapshot::take(site, cache)?.ok_or_else(|| Raced("the default branch".to_owned()))?;
        let mut run = Run {
            site,
            memory: &mut Memory::default(),
            synced: Synced::default(),
            lap: Instant::now(),
        };
        run.plan(
            cache,
            config,
            environment,
            snapshot.base(cache, environment)?,
        )?;
        Ok(run.synced.report.unwrap_or_default())
    })
}

impl Run<'_> {
    /// Gives whether the environment exists.
    fn attempt(&mut self, cache: &Cache, name: &EnvironmentName) -> anyhow::Result<bool> {
        let Some(snapshot) = Snapshot::take(self.site, cache)? else {
            return Ok(false);
        };
        let Some((config, environment)) = snapshot
            .config()?
            .and_then(|config| Some((config, config.get(name)?)))
        else {
            return Ok(false);
        };
        let branch = &environment.pull_request.branch;
        if self.memory.force == Force::Asked {
            (self.memory.force, self.memory.refused_merge) =
                (Force::Seen(snapshot.head(branch).cloned()), None);
        }
        let inputs = snapshot.inputs(cache, environment)?;
        self.synced.seen = fingerprint(&inputs, snapshot.head(branch));
        self.synced.outcome.commit = snapshot.head(snapshot.base_name(environment)).cloned();
        let base = snapshot.base(cache, environment)?;
        self.stage("Fetch");

        let (plan, findings) = match self.plan(cache, config, environment, base) {
            Err(error) if snapshot.head(branch).is_some() => {
                let watched = Observed::read(self.site, cache, &snapshot, branch, base).and_then(
                    |mut observed| self.steward(cache, branch, &mut observed).keep_watch(),
                );
                if let Err(cause) = watched {
                    tracing::warn!(
                        error = format!("{cause:#}"),
                        "cannot look at the pull request"
                    );
                }
                return Err(error);
            }
            planned => planned?,
        };

        // With nothing to propose and no branch, no pull request can be open, so GitHub's API is not asked.
        let mut observed = match (plan.proposed().next(), snapshot.head(branch)) {
            (None, None) => Observed::default(),
            _ => Observed::read(self.site, cache, &snapshot, branch, base)?,
        };
        self.steward(cache, branch, &mut observed)
            .expire_rebuild()?;
        let offer = DesiredBranch::make(cache, environment, base, &plan, &findings, &observed)?;
        let situation = Situation {
            base: Some(base.0),
            wanted: offer.changes().map(|changes| &changes.digest),
            trouble: !offer.carried.is_empty(),
            branch: observed.branch(offer.finds_stale(self.site, cache, &observed)?),
            pull: observed.pull(),
            force: matches!(&self.memory.force, Force::Seen(head) if *head == observed.head || observed.ours.is_some()),
        };
        let (action, retargeted) = (proposal::decide(&situation), situation.retargeted());
        tracing::debug!(?action, "decided");

        let mut steward = self.steward(cache, branch, &mut observed);
        let outdated = steward.act(action, retargeted, Some(&offer));
        self.synced.unsettled = steward.unsettled || plan.files.iter().any(|file| file.may_pass());
        self.synced.seen = fingerprint(&inputs, observed.head.as_ref());
        if outdated? {
            return Err(Raced(branch.reference()).into());
        }
        self.memory.force = Force::No;
        Ok(true)
    }

    fn plan(
        &mut self,
        cache: &Cache,
        config: &Config,
        environment: &Environment,
        base: Tip,
    ) -> anyhow::Result<(Plan, Findings)> {
        let mut source = self.site.aws.open(environment)?;
        let mut inventory = Inventory::new(environment.account.clone(), environment.region.clone());
        // What the last run read is read afresh during the checkout, which also saves rendering once to find out.
        let likely = std::mem::take(&mut self.memory.lists);
        let worktree = OnceCell::new();
        let check_out = || {
            let checkout = cache.checkout(environment.name.as_str(), base.1, environment)?;
            let workspace = Workspace::open(worktree.get_or_init(|| checkout), config, environment);
            self.stage("Checkout");
            workspace
        };
        let (read, workspace) = side_by_side(|| source.read(&likely, &mut inventory), check_out);
        let workspace = workspace.and_then(|workspace| read.map(|()| workspace))?;

        let plan = plan::plan(&workspace, &mut inventory, &mut *source, clock::today())?;
        let needs = plan
            .files
            .iter()
            .flat_map(|file| &file.uses)
            .flat_map(|used| inventory.needs(&used.query));
        self.memory
            .lists
            .extend(needs.filter(|need| !matches!(need.part, Part::Item(_))));
        self.synced.report = Some(Report::of(&plan));
        self.synced.regions = inventory
            .listings()
            .map(|(region, ..)| region.clone())
            .collect();
        self.stage("Read AWS and render");

        // Clashes with other environments are for the check on the pull request that brings them.
        let subject = Subject {
            config,
            workspace: &workspace,
            neighbours: &Neighbours::default(),
        };
        let mut reader = check::Reader::new(&mut *source);
        let findings = check::proposal(subject, &plan, &mut inventory, &mut reader)?;
        reader.failure().map_or(Ok(()), Err)?;
        self.synced.outcome.findings = findings
            .findings
            .iter()
            .take(MAX_KEPT_FINDINGS)
            .cloned()
            .collect();
        self.stage("Rules");
        Ok((plan, findings))
    }

    fn steward<'a>(
        &'a mut self,
        cache: &'a Cache,
        branch: &'a BranchName,
        observed: &'a mut Observed,
    ) -> PullRequestWriter<'a> {
        PullRequestWriter {
            site: self.site,
            cache,
            branch,
            observed,
            memory: self.memory,
            outcome: &mut self.synced.outcome,
            unsettled: false,
        }
    }

    /// The first error is the one that counts.
    fn fail(&mut self, error: anyhow::Error) {
        if self.synced.error.is_none() {
            self.synced.outcome.error =
                Some(text::truncate(&format!("{error:#}"), 4000).into_owned());
            self.synced.error = Some(error);
        }
    }

    /// Books the time since the last stage.
    fn stage(&mut self, name: &str) {
        let milliseconds = u64::try_from(
            std::mem::replace(&mut self.lap, Instant::now())
                .elapsed()
                .as_millis(),
        )
        .unwrap_or(u64::MAX);
        let stages = &mut self.synced.outcome.stages;
        match stages.iter_mut().find(|stage| stage.name == name) {
            Some(stage) => stage.milliseconds += milliseconds,
            None => stages.push(Stage {
                name: name.to_owned(),
                milliseconds,
            }),
        }
    }
}
