//! The flags that say where a command's answers come from.

use std::path::PathBuf;

pub use crate::flow::Answers;
use crate::flow::RoleUse;

#[derive(clap::Args)]
pub struct IdentityArgs {
    /// Use your own AWS identity instead of the environment's role
    #[arg(long)]
    pub no_assume_role: bool,
}

#[derive(clap::Args)]
pub struct AnswerArgs {
    /// Work offline, from what `arnsync inventory` printed
    #[arg(long, value_name = "FILE", conflicts_with = "no_assume_role")]
    pub inventory: Option<PathBuf>,
    #[command(flatten)]
    pub identity: IdentityArgs,
}

impl IdentityArgs {
    pub fn role_use(&self) -> RoleUse {
        if self.no_assume_role {
            RoleUse::Ignore
        } else {
            RoleUse::Assume
        }
    }

    pub fn open(&self) -> anyhow::Result<Answers> {
        Answers::live(self.role_use())
    }
}

impl AnswerArgs {
    pub fn open(&self) -> anyhow::Result<Answers> {
        match &self.inventory {
            Some(file) => Answers::from_file(file),
            None => self.identity.open(),
        }
    }
}
