//! What an alert says, as arnsync's own JSON or as a Slack message.

use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use crate::base::names::{EnvironmentName, PullNumber, RepoName};
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::plan::{Report, State};
use crate::proposal::outcome::{Outcome, PullLink, Status};
use crate::server::engine::Engine;
use crate::server::links::{self, Revision};
use crate::server::settings::{AlertFormat, Trouble};
use crate::server::wording;
use crate::store::StoredRepository;
use crate::watch::IdState;

const MAX_IDS: usize = 100;
/// A Slack message lists this many ids or errors.
const MAX_LINES: usize = 10;
const MAX_QUOTED_BYTES: usize = 600;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    Dead,
    Failed,
    Recovered,
}

impl From<Trouble> for Event {
    fn from(trouble: Trouble) -> Self {
        match trouble {
            Trouble::Dead => Self::Dead,
            Trouble::Failed => Self::Failed,
        }
    }
}

/// What a run found. With `event` and `id`, it is the body of the format `webhook`.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    repository: RepoName,
    environment: EnvironmentName,
    status: Status,
    #[serde(skip)]
    status_label: &'static str,
    time: Timestamp,
    /// The environment's page, if the server has a `publicUrl`.
    url: Option<String>,
    /// The open one.
    pull_request: Option<PullLink>,
    dead_ids: usize,
    /// The first of the dead ids.
    ids: Vec<DeadId>,
    /// Why the run or its files failed.
    errors: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DeadId {
    id: String,
    kind: String,
    name: Option<String>,
    file: RepoPath,
    line: usize,
    url: Option<String>,
    repaired_by: Option<PullNumber>,
}

impl Facts {
    pub fn of(
        engine: &Engine,
        repository: &StoredRepository,
        environment: &EnvironmentName,
        outcome: &Outcome,
        report: Option<&Report>,
    ) -> Self {
        let revision = Revision {
            web_url: &engine.app.client.urls.web,
            repository: &repository.name,
            commit: outcome.commit.as_ref(),
        };
        let dead = report.map(|report| report.ids_in_state(IdState::Dead));
        let ids = dead.into_iter().flatten().take(MAX_IDS).map(|row| DeadId {
            id: row.id.clone(),
            kind: row.kind.clone(),
            name: row.name.clone(),
            file: row.file.clone(),
            line: row.line,
            url: revision.line_url(&row.file, row.line),
            repaired_by: row.repaired_by,
        });
        let failed = outcome.problems.iter();
        let failed = failed.filter(|problem| problem.state == State::Failed);
        let failed = failed.map(|problem| problem.diagnostic.to_string());
        let page = links::environment_path(repository.id, environment);
        let public_url = engine.settings.public_url.as_ref();
        Self {
            repository: repository.name.clone(),
            environment: environment.clone(),
            status: outcome.status,
            status_label: wording::status_label(outcome),
            time: Timestamp::now(),
            url: public_url.map(|url| format!("{}{page}", url.0)),
            pull_request: outcome.open_pull().cloned(),
            dead_ids: outcome.dead_ids,
            ids: ids.collect(),
            errors: outcome.error.iter().cloned().chain(failed).collect(),
        }
    }

    /// The body of the request that tells of `event`.
    pub fn body(&self, event: Event, format: AlertFormat) -> Value {
        match format {
            AlertFormat::Slack => json!({"text": self.slack_text(event), "unfurl_links": false}),
            AlertFormat::Webhook => {
                let mut body = json!(self);
                body["event"] = json!(event);
                body["id"] = format!("{:032x}", fastrand::u128(..)).into();
                body
            }
        }
    }

    fn slack_text(&self, event: Event) -> String {
        let place = format!(
            "{} in {}",
            code(self.environment.as_str()),
            code(self.repository.as_str())
        );
        let mut lines = Vec::new();
        match event {
            Event::Dead => {
                let count = text::count(self.dead_ids, "dead id");
                lines.push(format!(":red_circle: {place} has {count}."));
                lines.extend(self.ids.iter().take(MAX_LINES).map(|id| self.id_line(id)));
                if self.dead_ids > MAX_LINES {
                    lines.push(format!("and {} more", self.dead_ids - MAX_LINES));
                }
            }
            Event::Failed => lines.push(format!(":warning: {place} fails.")),
            Event::Recovered => lines.push(format!(
                ":white_check_mark: {place} has recovered. Its status: {}.",
                self.status_label
            )),
        }
        let errors = self.errors.iter().take(MAX_LINES);
        lines.extend(errors.map(|error| format!("Error: {}", code(error))));
        let pull = self.pull_request.iter();
        let pull = pull.map(|pull| link(&pull.url, &format!("Pull request #{}", pull.number)));
        let page = self.url.iter().map(|url| link(url, "Dashboard"));
        let links: Vec<String> = pull.chain(page).collect();
        if !links.is_empty() {
            lines.push(links.join(" · "));
        }
        lines.join("\n")
    }

    fn id_line(&self, dead: &DeadId) -> String {
        let line = format!("line {}", dead.line);
        let line = dead
            .url
            .as_ref()
            .map_or(line.clone(), |url| link(url, &line));
        let repair = match self
            .pull_request
            .as_ref()
            .filter(|_| dead.repaired_by.is_some())
        {
            Some(pull) => link(&pull.url, &format!("#{}", pull.number)),
            None => "No pull request".to_owned(),
        };
        let file = code(dead.file.as_str());
        format!(
            "• {} in {file}, {line}. {repair} repairs it.",
            code(&dead.id)
        )
    }
}

/// Quotes any text as code on one line. Slack reads a mention or a link only between `<` and `>`, and
/// the services that imitate it read none inside code.
fn code(text: &str) -> String {
    let text = text::truncate(text, MAX_QUOTED_BYTES).replace(char::is_control, " ");
    format!("`{}`", escape(&text.replace('`', "'")))
}

/// `label` must be arnsync's own text.
fn link(url: &str, label: &str) -> String {
    format!("<{}|{label}>", escape(&url.replace('|', "%7C")))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
