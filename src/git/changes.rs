//! Trees, the differences between them, and commits.

use std::collections::HashMap;
use std::fmt;

use aws_lc_rs::digest::{Context, SHA256};
use git2::build::TreeUpdateBuilder;
use git2::{
    DiffFile, DiffOptions, FileFavor, FileMode, MergeFileInput, MergeFileOptions, Oid, Signature,
};

use super::cache::Cache;
use super::commit_files::CommitFiles;
use super::ids::{commit_id, oid};
use crate::base::failure::NeedsPerson;
use crate::base::names::CommitId;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::proposal::{ChangeSet, Digest};

/// The id of a git tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tree(pub(super) Oid);

impl fmt::Display for Tree {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// What a path is to hold.
#[derive(Clone, Debug)]
pub struct Edit {
    pub path: RepoPath,
    /// `None` deletes it.
    pub text: Option<String>,
    pub executable: bool,
}

/// The three commits that a merge looks at.
#[derive(Clone, Copy)]
pub struct MergeSides<'a> {
    /// Where the branch left the base.
    pub fork: &'a CommitId,
    pub head: &'a CommitId,
    pub base: &'a CommitId,
}

#[derive(Clone, Debug)]
pub struct Author {
    pub name: String,
    pub email: String,
}

impl Author {
    /// How arnsync signs its commits when it acts under this GitHub login.
    pub fn of_login(login: &str) -> Self {
        Self {
            name: login.to_owned(),
            email: format!("{login}@users.noreply.github.com"),
        }
    }
}

impl Cache<'_> {
    pub fn tree(&self, commit: &CommitId) -> anyhow::Result<Tree> {
        Ok(Tree(self.repository.find_commit(oid(commit)?)?.tree_id()))
    }

    /// Reads the text of a regular file, if the commit has one at `path`.
    pub fn read(&self, commit: &CommitId, path: &str) -> anyhow::Result<Option<String>> {
        Ok(self.files_of(commit)?.read(path)?.map(|(text, _)| text))
    }

    /// Builds the tree of `base` with the edits made.
    pub fn apply(&self, base: &CommitId, edits: &[Edit]) -> anyhow::Result<Tree> {
        let mut update = TreeUpdateBuilder::new();
        for Edit {
            path,
            text,
            executable,
        } in edits
        {
            let mode = if *executable {
                FileMode::BlobExecutable
            } else {
                FileMode::Blob
            };
            match text {
                Some(text) => {
                    update.upsert(path.as_str(), self.repository.blob(text.as_bytes())?, mode)
                }
                None => update.remove(path.as_str()),
            };
        }
        match update.create_updated(
            &self.repository,
            &self.repository.find_tree(self.tree(base)?.0)?,
        ) {
            Err(error) if error.class() == git2::ErrorClass::Tree => {
                let message = format!("git cannot hold the outputs: {}", error.message());
                Err(NeedsPerson::new(
                    message,
                    "move what stands in an output's place, or rename the output",
                )
                .into())
            }
            tree => Ok(Tree(tree?)),
        }
    }

    /// Each path with its removed and added lines, and nothing of the lines around them. `None` if there are none.
    pub fn change_set(&self, base: &CommitId, tree: Tree) -> anyhow::Result<Option<ChangeSet>> {
        let [old, new] = [self.tree(base)?, tree].map(|tree| self.repository.find_tree(tree.0));
        let mut options = DiffOptions::new();
        options
            .context_lines(0)
            .force_text(true)
            .include_typechange(true)
            .ignore_filemode(false);
        let diff =
            self.repository
                .diff_tree_to_tree(Some(&old?), Some(&new?), Some(&mut options))?;

        let mut hash = Context::new(&SHA256);
        let mut paths = Vec::new();
        let mut add = |tag: u8, bytes: &[u8]| {
            hash.update(&[tag]);
            hash.update(&(bytes.len() as u64).to_be_bytes());
            hash.update(bytes);
        };
        for (index, delta) in diff.deltas().enumerate() {
            let old = delta.old_file();
            let new = delta.new_file();
            let path = new.path_bytes().unwrap_or_default();
            paths.push(String::from_utf8_lossy(path).into_owned());
            add(b'p', path);
            if old.mode() != new.mode() {
                add(b'm', &i32::from(new.mode()).to_be_bytes());
            }
            let odb = self.repository.odb()?;
            let large = |file: &git2::DiffFile| {
                odb.read_header(file.id())
                    .is_ok_and(|(size, _)| size > text::MAX_FILE_BYTES)
            };
            // We write no such file, so its id is enough to tell the change from ours.
            if large(&old) || large(&new) || [old.mode(), new.mode()].contains(&FileMode::Commit) {
                add(b'i', new.id().as_bytes());
                continue;
            }
            let Some(patch) = git2::Patch::from_diff(&diff, index)? else {
                continue;
            };
            // All removed lines come first, so that it does not matter how they fall into hunks.
            for origin in ['-', '+'] {
                for hunk in 0..patch.num_hunks() {
                    for line in 0..patch.num_lines_in_hunk(hunk)? {
                        let line = patch.line_in_hunk(hunk, line)?;
                        if line.origin() == origin {
                            add(origin as u8, line.content());
                        }
                    }
                }
            }
        }
        Ok((!paths.is_empty()).then(|| ChangeSet {
            digest: Digest::from_hash(hash.finish().as_ref()),
            paths,
        }))
    }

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

    /// Writes a commit, without moving any branch.
    pub fn commit(
        &self,
        parent: &CommitId,
        tree: Tree,
        message: &str,
        author: &Author,
    ) -> anyhow::Result<CommitId> {
        let signature = Signature::now(&author.name, &author.email)?;
        let tree = self.repository.find_tree(tree.0)?;
        let parent = self.repository.find_commit(oid(parent)?)?;
        commit_id(self.repository.commit(
            None,
            &signature,
            &signature,
            message,
            &tree,
            &[&parent],
        )?)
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
    /// Where they collide, the newer text wins. Returns `None` if nothing of the change is left.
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
