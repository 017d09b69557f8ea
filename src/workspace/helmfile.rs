//! The files that a helmfile names. helmfile renders their `.gotmpl` itself, with functions of its own.

use std::sync::LazyLock;

use regex::{Captures, Regex};

use crate::base::repo_path::{RepoPath, resolve};

/// An action, or one that is quoted to be run in helmfile's second pass.
static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{-?\s*`.*?`\s*-?\}\}|\{\{.*?\}\}").expect("the pattern is valid")
});

/// Whether helmfile would find this file by its name.
pub(super) fn is_named_as_one(path: &RepoPath) -> bool {
    is_its_name(path.folders().next().unwrap_or_default(), path.file_name())
}

/// The same, for a file's name and the folder that it stands in.
pub(super) fn is_its_name(folder: &str, name: &str) -> bool {
    matches!(name.rsplit_once('.'), Some((_, "yaml" | "yml" | "gotmpl")))
        && (name.starts_with("helmfile") || folder.ends_with("helmfile.d"))
}

/// Whether a file is a helmfile, by its name or by its list of releases.
pub fn is_one(path: &RepoPath, text: &str) -> bool {
    let has_releases = || {
        let mut lines = text.lines();
        text.contains("chart:") && lines.any(|line| line.trim_end() == "releases:")
    };
    is_named_as_one(path) || matches!(path.extension(), "yaml" | "yml" | "gotmpl") && has_releases()
}

/// The YAML files and templates that a helmfile mentions, as patterns from the repository root.
/// `{environment}` stands for helmfile's environment, and `*` for whatever else it computes.
pub fn references(helmfile: &RepoPath, text: &str) -> Vec<String> {
    let placeholder = |action: &Captures| {
        if action[0].contains(".Environment.Name") {
            "{environment}"
        } else {
            "*"
        }
    };
    let text = ACTION.replace_all(text, placeholder);
    let folder = helmfile.folders().next().unwrap_or_default();
    let is_file = |word: &&str| {
        let mut extensions = [".gotmpl", ".yaml", ".yml"].into_iter();
        extensions.any(|extension| word.ends_with(extension))
    };
    text.lines()
        .filter(|line| !line.trim_start().starts_with('#'))
        .flat_map(|line| line.split([' ', '\t', '"', '\'', '[', ']', ',']))
        .filter(is_file)
        .filter_map(|word| resolve(folder, word))
        .collect()
}
