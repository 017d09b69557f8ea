//! Runs the rules on a revision or on a proposed change, and tells new findings from old ones.

use std::collections::{BTreeSet, HashSet};

use jiff::civil::Date;

use super::documents::Documents;
use super::finding::{self, Finding, Findings};
use super::live::Live;
use super::outputs::{self, Planned};
use super::reader::Reader;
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
    let deployed = base.map(|base| Documents::committed(base.workspace));
    let mut checker = Checker {
        subject,
        inventory,
        reader,
    };

    let mut findings = checker.planned(head, base, deployed.as_ref())?;
    let found_any = !findings.findings.is_empty() || !findings.ignored.is_empty();
    if let Some(base) = base.filter(|_| found_any) {
        let old = checker.planned(base, None, deployed.as_ref())?;
        finding::mark_existing(&mut findings.findings, &old.findings);
        finding::mark_existing(&mut findings.ignored, &old.ignored);
    }
    if let Some(deployed) = &deployed {
        let more = checker.before_repair(&plan, deployed, &findings.findings)?;
        findings.findings.extend(more);
    } else {
        let more = checker.misplaced_before_repair(&plan, &findings.findings)?;
        findings.findings.extend(more);
    }
    Ok((plan, Findings::merge([findings])))
}

/// Checks what a plan proposes: the findings in the files that it changes, and those that it causes elsewhere.
pub fn proposal(
    subject: Subject,
    plan: &Plan,
    inventory: &mut Inventory,
    reader: &mut Reader,
) -> anyhow::Result<Findings> {
    let changed: HashSet<&str> = plan
        .proposed()
        .map(|(file, _)| file.path.as_str())
        .collect();
    if changed.is_empty() {
        return Ok(Findings::default());
    }
    let mut deployed = Documents::committed(subject.workspace);
    let mut proposed = Documents::planned(subject.workspace, plan);
    // Watching reports on the other ids, and a failed read about one of them must not hold up a repair.
    proposed.keep_only_new_ids(&mut deployed);
    let mut checker = Checker {
        subject,
        inventory,
        reader,
    };
    let mut findings = checker.documents(&proposed, Some(&deployed))?;
    checker.mark_deployed(&mut findings.findings, &deployed)?;
    let in_changed = |finding: &Finding| changed.contains(finding.deployed_file());
    findings
        .findings
        .retain(|finding| !finding.existing || in_changed(finding));
    findings.ignored.retain(in_changed);
    Ok(Findings::merge([findings]))
}

/// Runs the rules on several states of one environment, which share their answers from AWS.
struct Checker<'a, 'source> {
    subject: Subject<'a>,
    inventory: &'a mut Inventory,
    reader: &'a mut Reader<'source>,
}

impl Checker<'_, '_> {
    /// Checks a revision's plan, and its files as that plan would leave them.
    fn planned(
        &mut self,
        revision: Planned,
        base: Option<Planned>,
        deployed: Option<&Documents>,
    ) -> anyhow::Result<Findings> {
        let mut denied = BTreeSet::new();
        let in_plan = outputs::check(revision, base, self.inventory, &mut denied);
        let documents = Documents::planned(revision.workspace, revision.plan);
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
        let saved = Documents::before_repair(self.subject.workspace, plan);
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
        let saved = Documents::before_repair(self.subject.workspace, plan);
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
        let (found, denied) = fetch_and_evaluate(self.inventory, self.reader, |inventory, _| {
            let live = Live::new(inventory);
            let found = rules::all(self.subject, documents, deployed, &live);
            let (gaps, denied) = live.finish();
            Ok(((found, denied), gaps))
        })?;
        let mut findings = place::locate(workspace, documents, found, in_saved_files);
        findings.not_checked = &denied | &documents.unreadable;
        Ok(findings)
    }
}
