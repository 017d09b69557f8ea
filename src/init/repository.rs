//! The clone that a configuration is worked out for.

use std::path::Path;

use crate::base::repo_path::RepoPath;
use crate::base::text;

/// A clone, and its files that matter here.
pub(super) struct Repository<'a> {
    pub root: &'a Path,
    pub files: Vec<RepoPath>,
}

impl Repository<'_> {
    /// A file's normalized text. A file that cannot be read is no error: it only tells nothing.
    pub fn read(&self, path: &RepoPath) -> Option<String> {
        let file = path.under(self.root);
        file.symlink_metadata()
            .ok()
            .filter(|found| found.is_file())?;
        Some(text::normalize(&text::read(&file, path.as_str()).ok()?).into_owned())
    }
}
