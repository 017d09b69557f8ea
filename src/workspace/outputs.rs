//! Which of an environment's files are templates, and what each one renders.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::gomplate::Gomplate;
use super::walk::Entry;
use crate::base::repo_path::RepoPath;
use crate::config::FileSettings;

/// Each output with the templates that render it. More than one is a mistake, which the plan reports.
pub type Outputs = BTreeMap<RepoPath, Vec<RepoPath>>;

/// Finds the outputs that `render` lists, and those of the templates among `entries`.
pub(super) fn find(
    root: &Path,
    settings: &FileSettings,
    gomplate: &Gomplate,
    entries: &BTreeMap<RepoPath, Entry>,
) -> Outputs {
    let mut outputs = Outputs::new();
    for render in &settings.renders {
        let templates = outputs.entry(render.output.clone()).or_default();
        templates.push(render.template.clone());
    }
    let files: BTreeSet<RepoPath> = entries
        .iter()
        .filter(|(_, entry)| **entry == Entry::File)
        .map(|(path, _)| path.clone())
        .collect();
    let is_ignored = gomplate.ignored(root, &files);
    let is_listed = |path: &RepoPath| {
        let mut renders = settings.renders.iter();
        renders.any(|render| render.template == *path)
    };
    for (path, entry) in entries {
        let is_template = *entry != Entry::Folder
            && settings.include.matches(path.as_str())
            && settings.owns(path.as_str())
            && !settings.exclude.matches(path.as_str())
            && !is_listed(path)
            && !is_helmfile(path)
            && !in_chart_templates(entries, path)
            && !is_ignored(path);
        if is_template {
            let templates = outputs.entry(output_of(path)).or_default();
            templates.push(path.clone());
        }
    }
    outputs
}

/// The template's path without its extension. A name with none gives itself, which the plan refuses.
fn output_of(template: &RepoPath) -> RepoPath {
    template
        .as_str()
        .strip_suffix(template.extension())
        .and_then(|rest| rest.strip_suffix('.'))
        .filter(|stem| !stem.ends_with('/'))
        .and_then(|stem| RepoPath::new(stem).ok())
        .unwrap_or_else(|| template.clone())
}

/// Whether a path lies in a Helm chart's `templates` folder, which only Helm can render.
pub(super) fn in_chart_templates(entries: &BTreeMap<RepoPath, Entry>, path: &RepoPath) -> bool {
    path.folders()
        .filter_map(|folder| folder.strip_suffix("templates"))
        .any(|chart| entries.contains_key(format!("{chart}Chart.yaml").as_str()))
}

/// Whether it is one of helmfile's own files, which helmfile renders with functions of its own.
fn is_helmfile(path: &RepoPath) -> bool {
    let folder = path.folders().next().unwrap_or_default();
    path.extension() == "gotmpl"
        && (path.file_name().starts_with("helmfile") || folder.ends_with("helmfile.d"))
}
