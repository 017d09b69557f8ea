//! Check runs.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Api, at_most, bad_request, created, error, not_found, ok, optional, required};
use crate::github::objects::parse_oid;
use crate::github::repository::Repository;
use crate::github::{GitHubSettings, shapes};
use crate::http::{Answer, Reply};
use crate::support::now;

const STATUSES: &[&str] = &["queued", "in_progress", "completed"];
const CONCLUSIONS: &[&str] = &[
    "success",
    "neutral",
    "skipped",
    "failure",
    "cancelled",
    "timed_out",
    "action_required",
];
const LEVELS: &[&str] = &["notice", "warning", "failure"];

#[derive(Clone, Debug, Default)]
pub struct CheckRun {
    pub id: u64,
    pub name: String,
    pub head_sha: String,
    pub status: String,
    pub conclusion: Option<String>,
    pub external_id: Option<String>,
    pub details_url: Option<String>,
    pub title: String,
    pub summary: String,
    pub text: String,
    pub annotations: Vec<Annotation>,
    started_at: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: u64,
    pub end_line: u64,
    pub start_column: Option<u64>,
    pub end_column: Option<u64>,
    #[serde(rename = "annotation_level")]
    pub level: String,
    #[serde(default)]
    pub title: String,
    pub message: String,
}

fn one_of(allowed: &[&str], word: &str) -> Result<String, Reply> {
    let refusal = || bad_request(&format!("{word} is not a member of {allowed:?}."));
    allowed
        .contains(&word)
        .then(|| word.into())
        .ok_or_else(refusal)
}

fn within_bytes(name: &str, text: &str) -> Result<String, Reply> {
    let refusal = || bad_request(&format!("{name} exceeds a maximum bytesize of 65535"));
    (text.len() <= 65_535)
        .then(|| text.into())
        .ok_or_else(refusal)
}

impl Annotation {
    fn check(&self) -> Result<(), Reply> {
        one_of(LEVELS, &self.level)?;
        within_bytes("message", &self.message)?;
        at_most(255, "title", &self.title)?;
        if self.path.is_empty() || self.start_line == 0 || self.end_line < self.start_line {
            return Err(bad_request(
                "An annotation needs a path, and lines from 1 that are in order.",
            ));
        }
        if self.start_line != self.end_line && self.start_column.or(self.end_column).is_some() {
            return Err(bad_request(
                "Columns are only allowed when start_line and end_line are the same.",
            ));
        }
        Ok(())
    }
}

impl CheckRun {
    pub(in crate::github) fn passed(&self) -> bool {
        matches!(
            self.conclusion.as_deref(),
            Some("success" | "neutral" | "skipped")
        )
    }

    fn updated(mut self, body: &Value) -> Result<Self, Reply> {
        let text = |name| optional(body, name).map(|text| text.map(String::from));
        self.name = text("name")?.unwrap_or(self.name);
        self.external_id = text("external_id")?.or(self.external_id);
        self.details_url = text("details_url")?.or(self.details_url);
        if let Some(status) = text("status")? {
            self.status = one_of(STATUSES, &status)?;
            self.conclusion = self.conclusion.filter(|_| status == "completed");
        }
        if let Some(conclusion) = text("conclusion")? {
            self.conclusion = Some(one_of(CONCLUSIONS, &conclusion)?);
            self.status = "completed".into();
        }
        if self.status == "completed" && self.conclusion.is_none() {
            return Err(bad_request("\"conclusion\" wasn't supplied."));
        }
        let actions = body["actions"].as_array().map_or(&[][..], Vec::as_slice);
        if actions.len() > 3 {
            return Err(bad_request("No more than 3 actions are allowed."));
        }
        for action in actions {
            for (name, most) in [("label", 20), ("description", 40), ("identifier", 20)] {
                at_most(most, name, required(action, name)?)?;
            }
        }
        if let Some(output) = body.get("output") {
            self.take_output(output)?;
        }
        Ok(self)
    }

    /// Annotations add to those that it has.
    fn take_output(&mut self, output: &Value) -> Result<(), Reply> {
        self.title = required(output, "title")?.into();
        self.summary = within_bytes("summary", required(output, "summary")?)?;
        self.text = within_bytes("text", optional(output, "text")?.unwrap_or_default())?;
        let annotations =
            Vec::<Annotation>::deserialize(output.get("annotations").unwrap_or(&json!([])))
                .map_err(|why| bad_request(&why.to_string()))?;
        if annotations.len() > 50 {
            return Err(bad_request("No more than 50 annotations are allowed."));
        }
        annotations.iter().try_for_each(Annotation::check)?;
        self.annotations.extend(annotations);
        Ok(())
    }
}

