//! Finds what would break after a merge. `docs/rules.md` describes each rule.
//!
//! An environment's files become [`documents`], to which [`builds`] adds what Helm and Kustomize make of them.
//! Their Kubernetes objects make up a [`cluster`]. The [`rules`] report findings in those, and [`place`] moves
//! each to the line that a person would edit.

mod builds;
mod cluster;
mod document;
mod documents;
mod finding;
mod kubernetes;
mod live;
mod looked_up;
pub mod manual;
mod neighbours;
mod outputs;
mod place;
mod reader;
mod rehearse;
mod remedy;
mod rollout;
mod rules;
mod run;
pub mod sarif;
mod subject;
mod template_lines;
#[cfg(test)]
mod tests;

pub use builds::{BuildAccess, Manifests, Stream};
pub use finding::{Finding, Findings, Level};
pub use neighbours::Neighbours;
pub use reader::Reader;
pub use rehearse::rehearse;
pub use rollout::{Rollout, is_refused_update};
pub use run::{CheckedProposal, proposal, revision};
pub use subject::Subject;
