//! Each environment's present state.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Batch, Store};
use super::id_places::IdCounts;
use super::job::Job;
use super::sql::{containing, json, now, optional, optional_json, parsed, sql, time};
use crate::base::arn::{AccountId, Region};
use crate::base::names::{BranchName, CommitId, EnvironmentName, RepoId, RepoName};
use crate::proposal::outcome::{Outcome, Status};

/// An environment as the configuration has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfiguredEnvironment {
    pub name: EnvironmentName,
    pub account: AccountId,
    pub region: Region,
    pub branch: BranchName,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Environment")]
pub struct EnvironmentRow {
    pub repository: RepoName,
    pub repository_id: RepoId,
    pub environment: EnvironmentName,
    pub account: String,
    pub region: String,
    /// When its last run ended.
    #[schemars(with = "Option<String>")]
    pub checked_at: Option<Timestamp>,
    /// A run is due or under way.
    pub busy: bool,
    /// From the last run that read its ids; null if none has.
    pub id_counts: Option<IdCounts>,
    /// The base commit at which that run read them.
    pub ids_commit: Option<CommitId>,
    /// When it read them. This is before `checkedAt` if a later run did not get that far.
    #[schemars(with = "Option<String>")]
    pub ids_checked_at: Option<Timestamp>,
    /// Why the repository cannot be read now, which makes the rest an old result.
    pub stale: Option<String>,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// Chooses environments. The default chooses all.
#[derive(Debug, Default)]
pub struct EnvironmentFilter {
    pub repository: Option<RepoId>,
    pub environment: Option<EnvironmentName>,
    pub status: Option<Status>,
    /// Only those that [`StatusCounts::tiles`] counts under this status.
    pub tile: Option<Status>,
    /// Part of the repository's name, the environment's, or the account.
    pub text: String,
}

/// Sums over environments.
#[derive(Default)]
pub struct StatusCounts {
    /// By the status of each one's last run.
    pub environments: BTreeMap<Status, i64>,
    /// The same as the dashboard counts them. An environment whose repository cannot be read counts
    /// as failed, and one that is both dead and failed counts twice.
    pub tiles: BTreeMap<Status, i64>,
    pub dead_ids: i64,
    pub ids: IdCounts,
    /// The environments whose ids no run has read.
    pub unexamined: usize,
    /// The tiles that have an environment in which something was not examined.
    pub partly_examined: BTreeSet<Status>,
}

impl Batch {
    /// Lists a repository's environments as its last scan found them.
    pub async fn configured_environments(
        &mut self,
        repository: RepoId,
    ) -> anyhow::Result<Vec<ConfiguredEnvironment>> {
        let rows = sql!(
            "SELECT name, account, region, branch FROM environments WHERE repository = $1",
            repository.0
        )
        .fetch_all(&mut *self.transaction)
        .await?;
        let each = rows.iter().map(|row| {
            Ok(ConfiguredEnvironment {
                name: parsed(row, "name")?,
                account: parsed(row, "account")?,
                region: parsed(row, "region")?,
                branch: parsed(row, "branch")?,
            })
        });
        each.collect()
    }

    /// Adds an environment, or changes its account, region and branch.
    pub async fn put_environment(
        &mut self,
        repository: RepoId,
        ConfiguredEnvironment {
            name,
            account,
            region,
            branch,
        }: &ConfiguredEnvironment,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO environments (repository, name, account, region, branch)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (repository, name)
             DO UPDATE SET account = excluded.account, region = excluded.region,
                 branch = excluded.branch",
            repository.0,
            name.as_str(),
            account.as_str(),
            region.as_str(),
            branch.as_str(),
        );
        query.execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Removes an environment. Its history stays until it is pruned.
    pub async fn remove_environment(
        &mut self,
        repository: RepoId,
        name: &EnvironmentName,
    ) -> anyhow::Result<()> {
        for statement in [
            "DELETE FROM environments WHERE repository = $1 AND name = $2",
            "DELETE FROM reports WHERE repository = $1 AND environment = $2",
            "DELETE FROM id_terms WHERE repository = $1 AND environment = $2",
        ] {
            sql!(statement, repository.0, name.as_str())
                .execute(&mut *self.transaction)
                .await?;
        }
        Ok(())
    }

