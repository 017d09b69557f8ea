//! A directory and a git tree, as one kind of thing that holds folders and files.

use super::foreign::ATTRIBUTES_FILE;
use super::helmfile;
use crate::base::patterns::Candidates;

/// How deep folders may be nested.
pub(super) const MAX_DEPTH: usize = 64;

/// Folders that tools fill and git never holds.
pub(super) const SKIPPED: [&str; 2] = [".git", ".terraform"];

/// What stands at a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entry {
    File,
    Folder,
    /// A symbolic link, a submodule or a device. It is never followed.
    Link,
}

/// Something that holds folders and files.
pub trait Folders {
    /// What it takes to open a folder or read a file: a path, or a git object.
    type Handle;

    /// What stands directly in a folder. Names that are not UTF-8 are left out.
    fn list(&self, folder: &Self::Handle) -> anyhow::Result<Vec<(String, Entry, Self::Handle)>>;

    /// At least those children of a folder that are candidates, or that may accompany them.
    fn list_candidates(
        &self,
        folder: &Self::Handle,
        _candidates: &Candidates,
    ) -> anyhow::Result<Vec<(String, Entry, Self::Handle)>> {
        self.list(folder)
    }

    /// A regular file's text, if it can be read.
    fn text(&self, file: &Self::Handle) -> Option<String>;
}

/// Whether a file of this name, in this folder, may say what the inputs beside it are.
pub(super) fn may_accompany(folder: &str, name: &str) -> bool {
    matches!(name, ".gomplateignore" | ATTRIBUTES_FILE | "Chart.yaml")
        || helmfile::is_its_name(folder, name)
}
