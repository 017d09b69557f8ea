//! Runs the rules on a revision or on a proposed change, and tells new findings from old ones.

use std::collections::{BTreeSet, HashSet};

use jiff::civil::Date;

use super::builds::{BuildAccess, Builder, Manifests, Side};
use super::cluster::Cluster;
use super::documents::Documents;
use super::finding::{self, Finding, Findings};
use super::live::Live;
use super::outputs::{self, Planned};
use super::reader::Reader;
use super::rollout::{self, Rollout};
use super::subject::Subject;
use super::{place, rules};
use crate::base::text;
use crate::config::Rule;
use crate::lookup::{Inventory, fetch_and_evaluate};
use crate::plan::{self, Plan};
use crate::workspace::Workspace;

/// Checks a revision as it will be once arnsync has rendered it, and returns that plan too.
/// A `base` adds the rules that compare revisions, and tells which findings are not new.
pub fn revision(
    subject: Subject,
    base: Option<&Workspace>,
    inventory: &mut Inventory,
    reader: &mut Reader,
    today: Date,
) -> anyhow::Result<(Plan, Findings)> {
    let base_plan = base
        .map(|base| plan::plan(base, inventory, reader, today))
        .transpose()?;
    let plan = plan::plan(subject.workspace, inventory, reader, today)?;
    let head = Planned {
        workspace: subject.workspace,
        plan: &plan,
    };
    let base = base.zip(base_plan.as_ref());
    let base = base.map(|(workspace, plan)| Planned { workspace, plan });
    let unchanged = Plan::default();
    let mut checker = Checker::new(subject, inventory, reader);
    let deployed = base.map(|base| {
        let [old, new] = [base, head].map(|revision| Planned {
            plan: &unchanged,
            ..revision
        });
        checker.builder.select_changed(old, new);
        checker.builder.select_changed(base, head);
        checker.built(old, Side::Base)
    });
    let deployed = deployed.or_else(|| checker.base_stream());

    let mut findings = checker.planned(head, Side::Head, base, deployed.as_ref())?;
    let found_any = !findings.findings.is_empty() || !findings.ignored.is_empty();
    match (base, &deployed) {
        (Some(base), Some(deployed)) => {
            if found_any {
                let old = checker.planned(base, Side::Base, None, Some(deployed))?;
                finding::mark_existing(&mut findings.findings, &old.findings);
                finding::mark_existing(&mut findings.ignored, &old.ignored);
                checker.unmark_committed(&mut findings.findings, base.plan, deployed)?;
            }
            let more = checker.before_repair(&plan, deployed, &findings.findings)?;
            findings.findings.extend(more);
        }
        (_, deployed) => {
            if let Some(stream) = deployed {
                checker.mark_deployed(&mut findings.findings, stream)?;
            }
            let more = checker.misplaced_before_repair(&plan, &findings.findings)?;
            findings.findings.extend(more);
        }
    }
    Ok((plan, Findings::merge([findings])))
}

/// What is known about one of arnsync's own changes.
#[derive(Default)]
pub struct CheckedProposal {
    pub findings: Findings,
    pub rollout: Rollout,
}

