//! The inputs of one environment in a directory: a person's clone, or the server's worktree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Context;

use super::Inputs;
use crate::base::diagnostic::Diagnostic;
use crate::base::patterns::Reach;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{Config, Environment};

/// Folders that tools fill and git never holds.
const SKIPPED: [&str; 2] = [".git", ".terraform"];

/// A directory that holds at least an environment's inputs.
pub trait Checkout {
    fn root(&self) -> &Path;

    /// Whether the repository has this path, among the inputs or not.
    fn has(&self, path: &RepoPath) -> bool;
}

impl Checkout for PathBuf {
    fn root(&self) -> &Path {
        self
    }

    fn has(&self, path: &RepoPath) -> bool {
        path.under(self).symlink_metadata().is_ok()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Entry {
    File,
    Folder,
    /// A symbolic link or a device.
    Link,
}

pub struct Workspace<'a> {
    pub checkout: &'a dyn Checkout,
    pub environment: &'a Environment,
    pub(super) inputs: Inputs<'a>,
    /// The environments that might own one of this one's files too.
    pub(super) rivals: Vec<&'a Environment>,
    pub(super) entries: BTreeMap<RepoPath, Entry>,
    pub(super) outputs: OnceLock<BTreeMap<RepoPath, Vec<RepoPath>>>,
}

impl<'a> Workspace<'a> {
    pub fn open(
        checkout: &'a dyn Checkout,
        config: &'a Config,
        environment: &'a Environment,
    ) -> anyhow::Result<Self> {
        let inputs = Inputs::new(environment, |name| {
            let path = checkout.root().join(name);
            let regular = path.symlink_metadata().is_ok_and(|found| found.is_file());
            Ok(regular.then(|| text::read(&path, name)).transpose()?)
        })?;
        let rivals = config.environments().filter(|other| {
            other.name != environment.name
                && other.base_branch == environment.base_branch
                && other.path.may_overlap(&environment.path)
        });
        let mut workspace = Self {
            checkout,
            environment,
            inputs,
            rivals: rivals.collect(),
            entries: BTreeMap::new(),
            outputs: OnceLock::new(),
        };
        workspace.list("", Reach::Some)?;
        Ok(workspace)
    }

    /// The regular files among the inputs.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.entries
            .iter()
            .filter(|(_, entry)| **entry == Entry::File)
            .map(|(path, _)| path)
    }

    /// The regular files that the environment owns and does not exclude.
    pub fn owned_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.files().filter(|path| {
            self.environment.owns(path.as_str()) && !self.environment.exclude.matches(path.as_str())
        })
    }

    /// Whether the repository has this file, among the inputs or not.
    pub fn has(&self, path: &RepoPath) -> bool {
        self.entries.contains_key(path)
            || !self.inputs.contains(path.as_str()) && self.checkout.has(path)
    }

    /// As it was saved; `None` unless it is a regular file among the inputs.
    pub fn read(&self, path: &RepoPath) -> Result<Option<String>, Diagnostic> {
        let regular = self.entries.get(path) == Some(&Entry::File);
        regular
            .then(|| text::read(&path.under(self.checkout.root()), path.as_str()))
            .transpose()
    }

    pub(super) fn is_executable(&self, path: &RepoPath) -> bool {
        use std::os::unix::fs::PermissionsExt;
        path.under(self.checkout.root())
            .metadata()
            .is_ok_and(|found| found.permissions().mode() & 0o100 != 0)
    }

    /// Whether it lies in a Helm chart's `templates` folder, which only Helm can render.
    pub fn in_chart_templates(&self, path: &RepoPath) -> bool {
        let mut charts = path
            .folders()
            .filter_map(|folder| folder.strip_suffix("templates"));
        charts.any(|chart| {
            self.entries
                .contains_key(format!("{chart}Chart.yaml").as_str())
        })
    }

    /// Records what matters below `folder`, and returns whether there was anything. Links are never followed.
    fn list(&mut self, folder: &str, reach: Reach) -> anyhow::Result<bool> {
        let directory = self.checkout.root().join(folder);
        let (mut kept, mut passed) = (BTreeSet::new(), Vec::new());
        for found in fs::read_dir(&directory)
            .with_context(|| format!("cannot list {}", directory.display()))?
        {
            let found = found?;
            let name = found
                .file_name()
                .into_string()
                .ok()
                .filter(|name| !SKIPPED.contains(&name.as_str()));
            let Some(Ok(path)) = name.map(|name| RepoPath::new(&format!("./{folder}/{name}")))
            else {
                continue;
            };
            let entry = match found.file_type()? {
                kind if kind.is_dir() => Entry::Folder,
                kind if kind.is_file() => Entry::File,
                _ => Entry::Link,
            };
            let keep = match (entry, reach) {
                (Entry::Folder, _) => match if reach == Reach::All {
                    reach
                } else {
                    self.inputs.reach(path.as_str())
                } {
                    Reach::Nothing => false,
                    inner => self.list(path.as_str(), inner)? || inner == Reach::All,
                },
                (_, Reach::All) => true,
                _ => self.inputs.keeps(path.as_str()),
            };
            if keep {
                kept.insert(path.file_name().to_owned());
                self.entries.insert(path, entry);
            } else {
                passed.push((path, entry));
            }
            // Folders are entries too.
            if self.entries.len() > 2 * Inputs::MAX_FILES {
                return Err(self.inputs.too_many().into());
            }
        }
        self.entries.extend(
            passed
                .into_iter()
                .filter(|(path, _)| Inputs::accompanies(path.file_name(), kept.iter())),
        );
        Ok(!kept.is_empty())
    }
}
