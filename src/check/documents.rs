//! An environment's documents in one state: as committed, or as arnsync would leave them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::document::{Document, Origin};
use super::kubernetes::Object;
use super::kubernetes::kustomize::{Overlays, is_kustomization};
use crate::base::arn::Region;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::catalog;
use crate::plan::{FilePlan, Plan};
use crate::workspace::{FileIds, Workspace};

const MANIFESTS: [&str; 3] = ["yaml", "yml", "json"];
/// Prose is left alone, since an id there may be an example.
const PROSE: [&str; 3] = ["md", "rst", "adoc"];
const SETTINGS: [&str; 8] = [
    "tfvars",
    "toml",
    "env",
    "properties",
    "conf",
    "jsonnet",
    "libsonnet",
    "cue",
];
/// A file with none of these words holds no object that a rule reads.
const KINDS: [&str; 4] = ["TargetGroupBinding", "Service", "Ingress", "Kustomization"];

pub(super) struct Documents {
    by_path: BTreeMap<RepoPath, Document>,
    pub overlays: Overlays,
    /// The ids that may come from a lookup with `region=`, and so are elsewhere on purpose.
    pub looked_up: HashSet<String>,
    /// Why a file was left out.
    pub unreadable: BTreeSet<String>,
}

impl Documents {
    /// The files as they are saved.
    pub fn committed(workspace: &Workspace) -> Self {
        Self::planned(workspace, &Plan::default())
    }

    /// The files as they are saved, for findings that are the fault of that text and not of its template.
    pub fn before_repair(workspace: &Workspace, plan: &Plan) -> Self {
        let mut documents = Self::committed(workspace);
        documents.looked_up = looked_up(plan);
        for document in documents.by_path.values_mut() {
            document.origin = Origin::File;
        }
        documents
    }

    /// The files as a plan would leave them.
    pub fn planned(workspace: &Workspace, plan: &Plan) -> Self {
        let outputs = workspace.outputs();
        let owned: BTreeSet<&RepoPath> = workspace.owned_files().chain(outputs.keys()).collect();
        let kustomizations = workspace.files().filter(|path| is_kustomization(path));
        let paths: BTreeSet<&RepoPath> = owned.iter().copied().chain(kustomizations).collect();

        let mut by_path = BTreeMap::new();
        let mut unreadable = BTreeSet::new();
        for path in paths {
            let is_data = is_manifest(path) || SETTINGS.contains(&path.extension());
            let is_template = workspace.is_template(path) || workspace.in_chart_templates(path);
            if is_template || PROSE.contains(&path.extension()) {
                continue;
            }
            let text = match planned_text(workspace, plan, path) {
                Ok(Some(text)) => text::normalize(&text).into_owned(),
                Ok(None) => continue,
                // It is most likely an image or an archive.
                Err(_) if !is_data => continue,
                Err(error) => {
                    unreadable.insert(format!("{path}: {}", error.message));
                    continue;
                }
            };
            let yaml = parse(path, &text);
            // With braces it is some other tool's template, which need not parse.
            if let Err(error) = &yaml
                && text.contains("kind: TargetGroupBinding")
                && !text.contains("{{")
            {
                unreadable.insert(format!("{}: {}", error.location(), error.message));
            }
            let template = outputs.get(path).and_then(|templates| templates.first());
            let document = Document {
                path: path.clone(),
                is_data,
                ids: FileIds::scan(path, &text, Some(&workspace.environment.account)).ids,
                text,
                origin: template.cloned().map_or(Origin::File, Origin::Template),
                owned: owned.contains(path),
                yaml: yaml.ok(),
            };
            by_path.insert(path.clone(), document);
        }
        Self {
            overlays: Overlays::read(&by_path, workspace),
            looked_up: looked_up(plan),
            by_path,
            unreadable,
        }
    }

    /// Leaves only the ids that are new since `before`, and takes all ids from that.
    pub fn keep_only_new_ids(&mut self, before: &mut Self) {
        for (path, earlier) in &mut before.by_path {
            let old: HashSet<String> = earlier.ids.drain(..).map(|id| id.id).collect();
            if let Some(document) = self.by_path.get_mut(path) {
                document.ids.retain(|id| !old.contains(&id.id));
            }
        }
    }

    pub fn get(&self, path: &str) -> Option<&Document> {
        self.by_path.get(path)
    }

    pub fn owned(&self) -> impl Iterator<Item = &Document> {
        self.by_path.values().filter(|document| document.owned)
    }

    pub fn objects(&self) -> Vec<Object<'_>> {
        self.owned()
            .flat_map(|document| Object::all_in(document, &self.overlays))
            .collect()
    }
}

fn is_manifest(path: &RepoPath) -> bool {
    MANIFESTS.contains(&path.extension()) || is_kustomization(path)
}

/// A file's text after the plan, or `None` if there will be no such file.
fn planned_text(
    workspace: &Workspace,
    plan: &Plan,
    path: &RepoPath,
) -> Result<Option<String>, Diagnostic> {
    let planned = plan.file(path.as_str());
    let text = match planned.map(|file| (file.proposed(), &file.committed)) {
        Some((Some(change), _)) => change.text.clone(),
        Some((None, Some(committed))) => Some(committed.clone()),
        _ => workspace.read(path)?,
    };
    if text.is_none() && planned.is_some_and(FilePlan::may_pass) {
        let message = "it cannot be rendered until its lookups have answers";
        return Err(Diagnostic::new(path, message));
    }
    Ok(text)
}

/// Parses a file, unless it cannot hold anything that a rule reads.
fn parse(path: &RepoPath, text: &str) -> Result<Vec<Node>, Diagnostic> {
    let names_a_kind = is_manifest(path) && KINDS.iter().any(|kind| text.contains(kind));
    if names_a_kind || is_kustomization(path) {
        yaml::parse(path.as_str(), text)
    } else {
        Ok(Vec::new())
    }
}

/// The ids that lookups with `region=` may have given. It goes by the lookups' regions, not their
/// answers, so that it holds offline too.
fn looked_up(plan: &Plan) -> HashSet<String> {
    let mut ids = HashSet::new();
    for file in &plan.files {
        let regions: HashSet<&Region> = file
            .uses
            .iter()
            .flat_map(|used| &used.query.region)
            .collect();
        if regions.is_empty() {
            continue;
        }
        let proposed = file.proposed().and_then(|change| change.text.as_ref());
        for text in proposed.into_iter().chain(&file.committed) {
            for found in catalog::scan(text) {
                if found
                    .origin()
                    .region
                    .is_some_and(|region| regions.contains(&region))
                {
                    ids.insert(found.text.to_owned());
                }
            }
        }
    }
    ids
}
