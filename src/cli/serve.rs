//! `arnsync serve`.

use std::io::IsTerminal;
use std::net::TcpListener;
use std::path::PathBuf;

use tokio::signal::unix::{SignalKind, signal};
use tokio_util::sync::CancellationToken;
use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use super::Exit;
use super::output::Format;
use crate::base::failure::NeedsPerson;
use crate::config::load_server;
use crate::server::http;
use crate::store::Store;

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
    let served = runtime.block_on(serve(args));
    // A run that did not finish in time may still be blocked in a call.
    runtime.shutdown_background();
    served.map(|()| Exit::Success)
}

async fn serve(args: &Args) -> anyhow::Result<()> {
    let (stop, abort) = watch_signals()?;
    let (mut settings, mut secrets) = load_server(args.config.as_deref())?;
    let store = Store::open(&settings.data_dir, settings.database.as_ref()).await?;
    let listener = TcpListener::bind(settings.listen).map_err(|error| {
        NeedsPerson::new(
            format!("cannot listen on {}: {error}", settings.listen),
            "set `listen` or ARNSYNC_LISTEN to a free address",
        )
    })?;
    if settings.github.app_id.is_none() {
        http::set_up(&listener, &settings, &secrets, &stop).await?;
        (settings, secrets) = load_server(args.config.as_deref())?;
    }
    if !stop.is_cancelled() {
        http::serve(&listener, settings, secrets, store.clone(), stop, abort).await?;
    }
    let _ = tokio::time::timeout(std::time::Duration::from_secs(2), store.close()).await;
    tracing::info!("stopped");
    Ok(())
}

/// The first signal lets runs finish, and the second does not.
fn watch_signals() -> std::io::Result<(CancellationToken, CancellationToken)> {
    let (mut interrupt, mut terminate) = (
        signal(SignalKind::interrupt())?,
        signal(SignalKind::terminate())?,
    );
    let tokens = [CancellationToken::new(), CancellationToken::new()];
    let watched = tokens.clone();
    tokio::spawn(async move {
        for token in watched {
            tokio::select! {
                _ = interrupt.recv() => {}
                _ = terminate.recv() => {}
            }
            tracing::info!("stopping");
            token.cancel();
        }
    });
    Ok(tokens.into())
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
