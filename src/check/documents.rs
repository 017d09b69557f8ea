//! An environment's documents in one state: as committed, or as arnsync would leave them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use super::document::{Built, Document, Origin};
use super::finding::Finding;
use super::kubernetes::kustomize::Overlays;
use super::kubernetes::{KINDS, Object};
use super::looked_up::LookedUp;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::plan::{FilePlan, Plan};
use crate::workspace::builds::is_kustomization;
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

#[derive(Default)]
pub(super) struct Documents {
    by_path: BTreeMap<RepoPath, Document>,
    pub overlays: Overlays,
    pub looked_up: LookedUp,
    /// Why a file was left out.
    unreadable: BTreeSet<String>,
    /// The files whose objects a build has taken the place of.
    hidden: HashSet<RepoPath>,
    /// What Flux still does to the objects that a build gives.
    after_builds: Overlays,
    /// The sources of the builds that have failed or were not run.
    pub unbuilt: HashSet<String>,
    pub failed_builds: Vec<Finding>,
    /// The builds that were not run, by the reason.
    pub skipped_builds: BTreeMap<String, BTreeSet<String>>,
}

impl Documents {
    /// The files as they are saved.
    pub fn committed(workspace: &Workspace) -> Self {
        Self::planned(workspace, &Plan::default())
    }

    /// The files as they are saved, for findings that are the fault of that text and not of its template.
    pub fn before_repair(workspace: &Workspace, plan: &Plan) -> Self {
        let mut documents = Self::committed(workspace);
        documents.looked_up = LookedUp::in_plan(plan, workspace.environment);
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
            let found = FileIds::scan(path, &text, Some(&workspace.environment.account));
            unreadable.extend(found.refusal.as_ref().map(ids_not_checked));
            let template = outputs.get(path).and_then(|templates| templates.first());
            let document = Document {
                path: path.clone(),
                is_data,
                ids: found.ids,
                text,
                origin: template.cloned().map_or(Origin::File, Origin::Template),
                owned: owned.contains(path),
                yaml: yaml.ok(),
            };
            by_path.insert(path.clone(), document);
        }
        Self {
            overlays: Overlays::read(&by_path, workspace),
            looked_up: LookedUp::in_plan(plan, workspace.environment),
            by_path,
            unreadable,
            ..Self::default()
        }
    }

    /// Adds a build's output, in place of the objects in its sources. `yaml` is `None` if it has failed.
    pub fn add_built(
        &mut self,
        path: RepoPath,
        text: String,
        yaml: Option<Vec<Node>>,
        built: Built,
    ) {
        self.hide_objects(built.sources.iter().cloned());
        let document = Document {
            path: path.clone(),
            text,
            origin: Origin::Build(Rc::new(built)),
            owned: true,
            is_data: true,
            ids: Vec::new(),
            yaml,
        };
        self.by_path.insert(path, document);
    }

    pub fn hide_objects(&mut self, files: impl Iterator<Item = RepoPath>) {
        self.hidden.extend(files);
    }

    /// Works out what depends on all builds together.
    pub fn finish_builds(&mut self, workspace: &Workspace) {
        if !self.owned().any(Document::is_built) {
            return;
        }
        let is_for_flux = |(path, document): &(&RepoPath, &Document)| {
            !is_kustomization(path) && document.text.contains("kustomize.toolkit.fluxcd.io/v")
        };
        let flux = self.by_path.iter().filter(is_for_flux);
        let flux = flux.map(|(path, document)| (path.clone(), document.clone()));
        self.after_builds = Overlays::read(&flux.collect(), workspace);

        let account = Some(&workspace.environment.account);
        for built in self
            .by_path
            .values_mut()
            .filter(|document| document.is_built())
        {
            let mut seen = HashSet::new();
            let found = FileIds::scan(&built.path, &built.text, account);
            self.unreadable
                .extend(found.refusal.as_ref().map(ids_not_checked));
            built.ids = found.ids;
            built.ids.retain(|id| seen.insert(id.id.clone()));
        }
    }

    /// Whether a build's output stands in for this file's objects.
    pub fn is_hidden(&self, document: &Document) -> bool {
        self.hidden.contains(&document.path)
    }

    /// What was left out, and why. Each text completes "Not checked: ".
    pub fn not_checked(&self) -> BTreeSet<String> {
        self.not_built()
            .chain(self.unreadable.iter().cloned())
            .collect()
    }

    /// The builds that were not run, with one text for each reason.
    pub fn not_built(&self) -> impl Iterator<Item = String> {
        self.skipped_builds.iter().map(|(reason, entries)| {
            let entries = text::quoted_list(&Vec::from_iter(entries));
            format!("the build of {entries}, because {reason}")
        })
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

    /// Every document that is a file, owned or not.
    pub fn files(&self) -> impl Iterator<Item = &Document> {
        self.by_path
            .values()
            .filter(|document| !document.is_built())
    }

    pub fn objects(&self) -> Vec<Object<'_>> {
        let overlays = |document: &Document| match document.built() {
            Some(_) => &self.after_builds,
            None => &self.overlays,
        };
        self.owned()
            .filter(|document| !self.is_hidden(document))
            .flat_map(|document| Object::all_in(document, overlays(document)))
            .collect()
    }
}

fn ids_not_checked(refusal: &Diagnostic) -> String {
    format!("the ids in {}: {}", refusal.file, refusal.message)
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
    if text.is_none() && planned.is_some_and(FilePlan::has_transient_trouble) {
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
    } else if is_manifest(path) && text.contains("kind") && text.contains(":targetgroup/") {
        // Auto-merge asks what sort of object holds an ARN. No rule reads it, so an error is no finding.
        Ok(yaml::parse(path.as_str(), text).unwrap_or_default())
    } else {
        Ok(Vec::new())
    }
}
