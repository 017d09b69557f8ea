//! What every query uses: statements with a deadline, and conversions to and from columns.

use std::time::Duration;

use anyhow::anyhow;
use serde::de::DeserializeOwned;
use sqlx::any::{AnyArguments, AnyRow};
use sqlx::query::Query;
use sqlx::{Any, Encode, Executor, Row, SqlSafeStr, Type};

/// The longest wait for any one answer from the database. GitHub waits ten seconds for a webhook.
pub(super) const DEADLINE: Duration = Duration::from_secs(8);

/// Makes a [`Statement`]. Nothing but constant text and placeholders ever becomes SQL.
macro_rules! sql {
    ($text:expr $(, $argument:expr)* $(,)?) => {
        $crate::store::sql::Statement::new($text)$(.bind($argument))*
    };
}
pub(super) use sql;

/// A query with its arguments. Every way to run it has a deadline.
pub(super) struct Statement(Query<'static, Any, AnyArguments>);

impl Statement {
    pub fn new(text: impl SqlSafeStr) -> Self {
        Self(sqlx::query(text))
    }

    pub fn bind<'t>(self, value: impl Encode<'t, Any> + Type<Any>) -> Self {
        Self(self.0.bind(value))
    }

    /// Runs the statement, and gives the number of rows that it changed.
    pub async fn execute(self, on: impl Executor<'_, Database = Any>) -> anyhow::Result<u64> {
        Ok(in_time(self.0.execute(on)).await?.rows_affected())
    }

    pub async fn fetch_all(
        self,
        on: impl Executor<'_, Database = Any>,
    ) -> anyhow::Result<Vec<AnyRow>> {
        in_time(self.0.fetch_all(on)).await
    }

    pub async fn fetch_one(self, on: impl Executor<'_, Database = Any>) -> anyhow::Result<AnyRow> {
        in_time(self.0.fetch_one(on)).await
    }

    pub async fn fetch_optional(
        self,
        on: impl Executor<'_, Database = Any>,
    ) -> anyhow::Result<Option<AnyRow>> {
        in_time(self.0.fetch_optional(on)).await
    }
}

/// Waits for the database until [`DEADLINE`].
pub(super) async fn in_time<T>(answer: impl Future<Output = sqlx::Result<T>>) -> anyhow::Result<T> {
    match tokio::time::timeout(DEADLINE, answer).await {
        Ok(answer) => Ok(answer?),
        Err(_) => Err(anyhow!(
            "the database gave no answer within {} s",
            DEADLINE.as_secs()
        )),
    }
}

/// `$1, $2` for `count` arguments that follow `before` others.
pub(super) fn placeholders(before: usize, count: usize) -> String {
    (1..=count)
        .map(|number| format!("${}", before + number))
        .collect::<Vec<_>>()
        .join(", ")
}

/// The present time as the tables hold it, in milliseconds since 1970.
pub(super) fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

pub(super) fn millis(duration: Duration) -> i64 {
    i64::try_from(duration.as_millis()).unwrap_or(i64::MAX / 4)
}

/// Reads a time. Zero stands for none.
pub(super) fn time(row: &AnyRow, column: &str) -> anyhow::Result<Option<jiff::Timestamp>> {
    let millisecond: i64 = row.try_get(column)?;
    Ok((millisecond != 0)
        .then(|| jiff::Timestamp::from_millisecond(millisecond))
        .transpose()?)
}

/// Reads a typed name.
pub(super) fn parsed<T: std::str::FromStr<Err = String>>(
    row: &AnyRow,
    column: &str,
) -> anyhow::Result<T> {
    row.try_get::<String, _>(column)?
        .parse()
        .map_err(anyhow::Error::msg)
}

/// Reads text. Empty text stands for none.
pub(super) fn optional(row: &AnyRow, column: &str) -> anyhow::Result<Option<String>> {
    Ok(Some(row.try_get::<String, _>(column)?).filter(|text| !text.is_empty()))
}

/// Reads JSON. What another release wrote and this one cannot read gives the default, because lost
/// history must not stop the work.
pub(super) fn json<T: DeserializeOwned + Default>(row: &AnyRow, column: &str) -> anyhow::Result<T> {
    Ok(serde_json::from_str(&row.try_get::<String, _>(column)?).unwrap_or_default())
}

/// Reads JSON that may be absent. What cannot be read counts as absent.
pub(super) fn optional_json<T: DeserializeOwned>(
    row: &AnyRow,
    column: &str,
) -> anyhow::Result<Option<T>> {
    Ok(serde_json::from_str(&row.try_get::<String, _>(column)?).ok())
}

/// Makes any text fit for a column: PostgreSQL's text cannot hold NUL.
pub(super) fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}

/// A pattern for `LOWER(column) LIKE … ESCAPE '!'` that finds the text anywhere.
pub(super) fn containing(text: &str) -> String {
    format!(
        "%{}%",
        storable(text)
            .to_ascii_lowercase()
            .replace('!', "!!")
            .replace('%', "!%")
            .replace('_', "!_")
    )
}
