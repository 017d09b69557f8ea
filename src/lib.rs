//! Keeps the AWS ids in a GitOps repository true. The product is the `arnsync` program; see its README.

mod adopt;
mod aws;
mod check;
mod checked;
mod cli;
mod clock;
mod config;
mod diagnostic;
mod failure;
mod files;
mod git;
mod github;
mod init;
mod locked;
mod lookup;
mod markdown;
mod marker;
mod metrics;
mod outcome;
mod pace;
mod plan;
mod proposal;
mod reconcile;
mod render;
mod repo_path;
mod server;
mod store;
mod text;
mod threads;
mod worker;
mod yaml;

use std::process::ExitCode;

/// Runs the program with this process's arguments. Call it first thing in `main`: templates are rendered
/// in a second process of the same executable, which comes through here too.
pub fn main() -> ExitCode {
    if std::env::args_os()
        .nth(1)
        .is_some_and(|argument| argument == render::CHILD_ARGUMENT)
    {
        return render::serve_child();
    }
    cli::run()
}
