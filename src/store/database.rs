//! The handles that the other files of the store add their queries to.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use sqlx::{Any, AnyPool, Transaction};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::sql::{in_time, sql};
use super::visible::Visible;
use crate::base::names::RepoId;

/// The open database. It is cheap to clone.
#[derive(Clone)]
pub struct Store {
    /// SQLite has one connection here, so that writers queue in order and never meet a lock.
    pub(super) writer: AnyPool,
    pub(super) reader: AnyPool,
    /// Runs line up here and not at the writer, so that a webhook never waits behind more than one
    /// of them.
    pub(super) turns: Arc<Semaphore>,
    /// `None` with PostgreSQL.
    pub(super) file: Option<Arc<SqliteFile>>,
    /// The repositories that its lists, searches and counts cover.
    pub(super) visible: Visible,
    /// Keeps a second server out of the data folder.
    pub(super) _lock: Option<Arc<std::fs::File>>,
}

/// The file that SQLite opened. SQLite goes on writing to it after it is deleted, and says nothing.
pub(super) struct SqliteFile {
    path: PathBuf,
    inode: u64,
}

impl SqliteFile {
    pub fn at(path: PathBuf) -> std::io::Result<Self> {
        let inode = path.metadata()?.ino();
        Ok(Self { path, inode })
    }
}

/// Writes that take effect together, at [`Batch::commit`].
pub struct Batch {
    pub(super) transaction: Transaction<'static, Any>,
    _turn: Option<OwnedSemaphorePermit>,
}

impl Store {
    /// The same database as one person sees it: lists, searches and counts leave the other repositories out.
    /// Dispatches and `environment_names` do not.
    pub fn limited_to(&self, repositories: &BTreeSet<RepoId>) -> Self {
        Self {
            visible: Visible::Only(Arc::new(repositories.clone())),
            ..self.clone()
        }
    }

    /// Starts a batch that a request is waiting for.
    pub async fn begin(&self) -> anyhow::Result<Batch> {
        Ok(Batch {
            transaction: in_time(self.writer.begin()).await?,
            _turn: None,
        })
    }

    /// Starts a batch that no request is waiting for, behind the others of its sort.
    pub async fn begin_in_turn(&self) -> anyhow::Result<Batch> {
        let turn = self.turns.clone().acquire_owned().await?;
        Ok(Batch {
            _turn: Some(turn),
            ..self.begin().await?
        })
    }

    /// Whether SQLite's file was deleted or replaced, so that what is stored now would be lost.
    pub fn file_is_gone(&self) -> bool {
        self.file.as_ref().is_some_and(|file| {
            let inode = file.path.metadata().map(|found| found.ino());
            inode.ok() != Some(file.inode)
        })
    }

    /// Proves that the database answers.
    pub async fn ping(&self) -> anyhow::Result<()> {
        sql!("SELECT 1 FROM jobs LIMIT 1")
            .fetch_optional(&self.reader)
            .await?;
        Ok(())
    }

    /// Closes the connections, as far as that goes within two seconds.
    pub async fn close(&self) {
        let closed = async { tokio::join!(self.reader.close(), self.writer.close()) };
        let _ = tokio::time::timeout(Duration::from_secs(2), closed).await;
    }
}

impl Batch {
    pub async fn commit(self) -> anyhow::Result<()> {
        in_time(self.transaction.commit()).await
    }
}
