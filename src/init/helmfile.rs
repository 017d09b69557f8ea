//! The `.gotmpl` files that helmfile renders itself, with functions of its own.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::repository::Repository;
use crate::base::repo_path::RepoPath;
use crate::workspace::layout::ENVIRONMENT;

/// An action, or one that is quoted to be run in helmfile's second pass.
static ACTION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"\{\{-?\s*`.*?`\s*-?\}\}|\{\{.*?\}\}").expect("the pattern is valid")
});

/// The templates that helmfiles mention, as patterns from the repository root.
pub(super) fn references(repository: &Repository) -> BTreeSet<String> {
    let mut found = BTreeSet::new();
    for file in repository.files.iter().filter(|file| is_helmfile(file)) {
        let text = repository.read(file).unwrap_or_default();
        let placeholder = |action: &Captures| {
            if action[0].contains(".Environment.Name") {
                ENVIRONMENT
            } else {
                "*"
            }
        };
        let text = ACTION.replace_all(&text, placeholder);
        let code = text
            .lines()
            .filter(|line| !line.trim_start().starts_with('#'));
        let words = code.flat_map(|line| line.split([' ', '\t', '"', '\'', '[', ']', ',']));
        found.extend(
            words
                .filter(|word| word.ends_with(".gotmpl"))
                .filter_map(|word| beside(file, word)),
        );
    }
    found
}

fn is_helmfile(path: &RepoPath) -> bool {
    path.file_name().starts_with("helmfile")
        || path.folders().any(|folder| folder.ends_with("helmfile.d"))
}

fn beside(helmfile: &RepoPath, reference: &str) -> Option<String> {
    let mut parts: Vec<&str> = helmfile.as_str().split('/').collect();
    parts.pop();
    for part in reference.split('/') {
        match part {
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(RepoPath::new(&parts.join("/")).ok()?.to_string())
}
