//! Who is signed in to the dashboard. Every replica sees a sign-out at once.

use std::collections::BTreeSet;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use sqlx::Row;

use super::database::Store;
use super::sql::{json, millis, now, optional, sql, storable};
use crate::base::names::RepoId;

/// A hash of a session's cookie.
#[derive(Clone)]
pub struct SessionId(pub String);

/// What GitHub lets a person do.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Access {
    pub readable: BTreeSet<RepoId>,
    pub writable: BTreeSet<RepoId>,
}

pub struct StoredSession {
    /// `None` for a sign-in with a token.
    pub login: Option<String>,
    /// It is of no use without the session's cookie.
    pub credential: String,
    pub access: Access,
    /// How long ago GitHub confirmed `access`.
    pub age_of_access: Duration,
}

impl Store {
    pub async fn add_session(
        &self,
        id: &SessionId,
        session: &StoredSession,
        life: Duration,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO sessions VALUES ($1, $2, $3, $4, $5, $5, $6)",
            &id.0,
            storable(session.login.as_deref().unwrap_or_default()),
            &session.credential,
            serde_json::to_string(&session.access)?,
            now() - millis(session.age_of_access),
            now() + millis(life),
        );
        query.execute(&self.writer).await.map(drop)
    }

    /// Finds a session that has not expired.
    pub async fn session(&self, id: &SessionId) -> anyhow::Result<Option<StoredSession>> {
        let query = sql!(
            "SELECT * FROM sessions WHERE id = $1 AND expires_at > $2",
            &id.0,
            now()
        );
        let Some(row) = query.fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        let age = now() - row.try_get::<i64, _>("checked_at")?;
        Ok(Some(StoredSession {
            login: optional(&row, "login")?,
            credential: row.try_get("credential")?,
            access: json(&row, "access")?,
            age_of_access: Duration::from_millis(age.max(0).unsigned_abs()),
        }))
    }

    /// Whether the caller should ask GitHub about this session. After a yes, all get a no for `pause`.
    pub async fn claim_access_check(
        &self,
        id: &SessionId,
        pause: Duration,
    ) -> anyhow::Result<bool> {
        let query = sql!(
            "UPDATE sessions SET next_check_at = $3 WHERE id = $1 AND next_check_at <= $2",
            &id.0,
            now(),
            now() + millis(pause),
        );
        Ok(query.execute(&self.writer).await? > 0)
    }

    /// Stores what GitHub has just said.
    pub async fn put_access(&self, id: &SessionId, access: &Access) -> anyhow::Result<()> {
        let query = sql!(
            "UPDATE sessions SET access = $2, checked_at = $3 WHERE id = $1",
            &id.0,
            serde_json::to_string(access)?,
            now(),
        );
        query.execute(&self.writer).await.map(drop)
    }

    pub async fn end_session(&self, id: &SessionId) -> anyhow::Result<()> {
        let query = sql!("DELETE FROM sessions WHERE id = $1", &id.0);
        query.execute(&self.writer).await.map(drop)
    }
}
