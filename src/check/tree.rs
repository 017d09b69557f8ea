//! An environment's files in one state: as committed, or as arnsync would leave them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::kustomize::{self, Overlays};
use super::object::{self, Object};
use crate::base::arn::Arn;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::lookup::{self};
use crate::plan::{FilePlan, Plan};
use crate::workspace::Workspace;

const MANIFESTS: [&str; 3] = ["yaml", "yml", "json"];
/// Prose and programs are left alone: an id there may be an example.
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

pub(super) struct File {
    pub path: RepoPath,
    /// Normalized.
    pub text: String,
    pub template: Option<RepoPath>,
    /// False for a kustomization that is only read for what it says about the others.
    pub owned: bool,
    /// `None` if it does not parse.
    pub documents: Option<Vec<Node>>,
}

pub(super) struct Tree {
    pub files: BTreeMap<RepoPath, File>,
    pub overlays: Overlays,
    /// The ids that may come from a lookup with `region=`, and so are elsewhere on purpose.
    pub looked_up: HashSet<String>,
    /// Why a file was left out.
    pub unreadable: BTreeSet<String>,
}

impl Tree {
    /// With a plan, each file that it changes is taken as it would become.
    pub fn read(workspace: &Workspace, plan: Option<&Plan>) -> Self {
        let outputs = workspace.outputs();
        let templates: BTreeSet<&RepoPath> = outputs.values().flatten().collect();
        let owned: BTreeSet<&RepoPath> = workspace.owned_files().chain(outputs.keys()).collect();
        let guides = workspace.files().filter(|path| kustomize::is_named(path));
        let paths: BTreeSet<&RepoPath> = owned.iter().copied().chain(guides).collect();

        let (mut files, mut unreadable) = (BTreeMap::new(), BTreeSet::new());
        for path in paths {
            let manifest = MANIFESTS.contains(&path.extension()) || kustomize::is_named(path);
            if !(manifest || SETTINGS.contains(&path.extension()))
                || templates.contains(path)
                || workspace.in_chart_templates(path)
            {
                continue;
            }
            let planned = plan.and_then(|plan| plan.file(path.as_str()));
            let text = match planned.map(|file| (file.proposed(), &file.committed)) {
                Some((Some(change), _)) => Ok(change.text.clone()),
                Some((None, Some(committed))) => Ok(Some(committed.clone())),
                _ => workspace.read(path),
            };
            let text = match text {
                Ok(Some(text)) => text::normalize(&text).into_owned(),
                Ok(None) => {
                    if planned.is_some_and(FilePlan::may_pass) {
                        unreadable.insert(format!(
                            "{path}: it cannot be rendered until its lookups have answers"
                        ));
                    }
                    continue;
                }
                Err(error) => {
                    unreadable.insert(format!("{path}: {}", error.message));
                    continue;
                }
            };
            let worth_parsing = kustomize::is_named(path)
                || manifest && KINDS.iter().any(|kind| text.contains(kind));
            let file = File {
                documents: match worth_parsing {
                    true => yaml::parse(path.as_str(), &text)
                        .inspect_err(|error| {
                            // With braces it is some other tool's template.
                            if text.contains("kind: TargetGroupBinding") && !text.contains("{{") {
                                unreadable.insert(format!(
                                    "{}: {}",
                                    error.location(),
                                    error.message
                                ));
                            }
                        })
                        .ok(),
                    false => Some(Vec::new()),
                },
                template: outputs.get(path).and_then(|all| all.first()).cloned(),
                owned: owned.contains(path),
                path: path.clone(),
                text,
            };
            files.insert(path.clone(), file);
        }
        Self {
            overlays: Overlays::read(&files, workspace),
            looked_up: plan.map(looked_up).unwrap_or_default(),
            files,
            unreadable,
        }
    }

    pub fn owned(&self) -> impl Iterator<Item = &File> {
        self.files.values().filter(|file| file.owned)
    }

    pub fn objects(&self) -> Vec<Object<'_>> {
        self.owned()
            .flat_map(|file| object::all(file, &self.overlays))
            .collect()
    }
}

/// Goes by the lookups' regions, not their answers, so that it holds offline too.
pub(super) fn looked_up(plan: &Plan) -> HashSet<String> {
    let mut ids = HashSet::new();
    for file in &plan.files {
        let regions = file
            .uses
            .iter()
            .filter_map(|used| used.query.region.as_ref());
        let regions: HashSet<&str> = regions.map(|region| region.as_str()).collect();
        let texts = file
            .proposed()
            .map(|change| &change.text)
            .into_iter()
            .chain([&file.committed]);
        let tokens = texts
            .flatten()
            .filter(|_| !regions.is_empty())
            .flat_map(|text| lookup::tokens(text));
        let there = tokens
            .filter(|token| Arn::parse(token.text).is_some_and(|arn| regions.contains(arn.region)));
        ids.extend(there.map(|token| token.text.to_owned()));
    }
    ids
}
