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
use sqlx::{AnyConnection, AnyPool, Connection, SqlSafeStr};
use tokio::sync::Semaphore;

use super::database::{SqliteFile, Store};
use super::sql::{DEADLINE, in_time, sql};
use super::visible::Visible;
use crate::base::failure::NeedsPerson;

/// How long a PostgreSQL connection has to prove that it is alive, before another is tried.
const PING_DEADLINE: Duration = Duration::from_secs(2);
/// How long migrations may take, with the wait for another replica's.
const MIGRATION_DEADLINE: Duration = Duration::from_secs(300);

/// PostgreSQL itself must give up on a client that gave up on it. Otherwise the locks of a replica
/// that was cut off would stop the others.
const POSTGRES_TIMEOUTS: &str =
    "SET statement_timeout = '10s'; SET idle_in_transaction_session_timeout = '30s'";

/// FULL, because a webhook that was acknowledged must outlive a power cut.
const PRAGMAS: &str =
    "PRAGMA busy_timeout = 5000; PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";

/// One change of the tables, in each database's words. A released one never changes.
pub(super) struct SchemaChange {
    version: i64,
    sqlite: &'static str,
    postgres: &'static str,
}

pub(super) const MIGRATIONS: [SchemaChange; 5] = [
    SchemaChange {
        version: 20261225000000,
        sqlite: include_str!("../../migrations/sqlite/20261225000000_start.sql"),
        postgres: include_str!("../../migrations/postgres/20261225000000_start.sql"),
    },
    SchemaChange {
        version: 20261226000000,
        sqlite: include_str!("../../migrations/sqlite/20261226000000_id_index.sql"),
        postgres: include_str!("../../migrations/postgres/20261226000000_id_index.sql"),
    },
    SchemaChange {
        version: 20261227000000,
        sqlite: include_str!("../../migrations/sqlite/20261227000000_discovery.sql"),
        postgres: include_str!("../../migrations/postgres/20261227000000_discovery.sql"),
    },
    SchemaChange {
        version: 20261229000000,
        sqlite: include_str!("../../migrations/sqlite/20261229000000_refresh.sql"),
        postgres: include_str!("../../migrations/postgres/20261229000000_refresh.sql"),
    },
    SchemaChange {
        version: 20261230000000,
        sqlite: include_str!("../../migrations/sqlite/20261230000000_team.sql"),
        postgres: include_str!("../../migrations/postgres/20261230000000_team.sql"),
    },
];

/// Which database a server uses.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Backend {
    Sqlite,
    Postgres,
}

impl Backend {
    pub fn of(database: Option<&SecretString>) -> Self {
        match database {
            Some(_) => Self::Postgres,
            None => Self::Sqlite,
        }
    }
}

impl Store {
    /// Opens the server's database and migrates it. That is PostgreSQL if there is a `database`,
    /// and otherwise SQLite in `data_dir`.
    pub async fn open(data_dir: &Path, database: Option<&SecretString>) -> anyhow::Result<Self> {
        let lock = lock(data_dir)?;
        let store = Self {
            _lock: Some(Arc::new(lock)),
            ..Self::connect(data_dir, database).await?
        };
        let backend = Backend::of(database);
        tokio::time::timeout(MIGRATION_DEADLINE, store.migrate(backend, &MIGRATIONS))
            .await
            .context("cannot prepare the database in time")??;
        if backend == Backend::Sqlite {
            // The lock proves that whoever holds these leases has died.
            sql!("UPDATE jobs SET lease = '', lease_until = 0")
                .execute(&store.writer)
                .await?;
        }
        Ok(store)
    }

