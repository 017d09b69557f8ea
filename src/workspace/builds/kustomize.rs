//! The kustomizations of a `kustomize` entry, and what each reads.

use std::collections::{HashSet, VecDeque};

use super::model::Build;
use super::tree::{Tree, child, resolve};
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::workspace::folders::{Entry, Folders};

pub const KUSTOMIZATION_NAMES: [&str; 3] =
    ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// Whether a file has a name that Kustomize looks for.
pub fn is_kustomization(path: &RepoPath) -> bool {
    KUSTOMIZATION_NAMES.contains(&path.file_name())
}

/// The lists whose items may be files, other kustomizations or URLs.
const RESOURCE_KEYS: [&str; 3] = ["components", "resources", "bases"];
/// The same, but their files are plugins' settings, which may name further files.
const PLUGIN_KEYS: [&str; 3] = ["transformers", "generators", "validators"];
/// The keys, at any depth, whose values name files.
const FILE_KEYS: [&str; 9] = [
    "path",
    "paths",
    "patchesStrategicMerge",
    "patches",
    "files",
    "envs",
    "env",
    "configurations",
    "crds",
];

pub(super) fn builds<F: Folders>(
    tree: &mut Tree<F>,
    folders: &Patterns,
) -> anyhow::Result<Vec<Build>> {
    let mut builds = Vec::new();
    for folder in tree.folders_with(folders, &KUSTOMIZATION_NAMES)? {
        if is_component(tree, &folder)? {
            continue;
        }
        let mut search = Search {
            tree,
            reads: Vec::new(),
            seen: HashSet::new(),
            left: VecDeque::from([folder.clone()]),
            obstacle: None,
        };
        // Outer kustomizations are read first, since they have the last word.
        while let Some(next) = search.left.pop_front() {
            search.kustomization(&next)?;
        }
        builds.push(Build {
            folder,
            entry: search.reads.first().cloned().unwrap_or_default(),
            release: None,
            sources: search.reads.clone(),
            reads: search.reads,
            obstacle: search.obstacle,
        });
    }
    Ok(builds)
}

/// The path of a folder's kustomization, or the usual one if it has none.
fn kustomization_in<F: Folders>(tree: &mut Tree<F>, folder: &str) -> anyhow::Result<String> {
    for name in KUSTOMIZATION_NAMES {
        if tree.entry(&child(folder, name))?.is_some() {
            return Ok(child(folder, name));
        }
    }
    Ok(child(folder, KUSTOMIZATION_NAMES[0]))
}

/// A component only changes the kustomizations that name it, and cannot be built alone.
fn is_component<F: Folders>(tree: &mut Tree<F>, folder: &str) -> anyhow::Result<bool> {
    let file = kustomization_in(tree, folder)?;
    let documents = tree.yaml(&file)?;
    let kind = documents.first().and_then(|root| root.get("kind")?.text());
    Ok(kind == Some("Component"))
}

/// Follows one kustomization's references.
struct Search<'s, 'a, F: Folders> {
    tree: &'s mut Tree<'a, F>,
    reads: Vec<String>,
    seen: HashSet<String>,
    /// The folders whose kustomization has yet to be read.
    left: VecDeque<String>,
    obstacle: Option<String>,
}

impl<F: Folders> Search<'_, '_, F> {
    fn kustomization(&mut self, folder: &str) -> anyhow::Result<()> {
        let file = kustomization_in(self.tree, folder)?;
        let documents = self.tree.yaml(&file)?;
        self.add(file);
        let Some(root) = documents.first() else {
            return Ok(());
        };
        let list = |key: &str| {
            let items = root.get(key).map_or(&[][..], Node::items);
            items.iter().filter_map(Node::text)
        };
        if root
            .get("helmCharts")
            .is_some_and(|charts| !charts.items().is_empty())
        {
            self.obstruct("it uses `helmCharts`".to_owned());
        }
        self.files_named_in(root, "", folder)?;
        for item in RESOURCE_KEYS.into_iter().flat_map(list) {
            self.resource(folder, item)?;
        }
        for item in PLUGIN_KEYS.into_iter().flat_map(list) {
            let settings = if item.contains('\n') {
                yaml::parse("", item).unwrap_or_default().into()
            } else if let Some(path) = self.resource(folder, item)? {
                self.tree.yaml(&path)?
            } else {
                continue;
            };
            for plugin in settings.iter() {
                self.files_named_in(plugin, "", folder)?;
            }
        }
        Ok(())
    }

    /// Adds a file or a kustomization. Returns its path if it is no folder.
    fn resource(&mut self, folder: &str, item: &str) -> anyhow::Result<Option<String>> {
        let path = resolve(folder, item);
        let entry = path.as_deref().map(|path| self.tree.entry(path));
        let shown = text::truncate(item, 200);
        match (path, entry.transpose()?.flatten()) {
            (_, None) if is_remote(item) => {
                self.obstruct(format!("`{shown}` is remote, and builds have no network"));
            }
            (None, _) => self.obstruct(format!("`{shown}` is outside the repository")),
            (Some(path), Some(Entry::Folder)) => {
                if self.seen.insert(path.clone()) {
                    self.left.push_back(path);
                }
            }
            (Some(path), _) => {
                self.add(path.clone());
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Adds the files that `node`, the value of `key`, names at any depth.
    fn files_named_in(&mut self, node: &Node, key: &str, folder: &str) -> anyhow::Result<()> {
        self.tree.count_steps(1)?;
        for item in node.items() {
            self.files_named_in(item, key, folder)?;
        }
        for (name, value) in node.entries() {
            self.files_named_in(value, name.text().unwrap_or_default(), folder)?;
        }
        let Some(mut name) = node.text().filter(|_| FILE_KEYS.contains(&key)) else {
            return Ok(());
        };
        if key == "files" {
            // A generator's file may be written `key=path`.
            name = name.split_once('=').map_or(name, |(_, path)| path);
        }
        if let Some(path) = resolve(folder, name)
            && self.tree.entry(&path)? != Some(Entry::Folder)
        {
            self.add(path);
        }
        Ok(())
    }

    fn add(&mut self, path: String) {
        if self.seen.insert(path.clone()) {
            self.reads.push(path);
        }
    }

    fn obstruct(&mut self, reason: String) {
        self.obstacle.get_or_insert(reason);
    }
}

/// Whether Kustomize would take this for a URL or a git repository.
fn is_remote(item: &str) -> bool {
    let starts = ["git@", "git::", "github.com/", "github.com:"];
    item.contains("://")
        || item.contains("?ref=")
        || starts.iter().any(|start| item.starts_with(start))
}
