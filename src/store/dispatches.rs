//! Dispatches, which their callers can follow. A scan opens one into a target for each environment, so that
//! it covers an environment that was pushed a moment before.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use sqlx::Row;

use super::database::{Batch, Store};
use super::job::{Claim, Job, Reason, Request};
use super::sql::{now, optional, parsed, sql, storable};
use crate::base::checked::checked_text;
use crate::base::names::{EnvironmentName, RepoId, RepoName};
use crate::proposal::outcome::Outcome;

checked_text!(DispatchId, check_id);

fn check_id(text: &str) -> Result<(), String> {
    (text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .then_some(())
        .ok_or_else(|| "not a dispatch's id".to_owned())
}

/// A dispatch that no scan has opened yet.
#[derive(Clone, Debug)]
pub struct NewDispatch {
    pub id: DispatchId,
    /// `None` stands for all of the repository's environments.
    pub environment: Option<EnvironmentName>,
    pub force: bool,
}

impl NewDispatch {
    /// Makes an unforced dispatch with a fresh id.
    pub fn new(environment: Option<EnvironmentName>) -> Self {
        Self {
            id: DispatchId(format!("{:032x}", fastrand::u128(..))),
            environment,
            force: false,
        }
    }
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dispatch {
    pub id: DispatchId,
    pub repository: RepoName,
    pub state: DispatchState,
    /// Why it failed.
    pub error: Option<String>,
    pub environments: Vec<Dispatched>,
    /// Who may follow it, beside the holder of the API token.
    #[serde(skip)]
    pub caller: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DispatchState {
    Queued,
    Running,
    /// Every environment has its result, good or bad.
    Done,
    /// No run could start.
    Failed,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Dispatched {
    pub environment: EnvironmentName,
    /// Null until its run has ended.
    pub result: Option<Outcome>,
}

impl Batch {
    /// Stores a dispatch, and requests the scan that will open it.
    pub async fn dispatch(
        &mut self,
        repository: RepoId,
        dispatch: &NewDispatch,
        caller: &str,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "INSERT INTO dispatches (id, repository, environment, forced, caller, created_at)
             VALUES ($1, $2, $3, $4, $5, $6)",
            dispatch.id.as_str(),
            repository.0,
            dispatch
                .environment
                .as_ref()
                .map_or("", EnvironmentName::as_str),
            i64::from(dispatch.force),
            storable(caller),
            now(),
        );
        query.execute(&mut *self.transaction).await?;
        self.request(&Job::scan(repository).because(Reason::Dispatch))
            .await
            .map(drop)
    }

    /// Requests a run for each of a dispatch's targets, or fails it with the error. Does nothing if
    /// it is open already.
    pub async fn open_dispatch(
        &mut self,
        repository: RepoId,
        dispatch: &NewDispatch,
        targets: Result<&[EnvironmentName], &str>,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "UPDATE dispatches SET opened = 1, error = $2 WHERE id = $1 AND opened = 0",
            dispatch.id.as_str(),
            storable(targets.err().unwrap_or_default())
        );
        if query.execute(&mut *self.transaction).await? == 0 {
            return Ok(());
        }
        for name in targets.unwrap_or_default() {
            let ticket = self
                .request(&Request {
                    job: Job::sync(repository, name),
                    reason: Reason::Dispatch,
                    force: dispatch.force,
                })
                .await?;
            let query = sql!(
                "INSERT INTO dispatch_targets (dispatch, repository, environment, ticket)
                 VALUES ($1, $2, $3, $4)",
                dispatch.id.as_str(),
                repository.0,
                name.as_str(),
                ticket
            );
            query.execute(&mut *self.transaction).await?;
        }
        Ok(())
    }

    /// Gives a sync's result to the dispatches that it served.
    pub async fn answer_dispatches(
        &mut self,
        claim: &Claim,
        outcome: &Outcome,
    ) -> anyhow::Result<()> {
        let query = sql!(
            "UPDATE dispatch_targets SET outcome = $4
             WHERE repository = $1 AND environment = $2 AND ticket <= $3 AND outcome = ''",
            claim.job.repository.0,
            claim.job.subject(),
            claim.requested,
            serde_json::to_string(outcome)?,
        );
        query.execute(&mut *self.transaction).await?;
        Ok(())
    }
}

impl Store {
    /// Lists the dispatches that wait for a scan of the repository.
    pub async fn unopened_dispatches(
        &self,
        repository: RepoId,
    ) -> anyhow::Result<Vec<NewDispatch>> {
        let rows = sql!(
            "SELECT id, environment, forced FROM dispatches WHERE repository = $1 AND opened = 0",
            repository.0
        )
        .fetch_all(&self.reader)
        .await?;
        let each = rows.iter().map(|row| {
            Ok(NewDispatch {
                id: parsed(row, "id")?,
                environment: parsed(row, "environment").ok(),
                force: row.try_get::<i64, _>("forced")? != 0,
            })
        });
        each.collect()
    }

    /// Finds a dispatch, with the results that it has so far.
    pub async fn dispatch(&self, id: &DispatchId) -> anyhow::Result<Option<Dispatch>> {
        let query = sql!(
            "SELECT d.caller, d.opened, d.error, r.name
             FROM dispatches d JOIN repositories r ON r.id = d.repository WHERE d.id = $1",
            id.as_str()
        );
        let Some(row) = query.fetch_optional(&self.reader).await? else {
            return Ok(None);
        };
        let query = sql!(
            "SELECT environment, outcome FROM dispatch_targets WHERE dispatch = $1
             ORDER BY environment",
            id.as_str()
        );
        let targets = query.fetch_all(&self.reader).await?;
        let targets = targets.iter().map(|row| {
            Ok(Dispatched {
                environment: parsed(row, "environment")?,
                result: optional(row, "outcome")?
                    .map(|json| serde_json::from_str(&json).unwrap_or_default()),
            })
        });
        let environments = targets.collect::<anyhow::Result<Vec<_>>>()?;
        let error = optional(&row, "error")?;
        let state = match row.try_get::<i64, _>("opened")? {
            0 => DispatchState::Queued,
            _ if error.is_some() => DispatchState::Failed,
            _ if environments.iter().all(|target| target.result.is_some()) => DispatchState::Done,
            _ => DispatchState::Running,
        };
        Ok(Some(Dispatch {
            id: id.clone(),
            repository: parsed(&row, "name")?,
            state,
            error,
            environments,
            caller: row.try_get("caller")?,
        }))
    }
}
