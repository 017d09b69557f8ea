//! Links: ids that are tied to a lookup once, in `.arnsync/<environment>.yaml`, and kept true in every file.
//!
//! Links are planned before templates and markers, which then work on the rewritten text. So an id that
//! stands in a template or a datasource reaches its outputs in the same commit.

mod file;
mod places;
mod resolve;
mod rewrite;
#[cfg(test)]
mod tests;

pub use file::{Links, append};
pub(super) use resolve::Repair;
pub(super) use rewrite::plan;
