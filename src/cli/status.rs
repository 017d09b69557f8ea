//! `arnsync status`.

use std::fmt::Write;

use anstyle::Style;

use super::exit::Exit;
use super::output::{self, BOLD, DIM, Format, GREEN, RED, YELLOW};
use crate::base::names::RepoName;
use crate::base::text;
use crate::base::web_url::WebUrl;
use crate::proposal::PullState;
use crate::proposal::outcome::Status;
use crate::server::{ApiClient, ServerStatus, wording};
use crate::store::{EnvironmentRow, FoundId};
use crate::watch::{Coverage, IdState};

/// How many ids, and how many reasons, the text shows for one environment.
const MAX_LINES: usize = 10;

#[derive(clap::Args)]
#[command(after_help = "It signs in with ARNSYNC_API_TOKEN or ARNSYNC_READ_TOKEN.")]
pub struct Args {
    /// The server's address
    #[arg(
        long,
        value_name = "URL",
        env = "ARNSYNC_SERVER",
        default_value = "http://127.0.0.1:8080"
    )]
    server: WebUrl,
    /// Only this repository [default: all]
    #[arg(long, value_name = "OWNER/NAME")]
    repository: Option<RepoName>,
    /// Only this environment; may be repeated [default: all]
    #[arg(short, long = "environment", value_name = "NAME")]
    environments: Vec<String>,
    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: &Args) -> anyhow::Result<Exit> {
    let mut client = ApiClient::new(&args.server)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let status = runtime.block_on(client.status(args.repository.as_ref(), &args.environments))?;
    match args.format {
        Format::Text => output::print(describe(&status)?)?,
        Format::Json => output::json(&status)?,
    }
    if !status.failing_repositories.is_empty() {
        return Ok(Exit::Failed);
    }
    let exits = status
        .environments
        .iter()
        .map(|row| match row.outcome.status {
            Status::Dead | Status::Failed => Exit::Failed,
            Status::Waiting | Status::Pending => Exit::Waiting,
            _ => Exit::Success,
        });
    Ok(exits.max().unwrap_or_default())
}

fn describe(status: &ServerStatus) -> Result<String, std::fmt::Error> {
    let mut text = String::new();
    for row in &status.environments {
        describe_environment(&mut text, row, status)?;
    }
    for repository in &status.failing_repositories {
        let problem = output::plain(repository.problem.as_deref().unwrap_or_default());
        writeln!(
            text,
            "{BOLD}{}{BOLD:#}: {RED}cannot be scanned{RED:#}",
            repository.name
        )?;
        writeln!(text, "  {problem}\n")?;
    }
    writeln!(
        text,
        "{}",
        text::count(status.environments.len(), "environment")
    )?;
    Ok(text)
}

fn describe_environment(
    text: &mut String,
    row: &EnvironmentRow,
    status: &ServerStatus,
) -> std::fmt::Result {
    let outcome = &row.outcome;
    let style = match outcome.status {
        Status::Dead | Status::Failed => RED,
        Status::Waiting | Status::TakenOver | Status::Declined => YELLOW,
        Status::InSync => GREEN,
        _ => Style::new(),
    };
    let label = wording::status_label(outcome);
    let checked = row
        .checked_at
        .map_or("never".to_owned(), |time| format!("{time:.0}"));
    writeln!(
        text,
        "{BOLD}{} {}{BOLD:#}: {style}{label}{style:#} {DIM}(checked {checked}){DIM:#}",
        row.repository, row.environment
    )?;
    let mut line = |name: &str, value: &str| writeln!(text, "  {name:<10}{}", output::plain(value));
    if let Some(error) = &outcome.error {
        line("error", error)?;
    } else if row.checked_at.is_some() {
        line("files", &outcome.summary)?;
    }
    if let Some(pull) = &outcome.pull_request {
        let state = match outcome.pull_state() {
            PullState::Open => "",
            PullState::Closed => " (closed)",
            PullState::Merged => " (merged)",
        };
        line("pull", &format!("{}{state}", pull.url))?;
    }
    line("ids", &wording::coverage(outcome))?;
    let gaps = outcome
        .coverage
        .as_ref()
        .map(Coverage::gaps)
        .unwrap_or_default();
    for gap in gaps.iter().take(MAX_LINES) {
        line("left out", gap)?;
    }
    for gap in &status.not_searched {
        if gap.repository_id == row.repository_id
            && gap.environment.as_ref() == Some(&row.environment)
        {
            line("note", &gap.reason)?;
        }
    }
    let troubled: Vec<&FoundId> = status
        .ids
        .iter()
        .filter(|found| {
            found.repository_id == row.repository_id && found.environment == row.environment
        })
        .collect();
    for found in troubled.iter().take(MAX_LINES) {
        let id = &found.place.row;
        line(
            id.state.label(),
            &format!("{}:{}: {}", id.file, id.line, id.id),
        )?;
        if let Some(note) = id.note.as_ref().filter(|_| id.state != IdState::NotFound) {
            line("", note)?;
        }
        match id.repaired_by {
            Some(pull) => line("", &format!("#{pull} repairs it"))?,
            None if id.state == IdState::Dead => {
                line("", "no open pull request of arnsync repairs it")?
            }
            None => {}
        }
    }
    let more = troubled.len().saturating_sub(MAX_LINES) + gaps.len().saturating_sub(MAX_LINES);
    if more > 0 {
        line("", &format!("and {more} more; --format json has them all"))?;
    }
    writeln!(text)
}
