//! The Helm charts in a repository, and whether each can be built.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use super::globs;
use crate::base::repo_path::RepoPath;
use crate::base::yaml::Node;
use crate::init::repository::Repository;
use crate::workspace::builds::{child, resolve, split};

const CHART_FILE: &str = "Chart.yaml";
/// How many local dependencies of one chart are followed, which bounds the cost.
const MAX_DEPENDENCIES: usize = 100;

pub(super) struct Chart {
    /// Why no release of it is built.
    pub obstacle: Option<&'static str>,
    /// Whether its templates refuse to render without some value.
    pub demands_values: bool,
    /// The top-level values that it reads.
    pub keys: BTreeSet<String>,
}

/// The charts that can be installed, by their folders. Libraries and charts inside charts are not among them.
pub(super) fn read_all<'a>(repository: &'a Repository) -> BTreeMap<&'a str, Chart> {
    let paths = repository.files.iter().map(|file| &file.path);
    let descriptions: BTreeMap<&str, &RepoPath> = paths
        .filter(|path| path.file_name() == CHART_FILE)
        .map(|path| (split(path.as_str()).0, path))
        .collect();
    let mut charts = BTreeMap::new();
    for (folder, file) in &descriptions {
        let mut outer = file.folders().filter(|outer| outer != folder);
        if globs::is_plain(folder) && !outer.any(|outer| descriptions.contains_key(outer)) {
            charts.extend(read(repository, folder, file).map(|chart| (*folder, chart)));
        }
    }
    charts
}

fn read(repository: &Repository, folder: &str, file: &RepoPath) -> Option<Chart> {
    static VALUE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\.Values\.(\w+)").expect("the pattern is valid"));
    static DEMAND: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"[{(|-]\s*required\s").expect("the pattern is valid"));
    static APPLICATION: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m)^kind: *(?:Application|ApplicationSet) *$").expect("the pattern is valid")
    });
    let description = repository.yaml(file).into_iter().next()?;
    if description.get("type").and_then(Node::text) == Some("library") {
        return None;
    }
    let mut chart = Chart {
        obstacle: None,
        demands_values: false,
        keys: BTreeSet::from(["global".to_owned()]),
    };
    for template in repository.below(&child(folder, "templates")) {
        let text = repository.text(&template.path).unwrap_or_default();
        let keys = VALUE.captures_iter(&text).map(|found| found[1].to_owned());
        chart.keys.extend(keys);
        chart.demands_values |= DEMAND.is_match(&text);
        if APPLICATION.is_match(&text) {
            chart.obstacle = Some("it hands its values on to Argo CD Applications");
        }
    }
    if let Ok(defaults) = RepoPath::new(&child(folder, "values.yaml")) {
        chart.keys.extend(top_keys(repository, &defaults));
    }
    for dependency in dependencies(repository, folder) {
        let name = dependency.get("alias").or(dependency.get("name"));
        let key = name.and_then(Node::text).map(str::to_owned);
        chart.keys.extend(key);
    }
    if needs_remote_chart(repository, folder) {
        chart.obstacle = Some("it depends on a remote chart");
    }
    Some(chart)
}

/// A chart's dependencies. Older charts list them in a file of their own.
fn dependencies(repository: &Repository, folder: &str) -> Vec<Node> {
    let files = [CHART_FILE, "requirements.yaml"].into_iter();
    let files = files.filter_map(|name| RepoPath::new(&child(folder, name)).ok());
    let documents: Vec<Node> = files.flat_map(|file| repository.yaml(&file)).collect();
    let lists = documents.iter().filter_map(|root| root.get("dependencies"));
    lists.flat_map(Node::items).cloned().collect()
}

/// Whether a dependency, at any depth, is neither at a `file://` path nor copied into `charts/`.
fn needs_remote_chart(repository: &Repository, chart: &str) -> bool {
    let mut seen = BTreeSet::new();
    let mut left = vec![chart.to_owned()];
    while let Some(folder) = left.pop() {
        for dependency in dependencies(repository, &folder) {
            let text = |key| dependency.get(key).and_then(Node::text);
            let path = text("repository").and_then(|url| url.strip_prefix("file://"));
            let source = path.and_then(|path| resolve(&folder, path));
            match source.filter(|source| repository.has(&child(source, CHART_FILE))) {
                Some(source) if seen.len() < MAX_DEPENDENCIES && seen.insert(source.clone()) => {
                    left.push(source);
                }
                Some(_) => {}
                None if has_copy(repository, &folder, text("name").unwrap_or_default()) => {}
                None => return true,
            }
        }
    }
    false
}

/// Whether a chart's `charts/` has a dependency's folder or archive.
fn has_copy(repository: &Repository, chart: &str, dependency: &str) -> bool {
    let folder = child(chart, "charts");
    let copy = child(&folder, dependency);
    repository.below(&folder).iter().any(|file| {
        let rest = file.path.as_str().strip_prefix(&copy);
        rest.is_some_and(|rest| rest.starts_with(['/', '-']))
    })
}

/// The keys at the top of a YAML file.
pub(super) fn top_keys(repository: &Repository, file: &RepoPath) -> Vec<String> {
    let documents = repository.yaml(file);
    let entries = documents.iter().flat_map(Node::entries);
    let keys = entries.filter_map(|(key, _)| key.text());
    keys.map(str::to_owned).collect()
}
