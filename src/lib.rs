//! Keeps the AWS ids in a GitOps repository true. The product is the `arnsync` program; see its README.

mod adopt;
mod aws;
mod base;
mod catalog;
mod check;
mod cli;
mod config;
mod flow;
mod git;
mod github;
mod init;
mod lookup;
mod marker;
mod plan;
mod proposal;
mod render;
mod server;
mod store;
mod watch;
mod workspace;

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
