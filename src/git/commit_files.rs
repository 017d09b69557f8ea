//! Finds many paths in one commit.

use std::cell::RefCell;
use std::collections::HashMap;

use git2::{ObjectType, Repository, TreeEntry};

use super::cache::Cache;
use crate::base::names::CommitId;
use crate::base::text;

/// A commit's files. It keeps each folder that it has opened, since libgit2 would parse a large one anew
/// for each path.
pub(super) struct CommitFiles<'a> {
    repository: &'a Repository,
    /// By their paths, starting with `""`. `None` if there is no such folder.
    folders: RefCell<HashMap<String, Option<git2::Tree<'a>>>>,
}

impl Cache<'_> {
    pub(super) fn files_of(&self, commit: &CommitId) -> anyhow::Result<CommitFiles<'_>> {
        let root = self.repository.find_tree(self.tree(commit)?.0)?;
        Ok(CommitFiles {
            repository: &self.repository,
            folders: RefCell::new([(String::new(), Some(root))].into()),
        })
    }
}

impl CommitFiles<'_> {
    /// What stands at a path.
    pub fn entry(&self, path: &str) -> Result<Option<TreeEntry<'static>>, git2::Error> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if !self.folders.borrow().contains_key(folder) {
            let entry = self.entry(folder)?;
            let entry = entry.filter(|entry| entry.kind() == Some(ObjectType::Tree));
            let tree = entry.map(|entry| self.repository.find_tree(entry.id()));
            let tree = tree.transpose()?;
            self.folders.borrow_mut().insert(folder.to_owned(), tree);
        }
        let folders = self.folders.borrow();
        let tree = folders.get(folder).and_then(Option::as_ref);
        Ok(tree.and_then(|tree| Some(tree.get_name(name)?.to_owned())))
    }

    /// Reads a regular file's text, and whether it is executable.
    pub fn read(&self, path: &str) -> anyhow::Result<Option<(String, bool)>> {
        let entry = self.entry(path)?;
        let Some(entry) = entry.filter(|entry| entry.filemode() & 0o170_000 == 0o100_000) else {
            return Ok(None);
        };
        if self.repository.odb()?.read_header(entry.id())?.0 > text::MAX_FILE_BYTES {
            return Err(text::too_large(path).into());
        }
        let bytes = self.repository.find_blob(entry.id())?.content().to_vec();
        let is_executable = entry.filemode() & 0o100 != 0;
        Ok(Some((text::decode(bytes, path)?, is_executable)))
    }
}
