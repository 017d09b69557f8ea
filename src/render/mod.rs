//! Renders Go and Tera templates, in a child process so that no template can hurt its caller.

mod child;
mod fault;
mod files;
mod go;
mod limits;
mod lookups;
mod supervisor;
mod tera;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

pub use child::{CHILD_ARGUMENT, serve_child};
pub use supervisor::{render, snippet};

use crate::base::arn::Region;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::lookup::{self, Inventory};
use crate::workspace::{Gomplate, gomplate};

/// What a template knows about its environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub environment: String,
    pub account: String,
    pub region: Region,
    pub vars: serde_json::Map<String, serde_json::Value>,
}

/// A batch of templates for one environment.
#[derive(Clone, Copy, Serialize)]
pub struct Job<'a> {
    /// Not sent to the child, which runs in it.
    #[serde(skip)]
    pub root: &'a Path,
    /// The only files that templates may read.
    pub readable: &'a BTreeSet<RepoPath>,
    pub scope: &'a Scope,
    pub gomplate: &'a Gomplate,
    pub inventory: &'a Inventory,
    /// One that ends in `.tera` is Tera; any other is Go.
    pub templates: &'a [RepoPath],
}

/// A Tera template that stands in a setting. It has no lookups and no files.
#[derive(Serialize, Deserialize)]
struct Snippet {
    source: String,
    context: serde_json::Value,
}

/// What a child is started for.
#[derive(Serialize, Deserialize)]
enum Task<J> {
    Job(J),
    Snippet(Snippet),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Rendered {
    /// Holds placeholders, and must not be written, if any lookup missed.
    pub text: Result<String, Diagnostic>,
    /// Those made before an error too.
    pub lookups: Vec<lookup::Use>,
}
