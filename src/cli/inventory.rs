//! `arnsync inventory`.

use std::collections::BTreeMap;

use anyhow::Context;

use super::answers::{Answers, IdentityArgs, Saved};
use super::project::{Project, ProjectArgs};
use super::{Exit, output};
use crate::base::clock;
use crate::check::{self, Neighbours, Reader, Subject};
use crate::config::Environment;
use crate::lookup::Inventory;

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    /// The only format that an inventory has
    #[arg(long, value_parser = ["json"], hide = true)]
    format: Option<String>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let (project, answers) = (args.project.open()?, args.identity.open()?);
    let mut environments = BTreeMap::new();
    let progress = output::progress("Reading environments", project.environments.len());
    let read = project.each(|environment| {
        let inventory = read(&project, &answers, environment);
        progress.inc(1);
        inventory
    });
    drop(progress);
    for (environment, inventory) in read {
        let inventory = inventory.with_context(|| format!("cannot read `{}`", environment.name))?;
        environments.insert(environment.name.clone(), inventory);
    }
    output::json(&Saved::new(environments))?;
    Ok(Exit::Success)
}

/// A check asks all that a plan does, and more.
fn read(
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
