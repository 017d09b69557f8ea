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
    // Older charts list their dependencies in a file of their own.
    let requirements = RepoPath::new(&child(folder, "requirements.yaml")).ok()?;
    let lists = repository.yaml(&requirements);
    let lists = lists.iter().chain([&description]);
    for dependency in lists
        .flat_map(|list| list.get("dependencies"))
        .flat_map(Node::items)
    {
        let text = |key| dependency.get(key).and_then(Node::text);
        chart
            .keys
            .extend(text("alias").or(text("name")).map(str::to_owned));
        if !is_local(repository, folder, dependency) {
            chart.obstacle = Some("it depends on a remote chart");
        }
    }
    Some(chart)
}

/// Whether a dependency is in the repository: at a `file://` path, or copied into `charts/`.
fn is_local(repository: &Repository, folder: &str, dependency: &Node) -> bool {
    let text = |key| dependency.get(key).and_then(Node::text);
    let path = text("repository").and_then(|url| url.strip_prefix("file://"));
    let source = path.and_then(|path| resolve(folder, path));
    let copy = child(
        folder,
        &format!("charts/{}", text("name").unwrap_or_default()),
    );
    let mut copies = repository.below(&child(folder, "charts")).iter();
    source.is_some_and(|source| repository.has(&child(&source, CHART_FILE)))
        || copies.any(|file| {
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
