//! The only way from a template to the disk.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Bound;
use std::path::PathBuf;
use std::rc::Rc;

use super::error::{Source, TemplateError, did_you_mean};
use crate::base::repo_path::RepoPath;
use crate::base::text;

/// The inputs that templates may read, each read at most once.
pub struct Files {
    root: PathBuf,
    readable: BTreeSet<RepoPath>,
    rewritten: BTreeMap<RepoPath, String>,
    read: RefCell<HashMap<RepoPath, Rc<Source>>>,
    /// What has been read, by the address of its text.
    origins: RefCell<HashMap<*const str, Rc<Source>>>,
}

impl Files {
    pub fn new(
        root: PathBuf,
        readable: BTreeSet<RepoPath>,
        rewritten: BTreeMap<RepoPath, String>,
    ) -> Self {
        Self {
            root,
            readable,
            rewritten,
            read: RefCell::default(),
            origins: RefCell::default(),
        }
    }

    /// Reads a file that the caller of the renderer named. It is not cached.
    pub fn template(&self, path: &RepoPath) -> Result<Rc<Source>, TemplateError> {
        let saved = match self.rewritten.get(path) {
            Some(text) => text.clone(),
            None => text::read(&path.under(&self.root), path.as_str())?,
        };
        Ok(Source::new(Some(path.clone()), &text::normalize(&saved)))
    }

    /// Reads a file that a template named, if it is among the inputs.
    pub fn read(&self, name: &str) -> Result<Rc<Source>, TemplateError> {
        let path = RepoPath::new(name).map_err(TemplateError::new)?;
        if let Some(source) = self.read.borrow().get(&path) {
            return Ok(source.clone());
        }
        if !self.readable.contains(&path) {
            return Err(self.out_of_reach(&path));
        }
        let source = self.template(&path)?;
        self.read.borrow_mut().insert(path, source.clone());
        self.origins
            .borrow_mut()
            .insert(Rc::as_ptr(&source.text), source.clone());
        Ok(source)
    }

    /// The file that this very text was read from, so that errors in it can name their place.
    pub fn origin(&self, text: &Rc<str>) -> Option<Rc<Source>> {
        self.origins.borrow().get(&Rc::as_ptr(text)).cloned()
    }

    pub fn is_file(&self, name: &str) -> bool {
        RepoPath::new(name).is_ok_and(|path| self.readable.contains(&path))
    }

    pub fn is_folder(&self, name: &str) -> bool {
        self.below(name).next().is_some()
    }

    /// The readable files at any depth below a folder, relative to it.
    pub fn below(&self, folder: &str) -> impl Iterator<Item = &str> + use<'_> {
        let prefix = match RepoPath::new(folder) {
            Ok(path) => Some(format!("{path}/")),
            Err(_) => matches!(folder, "." | "./").then(String::new),
        };
        prefix.into_iter().flat_map(|prefix| {
            let from = self
                .readable
                .range::<str, _>((Bound::Included(prefix.as_str()), Bound::Unbounded));
            from.map_while(move |path| path.as_str().strip_prefix(&prefix))
        })
    }

    /// The names directly inside a folder.
    pub fn list(&self, folder: &str) -> Result<BTreeSet<&str>, TemplateError> {
        let names: BTreeSet<_> = self
            .below(folder)
            .filter_map(|path| path.split('/').next())
            .collect();
        if names.is_empty() {
            return Err(self.out_of_reach(&RepoPath::new(folder).map_err(TemplateError::new)?));
        }
        Ok(names)
    }

    fn out_of_reach(&self, path: &RepoPath) -> TemplateError {
        let fix = "write its path from the repository root, and add it to `inputs` in \
                   .arnsync.yaml; generated files and links cannot be read";
        let help = match did_you_mean(path.as_str(), self.readable.iter().map(RepoPath::as_str)) {
            Some(nearest) => format!("{nearest} If not, {fix}"),
            None => fix.to_owned(),
        };
        TemplateError::new(format!("`{path}` is not among this environment's inputs")).help(help)
    }
}
