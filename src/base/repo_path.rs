//! Paths that cannot leave the repository.

use std::borrow::Borrow;
use std::fmt;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A path below the repository root, with `/` between its parts and no `.`, `..` or `.git` among them.
#[derive(
    Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(try_from = "String")]
pub struct RepoPath(String);

impl RepoPath {
    /// Drops `./` and doubled or trailing slashes. The error says why the text is no such path.
    pub fn new(text: &str) -> Result<Self, String> {
        let parts: Vec<&str> = text
            .split('/')
            .filter(|part| !matches!(*part, "" | "."))
            .collect();
        let problem = if text.starts_with('/') || parts.contains(&"..") {
            "leaves the repository; write it from the repository root, without `..`"
        } else if parts.is_empty() {
            "names no file"
        } else if parts.iter().any(|part| part.eq_ignore_ascii_case(".git")) {
            "is inside git's own folder"
        } else if text.contains(|c: char| c.is_control() || c == '\\') {
            "holds a backslash or a control character; separate folders with `/`"
        } else {
            return Ok(Self(parts.join("/")));
        };
        Err(format!("the path {text:?} {problem}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn under(&self, root: &Path) -> PathBuf {
        root.join(&self.0)
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit('/').next().unwrap_or_default()
    }

    /// What follows the file name's last dot; empty if it has none.
    pub fn extension(&self) -> &str {
        self.file_name()
            .rsplit_once('.')
            .map_or("", |(_, extension)| extension)
    }

    /// The folders that hold it, innermost first, ending with `""` for the root.
    pub fn folders(&self) -> impl Iterator<Item = &str> {
        self.0
            .rmatch_indices('/')
            .map(|(at, _)| &self.0[..at])
            .chain([""])
    }
}

/// Resolves a path that a file in `folder` names. The root is `""`, and `None` is no path in the repository.
pub fn resolve(folder: &str, relative: &str) -> Option<String> {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            ".." => drop(parts.pop()?),
            "" | "." => {}
            _ => parts.push(part),
        }
    }
    let path = parts.join("/");
    let is_valid = path.is_empty() || RepoPath::new(&path).is_ok();
    (is_valid && !relative.starts_with('/')).then_some(path)
}

impl TryFrom<String> for RepoPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::new(&text)
    }
}

impl Borrow<str> for RepoPath {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_relative_path_is_resolved_however_its_folder_is_written() {
        for (folder, relative, expected) in [
            ("./charts/web", "a.yaml", Some("charts/web/a.yaml")),
            (".", "./a.yaml", Some("a.yaml")),
            ("./charts/web/", "../..", Some("")),
            ("./charts/web", "../../../a.yaml", None),
            ("charts", "/a.yaml", None),
        ] {
            assert_eq!(
                resolve(folder, relative).as_deref(),
                expected,
                "{folder} {relative}"
            );
        }
    }
}
