//! Finds what would break after a merge. `docs/rules.md` describes each rule.
//!
//! An environment's files become [`documents`], whose Kubernetes objects make up a [`cluster`]. The
//! [`rules`] report findings in those, and [`place`] moves each to the line that a person would edit.

mod cluster;
mod document;
mod documents;
mod finding;
mod kubernetes;
mod live;
pub mod manual;
mod neighbours;
mod outputs;
mod place;
mod reader;
mod rules;
mod run;
pub mod sarif;
mod subject;
mod template_lines;
#[cfg(test)]
mod tests;

pub use finding::{Finding, Findings, Level};
pub use neighbours::Neighbours;
pub use reader::Reader;
pub use run::{proposal, revision};
pub use subject::Subject;
