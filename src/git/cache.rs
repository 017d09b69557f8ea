//! One bare, shallow clone for each repository. It holds nothing that cannot be fetched again.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use anyhow::Context;
use git2::{Repository, RepositoryInitOptions, RepositoryOpenFlags};
use parking_lot::{Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

use super::connection::Protocol;
use super::pull_refs::PullRefs;
use super::refs::{Refs, Remote};
use crate::base::failure::NeedsPerson;
use crate::base::names::{EnvironmentName, RepoId};

/// libgit2 never repacks, so a cache starts afresh when it has this many packs…
const MAX_PACKS: usize = 200;
/// …or has grown this much beyond twice its largest pack…
const MAX_GROWTH: u64 = 256 << 20;
/// …or has about this many loose objects.
const MAX_LOOSE: usize = 50_000;

/// The folders of a cache that hold an entry for each environment.
pub(super) const WORKTREES: &str = "worktrees";
pub(super) const WORKTREE_RECORDS: &str = "git/worktrees";
const NOTES: &str = "notes";

/// The git caches of all repositories, in one folder.
pub struct Caches {
    root: PathBuf,
    slots: Mutex<HashMap<RepoId, Arc<Slot>>>,
}

/// The locks and shared state of one repository's cache.
#[derive(Default)]
pub(super) struct Slot {
    /// Read by every run, and written to throw the cache away. It counts how often that was done.
    generation: RwLock<u64>,
    /// Written by what changes the shallow boundary or the list of worktrees, and read by a push.
    layout: RwLock<()>,
    /// The newest list of branches, and when it was asked for.
    pub listed: Mutex<Option<(Instant, Arc<Refs>)>>,
    /// The newest version that the server is known to speak.
    pub protocol: Mutex<Protocol>,
    pub pulls: Mutex<PullRefs>,
}

/// One run's handle on a cache.
pub struct Cache<'a> {
    pub(super) repository: Repository,
    pub(super) folder: &'a Path,
    pub(super) remote: &'a Remote<'a>,
    pub(super) slot: &'a Slot,
}

impl Caches {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            slots: Mutex::default(),
        }
    }

    /// Runs `work` on a repository's cache.
    ///
    /// If the cache turns out to be damaged, it is rebuilt and `work` runs once more.
    pub fn with<T>(
        &self,
        id: RepoId,
        remote: &Remote,
        mut work: impl FnMut(&Cache) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let slot = self.slot(id);
        let folder = self.folder(id);
        let mut attempt = || {
            let generation = slot.generation.read();
            let result = slot.open(&folder).and_then(|repository| {
                slot.allow_windows_names(&repository)?;
                work(&Cache {
                    repository,
                    folder: &folder,
                    remote,
                    slot: &slot,
                })
            });
            (*generation, result.map_err(explain_forbidden_name))
        };
        let (mut generation, mut result) = attempt();
        // Whatever the network causes has been given another type by now.
        if let Some(damage) = result
            .as_ref()
            .err()
            .filter(|error| error.is::<git2::Error>())
        {
            tracing::warn!(
                error = format!("{damage:#}"),
                "rebuilding a damaged git cache"
            );
            slot.discard(&folder, Some(generation))?;
            (generation, result) = attempt();
        }
        if overgrown(&folder.join("git/objects")) {
            slot.discard(&folder, Some(generation))?;
        }
        result
    }

    /// Removes the caches of all other repositories.
    pub fn retain(&self, wanted: &[RepoId]) -> anyhow::Result<()> {
        let names = fs::read_dir(&self.root).into_iter().flatten().flatten();
        for id in names.filter_map(|entry| entry.file_name().to_str()?.parse().ok().map(RepoId)) {
            if !wanted.contains(&id) {
                self.slot(id).discard(&self.folder(id), None)?;
            }
        }
        Ok(())
    }

    /// Removes the worktrees and notes of a repository's other environments.
    ///
    /// A run would take a vanished file for a deleted one, so nothing is removed while any uses the cache.
    pub fn retain_environments(&self, id: RepoId, wanted: &HashSet<&str>) -> anyhow::Result<()> {
        let slot = self.slot(id);
        let Some(_unused) = slot.generation.try_write() else {
            return Ok(());
        };
        for folder in [WORKTREES, WORKTREE_RECORDS, NOTES] {
            let entries = fs::read_dir(self.folder(id).join(folder));
            for entry in entries.into_iter().flatten().flatten() {
                if wanted.contains(&*entry.file_name().to_string_lossy()) {
                    continue;
                }
                match folder {
                    NOTES => fs::remove_file(entry.path())?,
                    _ => remove(&entry.path())?,
                }
            }
        }
        Ok(())
    }

    fn slot(&self, id: RepoId) -> Arc<Slot> {
        self.slots.lock().entry(id).or_default().clone()
    }

    fn folder(&self, id: RepoId) -> PathBuf {
        self.root.join(id.to_string())
    }
}

