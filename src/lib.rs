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
mod impact;
mod init;
mod lookup;
mod marker;
mod plan;
mod process;
mod proposal;
mod render;
mod server;
mod store;
mod watch;
mod workspace;

use std::process::ExitCode;

/// Runs the program with this process's arguments. Call it first thing in `main`: templates are rendered
/// and builds are started in further processes of the same executable, which come through here too.
pub fn main() -> ExitCode {
    match std::env::args_os().nth(1) {
        Some(argument) if argument == render::CHILD_ARGUMENT => render::serve_child(),
        Some(argument) if argument == process::CHILD_ARGUMENT => process::serve_child(),
        _ => cli::run(),
    }
}
