//! Renders Go and Tera templates, in a child process so that no template can hurt its caller.

mod child;
mod error;
mod files;
mod go;
mod job;
mod limits;
mod lookups;
mod supervisor;
mod tera;
#[cfg(test)]
pub mod tests;

pub use child::{CHILD_ARGUMENT, serve_child};
pub use job::{Job, Rendered, Scope};
pub use supervisor::{render, snippet};
