//! The queue and the history, in SQLite or PostgreSQL through one set of queries. Git is the record:
//! losing all of this loses only history.

mod dispatches;
mod environments;
mod job;
mod open;
mod queue;
mod repositories;
mod runs;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use serde::de::DeserializeOwned;
use sqlx::any::AnyRow;
use sqlx::{Any, AnyPool, Row, Transaction};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

pub use dispatches::{Dispatch, DispatchId, DispatchState, NewDispatch};
pub use environments::{EnvironmentFilter, EnvironmentRow, Sighting};
pub use job::{Claim, Ending, Job, Kind, Next, Reason, Request};
pub use repositories::StoredRepository;
pub use runs::{RunFilter, RunRow};

/// A query with its arguments. Nothing but constant text and placeholders ever becomes SQL.
macro_rules! sql {
    ($text:expr $(, $argument:expr)* $(,)?) => {
        sqlx::query::<sqlx::Any>($text)$(.bind($argument))*
    };
}
use sql;

#[derive(Clone)]
pub struct Store {
    /// SQLite has one connection here, so that writers queue in order and never meet a lock.
    writer: AnyPool,
    reader: AnyPool,
    /// Runs line up here and not at the writer, so that a webhook never waits behind more than one of them.
    turns: Arc<Semaphore>,
    /// Keeps a second server out of the data folder.
    _lock: Option<Arc<std::fs::File>>,
}

/// Writes that take effect together, at [`Batch::commit`].
pub struct Batch(Transaction<'static, Any>, Option<OwnedSemaphorePermit>);

impl Store {
    pub async fn begin(&self) -> anyhow::Result<Batch> {
        Ok(Batch(self.writer.begin().await?, None))
    }

    /// For writes that no request is waiting for.
    pub async fn begin_in_turn(&self) -> anyhow::Result<Batch> {
        let turn = self.turns.clone().acquire_owned().await?;
        Ok(Batch(self.writer.begin().await?, Some(turn)))
    }

    pub async fn ping(&self) -> anyhow::Result<()> {
        sql!("SELECT 1 FROM jobs LIMIT 1")
            .fetch_optional(&self.reader)
            .await?;
        Ok(())
    }

    pub async fn close(&self) {
        tokio::join!(self.reader.close(), self.writer.close());
    }
}

impl Batch {
    pub async fn commit(self) -> anyhow::Result<()> {
        let Self(transaction, _turn) = self;
        Ok(transaction.commit().await?)
    }
}

/// `$1, $2` for `count` arguments that follow `before` others.
fn placeholders(before: usize, count: usize) -> String {
    (1..=count)
        .map(|number| format!("${}", before + number))
        .collect::<Vec<_>>()
        .join(", ")
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

fn millis(duration: std::time::Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX / 4)
}

fn time(row: &AnyRow, column: &str) -> anyhow::Result<Option<jiff::Timestamp>> {
    let millisecond: i64 = row.try_get(column)?;
    Ok((millisecond != 0)
        .then(|| jiff::Timestamp::from_millisecond(millisecond))
        .transpose()?)
}

fn parsed<T: std::str::FromStr<Err = String>>(row: &AnyRow, column: &str) -> anyhow::Result<T> {
    row.try_get::<String, _>(column)?
        .parse()
        .map_err(anyhow::Error::msg)
}

fn optional(row: &AnyRow, column: &str) -> anyhow::Result<Option<String>> {
    Ok(Some(row.try_get::<String, _>(column)?).filter(|text| !text.is_empty()))
}

/// JSON that another release wrote and this one cannot read is history lost, and must not stop the work.
fn json<T: DeserializeOwned + Default>(row: &AnyRow, column: &str) -> anyhow::Result<T> {
    Ok(serde_json::from_str(&row.try_get::<String, _>(column)?).unwrap_or_default())
}

/// PostgreSQL's text cannot hold NUL.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A pattern for `LOWER(column) LIKE … ESCAPE '!'` that finds the text anywhere.
fn containing(text: &str) -> String {
    format!(
        "%{}%",
        storable(text)
            .to_ascii_lowercase()
            .replace('!', "!!")
            .replace('%', "!%")
            .replace('_', "!_")
    )
}