    /// The syncs of the environments that read this account: in this region, or for `None` in any.
    pub async fn syncs_reading(
        &mut self,
        account: &AccountId,
        region: Option<&Region>,
    ) -> anyhow::Result<Vec<Job>> {
        let query = sql!(
            "SELECT repository, name FROM environments
             WHERE account = $1 AND ($2 = '' OR region = $2 OR regions LIKE '% ' || $2 || ' %')",
            account.as_str(),
            region.map_or("", Region::as_str)
        );
        query
            .fetch_all(&mut *self.transaction)
            .await?
            .iter()
            .map(|row| {
                Ok(Job::sync(
                    RepoId(row.try_get("repository")?),
                    &parsed(row, "name")?,
                ))
            })
            .collect()
    }

    /// Keeps a run's result, and gives the one before it. Gives `None` if the environment is gone.
    pub async fn put_outcome(
        &mut self,
        repository: RepoId,
        name: &EnvironmentName,
        outcome: &Outcome,
    ) -> anyhow::Result<Option<Outcome>> {
        let query = sql!(
            "SELECT outcome FROM environments WHERE repository = $1 AND name = $2",
            repository.0,
            name.as_str()
        );
        let Some(earlier) = query.fetch_optional(&mut *self.transaction).await? else {
            return Ok(None);
        };
        // The time always moves on, since its difference from `indexed_at` marks the ids as old.
        let query = sql!(
            "UPDATE environments SET status = $3, dead_ids = $4, outcome = $6, failed = $7,
                 open_pull = $8,
                 checked_at = CASE WHEN checked_at < $5 THEN $5 ELSE checked_at + 1 END
             WHERE repository = $1 AND name = $2",
            repository.0,
            name.as_str(),
            outcome.status.word(),
            i64::try_from(outcome.dead_ids)?,
            now(),
            serde_json::to_string(outcome)?,
            i64::from(outcome.is_failure()),
            outcome.open_pull().map_or(0, |pull| pull.number.0),
        );
        query.execute(&mut *self.transaction).await?;
        json(&earlier, "outcome").map(Some)
    }
}

impl Store {
    /// Lists environments, worst first.
    pub async fn environments(
        &self,
        filter: &EnvironmentFilter,
        offset: u32,
        limit: u32,
    ) -> anyhow::Result<Vec<EnvironmentRow>> {
        let query = sql!(
            "SELECT r.name AS repository_name, e.repository, e.name, e.account, e.region,
                 e.checked_at, e.outcome, e.id_counts, e.indexed_commit, e.indexed_at, r.problem,
                 COALESCE(j.due_at, $5 + 1) AS due_at
             FROM environments e
             JOIN repositories r ON r.id = e.repository
             LEFT JOIN jobs j ON j.repository = e.repository AND j.kind = 'sync'
                 AND j.subject = e.name
             WHERE ($1 = 0 OR e.repository = $1) AND ($2 = '' OR e.name = $2)
                 AND ($3 = '' OR e.status = $3)
                 AND LOWER(r.name || ' ' || e.name || ' ' || e.account) LIKE $4 ESCAPE '!'
                 AND ($8 = '' OR CASE WHEN e.failed = 1 OR r.problem <> ''
                     THEN $8 = 'failed' OR $8 = 'dead' AND e.status = 'dead' ELSE e.status = $8 END)
                 AND ($9 = '' OR $9 LIKE '% ' || CAST(e.repository AS TEXT) || ' %')
             ORDER BY CASE WHEN e.status = 'dead' THEN 0 WHEN r.problem <> '' THEN 1 ELSE 2 END,
                 CASE e.status WHEN 'failed' THEN 1 WHEN 'waiting' THEN 2
                 WHEN 'takenOver' THEN 3 WHEN 'declined' THEN 4 WHEN 'paused' THEN 5
                 WHEN 'proposed' THEN 6 WHEN 'held' THEN 7 WHEN 'pending' THEN 8 ELSE 9 END,
                 r.name, e.name
             LIMIT $6 OFFSET $7",
            filter.repository.map_or(0, |id| id.0),
            filter
                .environment
                .as_ref()
                .map_or("", EnvironmentName::as_str),
            filter.status.map_or("", Status::word),
            containing(&filter.text),
            now(),
            i64::from(limit),
            i64::from(offset),
            filter.tile.map_or("", Status::word),
            self.visible.argument(),
        );
        let read = |row: &AnyRow| {
            Ok(EnvironmentRow {
                repository: parsed(row, "repository_name")?,
                repository_id: RepoId(row.try_get("repository")?),
                environment: parsed(row, "name")?,
                account: row.try_get("account")?,
                region: row.try_get("region")?,
                checked_at: time(row, "checked_at")?,
                busy: row.try_get::<i64, _>("due_at")? <= now(),
                id_counts: optional_json(row, "id_counts")?,
                ids_commit: parsed(row, "indexed_commit").ok(),
                ids_checked_at: time(row, "indexed_at")?,
                stale: optional(row, "problem")?,
                outcome: json(row, "outcome")?,
            })
        };
        query
            .fetch_all(&self.reader)
            .await?
            .iter()
            .map(read)
            .collect()
    }

