//! The history of each resource: which id took the place of which, and when.

use jiff::Timestamp;
use sqlx::Row;
use sqlx::any::AnyRow;

use super::database::{Batch, Store};
use super::id_places::IdPlace;
use super::sql::{now, parsed, sql, storable, time};
use crate::base::names::{EnvironmentName, PullNumber, RepoId, RepoName};
use crate::watch::IdState;

/// The most that one run records. Each is a statement in the transaction that stores the run.
const MAX_PER_RUN: usize = 500;

/// A lookup has given another id than the files held.
pub struct Replacement {
    pub old: String,
    pub new: String,
    pub lookup: String,
    /// The old id was dead. Otherwise the lookup has moved on from a resource that still exists.
    pub is_recreation: bool,
    /// The pull request that proposed the repair.
    pub pull: Option<PullNumber>,
}

/// A replacement, with where and when it was first seen.
pub struct RecordedReplacement {
    pub repository: RepoName,
    pub repository_id: RepoId,
    pub environment: EnvironmentName,
    pub noticed_at: Option<Timestamp>,
    pub replacement: Replacement,
}

impl Replacement {
    /// The replacements that these places wait for, each once.
    pub(super) fn among(places: &[IdPlace]) -> Vec<Self> {
        let of = |place: &IdPlace| {
            let successor = place.row.successor.as_ref()?;
            Some(Self {
                old: place.row.id.clone(),
                new: successor.id.clone(),
                lookup: successor.lookup.clone(),
                is_recreation: place.row.state == IdState::Dead,
                pull: place.row.repaired_by,
            })
        };
        let mut all: Vec<Self> = places.iter().filter_map(of).collect();
        // Of several places with one id, one that has a pull request is kept.
        all.sort_by(|a, b| (&a.old, &a.new, b.pull).cmp(&(&b.old, &b.new, a.pull)));
        all.dedup_by(|a, b| a.old == b.old && a.new == b.new);
        all.truncate(MAX_PER_RUN);
        all
    }
}

impl Batch {
    /// Records the replacements that are new, and the pull request of those that have got one.
    pub(super) async fn add_replacements(
        &mut self,
        repository: RepoId,
        environment: &EnvironmentName,
        replacements: &[Replacement],
    ) -> anyhow::Result<()> {
        for replacement in replacements {
            let query = sql!(
                "INSERT INTO replacements VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
                 ON CONFLICT (repository, environment, old_id, new_id)
                 DO UPDATE SET recreated = excluded.recreated,
                     pull = CASE WHEN excluded.pull = 0 THEN replacements.pull ELSE excluded.pull END",
                repository.0,
                environment.as_str(),
                storable(&replacement.old),
                storable(&replacement.new),
                storable(&replacement.lookup),
                i64::from(replacement.is_recreation),
                replacement.pull.map_or(0, |pull| pull.0),
                now(),
            );
            query.execute(&mut *self.transaction).await?;
        }
        Ok(())
    }
}

impl Store {
    /// Lists the replacements of every lookup that once gave this id, newest first.
    pub async fn replacements(
        &self,
        id: &str,
        limit: u32,
    ) -> anyhow::Result<Vec<RecordedReplacement>> {
        let query = sql!(
            "SELECT p.*, r.name FROM replacements p JOIN repositories r ON r.id = p.repository
             WHERE (p.repository, p.environment, p.lookup) IN (
                     SELECT repository, environment, lookup FROM replacements
                     WHERE old_id = $1 OR new_id = $1)
                 AND ($2 = '' OR $2 LIKE '% ' || CAST(p.repository AS TEXT) || ' %')
             ORDER BY p.noticed_at DESC LIMIT $3",
            storable(id),
            self.visible.argument(),
            i64::from(limit),
        );
        let read = |row: &AnyRow| {
            let pull: i64 = row.try_get("pull")?;
            Ok(RecordedReplacement {
                repository: parsed(row, "name")?,
                repository_id: RepoId(row.try_get("repository")?),
                environment: parsed(row, "environment")?,
                noticed_at: time(row, "noticed_at")?,
                replacement: Replacement {
                    old: row.try_get("old_id")?,
                    new: row.try_get("new_id")?,
                    lookup: row.try_get("lookup")?,
                    is_recreation: row.try_get::<i64, _>("recreated")? == 1,
                    pull: (pull != 0).then_some(PullNumber(pull)),
                },
            })
        };
        let rows = query.fetch_all(&self.reader).await?;
        rows.iter().map(read).collect()
    }
}
