//! The checkout that a configuration is worked out for.

use std::path::Path;

use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::workspace::layout::File;

/// A checkout, and what each of its regular files tells.
pub struct Repository<'a> {
    root: &'a Path,
    /// In the order of their paths.
    pub(super) files: Vec<File>,
}

impl<'a> Repository<'a> {
    /// Reads these regular files below `root`. No other file is ever opened, so no link leads outside.
    pub fn read(root: &'a Path, mut paths: Vec<RepoPath>) -> Self {
        paths.sort();
        let files = paths.into_iter().map(|path| File::read(root, path));
        Self {
            root,
            files: files.collect(),
        }
    }

    /// Whether any file that could be deployed holds an id or a lookup.
    pub fn uses_aws(&self) -> bool {
        self.files.iter().any(File::has_something_to_watch)
    }

    pub(super) fn file(&self, path: &RepoPath) -> Option<&File> {
        let found = self.files.binary_search_by(|file| file.path.cmp(path));
        self.files.get(found.ok()?)
    }

    /// A file's normalized text. A file that cannot be read is no error: it only tells nothing.
    pub(super) fn text(&self, path: &RepoPath) -> Option<String> {
        self.file(path)?;
        let text = text::read(&path.under(self.root), path.as_str()).ok()?;
        Some(text::normalize(&text).into_owned())
    }
}
