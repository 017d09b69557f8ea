//! The file system as a tree of folders, each of which is listed once however many environments look into it.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Context;
use parking_lot::Mutex;

use super::folders::{self, Entry, Folders, SKIPPED};
use crate::base::patterns::Candidates;
use crate::base::repo_path::RepoPath;
use crate::base::{text, threads};

/// With fewer subfolders than this, threads do not pay. With more, the walk may be about to refuse them.
const READ_AHEAD: Range<usize> = 500..100_000;

/// The folders that were listed so far. It does not notice later changes.
#[derive(Default)]
pub struct Listings(Mutex<HashMap<PathBuf, Arc<Listing>>>);

#[derive(Default)]
struct Listing {
    children: BTreeMap<String, Entry>,
    folders: Vec<String>,
    companions: Vec<String>,
    /// What has a name that no [`RepoPath`] can hold.
    unusable_names: Vec<PathBuf>,
    has_git: bool,
}

impl Listings {
    /// Makes the next walk see files that were written since.
    pub fn clear(&self) {
        self.0.lock().clear();
    }

    /// Whether a folder holds a `.git`, if it has been listed.
    pub(super) fn has_git(&self, folder: &Path) -> Option<bool> {
        Some(self.0.lock().get(folder)?.has_git)
    }

    fn get(&self, folder: &Path) -> anyhow::Result<Arc<Listing>> {
        let mut listings = self.0.lock();
        if let Some(listing) = listings.get(folder) {
            return Ok(listing.clone());
        }
        let listing = Listing::read(folder);
        let listing = listing.with_context(|| format!("cannot list {}", folder.display()))?;
        let entry = listings.entry(folder.to_owned());
        Ok(entry.or_insert(Arc::new(listing)).clone())
    }

    /// Lists the subfolders of a wide folder on several threads. One that fails is left to [`Self::get`].
    fn read_ahead(&self, folder: &Path, subfolders: &[String]) {
        if !READ_AHEAD.contains(&subfolders.len()) {
            return;
        }
        let mut listings = self.0.lock();
        let paths = subfolders.iter().map(|name| folder.join(name));
        let paths = Vec::from_iter(paths.filter(|path| !listings.contains_key(path)));
        let read = threads::map_files(&paths, |path| Listing::read(path).ok());
        let read = paths.into_iter().zip(read);
        listings.extend(read.filter_map(|(path, listing)| Some((path, Arc::new(listing?)))));
    }
}

impl Listing {
    fn read(folder: &Path) -> std::io::Result<Self> {
        let folder_name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut listing = Self::default();
        for child in fs::read_dir(folder)? {
            let child = child?;
            let entry = match child.file_type()? {
                kind if kind.is_dir() => Entry::Folder,
                kind if kind.is_file() => Entry::File,
                _ => Entry::Link,
            };
            match child.file_name().into_string() {
                Ok(name) if SKIPPED.contains(&name.as_str()) => listing.has_git |= name == ".git",
                Ok(name) if RepoPath::new(&name).is_ok() => {
                    if entry == Entry::Folder {
                        listing.folders.push(name.clone());
                    } else if folders::may_accompany(&folder_name, &name) {
                        listing.companions.push(name.clone());
                    }
                    listing.children.insert(name, entry);
                }
                _ => listing.unusable_names.push(child.path()),
            }
        }
        Ok(listing)
    }
}

/// One walk's view of the file system.
pub(super) struct Disk<'a> {
    listings: &'a Listings,
    /// What stands in the folders that it has opened, but has a name that no [`RepoPath`] can hold.
    pub unusable_names: RefCell<Vec<PathBuf>>,
}

impl<'a> Disk<'a> {
    pub fn new(listings: &'a Listings) -> Self {
        Self {
            listings,
            unusable_names: RefCell::default(),
        }
    }
}

impl Folders for Disk<'_> {
    type Handle = PathBuf;

    fn list(&self, folder: &PathBuf) -> anyhow::Result<Vec<(String, Entry, PathBuf)>> {
        self.list_candidates(folder, &Candidates::all())
    }

    fn list_candidates(
        &self,
        folder: &PathBuf,
        candidates: &Candidates,
    ) -> anyhow::Result<Vec<(String, Entry, PathBuf)>> {
        let listing = self.listings.get(folder)?;
        let mut unusable_names = self.unusable_names.borrow_mut();
        unusable_names.extend_from_slice(&listing.unusable_names);
        let child = |(name, entry): (&String, &Entry)| (name.clone(), *entry, folder.join(name));
        if candidates.all {
            self.listings.read_ahead(folder, &listing.folders);
            return Ok(listing.children.iter().map(child).collect());
        }
        let folders = listing.folders.iter().take_while(|_| candidates.folders);
        let names = folders.chain(&listing.companions).chain(&candidates.names);
        let found: BTreeMap<_, _> = names
            .filter_map(|name| listing.children.get_key_value(name))
            .collect();
        Ok(found.into_iter().map(child).collect())
    }

    fn text(&self, file: &PathBuf) -> Option<String> {
        text::read(file, "").ok()
    }
}
