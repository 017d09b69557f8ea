//! What Argo CD Applications, Flux Kustomizations and helmfiles deploy.

use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};
use crate::workspace::builds;
use crate::workspace::helmfile;

/// A folder or file that a manifest has deployed.
pub(super) struct Deployment {
    pub path: RepoPath,
    /// The cluster that it goes to, if the manifest names one other than its own.
    pub cluster: Option<String>,
}

pub(super) fn deployments(path: &RepoPath, text: &str) -> Vec<Deployment> {
    if helmfile::is_one(path, text) {
        let paths = helmfile::references(path, text).into_iter();
        return paths.filter_map(|path| deployment(&path, None)).collect();
    }
    let has_manifests = text.contains("argoproj.io/") || text.contains("toolkit.fluxcd.io/");
    if !has_manifests || !matches!(path.extension(), "yaml" | "yml") {
        return Vec::new();
    }
    let documents = yaml::parse(path.as_str(), text).unwrap_or_default();
    documents.iter().filter_map(of_manifest).flatten().collect()
}

fn of_manifest(manifest: &Node) -> Option<Vec<Deployment>> {
    let spec = manifest.get("spec")?;
    match manifest.get("kind")?.text()? {
        "Kustomization" => Some(vec![deployment(spec.get("path")?.text()?, None)?]),
        "Application" => {
            let destination = spec.get("destination")?;
            let cluster = destination.get("name").and_then(Node::text);
            let cluster = cluster.filter(|name| *name != "in-cluster");
            let listed = spec.get("sources").map(Node::items).unwrap_or_default();
            let paths = listed.iter().chain(spec.get("source")).flat_map(paths_of);
            Some(
                paths
                    .filter_map(|path| deployment(&path, cluster))
                    .collect(),
            )
        }
        _ => None,
    }
}

/// The folder of an Application's source, and its values files.
fn paths_of(source: &Node) -> Vec<String> {
    let mut paths = value_files(source);
    paths.extend(source.get("path").and_then(Node::text).map(str::to_owned));
    paths
}

/// The values files of an Application's source, from the repository's root.
pub fn value_files(source: &Node) -> Vec<String> {
    let folder = source.get("path").and_then(Node::text);
    let helm = source.get("helm");
    let files = helm.and_then(|helm| helm.get("valueFiles"));
    let files = files.map(Node::items).unwrap_or_default().iter();
    let files = files.filter_map(Node::text).filter_map(|file| {
        // `$values/a.yaml` and `/a.yaml` both start at a repository's root.
        match file.split_once('/') {
            Some((first, rest)) if first.is_empty() || first.starts_with('$') => {
                Some(rest.to_owned())
            }
            _ => builds::resolve(folder?, file),
        }
    });
    files.collect()
}

fn deployment(path: &str, cluster: Option<&str>) -> Option<Deployment> {
    Some(Deployment {
        path: RepoPath::new(path).ok()?,
        cluster: cluster.map(str::to_owned),
    })
}
