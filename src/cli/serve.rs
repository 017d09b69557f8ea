//! `arnsync serve`.

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::exit::Exit;
use super::output::Format;
use super::workflow_commands;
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
    let ours = Targets::new()
        .with_target(env!("CARGO_CRATE_NAME"), args.log)
        .with_target(server::SETUP_LINK_TARGET, Level::INFO);
    let terminal = std::io::stderr().is_terminal();
    let format = args
        .log_format
        .unwrap_or(if terminal { Format::Text } else { Format::Json });
    let layer = tracing_subscriber::fmt::layer()
        .with_writer(move || LogWriter(format))
        .with_target(false)
        .with_ansi(terminal);
    let layer = match format {
        Format::Text => layer.boxed(),
        Format::Json => layer
            .json()
            .flatten_event(true)
            .with_span_list(false)
            .boxed(),
    };
    tracing_subscriber::registry().with(layer).with(ours).init();
}

/// Standard error, for a log in this format. Each write is one whole entry.
struct LogWriter(Format);

impl Write for LogWriter {
    fn write(&mut self, entry: &[u8]) -> std::io::Result<usize> {
        let text = String::from_utf8_lossy(entry);
        let text = match self.0 {
            Format::Text => workflow_commands::defuse(&text),
            Format::Json => workflow_commands::defuse_json(&text),
        };
        std::io::stderr().write_all(text.as_bytes())?;
        Ok(entry.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        std::io::stderr().flush()
    }
}
