//! Puts what Helm and Kustomize produce, or a stream that the caller has rendered, among the documents.

mod builder;
mod output;
mod program;
mod revision;
mod stream;
pub(super) mod trace;

pub use builder::BuildAccess;
pub(super) use builder::{Builder, Side};
pub use stream::{Manifests, Stream};
