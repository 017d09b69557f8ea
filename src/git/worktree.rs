//! A worktree that holds only an environment's inputs.

use std::path::{Path, PathBuf};

use anyhow::Context;
use git2::build::CheckoutBuilder;
use git2::{FileMode, ObjectType, Oid, Repository, Signature, Time, WorktreeAddOptions};

use super::cache::{WORKTREE_RECORDS, WORKTREES, remove};
use super::commit_files::CommitFiles;
use super::{Cache, Tree};
use crate::base::names::CommitId;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::Environment;
use crate::workspace::walk::{self, Folders, Selected, WholeFolders};
use crate::workspace::{Checkout, Entry, Inputs};

/// An entry of a git tree.
pub(super) struct Object {
    pub id: Oid,
    pub mode: i32,
}

/// Lets the walk over an environment's inputs read a repository's trees.
pub(super) struct Trees<'a>(pub &'a Repository);

impl Folders for Trees<'_> {
    type Handle = Object;

    fn list(&self, folder: &Object) -> anyhow::Result<Vec<(String, Entry, Object)>> {
        let tree = self.0.find_tree(folder.id)?;
        let children = tree.iter().filter_map(|child| {
            let mode = child.filemode();
            let entry = match child.kind() {
                Some(ObjectType::Tree) => Entry::Folder,
                Some(ObjectType::Blob) if mode != i32::from(FileMode::Link) => Entry::File,
                _ => Entry::Link,
            };
            let id = child.id();
            Some((child.name().ok()?.to_owned(), entry, Object { id, mode }))
        });
        Ok(children.collect())
    }

    fn text(&self, file: &Object) -> Option<String> {
        let (size, _) = self.0.odb().ok()?.read_header(file.id).ok()?;
        let blob = (size <= text::MAX_FILE_BYTES).then(|| self.0.find_blob(file.id))?;
        text::decode(blob.ok()?.content().to_vec(), "").ok()
    }
}

impl Object {
    fn folder(id: Oid) -> Self {
        let mode = FileMode::Tree.into();
        Self { id, mode }
    }
}

impl Trees<'_> {
    /// Adds what the builds in this tree read to the inputs.
    pub fn with_builds<'i>(&self, tree: Oid, inputs: Inputs<'i>) -> anyhow::Result<Inputs<'i>> {
        inputs.with_builds(self, &Object::folder(tree))
    }

    fn select(
        &self,
        tree: Oid,
        inputs: &Inputs,
        whole_folders: WholeFolders,
    ) -> anyhow::Result<Vec<Selected<Object>>> {
        walk::select(self, &Object::folder(tree), inputs, whole_folders)
    }

    /// Every input in a tree, for copying to disk. Inputs past a limit are refused.
    pub fn to_copy(&self, tree: Oid, inputs: &Inputs) -> anyhow::Result<Vec<Selected<Object>>> {
        let selected = self.select(tree, inputs, WholeFolders::Open)?;
        let selected: Vec<_> = walk::flatten(selected).collect();
        let objects = self.0.odb()?;
        let blobs = selected.iter().filter(|selected| {
            selected.entry != Entry::Folder && selected.handle.mode != i32::from(FileMode::Commit)
        });
        let sizes = blobs.map(|blob| Ok(objects.read_header(blob.handle.id)?.0));
        walk::check_copied_bytes(inputs, sizes)?;
        Ok(selected)
    }

    /// Stores a tree that holds only what was selected.
    fn write(&self, selected: &[Selected<Object>]) -> anyhow::Result<Oid> {
        let mut builder = self.0.treebuilder(None)?;
        for child in selected {
            let id = match &child.children {
                Some(children) => self.write(children)?,
                None => child.handle.id,
            };
            builder.insert(child.path.file_name(), id, child.handle.mode)?;
        }
        Ok(builder.write()?)
    }
}

pub struct Worktree<'a> {
    root: PathBuf,
    commit: CommitFiles<'a>,
}

impl Checkout for Worktree<'_> {
    fn root(&self) -> &Path {
        &self.root
    }

    fn has(&self, path: &RepoPath) -> bool {
        matches!(self.commit.entry(path.as_str()), Ok(Some(_)))
    }

    fn submodules(&self, mut folders: Vec<RepoPath>) -> Vec<RepoPath> {
        folders.retain(|folder| {
            let entry = self.commit.entry(folder.as_str()).ok().flatten();
            entry.is_some_and(|entry| entry.kind() == Some(ObjectType::Commit))
        });
        folders
    }
}

