//! Sets of paths, written as folders, files or globs.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use globset::{Glob, GlobBuilder, GlobSet};

use crate::base::repo_path::RepoPath;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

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

/// Which of a folder's children may match, or lead to a match. It lets a walk pass over all others unseen.
#[derive(Debug, Default)]
pub struct Candidates {
    /// Any child may.
    pub all: bool,
    /// Any folder may.
    pub folders: bool,
    pub names: BTreeSet<String>,
}

impl Candidates {
    pub fn all() -> Self {
        Self {
            all: true,
            ..Self::default()
        }
    }

    /// Adds the child of `folder` through which `path` leads, if it leads through that folder.
    pub fn add_way_to(&mut self, folder: &str, path: &str) {
        if within(folder, path) {
            self.all = true;
        } else if within(path, folder) {
            let rest = path[folder.len()..].trim_start_matches('/');
            self.names.extend(rest.split('/').next().map(str::to_owned));
        }
    }

    /// Adds the children that may match a glob, in a folder that lies at or below the glob's stem.
    fn add_glob(&mut self, folder: &str, glob: &str) {
        let Some(parts) = parts_of(glob) else {
            self.all = true;
            return;
        };
        let depth = folder.split('/').filter(|part| !part.is_empty()).count();
        let is_recursive = parts.iter().take(depth + 1).any(|part| part.contains("**"));
        self.folders |= is_recursive;
        match if is_recursive {
            parts.last()
        } else {
            parts.get(depth)
        } {
            Some(part) if part.contains(WILDCARDS) => self.all = true,
            Some(name) => drop(self.names.insert((*name).to_owned())),
            None => {}
        }
    }
}

impl Patterns {
    /// Adds a folder, file or glob. The error says why the text is none of these.
    pub fn add(&mut self, pattern: &str) -> Result<(), String> {
        if matches!(pattern, "." | "./") {
            self.literals.push(String::new());
            return Ok(());
        }
        let pattern = RepoPath::new(pattern)?;
        let Some(wildcard) = pattern.as_str().find(WILDCARDS) else {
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

    /// Adds the children of `folder` that these patterns may match or lead through.
    pub fn add_candidates(&self, folder: &str, candidates: &mut Candidates) {
        for literal in &self.literals {
            candidates.add_way_to(folder, literal);
        }
        for (stem, glob) in &self.globs {
            if within(folder, stem) {
                candidates.add_glob(folder, glob.glob());
            } else {
                candidates.add_way_to(folder, stem);
            }
        }
    }

    /// For each pattern, the names that stand in every path that it matches.
    pub fn required_names(&self) -> impl Iterator<Item = Vec<&str>> {
        let literals = self.literals.iter().map(|path| path.split('/').collect());
        let globs = self
            .globs
            .iter()
            .map(|(stem, glob)| parts_of(glob.glob()).unwrap_or_else(|| stem.split('/').collect()));
        literals.chain(globs).map(|mut parts: Vec<&str>| {
            parts.retain(|part| !part.is_empty() && !part.contains(WILDCARDS));
            parts
        })
    }

    /// Whether a pattern spells out `folder` on its way.
    pub fn leads_through(&self, folder: &str) -> bool {
        self.stems().any(|stem| within(stem, folder))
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

/// A glob's part for each level of folders. `None` if it has braces or brackets, which may hold a `/`.
fn parts_of(glob: &str) -> Option<Vec<&str>> {
    (!glob.contains(['{', '['])).then(|| glob.split('/').collect())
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
    fn no_shortcut_passes_over_a_match() {
        let parts = ["a", "b", "*", "**", "a*", "{a,b/a}", "[ab]"];
        let joined = |parts: &[&str]| {
            let mut paths = vec![".".to_owned()];
            for _ in 0..3 {
                let longer = paths
                    .iter()
                    .flat_map(|path| parts.iter().map(move |part| format!("{path}/{part}")));
                paths.extend(longer.collect::<Vec<_>>());
            }
            BTreeSet::from_iter(paths)
        };
        let paths = joined(&["a", "b", "ab"]);
        for pattern in joined(&parts) {
            let mut patterns = Patterns::default();
            patterns.add(&pattern).unwrap();
            let paths = paths.iter().filter_map(|path| path.strip_prefix("./"));
            for path in paths.filter(|path| patterns.matches(path)) {
                let names: Vec<&str> = path.split('/').collect();
                let mut required = patterns.required_names().flatten();
                assert!(
                    required.all(|name| names.contains(&name)),
                    "{pattern} {path}"
                );
                for (depth, name) in names.iter().enumerate() {
                    let folder = names[..depth].join("/");
                    let mut found = Candidates::default();
                    patterns.add_candidates(&folder, &mut found);
                    let is_reached = found.all
                        || found.names.contains(*name)
                        || found.folders && depth + 1 < names.len()
                        || depth > 0 && patterns.reach(&folder) == Reach::All;
                    assert!(is_reached, "{pattern} {path} {depth}");
                }
            }
        }
    }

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
