//! Alerts that wait for delivery, and what each receiver has been told.
//!
//! An alert is queued in the transaction that stores its run, so no crash and no other replica can
//! queue it a second time.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use sqlx::Row;

use super::database::{Batch, Store};
use super::sql::{json, millis, now, sql};
use crate::base::names::{EnvironmentName, RepoId};

/// An alert that this process is to deliver.
pub struct ClaimedAlert {
    id: i64,
    /// The request's body.
    pub body: String,
    /// How often its delivery was tried before.
    pub attempts: u32,
    pub age: Duration,
}

impl Batch {
    /// Reads what the receivers have been told about an environment.
    pub async fn alerted<T: DeserializeOwned + Default>(
        &mut self,
        repository: RepoId,
        name: &EnvironmentName,
    ) -> anyhow::Result<T> {
        let query = sql!(
            "SELECT alerted FROM environments WHERE repository = $1 AND name = $2",
            repository.0,
            name.as_str()
        );
        json(&query.fetch_one(&mut *self.transaction).await?, "alerted")
    }

    pub async fn put_alerted(
        &mut self,
        repository: RepoId,
        name: &EnvironmentName,
        alerted: &impl Serialize,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "UPDATE environments SET alerted = $3 WHERE repository = $1 AND name = $2",
            repository.0,
            name.as_str(),
            serde_json::to_string(alerted)?,
        );
        query.execute(&mut *self.transaction).await.map(drop)
    }

    pub async fn queue_alert(
        &mut self,
        receiver: &str,
        repository: RepoId,
        name: &EnvironmentName,
        body: &serde_json::Value,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO alerts (receiver, repository, environment, body, created_at, due_at)
             VALUES ($1, $2, $3, $4, $5, $5)",
            receiver,
            repository.0,
            name.as_str(),
            body.to_string(),
            now(),
        );
        query.execute(&mut *self.transaction).await.map(drop)
    }
}

impl Store {
    /// Takes a receiver's next alert, and hides it from the other replicas for `lease`. One environment's
    /// alerts come in order, so that a recovery never overtakes its trouble.
    pub async fn claim_alert(
        &self,
        receiver: &str,
        lease: Duration,
    ) -> anyhow::Result<Option<ClaimedAlert>> {
        let next = sql!(
            "SELECT id FROM alerts a WHERE receiver = $1 AND due_at <= $2 AND NOT EXISTS (
                 SELECT 1 FROM alerts b WHERE b.receiver = a.receiver
                     AND b.repository = a.repository AND b.environment = a.environment
                     AND b.id < a.id)
             ORDER BY id LIMIT 1",
            receiver,
            now()
        );
        let Some(row) = next.fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        let id: i64 = row.try_get("id")?;
        // The condition is repeated, so that of several replicas one wins.
        let take = sql!(
            "UPDATE alerts SET due_at = $3 WHERE id = $1 AND due_at <= $2
             RETURNING body, attempts, created_at",
            id,
            now(),
            now() + millis(lease),
        );
        // Read to the end, because SQLite commits only then.
        let Some(row) = take.fetch_all(&self.writer).await?.pop() else {
            return Ok(None);
        };
        let age = now() - row.try_get::<i64, _>("created_at")?;
        Ok(Some(ClaimedAlert {
            id,
            body: row.try_get("body")?,
            attempts: row.try_get::<i64, _>("attempts")?.try_into()?,
            age: Duration::from_millis(age.max(0).unsigned_abs()),
        }))
    }

    /// Counts a failed delivery, and makes the alert due again after `pause`.
    pub async fn postpone_alert(
        &self,
        alert: &ClaimedAlert,
        pause: Duration,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "UPDATE alerts SET due_at = $2, attempts = attempts + 1 WHERE id = $1",
            alert.id,
            now() + millis(pause),
        );
        query.execute(&self.writer).await.map(drop)
    }

    pub async fn remove_alert(&self, alert: &ClaimedAlert) -> anyhow::Result<()> {
        let query = sql!("DELETE FROM alerts WHERE id = $1", alert.id);
        query.execute(&self.writer).await.map(drop)
    }

    /// Counts the alerts that are not delivered yet.
    pub async fn queued_alerts(&self) -> anyhow::Result<i64> {
        let query = sql!("SELECT COUNT(*) FROM alerts");
        Ok(query.fetch_one(&self.reader).await?.try_get(0)?)
    }
}
