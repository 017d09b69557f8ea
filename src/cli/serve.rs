//! `arnsync serve`.

use std::io::IsTerminal;
use std::path::PathBuf;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Exit;
use super::output::Format;
use crate::server;

#[derive(clap::Args)]
pub struct Args {
    /// The server's settings; environment variables go before it
    #[arg(long, value_name = "FILE", env = "ARNSYNC_CONFIG")]
    config: Option<PathBuf>,
    /// The least that is logged: error, warn, info or debug
    #[arg(
        long,
        value_name = "LEVEL",
        env = "ARNSYNC_LOG",
        default_value = "info"
    )]
    log: Level,
    /// How to write the log [default: text on a terminal, else json]
    #[arg(long, value_enum, value_name = "FORMAT", env = "ARNSYNC_LOG_FORMAT")]
    log_format: Option<Format>,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    start_log(args);
    let runtime = tokio::runtime::Runtime::new()?;
    let served = runtime.block_on(server::serve(args.config.as_deref()));
    // A run that did not finish in time may still be blocked in a call.
    runtime.shutdown_background();
    served.map(|()| Exit::Success)
}

fn start_log(args: &Args) {
    // Libraries stay silent at any level, because some log whole requests with their credentials.
    let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), args.log);
    let terminal = std::io::stderr().is_terminal();
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(std::io::stderr)
        .with_target(false)
        .with_ansi(terminal);
    let layer = match args
        .log_format
        .unwrap_or(if terminal { Format::Text } else { Format::Json })
    {
        Format::Text => layer.boxed(),
        Format::Json => layer
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .boxed(),
    };
    tracing_subscriber::registry().with(layer).with(ours).init();
}
