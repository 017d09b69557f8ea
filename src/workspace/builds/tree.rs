//! A repository's files by their paths, for finding what builds read before anything is checked out.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use crate::base::diagnostic::Diagnostic;
use crate::base::patterns::{Patterns, Reach};
use crate::base::repo_path::{self, RepoPath};
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::config::CONFIG_FILE;
use crate::workspace::folders::{Entry, Folders, MAX_DEPTH, SKIPPED};

/// How many files and folders may be looked at in all. A small git pack can name the same folders without end.
const MAX_STEPS: usize = 2_000_000;

type Listing<Handle> = BTreeMap<String, (Entry, Handle)>;

/// A directory or a git tree. Its root is the path `""`.
pub(super) struct Tree<'a, F: Folders> {
    folders: &'a F,
    root: &'a F::Handle,
    listings: HashMap<String, Rc<Listing<F::Handle>>>,
    parsed: HashMap<String, Rc<Vec<Node>>>,
    steps: usize,
}

impl<'a, F: Folders> Tree<'a, F> {
    pub fn new(folders: &'a F, root: &'a F::Handle) -> Self {
        Self {
            folders,
            root,
            listings: HashMap::new(),
            parsed: HashMap::new(),
            steps: 0,
        }
    }

    /// What stands at a path. Whatever lies behind a symbolic link counts as that link.
    pub fn entry(&mut self, path: &str) -> anyhow::Result<Option<Entry>> {
        self.count_steps(1)?;
        if path.is_empty() {
            return Ok(Some(Entry::Folder));
        }
        let (folder, name) = split(path);
        Ok(match self.entry(folder)? {
            Some(Entry::Folder) => self.listing(folder)?.get(name).map(|(entry, _)| *entry),
            Some(Entry::Link) => Some(Entry::Link),
            Some(Entry::File) | None => None,
        })
    }

    /// The documents of a YAML file. One that cannot be read has none, and its build will say why.
    pub fn yaml(&mut self, path: &str) -> anyhow::Result<Rc<Vec<Node>>> {
        if let Some(documents) = self.parsed.get(path) {
            return Ok(documents.clone());
        }
        let mut documents = Vec::new();
        if self.entry(path)? == Some(Entry::File) {
            let (folder, name) = split(path);
            let listing = self.listing(folder)?;
            let saved = listing
                .get(name)
                .and_then(|(_, file)| self.folders.text(file));
            let saved = saved.unwrap_or_default();
            self.count_steps(saved.len() / 100)?;
            documents = yaml::parse(path, &text::normalize(&saved)).unwrap_or_default();
        }
        let documents = Rc::new(documents);
        self.parsed.insert(path.to_owned(), documents.clone());
        Ok(documents)
    }

    /// The outermost folders that the patterns take in and that hold a file with one of these names.
    pub fn folders_with(
        &mut self,
        patterns: &Patterns,
        names: &[&str],
    ) -> anyhow::Result<Vec<String>> {
        let mut found = Vec::new();
        self.visit(patterns, |folder, listing| {
            let is_found =
                patterns.matches(folder) && names.iter().any(|name| listing.contains_key(*name));
            found.extend(is_found.then(|| folder.to_owned()));
            if is_found { Next::Skip } else { Next::Descend }
        })?;
        found.sort();
        Ok(found)
    }

    /// Everything but folders that stands where the patterns can reach, whether it matches or not.
    pub fn files_near(&mut self, patterns: &Patterns) -> anyhow::Result<Vec<String>> {
        let mut found = Vec::new();
        self.visit(patterns, |folder, listing| {
            let files = listing
                .iter()
                .filter(|(_, (entry, _))| *entry != Entry::Folder);
            found.extend(files.map(|(name, _)| child(folder, name)));
            Next::Descend
        })?;
        Ok(found)
    }

    fn visit(
        &mut self,
        patterns: &Patterns,
        mut on_folder: impl FnMut(&str, &Listing<F::Handle>) -> Next,
    ) -> anyhow::Result<()> {
        let mut left = vec![(String::new(), 0)];
        while let Some((folder, depth)) = left.pop() {
            if depth > MAX_DEPTH || patterns.reach(&folder) == Reach::Nothing {
                continue;
            }
            let listing = self.listing(&folder)?;
            self.count_steps(1 + listing.len())?;
            if on_folder(&folder, &listing) == Next::Descend {
                let inner = listing
                    .iter()
                    .filter(|(_, (entry, _))| *entry == Entry::Folder);
                left.extend(inner.map(|(name, _)| (child(&folder, name), depth + 1)));
            }
        }
        Ok(())
    }

    /// What stands directly in a path that is known to be a folder.
    fn listing(&mut self, folder: &str) -> anyhow::Result<Rc<Listing<F::Handle>>> {
        if let Some(listing) = self.listings.get(folder) {
            return Ok(listing.clone());
        }
        let children = if folder.is_empty() {
            self.folders.list(self.root)?
        } else {
            let (parent, name) = split(folder);
            match self.listing(parent)?.get(name) {
                Some((_, handle)) => self.folders.list(handle)?,
                None => Vec::new(),
            }
        };
        self.count_steps(children.len())?;
        let usable = children
            .into_iter()
            .filter(|(name, ..)| !SKIPPED.contains(&name.as_str()) && RepoPath::new(name).is_ok());
        let listing = usable.map(|(name, entry, handle)| (name, (entry, handle)));
        let listing = Rc::new(listing.collect::<Listing<F::Handle>>());
        self.listings.insert(folder.to_owned(), listing.clone());
        Ok(listing)
    }

    pub fn count_steps(&mut self, steps: usize) -> Result<(), Diagnostic> {
        self.steps += steps;
        if self.steps <= MAX_STEPS {
            return Ok(());
        }
        let error = Diagnostic::new(CONFIG_FILE, "`builds` leads through too many files");
        Err(error.fix("start its globs in a deeper folder, or split the environment"))
    }
}

#[derive(PartialEq, Eq)]
enum Next {
    Descend,
    Skip,
}

/// A path's folder and its last part.
pub fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

/// The path of something in a folder, which may be the root.
pub fn child(folder: &str, name: &str) -> String {
    match folder {
        "" => name.to_owned(),
        _ => format!("{folder}/{name}"),
    }
}

/// Resolves a path that a build's file names, unless it is too deep for a walk to reach.
pub fn resolve(folder: &str, relative: &str) -> Option<String> {
    repo_path::resolve(folder, relative).filter(|path| path.split('/').count() <= MAX_DEPTH)
}
