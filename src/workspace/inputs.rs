//! An environment's inputs: what is checked out, what templates can read, and what a push must touch.

use std::collections::BTreeSet;
use std::ops::Bound;

use super::builds::{self, Build};
use super::folders::Folders;
use super::gomplate::Gomplate;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::patterns::{Candidates, Patterns, Reach};
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::config::{CONFIG_FILE, Environment, FileSettings, counterparts};

const LINKS_FOLDER: &str = ".arnsync";

/// Whether a path lies in the folder of the links files.
pub fn is_in_links_folder(path: &str) -> bool {
    path.strip_prefix(LINKS_FOLDER)
        .is_some_and(|rest| rest.starts_with('/'))
}

/// Where an environment keeps its links.
pub fn links_file(name: &EnvironmentName) -> RepoPath {
    RepoPath::new(&format!("{LINKS_FOLDER}/{name}.yaml"))
        .expect("an environment's name is a safe file name")
}

/// The name that a person may give the links file by mistake.
pub(super) fn misnamed_links_file(name: &EnvironmentName) -> RepoPath {
    RepoPath::new(&format!("{LINKS_FOLDER}/{name}.yml"))
        .expect("an environment's name is a safe file name")
}

/// The paths that can affect one environment's plan.
pub struct Inputs<'a> {
    name: &'a EnvironmentName,
    settings: &'a FileSettings,
    pub(super) gomplate: Gomplate,
    /// The configuration files, and what gomplate's names.
    configuration: Patterns,
    pub(super) builds: Vec<Build>,
    /// The files and folders that the builds read. There may be thousands, which is too many for patterns.
    read_by_builds: BTreeSet<String>,
}

impl<'a> Inputs<'a> {
    /// Works out the inputs from the settings and from gomplate's configuration.
    /// `read` gives the text of a file at the repository root, if there is one.
    pub fn new(
        environment: &'a Environment,
        mut read: impl FnMut(&str) -> anyhow::Result<Option<String>>,
    ) -> anyhow::Result<Self> {
        let (name, settings) = (&environment.name, &environment.files);
        let mut gomplate = Gomplate::default();
        for name in Gomplate::FILES {
            if let (Some(text), Ok(file)) = (read(name)?, RepoPath::new(name)) {
                gomplate = Gomplate::parse(&file, &text::normalize(&text))?;
                break;
            }
        }
        let mut configuration = Patterns::default();
        for path in gomplate
            .inputs()
            .iter()
            .map(String::as_str)
            .chain(Gomplate::FILES)
            .chain([CONFIG_FILE])
        {
            configuration
                .add(path)
                .map_err(|message| Diagnostic::new(Gomplate::FILES[0], message))?;
        }
        configuration.add_literal(&links_file(name));
        configuration.add_literal(&misnamed_links_file(name));
        // In a shared file, the other environments' links tell which ids are theirs.
        if !settings.shared.is_empty() {
            configuration
                .add(LINKS_FOLDER)
                .map_err(anyhow::Error::msg)?;
        }
        Ok(Self {
            name,
            settings,
            gomplate,
            configuration,
            builds: Vec::new(),
            read_by_builds: BTreeSet::new(),
        })
    }

    /// Adds what the environment's builds read, which only the files below `root` can tell.
    pub fn with_builds<F: Folders>(
        mut self,
        folders: &F,
        root: &F::Handle,
    ) -> anyhow::Result<Self> {
        self.builds = builds::find(folders, root, self.settings)?;
        let reads = self.builds.iter().flat_map(|build| &build.reads);
        self.read_by_builds = reads.cloned().collect();
        Ok(self)
    }

    /// How much of a folder the builds read. For a file that they read, it is all.
    fn reach_of_builds(&self, path: &str) -> Reach {
        if self.read_by_builds.is_empty() {
            return Reach::Nothing;
        }
        let folders = path.match_indices('/').map(|(at, _)| &path[..at]);
        let mut outer = folders.chain(["", path]);
        if outer.any(|outer| self.read_by_builds.contains(outer)) {
            return Reach::All;
        }
        let inside = builds::child(path, "");
        let bounds = (Bound::Included(inside.as_str()), Bound::Unbounded);
        match self.read_by_builds.range::<str, _>(bounds).next() {
            Some(read) if read.starts_with(&inside) => Reach::Some,
            _ => Reach::Nothing,
        }
    }

    pub fn contains(&self, file: &str) -> bool {
        self.settings.owns(file)
            || self.patterns().any(|patterns| patterns.matches(file))
            || self.reach_of_builds(file) == Reach::All
    }

    /// How much of a folder can be inputs.
    pub(super) fn reach(&self, folder: &str) -> Reach {
        self.patterns()
            .map(|patterns| patterns.reach(folder))
            .fold(self.reach_of_builds(folder), Reach::max)
    }

    /// The children that may matter in a folder, not all of which is an input.
    pub(super) fn candidates(&self, folder: &str) -> Candidates {
        let mut candidates = Candidates::default();
        for patterns in self.patterns() {
            patterns.add_candidates(folder, &mut candidates);
        }
        let inside = builds::child(folder, "");
        let bounds = (Bound::Included(inside.as_str()), Bound::Unbounded);
        let reads = self.read_by_builds.range::<str, _>(bounds);
        for read in reads.take_while(|read| read.starts_with(&inside)) {
            candidates.add_way_to(folder, read);
        }
        let others = Vec::from_iter(candidates.names.iter().flat_map(|name| counterparts(name)));
        candidates.names.extend(others);
        candidates
    }

    /// Whether something that is not a folder matters: it is an input, or stands where a folder of inputs should.
    pub(super) fn keeps(&self, file: &str) -> bool {
        self.contains(file)
            || self.patterns().any(|patterns| patterns.leads_through(file))
            || self.reach_of_builds(file) == Reach::Some
    }

    /// The refusal for inputs that are past a limit, such as `100000 files`.
    pub(super) fn more_than(&self, limit: &str) -> Diagnostic {
        let name = self.name;
        let message = format!("the inputs of `{name}` are more than {limit}");
        Diagnostic::new(CONFIG_FILE, message).fix("narrow its `path` and `inputs`")
    }

    fn patterns(&self) -> impl Iterator<Item = &Patterns> {
        [
            &self.settings.path,
            &self.settings.inputs,
            &self.settings.shared,
            &self.configuration,
        ]
        .into_iter()
    }
}
