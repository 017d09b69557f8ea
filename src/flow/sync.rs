//! One run of one environment: worktree, plan, decision, writes.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::time::Instant;

use super::base_check;
use super::confirm;
use super::context::{MAX_ROUNDS, RepoContext};
use super::desired::{Declined, DesiredBranch};
use super::last_plan::{Conclusions, Evidence, LastPlan};
use super::memory::{Force, Memory};
use super::observe::Observed;
use super::repairs::{self, Content};
use super::snapshot::{Snapshot, fingerprint};
use super::writer::{FollowUp, PullRequestWriter};
use crate::base::arn::Region;
use crate::base::clock;
use crate::base::failure::{Raced, Retry};
use crate::base::names::{BranchHead, BranchName, EnvironmentName};
use crate::base::text;
use crate::base::threads::side_by_side;
use crate::check::{self, CheckedProposal, Neighbours, Subject};
use crate::config::{Config, Environment};
use crate::git::Cache;
use crate::impact::Usage;
use crate::lookup::{Inventory, Part};
use crate::plan::{self, Plan, Report};
use crate::proposal::outcome::{ActionTaken, Outcome, PullLink, Stage};
use crate::proposal::{self, Action, Branch, Situation};
use crate::watch::{Aws, IdState};
use crate::workspace::Workspace;

const MAX_KEPT_FINDINGS: usize = 50;

/// The result of one environment's run.
#[derive(Default)]
pub struct Synced {
    pub outcome: Outcome,
    /// `None` if the run ended before it had a plan.
    pub report: Option<Report>,
    /// What keeps each id, for `impact`. It comes with the report.
    pub usage: Option<Usage>,
    pub error: Option<anyhow::Error>,
    /// The fingerprint of what the run read and left, to compare with a scan's.
    pub seen: String,
    /// The regions that the run read.
    pub regions: BTreeSet<Region>,
    /// Something may change by itself, so the next run should come soon.
    pub unsettled: bool,
}

impl Synced {
    /// The result of a run that could not start.
    pub(super) fn failed(error: anyhow::Error) -> Self {
        let mut outcome = Outcome {
            error: Some(format!("{error:#}")),
            ..Outcome::default()
        };
        outcome.conclude(None);
        Self {
            outcome,
            error: Some(error),
            ..Self::default()
        }
    }
}

/// Whether a transient error is shown in the check on the base commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TransientErrors {
    /// It has happened often enough, or no retry will follow.
    Show,
    Hide,
}

/// The state of one run, which lasts through its rounds.
struct Run<'a> {
    repo: &'a RepoContext<'a>,
    memory: &'a mut Memory,
    synced: Synced,
    stage_started: Instant,
    /// Only the first round has it. A later one starts because what was read is out of date.
    requested: Option<Instant>,
    /// No answer from AWS may have been read before this.
    answers_from: Instant,
}

/// Brings one environment's pull request in line with git and AWS.
///
/// Returns `None` if there is no such environment. An error is part of the result.
pub fn sync(
    repo: &RepoContext,
    name: &EnvironmentName,
    transient_errors: TransientErrors,
    memory: &mut Memory,
) -> Option<Synced> {
    let mut run = Run::new(repo, memory);
    for round in 1..=MAX_ROUNDS {
        match repo.with_cache(|cache| run.round(cache, name)) {
            Ok(None) => return None,
            Ok(Some(FollowUp::RunAgain)) if round < MAX_ROUNDS => continue,
            Ok(Some(FollowUp::RunAgain | FollowUp::RetrySoon)) => run.synced.unsettled = true,
            Ok(Some(FollowUp::None)) => {}
            Err(error) => run.fail(error),
        }
        break;
    }
    Some(run.finish(name, transient_errors))
}

/// Plans an environment as a run would, and writes nothing.
pub fn dry_run(
    repo: &RepoContext,
    config: &Config,
    environment: &Environment,
) -> anyhow::Result<Report> {
    repo.with_cache(|cache| {
        let snapshot =
            Snapshot::take(repo, cache)?.ok_or_else(|| Raced("the default branch".to_owned()))?;
        let base = snapshot.base(cache, environment)?;
        let mut memory = Memory::default();
        let mut run = Run::new(repo, &mut memory);
        run.plan(cache, config, environment, base, None, |_| Ok(()))?;
        Ok(run.synced.report.unwrap_or_default())
    })
}

impl<'a> Run<'a> {
    fn new(repo: &'a RepoContext<'a>, memory: &'a mut Memory) -> Self {
        Self {
            repo,
            memory,
            synced: Synced::default(),
            stage_started: Instant::now(),
            requested: repo.requested,
            answers_from: Instant::now(),
        }
    }