impl Repository {
    /// The newest run of each name, newest first.
    pub fn latest_check_runs(&self, sha: &str) -> Vec<&CheckRun> {
        let mut seen = HashSet::new();
        self.check_runs
            .iter()
            .rev()
            .filter(|run| run.head_sha == sha && seen.insert(&run.name))
            .collect()
    }

    pub fn check_run_json(&self, run: &CheckRun, settings: &GitHubSettings) -> Value {
        let url = format!("{}/check-runs/{}", self.url(), run.id);
        let repo = json!({"id": self.id, "url": self.url(), "name": self.short_name()});
        // GitHub leaves out pull requests from forks.
        let pulls = self
            .pulls
            .iter()
            .filter(|it| it.open && it.fork.is_none() && it.head_sha == run.head_sha);
        let pulls = Value::from_iter(pulls.map(|pull| {
            json!({
                "id": self.id * 1_000_000 + pull.number, "number": pull.number,
                "url": format!("{}/pulls/{}", self.url(), pull.number),
                "head": {"ref": pull.head, "sha": pull.head_sha, "repo": repo},
                "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
            })
        }));
        let filled = |text: &String| Some(text.clone()).filter(|text| !text.is_empty());
        json!({
            "id": run.id,
            "node_id": format!("CR_{}", run.id),
            "name": run.name,
            "url": url,
            "head_sha": run.head_sha,
            "status": run.status,
            "conclusion": run.conclusion,
            "html_url": format!("{}/runs/{}", self.html_url(), run.id),
            "details_url": run.details_url.as_ref().unwrap_or(&self.web),
            "external_id": run.external_id.as_deref().unwrap_or_default(),
            "started_at": run.started_at,
            "completed_at": run.conclusion.as_ref().map(|_| &run.started_at),
            "output": {
                "title": filled(&run.title),
                "summary": filled(&run.summary),
                "text": filled(&run.text),
                "annotations_count": run.annotations.len(),
                "annotations_url": format!("{url}/annotations"),
            },
            "check_suite": {
                "id": shapes::user_id(&run.head_sha),
                "head_sha": run.head_sha,
                "pull_requests": pulls,
            },
            "app": shapes::app(&self.web, settings),
            "pull_requests": pulls,
        })
    }
}

fn no_commit(sha: &str) -> Reply {
    error(422, &format!("No commit found for SHA: {sha}"))
}

pub fn create(repository: &mut Repository, api: &Api) -> Answer {
    let sha = required(&api.body, "head_sha")?;
    required(&api.body, "name")?;
    parse_oid(sha)
        .and_then(|_| repository.objects.resolve(sha))
        .ok_or_else(|| no_commit(sha))?;
    let id = repository.next_id();
    let head_sha = sha.into();
    let status = "queued".into();
    let run = CheckRun {
        id,
        head_sha,
        status,
        started_at: now(),
        ..CheckRun::default()
    }
    .updated(&api.body)?;
    let body = repository.check_run_json(&run, &api.settings);
    repository.check_runs.push(run);
    created(body)
}

pub fn update(repository: &mut Repository, api: &Api) -> Answer {
    let id = api.number("check_run_id")?;
    let index = repository
        .check_runs
        .iter()
        .position(|run| run.id == id)
        .ok_or_else(not_found)?;
    repository.check_runs[index] = repository.check_runs[index].clone().updated(&api.body)?;
    ok(repository.check_run_json(&repository.check_runs[index], &api.settings))
}

pub fn list(repository: &mut Repository, api: &Api) -> Answer {
    let revision = api.parameter("ref");
    let sha = repository
        .objects
        .resolve(revision)
        .ok_or_else(|| no_commit(revision))?
        .to_string();
    let mut runs = match api.request.query("filter").as_deref() {
        Some("all") => repository
            .check_runs
            .iter()
            .rev()
            .filter(|run| run.head_sha == sha)
            .collect(),
        _ => repository.latest_check_runs(&sha),
    };
    let name = api.request.query("check_name");
    let status = api.request.query("status");
    runs.retain(|run| {
        name.iter().all(|it| *it == run.name) && status.iter().all(|it| *it == run.status)
    });
    api.page(Some("check_runs"), &runs, |run| {
        repository.check_run_json(run, &api.settings)
    })
}
