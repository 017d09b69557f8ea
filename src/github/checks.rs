//! Check runs.

use http::Method;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Repository;
use super::repository::escape;
use crate::base::names::CommitId;
use crate::base::text;
use crate::proposal::Digest;

const ANNOTATIONS_A_REQUEST: usize = 50;
const MAX_SUMMARY_BYTES: usize = 65_535;

/// A finished check run.
#[derive(Clone, Debug, Serialize)]
pub struct CheckRun {
    pub name: String,
    pub conclusion: Conclusion,
    pub title: String,
    /// Markdown.
    pub summary: String,
    pub annotations: Vec<Annotation>,
    pub details_url: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Conclusion {
    Success,
    Neutral,
    Failure,
}

#[derive(Clone, Debug, Serialize)]
pub struct Annotation {
    pub path: String,
    pub start_line: usize,
    pub end_line: usize,
    /// `notice`, `warning` or `failure`.
    pub annotation_level: &'static str,
    pub title: String,
    pub message: String,
}

impl CheckRun {
    /// Sums the run up for its `external_id`, so that an equal one is not written twice.
    pub fn digest(&self) -> Digest {
        Digest::of(&json!(self).to_string())
    }
}

impl Repository<'_> {
    /// The digest of the commit's newest check run of that name, if it has one.
    pub fn written_check(&self, commit: &CommitId, name: &str) -> anyhow::Result<Option<String>> {
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<Written>,
        }
        #[derive(Deserialize)]
        struct Written {
            id: i64,
            external_id: Option<String>,
        }
        let page: Page = self.get(&format!(
            "/commits/{commit}/check-runs?check_name={}&per_page=100",
            escape(name)
        ))?;
        Ok(page
            .check_runs
            .into_iter()
            .max_by_key(|run| run.id)
            .map(|run| run.external_id.unwrap_or_default()))
    }

    /// The names of the commit's check runs, or `None` if they may fill more than one page.
    pub fn check_names(&self, commit: &CommitId) -> anyhow::Result<Option<BTreeSet<String>>> {
        const PAGE: usize = 100;
        #[derive(Deserialize)]
        struct Page {
            check_runs: Vec<Named>,
        }
        #[derive(Deserialize)]
        struct Named {
            name: String,
        }
        let page: Page = self.get(&format!("/commits/{commit}/check-runs?per_page={PAGE}"))?;
        let is_whole = page.check_runs.len() < PAGE;
        Ok(is_whole.then(|| page.check_runs.into_iter().map(|run| run.name).collect()))
    }

    /// Writes a check run, in as many requests as its annotations need.
    ///
    /// The digest goes with the last request, so that a run that was cut short does not pass for whole.
    pub fn write_check(&self, commit: &CommitId, check: &CheckRun) -> anyhow::Result<()> {
        let mut batches: Vec<&[Annotation]> =
            check.annotations.chunks(ANNOTATIONS_A_REQUEST).collect();
        if batches.is_empty() {
            batches.push(&[]);
        }
        let mut id = None;
        for (number, annotations) in (1..).zip(&batches) {
            let output = json!({
                "title": text::truncate(&check.title, 250),
                "summary": text::truncate(&check.summary, MAX_SUMMARY_BYTES),
                "annotations": annotations,
            });
            let mut body =
                json!({"name": check.name, "conclusion": check.conclusion, "output": output});
            if number == batches.len() {
                body["external_id"] = json!(check.digest());
            }
            if let Some(url) = &check.details_url {
                body["details_url"] = json!(url);
            }
            let written: Value = match id {
                Some(id) => self.write(Method::PATCH, &format!("/check-runs/{id}"), Some(&body))?,
                None => {
                    body["head_sha"] = json!(commit);
                    self.write(Method::POST, "/check-runs", Some(&body))?
                }
            };
            id = written["id"].as_i64();
        }
        Ok(())
    }
}
