//! What a run hands back to be stored.

use crate::flow::Memory;
use crate::store::{Claim, NextRun, StoredRepository};

/// The repository that a job is about, or the reason why it must be left alone.
pub type Workable = Result<StoredRepository, String>;

/// How a job's run ended. `T` is what it has to store beside its own row in the queue.
pub struct RunResult<T> {
    pub error: Option<anyhow::Error>,
    /// When to run again if there was no error.
    pub next: NextRun,
    /// A fingerprint of what the run read.
    pub seen: String,
    pub memory: Memory,
    pub changes: Option<T>,
}

impl<T> RunResult<T> {
    pub fn new(next: NextRun, changes: Option<T>) -> Self {
        Self {
            error: None,
            next,
            seen: String::new(),
            memory: Memory::default(),
            changes,
        }
    }

    /// The result of a job that needs no further run and has nothing to store.
    pub fn finished() -> Self {
        Self::new(NextRun::Never, None)
    }

    pub fn failed(error: anyhow::Error) -> Self {
        Self {
            error: Some(error),
            ..Self::finished()
        }
    }

    pub fn map<U>(self, wrap: impl FnOnce(T) -> U) -> RunResult<U> {
        RunResult {
            error: self.error,
            next: self.next,
            seen: self.seen,
            memory: self.memory,
            changes: self.changes.map(wrap),
        }
    }
}

/// What the job's last run left for this one. After a run that was cut off, it is not trusted.
pub fn memory_of(claim: &Claim) -> Memory {
    let mut memory: Memory = serde_json::from_str(&claim.memory).unwrap_or_default();
    if claim.interrupted {
        memory.forget_checks();
    }
    memory
}
