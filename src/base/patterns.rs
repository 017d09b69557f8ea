//! Sets of paths, written as folders, files or globs.

use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::base::repo_path::RepoPath;

/// A set of paths. A pattern that matches a folder takes in everything below it.
#[derive(Clone, Debug, Default)]
pub struct Patterns {
    /// `""` is the root.
    literals: Vec<String>,
    /// Each with the folders before its first wildcard.
    globs: Vec<(String, Glob)>,
    /// Built on first use: a run needs one environment's patterns, of perhaps hundreds.
    compiled: OnceLock<GlobSet>,
}

/// How much of a folder a set of patterns can match.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    Nothing,
    Some,
    All,
}

impl Patterns {
    /// Adds a folder, file or glob. The error says why the text is none of these.
    pub fn add(&mut self, pattern: &str) -> Result<(), String> {
        if matches!(pattern, "." | "./") {
            self.literals.push(String::new());
            return Ok(());
        }
        let pattern = RepoPath::new(pattern)?;
        let Some(wildcard) = pattern.as_str().find(['*', '?', '[', '{']) else {
            self.add_literal(&pattern);
            return Ok(());
        };
        let glob = GlobBuilder::new(pattern.as_str())
            .literal_separator(true)
            .build();
        let glob =
            glob.map_err(|error| format!("`{pattern}` is not a valid glob: {}", error.kind()))?;
        let stem = pattern.as_str()[..wildcard]
            .rsplit_once('/')
            .map_or("", |(folders, _)| folders);
        self.globs.push((stem.to_owned(), glob));
        self.compiled = OnceLock::new();
        Ok(())
    }

    pub fn add_literal(&mut self, path: &RepoPath) {
        self.literals.push(path.to_string());
    }

    pub fn matches(&self, path: &str) -> bool {
        self.literals.iter().any(|literal| within(path, literal)) || self.glob_matches(path)
    }

    /// Whether a pattern is this very path, without wildcards.
    pub fn names(&self, path: &str) -> bool {
        self.literals.iter().any(|literal| literal == path)
    }

    /// How much of this folder the patterns can match.
    pub fn reach(&self, folder: &str) -> Reach {
        if self.matches(folder) {
            Reach::All
        } else if self.leads_through(folder)
            || self.globs.iter().any(|(stem, _)| within(folder, stem))
        {
            Reach::Some
        } else {
            Reach::Nothing
        }
    }

    /// Whether a pattern spells out `folder` on its way.
    pub fn leads_through(&self, folder: &str) -> bool {
        self.stems().any(|stem| within(stem, folder))
    }

    /// Whether a path might match both sets. If not, certainly none does.
    pub fn may_overlap(&self, other: &Self) -> bool {
        self.stems()
            .any(|a| other.stems().any(|b| within(a, b) || within(b, a)))
    }

    /// A path that both match whatever files there are.
    pub fn certain_overlap<'a>(&'a self, other: &'a Self) -> Option<&'a str> {
        let inner = |outer: &Self, inner: &'a Self| {
            inner
                .stems()
                .find(|stem| outer.literals.iter().any(|literal| within(stem, literal)))
        };
        inner(self, other).or_else(|| inner(other, self))
    }

    pub fn is_empty(&self) -> bool {
        self.stems().next().is_none()
    }

    /// Each pattern up to the folder of its first wildcard.
    pub fn stems(&self) -> impl Iterator<Item = &str> {
        self.literals
            .iter()
            .chain(self.globs.iter().map(|(stem, _)| stem))
            .map(String::as_str)
    }

    fn glob_matches(&self, path: &str) -> bool {
        if !self.globs.iter().any(|(stem, _)| within(path, stem)) {
            return false;
        }
        let globs = self.globs.iter().map(|(_, glob)| glob);
        let compiled = self
            .compiled
            .get_or_init(|| GlobSet::new(globs).unwrap_or_default());
        compiled.is_match(path)
            || path
                .match_indices('/')
                .any(|(end, _)| compiled.is_match(&path[..end]))
    }
}

/// Whether `path` is `folder` or lies below it.
fn within(path: &str, folder: &str) -> bool {
    folder.is_empty()
        || path
            .strip_prefix(folder)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_files_and_globs() {
        let mut patterns = Patterns::default();
        for pattern in [
            "./envs/dev/",
            "one.yaml",
            "charts/**/values-dev.yaml",
            "apps/*/dev",
        ] {
            patterns.add(pattern).unwrap();
        }
        for path in [
            "envs/dev/a/b",
            "one.yaml",
            "charts/values-dev.yaml",
            "charts/a/b/values-dev.yaml",
            "apps/a/dev/x",
        ] {
            assert!(patterns.matches(path), "{path}");
        }
        for path in [
            "envs/dev2/a",
            "one.yaml.bak",
            "charts/a/values-prod.yaml",
            "apps/a/b/dev/x",
        ] {
            assert!(!patterns.matches(path), "{path}");
        }
        let reach = ["envs", "envs/dev", "envs/prod", "charts/a", "docs"]
            .map(|folder| patterns.reach(folder));
        assert_eq!(
            reach,
            [
                Reach::Some,
                Reach::All,
                Reach::Nothing,
                Reach::Some,
                Reach::Nothing
            ]
        );
    }
}
