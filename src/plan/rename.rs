//! `onReplace: rename`: gives a TargetGroupBinding a new name in the change that gives it a new ARN.
//!
//! The controller refuses to change a binding's ARN. Under a new name, the deployer creates a new binding
//! and removes the old one.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::model::{FilePlan, Replacement};
use super::patches::{self, Role};
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::base::yaml::{self, Node};
use crate::catalog::{Kind, arn_hash};
use crate::config::OnReplace;
use crate::workspace::Workspace;

/// What a pull request's table shows in place of a lookup.
const DESCRIPTION: &str = "name of the TargetGroupBinding";
/// Pods' readiness gates hold the binding's name, and have room for 63 characters of it.
const MAX_STEM: usize = 54;

/// A binding of the AWS Load Balancer Controller. Those of Auto Mode are left alone: deleting one deletes
/// its target group.
struct Binding {
    namespace: String,
    name: String,
    /// The bytes of its name, or `None` if a YAML alias makes that text stand for something else too.
    place: Option<Range<usize>>,
    arn: String,
    has_service: bool,
}

/// The name of a binding for this ARN. A hash that the name ends in is replaced.
pub fn name_for(name: &str, arn: &str) -> String {
    let stem = stem(name);
    let stem = stem[..stem.floor_char_boundary(MAX_STEM)].trim_end_matches(['-', '.']);
    format!("{stem}-{}", arn_hash(arn))
}

/// A binding's name without the hash at its end, if it has one.
pub fn stem(name: &str) -> &str {
    let is_hash = |word: &str| {
        Kind::TargetGroup
            .shape(Some("hash"))
            .is_some_and(|shape| shape.fits(word))
    };
    match name.rsplit_once('-') {
        Some((stem, last)) if is_hash(last) => stem,
        _ => name,
    }
}

/// Renames each binding whose ARN these files change, unless something else refers to it by its name.
pub(super) fn apply(workspace: &Workspace, files: &mut [FilePlan]) {
    if workspace.environment.on_replace != OnReplace::Rename {
        return;
    }
    let others = std::cell::LazyCell::new(|| patches::files_in(workspace));
    for file in files {
        let (Some(committed), Some(change)) = (&file.committed, &mut file.change) else {
            continue;
        };
        let Some(text) = &mut change.text else {
            continue;
        };
        let before = bindings(&file.path, committed);
        let old_arns: HashMap<(&str, &str), &str> = before
            .iter()
            .map(|old| ((&*old.namespace, &*old.name), &*old.arn))
            .collect();
        let mut edits = Vec::new();
        for binding in bindings(&file.path, text) {
            let old_arn = old_arns.get(&(&*binding.namespace, &*binding.name));
            if old_arn.is_none_or(|old| *old == binding.arn) {
                continue;
            }
            let texts = others.iter().map(|(path, text)| (path, text.as_str()));
            let may_rename = match patches::role(&file.path, &binding.name, texts) {
                Role::RenamingPatch => true,
                // Without its Service it is a patch, of a kustomization that is not among the inputs.
                Role::Alone => binding.has_service,
                Role::Patch(_) | Role::Patched(_) => false,
            };
            let name = name_for(&binding.name, &binding.arn);
            if may_rename && binding.place.is_some() && name != binding.name {
                change.replacements.push(Replacement {
                    lookup: DESCRIPTION.to_owned(),
                    old: Some(binding.name.clone()),
                    new: name.clone(),
                });
                edits.push((binding, name));
            }
        }
        *text = with_names(text, edits);
    }
}

/// Gives a template's bindings the names that earlier repairs gave them in the `committed` output. Otherwise
/// the next rendering would rename them back, while their ARN stays.
pub(super) fn keep_names(path: &RepoPath, committed: &str, rendered: &str) -> String {
    let before = bindings(path, committed);
    let renamed = before
        .iter()
        .filter(|old| old.name == name_for(&old.name, &old.arn));
    let renamed: HashMap<_, _> = renamed
        .map(|old| ((&old.namespace, name_for(&old.name, "")), &old.name))
        .collect();
    if renamed.is_empty() {
        return rendered.to_owned();
    }
    let after = bindings(path, rendered);
    let mut namesakes: HashMap<(String, String), usize> = HashMap::new();
    for binding in &after {
        let key = (binding.namespace.clone(), name_for(&binding.name, ""));
        *namesakes.entry(key).or_default() += 1;
    }
    let edits = after.into_iter().filter_map(|binding| {
        let key = name_for(&binding.name, "");
        let name = (*renamed.get(&(&binding.namespace, key.clone()))?).clone();
        let is_only_one = namesakes.get(&(binding.namespace.clone(), key)) == Some(&1);
        let follows_its_arn = binding.name.contains(&arn_hash(&binding.arn));
        (is_only_one && !follows_its_arn).then_some((binding, name))
    });
    with_names(rendered, edits.collect())
}

/// Replaces the names of bindings, which come in the order of the text.
fn with_names(text: &str, edits: Vec<(Binding, String)>) -> String {
    let mut result = String::with_capacity(text.len());
    let mut done = 0;
    for (binding, name) in edits {
        let Some(place) = binding.place else { continue };
        if let Some((before, old)) = text.get(done..place.start).zip(text.get(place.clone())) {
            result += before;
            result += &old.replacen(&binding.name, &name, 1);
            done = place.end;
        }
    }
    result + &text[done..]
}

/// The bindings in a file that have a well-formed ARN.
fn bindings(path: &RepoPath, text: &str) -> Vec<Binding> {
    if !text.contains("TargetGroupBinding") || text.len() > text::MAX_FILE_BYTES {
        return Vec::new();
    }
    let roots = yaml::parse(path.as_str(), text).unwrap_or_default();
    let mut seen = HashSet::new();
    let mut aliased = HashSet::new();
    let mut left: Vec<&Node> = roots.iter().collect();
    while let Some(node) = left.pop() {
        if node.text().is_some() && !seen.insert(node.range.start) {
            aliased.insert(node.range.start);
        }
        left.extend(node.items());
        left.extend(node.entries().into_iter().map(|(_, value)| value));
    }
    let objects = roots.iter().flat_map(|root| match root.get("items") {
        Some(list) => list.items(),
        None => std::slice::from_ref(root),
    });
    let binding = |object: &Node| {
        let is_binding = object.get("kind")?.text()? == "TargetGroupBinding"
            && object
                .get("apiVersion")?
                .text()?
                .starts_with("elbv2.k8s.aws/");
        let metadata = object.get("metadata")?;
        let name = metadata.get("name")?;
        let spec = object.get("spec")?;
        let arn = spec.get("targetGroupARN")?.text()?;
        let namespace = metadata.get("namespace").and_then(Node::text);
        let binding = Binding {
            namespace: namespace.unwrap_or_default().to_owned(),
            name: name.text()?.to_owned(),
            place: Some(name.range.clone()).filter(|place| !aliased.contains(&place.start)),
            arn: arn.to_owned(),
            has_service: spec.get("serviceRef").is_some(),
        };
        let is_literal = !binding.name.contains(['$', '{']);
        (is_binding && is_literal && Kind::TargetGroup.is_id(arn)).then_some(binding)
    };
    objects.filter_map(binding).collect()
}