    /// Reads, plans, decides and writes, once. Returns `None` if there is no such environment.
    fn round(&mut self, cache: &Cache, name: &EnvironmentName) -> anyhow::Result<Option<FollowUp>> {
        let requested = self.requested.take().unwrap_or_else(Instant::now);
        let Some(snapshot) = Snapshot::since(self.repo, cache, requested)? else {
            return Ok(None);
        };
        let Some(config) = snapshot.config()? else {
            return Ok(None);
        };
        let Some(environment) = config.get(name) else {
            return Ok(None);
        };
        let branch = &environment.pull_request.branch;
        if self.memory.force == Force::Asked {
            self.memory.force = Force::Seen(snapshot.head(branch).cloned());
            self.memory.refused_merge = None;
            self.memory.watched.forget_denials();
        }
        let inputs = snapshot.inputs(cache, environment)?;
        // An answer that is older than a commit could undo it. Inputs that the last run read are older
        // than the request.
        self.answers_from = if self.memory.inputs == inputs {
            requested
        } else {
            requested.max(snapshot.known_since(environment))
        };
        self.memory.inputs.clone_from(&inputs);
        self.synced.seen = fingerprint(&inputs, snapshot.head(branch));
        self.synced.outcome.commit = snapshot.head(snapshot.base_name(environment)).cloned();
        let base = snapshot.base(cache, environment)?;
        self.end_stage("Fetch");

        let repo = self.repo;
        let force = self.memory.force.clone();
        let mut observed = Observed::default();
        let mut declined = Declined::default();
        let leave_out_declined = |plan: &mut Plan| {
            // With nothing to propose and no branch, no pull request can be open, so GitHub's API is not asked.
            if plan.proposed().next().is_some() || snapshot.head(branch).is_some() {
                observed = Observed::read(repo, cache, &snapshot, branch, base)?;
            }
            if !observed.is_covered_by(&force) {
                declined = Declined::leave_out(cache, base.commit, &observed, plan)?;
            }
            Ok(())
        };
        let last_plan = LastPlan::new(cache, environment, &inputs);
        let may_reuse = snapshot.head(branch).is_none() && force == Force::No;
        let (plan, checked) = if may_reuse && self.reuse(&last_plan, environment)? {
            Default::default()
        } else {
            let last_plan = Some(&last_plan);
            self.plan(
                cache,
                config,
                environment,
                base,
                last_plan,
                leave_out_declined,
            )
            .inspect_err(|_| self.honour_without_plan(cache, &snapshot, branch, base))?
        };
        self.synced.unsettled = plan.files.iter().any(|file| file.may_pass());
        self.synced.outcome.declined_files = declined.file_count();
        self.note_open_pull(cache, &observed);

        self.writer(cache, branch, &mut observed)
            .expire_rebuild_label()?;
        let desired = DesiredBranch::make(
            cache,
            environment,
            base,
            &plan,
            &checked,
            &declined,
            &observed,
        )?;
        if let Some(changes) = desired.changes() {
            observed.yield_if_emptied_again(&changes.digest);
        }
        let action = self.decide(cache, &desired, &observed)?;
        tracing::debug!(?action, "decided");

        let written = self
            .writer(cache, branch, &mut observed)
            .carry_out(action, Some(&desired));
        self.synced.seen = fingerprint(&inputs, observed.head.as_ref());
        if written.is_ok() || self.synced.outcome.action.changed_github() {
            self.note_written_pull(action, &plan, &observed);
        }
        let follow_up = written?;
        if follow_up != FollowUp::RunAgain {
            self.memory.force = Force::No;
        }
        Ok(Some(follow_up))
    }

    /// Remembers the open pull request as the run found it, and marks the dead ids that it repairs.
    fn note_open_pull(&mut self, cache: &Cache, observed: &Observed) {
        self.remember_pull(observed.open.as_ref().map(PullLink::to));
        if let (Some(open), Some(report)) = (&observed.open, &mut self.synced.report) {
            repairs::mark(report, open.number, &Content::Commit(cache, &open.head));
        }
    }

    /// Does the same after the run's writes.
    fn note_written_pull(&mut self, action: Action, plan: &Plan, observed: &Observed) {
        let open = self.synced.outcome.open_pull().cloned();
        let open = open.filter(|_| observed.head.is_some());
        if let Some(report) = &mut self.synced.report {
            match (&open, action) {
                (Some(open), Action::Propose(_)) => {
                    repairs::mark(report, open.number, &Content::Plan(plan));
                }
                (Some(_), _) => {}
                (None, _) => report.ids.iter_mut().for_each(|id| id.repaired_by = None),
            }
        }
        self.remember_pull(open);
    }

