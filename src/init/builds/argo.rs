//! The Helm releases that Argo CD Applications spell out.

use crate::base::repo_path::RepoPath;
use crate::base::yaml::Node;
use crate::config::MAX_RELEASE_NAME;
use crate::init::repository::Repository;
use crate::workspace::builds::resolve;
use crate::workspace::layout;

/// The keys under which an Application gives values itself, where no build can read them.
const INLINE_KEYS: [&str; 4] = ["values", "valuesObject", "parameters", "fileParameters"];

/// One source of an Application.
pub(super) struct Source<'a> {
    /// The file that holds the Application.
    pub manifest: &'a RepoPath,
    /// `None` for a chart from a registry.
    pub folder: Option<String>,
    pub values: Vec<String>,
    pub has_inline_values: bool,
    pub name: Option<String>,
    pub namespace: Option<String>,
}

pub(super) fn sources<'a>(repository: &'a Repository) -> Vec<Source<'a>> {
    let mut sources = Vec::new();
    for file in repository.files.iter().filter(|file| file.deploys()) {
        for manifest in repository.yaml(&file.path) {
            sources.extend(of_manifest(&file.path, &manifest).unwrap_or_default());
        }
    }
    sources
}

fn of_manifest<'a>(file: &'a RepoPath, manifest: &Node) -> Option<Vec<Source<'a>>> {
    if manifest.get("kind")?.text()? != "Application" {
        return None;
    }
    let spec = manifest.get("spec")?;
    let listed = spec.get("sources").map(Node::items).unwrap_or_default();
    let source = |source: &Node| {
        let helm = source.get("helm");
        let folder = source.get("path").and_then(Node::text);
        let name = label(helm, "releaseName").or_else(|| label(manifest.get("metadata"), "name"));
        Source {
            manifest: file,
            folder: folder.and_then(|folder| resolve("", folder)),
            values: layout::value_files(source),
            has_inline_values: INLINE_KEYS
                .iter()
                .any(|key| helm.is_some_and(|helm| helm.get(key).is_some())),
            name,
            namespace: label(spec.get("destination"), "namespace"),
        }
    };
    Some(
        listed
            .iter()
            .chain(spec.get("source"))
            .map(source)
            .collect(),
    )
}

/// A map's value, if it can name a release or a namespace.
fn label(map: Option<&Node>, key: &str) -> Option<String> {
    let text = map?.get(key)?.text()?;
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
    let fits = (1..=MAX_RELEASE_NAME).contains(&text.len()) && text.trim_matches('-') == text;
    (fits && text.chars().all(is_allowed)).then(|| text.to_owned())
}
