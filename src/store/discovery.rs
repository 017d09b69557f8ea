//! What the App can see, and how far each repository is from being served.

use std::collections::BTreeMap;

use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Batch, Store};
use super::repositories::StoredRepository;
use super::sql::{containing, json, now, optional, parsed, sql, storable, time};
use crate::base::names::{EnvironmentName, InstallationId, RepoId, RepoName};
use crate::proposal::outcome::{Outcome, Status};

/// A repository that the App is installed on, but that no grant covers.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ungranted {
    pub id: RepoId,
    pub name: RepoName,
    pub owner: i64,
    pub installation: InstallationId,
}

/// How the last attempt to list the App's repositories went.
pub struct LastDiscovery {
    /// When GitHub last gave the whole list.
    pub listed_at: Option<Timestamp>,
    pub install_url: Option<String>,
    pub problem: Option<String>,
    /// Someone has asked for another, which has not ended yet.
    pub awaited: bool,
}

/// A repository with a grant, and what its runs have found.
pub struct RepositorySummary {
    pub repository: StoredRepository,
    /// Its last scan has read the default branch, so that having no environments means something.
    pub scanned: bool,
    /// One of its jobs is due or under way.
    pub busy: bool,
    pub environments: BTreeMap<Status, i64>,
}

/// How an environment's last run ended.
pub struct LastOutcome {
    pub repository: RepoId,
    pub environment: EnvironmentName,
    pub outcome: Outcome,
}

impl Batch {
    pub async fn add_ungranted(&mut self, repository: &Ungranted) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO ungranted (id, name, owner, installation) VALUES ($1, $2, $3, $4)
             ON CONFLICT (id) DO NOTHING",
            repository.id.0,
            repository.name.as_str(),
            repository.owner,
            repository.installation.0,
        );
        query.execute(&mut *self.transaction).await.map(drop)
    }

    pub async fn remove_ungranted(&mut self, id: RepoId) -> anyhow::Result<()> {
        let query = sql!("DELETE FROM ungranted WHERE id = $1", id.0);
        query.execute(&mut *self.transaction).await.map(drop)
    }

    /// Records an attempt to list the repositories. Without a new `install_url` the last one stays.
    pub async fn put_discovery(
        &mut self,
        install_url: Option<&str>,
        problem: Option<&str>,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "UPDATE discovery SET problem = $1,
                 listed_at = CASE WHEN $1 = '' THEN $2 ELSE listed_at END,
                 install_url = CASE WHEN $3 = '' THEN install_url ELSE $3 END",
            storable(problem.unwrap_or_default()),
            now(),
            storable(install_url.unwrap_or_default()),
        );
        query.execute(&mut *self.transaction).await.map(drop)
    }
}

impl Store {
    pub async fn ungranted(&self) -> anyhow::Result<Vec<Ungranted>> {
        let read = |row: &AnyRow| {
            Ok(Ungranted {
                id: RepoId(row.try_get("id")?),
                name: parsed(row, "name")?,
                owner: row.try_get("owner")?,
                installation: InstallationId(row.try_get("installation")?),
            })
        };
        let query = sql!(
            "SELECT * FROM ungranted
             WHERE ($1 = '' OR $1 LIKE '% ' || CAST(id AS TEXT) || ' %') ORDER BY name",
            self.visible.argument()
        );
        let rows = query.fetch_all(&self.reader).await?;
        rows.iter().map(read).collect()
    }

    pub async fn last_discovery(&self) -> anyhow::Result<LastDiscovery> {
        let query = sql!(
            "SELECT listed_at, install_url, problem,
                 (SELECT COUNT(*) FROM jobs WHERE kind = 'discover' AND requested > completed)
                     AS awaited
             FROM discovery"
        );
        let row = query.fetch_one(&self.reader).await?;
        Ok(LastDiscovery {
            listed_at: time(&row, "listed_at")?,
            install_url: optional(&row, "install_url")?,
            problem: optional(&row, "problem")?,
            awaited: row.try_get::<i64, _>("awaited")? > 0,
        })
    }

    /// Finds up to `limit` environments whose last outcome holds this text, and gives those outcomes.
    pub async fn outcomes_mentioning(
        &self,
        text: &str,
        limit: u32,
    ) -> anyhow::Result<Vec<LastOutcome>> {
        let query = sql!(
            "SELECT repository, name, outcome FROM environments
             WHERE LOWER(outcome) LIKE $1 ESCAPE '!'
                 AND ($3 = '' OR $3 LIKE '% ' || CAST(repository AS TEXT) || ' %')
             ORDER BY repository, name LIMIT $2",
            containing(text),
            i64::from(limit),
            self.visible.argument(),
        );
        let read = |row: &AnyRow| {
            Ok(LastOutcome {
                repository: RepoId(row.try_get("repository")?),
                environment: parsed(row, "name")?,
                outcome: json(row, "outcome")?,
            })
        };
        let rows = query.fetch_all(&self.reader).await?;
        rows.iter().map(read).collect()
    }

    /// Lists the repositories that have a grant, by name.
    pub async fn repository_summaries(&self) -> anyhow::Result<Vec<RepositorySummary>> {
        let mut statuses: BTreeMap<RepoId, BTreeMap<Status, i64>> = BTreeMap::new();
        let query = sql!(
            "SELECT repository, status, COUNT(*) AS total FROM environments
             GROUP BY repository, status"
        );
        for row in query.fetch_all(&self.reader).await? {
            let status = row.try_get::<String, _>("status")?.parse();
            let counts = statuses.entry(RepoId(row.try_get("repository")?));
            *counts
                .or_default()
                .entry(status.unwrap_or_default())
                .or_default() += row.try_get::<i64, _>("total")?;
        }
        let query = sql!(
            "SELECT r.*,
                 (SELECT COUNT(*) FROM jobs j WHERE j.repository = r.id AND j.kind = 'scan'
                     AND j.completed > 0 AND j.attempts = 0) AS scans,
                 (SELECT COUNT(*) FROM jobs j WHERE j.repository = r.id AND j.due_at <= $1) AS due
             FROM repositories r
             WHERE ($2 = '' OR $2 LIKE '% ' || CAST(r.id AS TEXT) || ' %') ORDER BY r.name",
            now(),
            self.visible.argument(),
        );
        let read = |row: &AnyRow| {
            let repository = StoredRepository::read(row)?;
            Ok(RepositorySummary {
                scanned: row.try_get::<i64, _>("scans")? > 0,
                busy: row.try_get::<i64, _>("due")? > 0,
                environments: statuses.remove(&repository.id).unwrap_or_default(),
                repository,
            })
        };
        let rows = query.fetch_all(&self.reader).await?;
        rows.iter().map(read).collect()
    }
}