    /// Proves that the database answers, beside a running server and without changing its tables.
    pub async fn probe(data_dir: &Path, database: Option<&SecretString>) -> anyhow::Result<()> {
        create_data_dir(data_dir)?;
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
        if let Some(url) = database {
            let pool = postgres(url.expose_secret()).await?;
            return Ok(Self {
                writer: pool.clone(),
                reader: pool,
                turns: Arc::new(Semaphore::new(4)),
                file: None,
                visible: Visible::All,
                _lock: None,
            });
        }
        let file = std::path::absolute(data_dir.join("arnsync.db"))?;
        Ok(Self {
            writer: sqlite(&file, 1).await?,
            reader: sqlite(&file, 3).await?,
            turns: Arc::new(Semaphore::new(1)),
            file: Some(Arc::new(SqliteFile::at(file)?)),
            visible: Visible::All,
            _lock: None,
        })
    }

    /// Applies those of the changes that the database lacks.
    pub(super) async fn migrate(
        &self,
        backend: Backend,
        changes: &[SchemaChange],
    ) -> anyhow::Result<()> {
        let migrations = changes.iter().map(|change| {
            let text = match backend {
                Backend::Sqlite => change.sqlite,
                Backend::Postgres => change.postgres,
            };
            Migration::new(
                change.version,
                "".into(),
                MigrationType::Simple,
                text.into_sql_str(),
                false,
            )
        });
        let mut connection = in_time(self.writer.acquire()).await?;
        if backend == Backend::Postgres {
            connection.close_on_drop();
            sql!("SET statement_timeout = 0")
                .execute(&mut *connection)
                .await?;
        }
        Migrator::with_migrations(migrations.collect())
            .run(&mut *connection)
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

async fn postgres(url: &str) -> anyhow::Result<AnyPool> {
    if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
        return Err(NeedsPerson::new(
            "`database` is not a PostgreSQL URL",
            "start it with postgres://, or unset it to use SQLite",
        )
        .into());
    }
    // The pool's own tests of a connection have no deadline, so silent ones would fill it for ever.
    let options = AnyPoolOptions::new()
        .max_connections(8)
        .acquire_timeout(DEADLINE)
        .test_before_acquire(false)
        .before_acquire(|connection, _| Box::pin(still_answers(connection)))
        .after_release(|connection, _| Box::pin(still_answers(connection)))
        .after_connect(|connection, _| {
            Box::pin(async {
                sqlx::raw_sql(POSTGRES_TIMEOUTS)
                    .execute(connection)
                    .await
                    .map(drop)
            })
        });
    options.connect(url).await.map_err(|error| match error {
        // Its text may quote the URL.
        sqlx::Error::Configuration(_) => {
            anyhow!("`database` is not a valid PostgreSQL URL; percent-encode its password")
        }
        sqlx::Error::PoolTimedOut => {
            anyhow!("PostgreSQL does not answer; check the host and port in `database`")
        }
        error => anyhow!("cannot connect to PostgreSQL: {error}"),
    })
}

/// Tells the pool whether to keep a connection. A silent one gives an error and not `false`, because
/// only then does the pool drop it without waiting for a goodbye.
async fn still_answers(connection: &mut AnyConnection) -> sqlx::Result<bool> {
    let answer = tokio::time::timeout(PING_DEADLINE, connection.ping()).await;
    answer.map_err(std::io::Error::from)?.map(|()| true)
}

async fn sqlite(file: &Path, connections: u32) -> anyhow::Result<AnyPool> {
    let segments: Vec<String> = file
        .to_string_lossy()
        .split('/')
        .map(|segment| utf8_percent_encode(segment, NON_ALPHANUMERIC).to_string())
        .collect();
    let options = AnyPoolOptions::new()
        .max_connections(connections)
        // Connections stay open, so that a deleted file is never created again without its tables.
        .idle_timeout(None)
        .max_lifetime(None)
        .acquire_timeout(DEADLINE)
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

fn create_data_dir(data_dir: &Path) -> anyhow::Result<()> {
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

/// Takes the data folder for this process, for as long as the file stays open.
fn lock(data_dir: &Path) -> anyhow::Result<File> {
    create_data_dir(data_dir)?;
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
