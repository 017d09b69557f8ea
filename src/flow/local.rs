//! The flows that work on a person's checkout: plan, render, adopt and inventory.

mod permissions;

pub use permissions::{Readers, permissions};

use std::collections::BTreeMap;

use anyhow::Context;

use super::answers::Answers;
use super::inventory_file::InventoryFile;
use crate::adopt::{self, Survey};
use crate::base::{clock, files};
use crate::check::{self, Neighbours, Reader, Subject};
use crate::config::Environment;
use crate::lookup::Inventory;
use crate::plan::{self, Plan, Report};
use crate::watch::{Aws, Hints};
use crate::workspace::Project;

/// Plans one environment of a checkout, and writes nothing.
pub fn plan(
    project: &Project,
    answers: &Answers,
    environment: &Environment,
) -> anyhow::Result<Plan> {
    let workspace = project.workspace(environment)?;
    let (mut inventory, mut source) = answers.of(environment)?;
    plan::plan(&workspace, &mut inventory, &mut *source, clock::today())
}

/// Plans one environment of a checkout and watches its ids, and writes nothing.
pub fn plan_and_watch(
    project: &Project,
    answers: &Answers,
    environment: &Environment,
) -> anyhow::Result<(Plan, Report)> {
    let workspace = project.workspace(environment)?;
    let (mut inventory, mut source) = answers.of(environment)?;
    let plan = plan::plan(&workspace, &mut inventory, &mut *source, clock::today())?;
    let aws = Aws::Online(&mut inventory, &mut *source);
    let ids = plan::watch(&workspace, &plan, aws, &mut Hints::default());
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
    for (path, text) in &survey.files {
        files::write(&path.under(&project.root), text, None)?;
    }
    Ok(())
}

/// Writes a plan's changes into the checkout, each file atomically.
pub fn write(project: &Project, plan: &Plan) -> anyhow::Result<()> {
    for (file, change) in plan.proposed() {
        let path = file.path.under(&project.root);
        match &change.text {
            Some(text) => files::write(&path, text, Some(change.executable))?,
            None => files::remove(&path)?,
        }
    }
    Ok(())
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
    };
    let (plan, _) = check::revision(subject, None, &mut inventory, &mut reader, clock::today())?;
    reader.failure().map_or(Ok(()), Err)?;
    let aws = Aws::Online(&mut inventory, &mut *source);
    plan::watch(subject.workspace, &plan, aws, &mut Hints::default());
    Ok(inventory)
}
