//! Connects, and brings the tables up to date.

use std::fs::{self, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, anyhow};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use secrecy::{ExposeSecret, SecretString};
use sqlx::any::AnyPoolOptions;
use sqlx::migrate::{MigrateError, Migration, MigrationType, Migrator};
use sqlx::{AnyPool, SqlSafeStr};

use super::Store;
use crate::base::failure::NeedsPerson;

/// GitHub waits ten seconds for a webhook's answer.
const PATIENCE: Duration = Duration::from_secs(8);

/// FULL, because a webhook that was acknowledged must outlive a power cut.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

/// Each with its text for SQLite and for PostgreSQL. A released one never changes.
pub(super) const MIGRATIONS: [(i64, [&str; 2]); 1] = [(
    20261225000000,
    [
        include_str!("../../migrations/sqlite/20261225000000_start.sql"),
        include_str!("../../migrations/postgres/20261225000000_start.sql"),
    ],
)];

impl Store {
    /// SQLite in `data_dir`, unless there is a `database`.
    pub async fn open(data_dir: &Path, database: Option<&SecretString>) -> anyhow::Result<Self> {
        let lock = lock(data_dir)?;
        let store = Self {
            _lock: Some(Arc::new(lock)),
            ..Self::connect(data_dir, database).await?
        };
        store.migrate(database.is_some(), MIGRATIONS.len()).await?;
        if database.is_none() {
            // The lock proves that whoever holds these leases has died.
            super::sql!("UPDATE jobs SET lease = '', lease_until = 0")
                .execute(&store.writer)
                .await?;
        }
        Ok(store)
    }

    /// Proves that the database answers, beside a running server and without changing its tables.
    pub async fn probe(data_dir: &Path, database: Option<&SecretString>) -> anyhow::Result<()> {
        create(data_dir)?;
        tempfile::tempfile_in(data_dir)
            .with_context(|| format!("cannot write in {}", data_dir.display()))?;
        Self::connect(data_dir, database).await?.close().await;
        Ok(())
    }

    pub(super) async fn connect(
        data_dir: &Path,
        database: Option<&SecretString>,
    ) -> anyhow::Result<Self> {
        sqlx::any::install_default_drivers();
        let (writer, reader) = match database.map(ExposeSecret::expose_secret) {
            Some(url)
                if ["postgres://", "postgresql://"]
                    .iter()
                    .any(|scheme| url.starts_with(scheme)) =>
            {
                let pool = AnyPoolOptions::new()
                    .max_connections(8)
                    .acquire_timeout(PATIENCE)
                    .connect(url)
                    .await;
                let pool = pool.map_err(|error| match error {
                    // Its text may quote the URL.
                    sqlx::Error::Configuration(_) => anyhow!(
                        "`database` is not a valid PostgreSQL URL; percent-encode its password"
                    ),
                    sqlx::Error::PoolTimedOut => {
                        anyhow!("PostgreSQL does not answer; check the host and port in `database`")
                    }
                    error => anyhow!("cannot connect to PostgreSQL: {error}"),
                })?;
                (pool.clone(), pool)
            }
            Some(_) => {
                return Err(NeedsPerson::new(
                    "`database` is not a PostgreSQL URL",
                    "start it with postgres://, or unset it to use SQLite",
                )
                .into());
            }
            None => (sqlite(data_dir, 1).await?, sqlite(data_dir, 3).await?),
        };
        Ok(Self {
            writer,
            reader,
            turns: Arc::new(tokio::sync::Semaphore::new(if database.is_some() {
                4
            } else {
                1
            })),
            _lock: None,
        })
    }

    /// Applies the first `count` migrations.
    pub(super) async fn migrate(&self, postgres: bool, count: usize) -> anyhow::Result<()> {
        let migrations = MIGRATIONS.into_iter().take(count).map(|(version, texts)| {
            Migration::new(
                version,
                "".into(),
                MigrationType::Simple,
                texts[usize::from(postgres)].into_sql_str(),
                false,
            )
        });
        Migrator::with_migrations(migrations.collect())
            .run(&self.writer)
            .await
            .map_err(|error| match error {
                MigrateError::VersionMissing(_) => NeedsPerson::new(
                    "a newer arnsync has used this database",
                    "run that version, or start with an empty database, which loses only history",
                )
                .into(),
                error => anyhow!("cannot prepare the database: {error}"),
            })
    }
}

async fn sqlite(data_dir: &Path, connections: u32) -> anyhow::Result<AnyPool> {
    let file = std::path::absolute(data_dir.join("arnsync.db"))?;
    let segments: Vec<String> = file
        .to_string_lossy()
        .split('/')
        .map(|segment| utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string())
        .collect();
    let options = AnyPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(PATIENCE)
        .test_before_acquire(false)
        .after_connect(|connection, _| {
            Box::pin(async { sqlx::raw_sql(PRAGMAS).execute(connection).await.map(drop) })
        });
    let pool = options
        .connect(&format!("sqlite://{}?mode=rwc", segments.join("/")))
        .await;
    pool.map_err(|error| {
        NeedsPerson::new(
            format!("cannot open {}: {error}", file.display()),
            "check its permissions; if it is damaged, remove it, which loses only history",
        )
        .into()
    })
}

fn create(data_dir: &Path) -> anyhow::Result<()> {
    let made = fs::DirBuilder::new()
        .recursive(true)
        .mode(0o700)
        .create(data_dir);
    made.map_err(|error| {
        NeedsPerson::new(
            format!("cannot create {}: {error}", data_dir.display()),
            "set `dataDir` to a folder that this user may write",
        )
        .into()
    })
}

fn lock(data_dir: &Path) -> anyhow::Result<File> {
    create(data_dir)?;
    let file = File::create(data_dir.join("lock"))
        .with_context(|| format!("cannot write in {}", data_dir.display()))?;
    match file.try_lock() {
        Err(fs::TryLockError::WouldBlock) => Err(NeedsPerson::new(
            format!("another server is using {}", data_dir.display()),
            "give each replica a `dataDir` of its own",
        )
        .into()),
        locked => Ok(locked.map(|()| file)?),
    }
}