/// Checks what a plan proposes: the findings in the files that it changes, and those that it causes elsewhere.
/// It also tells what deploying the plan does.
pub fn proposal(
    subject: Subject,
    plan: &Plan,
    inventory: &mut Inventory,
    reader: &mut Reader,
) -> anyhow::Result<CheckedProposal> {
    let changed: HashSet<&str> = plan
        .proposed()
        .map(|(file, _)| file.path.as_str())
        .collect();
    if changed.is_empty() {
        return Ok(CheckedProposal::default());
    }
    let workspace = subject.workspace;
    let unchanged = Plan::default();
    let [old, new] = [&unchanged, plan].map(|plan| Planned { workspace, plan });
    let mut checker = Checker::new(subject, inventory, reader);
    checker.builder.select_changed(old, new);
    let mut deployed = checker.built(old, Side::Base);
    let mut proposed = checker.built(new, Side::Head);
    // Watching reports on the other ids, and a failed read about one of them must not hold up a repair.
    proposed.keep_only_new_ids(&mut deployed);
    let mut findings = checker.documents(&proposed, Some(&deployed))?;
    checker.mark_deployed(&mut findings.findings, &deployed)?;
    let in_changed = |finding: &Finding| changed.contains(finding.deployed_file());
    findings.findings.retain(|finding| {
        !finding.existing || in_changed(finding) || finding.rule == Rule::BuildFailed
    });
    findings.ignored.retain(in_changed);

    let environment = workspace.environment;
    let before = Cluster::of(&deployed, environment);
    let after = Cluster::of(&proposed, environment);
    let effects = rollout::effects(environment, plan, &before, &after);
    let rollout = Rollout {
        not_built: proposed.not_built().collect(),
        ..Rollout::of(environment, &effects, &findings)
    };
    Ok(CheckedProposal {
        findings: Findings::merge([findings]),
        rollout,
    })
}

/// Runs the rules on several states of one environment, which share their answers from AWS.
struct Checker<'a, 'source> {
    subject: Subject<'a>,
    inventory: &'a mut Inventory,
    reader: &'a mut Reader<'source>,
    builder: Builder<'a>,
}

impl<'a, 'source> Checker<'a, 'source> {
    fn new(
        subject: Subject<'a>,
        inventory: &'a mut Inventory,
        reader: &'a mut Reader<'source>,
    ) -> Self {
        Self {
            subject,
            inventory,
            reader,
            builder: Builder::new(subject.builds),
        }
    }

    /// The files as a plan would leave them, with what the builds make of them.
    fn built(&mut self, revision: Planned, side: Side) -> Documents {
        let mut documents = Documents::planned(revision.workspace, revision.plan);
        self.builder.add_to(&mut documents, revision, side);
        documents
    }

    /// The checked revision's files as they are saved, with what the builds make of them.
    fn saved(&mut self, plan: &Plan) -> Documents {
        let mut documents = Documents::before_repair(self.subject.workspace, plan);
        self.add_builds_of_saved(&mut documents, Side::Head);
        documents
    }

    /// What `--base-manifests` names, for a check that has no base revision.
    fn base_stream(&mut self) -> Option<Documents> {
        let BuildAccess::Given(Manifests { base: Some(_), .. }) = self.subject.builds else {
            return None;
        };
        let mut documents = Documents::default();
        self.add_builds_of_saved(&mut documents, Side::Base);
        Some(documents)
    }

    fn add_builds_of_saved(&mut self, documents: &mut Documents, side: Side) {
        let saved = Planned {
            workspace: self.subject.workspace,
            plan: &Plan::default(),
        };
        self.builder.add_to(documents, saved, side);
    }

    /// Checks a revision's plan, and its files as that plan would leave them.
    fn planned(
        &mut self,
        revision: Planned,
        side: Side,
        base: Option<Planned>,
        deployed: Option<&Documents>,
    ) -> anyhow::Result<Findings> {
        let mut denied = BTreeSet::new();
        let in_plan = outputs::check(revision, base, self.inventory, &mut denied);
        let documents = self.built(revision, side);
        let mut findings = self.run(revision.workspace, &documents, deployed, in_plan)?;
        findings.not_checked.extend(denied);
        Ok(findings)
    }

    fn documents(
        &mut self,
        documents: &Documents,
        deployed: Option<&Documents>,
    ) -> anyhow::Result<Findings> {
        self.run(self.subject.workspace, documents, deployed, Vec::new())
    }

    /// Marks the findings that the deployed files have too.
    fn mark_deployed(
        &mut self,
        findings: &mut [Finding],
        deployed: &Documents,
    ) -> anyhow::Result<()> {
        if !findings.is_empty() {
            let old = self.documents(deployed, None)?;
            finding::mark_existing(findings, &old.findings);
        }
        Ok(())
    }

