//! A bare repository on disk, and the commits in it.

use std::path::{Path, PathBuf};
use std::process::Command;

use git2::build::TreeUpdateBuilder;
use git2::{Diff, FileMode, Oid, RepositoryInitOptions, Signature, Sort, Tree};

/// From this many changes on, a commit is packed, as it would be after a push.
const PACK_FROM: usize = 500;

/// One file's part in a commit. A `(path, content)` pair converts into one.
#[derive(Clone, Debug)]
pub struct Change {
    path: String,
    content: Option<(Vec<u8>, FileMode)>,
}

impl Change {
    pub fn write(path: &str, content: impl AsRef<[u8]>) -> Self {
        Self::with_mode(path, content.as_ref(), FileMode::Blob)
    }

    pub fn executable(path: &str, content: impl AsRef<[u8]>) -> Self {
        Self::with_mode(path, content.as_ref(), FileMode::BlobExecutable)
    }

    pub fn symlink(path: &str, target: &str) -> Self {
        Self::with_mode(path, target.as_bytes(), FileMode::Link)
    }

    pub fn delete(path: &str) -> Self {
        Self {
            path: path.into(),
            content: None,
        }
    }

    fn with_mode(path: &str, content: &[u8], mode: FileMode) -> Self {
        Self {
            path: path.into(),
            content: Some((content.into(), mode)),
        }
    }
}

impl<P: AsRef<str>, C: AsRef<[u8]>> From<(P, C)> for Change {
    fn from((path, content): (P, C)) -> Self {
        Self::write(path.as_ref(), content)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub sha: String,
    pub message: String,
    /// The author's name.
    pub author: String,
    pub parents: Vec<String>,
    /// Whether GitHub signed it.
    pub verified: bool,
}

/// The `git` program, deaf to the caller's own settings.
pub fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .env_clear()
        .envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
    command.env("GIT_CONFIG_NOSYSTEM", "1").current_dir(folder);
    command
}

pub fn signature(login: &str) -> Signature<'static> {
    Signature::now(login, &format!("{login}@example.com")).expect("a plain login")
}

pub fn oid(sha: &str) -> Oid {
    Oid::from_str(sha).expect("a commit's id")
}

/// Reads an id that a client sent, which must be whole.
pub fn parse_oid(sha: &str) -> Option<Oid> {
    Oid::from_str(sha).ok().filter(|_| sha.len() == 40)
}

pub struct Objects {
    pub git: git2::Repository,
    pub folder: PathBuf,
}

impl Objects {
    pub fn create(folder: &Path) -> Self {
        let mut options = RepositoryInitOptions::new();
        options
            .bare(true)
            .external_template(false)
            .initial_head("main");
        let git = git2::Repository::init_opts(folder, &options).expect("a new repository");
        let mut config = git.config().expect("its configuration");
        config
            .set_bool("uploadpack.allowAnySHA1InWant", true)
            .and_then(|()| config.set_bool("core.protectNTFS", false))
            .expect("a writable configuration");
        Self {
            git,
            folder: folder.into(),
        }
    }

    pub fn reference(&self, name: &str) -> Option<Oid> {
        self.git.refname_to_id(name).ok()
    }

    pub fn branch(&self, branch: &str) -> Option<Oid> {
        self.reference(&format!("refs/heads/{branch}"))
    }

    /// Every ref under the prefix, by its full name, in order.
    pub fn references(&self, prefix: &str) -> Vec<(String, Oid)> {
        let found = self
            .git
            .references_glob(&format!("{prefix}*"))
            .expect("readable refs");
        let named = |it: git2::Reference| Some((it.name().ok()?.to_owned(), it.target()?));
        let mut all: Vec<_> = found.flatten().filter_map(named).collect();
        all.sort();
        all
    }

    pub fn set_reference(&self, name: &str, target: Option<Oid>) {
        let result = match target {
            Some(target) => self.git.reference(name, target, true, "").map(drop),
            None => self
                .git
                .find_reference(name)
                .and_then(|mut found| found.delete()),
        };
        result.unwrap_or_else(|error| panic!("cannot update {name}: {error}"));
    }

    /// A branch, a ref or a commit's id, with git's suffixes such as `~1`.
    pub fn resolve(&self, revision: &str) -> Option<Oid> {
        Some(
            self.git
                .revparse_single(revision)
                .ok()?
                .peel_to_commit()
                .ok()?
                .id(),
        )
    }

