//! The inputs of one environment in a directory: a person's clone, or the server's worktree.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::gomplate::Gomplate;
use super::inputs::Inputs;
use super::outputs::{self, Outputs};
use super::walk::{self, Disk, Entry, WholeFolders};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{CONFIG_FILE, Config, Environment};

/// The files that markers count in, besides those that `path` names outright.
pub const MARKED_EXTENSIONS: [&str; 3] = ["yaml", "yml", "tfvars"];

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

/// One environment's files in a checkout. Nothing outside its inputs can be read through it.
pub struct Workspace<'a> {
    pub checkout: &'a dyn Checkout,
    pub environment: &'a Environment,
    inputs: Inputs<'a>,
    /// The other environments that might own one of this one's files too.
    overlapping: Vec<&'a Environment>,
    entries: BTreeMap<RepoPath, Entry>,
    outputs: OnceLock<Outputs>,
}

impl<'a> Workspace<'a> {
    /// Lists the environment's inputs. It fails if they are past a limit.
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
        let overlapping = config.environments().filter(|other| {
            other.name != environment.name
                && other.base_branch == environment.base_branch
                && other.path.may_overlap(&environment.path)
        });
        let root = checkout.root().to_owned();
        let selected = walk::select(&Disk, &root, &inputs, WholeFolders::Open)?;
        let entries = walk::flatten(selected).map(|selected| (selected.path, selected.entry));
        Ok(Self {
            checkout,
            environment,
            inputs,
            overlapping: overlapping.collect(),
            entries: entries.collect(),
            outputs: OnceLock::new(),
        })
    }

    pub fn gomplate(&self) -> &Gomplate {
        &self.inputs.gomplate
    }

    /// What stands at a path among the inputs.
    pub fn entry(&self, path: &RepoPath) -> Option<Entry> {
        self.entries.get(path).copied()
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

    /// Reads a file as it was saved. It gives `None` unless it is a regular file among the inputs.
    pub fn read(&self, path: &RepoPath) -> Result<Option<String>, Diagnostic> {
        let regular = self.entries.get(path) == Some(&Entry::File);
        regular
            .then(|| text::read(&path.under(self.checkout.root()), path.as_str()))
            .transpose()
    }

    pub fn is_executable(&self, path: &RepoPath) -> bool {
        use std::os::unix::fs::PermissionsExt;
        path.under(self.checkout.root())
            .metadata()
            .is_ok_and(|found| found.permissions().mode() & 0o100 != 0)
    }

    /// Whether it lies in a Helm chart's `templates` folder, which only Helm can render.
    pub fn in_chart_templates(&self, path: &RepoPath) -> bool {
        outputs::in_chart_templates(&self.entries, path)
    }

    /// Each output with the templates that render it.
    pub fn outputs(&self) -> &Outputs {
        let root = self.checkout.root();
        self.outputs
            .get_or_init(|| outputs::find(root, self.environment, self.gomplate(), &self.entries))
    }

    /// Whether markers count in this file, provided that it is owned and neither a template nor an output.
    pub fn takes_markers(&self, path: &RepoPath) -> bool {
        MARKED_EXTENSIONS.contains(&path.extension()) || self.environment.path.names(path.as_str())
    }

    /// Why arnsync must not write this path, if it must not.
    pub fn write_guard(&self, path: &RepoPath) -> Option<Diagnostic> {
        let refuse = |why: String, fix: &str| {
            Some(Diagnostic::new(path, format!("this file is not written: {why}")).fix(fix))
        };
        let is_configuration = [CONFIG_FILE]
            .iter()
            .chain(&Gomplate::FILES)
            .any(|name| path.as_str().eq_ignore_ascii_case(name));
        if is_configuration
            || path
                .as_str()
                .split('/')
                .any(|part| part.eq_ignore_ascii_case(".github"))
        {
            return refuse(
                "it configures arnsync or GitHub".into(),
                "write the ids to another file",
            );
        }
        if !self.environment.owns(path.as_str()) {
            return refuse(
                format!("`{}` does not own it", self.environment.name),
                "add it to `path`",
            );
        }
        if let Some(other) = self
            .overlapping
            .iter()
            .find(|other| other.owns(path.as_str()))
        {
            let why = format!(
                "`{}` and `{}` both own it",
                self.environment.name, other.name
            );
            return refuse(why, "narrow the `path` of one of them");
        }
        let in_the_way = |step: &&str| {
            let fitting = if *step == path.as_str() {
                Entry::File
            } else {
                Entry::Folder
            };
            self.entries
                .get(*step)
                .is_some_and(|entry| *entry != fitting)
        };
        let step = [path.as_str()]
            .into_iter()
            .chain(path.folders())
            .find(in_the_way)?;
        let what = match self.entries[step] {
            Entry::Link => "a symbolic link",
            Entry::Folder => "a folder",
            Entry::File => "a file",
        };
        refuse(
            format!("`{step}` is {what}"),
            "remove it, or write the ids to another file",
        )
    }
}
