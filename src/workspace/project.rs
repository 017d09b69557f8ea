//! A person's clone, with its configuration and the environments that a command works on.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::disk::Listings;
use super::environment::Workspace;
use super::files::Checkout;
use super::folders::SKIPPED;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::{text, threads};
use crate::config::{CONFIG_FILE, Config, Environment};

/// How many environments are worked on at once. Most of their time goes in waiting for AWS.
const AT_ONCE: usize = 32;
/// The same where they have builds, each of which takes a processor and much memory.
const AT_ONCE_WITH_BUILDS: usize = 8;
/// The most files and folders that a search of a whole clone looks at.
const MAX_IN_CLONE: usize = 1_000_000;

pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    /// The environments that were chosen.
    pub environments: Vec<Environment>,
    listings: Listings,
}

impl Checkout for Project {
    fn root(&self) -> &Path {
        &self.root
    }

    fn has(&self, path: &RepoPath) -> bool {
        self.root.has(path)
    }

    fn listings(&self) -> Option<&Listings> {
        Some(&self.listings)
    }
}

impl Project {
    pub fn new(root: PathBuf, config: Config, environments: Vec<Environment>) -> Self {
        Self {
            root,
            config,
            environments,
            listings: Listings::default(),
        }
    }

    /// Opens the repository that `directory` lies in. With no names in `chosen`, every environment is chosen.
    pub fn open(directory: &Path, chosen: &[String]) -> anyhow::Result<Self> {
        let root = Self::find_root(directory)?;
        let file = root.join(CONFIG_FILE);
        if !file.exists() {
            let message = format!("there is no such file in {}", root.display());
            let error = Diagnostic::new(CONFIG_FILE, message)
                .fix("run `arnsync init` to write one, or name the repository with -C");
            return Err(error.into());
        }
        let config = Config::parse(&text::read(&file, CONFIG_FILE)?)?;
        let environments = config.chosen(chosen)?.into_iter().cloned().collect();
        Ok(Self::new(root, config, environments))
    }

    /// The nearest folder, from `start` upwards, that holds the configuration or is a repository's root.
    pub fn find_root(start: &Path) -> anyhow::Result<PathBuf> {
        let start = start
            .canonicalize()
            .with_context(|| format!("cannot open {}", start.display()))?;
        let found = start
            .ancestors()
            .find(|folder| folder.join(CONFIG_FILE).exists() || folder.join(".git").exists());
        Ok(found.unwrap_or(&start).to_owned())
    }

    /// A warning if the configuration stands below the root of its git repository.
    pub fn misplaced(&self) -> Option<Diagnostic> {
        let repository = self
            .root
            .ancestors()
            .find(|folder| folder.join(".git").exists())?;
        let folder = self
            .root
            .strip_prefix(repository)
            .ok()
            .filter(|_| repository != self.root)?;
        let message = format!(
            "this file is in `{}`, and the server and `arnsync sync` will not see it: they read only the one at the repository's root",
            folder.display()
        );
        let fix = format!(
            "move it to the root, and start each of its paths with `{}/`",
            folder.display()
        );
        Some(Diagnostic::new(CONFIG_FILE, message).fix(fix))
    }

    /// Opens an environment's files. Each folder is listed only once, until [`Self::forget_listings`].
    pub fn workspace<'a>(&'a self, environment: &'a Environment) -> anyhow::Result<Workspace<'a>> {
        Workspace::open(self, &self.config, environment)
    }

    /// Lets later workspaces see the files that were added or removed.
    pub fn forget_listings(&self) {
        self.listings.clear();
    }

    /// Does `work` for the chosen environments side by side, and gives the results in their order.
    pub fn each<T: Send>(&self, work: impl Fn(&Environment) -> T + Sync) -> Vec<(&Environment, T)> {
        let threads = at_once(&self.environments);
        threads::map(&self.environments, threads, |one| (one, work(one)))
    }
}

/// How many of these environments a command may work on at once.
pub fn at_once<'a>(environments: impl IntoIterator<Item = &'a Environment>) -> usize {
    let mut environments = environments.into_iter();
    if environments.all(|one| one.files.builds.is_empty()) {
        AT_ONCE
    } else {
        AT_ONCE_WITH_BUILDS
    }
}

/// Every regular file of a clone that git does not ignore, hidden ones included, in order.
/// It fails in a folder that is too large to be one repository.
pub fn files_in_clone(root: &Path) -> Result<Vec<RepoPath>, Diagnostic> {
    files_below(root, MAX_IN_CLONE)
}

fn files_below(root: &Path, limit: usize) -> Result<Vec<RepoPath>, Diagnostic> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false)
        .git_ignore(true)
        .git_exclude(true)
        .require_git(false)
        .filter_entry(|entry| !SKIPPED.iter().any(|name| entry.file_name() == *name));
    let mut files = Vec::new();
    for (seen, entry) in walk.build().flatten().enumerate() {
        if seen > limit {
            let message = format!("this folder holds more than {limit} files and folders");
            let fix = "name the repository with -C, or add what is not its own to .gitignore";
            return Err(Diagnostic::new(root.display(), message).fix(fix));
        }
        let is_file = entry.file_type().is_some_and(|kind| kind.is_file());
        let path = entry.path().strip_prefix(root).ok().filter(|_| is_file);
        files.extend(path.and_then(|path| RepoPath::new(path.to_str()?).ok()));
    }
    files.sort();
    Ok(files)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files;

    #[test]
    fn a_clone_is_listed_in_order_up_to_a_limit() {
        let root = tempfile::tempdir().unwrap();
        for name in ["b", "a/.env", "ignored/c", ".terraform/d", ".gitignore"] {
            files::write(&root.path().join(name), "ignored\n").unwrap();
        }
        let found = files_below(root.path(), 4).unwrap();
        let found: Vec<&str> = found.iter().map(RepoPath::as_str).collect();
        assert_eq!(found, [".gitignore", "a/.env", "b"]);
        let error = files_below(root.path(), 3).unwrap_err();
        assert!(error.message.contains("more than 3 files"), "{error}");
    }
}
