//! The flows that work on a person's checkout: plan, render and inventory.

mod permissions;

pub use permissions::{Readers, permissions};

use std::collections::BTreeMap;

use anyhow::Context;

use super::answers::Answers;
use super::inventory_file::InventoryFile;
use crate::base::{clock, files};
use crate::check::{self, Neighbours, Reader, Subject};
use crate::config::Environment;
use crate::lookup::Inventory;
use crate::plan::{self, Plan};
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

/// Fills an inventory by running a check, which asks all that a plan does, and more.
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
    check::revision(subject, None, &mut inventory, &mut reader, clock::today())?;
    reader.failure().map_or(Ok(inventory), Err)
}
