//! The releases of a `helm` entry, and what each reads.

use std::collections::BTreeSet;

use super::model::{Build, Release};
use super::tree::{Tree, child, resolve, split};
use crate::base::patterns::Patterns;
use crate::base::yaml::Node;
use crate::config::{HelmSetting, MAX_RELEASE_NAME, Render, TEMPLATE_SUFFIXES};
use crate::workspace::folders::{Entry, Folders};

const CHART_FILE: &str = "Chart.yaml";
const VALUES_EXTENSIONS: [&str; 3] = [".yaml", ".yml", ".json"];
/// Why a chart is not built. It completes "because ".
pub const MISSING_DEPENDENCY: &str =
    "a chart that it depends on is not in its `charts` folder, and builds have no network";
/// Charts that depend on each other in a circle would have no end.
const MAX_DEPENDENCIES: usize = 100;

pub(super) fn releases<F: Folders>(
    tree: &mut Tree<F>,
    folders: &Patterns,
    setting: &HelmSetting,
    renders: &[Render],
) -> anyhow::Result<Vec<Build>> {
    let files = release_files(tree, &setting.releases, renders)?;
    let mut builds = Vec::new();
    for chart in charts(tree, folders)? {
        let dependencies = local_dependencies(tree, &chart)?;
        let first = builds.len();
        if setting.releases.is_empty() {
            let name = name_from(&chart, folders);
            builds.push(release(&chart, setting, None, name, &dependencies));
        }
        // A chart that is named outright is shared. Of those that a glob finds, each has its own releases.
        let is_shared = folders.names(&chart);
        let inside = child(&chart, "");
        tree.count_steps(files.len() / 10)?;
        for file in files
            .iter()
            .filter(|file| is_shared || file.starts_with(&inside))
        {
            let name = if setting.releases.names(file) {
                name_from(&chart, folders)
            } else {
                name_from(file, &setting.releases)
            };
            tree.count_steps(10 + dependencies.len())?;
            builds.push(release(&chart, setting, Some(file), name, &dependencies));
        }
        if lacks_remote_dependency(tree, &chart)? {
            for build in &mut builds[first..] {
                build.obstacle = Some(MISSING_DEPENDENCY.to_owned());
            }
        }
    }
    Ok(builds)
}

/// The charts that can be installed. A folder that is named outright counts even without its `Chart.yaml`,
/// so that Helm reports the loss.
fn charts<F: Folders>(tree: &mut Tree<F>, folders: &Patterns) -> anyhow::Result<Vec<String>> {
    let mut charts = Vec::new();
    for chart in tree.folders_with(folders, &[CHART_FILE])? {
        let description = tree.yaml(&child(&chart, CHART_FILE))?;
        let kind = description
            .first()
            .and_then(|root| root.get("type")?.text());
        if kind != Some("library") {
            charts.push(chart);
        }
    }
    for named in folders.stems().filter(|stem| folders.names(stem)) {
        if charts.is_empty() && tree.entry(&child(named, "templates"))?.is_some() {
            charts.push(named.to_owned());
        }
    }
    Ok(charts)
}

/// The values files that `releases` matches, including those that a template has yet to render.
fn release_files<F: Folders>(
    tree: &mut Tree<F>,
    releases: &Patterns,
    renders: &[Render],
) -> anyhow::Result<BTreeSet<String>> {
    let saved = tree.files_near(releases)?;
    let outputs = saved.iter().map(|file| {
        let mut suffixes = TEMPLATE_SUFFIXES.iter();
        suffixes
            .find_map(|suffix| file.strip_suffix(suffix))
            .unwrap_or(file)
    });
    let files = outputs.chain(renders.iter().map(|render| render.output.as_str()));
    let is_values = |file: &str| VALUES_EXTENSIONS.iter().any(|end| file.ends_with(end));
    let matching = files.filter(|file| is_values(file) && releases.matches(file));
    Ok(matching.map(str::to_owned).collect())
}

