//! The command line.

mod adopt;
mod answers;
mod check;
mod init;
mod inventory;
mod output;
mod plan;
mod project;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Keeps the AWS ids in a GitOps repository true.
#[derive(Parser)]
#[command(
    name = "arnsync",
    version,
    max_term_width = 100,
    after_help = "Exit status: 1 an error or a failed file, 3 something is waiting, 2 `plan` found changes, else 0."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show what would change, and write nothing
    Plan(plan::Args),
    /// Write the files, each atomically
    Render(plan::Args),
    /// Print what AWS answered, as JSON for --inventory
    Inventory(inventory::Args),
    /// Find what would break after a merge: bad bindings and Services, dead ids, hand edits
    Check(check::Args),
    /// Write .arnsync.yaml from the repository's layout and its gomplate workflow
    Init(init::Args),
    /// Find pasted ids, look each up in reverse, and add markers
    Adopt(adopt::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

/// How a command ended. Of several, the greatest counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    #[default]
    Success,
    Changes,
    Waiting,
    Failed,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Success => 0,
            Exit::Failed => 1,
            Exit::Changes => 2,
            Exit::Waiting => 3,
        })
    }
}

pub fn run() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| {
            output::error(&error);
            Exit::Failed
        }),
        // clap's own status for a usage error is 2, which here means "changes".
        Err(usage) => match usage.print() {
            Ok(()) if !usage.use_stderr() => Exit::Success,
            _ => Exit::Failed,
        },
    };
    exit.into()
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Plan(args) => plan::plan(&args),
            Self::Render(args) => plan::render(&args),
            Self::Inventory(args) => inventory::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Init(args) => init::run(&args),
            Self::Adopt(args) => adopt::run(&args),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "arnsync", &mut script);
                output::print(String::from_utf8_lossy(&script))?;
                Ok(Exit::Success)
            }
        }
    }
}
