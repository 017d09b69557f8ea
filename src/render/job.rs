//! What the parent process sends to the renderer, and what comes back.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::base::arn::Region;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::lookup::{self, Inventory, Query};
use crate::workspace::gomplate::Gomplate;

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
    /// Texts that take the place of files on disk, because the same commit will change those.
    pub rewritten: &'a BTreeMap<RepoPath, String>,
    pub scope: &'a Scope,
    pub gomplate: &'a Gomplate,
    pub inventory: &'a Inventory,
    /// Lookups that give this value in place of the inventory's answer, to see what the output was before.
    pub assumed: &'a [(Query, String)],
    /// The templates to render. One that ends in `.tera` is Tera; any other is Go.
    pub templates: &'a [RepoPath],
}

/// A Tera template that stands in a setting. It has no lookups and no files.
#[derive(Serialize, Deserialize)]
pub struct Snippet {
    pub source: String,
    pub context: serde_json::Value,
}

/// What a child is started for.
#[derive(Serialize, Deserialize)]
pub enum Task<J> {
    Job(J),
    Snippet(Snippet),
}

/// The result of one template.
#[derive(Debug, Serialize, Deserialize)]
pub struct Rendered {
    /// The output. If any lookup missed, it holds placeholders and must not be written.
    pub text: Result<String, Diagnostic>,
    /// The lookups that it made, including those before an error.
    pub lookups: Vec<lookup::Use>,
}
