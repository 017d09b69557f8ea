//! The one walk over an environment's inputs. It works on a directory and on a git tree alike, so the
//! CLI and the server select the same files and refuse the same repositories.

use super::folders::{self, MAX_DEPTH, SKIPPED};
pub use super::folders::{Entry, Folders};
use super::inputs::Inputs;
use crate::base::patterns::{Candidates, Reach};
use crate::base::repo_path::RepoPath;

/// The most files that one environment's inputs may hold.
const MAX_FILES: usize = 100_000;
/// The most folders that one walk opens. A small git pack can name the same folders without end.
const MAX_FOLDERS: usize = 2 * MAX_FILES;
/// The most bytes that one copy of the inputs out of git may write.
const MAX_COPIED_BYTES: usize = 1 << 30;

/// A file or folder that is an input, or leads to one.
pub struct Selected<Handle> {
    pub path: RepoPath,
    pub entry: Entry,
    pub handle: Handle,
    /// What was selected in a folder. `None` for a file, and for a folder that was taken unopened.
    pub children: Option<Vec<Selected<Handle>>>,
}

/// What to do with a folder all of whose contents are inputs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WholeFolders {
    Open,
    /// Enough for a caller that needs only the folder's git id. The limits are not applied inside it.
    TakeUnopened,
}

/// Selects the inputs below `root`, or refuses them if they are past a limit.
pub fn select<F: Folders>(
    folders: &F,
    root: &F::Handle,
    inputs: &Inputs,
    whole_folders: WholeFolders,
) -> anyhow::Result<Vec<Selected<F::Handle>>> {
    let mut walk = Walk {
        folders,
        inputs,
        whole_folders,
        files_kept: 0,
        folders_opened: 0,
    };
    walk.open(root, "", Reach::Some)
}

/// Everything that was selected, at any depth. A folder comes before its contents.
pub fn flatten<Handle>(mut left: Vec<Selected<Handle>>) -> impl Iterator<Item = Selected<Handle>> {
    std::iter::from_fn(move || {
        let mut next = left.pop()?;
        left.extend(next.children.take().into_iter().flatten());
        Some(next)
    })
}

/// Refuses to copy files of these sizes out of git if together they are past the limit.
pub fn check_copied_bytes(
    inputs: &Inputs,
    sizes: impl Iterator<Item = anyhow::Result<usize>>,
) -> anyhow::Result<()> {
    let mut total = 0;
    for size in sizes {
        total += size?;
        if total > MAX_COPIED_BYTES {
            let limit = format!("{} GiB", MAX_COPIED_BYTES >> 30);
            return Err(inputs.more_than(&limit).into());
        }
    }
    Ok(())
}

struct Walk<'a, F> {
    folders: &'a F,
    inputs: &'a Inputs<'a>,
    whole_folders: WholeFolders,
    files_kept: usize,
    folders_opened: usize,
}

impl<F: Folders> Walk<'_, F> {
    /// Selects what matters in one folder. `reach` says how much of that folder the inputs can match.
    fn open(
        &mut self,
        handle: &F::Handle,
        folder: &str,
        reach: Reach,
    ) -> anyhow::Result<Vec<Selected<F::Handle>>> {
        self.folders_opened += 1;
        let mut kept = Vec::new();
        let mut passed_over = Vec::new();
        let candidates = match reach {
            Reach::All => Candidates::all(),
            _ => self.inputs.candidates(folder),
        };
        for (name, entry, handle) in self.folders.list_candidates(handle, &candidates)? {
            let is_candidate = candidates.all
                || candidates.folders && entry == Entry::Folder
                || candidates.names.contains(&name);
            if !is_candidate && (entry == Entry::Folder || !folders::may_accompany(folder, &name)) {
                continue;
            }
            let Ok(path) = RepoPath::new(&format!("./{folder}/{name}")) else {
                continue;
            };
            if SKIPPED.contains(&name.as_str()) {
                continue;
            }
            let child = Selected {
                path,
                entry,
                handle,
                children: None,
            };
            if entry == Entry::Folder {
                kept.extend(self.descend(child, reach)?);
            } else if reach == Reach::All || self.inputs.keeps(child.path.as_str()) {
                self.files_kept += 1;
                kept.push(child);
            } else {
                passed_over.push(child);
            }
        }
        if self.files_kept > MAX_FILES || self.folders_opened > MAX_FOLDERS {
            return Err(self.inputs.more_than(&format!("{MAX_FILES} files")).into());
        }
        passed_over.retain(|file| accompanies(&file.path, &kept));
        kept.extend(passed_over);
        Ok(kept)
    }

    /// Selects a folder, unless it holds no input. `outer` is the reach of the folder that it stands in.
    fn descend(
        &mut self,
        mut folder: Selected<F::Handle>,
        outer: Reach,
    ) -> anyhow::Result<Option<Selected<F::Handle>>> {
        let reach = match outer {
            Reach::All => Reach::All,
            _ => self.inputs.reach(folder.path.as_str()),
        };
        let depth = folder.path.folders().count();
        match reach {
            Reach::Nothing => return Ok(None),
            // A `**` glob leads into every folder, so an unrelated deep one is no reason to refuse.
            Reach::Some if depth >= MAX_DEPTH => return Ok(None),
            Reach::All if self.whole_folders == WholeFolders::TakeUnopened => {
                return Ok(Some(folder));
            }
            Reach::All if depth > MAX_DEPTH => {
                let limit = format!("{MAX_DEPTH} folders deep");
                return Err(self.inputs.more_than(&limit).into());
            }
            Reach::Some | Reach::All => {}
        }
        let children = self.open(&folder.handle, folder.path.as_str(), reach)?;
        if children.is_empty() && reach == Reach::Some {
            return Ok(None);
        }
        folder.children = Some(children);
        Ok(Some(folder))
    }
}

/// Whether a file that is no input itself says what the selected files beside it are.
fn accompanies<Handle>(file: &RepoPath, beside: &[Selected<Handle>]) -> bool {
    match file.file_name() {
        "Chart.yaml" => beside
            .iter()
            .any(|selected| selected.path.file_name() == "templates"),
        name => {
            !beside.is_empty()
                && folders::may_accompany(file.folders().next().unwrap_or_default(), name)
        }
    }
}
