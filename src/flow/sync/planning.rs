//! The reading half of a run: the checkout, AWS's answers, the plan and the rules.

use std::cell::OnceCell;
use std::time::Instant;

use super::run::Run;
use crate::base::clock;
use crate::base::names::BranchHead;
use crate::base::threads::side_by_side;
use crate::check::{self, CheckedProposal, Neighbours, Subject};
use crate::config::{Config, Environment};
use crate::flow::confirm;
use crate::flow::last_plan::{Conclusions, Evidence, LastPlan};
use crate::git::Cache;
use crate::impact::Usage;
use crate::lookup::{Inventory, Part};
use crate::plan::{self, Plan, Report};
use crate::watch::Aws;
use crate::workspace::Workspace;

const MAX_KEPT_FINDINGS: usize = 50;

impl Run<'_> {
    /// Takes over the last plan's report if it still holds, and tells whether it did. That plan changed no file.
    pub(super) fn reuse(
        &mut self,
        last_plan: &LastPlan,
        environment: &Environment,
    ) -> anyhow::Result<bool> {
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
    pub(super) fn plan(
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
}
