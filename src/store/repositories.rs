//! The repositories that have a grant, keyed by GitHub's id.

use std::collections::BTreeSet;

use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Batch, Store};
use super::sql::{optional, parsed, placeholders, sql, storable};
use crate::base::names::{InstallationId, RepoId, RepoName};

/// A repository that the server looks after.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StoredRepository {
    pub id: RepoId,
    pub name: RepoName,
    pub owner: i64,
    pub installation: InstallationId,
    /// Why no work is done on it.
    pub dormant: Option<String>,
    /// Why its last scan failed.
    pub problem: Option<String>,
}

impl StoredRepository {
    /// Whether the two agree in all that GitHub says about a repository.
    pub fn same_on_github(&self, other: &Self) -> bool {
        self.name == other.name
            && self.owner == other.owner
            && self.installation == other.installation
            && self.dormant == other.dormant
    }

    pub(super) fn read(row: &AnyRow) -> anyhow::Result<Self> {
        Ok(Self {
            id: RepoId(row.try_get("id")?),
            name: parsed(row, "name")?,
            owner: row.try_get("owner")?,
            installation: InstallationId(row.try_get("installation")?),
            dormant: optional(row, "dormant")?,
            problem: optional(row, "problem")?,
        })
    }
}

impl Batch {
    /// Adds or updates a repository. Its `problem` stays as it is.
    pub async fn put_repository(&mut self, repository: &StoredRepository) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO repositories (id, name, owner, installation, dormant)
             VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (id) DO UPDATE SET name = excluded.name, owner = excluded.owner,
                 installation = excluded.installation, dormant = excluded.dormant",
            repository.id.0,
            repository.name.as_str(),
            repository.owner,
            repository.installation.0,
            repository.dormant.as_deref().unwrap_or_default(),
        );
        query.execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Records why the repository cannot be scanned, or that it can.
    pub async fn set_problem(&mut self, id: RepoId, problem: Option<&str>) -> anyhow::Result<()> {
        sql!(
            "UPDATE repositories SET problem = $2 WHERE id = $1 AND problem <> $2",
            id.0,
            storable(problem.unwrap_or_default())
        )
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// Removes a repository with its jobs. Runs that are under way lose their leases. Its history
    /// stays until it is pruned, since a grant or an installation may have been lost by mistake.
    pub async fn remove_repository(&mut self, id: RepoId) -> anyhow::Result<()> {
        for statement in [
            "DELETE FROM jobs WHERE repository = $1",
            "DELETE FROM environments WHERE repository = $1",
            "DELETE FROM reports WHERE repository = $1",
            "DELETE FROM id_terms WHERE repository = $1",
            "DELETE FROM dispatch_targets WHERE repository = $1",
            "DELETE FROM dispatches WHERE repository = $1",
            "DELETE FROM repositories WHERE id = $1",
        ] {
            sql!(statement, id.0)
                .execute(&mut *self.transaction)
                .await?;
        }
        Ok(())
    }
}

impl Store {
    pub async fn repositories(&self) -> anyhow::Result<Vec<StoredRepository>> {
        let query = sql!("SELECT * FROM repositories ORDER BY name");
        self.visible_repositories(&query.fetch_all(&self.reader).await?)
    }

    pub async fn repository(&self, id: RepoId) -> anyhow::Result<Option<StoredRepository>> {
        let row = sql!("SELECT * FROM repositories WHERE id = $1", id.0)
            .fetch_optional(&self.reader)
            .await?;
        Ok(self.visible_repositories(row.as_slice())?.pop())
    }

    /// Lists those of the repositories that are stored.
    pub async fn repositories_among(
        &self,
        ids: &BTreeSet<RepoId>,
    ) -> anyhow::Result<Vec<StoredRepository>> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let text = format!(
            "SELECT * FROM repositories WHERE id IN ({})",
            placeholders(0, ids.len())
        );
        let query = ids
            .iter()
            .fold(sql!(sqlx::AssertSqlSafe(text)), |query, id| {
                query.bind(id.0)
            });
        self.visible_repositories(&query.fetch_all(&self.reader).await?)
    }

    fn visible_repositories(&self, rows: &[AnyRow]) -> anyhow::Result<Vec<StoredRepository>> {
        let repositories = rows.iter().map(StoredRepository::read);
        let mut repositories = repositories.collect::<anyhow::Result<Vec<_>>>()?;
        repositories.retain(|repository| self.visible.includes(repository.id));
        Ok(repositories)
    }

    /// Finds a repository by its name, in any case.
    pub async fn repository_named(
        &self,
        name: &RepoName,
    ) -> anyhow::Result<Option<StoredRepository>> {
        let row = sql!(
            "SELECT * FROM repositories WHERE LOWER(name) = LOWER($1) ORDER BY id DESC",
            name.as_str()
        )
        .fetch_optional(&self.reader)
        .await?;
        Ok(self.visible_repositories(row.as_slice())?.pop())
    }
}
