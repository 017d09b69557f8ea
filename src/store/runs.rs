//! The history of runs, and its pruning.

use std::time::Duration;

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::Serialize;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Batch, Store};
use super::job::Reason;
use super::sql::{json, millis, now, parsed, sql, time};
use crate::base::names::{EnvironmentName, RepoId, RepoName};
use crate::plan::Report;
use crate::proposal::outcome::Outcome;

const DAY: Duration = Duration::from_secs(24 * 3600);
const KEPT_DAYS: u32 = 30;
const KEPT_RUNS: i64 = 100;

#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Run")]
pub struct RunRow {
    pub id: i64,
    pub repository: RepoName,
    pub repository_id: RepoId,
    pub environment: EnvironmentName,
    /// `startup`, `refresh`, `retry`, `installation`, `push`, `pullRequest`, `dispatch` or `aws`.
    pub trigger: String,
    #[schemars(with = "Option<String>")]
    pub ended_at: Option<Timestamp>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Chooses runs. The default chooses all.
#[derive(Debug, Default)]
pub struct RunFilter {
    pub repository: Option<RepoId>,
    pub environment: Option<EnvironmentName>,
    /// Only runs with a lower id.
    pub before: Option<i64>,
}

impl RunRow {
    fn read(row: &AnyRow) -> anyhow::Result<Self> {
        Ok(Self {
            id: row.try_get("id")?,
            repository: parsed(row, "name")?,
            repository_id: RepoId(row.try_get("repository")?),
            environment: parsed(row, "environment")?,
            trigger: row.try_get("reason")?,
            ended_at: time(row, "ended_at")?,
            outcome: json(row, "outcome")?,
        })
    }
}

impl Batch {
    /// Adds a run to an environment's history, and drops the oldest beyond the limit.
    pub async fn add_run(
        &mut self,
        repository: RepoId,
        name: &EnvironmentName,
        reason: Reason,
        outcome: &Outcome,
        report: &Report,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO runs (repository, environment, reason, ended_at, outcome, report)
             VALUES ($1, $2, $3, $4, $5, $6)",
            repository.0,
            name.as_str(),
            reason.word(),
            now(),
            serde_json::to_string(outcome)?,
            serde_json::to_string(report)?,
        );
        query.execute(&mut *self.transaction).await?;
        let query = sql!(
            "DELETE FROM runs WHERE repository = $1 AND environment = $2
               AND id <= (SELECT id FROM runs WHERE repository = $1 AND environment = $2
                          ORDER BY id DESC LIMIT 1 OFFSET $3)",
            repository.0,
            name.as_str(),
            KEPT_RUNS,
        );
        query.execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Deletes what is too old to keep.
    pub async fn prune(&mut self) -> anyhow::Result<()> {
        for (statement, age) in [
            ("DELETE FROM runs WHERE ended_at < $1", DAY * KEPT_DAYS),
            (
                "DELETE FROM dispatch_targets
                 WHERE dispatch IN (SELECT id FROM dispatches WHERE created_at < $1)",
                DAY,
            ),
            ("DELETE FROM dispatches WHERE created_at < $1", DAY),
            ("DELETE FROM sessions WHERE expires_at < $1", Duration::ZERO),
            // Alerts get this old only if their receiver was taken out of the settings.
            ("DELETE FROM alerts WHERE created_at < $1", DAY * 2),
            ("DELETE FROM replacements WHERE noticed_at < $1", DAY * 365),
        ] {
            sql!(statement, now() - millis(age))
                .execute(&mut *self.transaction)
                .await?;
        }
        Ok(())
    }
}

impl Store {
    /// Lists runs, newest first. Those of a repository that the App no longer sees are left out.
    pub async fn runs(&self, filter: &RunFilter, limit: u32) -> anyhow::Result<Vec<RunRow>> {
        let query = sql!(
            "SELECT runs.id, COALESCE(r.name, u.name) AS name, runs.repository, environment, reason,
                 ended_at, outcome
             FROM runs LEFT JOIN repositories r ON r.id = runs.repository
                 LEFT JOIN ungranted u ON u.id = runs.repository
             WHERE COALESCE(r.name, u.name) IS NOT NULL
                 AND ($1 = 0 OR runs.repository = $1) AND ($2 = '' OR environment = $2)
                 AND ($5 = '' OR $5 LIKE '% ' || CAST(runs.repository AS TEXT) || ' %')
                 AND runs.id < $3 ORDER BY runs.id DESC LIMIT $4",
            filter.repository.map_or(0, |id| id.0),
            filter
                .environment
                .as_ref()
                .map_or("", EnvironmentName::as_str),
            filter.before.unwrap_or(i64::MAX),
            i64::from(limit),
            self.visible.argument(),
        );
        query
            .fetch_all(&self.reader)
            .await?
            .iter()
            .map(RunRow::read)
            .collect()
    }

    pub async fn run(&self, id: i64) -> anyhow::Result<Option<(RunRow, Report)>> {
        let query = sql!(
            "SELECT runs.*, COALESCE(r.name, u.name) AS name
             FROM runs LEFT JOIN repositories r ON r.id = runs.repository
                 LEFT JOIN ungranted u ON u.id = runs.repository
             WHERE runs.id = $1 AND COALESCE(r.name, u.name) IS NOT NULL",
            id
        );
        let Some(row) = query.fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        let run = RunRow::read(&row)?;
        let is_visible = self.visible.includes(run.repository_id);
        Ok(is_visible.then_some((run, json(&row, "report")?)))
    }
}
