//! The settings that say which files an environment has. They need no account, region or pull request.

use super::builds::BuildSetting;
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;

/// An output shares its owner with the template beside it.
pub const TEMPLATE_SUFFIXES: [&str; 2] = [".gotmpl", ".tera"];

/// What an environment owns if it has no `path`.
pub const DEFAULT_PATH: &str = "environments/{environment}";

#[derive(Clone, Debug, Default)]
pub struct FileSettings {
    /// `path`, and the outputs of `render`. Ask [`Self::owns`] about a file.
    pub path: Patterns,
    /// The entries of `path`, or its default.
    pub path_entries: Vec<PathEntry>,
    pub include: Patterns,
    pub exclude: Patterns,
    pub renders: Vec<Render>,
    /// `inputs`, and the templates of `render`.
    pub inputs: Patterns,
    /// `sharedPaths`. These are inputs, but no environment owns them.
    pub shared: Patterns,
    /// What these read is an input too.
    pub builds: Vec<BuildSetting>,
}

/// One folder, file or glob of `path`, for telling whether it matches anything.
#[derive(Clone, Debug)]
pub struct PathEntry {
    /// With its placeholders filled in.
    pub pattern: String,
    /// Its line in the configuration. `None` for the default.
    pub line: Option<usize>,
    /// If several environments each fill it in differently: the folder above its first placeholder or
    /// wildcard, which is the same for all.
    pub common_folder: Option<String>,
}

/// A template that is not beside its output.
#[derive(Clone, Debug)]
pub struct Render {
    pub template: RepoPath,
    pub output: RepoPath,
}

/// The names of the templates or the output that may stand beside a file of this name.
pub fn counterparts(name: &str) -> impl Iterator<Item = String> {
    TEMPLATE_SUFFIXES
        .iter()
        .map(move |suffix| match name.strip_suffix(suffix) {
            Some(output) => output.to_owned(),
            None => format!("{name}{suffix}"),
        })
}

impl FileSettings {
    /// Whether `path` takes in this file, or the template or output beside it, and it is not shared.
    pub fn owns(&self, file: &str) -> bool {
        let is_in_path =
            self.path.matches(file) || counterparts(file).any(|other| self.path.matches(&other));
        is_in_path && !self.shared.matches(file)
    }
}
