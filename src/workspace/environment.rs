//! An environment's files together with its other settings, and which of them arnsync may write.

use std::ops::Deref;
use std::path::Path;
use std::sync::OnceLock;

use super::files::{Checkout, Files};
use super::gomplate::Gomplate;
use super::index::IdIndex;
use super::walk::Entry;
use super::{foreign, inputs};
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::threads::side_by_side;
use crate::config::{CONFIG_FILE, Config, Environment, FileSettings, PathEntry};

/// One configured environment in a checkout. It has all the methods of its [`Files`].
pub struct Workspace<'a> {
    files: Files<'a>,
    pub environment: &'a Environment,
    config: &'a Config,
    ids: OnceLock<IdIndex>,
}

impl<'a> Deref for Workspace<'a> {
    type Target = Files<'a>;

    fn deref(&self) -> &Files<'a> {
        &self.files
    }
}

impl<'a> Workspace<'a> {
    /// Lists the environment's inputs. It fails if they are past a limit.
    pub fn open(
        checkout: &'a dyn Checkout,
        config: &'a Config,
        environment: &'a Environment,
    ) -> anyhow::Result<Self> {
        Ok(Self {
            files: Files::open(checkout, environment)?,
            environment,
            config,
            ids: OnceLock::new(),
        })
    }

    /// The ids in its files, as they were when this was first asked.
    pub fn ids(&self) -> &IdIndex {
        let account = Some(&self.environment.account);
        self.ids.get_or_init(|| IdIndex::of(self, account))
    }

    /// Does `work` while another thread prepares [`Self::ids`].
    pub fn while_indexing<T>(&self, work: impl FnOnce() -> T) -> T {
        // A git worktree cannot be shared between threads, so the other one gets only the files.
        let (ids, texts) = (&self.ids, &self.texts);
        let paths = Vec::from_iter(self.watched_files());
        let account = Some(&self.environment.account);
        let index = || ids.get_or_init(|| IdIndex::of_texts(texts, paths, account));
        side_by_side(index, work).1
    }

    /// Where this environment keeps its links, whether or not there is such a file.
    pub fn links_file(&self) -> RepoPath {
        inputs::links_file(&self.environment.name)
    }

    /// The links file under its other likely name, if there is such a file.
    pub fn misnamed_links_file(&self) -> Option<RepoPath> {
        let path = inputs::misnamed_links_file(&self.environment.name);
        self.entry(&path).map(|_| path)
    }

    /// A warning for each entry of `path` that matches no file, since a slip there leaves ids unwatched.
    pub fn unmatched_paths(&self) -> Vec<Diagnostic> {
        let settings = self.settings;
        let has_other_files = !settings.renders.is_empty() || !settings.shared.is_empty();
        let unmatched: Vec<&PathEntry> = (settings.path_entries.iter())
            .filter(|entry| !self.has_match(entry))
            .collect();
        let owns_nothing = unmatched.len() == settings.path_entries.len();
        let is_alone = self.config.environments().nth(1).is_none();
        let is_mistaken = |entry: &&PathEntry| match &entry.common_folder {
            _ if entry.line.is_none() && has_other_files => false,
            // A pattern for all environments may be needed by only some of them.
            Some(folder) if !owns_nothing && !is_alone => {
                RepoPath::new(folder).is_ok_and(|folder| !self.checkout.has(&folder))
            }
            _ => true,
        };
        let warning = |entry: &PathEntry| {
            let name = &self.environment.name;
            let which = entry.line.map_or("the default `path`", |_| "`path`");
            let message = format!("`{}` in {which} of `{name}` matches no file", entry.pattern);
            let fix = "correct `path`; `arnsync init --print` shows what the files suggest";
            Diagnostic {
                line: entry.line,
                ..Diagnostic::new(CONFIG_FILE, message).fix(fix)
            }
        };
        unmatched
            .into_iter()
            .filter(is_mistaken)
            .map(warning)
            .collect()
    }

    fn has_match(&self, entry: &PathEntry) -> bool {
        let mut own = FileSettings::default();
        if own.path.add(&entry.pattern).is_err() {
            return false;
        }
        let stem = own.path.stems().next().unwrap_or_default();
        if self.starting_with(stem).any(|path| own.owns(path.as_str())) {
            return true;
        }
        // A submodule or a link on the way has a warning of its own.
        let on_the_way: Vec<RepoPath> = Path::new(stem)
            .ancestors()
            .filter_map(|path| RepoPath::new(path.to_str()?).ok())
            .collect();
        let is_link = |path: &RepoPath| self.entry(path) == Some(Entry::Link);
        on_the_way.iter().any(is_link) || !self.checkout.submodules(on_the_way).is_empty()
    }

    /// Why arnsync must not write this path, if it must not.
    pub fn write_guard(&self, path: &RepoPath) -> Option<Diagnostic> {
        let name = &self.environment.name;
        let refuse = |why: String, fix: &str| {
            Some(Diagnostic::new(path, format!("this file is not written: {why}")).fix(fix))
        };
        if is_configuration(path) {
            let why = "it configures arnsync or GitHub".to_owned();
            return refuse(why, "write the ids to another file");
        }
        // Links write these, though no environment owns them.
        let is_for_links = self.is_shared(path) || *path == self.links_file();
        if !is_for_links && !self.environment.owns(path.as_str()) {
            return refuse(format!("`{name}` does not own it"), "add it to `path`");
        }
        let is_rival = |other: &&Environment| {
            other.name != *name && other.base_branch == self.environment.base_branch
        };
        if !is_for_links && let Some(other) = self.config.owners(path.as_str()).find(is_rival) {
            let why = format!("`{name}` and `{}` both own it", other.name);
            return refuse(why, "narrow the `path` of one of them");
        }
        // Git itself would store a pointer, and every clone would then report the file as changed.
        if self.entry(path).is_none() && foreign::is_under_lfs(self.checkout.root(), path) {
            let why = "`.gitattributes` puts it in Git LFS".to_owned();
            return refuse(why, "add a line with its path and `-filter` there");
        }
        let (step, entry) = self.obstacle(path)?;
        let what = match entry {
            Entry::Link => "a symbolic link",
            Entry::Folder => "a folder",
            Entry::File => "a file",
        };
        let fix = "remove it, or write the ids to another file";
        refuse(format!("`{step}` is {what}"), fix)
    }

    /// What stands where this file, or one of its folders, would have to be.
    fn obstacle<'p>(&self, path: &'p RepoPath) -> Option<(&'p str, Entry)> {
        let folders = path.folders().map(|folder| (folder, Entry::Folder));
        let mut steps = std::iter::once((path.as_str(), Entry::File)).chain(folders);
        steps.find_map(|(step, fitting)| {
            let entry = self.entry(&step).filter(|entry| *entry != fitting)?;
            Some((step, entry))
        })
    }
}

fn is_configuration(path: &RepoPath) -> bool {
    let mut names = Gomplate::FILES.into_iter().chain([CONFIG_FILE]);
    let mut parts = path.as_str().split('/');
    names.any(|name| path.as_str().eq_ignore_ascii_case(name))
        || parts.any(|part| part.eq_ignore_ascii_case(".github"))
}
