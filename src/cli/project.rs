//! The repository that a command works in.

use std::path::PathBuf;

pub use crate::workspace::Project;

#[derive(clap::Args)]
pub struct ProjectArgs {
    /// The repository, or a folder in it
    #[arg(
        short = 'C',
        long = "directory",
        value_name = "DIR",
        default_value = "."
    )]
    pub directory: PathBuf,
    /// Only this environment; may be repeated [default: all]
    #[arg(short, long = "environment", value_name = "NAME")]
    pub environments: Vec<String>,
}

impl ProjectArgs {
    pub fn open(&self) -> anyhow::Result<Project> {
        Project::open(&self.directory, &self.environments)
    }
}