/// Finds the `file://` dependencies at any depth, which `helm dependency build` would copy into the chart.
fn local_dependencies<F: Folders>(
    tree: &mut Tree<F>,
    chart: &str,
) -> anyhow::Result<Vec<(String, String)>> {
    let mut found = Vec::new();
    let mut left = vec![(chart.to_owned(), chart.to_owned())];
    while let Some((folder, place)) = left.pop() {
        let description = tree.yaml(&child(&folder, CHART_FILE))?;
        let listed = description
            .first()
            .and_then(|root| root.get("dependencies"));
        for dependency in listed.map_or(&[][..], Node::items) {
            let text = |key| dependency.get(key).and_then(Node::text);
            let path = text("repository").and_then(|url| url.strip_prefix("file://"));
            let source = path.and_then(|path| resolve(&folder, path));
            let inner = text("name").filter(|name| !name.contains('/'));
            let inner = inner.and_then(|name| resolve(&place, &format!("charts/{name}")));
            if let Some(pair) = source.zip(inner)
                && !pair.0.starts_with(&child(&folder, "charts/"))
                && found.len() < MAX_DEPENDENCIES
                && tree.entry(&pair.0)? == Some(Entry::Folder)
            {
                found.push(pair.clone());
                left.push(pair);
            }
        }
    }
    Ok(found)
}

/// Whether a chart has no `charts` folder, although it depends on a remote chart. Helm would say so too, but
/// only after each release has been copied and started.
fn lacks_remote_dependency<F: Folders>(tree: &mut Tree<F>, chart: &str) -> anyhow::Result<bool> {
    let description = tree.yaml(&child(chart, CHART_FILE))?;
    let listed = description
        .first()
        .and_then(|root| root.get("dependencies"));
    let has_remote = listed
        .map_or(&[][..], Node::items)
        .iter()
        .filter_map(|dependency| dependency.get("repository")?.text())
        .any(|url| !url.starts_with("file://"));
    Ok(has_remote && tree.entry(&child(chart, "charts"))?.is_none())
}

/// Makes up a release's name from the part of a path that the first wildcard matched, or else its last part.
fn name_from(path: &str, patterns: &Patterns) -> String {
    let below_stems = patterns
        .stems()
        .filter_map(|stem| path.strip_prefix(&child(stem, "")));
    let part = match below_stems.min_by_key(|rest| rest.len()) {
        Some(rest) => rest.split('/').next().unwrap_or_default(),
        None => split(path).1,
    };
    let mut extensions = VALUES_EXTENSIONS.iter();
    let part = extensions
        .find_map(|end| part.strip_suffix(end))
        .unwrap_or(part);
    let dashed = part
        .to_ascii_lowercase()
        .replace(|c: char| !c.is_ascii_alphanumeric(), "-");
    match dashed[..dashed.len().min(MAX_RELEASE_NAME)].trim_matches('-') {
        "" => "release".to_owned(),
        name => name.to_owned(),
    }
}

fn release(
    chart: &str,
    setting: &HelmSetting,
    file: Option<&String>,
    made_up_name: String,
    dependencies: &[(String, String)],
) -> Build {
    let common = setting.values.iter().map(ToString::to_string);
    let values: Vec<String> = common.chain(file.cloned()).collect();
    let charts = [chart]
        .into_iter()
        .chain(dependencies.iter().map(|(source, _)| source.as_str()));
    let defaults = charts.clone().map(|chart| child(chart, "values.yaml"));
    let entry = values.last().cloned();
    Build {
        folder: chart.to_owned(),
        entry: entry.unwrap_or_else(|| child(chart, CHART_FILE)),
        reads: charts.map(str::to_owned).chain(values.clone()).collect(),
        sources: values.iter().rev().cloned().chain(defaults).collect(),
        obstacle: None,
        release: Some(Release {
            name: setting.name.clone().unwrap_or(made_up_name),
            is_name_configured: setting.name.is_some(),
            namespace: setting.namespace.clone(),
            values,
            dependencies: dependencies.to_vec(),
        }),
    }
}
