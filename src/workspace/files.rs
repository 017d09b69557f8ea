//! The inputs of one environment in a directory: a person's clone, or the server's worktree.

use std::borrow::Borrow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::builds::{self, Build};
use super::disk::{Disk, Listings};
use super::gomplate::Gomplate;
use super::inputs::Inputs;
use super::outputs::{self, Outputs};
use super::texts::Texts;
use super::walk::{self, Entry, WholeFolders};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{Environment, FileSettings};

/// The files that markers count in, besides those that `path` names outright.
pub const MARKED_EXTENSIONS: [&str; 3] = ["yaml", "yml", "tfvars"];

/// A directory that holds at least an environment's inputs.
pub trait Checkout {
    fn root(&self) -> &Path;

    /// Whether the repository has this path, among the inputs or not.
    fn has(&self, path: &RepoPath) -> bool;

    /// The listings of its folders, if several environments share them.
    fn listings(&self) -> Option<&Listings> {
        None
    }

    /// Those of these folders at which another repository is mounted.
    fn submodules(&self, mut folders: Vec<RepoPath>) -> Vec<RepoPath> {
        let modules = text::read(&self.root().join(".gitmodules"), "").unwrap_or_default();
        let settings = modules.lines().filter_map(|line| line.split_once('='));
        let listed: BTreeSet<&str> = settings
            .filter_map(|(key, value)| (key.trim() == "path").then_some(value.trim()))
            .collect();
        folders.retain(|folder| {
            let on_disk = folder.under(self.root());
            let has_git = self.listings().and_then(|all| all.has_git(&on_disk));
            listed.contains(folder.as_str())
                || has_git.unwrap_or_else(|| on_disk.join(".git").exists())
        });
        folders
    }
}

impl Checkout for PathBuf {
    fn root(&self) -> &Path {
        self
    }

    fn has(&self, path: &RepoPath) -> bool {
        path.under(self).symlink_metadata().is_ok()
    }
}

/// One environment's files in a checkout. Nothing outside its inputs can be read through it.
pub struct Files<'a> {
    pub checkout: &'a dyn Checkout,
    pub settings: &'a FileSettings,
    pub(super) texts: Texts,
    inputs: Inputs<'a>,
    entries: BTreeMap<RepoPath, Entry>,
    unusable_names: Vec<String>,
    outputs: OnceLock<Outputs>,
    templates: OnceLock<BTreeSet<RepoPath>>,
}

impl<'a> Files<'a> {
    /// Lists the environment's inputs. It fails if they are past a limit.
    pub fn open(checkout: &'a dyn Checkout, environment: &'a Environment) -> anyhow::Result<Self> {
        let inputs = Inputs::new(environment, |name| {
            let path = checkout.root().join(name);
            let is_regular = path.symlink_metadata().is_ok_and(|found| found.is_file());
            Ok(is_regular.then(|| text::read(&path, name)).transpose()?)
        })?;
        let root = checkout.root().to_owned();
        let own_listings = Listings::default();
        let listings = checkout.listings().unwrap_or(&own_listings);
        let inputs = inputs.with_builds(&Disk::new(listings), &root)?;
        let disk = Disk::new(listings);
        let selected = walk::select(&disk, &root, &inputs, WholeFolders::Open)?;
        let entries = walk::flatten(selected).map(|selected| (selected.path, selected.entry));
        let mut unusable_names: Vec<String> = (disk.unusable_names.take().iter())
            .filter_map(|path| {
                Some(
                    path.strip_prefix(&root)
                        .ok()?
                        .to_string_lossy()
                        .into_owned(),
                )
            })
            .collect();
        unusable_names.sort();
        Ok(Self {
            checkout,
            settings: &environment.files,
            texts: Texts::new(root),
            inputs,
            entries: entries.collect(),
            unusable_names,
            outputs: OnceLock::new(),
            templates: OnceLock::new(),
        })
    }

    pub fn gomplate(&self) -> &Gomplate {
        &self.inputs.gomplate
    }

    pub fn builds(&self) -> &[Build] {
        &self.inputs.builds
    }