impl Cache<'_> {
    /// A tree of the environment's inputs alone. Its id changes exactly when one of them does.
    pub fn inputs(&self, commit: &CommitId, environment: &Environment) -> anyhow::Result<Tree> {
        let inputs = self.input_paths(commit, environment)?;
        let trees = Trees(&self.repository);
        let selected = trees.select(self.tree(commit)?.0, &inputs, WholeFolders::TakeUnopened)?;
        Ok(Tree(trees.write(&selected)?))
    }

    fn input_paths<'e>(
        &self,
        commit: &CommitId,
        environment: &'e Environment,
    ) -> anyhow::Result<Inputs<'e>> {
        let inputs = Inputs::new(environment, |name| self.read(commit, name))?;
        Trees(&self.repository).with_builds(self.tree(commit)?.0, inputs)
    }

    /// Checks out the environment's inputs at `commit`. One run at a time may use a `name`, which is an
    /// environment's or else starts with `_`.
    pub fn checkout(
        &self,
        name: &str,
        commit: &CommitId,
        environment: &Environment,
    ) -> anyhow::Result<Worktree<'_>> {
        let inputs = self.inputs(commit, environment)?;
        let root = self.worktree_root(name);
        let worktree =
            match Repository::open_ext(&root, git2::RepositoryOpenFlags::NO_SEARCH, [""; 0]) {
                Ok(worktree) => worktree,
                Err(_) => self.add_worktree(name)?,
            };
        let old = worktree.head()?.peel_to_tree()?;
        let new = worktree.find_tree(inputs.0)?;
        if old.id() != new.id() {
            // Inputs past the limits are refused before anything is written.
            let patterns = self.input_paths(commit, environment)?;
            Trees(&self.repository).to_copy(new.id(), &patterns)?;
        }
        // Always in full: a file that went missing here would be taken for a template that was deleted.
        let mut options = CheckoutBuilder::new();
        options
            .force()
            .remove_untracked(true)
            .remove_ignored(true)
            .disable_filters(true);
        worktree.checkout_tree(new.as_object(), Some(&mut options))?;
        if old.id() != new.id() {
            worktree.set_head_detached(self.bare_commit(inputs.0)?)?;
        }
        Ok(Worktree {
            root,
            commit: self.files_of(commit)?,
        })
    }

    pub fn remove_worktree(&self, name: &str) -> anyhow::Result<()> {
        let _alone = self.slot.alone();
        remove(&self.worktree_root(name))?;
        remove(&self.folder.join(WORKTREE_RECORDS).join(name))
    }

    fn worktree_root(&self, name: &str) -> PathBuf {
        self.folder.join(WORKTREES).join(name)
    }

    /// libgit2 checks out all of a new worktree's branch, so that branch is an empty one.
    fn add_worktree(&self, name: &str) -> anyhow::Result<Repository> {
        self.remove_worktree(name)?;
        let _alone = self.slot.alone();
        let folder = self.worktree_root("");
        std::fs::create_dir_all(&folder)
            .with_context(|| format!("cannot create {}", folder.display()))?;
        let empty = self.bare_commit(self.repository.treebuilder(None)?.write()?)?;
        let mut branch = self
            .repository
            .reference("refs/heads/empty", empty, true, "")?;
        let added = self.repository.worktree(
            name,
            &self.worktree_root(name),
            Some(WorktreeAddOptions::new().reference(Some(&branch))),
        )?;
        let worktree = Repository::open_from_worktree(&added)?;
        worktree.set_head_detached(empty)?;
        branch.delete()?;
        Ok(worktree)
    }

    /// The same tree always gives the same commit.
    pub(super) fn bare_commit(&self, tree: Oid) -> Result<Oid, git2::Error> {
        let signature = Signature::new("arnsync", "arnsync@localhost", &Time::new(0, 0))?;
        self.repository.commit(
            None,
            &signature,
            &signature,
            "Inputs",
            &self.repository.find_tree(tree)?,
            &[],
        )
    }
}