    pub async fn environment(
        &self,
        repository: RepoId,
        name: &EnvironmentName,
    ) -> anyhow::Result<Option<EnvironmentRow>> {
        let filter = EnvironmentFilter {
            repository: Some(repository),
            environment: Some(name.clone()),
            ..EnvironmentFilter::default()
        };
        Ok(self
            .environments(&filter, 0, 1)
            .await?
            .pop()
            .filter(|row| row.repository_id == repository))
    }

    /// Whether the repository, or with `None` any repository, has an environment of this name.
    pub async fn has_environment(
        &self,
        repository: Option<RepoId>,
        name: &EnvironmentName,
    ) -> anyhow::Result<bool> {
        let filter = EnvironmentFilter {
            repository,
            environment: Some(name.clone()),
            ..EnvironmentFilter::default()
        };
        Ok(!self.environments(&filter, 0, 1).await?.is_empty())
    }

    /// Counts the environments and their ids, for the tiles and the metrics. `text` chooses them as in
    /// [`EnvironmentFilter`].
    pub async fn status_counts(&self, text: &str) -> anyhow::Result<StatusCounts> {
        let mut counts = StatusCounts::default();
        let query = sql!(
            "SELECT e.repository, e.status, e.dead_ids, e.id_counts, e.failed, r.problem
             FROM environments e JOIN repositories r ON r.id = e.repository
             WHERE LOWER(r.name || ' ' || e.name || ' ' || e.account) LIKE $1 ESCAPE '!'",
            containing(text)
        );
        for row in query.fetch_all(&self.reader).await? {
            if !self.visible.includes(RepoId(row.try_get("repository")?)) {
                continue;
            }
            let status = row
                .try_get::<String, _>("status")?
                .parse::<Status>()
                .unwrap_or_default();
            *counts.environments.entry(status).or_default() += 1;
            let is_failing =
                row.try_get::<i64, _>("failed")? == 1 || optional(&row, "problem")?.is_some();
            let tile = if is_failing { Status::Failed } else { status };
            *counts.tiles.entry(tile).or_default() += 1;
            if is_failing && status == Status::Dead {
                *counts.tiles.entry(status).or_default() += 1;
            }
            counts.dead_ids += row.try_get::<i64, _>("dead_ids")?;
            let ids: Option<IdCounts> = optional_json(&row, "id_counts")?;
            if !ids.as_ref().is_some_and(IdCounts::is_complete) {
                counts.partly_examined.insert(tile);
            }
            match &ids {
                Some(ids) => counts.ids.add(ids),
                None => counts.unexamined += 1,
            }
        }
        Ok(counts)
    }
}