    /// Makes those findings new again that the base only has in a repair that is still to come, while the
    /// revision commits them. Its merge is then what breaks the cluster.
    fn unmark_committed(
        &mut self,
        findings: &mut [Finding],
        base_plan: &Plan,
        deployed: &Documents,
    ) -> anyhow::Result<()> {
        if base_plan.proposed().next().is_none() || !findings.iter().any(|finding| finding.existing)
        {
            return Ok(());
        }
        let saved = self.saved(base_plan);
        let mut committed = self.documents(&saved, Some(deployed))?.findings;
        self.mark_deployed(&mut committed, deployed)?;
        let key = |finding: &Finding| {
            (
                finding.rule,
                finding.deployed_file().to_owned(),
                finding.diagnostic.message.clone(),
            )
        };
        let new = committed.iter().filter(|finding| !finding.existing);
        let new: HashSet<_> = new.map(key).collect();
        for finding in findings {
            finding.existing &= !new.contains(&key(finding));
        }
        Ok(())
    }

    /// Checks the saved text of the files that a revision changes and that arnsync would change again.
    /// A merge deploys the text that it commits, and arnsync's repair comes only later.
    fn before_repair(
        &mut self,
        plan: &Plan,
        deployed: &Documents,
        known: &[Finding],
    ) -> anyhow::Result<Vec<Finding>> {
        let changed = plan.proposed().filter(|(file, _)| {
            let before = deployed.get(file.path.as_str());
            let before = before.map(|document| document.text.as_str());
            let after = file.committed.as_deref().map(text::normalize);
            after.is_some() && after.as_deref() != before
        });
        let mut paths: HashSet<&str> = changed.map(|(file, _)| file.path.as_str()).collect();
        for finding in known {
            if finding.rule == Rule::OutputEdited {
                paths.remove(finding.deployed_file());
            }
        }
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let saved = self.saved(plan);
        let mut found = self.documents(&saved, Some(deployed))?.findings;
        finding::mark_existing(&mut found, known);
        found.retain(|finding| !finding.existing && paths.contains(finding.deployed_file()));
        self.mark_deployed(&mut found, deployed)?;
        Ok(found)
    }

    /// Finds the ids of another environment that a marker would replace. Until then they are deployed.
    fn misplaced_before_repair(
        &mut self,
        plan: &Plan,
        known: &[Finding],
    ) -> anyhow::Result<Vec<Finding>> {
        if plan.proposed().all(|(file, _)| file.template.is_some()) {
            return Ok(Vec::new());
        }
        let saved = self.saved(plan);
        let mut found = self.documents(&saved, None)?.findings;
        finding::mark_existing(&mut found, known);
        found.retain(|finding| {
            let file = plan.file(finding.deployed_file());
            matches!(
                finding.rule,
                Rule::IdWrongEnvironment | Rule::TgbWrongEnvironment
            ) && !finding.existing
                && file.is_some_and(|file| file.template.is_none())
        });
        Ok(found)
    }

    /// Runs the rules until they ask nothing new of AWS, and reads once more before anything counts as missing.
    fn run(
        &mut self,
        workspace: &Workspace,
        documents: &Documents,
        deployed: Option<&Documents>,
        in_saved_files: Vec<Finding>,
    ) -> anyhow::Result<Findings> {
        let (mut found, denied) =
            fetch_and_evaluate(self.inventory, self.reader, |inventory, _| {
                let live = Live::new(inventory);
                let found = rules::all(self.subject, documents, deployed, &live);
                let (gaps, denied) = live.finish();
                Ok(((found, denied), gaps))
            })?;
        found.extend_from_slice(&documents.failed_builds);
        let mut findings = place::locate(workspace, documents, found, in_saved_files);
        findings.not_checked = &denied | &documents.not_checked();
        Ok(findings)
    }
}