    /// The inputs at and below a path.
    pub fn entries_at(&self, path: &str) -> impl Iterator<Item = (&RepoPath, Entry)> {
        let inside = builds::child(path, "");
        let bounds = (Bound::Included(inside.as_str()), Bound::Unbounded);
        let below = self.entries.range::<str, _>(bounds);
        let below = below.take_while(move |(path, _)| path.as_str().starts_with(&inside));
        let entries = self.entries.get_key_value(path).into_iter().chain(below);
        entries.map(|(path, entry)| (path, *entry))
    }

    /// What stands at a path among the inputs.
    pub fn entry(&self, path: &impl Borrow<str>) -> Option<Entry> {
        self.entries.get(path.borrow()).copied()
    }

    /// The regular files among the inputs.
    pub fn files(&self) -> impl Iterator<Item = &RepoPath> {
        self.entries_of(Entry::File)
    }

    /// The files and links among the inputs whose paths start with this text.
    pub(super) fn starting_with<'s>(
        &'s self,
        start: &'s str,
    ) -> impl Iterator<Item = &'s RepoPath> {
        let from_there = (Bound::Included(start), Bound::Unbounded);
        self.entries
            .range::<str, _>(from_there)
            .take_while(move |(path, _)| path.as_str().starts_with(start))
            .filter(|(_, entry)| **entry != Entry::Folder)
            .map(|(path, _)| path)
    }

    /// The regular files that the environment owns and does not exclude.
    pub fn owned_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.files().filter(|path| {
            self.settings.owns(path.as_str()) && !self.settings.exclude.matches(path.as_str())
        })
    }

    /// The files, folders or symbolic links among the inputs.
    pub fn entries_of(&self, kind: Entry) -> impl Iterator<Item = &RepoPath> {
        let entries = self
            .entries
            .iter()
            .filter(move |(_, entry)| **entry == kind);
        entries.map(|(path, _)| path)
    }

    /// The paths beside the inputs that were left out because of their names, as far as they can be shown.
    pub fn unusable_names(&self) -> &[String] {
        &self.unusable_names
    }

    /// The regular files of `sharedPaths` that are not excluded.
    pub fn shared_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.files()
            .filter(|path| self.is_shared(path) && !self.settings.exclude.matches(path.as_str()))
    }

    /// The files whose ids are watched.
    pub(super) fn watched_files(&self) -> impl Iterator<Item = &RepoPath> {
        self.owned_files().chain(self.shared_files())
    }

    pub fn is_shared(&self, path: &RepoPath) -> bool {
        self.settings.shared.matches(path.as_str())
    }

    /// Whether the repository has this file, among the inputs or not.
    pub fn has(&self, path: &RepoPath) -> bool {
        self.entries.contains_key(path)
            || !self.inputs.contains(path.as_str()) && self.checkout.has(path)
    }

    /// Reads a file as it was saved. It gives `None` unless it is a regular file among the inputs.
    pub fn read(&self, path: &RepoPath) -> Result<Option<String>, Diagnostic> {
        let regular = self.entries.get(path) == Some(&Entry::File);
        regular.then(|| self.texts.read(path)).transpose()
    }

    pub fn is_executable(&self, path: &RepoPath) -> bool {
        self.texts.is_executable(path)
    }

    /// Whether it lies in a Helm chart's `templates` folder, which only Helm can render.
    pub fn in_chart_templates(&self, path: &RepoPath) -> bool {
        outputs::in_chart_templates(&self.entries, path)
    }

    /// Each output with the templates that render it.
    pub fn outputs(&self) -> &Outputs {
        let root = self.checkout.root();
        self.outputs
            .get_or_init(|| outputs::find(root, self.settings, self.gomplate(), &self.entries))
    }

    pub fn is_template(&self, path: &RepoPath) -> bool {
        let templates = || self.outputs().values().flatten().cloned().collect();
        self.templates.get_or_init(templates).contains(path)
    }

    /// Whether markers count in this file, provided that it is owned and neither a template nor an output.
    pub fn takes_markers(&self, path: &RepoPath) -> bool {
        MARKED_EXTENSIONS.contains(&path.extension()) || self.settings.path.names(path.as_str())
    }
}
