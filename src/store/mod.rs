//! The queue and the history, in SQLite or PostgreSQL through one set of queries. Git is the record:
//! losing all of this loses only history.

mod alerts;
mod database;
mod discovery;
mod dispatches;
mod environments;
mod id_places;
mod id_text;
mod ids;
mod job;
mod onboardings;
mod open;
mod queue;
mod replacements;
mod reports;
mod repositories;
mod runs;
mod sessions;
mod sql;
#[cfg(test)]
mod tests;
mod visible;
mod waiting;

pub use alerts::ClaimedAlert;
pub use database::{Batch, Store};
pub use discovery::{LastOutcome, RepositorySummary, Ungranted};
pub use dispatches::{Dispatch, DispatchId, DispatchState, NewDispatch};
pub use environments::{ConfiguredEnvironment, EnvironmentFilter, EnvironmentRow, StatusCounts};
pub use id_places::{IdCounts, IdPlace, places};
pub use id_text::{MAX_SEARCH_BYTES, SearchText};
pub use ids::{FoundId, IdCursor, IdFilter, NotSearched};
pub use job::{Claim, Completion, Job, JobKind, Lease, NextRun, Reason, Request, Task};
pub use queue::LastRun;
pub use replacements::RecordedReplacement;
pub use reports::StoredReport;
pub use repositories::StoredRepository;
pub use runs::{RunFilter, RunRow};
pub use sessions::{Access, SessionId, StoredSession};
pub use waiting::WaitingJobs;