    pub fn commit(&self, id: Oid) -> git2::Commit<'_> {
        self.git.find_commit(id).expect("a known commit")
    }

    pub fn tree(&self, commit: Option<Oid>) -> Tree<'_> {
        let id = match commit {
            Some(commit) => Ok(self.commit(commit).tree_id()),
            None => self.git.treebuilder(None).and_then(|empty| empty.write()),
        };
        id.and_then(|id| self.git.find_tree(id))
            .expect("a commit's tree")
    }

    pub fn describe(&self, id: Oid) -> Commit {
        let commit = self.commit(id);
        Commit {
            sha: id.to_string(),
            message: String::from_utf8_lossy(commit.message_bytes()).into(),
            author: String::from_utf8_lossy(commit.author().name_bytes()).into(),
            parents: commit
                .parent_ids()
                .map(|parent| parent.to_string())
                .collect(),
            verified: commit.header_field_bytes("gpgsig").is_ok(),
        }
    }

    /// Whether `ancestor` is `commit` or in its history.
    pub fn contains(&self, commit: Oid, ancestor: Oid) -> bool {
        commit == ancestor
            || self
                .git
                .graph_descendant_of(commit, ancestor)
                .unwrap_or(false)
    }

    /// The commits of `tip` that none of `known` has, newest first.
    pub fn commits(&self, tip: Oid, known: impl IntoIterator<Item = Oid>) -> Vec<Oid> {
        let walk = || {
            let mut walk = self.git.revwalk()?;
            walk.set_sorting(Sort::TOPOLOGICAL)?;
            walk.push(tip)?;
            known.into_iter().try_for_each(|id| walk.hide(id))?;
            walk.collect::<Result<_, _>>()
        };
        walk().expect("a whole history")
    }

    pub fn diff(&self, from: Option<Oid>, to: Oid) -> Diff<'_> {
        let from = self.tree(from);
        let to = self.tree(Some(to));
        self.git
            .diff_tree_to_tree(Some(&from), Some(&to), None)
            .expect("readable trees")
    }

    /// The tree of `base` with the changes made.
    pub fn apply(&self, base: Option<Oid>, changes: &[Change]) -> Oid {
        let mut update = TreeUpdateBuilder::new();
        for Change { path, content } in changes {
            match content {
                Some((bytes, mode)) => {
                    update.upsert(path, self.git.blob(bytes).expect("a blob"), *mode)
                }
                None => update.remove(path),
            };
        }
        update
            .create_updated(&self.git, &self.tree(base))
            .expect("changes that fit the tree")
    }

    pub fn pack_after(&self, changes: &[Change]) {
        if changes.len() >= PACK_FROM {
            let status = git(&self.folder)
                .args(["repack", "-dqn", "--window=0"])
                .status();
            assert!(
                status.is_ok_and(|status| status.success()),
                "git repack failed"
            );
        }
    }

    /// The tree that merging gives, or `None` on a conflict.
    pub fn merge(&self, ours: Oid, theirs: Oid) -> Option<Oid> {
        if self.contains(theirs, ours) {
            return Some(self.commit(theirs).tree_id());
        }
        let mut index = self
            .git
            .merge_commits(&self.commit(ours), &self.commit(theirs), None)
            .ok()?;
        index.write_tree_to(&self.git).ok()
    }

    /// Writes a commit as `git commit --amend` does: the person becomes its committer.
    pub fn rewrite_commit(
        &self,
        author: &Signature,
        message: &str,
        tree: Oid,
        parents: &[Oid],
    ) -> Oid {
        let parents: Vec<_> = parents.iter().map(|id| self.commit(*id)).collect();
        let parents: Vec<_> = parents.iter().collect();
        let tree = self.git.find_tree(tree).expect("a tree");
        let committer = signature(super::PERSON);
        let written = self
            .git
            .commit(None, author, &committer, message, &tree, &parents);
        written.expect("a commit")
    }

    pub fn write_commit(
        &self,
        author: &Signature,
        message: &str,
        tree: Oid,
        parents: &[Oid],
        signing: Signing,
    ) -> Oid {
        let parents: Vec<_> = parents.iter().map(|id| self.commit(*id)).collect();
        let parents: Vec<_> = parents.iter().collect();
        let write = || {
            let tree = self.git.find_tree(tree)?;
            if signing == Signing::Unsigned {
                return self
                    .git
                    .commit(None, author, author, message, &tree, &parents);
            }
            let committer = signature("GitHub");
            let text = self
                .git
                .commit_create_buffer(author, &committer, message, &tree, &parents)?;
            self.git.commit_signed(
                &String::from_utf8_lossy(&text),
                "signed by the sandbox",
                None,
            )
        };
        write().expect("a commit")
    }
}

/// Whether a commit gets GitHub's signature.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signing {
    Unsigned,
    ByGitHub,
}
