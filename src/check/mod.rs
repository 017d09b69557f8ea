//! Finds what would break after a merge. `docs/rules.md` describes each rule.

mod comments;
mod finding;
mod kustomize;
mod live;
pub mod manual;
mod object;
mod origin;
mod outputs;
mod place;
mod rules;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashSet;

use jiff::civil::Date;

pub use finding::{Finding, Findings, Level};
pub use live::Reader;
pub use rules::Neighbours;

use crate::base::text;
use crate::config::{Config, Rule};
use crate::lookup::{Inventory, Source};
use crate::plan::{self, Plan, Workspace};
use live::Live;
use outputs::Planned;
use tree::Tree;

/// An answer may lead to another question: a list, then its tags, then what uses the match.
const MAX_ROUNDS: usize = 6;

/// One environment in the revision that is checked.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub config: &'a Config,
    pub workspace: &'a Workspace<'a>,
    pub neighbours: &'a Neighbours,
}

/// Checks a revision as it will be once arnsync has rendered it, and returns that plan too.
/// A `base` adds the rules that compare revisions, and tells which findings are not new.
pub fn revision(
    subject: Subject,
    base: Option<&Workspace>,
    inventory: &mut Inventory,
    reader: &mut Reader,
    today: Date,
) -> anyhow::Result<(Plan, Findings)> {
    let workspace = subject.workspace;
    let base_plan = base
        .map(|base| plan::plan(base, inventory, reader, today))
        .transpose()?;
    let plan = plan::plan(workspace, inventory, reader, today)?;
    let head = Planned {
        workspace,
        plan: &plan,
    };
    let base = (base.zip(base_plan.as_ref())).map(|(workspace, plan)| Planned { workspace, plan });

    let deployed = base.map(|base| Tree::read(base.workspace, None));
    let mut judge = |revision: Planned, before: Option<Planned>| {
        let tree = Tree::read(revision.workspace, Some(revision.plan));
        let subject = Subject {
            workspace: revision.workspace,
            ..subject
        };
        let mut denied = Default::default();
        let direct = outputs::check(revision, before, inventory, &mut denied);
        let mut findings = run(subject, &tree, deployed.as_ref(), direct, inventory, reader)?;
        findings.not_checked.extend(denied);
        anyhow::Ok(findings)
    };
    let mut findings = judge(head, base)?;
    if let Some(base) =
        base.filter(|_| !findings.findings.is_empty() || !findings.ignored.is_empty())
    {
        let old = judge(base, None)?;
        finding::mark_existing(&mut findings.findings, &old.findings);
        finding::mark_existing(&mut findings.ignored, &old.ignored);
    }
    if let Some(deployed) = &deployed {
        let more = before_repair(subject, &plan, deployed, &findings, inventory, reader)?;
        findings.findings.extend(more);
    }
    Ok((plan, Findings::merge([findings])))
}

/// A merge deploys the text that it commits, and arnsync's repair comes only later. So where a revision
/// changes a file that arnsync would change again, its own text is checked too.
fn before_repair(
    subject: Subject,
    plan: &Plan,
    deployed: &Tree,
    known: &Findings,
    inventory: &mut Inventory,
    reader: &mut Reader,
) -> anyhow::Result<Vec<Finding>> {
    let changed = plan.proposed().filter(|(file, _)| {
        let before = deployed
            .files
            .get(&file.path)
            .map(|before| before.text.as_str());
        file.committed
            .as_deref()
            .is_some_and(|text| Some(&*text::normalize(text)) != before)
    });
    let mut paths: HashSet<&str> = changed.map(|(file, _)| file.path.as_str()).collect();
    for edited in known
        .findings
        .iter()
        .filter(|finding| finding.rule == Rule::OutputEdited)
    {
        paths.remove(edited.deployed_file());
    }
    if paths.is_empty() {
        return Ok(Vec::new());
    }
    let mut committed = Tree::read(subject.workspace, None);
    committed.looked_up = tree::looked_up(plan);
    // The fault is in the saved text, not in its template.
    committed
        .files
        .values_mut()
        .for_each(|file| file.template = None);
    let mut found = run(
        subject,
        &committed,
        Some(deployed),
        Vec::new(),
        inventory,
        reader,
    )?
    .findings;
    finding::mark_existing(&mut found, &known.findings);
    found.retain(|finding| !finding.existing && paths.contains(finding.deployed_file()));
    if !found.is_empty() {
        finding::mark_existing(
            &mut found,
            &run(subject, deployed, None, Vec::new(), inventory, reader)?.findings,
        );
    }
    Ok(found)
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
    let deployed = Tree::read(subject.workspace, None);
    let proposed = Tree::read(subject.workspace, Some(plan));
    let mut findings = run(
        subject,
        &proposed,
        Some(&deployed),
        Vec::new(),
        inventory,
        reader,
    )?;
    if !findings.findings.is_empty() {
        let old = run(subject, &deployed, None, Vec::new(), inventory, reader)?;
        finding::mark_existing(&mut findings.findings, &old.findings);
    }
    let in_changed = |finding: &Finding| changed.contains(finding.deployed_file());
    findings
        .findings
        .retain(|finding| !finding.existing || in_changed(finding));
    findings.ignored.retain(in_changed);
    Ok(Findings::merge([findings]))
}

/// Runs the rules until they ask nothing new of AWS, and reads once more before anything counts as missing.
fn run(
    subject: Subject,
    tree: &Tree,
    deployed: Option<&Tree>,
    direct: Vec<Finding>,
    inventory: &mut Inventory,
    reader: &mut Reader,
) -> anyhow::Result<Findings> {
    let mut rounds = 0;
    loop {
        let live = Live::new(inventory);
        let found = rules::all(subject, tree, deployed, &live);
        let gaps = live.gaps();
        rounds += 1;
        if !gaps.unread.is_empty() && rounds < MAX_ROUNDS {
            reader.read(&gaps.unread, inventory)?;
        } else if !reader.read_again(&gaps.doubted, inventory)? {
            let mut findings = place::settle(subject.workspace, tree, found, direct);
            findings.not_checked = &gaps.denied | &tree.unreadable;
            return Ok(findings);
        }
    }
}
