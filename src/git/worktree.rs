//! A worktree that holds only an environment's inputs.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Context;
use git2::build::CheckoutBuilder;
use git2::{FileMode, ObjectType, Oid, Repository, Signature, Time, WorktreeAddOptions};

use super::cache::remove;
use super::{Cache, Tree};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::CommitId;
use crate::base::patterns::Reach;
use crate::base::repo_path::RepoPath;
use crate::config::{CONFIG_FILE, Environment};
use crate::plan::{Checkout, Inputs};

/// The most that one checkout writes.
const MAX_BYTES: usize = 1 << 30;
const MAX_DEPTH: usize = 64;

pub struct Worktree<'a> {
    root: PathBuf,
    repository: &'a Repository,
    /// The commit's folders that were asked for, starting with `""`. libgit2 would parse a large one anew each time.
    folders: RefCell<HashMap<String, Option<git2::Tree<'a>>>>,
}

impl Checkout for Worktree<'_> {
    fn root(&self) -> &Path {
        &self.root
    }

    fn has(&self, path: &RepoPath) -> bool {
        self.entry(path.as_str()).is_some()
    }
}

impl Worktree<'_> {
    fn entry(&self, path: &str) -> Option<Oid> {
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        if !self.folders.borrow().contains_key(folder) {
            let tree = self
                .entry(folder)
                .and_then(|id| self.repository.find_tree(id).ok());
            self.folders.borrow_mut().insert(folder.to_owned(), tree);
        }
        Some(
            self.folders
                .borrow()
                .get(folder)?
                .as_ref()?
                .get_name(name)?
                .id(),
        )
    }
}

impl Cache<'_> {
    /// A tree of the environment's inputs alone. Its id changes exactly when one of them does.
    pub fn inputs(&self, commit: &CommitId, environment: &Environment) -> anyhow::Result<Tree> {
        let inputs = Inputs::new(environment, |name| self.read(commit, name))?;
        let selected = self.select(
            self.tree(commit)?.0,
            "",
            &inputs,
            &mut (2 * Inputs::MAX_FILES),
        )?;
        Ok(Tree(selected.map_or_else(
            || self.repository.treebuilder(None)?.write(),
            Ok,
        )?))
    }

    /// `budget` counts down folders, since a small pack can name the same ones without end.
    fn select(
        &self,
        tree: Oid,
        folder: &str,
        inputs: &Inputs,
        budget: &mut usize,
    ) -> anyhow::Result<Option<Oid>> {
        *budget = budget.checked_sub(1).ok_or_else(|| inputs.too_many())?;
        let tree = self.repository.find_tree(tree)?;
        let (mut kept, mut passed) = (Vec::new(), Vec::new());
        for entry in &tree {
            let Some(path) = entry
                .name()
                .ok()
                .and_then(|name| RepoPath::new(&format!("./{folder}/{name}")).ok())
            else {
                continue;
            };
            let (name, mode) = (path.file_name().to_owned(), entry.filemode());
            match entry.kind() {
                Some(ObjectType::Tree) => match inputs.reach(path.as_str()) {
                    Reach::All => kept.push((name, entry.id(), mode)),
                    Reach::Some if path.folders().count() < MAX_DEPTH => {
                        kept.extend(
                            self.select(entry.id(), path.as_str(), inputs, budget)?
                                .map(|id| (name, id, mode)),
                        );
                    }
                    _ => {}
                },
                _ if inputs.keeps(path.as_str()) => kept.push((name, entry.id(), mode)),
                _ => passed.push((name, entry.id(), mode)),
            }
        }
        passed.retain(|(name, ..)| Inputs::accompanies(name, kept.iter().map(|(name, ..)| name)));
        let mut builder = self.repository.treebuilder(None)?;
        for (name, id, mode) in kept.into_iter().chain(passed) {
            builder.insert(name, id, mode)?;
        }
        Ok((!builder.is_empty()).then(|| builder.write()).transpose()?)
    }

    /// Checks out the environment's inputs at `commit`. One run at a time may use a `name`, which is an
    /// environment's or else starts with `_`.
    pub fn checkout(
        &self,
        name: &str,
        commit: &CommitId,
        environment: &Environment,
    ) -> anyhow::Result<Worktree<'_>> {
        let (inputs, root) = (self.inputs(commit, environment)?, self.worktree_root(name));
        let worktree =
            match Repository::open_ext(&root, git2::RepositoryOpenFlags::NO_SEARCH, [""; 0]) {
                Ok(worktree) => worktree,
                Err(_) => self.add_worktree(name)?,
            };
        let (old, new) = (
            worktree.head()?.peel_to_tree()?,
            worktree.find_tree(inputs.0)?,
        );
        if old.id() != new.id() {
            self.audit(&old, &new, environment)?;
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
            repository: &self.repository,
            folders: RefCell::new(
                [(
                    String::new(),
                    Some(self.repository.find_tree(self.tree(commit)?.0)?),
                )]
                .into(),
            ),
        })
    }

    pub fn remove_worktree(&self, name: &str) -> anyhow::Result<()> {
        let _alone = self.slot.alone();
        remove(&self.worktree_root(name))?;
        remove(&self.repository.path().join("worktrees").join(name))
    }

    fn worktree_root(&self, name: &str) -> PathBuf {
        self.folder.join("worktrees").join(name)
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

    /// Refuses inputs past the limits before anything is written.
    fn audit(
        &self,
        old: &git2::Tree,
        new: &git2::Tree,
        environment: &Environment,
    ) -> anyhow::Result<()> {
        let refuse = |what: String| {
            let message = format!("the inputs of `{}` {what}", environment.name);
            Err(Diagnostic::new(CONFIG_FILE, message)
                .fix("narrow its `path` and `inputs`")
                .into())
        };
        let (odb, mut files, mut folders, mut bytes) = (self.repository.odb()?, 0, 0, 0);
        let mut left = vec![(Some(old.id()), new.id(), 0)];
        while let Some((old, new, depth)) = left.pop() {
            let old = old.and_then(|old| self.repository.find_tree(old).ok());
            for entry in &self.repository.find_tree(new)? {
                let before = old
                    .as_ref()
                    .and_then(|old| old.get_name_bytes(entry.name_bytes()))
                    .map(|before| before.id());
                if entry.kind() == Some(ObjectType::Tree) {
                    folders += 1;
                    left.push((before, entry.id(), depth + 1));
                    continue;
                }
                files += 1;
                if before != Some(entry.id()) && entry.filemode() != i32::from(FileMode::Commit) {
                    bytes += odb.read_header(entry.id())?.0;
                }
            }
            if files.max(folders) > Inputs::MAX_FILES {
                return refuse(format!("are more than {} files", Inputs::MAX_FILES));
            } else if bytes > MAX_BYTES {
                return refuse(format!("are more than {} GiB", MAX_BYTES >> 30));
            } else if depth > MAX_DEPTH {
                return refuse(format!("are more than {MAX_DEPTH} folders deep"));
            }
        }
        Ok(())
    }
}
