//! Each repository's onboarding, as its job has left it in the queue.

use std::collections::BTreeMap;

use serde::Deserialize;
use sqlx::Row;

use super::database::Store;
use super::job::JobKind;
use super::sql::sql;
use crate::base::names::RepoId;
use crate::proposal::Onboarding;

/// The part of a job's memory that is read here.
#[derive(Default, Deserialize)]
struct Remembered {
    onboarding: Option<Onboarding>,
}

impl Store {
    /// Lists the repositories for which an onboarding pull request was asked.
    pub async fn onboardings(&self) -> anyhow::Result<BTreeMap<RepoId, Onboarding>> {
        let query = sql!(
            "SELECT repository, requested, completed, attempts, memory FROM jobs WHERE kind = $1",
            JobKind::Onboard.word()
        );
        let mut states = BTreeMap::new();
        for row in query.fetch_all(&self.reader).await? {
            let number = |column: &str| row.try_get::<i64, _>(column);
            let is_requested = number("requested")? > number("completed")?;
            let memory: String = row.try_get("memory")?;
            let remembered: Remembered = serde_json::from_str(&memory).unwrap_or_default();
            let state = match remembered.onboarding {
                None | Some(Onboarding::Failed(_)) if is_requested => Onboarding::Pending,
                None if number("attempts")? > 0 => Onboarding::Pending,
                None => continue,
                Some(state) => state,
            };
            states.insert(RepoId(number("repository")?), state);
        }
        states.retain(|repository, _| self.visible.includes(*repository));
        Ok(states)
    }
}
