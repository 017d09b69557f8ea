//! One run of one environment: worktree, plan, decision, writes.

mod planning;
mod run;

use std::time::Instant;

use self::run::Run;
pub use self::run::Synced;
use super::base_check;
use super::context::{MAX_ROUNDS, RepoContext};
use super::desired::{Declined, DesiredBranch};
use super::last_plan::LastPlan;
use super::memory::{Force, Memory};
use super::observe::Observed;
use super::repairs;
use super::snapshot::{Snapshot, fingerprint};
use super::writer::{FollowUp, PullRequestWriter};
use crate::base::failure::{Raced, Retry};
use crate::base::names::{BranchHead, BranchName, EnvironmentName};
use crate::config::{Config, Environment};
use crate::git::Cache;
use crate::plan::{Plan, Report};
use crate::proposal::outcome::{ActionTaken, PullLink};
use crate::proposal::{self, Action, Branch, Situation};

/// Whether a transient error is shown in the check on the base commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TransientErrors {
    /// It has happened often enough, or no retry will follow.
    Show,
    Hide,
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

impl Run<'_> {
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
        self.synced.unsettled = plan.files.iter().any(|file| file.has_transient_trouble());
        self.synced.outcome.declined_files = declined.file_count();
        self.note_open_pull(cache, environment, &observed);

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
    fn note_open_pull(&mut self, cache: &Cache, environment: &Environment, observed: &Observed) {
        self.remember_pull(observed.open.as_ref().map(PullLink::to));
        if let (Some(open), Some(report)) = (&observed.open, &mut self.synced.report) {
            repairs::mark_found(report, open, cache, &environment.account);
        }
    }

    /// Does the same after the run's writes.
    fn note_written_pull(&mut self, action: Action, plan: &Plan, observed: &Observed) {
        let open = self.synced.outcome.open_pull().cloned();
        let open = open.filter(|_| observed.head.is_some());
        if let Some(report) = &mut self.synced.report {
            match (&open, action) {
                (Some(open), Action::Propose(_)) => {
                    repairs::mark_planned(report, open.number, plan);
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
            self.memory.repaired_ids = repairs::count(report);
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
}
