//! `arnsync inventory`.

use super::answers::IdentityArgs;
use super::exit::Exit;
use super::output;
use super::project::ProjectArgs;
use crate::flow::local;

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
    let project = args.project.open()?;
    let answers = args.identity.open()?;
    let progress = output::progress("Reading environments", project.environments.len());
    let inventory = local::inventory(&project, &answers, || progress.inc(1));
    drop(progress);
    output::json(&inventory?)?;
    Ok(Exit::Success)
}