impl Slot {
    fn open(&self, folder: &Path) -> anyhow::Result<Repository> {
        let path = folder.join("git");
        if let Ok(repository) = Repository::open_bare(&path) {
            return Ok(repository);
        }
        let _alone = self.alone();
        if path.exists() {
            return Ok(Repository::open_bare(&path)?);
        }
        fs::create_dir_all(&path).with_context(|| format!("cannot create {}", path.display()))?;
        *self.listed.lock() = None;
        Ok(Repository::init_opts(
            &path,
            RepositoryInitOptions::new()
                .bare(true)
                .external_template(false),
        )?)
    }

    /// Lets libgit2 handle names such as `git~1`, which only Windows takes for `.git`.
    fn allow_windows_names(&self, repository: &Repository) -> Result<(), git2::Error> {
        let mut config = repository.config()?;
        if config.get_bool("core.protectNTFS") == Ok(false) {
            return Ok(());
        }
        let _alone = self.alone();
        config.set_bool("core.protectNTFS", false)
    }

    /// Deletes the cache, once the runs that use it have ended. One that was rebuilt since `seen` is kept.
    fn discard(&self, folder: &Path, seen: Option<u64>) -> anyhow::Result<()> {
        let mut generation = self.generation.write();
        if seen.is_none_or(|seen| seen == *generation) {
            *generation += 1;
            remove(folder)?;
        }
        Ok(())
    }

    /// Locks out everyone else who changes the shallow boundary or the worktrees, or who pushes.
    pub fn alone(&self) -> RwLockWriteGuard<'_, ()> {
        self.layout.write()
    }

    /// Keeps the shallow boundary and the worktrees as they are.
    pub fn steady(&self) -> RwLockReadGuard<'_, ()> {
        self.layout.read()
    }
}

impl Cache<'_> {
    /// A file in which an environment's run may leave something for the next. It goes with the cache.
    pub fn note_path(&self, environment: &EnvironmentName) -> PathBuf {
        self.folder.join(NOTES).join(environment.as_str())
    }

    /// Opens a new handle, which whatever walks history needs.
    ///
    /// A handle reads the shallow boundary only once, and one from `open_bare` never does.
    pub(super) fn reopen(&self) -> Result<Repository, git2::Error> {
        let flags = RepositoryOpenFlags::NO_SEARCH | RepositoryOpenFlags::BARE;
        Repository::open_ext(self.repository.path(), flags, [""; 0])
    }
}

/// A name that git refuses, such as `.git`, is the repository's fault. A fresh cache would not help.
fn explain_forbidden_name(error: anyhow::Error) -> anyhow::Error {
    let Some(message) = error
        .downcast_ref::<git2::Error>()
        .map(git2::Error::message)
    else {
        return error;
    };
    if !["invalid name", "invalid path"]
        .iter()
        .any(|words| message.contains(words))
    {
        return error;
    }
    NeedsPerson::new(
        format!("git refuses a name in the repository: {message}"),
        "rename that file or folder",
    )
    .into()
}

pub(super) fn remove(folder: &Path) -> anyhow::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(error).with_context(|| format!("cannot remove {}", folder.display()))
        }
        _ => Ok(()),
    }
}

/// Whether a cache has so many packs or objects that a fresh one would be better.
fn overgrown(objects: &Path) -> bool {
    let sizes = |folder: &str| -> Vec<u64> {
        let files = fs::read_dir(objects.join(folder))
            .into_iter()
            .flatten()
            .flatten();
        files
            .filter_map(|file| Some(file.metadata().ok()?.len()))
            .collect()
    };
    // Each pack has an index beside it, and loose objects are spread evenly over 256 folders.
    let packs = sizes("pack");
    let loose = sizes("17");
    let largest = packs.iter().copied().max().unwrap_or(0);
    packs.len() > 2 * MAX_PACKS
        || loose.len() * 256 > MAX_LOOSE
        || packs.iter().sum::<u64>() > 2 * largest + MAX_GROWTH
}
