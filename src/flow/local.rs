//! The flows that work on a person's checkout: plan, render, adopt and inventory.

mod permissions;

pub use permissions::{Permissions, Readers, permissions};

use std::collections::BTreeMap;

use anyhow::Context;

use super::answers::Answers;
use super::inventory_file::InventoryFile;
use crate::adopt::{self, Survey};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::{clock, files};
use crate::check::{self, BuildAccess, Neighbours, Reader, Subject};
use crate::config::Environment;
use crate::lookup::Inventory;
use crate::plan::{self, Plan, Report};
use crate::watch::{Aws, Hints};
use crate::workspace::Project;

/// Plans one environment of a checkout and watches its ids, and writes nothing.
pub fn plan_and_watch(
    project: &Project,
    answers: &Answers,
    environment: &Environment,
) -> anyhow::Result<(Plan, Report)> {
    let workspace = project.workspace(environment)?;
    let (mut inventory, mut source) = answers.of(environment)?;
    let plan = workspace
        .while_indexing(|| plan::plan(&workspace, &mut inventory, &mut *source, clock::today()))?;
    // What watching fails to read must not count against a repair, so it works on a copy.
    let mut watched = inventory.clone();
    let aws = Aws::Online(&mut watched, &mut *source);
    let ids = plan::watch(&workspace, &plan, aws, &mut Hints::default());
    let mut plan = plan::repair_pasted(
        &workspace,
        plan,
        &ids,
        &mut inventory,
        &mut *source,
        clock::today(),
    )?;
    plan.warnings.extend(project.misplaced());
    let report = Report::of(&plan).with_ids(ids);
    Ok((plan, report))
}

/// Works out the markers and links for one environment's pasted ids, and writes nothing.
pub fn survey(
    project: &Project,
    answers: &Answers,
    environment: &Environment,
    options: adopt::Options,
) -> anyhow::Result<Survey> {
    let workspace = project.workspace(environment)?;
    let (mut inventory, mut source) = answers.of(environment)?;
    adopt::survey(&workspace, options, &mut inventory, &mut *source)
}

/// Writes a survey's markers and links into the checkout, each file atomically.
pub fn adopt(project: &Project, survey: &Survey) -> anyhow::Result<()> {
    let as_surveyed = survey
        .files
        .iter()
        .map(|(path, _)| (path, survey.saved.get(path).map(String::as_str)));
    check_unchanged(project, as_surveyed)?;
    project.forget_listings();
    for (path, text) in &survey.files {
        files::write(&path.under(&project.root), text)?;
    }
    Ok(())
}

/// Writes a plan's changes into the checkout, each file atomically.
pub fn write(project: &Project, plan: &Plan) -> anyhow::Result<()> {
    check_unchanged(
        project,
        plan.proposed()
            .map(|(file, _)| (&file.path, file.committed.as_deref())),
    )?;
    project.forget_listings();
    for (file, change) in plan.proposed() {
        let path = file.path.under(&project.root);
        match &change.text {
            Some(text) if change.executable => files::write_executable(&path, text)?,
            Some(text) => files::write_not_executable(&path, text)?,
            None => files::remove(&path)?,
        }
    }
    Ok(())
}

/// Whether another environment has written a shared file since this plan read it. It must then be made again.
pub fn is_overtaken(project: &Project, environment: &Environment, plan: &Plan) -> bool {
    plan.proposed().any(|(file, _)| {
        environment.files.shared.matches(file.path.as_str())
            && !files::is_unchanged(&file.path.under(&project.root), file.committed.as_deref())
    })
}

/// Refuses to go on if a person has saved any of these files while AWS was being asked. All are compared before
/// the first is written, since a link and its ids must move together.
fn check_unchanged<'a>(
    project: &Project,
    mut as_read: impl Iterator<Item = (&'a RepoPath, Option<&'a str>)>,
) -> Result<(), Diagnostic> {
    match as_read.find(|(path, text)| !files::is_unchanged(&path.under(&project.root), *text)) {
        Some((path, _)) => {
            let error = Diagnostic::new(
                path,
                "this file changed while arnsync was running, so nothing was written for its environment",
            );
            Err(error.fix("run the command again"))
        }
        None => Ok(()),
    }
}

/// Reads all that the chosen environments need from AWS. `progress` is called after each.
pub fn inventory(
    project: &Project,
    answers: &Answers,
    progress: impl Fn() + Sync,
) -> anyhow::Result<InventoryFile> {
    let read = project.each(|environment| {
        let inventory = read_inventory(project, answers, environment);
        progress();
        inventory
    });
    let mut environments = BTreeMap::new();
    for (environment, inventory) in read {
        let inventory = inventory.with_context(|| format!("cannot read `{}`", environment.name))?;
        environments.insert(environment.name.clone(), inventory);
    }
    Ok(InventoryFile::new(environments))
}

/// Fills an inventory by running a check, which asks all that a plan does, and by watching the ids.
fn read_inventory(
    project: &Project,
    answers: &Answers,
    environment: &Environment,
) -> anyhow::Result<Inventory> {
    let (mut inventory, mut source) = answers.of(environment)?;
    let mut reader = Reader::new(&mut *source);
    let subject = Subject {
        config: &project.config,
        workspace: &project.workspace(environment)?,
        neighbours: &Neighbours::default(),
        builds: BuildAccess::Run,
    };
    let (plan, _) = check::revision(subject, None, &mut inventory, &mut reader, clock::today())?;
    reader.failure().map_or(Ok(()), Err)?;
    let aws = Aws::Online(&mut inventory, &mut *source);
    plan::watch(subject.workspace, &plan, aws, &mut Hints::default());
    Ok(inventory)
}
