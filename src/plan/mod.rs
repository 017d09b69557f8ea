//! Works out what an environment's files should hold. It reads a directory and writes nothing.
//!
//! `links` replaces linked ids first. `targets` finds the files to look after. Each gets a `draft` from the answers at hand, again and again
//! until AWS has been asked everything. `builder` then turns the last drafts into the [`Plan`].

mod builder;
mod cause;
mod combine;
mod committed_ids;
mod draft;
mod format;
mod header;
mod ids;
pub mod links;
mod model;
mod outputs;
mod patches;
mod planner;
mod problems;
mod rehearsal;
mod rename;
mod repaired;
mod report;
mod skipped;
mod targets;
#[cfg(test)]
mod tests;
mod undone;
mod waiting;
mod words;

pub use header::{is_generated, is_header};
pub use ids::{repair_pasted, watch};
pub use model::{Change, FilePlan, Plan, Problem, Replacement, State};
pub use patches::{Role, role};
pub use planner::plan;
pub use rehearsal::rehearsal;
pub use rename::{name_for, stem};
pub use report::{FileReport, Report};
pub use undone::other_tool;
