//! Which files Kustomize builds, and what it may do to their objects' names.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::repo_path::RepoPath;
use crate::base::yaml::Node;
use crate::workspace::builds;

/// The `resources` of an environment's kustomizations.
#[derive(Default)]
pub struct Resources {
    /// The kustomizations that list each file or folder.
    listed: HashMap<String, Vec<Kustomization>>,
    /// Flux's kustomizations, by the folder that each builds with all that is in it.
    flux: HashMap<String, Vec<Kustomization>>,
}

#[derive(Clone)]
struct Kustomization {
    folder: String,
    namespace: Option<String>,
    may_rename: bool,
}

/// What the kustomizations that build a file do to the names in it.
#[derive(Default)]
pub struct Renaming<'a> {
    /// The namespaces that they put in place of the objects' own.
    pub namespaces: BTreeSet<&'a str>,
    pub may_rename: bool,
}

impl Kustomization {
    fn read(folder: &str, settings: &Node) -> Self {
        let namespace = ["namespace", "targetNamespace"]
            .into_iter()
            .find_map(|key| settings.get(key)?.text());
        let may_rename = ["namePrefix", "nameSuffix", "components", "transformers"]
            .into_iter()
            .any(|key| settings.get(key).is_some());
        Self {
            folder: folder.to_owned(),
            namespace: namespace.map(str::to_owned),
            may_rename,
        }
    }
}

impl Resources {
    /// Notes the `kustomization.yaml` of a folder.
    pub(super) fn add(&mut self, folder: &str, settings: &Node) {
        let kustomization = Kustomization::read(folder, settings);
        let entries = ["resources", "bases"]
            .into_iter()
            .filter_map(|key| settings.get(key))
            .flat_map(Node::items);
        for path in entries.filter_map(|entry| join(folder, entry.text()?)) {
            let listers = self.listed.entry(path.to_string()).or_default();
            listers.push(kustomization.clone());
        }
    }

    /// Notes the `spec` of one of Flux's Kustomization objects.
    pub(super) fn add_flux(&mut self, spec: &Node) {
        let path = spec.get("path").and_then(Node::text);
        let folder = path.and_then(|path| join("", path));
        let folder = folder.map(|folder| folder.to_string()).unwrap_or_default();
        let kustomization = Kustomization::read(&folder, spec);
        self.flux.entry(folder).or_default().push(kustomization);
    }

    /// Whether a `kustomization.yaml` names this very file.
    pub fn lists(&self, path: &RepoPath) -> bool {
        self.listed.contains_key(path.as_str())
    }

    /// Whether the file passes through Kustomize on its way to the cluster.
    pub fn builds(&self, path: &RepoPath) -> bool {
        self.lists(path) || path.folders().any(|folder| self.flux.contains_key(folder))
    }

    /// Follows a file up through every kustomization that includes it.
    pub fn renaming<'a>(&'a self, path: &'a RepoPath) -> Renaming<'a> {
        let mut builders: Vec<&Kustomization> = Vec::new();
        let mut visited = HashSet::new();
        let mut pending = vec![path.as_str()];
        while let Some(entry) = pending.pop() {
            for lister in self.listed.get(entry).into_iter().flatten() {
                if visited.insert(lister.folder.as_str()) {
                    builders.push(lister);
                    pending.push(&lister.folder);
                }
            }
        }
        let folders = path.folders().chain(visited);
        builders.extend(folders.filter_map(|folder| self.flux.get(folder)).flatten());
        Renaming {
            namespaces: builders
                .iter()
                .filter_map(|builder| builder.namespace.as_deref())
                .collect(),
            may_rename: builders.iter().any(|builder| builder.may_rename),
        }
    }
}

/// Resolves a relative path. It gives `None` for what is no path in the repository, such as an inline patch.
pub(super) fn join(folder: &str, relative: &str) -> Option<RepoPath> {
    RepoPath::new(&builds::resolve(folder, relative)?).ok()
}
