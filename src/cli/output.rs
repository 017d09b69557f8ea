//! The terminal: colours where there is one, and progress for long work.

use std::fmt::{Display, Write as _};
use std::io::{ErrorKind, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;

use super::workflow_commands;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::NeedsPerson;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const RED: Style = AnsiColor::Red.on_default();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const CYAN: Style = AnsiColor::Cyan.on_default();

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Prints text. Colours are dropped unless a terminal takes them.
pub fn print(text: impl Display) -> anyhow::Result<()> {
    print_verbatim(&workflow_commands::defuse(&text.to_string()))
}

/// Prints text that is ours or is escaped already, such as real workflow commands. A reader that has
/// gone, such as `head`, is no error.
pub fn print_verbatim(text: &str) -> anyhow::Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout
        .write_all(text.as_bytes())
        .and_then(|()| stdout.flush())
    {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn json(value: &impl Serialize) -> anyhow::Result<()> {
    let json = serde_json::to_string_pretty(value)? + "\n";
    print_verbatim(&workflow_commands::defuse_json(&json))
}

/// Prints a line on standard error, which has nowhere to report its own failure.
pub fn note(text: impl Display) {
    let text = text.to_string();
    let _ = writeln!(
        anstream::stderr().lock(),
        "{}",
        workflow_commands::defuse(&text)
    );
}

pub fn error(error: &anyhow::Error) {
    note(describe(error));
}

/// An error as people read it: with its source line and its fix, if it has them.
pub fn describe(error: &anyhow::Error) -> String {
    let label = RED.bold();
    if let Some(diagnostic) = error.downcast_ref::<Diagnostic>() {
        diagnostic.render("error")
    } else if let Some(NeedsPerson { message, fix }) = error.downcast_ref() {
        format!(
            "{label}error{label:#}{BOLD}: {}{BOLD:#}\n  = {BOLD}help{BOLD:#}: {}",
            plain(message),
            plain(fix)
        )
    } else {
        format!(
            "{label}error{label:#}{BOLD}:{BOLD:#} {}",
            plain(&format!("{error:#}"))
        )
    }
}

/// Users' text without the control characters that would steer a terminal.
pub fn plain(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && !matches!(c, '\t' | '\n'),
        "\u{fffd}",
    )
}

/// Users' text as the message of a workflow command.
pub fn command_data(text: &str) -> String {
    plain(text).replace('%', "%25").replace('\n', "%0A")
}

/// Users' text as a property of a workflow command, such as `file`.
pub fn command_property(text: &str) -> String {
    command_data(text).replace(':', "%3A").replace(',', "%2C")
}

/// A unified diff in colour.
pub fn diff(unified: &str) -> String {
    let mut coloured = String::new();
    for (number, line) in unified.lines().enumerate() {
        let style = match line.bytes().next() {
            _ if number < 2 => BOLD,
            Some(b'+') => GREEN,
            Some(b'-') => RED,
            Some(b'@') => CYAN,
            _ => Style::new(),
        };
        let _ = writeln!(coloured, "{style}{}{style:#}", plain(line));
    }
    coloured
}

/// Counts finished steps on standard error, if that is a terminal, and is gone when dropped.
pub fn progress(what: &'static str, steps: usize) -> ProgressBar {
    let bar = ProgressBar::new(steps as u64)
        .with_message(what)
        .with_finish(ProgressFinish::AndClear);
    if !bar.is_hidden() {
        if let Ok(style) =
            ProgressStyle::with_template("{spinner:.cyan} {msg} {pos}/{len} ({elapsed})")
        {
            bar.set_style(style);
        }
        bar.enable_steady_tick(Duration::from_millis(100));
    }
    bar
}

/// As [`plain`], for text that must stay on one line.
pub fn one_line(text: &str) -> String {
    plain(text).replace('\n', " ")
}
