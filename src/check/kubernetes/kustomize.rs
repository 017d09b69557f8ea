//! Which objects Kustomize or Flux will still change. Rules that need a whole object skip those.

use std::collections::{BTreeMap, HashSet};

use super::resources::{Resources, join};
use super::value::{INGRESS_PREFIX, dig};
use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};
use crate::check::document::Document;
use crate::config::raw::Deployer;
use crate::workspace::Workspace;
use crate::workspace::builds::{KUSTOMIZATION_NAMES, is_kustomization};

/// What an environment's kustomizations do to its other files.
#[derive(Default)]
pub struct Overlays {
    pub resources: Resources,
    /// Flux builds every plain manifest with Kustomize.
    is_under_flux: bool,
    patch_files: HashSet<RepoPath>,
    /// Kinds and names; `""` stands for any.
    targets: HashSet<(String, String)>,
    /// Folders whose kustomization uses something that lies outside the inputs.
    opaque: HashSet<String>,
    /// Folders whose kustomization itself lies outside the inputs.
    unseen: HashSet<String>,
    /// The files beside a kustomization that it does not list, and so does not deploy.
    pub unlisted: HashSet<RepoPath>,
    /// Whether a kustomization may tell the deployer to recreate what it cannot update.
    pub may_force: bool,
}

impl Overlays {
    pub fn read(files: &BTreeMap<RepoPath, Document>, workspace: &Workspace) -> Self {
        let mut overlays = Self {
            is_under_flux: workspace.environment.deployer == Some(Deployer::Flux),
            ..Self::default()
        };
        for file in files.values() {
            for document in file.yaml.iter().flatten() {
                let kind = document.get("kind").and_then(Node::text);
                if let (Some("Kustomization"), Some(flux)) = (kind, document.get("spec")) {
                    overlays.may_force |= flux.get("force").and_then(Node::text) == Some("true");
                    overlays.add(file, flux, files);
                    overlays.resources.add_flux(flux);
                } else if is_kustomization(&file.path) {
                    overlays.may_force |= ["Force=true", "fluxcd.io/force"]
                        .iter()
                        .any(|option| file.text.contains(option));
                    overlays.add(file, document, files);
                    let folder = file.path.folders().next().unwrap_or_default();
                    overlays.resources.add(folder, document);
                }
            }
        }
        let beside = |path: &RepoPath| {
            KUSTOMIZATION_NAMES
                .iter()
                .find_map(|name| files.get(&join(path.folders().next().unwrap_or_default(), name)?))
        };
        overlays.unlisted = files
            .keys()
            .filter(|path| beside(path).is_some())
            .filter(|path| !overlays.resources.lists(path) && !overlays.patch_files.contains(*path))
            .cloned()
            .collect();
        let folders: HashSet<&str> = files.keys().flat_map(RepoPath::folders).collect();
        let unseen = folders.into_iter().filter(|folder| {
            let mut paths = KUSTOMIZATION_NAMES
                .iter()
                .filter_map(|name| join(folder, name));
            paths.any(|path| !files.contains_key(&path) && workspace.has(&path))
        });
        overlays.unseen = unseen.map(str::to_owned).collect();
        overlays
    }

    /// Notes what one kustomization patches or replaces.
    fn add(&mut self, file: &Document, settings: &Node, files: &BTreeMap<RepoPath, Document>) {
        let folder = file.path.folders().next().unwrap_or_default();
        let list = |key: &str| settings.get(key).map_or(&[][..], Node::items);
        let mut opaque = !list("transformers").is_empty();

        let keys = ["patches", "patchesStrategicMerge", "patchesJson6902"];
        for patch in keys.into_iter().flat_map(list) {
            let text = |key| patch.get(key).unwrap_or(patch).text();
            let path = text("path").and_then(|path| join(folder, path));
            self.patch_files.extend(path.clone());
            if let Some(target) = patch.get("target") {
                self.target(target.get("kind"), target.get("name"));
                continue;
            }
            let documents = match path {
                Some(path) => files.get(&path).and_then(|file| file.yaml.clone()),
                None => text("patch").and_then(|inline| yaml::parse("", inline).ok()),
            };
            opaque |= documents.is_none();
            for document in documents.iter().flatten() {
                self.target(document.get("kind"), dig(document, &["metadata", "name"]));
            }
        }
        let annotations = settings.get("commonAnnotations").map(Node::entries);
        let mut annotations = annotations
            .iter()
            .flatten()
            .filter_map(|(key, _)| key.text());
        if annotations.any(|key| key.starts_with(INGRESS_PREFIX)) {
            self.targets.insert(("Ingress".to_owned(), String::new()));
        }
        for replacement in list("replacements") {
            opaque |= replacement.get("path").is_some();
            let targets = replacement.get("targets").map_or(&[][..], Node::items);
            for select in targets.iter().filter_map(|target| target.get("select")) {
                self.target(select.get("kind"), select.get("name"));
            }
        }
        opaque |= list("components")
            .iter()
            .filter_map(Node::text)
            .any(|component| {
                let mut paths = KUSTOMIZATION_NAMES
                    .iter()
                    .filter_map(|name| join(folder, &format!("{component}/{name}")));
                !paths.any(|path| files.contains_key(&path))
            });
        if opaque {
            self.opaque.insert(folder.to_owned());
        }
    }

    /// Notes a patch's target. Its kind and name are regular expressions; one that is more than a word may match anything.
    fn target(&mut self, kind: Option<&Node>, name: Option<&Node>) {
        let word = |node: Option<&Node>| {
            let plain = |text: &&str| text.chars().all(|c| c.is_alphanumeric() || c == '-');
            let text = node.and_then(Node::text).filter(plain);
            text.unwrap_or_default().to_owned()
        };
        self.targets.insert((word(kind), word(name)));
    }

    /// Whether the object is a patch, or may be patched.
    pub fn may_patch(&self, path: &RepoPath, kind: &str, name: &str) -> bool {
        self.patch_files.contains(path)
            || path.folders().any(|folder| self.opaque.contains(folder))
            || [(kind, name), (kind, ""), ("", name), ("", "")]
                .iter()
                .any(|(kind, name)| self.targets.contains(&((*kind).into(), (*name).into())))
    }

    /// Whether Kustomize builds the file, as far as that can be told.
    pub fn builds(&self, path: &RepoPath) -> bool {
        self.is_under_flux
            || self.resources.builds(path)
            || path.folders().any(|folder| self.unseen.contains(folder))
    }

    /// Whether an incomplete object in this file is better taken for a patch than for a mistake.
    pub fn may_be_patch(&self, path: &RepoPath) -> bool {
        let mut words = path.as_str().split(|c: char| !c.is_alphabetic());
        words.any(|word| matches!(word, "patch" | "patches"))
            || path.folders().any(|folder| self.unseen.contains(folder))
    }
}
