//! Files that no environment owns, and that therefore nothing watches or keeps true.

use std::path::Path;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::Config;
use crate::marker::{self, Document, Marked};
use crate::workspace::{FileIds, MARKED_EXTENSIONS, files_in_clone};

/// One warning for each such YAML or tfvars file that has a marker or an id.
pub fn strays(root: &Path, config: &Config) -> Vec<Diagnostic> {
    let files = match files_in_clone(root) {
        Ok(files) => files,
        Err(too_many) => return vec![too_many],
    };
    let is_hidden = |path: &RepoPath| path.as_str().split('/').any(|name| name.starts_with('.'));
    files
        .into_iter()
        .filter(|path| !is_hidden(path))
        .filter(|path| MARKED_EXTENSIONS.contains(&path.extension()))
        .filter(|path| !config.covers(path.as_str()))
        .filter_map(|path| stray(root, &path))
        .collect()
}

fn stray(root: &Path, path: &RepoPath) -> Option<Diagnostic> {
    let text = text::read(&path.under(root), path.as_str()).ok()?;
    let ids = FileIds::scan(path, &text, None).ids.len();
    let has_markers = marker::mentioned(&text)
        && Document::parse(path, text)
            .is_ok_and(|document| !Marked::read(document, &str::to_owned).is_empty());
    let message = match ids {
        _ if has_markers => "no environment owns this file, so its markers do nothing".to_owned(),
        0 => return None,
        _ => format!(
            "no environment owns this file, which holds {}",
            text::count(ids, "id")
        ),
    };
    let fix = "add it to an environment's `path`, or to `sharedPaths`";
    Some(Diagnostic::new(path, message).fix(fix))
}
