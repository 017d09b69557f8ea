//! Writes files so that a reader, or a crash, sees the old text or the new and nothing between.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::Context;

/// The permissions that a written file gets.
#[derive(Clone, Copy)]
enum Mode {
    Exactly(u32),
    /// These, less what the umask takes away.
    AtMost(u32),
}

/// Writes a file. One that is already there keeps its permissions.
pub fn write(path: &Path, text: &str) -> anyhow::Result<()> {
    write_with(path, text, |mode| mode)
}

/// Writes a file that whoever may read it may also run.
pub fn write_executable(path: &Path, text: &str) -> anyhow::Result<()> {
    write_with(path, text, |mode| mode | (mode & 0o444) >> 2)
}

/// Writes a file that nobody may run.
pub fn write_not_executable(path: &Path, text: &str) -> anyhow::Result<()> {
    write_with(path, text, |mode| mode & !0o111)
}

fn write_with(path: &Path, text: &str, change: fn(u32) -> u32) -> anyhow::Result<()> {
    let mode = match path.metadata() {
        Ok(old) => Mode::Exactly(change(old.permissions().mode())),
        Err(_) => Mode::AtMost(change(0o666)),
    };
    replace(path, text, mode)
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
    replace(path, text, Mode::Exactly(0o600))
}

fn replace(path: &Path, text: &str, mode: Mode) -> anyhow::Result<()> {
    let (Mode::Exactly(bits) | Mode::AtMost(bits)) = mode;
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(".arnsync-")
            .permissions(Permissions::from_mode(bits))
            .tempfile_in(folder)?;
        if matches!(mode, Mode::Exactly(_)) {
            file.as_file()
                .set_permissions(Permissions::from_mode(bits))?;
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
