//! The command line.

mod adopt;
mod answers;
mod check;
mod dispatch;
mod doctor;
mod exit;
mod github;
mod iam_policy;
mod ids;
mod impact;
mod init;
mod inventory;
mod output;
mod plan;
mod project;
mod serve;
mod status;
mod sync;
mod workflow_commands;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use exit::Exit;

/// Keeps the AWS ids in a GitOps repository true.
#[derive(Parser)]
#[command(
    name = "arnsync",
    version,
    max_term_width = 100,
    after_help = "Exit status: 1 an error or a failed file, 3 something is waiting, 2 `plan` \
                  found changes, else 0."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run the GitHub App
    Serve(serve::Args),
    /// List the AWS ids in a checkout: what there is, what is dead, and who uses it
    Ids(ids::Args),
    /// Show what would change, and write nothing
    Plan(plan::Args),
    /// Write the files, each atomically
    Render(plan::Args),
    /// Print what AWS answered, as JSON for --inventory
    Inventory(inventory::Args),
    /// Find what would break after a merge: bad bindings and Services, dead ids, hand edits
    Check(check::Args),
    /// Show what a Terraform plan does to the ids in git, before it is applied
    Impact(impact::Args),
    /// Do one run and keep its pull request current, with GITHUB_TOKEN and no server
    Sync(sync::Args),
    /// Ask a server for a run
    Dispatch(dispatch::Args),
    /// Show a server's view of each environment
    Status(status::Args),
    /// Write .arnsync.yaml from the repository's layout and its gomplate workflow
    Init(init::Args),
    /// Find pasted ids, look each up in reverse, and add markers or links
    Adopt(adopt::Args),
    /// Check a set-up from end to end, and say how to fix it
    Doctor(doctor::Args),
    /// Print the least IAM policy that the lookups need, and the trust policy
    IamPolicy(iam_policy::Args),
    /// Print the JSON Schema of a configuration file, or the API's description
    Schema { of: Described },
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Described {
    /// .arnsync.yaml
    Repository,
    /// The file of `serve --config`
    Server,
    /// The HTTP API, in OpenAPI 3.1
    Openapi,
}

/// Runs the command that this process's arguments name.
pub fn run() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => cli.command.run().unwrap_or_else(|error| {
            output::error(&error);
            Exit::Failed
        }),
        // clap's own status for a usage error is 2, which here means "changes".
        Err(usage) if usage.use_stderr() => {
            output::note(usage.render().ansi().to_string().trim_end());
            Exit::Failed
        }
        Err(help) => help.print().map_or(Exit::Failed, |()| Exit::Success),
    };
    exit.into()
}

impl Command {
    fn run(self) -> anyhow::Result<Exit> {
        match self {
            Self::Serve(args) => serve::run(&args),
            Self::Sync(args) => sync::run(&args),
            Self::Dispatch(args) => dispatch::run(&args),
            Self::Status(args) => status::run(&args),
            Self::Doctor(args) => doctor::run(&args),
            Self::IamPolicy(args) => iam_policy::run(&args),
            Self::Schema { of } => {
                output::json(&match of {
                    Described::Repository => crate::config::schema::repository(),
                    Described::Server => crate::server::settings::schema(),
                    Described::Openapi => crate::server::openapi(),
                })?;
                Ok(Exit::Success)
            }
            Self::Plan(args) => plan::run(&args, plan::Mode::Show),
            Self::Render(args) => plan::run(&args, plan::Mode::Write),
            Self::Inventory(args) => inventory::run(&args),
            Self::Check(args) => check::run(&args),
            Self::Ids(args) => ids::run(&args),
            Self::Impact(args) => impact::run(&args),
            Self::Init(args) => init::run(&args),
            Self::Adopt(args) => adopt::run(&args),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "arnsync", &mut script);
                output::print_verbatim(&String::from_utf8_lossy(&script))?;
                Ok(Exit::Success)
            }
        }
    }
}
