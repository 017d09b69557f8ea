//! Turns what a build has printed into a document.

use std::collections::HashMap;

use super::revision::Revision;
use crate::base::repo_path::RepoPath;
use crate::check::document::{Built, Chart, ChartTemplate, HELM_SOURCE};
use crate::workspace::builds::{Build, Release, child};

/// The path of a build's document. No file has it, and its folder keeps the build's objects apart from others.
pub(super) fn path(build: &Build) -> Result<RepoPath, String> {
    RepoPath::new(&format!("{}/built.yaml", build.key()))
}

/// Describes where a build's output came from.
pub(super) fn origin(build: &Build, output: &str, revision: &Revision) -> Built {
    let sources = build.sources.iter();
    Built {
        entry: build.entry.clone(),
        sources: sources
            .filter_map(|path| RepoPath::new(path).ok())
            .collect(),
        is_stream: false,
        chart: build.release.as_ref().map(|release| Chart {
            made_up_name: (!release.is_name_configured).then(|| release.name.clone()),
            namespace: release.namespace.clone(),
            templates: templates(build, release, output, revision),
        }),
    }
}

/// Reads the templates that Helm names in its output, as far as they are files of the repository.
fn templates(
    build: &Build,
    release: &Release,
    output: &str,
    revision: &Revision,
) -> HashMap<String, ChartTemplate> {
    let mut templates = HashMap::new();
    for name in output
        .lines()
        .filter_map(|line| line.strip_prefix(HELM_SOURCE))
    {
        // It starts with the chart's name, which need not be its folder's.
        let inner = name
            .split_once('/')
            .filter(|_| !templates.contains_key(name));
        let Some((_, inner)) = inner else { continue };
        let in_chart = child(&build.folder, inner);
        let in_dependency = release
            .dependencies
            .iter()
            .rev()
            .find_map(|(source, place)| {
                Some(child(source, in_chart.strip_prefix(&child(place, ""))?))
            });
        if let Ok(path) = RepoPath::new(&in_dependency.unwrap_or(in_chart))
            && let Some(text) = revision.text(&path)
        {
            templates.insert(name.to_owned(), ChartTemplate { path, text });
        }
    }
    templates
}
