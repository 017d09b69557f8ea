//! The checkout that a configuration is worked out for.

use std::path::Path;

use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};
use crate::base::{text, threads};
use crate::config::TEMPLATE_SUFFIXES;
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
        let files = threads::map_files(&paths, |path| File::read(root, path.clone()));
        Self { root, files }
    }

    /// Whether any file that could be deployed holds an id or a lookup.
    pub fn uses_aws(&self) -> bool {
        self.files.iter().any(File::has_something_to_watch)
    }

    pub(super) fn file(&self, path: &RepoPath) -> Option<&File> {
        let found = self.files.binary_search_by(|file| file.path.cmp(path));
        self.files.get(found.ok()?)
    }

    /// Whether there is such a file, or a template that gives it.
    pub(super) fn has(&self, path: &str) -> bool {
        let suffixes = [""].into_iter().chain(TEMPLATE_SUFFIXES);
        let mut paths =
            suffixes.filter_map(|suffix| RepoPath::new(&format!("{path}{suffix}")).ok());
        paths.any(|path| self.file(&path).is_some())
    }

    /// The files in a folder, at any depth.
    pub(super) fn below(&self, folder: &str) -> &[File] {
        let inside = format!("{folder}/");
        let first = self
            .files
            .partition_point(|file| file.path.as_str() < inside.as_str());
        let rest = &self.files[first..];
        &rest[..rest.partition_point(|file| file.path.as_str().starts_with(&inside))]
    }

    /// The documents of a YAML file. One that cannot be read or parsed has none.
    pub(super) fn yaml(&self, path: &RepoPath) -> Vec<Node> {
        let text = self.text(path).unwrap_or_default();
        yaml::parse(path.as_str(), &text).unwrap_or_default()
    }

    /// A file's normalized text. A file that cannot be read is no error: it only tells nothing.
    pub(super) fn text(&self, path: &RepoPath) -> Option<String> {
        self.file(path)?;
        let text = text::read(&path.under(self.root), path.as_str()).ok()?;
        Some(text::normalize(&text).into_owned())
    }
}
