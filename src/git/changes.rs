//! Trees, the differences between them, and commits.

use std::fmt;

use aws_lc_rs::digest::{Context, SHA256};
use git2::build::TreeUpdateBuilder;
use git2::{DiffOptions, FileMode, Oid, Signature};

use super::cache::Cache;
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
