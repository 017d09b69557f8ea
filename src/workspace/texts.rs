//! Reads each small file once, since planning and watching both need its text.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::Mutex;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;

/// For a larger file, opening it again costs little beside searching it.
const MAX_KEPT_FILE: usize = 8 << 10;
const MAX_KEPT_BYTES: usize = 32 << 20;

/// The files below one folder. It does not notice later changes to those that it has kept.
pub(super) struct Texts {
    pub root: PathBuf,
    kept: Mutex<HashMap<RepoPath, Kept>>,
    kept_bytes: AtomicUsize,
}

struct Kept {
    text: String,
    is_executable: bool,
}

impl Texts {
    pub fn new(root: PathBuf) -> Self {
        Self {
            root,
            kept: Mutex::default(),
            kept_bytes: AtomicUsize::new(0),
        }
    }

    /// For a caller that reads each file only once, so that nothing is worth keeping.
    pub fn read_once(root: PathBuf) -> Self {
        Self {
            kept_bytes: AtomicUsize::new(MAX_KEPT_BYTES),
            ..Self::new(root)
        }
    }

    pub fn read(&self, path: &RepoPath) -> Result<String, Diagnostic> {
        if let Some(kept) = self.kept.lock().get(path) {
            return Ok(kept.text.clone());
        }
        let name = path.as_str();
        let file =
            File::open(path.under(&self.root)).map_err(|error| text::unreadable(name, &error))?;
        let text = text::read_open(&file, name)?;
        if text.len() <= MAX_KEPT_FILE
            && self.kept_bytes.fetch_add(text.len(), Ordering::Relaxed) < MAX_KEPT_BYTES
            && let Ok(metadata) = file.metadata()
        {
            let kept = Kept {
                text: text.clone(),
                is_executable: is_executable(&metadata),
            };
            self.kept.lock().insert(path.clone(), kept);
        }
        Ok(text)
    }

    pub fn is_executable(&self, path: &RepoPath) -> bool {
        let kept = self.kept.lock().get(path).map(|kept| kept.is_executable);
        kept.unwrap_or_else(|| {
            let metadata = path.under(&self.root).metadata();
            metadata.is_ok_and(|metadata| is_executable(&metadata))
        })
    }
}

fn is_executable(metadata: &Metadata) -> bool {
    metadata.permissions().mode() & 0o100 != 0
}
