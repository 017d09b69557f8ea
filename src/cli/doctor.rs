//! `arnsync doctor`.

use std::path::PathBuf;

use super::answers::IdentityArgs;
use super::exit::Exit;
use super::output::{self, Format, GREEN, RED, YELLOW};
use super::project::ProjectArgs;
use crate::base::text;
use crate::server::doctor::{self, Check, Options, Verdict};

#[derive(clap::Args)]
#[command(
    after_help = "With a server's settings it checks the server. Without them it checks the \
                  repository that it is run in."
)]
pub struct Args {
    /// The server's settings, as for `serve`
    #[arg(long, value_name = "FILE", env = "ARNSYNC_CONFIG")]
    config: Option<PathBuf>,
    #[command(flatten)]
    project: ProjectArgs,
    #[command(flatten)]
    identity: IdentityArgs,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let options = Options {
        config: args.config.as_deref(),
        directory: &args.project.directory,
        environments: &args.project.environments,
        role_use: args.identity.role_use(),
    };
    let checks = doctor::examine(&options, &|check| {
        if args.format == Format::Text {
            // A failure to print shows at the last line.
            let _ = output::print(describe(check));
        }
    })?;
    let failed = checks
        .iter()
        .filter(|check| check.result == Verdict::Failed)
        .count();
    match args.format {
        Format::Json => output::json(&serde_json::json!({"checks": checks}))?,
        Format::Text => {
            let total = text::count(checks.len(), "check");
            output::print(format!("\n{total}, {failed} failed\n"))?;
        }
    }
    Ok(if failed > 0 {
        Exit::Failed
    } else {
        Exit::Success
    })
}

fn describe(check: &Check) -> String {
    let style = match check.result {
        Verdict::Ok => GREEN,
        Verdict::Warning => YELLOW,
        Verdict::Failed => RED,
    };
    let message = output::plain(&check.message);
    format!(
        "{style}{:<8}{style:#}{}: {message}\n",
        check.result, check.name
    )
}