    fn remember_pull(&mut self, open: Option<PullLink>) {
        if self.memory.open_pull != open {
            self.memory.open_pull = open;
            self.memory.repaired_ids = 0;
        }
    }

    /// Gathers the facts for the decision table, and looks the action up.
    fn decide(
        &self,
        cache: &Cache,
        desired: &DesiredBranch,
        observed: &Observed,
    ) -> anyhow::Result<Action> {
        let stale = desired.needs_rebuild(self.repo, cache, observed)?;
        Ok(proposal::decide(&Situation {
            base: Some(desired.base.name),
            wanted: desired.changes().map(|changes| &changes.digest),
            carries_files: !desired.carried.is_empty(),
            branch: observed.branch().map(|branch| Branch { stale, ..branch }),
            omits_declined: desired.declined.file_count() > 0,
            pull: observed.pull(),
            force: observed.is_covered_by(&self.memory.force),
        }))
    }

    /// Still honours a pause or a takeover when planning has failed. The planning error is the one reported.
    fn honour_without_plan(
        &mut self,
        cache: &Cache,
        snapshot: &Snapshot,
        branch: &BranchName,
        base: BranchHead,
    ) {
        if snapshot.head(branch).is_none() {
            self.remember_pull(None);
            return;
        }
        let honoured =
            Observed::read(self.repo, cache, snapshot, branch, base).and_then(|mut observed| {
                self.remember_pull(observed.open.as_ref().map(PullLink::to));
                self.writer(cache, branch, &mut observed)
                    .honour_without_plan()
            });
        if let Err(cause) = honoured {
            tracing::warn!(
                error = format!("{cause:#}"),
                "cannot look at the pull request"
            );
        }
    }

    /// Works out the environment's status, and shows it on the base commit.
    fn finish(mut self, name: &EnvironmentName, transient_errors: TransientErrors) -> Synced {
        // A run without a plan has repaired nothing, so what was dead still is.
        if let Some(report) = &self.synced.report {
            let dead = report.ids_in_state(IdState::Dead).into_iter();
            self.memory.repaired_ids = dead.filter(|id| id.repaired_by.is_some()).count();
            self.memory.dead_ids = report.dead();
        }
        self.synced.outcome.dead_ids = self.memory.dead_ids;
        self.synced.outcome.repaired_ids = self.memory.repaired_ids;
        // A run that failed early has not changed the pull request either.
        if self.synced.error.is_some() && self.synced.outcome.pull_request.is_none() {
            self.synced.outcome.pull_request = self.memory.open_pull.clone();
        }
        self.synced.outcome.conclude(self.synced.report.as_ref());
        let shows_status = match self.synced.error.as_ref().map(Retry::of) {
            Some(Retry::Soon) => transient_errors == TransientErrors::Show,
            Some(Retry::After(_)) => false,
            Some(Retry::OnRequest) | None => self.synced.outcome.action != ActionTaken::Paused,
        };
        if shows_status {
            let written = base_check::write(
                self.repo,
                self.memory,
                name,
                &self.synced.outcome,
                self.synced.report.as_ref(),
            );
            match written {
                Ok(note) => self.synced.outcome.notes.extend(note),
                Err(error) => self.fail(error),
            }
            self.synced.outcome.conclude(self.synced.report.as_ref());
        }
        self.end_stage("GitHub");
        self.synced.outcome.notes.dedup();
        self.synced
    }

    /// Takes over the last plan's report if it still holds, and tells whether it did. That plan changed no file.
    fn reuse(&mut self, last_plan: &LastPlan, environment: &Environment) -> anyhow::Result<bool> {
        let mut source = self.repo.aws.open(environment)?;
        source.accept_from(self.answers_from);
        let Some(kept) = last_plan.confirm(&self.memory.watched, &mut *source)? else {
            return Ok(false);
        };
        self.synced.report = Some(kept.report);
        self.synced.usage = Some(kept.usage);
        self.synced.regions = kept.regions;
        self.end_stage("Compare answers");
        Ok(true)
    }

    /// Keeps this run's report for the next run.
    fn keep(&self, last_plan: &LastPlan, evidence: Evidence) {
        if let (Some(report), Some(usage)) = (&self.synced.report, &self.synced.usage) {
            let conclusions = Conclusions {
                report,
                usage,
                regions: self.synced.regions.clone(),
            };
            last_plan.keep(evidence, conclusions, &self.memory.watched);
        }
    }

