//! The revision that `--base` names, read from the repository's history into a temporary folder.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::Context;
use git2::{ErrorCode, Oid, Repository, Tree};
use tempfile::TempDir;

use super::worktree::Trees;
use crate::base::failure::NeedsPerson;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{CONFIG_FILE, Config, Environment};
use crate::workspace::{Checkout, Entry, Inputs, Workspace};

/// A commit of a person's clone that the working tree is compared with.
pub struct BaseRevision {
    git_folder: PathBuf,
    /// The folder that holds the configuration, which need not be the repository's root.
    tree: Oid,
    config: Config,
}

impl BaseRevision {
    /// Finds the commit where `HEAD` forked from `revision`.
    ///
    /// `None` if there is nothing to compare with: no commit yet, or no such folder in it. A base
    /// without a usable configuration is read with the one that there is `now`.
    pub fn open(root: &Path, revision: &str, now: &Config) -> anyhow::Result<Option<Self>> {
        let repository = Repository::discover(root).map_err(|error| {
            anyhow::anyhow!("--base needs a git repository: {}", error.message())
        })?;
        let head = repository.head();
        if revision == "HEAD"
            && head
                .as_ref()
                .is_err_and(|error| error.code() == ErrorCode::UnbornBranch)
        {
            return Ok(None);
        }
        let named = repository
            .revparse_single(revision)
            .and_then(|found| found.peel_to_commit());
        let named = named.map_err(|_| NeedsPerson {
            message: format!("this repository has no commit `{revision}`"),
            fix: "fetch it first; in GitHub Actions, check out with `fetch-depth: 0`".to_owned(),
        })?;
        // A shallow clone may not reach back to the fork point.
        let fork = head
            .ok()
            .and_then(|head| repository.merge_base(head.target()?, named.id()).ok());
        let top = repository.find_commit(fork.unwrap_or(named.id()))?.tree()?;

        let workdir = repository
            .workdir()
            .context("--base needs a working tree")?
            .canonicalize()?;
        let tree = match root.strip_prefix(&workdir)? {
            folder if folder.as_os_str().is_empty() => Some(top.id()),
            folder => top.get_path(folder).ok().map(|entry| entry.id()),
        };
        let Some(tree) = tree.and_then(|tree| repository.find_tree(tree).ok()) else {
            return Ok(None);
        };
        let config =
            text_of(&repository, &tree, CONFIG_FILE).and_then(|text| Config::parse(&text).ok());
        Ok(Some(Self {
            git_folder: repository.path().to_owned(),
            tree: tree.id(),
            config: config.unwrap_or_else(|| now.clone()),
        }))
    }

    /// Copies an environment's inputs out of the commit.
    ///
    /// `None` if the environment is new, or was in another account or region: then it is another cluster.
    pub fn export(&self, now: &Environment) -> anyhow::Result<Option<Export<'_>>> {
        let then = self.config.get(&now.name);
        let Some(environment) =
            then.filter(|then| (&then.account, &then.region) == (&now.account, &now.region))
        else {
            return Ok(None);
        };
        let export = Export {
            repository: Repository::open(&self.git_folder)?,
            folder: TempDir::new()?,
            base: self,
            environment,
        };
        let tree = export.repository.find_tree(self.tree)?;
        let Ok(inputs) = Inputs::new(environment, |name| {
            Ok(text_of(&export.repository, &tree, name))
        }) else {
            return Ok(None);
        };
        export.write(&Trees(&export.repository).with_builds(self.tree, inputs)?)?;
        drop(tree);
        Ok(Some(export))
    }
}

fn text_of(repository: &Repository, tree: &Tree, name: &str) -> Option<String> {
    let blob = repository.find_blob(tree.get_name(name)?.id()).ok()?;
    text::decode(blob.content().to_vec(), name).ok()
}

/// One environment's inputs as the base had them.
pub struct Export<'a> {
    repository: Repository,
    folder: TempDir,
    base: &'a BaseRevision,
    environment: &'a Environment,
}

impl Export<'_> {
    pub fn workspace(&self) -> anyhow::Result<Workspace<'_>> {
        Workspace::open(self, &self.base.config, self.environment)
    }

    fn write(&self, inputs: &Inputs) -> anyhow::Result<()> {
        for selected in Trees(&self.repository).to_copy(self.base.tree, inputs)? {
            let path = selected.path.under(self.root());
            match selected.entry {
                Entry::Folder => fs::create_dir_all(path)?,
                Entry::File => {
                    let blob = self.repository.find_blob(selected.handle.id)?;
                    fs::write(&path, blob.content())?;
                    let mode = selected.handle.mode.cast_unsigned();
                    fs::set_permissions(&path, fs::Permissions::from_mode(mode))?;
                }
                // A link to itself leads nowhere, and still shows that something stands here.
                Entry::Link => symlink(selected.path.file_name(), path)?,
            }
        }
        Ok(())
    }
}

impl Checkout for Export<'_> {
    fn root(&self) -> &Path {
        self.folder.path()
    }

    fn has(&self, path: &RepoPath) -> bool {
        let tree = self.repository.find_tree(self.base.tree);
        tree.is_ok_and(|tree| tree.get_path(Path::new(path.as_str())).is_ok())
    }
}
