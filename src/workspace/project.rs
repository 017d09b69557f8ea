//! A person's clone, with its configuration and the environments that a command works on.

use std::path::{Path, PathBuf};

use anyhow::Context;

use super::environment::Workspace;
use super::walk::SKIPPED;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{CONFIG_FILE, Config, Environment};

/// How many environments are worked on at once. Most of their time goes in waiting for AWS.
const AT_ONCE: usize = 8;

pub struct Project {
    pub root: PathBuf,
    pub config: Config,
    /// The environments that were chosen.
    pub environments: Vec<Environment>,
}

impl Project {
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
        Ok(Self {
            root,
            config,
            environments,
        })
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

    pub fn workspace<'a>(&'a self, environment: &'a Environment) -> anyhow::Result<Workspace<'a>> {
        Workspace::open(&self.root, &self.config, environment)
    }

    /// Does `work` for the chosen environments side by side, and gives the results in their order.
    pub fn each<T: Send>(&self, work: impl Fn(&Environment) -> T + Sync) -> Vec<(&Environment, T)> {
        let results = self.environments.chunks(AT_ONCE).flat_map(|batch| {
            std::thread::scope(|scope| {
                let threads: Vec<_> = batch
                    .iter()
                    .map(|environment| scope.spawn(|| work(environment)))
                    .collect();
                let results = threads.into_iter().map(|thread| {
                    thread
                        .join()
                        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
                });
                results.collect::<Vec<_>>()
            })
        });
        self.environments.iter().zip(results).collect()
    }
}

/// Every regular file of a clone that git does not ignore, hidden ones included.
pub fn files_in_clone(root: &Path) -> Vec<RepoPath> {
    let mut walk = ignore::WalkBuilder::new(root);
    walk.standard_filters(false)
        .git_ignore(true)
        .require_git(false)
        .filter_entry(|entry| !SKIPPED.iter().any(|name| entry.file_name() == *name));
    let files = walk.build().flatten();
    files
        .filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
        .filter_map(|entry| RepoPath::new(entry.path().strip_prefix(root).ok()?.to_str()?).ok())
        .collect()
}