    /// Checks the base out, reads AWS, plans the files, and runs the rules on the result.
    ///
    /// `narrow` may take changes out of the plan. The report still has them, and the rules do not see them.
    fn plan(
        &mut self,
        cache: &Cache,
        config: &Config,
        environment: &Environment,
        base: BranchHead,
        last_plan: Option<&LastPlan>,
        narrow: impl FnOnce(&mut Plan) -> anyhow::Result<()>,
    ) -> anyhow::Result<(Plan, CheckedProposal)> {
        let mut source = self.repo.aws.open(environment)?;
        source.accept_from(self.answers_from);
        let mut inventory = Inventory::of(environment);
        let unread = inventory.clone();
        // What the last run read is read afresh during the checkout, which also saves rendering once to find out.
        let likely = std::mem::take(&mut self.memory.lists);
        let worktree = OnceCell::new();
        let check_out = || {
            let checkout = cache.checkout(environment.name.as_str(), base.commit, environment)?;
            let workspace = Workspace::open(worktree.get_or_init(|| checkout), config, environment);
            self.end_stage("Checkout");
            workspace
        };
        let (read, workspace) = side_by_side(|| source.read(&likely, &mut inventory), check_out);
        let workspace = workspace.and_then(|workspace| read.map(|()| workspace))?;

        let mut plan = plan::plan(&workspace, &mut inventory, &mut *source, clock::today())?;
        if confirm::returns_to_an_earlier_id(cache, base, &plan)? {
            std::thread::sleep(confirm::PAUSE);
            source.accept_from(Instant::now());
            inventory = unread;
            plan = plan::plan(&workspace, &mut inventory, &mut *source, clock::today())?;
        }
        let needs = plan
            .files
            .iter()
            .flat_map(|file| &file.uses)
            .flat_map(|used| inventory.needs(&used.query));
        self.memory
            .lists
            .extend(needs.filter(|need| !matches!(need.part, Part::Item(_))));
        self.end_stage("Read AWS and render");

        // What watching fails to read must not count against the rules, so it works on a copy.
        let mut watched = inventory.clone();
        let aws = Aws::Online(&mut watched, &mut *source);
        let ids = plan::watch(&workspace, &plan, aws, &mut self.memory.watched);
        let mut plan = plan::repair_pasted(
            &workspace,
            plan,
            &ids,
            &mut inventory,
            &mut *source,
            clock::today(),
        )?;
        self.synced.usage = Some(Usage::of(&workspace, &plan, &ids, clock::today()));
        let report = Report::of(&plan).with_ids(ids);
        plan.add_watched(&report, &inventory, &self.memory.watched);
        self.synced.report = Some(report);
        self.synced.regions = watched
            .listings()
            .map(|(region, ..)| region.clone())
            .collect();
        let is_quiet = plan.proposed().next().is_none() && plan.problems().next().is_none();
        if let Some(last_plan) = last_plan.filter(|_| is_quiet) {
            self.keep(last_plan, Evidence::new(&inventory, &watched));
        }
        self.end_stage("Watch ids");
        narrow(&mut plan)?;

        // Clashes with other environments are for the check on the pull request that brings them.
        let subject = Subject {
            config,
            workspace: &workspace,
            neighbours: &Neighbours::default(),
            builds: self.repo.builds,
        };
        let mut reader = check::Reader::new(&mut *source);
        let checked = check::proposal(subject, &plan, &mut inventory, &mut reader)?;
        reader.failure().map_or(Ok(()), Err)?;
        self.synced.outcome.findings = checked
            .findings
            .findings
            .iter()
            .take(MAX_KEPT_FINDINGS)
            .cloned()
            .collect();
        self.end_stage("Rules");
        Ok((plan, checked))
    }

    fn writer<'w>(
        &'w mut self,
        cache: &'w Cache,
        branch: &'w BranchName,
        observed: &'w mut Observed,
    ) -> PullRequestWriter<'w> {
        PullRequestWriter {
            repo: self.repo,
            cache,
            branch,
            observed,
            memory: self.memory,
            outcome: &mut self.synced.outcome,
        }
    }

    /// Records an error. Only the first one of a run is kept.
    fn fail(&mut self, error: anyhow::Error) {
        if self.synced.error.is_none() {
            self.synced.outcome.error =
                Some(text::truncate(&format!("{error:#}"), 4000).into_owned());
            self.synced.error = Some(error);
        }
    }

    /// Adds the time since the last stage ended to the stage `name`.
    fn end_stage(&mut self, name: &str) {
        let started = std::mem::replace(&mut self.stage_started, Instant::now());
        let milliseconds = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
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
