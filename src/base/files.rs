//! Writes files so that a reader, or a crash, sees the old text or the new and nothing between.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

/// Writes a file. One that is already there keeps its permissions, but for what `executable` says.
pub fn write(path: &Path, text: &str, executable: Option<bool>) -> anyhow::Result<()> {
    let old = path.metadata().ok().map(|found| found.permissions().mode());
    let mode = old.unwrap_or(0o666);
    let mode = match executable {
        Some(true) => mode | (mode & 0o444) >> 2,
        Some(false) => mode & !0o111,
        None => mode,
    };
    replace(path, text, mode, old.is_some())
}

/// Whether a file still holds the text that was read from it earlier, or is still absent.
pub fn is_unchanged(path: &Path, earlier: Option<&str>) -> bool {
    match earlier {
        Some(text) => fs::read(path).is_ok_and(|bytes| bytes == text.as_bytes()),
        None => path.symlink_metadata().is_err(),
    }
}

/// Writes a file that only its owner can read.
pub fn write_private(path: &Path, text: &str) -> anyhow::Result<()> {
    replace(path, text, 0o600, true)
}

/// The umask narrows `mode`, unless it is `exact`.
fn replace(path: &Path, text: &str, mode: u32, exact: bool) -> anyhow::Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(".arnsync-")
            .permissions(Permissions::from_mode(mode))
            .tempfile_in(folder)?;
        if exact {
            file.as_file()
                .set_permissions(Permissions::from_mode(mode))?;
        }
        file.write_all(text.as_bytes())?;
        file.persist(path)?;
        Ok(())
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}

pub fn remove(path: &Path) -> anyhow::Result<()> {
    fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))
}
