//! `arnsync inventory`.

use std::collections::BTreeMap;

use anyhow::Context;

use super::answers::{IdentityArgs, Saved};
use super::project::ProjectArgs;
use super::{Exit, output, plan};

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
    for (environment, planned) in plan::all(&project, &answers) {
        let (_, inventory) =
            planned.with_context(|| format!("cannot read `{}`", environment.name))?;
        environments.insert(environment.name.clone(), inventory);
    }
    output::json(&Saved::new(environments))?;
    Ok(Exit::Success)
}
