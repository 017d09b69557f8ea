//! Files that no environment owns, and that therefore nothing keeps true.

use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::{self, RepoPath};
use crate::base::text;
use crate::config::Config;
use crate::marker::{self, Document, Marked};

/// One warning for each such YAML or tfvars file that has a marker or an id.
pub fn strays(root: &Path, config: &Config) -> Vec<Diagnostic> {
    let stray = |path: RepoPath| {
        let text = text::read(&path.under(root), path.as_str()).ok()?;
        if !marker::mentioned(&text) && crate::lookup::tokens(&text).next().is_none() {
            return None;
        }
        if config
            .environments()
            .any(|environment| environment.owns(path.as_str()))
        {
            return None;
        }
        let marked = Marked::read(Document::parse(&path, text).ok()?, &str::to_owned);
        let ids = marked
            .document
            .tokens()
            .filter(|token| !token.shape.is_hash())
            .count();
        let message = match ids {
            _ if !marked.is_empty() => {
                "no environment owns this file, so its markers do nothing".to_owned()
            }
            0 => return None,
            _ => format!(
                "no environment owns this file, which holds {}",
                text::count(ids, "id")
            ),
        };
        Some(Diagnostic::new(&path, message).fix("add it to an environment's `path`"))
    };
    let files = repo_path::visible_files(root)
        .filter(|path| marker::EXTENSIONS.contains(&path.extension()));
    files.filter_map(stray).collect()
}
