//! Three-way merges of a branch's changes into its base.

use std::collections::HashMap;

use git2::build::TreeUpdateBuilder;
use git2::{DiffFile, DiffOptions, FileFavor, FileMode, MergeFileInput, MergeFileOptions, Oid};

use super::cache::Cache;
use super::changes::{Edit, Tree};
use super::commit_files::CommitFiles;
use super::ids::commit_id;
use crate::base::names::CommitId;
use crate::base::repo_path::RepoPath;
use crate::base::text;

/// The three commits that a merge looks at.
#[derive(Clone, Copy)]
pub struct MergeSides<'a> {
    /// Where the branch left the base.
    pub fork: &'a CommitId,
    pub head: &'a CommitId,
    pub base: &'a CommitId,
}

impl Cache<'_> {
    /// Prepares to carry a branch's changes over to its base, file by file.
    pub fn carrier(&self, sides: MergeSides) -> anyhow::Result<Carrier<'_>> {
        Ok(Carrier {
            fork: self.files_of(sides.fork)?,
            head: self.files_of(sides.head)?,
            base: self.files_of(sides.base)?,
        })
    }

    /// Builds the tree that `base` becomes when it takes what `head` changed since `fork`.
    ///
    /// Only the changed files are read. Returns `None` on a conflict.
    pub fn transplant(
        &self,
        MergeSides { fork, head, base }: MergeSides,
    ) -> anyhow::Result<Option<Tree>> {
        if fork == base {
            return self.tree(head).map(Some);
        }
        let tree_of = |commit| anyhow::Ok(self.repository.find_tree(self.tree(commit)?.0)?);
        let base_tree = tree_of(base)?;
        let changed_since_fork = |tree: &git2::Tree| {
            let mut options = DiffOptions::new();
            options.include_typechange(true);
            anyhow::Ok(self.repository.diff_tree_to_tree(
                Some(&tree_of(fork)?),
                Some(tree),
                Some(&mut options),
            )?)
        };
        let in_base = changed_since_fork(&base_tree)?;
        let in_base: HashMap<_, _> = in_base
            .deltas()
            .map(|delta| (delta.new_file().path_bytes(), delta.new_file()))
            .collect();

        let mut update = TreeUpdateBuilder::new();
        for delta in changed_since_fork(&tree_of(head)?)?.deltas() {
            let ancestor = delta.old_file();
            let proposed = delta.new_file();
            let path = proposed.path_bytes().unwrap_or_default();
            match in_base.get(&Some(path)) {
                None if proposed.id().is_zero() => update.remove(path),
                None => update.upsert(path, proposed.id(), proposed.mode()),
                Some(current)
                    if (current.id(), current.mode()) == (proposed.id(), proposed.mode()) =>
                {
                    continue;
                }
                Some(current) => {
                    let Some(blob) = self.merge_blobs(&ancestor, current, &proposed)? else {
                        return Ok(None);
                    };
                    let keeps_mode = proposed.mode() == ancestor.mode();
                    update.upsert(
                        path,
                        blob,
                        if keeps_mode {
                            current.mode()
                        } else {
                            proposed.mode()
                        },
                    )
                }
            };
        }
        match update.create_updated(&self.repository, &base_tree) {
            // One side has a file where the other has a folder.
            Err(error) if error.class() == git2::ErrorClass::Tree => Ok(None),
            tree => Ok(Some(Tree(tree?))),
        }
    }

    /// Merges three versions of a text file. Returns `None` on a conflict, or if one is no such file.
    fn merge_blobs(
        &self,
        ancestor: &DiffFile,
        ours: &DiffFile,
        theirs: &DiffFile,
    ) -> anyhow::Result<Option<Oid>> {
        let read = |file: &DiffFile| {
            let is_file = matches!(file.mode(), FileMode::Blob | FileMode::BlobExecutable);
            if !is_file || self.repository.odb()?.read_header(file.id())?.0 > text::MAX_FILE_BYTES {
                return anyhow::Ok(None);
            }
            let blob = self.repository.find_blob(file.id())?;
            Ok(String::from_utf8(blob.content().to_vec()).ok())
        };
        let (Some(ancestor), Some(ours), Some(theirs)) =
            (read(ancestor)?, read(ours)?, read(theirs)?)
        else {
            return Ok(None);
        };
        let merged = merge(&ancestor, &ours, &theirs, FileFavor::Normal)?;
        Ok(merged
            .map(|text| self.repository.blob(text.as_bytes()))
            .transpose()?)
    }

    /// Makes a local commit of the merged files. Returns `None` on a conflict.
    pub fn merged(
        &self,
        fork: &CommitId,
        base: &CommitId,
        head: &CommitId,
    ) -> anyhow::Result<Option<CommitId>> {
        if fork == base {
            return Ok(Some(head.clone()));
        }
        let tree = |commit| anyhow::Ok(self.repository.find_tree(self.tree(commit)?.0)?);
        let mut index =
            self.repository
                .merge_trees(&tree(fork)?, &tree(base)?, &tree(head)?, None)?;
        if index.has_conflicts() {
            return Ok(None);
        }
        commit_id(self.bare_commit(index.write_tree_to(&self.repository)?)?).map(Some)
    }
}

/// The files of the three commits that a merge looks at.
pub struct Carrier<'a> {
    fork: CommitFiles<'a>,
    head: CommitFiles<'a>,
    base: CommitFiles<'a>,
}

impl Carrier<'_> {
    /// Lays what `head` did to a file since `fork` over `edit`, or else over the base's text.
    ///
    /// Where they collide, the newer text wins. Returns `edit` unchanged if the change cannot be carried,
    /// and `None` if the base's file cannot be read.
    pub fn carry(&self, path: &RepoPath, edit: Option<&Edit>) -> anyhow::Result<Option<Edit>> {
        let [ancestor, proposed, current] =
            [&self.fork, &self.head, &self.base].map(|files| files.read(path.as_str()));
        // The plan reports a file that can no longer be read.
        let (ancestor, proposed, Ok(current)) = (ancestor?, proposed?, current) else {
            return Ok(None);
        };
        let newer = edit
            .and_then(|edit| edit.text.as_ref())
            .or(current.as_ref().map(|(text, _)| text));
        let (text, executable) = match (ancestor, proposed, newer) {
            (Some((ancestor, _)), Some((proposed, executable)), Some(newer)) => {
                let merged = merge(&ancestor, newer, &proposed, FileFavor::Ours)?;
                (Some(merged.unwrap_or_else(|| newer.clone())), executable)
            }
            (None, Some((proposed, executable)), None) => (Some(proposed), executable),
            (Some((ancestor, _)), None, Some(newer)) if ancestor == *newer => (None, false),
            _ => return Ok(edit.cloned()),
        };
        Ok(Some(Edit {
            path: path.clone(),
            text,
            executable,
        }))
    }
}

/// Merges three texts. Returns `None` on a conflict that `favor` does not settle.
fn merge(
    ancestor: &str,
    ours: &str,
    theirs: &str,
    favor: FileFavor,
) -> anyhow::Result<Option<String>> {
    let [ancestor, ours, theirs] = [ancestor, ours, theirs].map(|text| {
        let mut input = MergeFileInput::new();
        input.content(text.as_bytes());
        input
    });
    let merged = git2::merge_file(
        &ancestor,
        &ours,
        &theirs,
        Some(MergeFileOptions::new().favor(favor)),
    )?;
    let text = String::from_utf8_lossy(merged.content()).into_owned();
    Ok(merged.is_automergeable().then_some(text))
}
