//! Finds the objects that a plan replaces, and follows each new target group ARN into those that hold it.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::repo_path::RepoPath;
use crate::catalog::{self, Kind, arn_hash};
use crate::check::cluster::Cluster;
use crate::check::kubernetes::{Binding, Flavour, Object};
use crate::config::Environment;
use crate::plan::{self, Plan};
use crate::workspace::is_in_links_folder;

/// Objects that hand their values to a build that only the cluster runs.
const BUILT_ELSEWHERE: [&str; 5] = [
    "Application",
    "ApplicationSet",
    "HelmChart",
    "HelmRelease",
    "Kustomization",
];
/// Objects that may do so too, through `valuesFrom` or `substituteFrom`.
const CARRIERS: [&str; 2] = ["ConfigMap", "Secret"];
/// Files that are never deployed to a cluster.
const NOT_DEPLOYED: [&str; 6] = ["tf", "tfvars", "hcl", "md", "rst", "adoc"];

/// What a new id does. A binding whose name follows its ARN already has no effect worth telling.
pub(in crate::check) enum Effect<'a> {
    /// The binding, as it is deployed, keeps its name. The controller refuses that.
    Refused(&'a Binding<'a>),
    /// A binding or StorageClass keeps its name, and tells the deployer to delete it and create it again.
    Recreated(&'a Object<'a>),
    Renamed {
        before: &'a Binding<'a>,
        after: &'a Binding<'a>,
    },
    /// Nothing shows what is made of this ARN in this file.
    Unknown { file: &'a RepoPath, arn: &'a str },
}

/// The ARNs of the target groups in a text, in order.
fn arns(text: &str) -> Vec<&str> {
    let tokens =
        catalog::tokens(text).filter(|token| Some(token.shape) == Kind::TargetGroup.shape(None));
    tokens.map(|token| token.text).collect()
}

pub(in crate::check) fn effects<'a>(
    environment: &Environment,
    plan: &'a Plan,
    deployed: &'a Cluster<'a>,
    proposed: &'a Cluster<'a>,
) -> Vec<Effect<'a>> {
    let mut arrivals = Vec::new();
    let mut new_hashes = HashSet::new();
    for (file, change) in plan.proposed() {
        let (Some(old), Some(new)) = (&file.committed, &change.text) else {
            continue;
        };
        let before: HashSet<&str> = catalog::tokens(old).map(|token| token.text).collect();
        let added = catalog::tokens(new).filter(|token| !before.contains(token.text));
        new_hashes.extend(
            added
                .filter(|token| token.shape.is_hash())
                .map(|token| token.text),
        );
        arrivals.extend(arrived(old, new).into_iter().map(|arn| (&file.path, arn)));
    }
    let hash_changes = |arn: &str| new_hashes.contains(arn_hash(arn).as_str());

    let mut effects = on_bindings(environment, deployed, proposed, hash_changes);
    effects.extend(on_storage_classes(environment, deployed, proposed));
    if arrivals.is_empty() {
        return effects;
    }
    let holders = Holders::of(proposed);
    for (file, arn) in arrivals {
        let is_exempt = NOT_DEPLOYED.contains(&file.extension())
            || file.as_str().ends_with(".tfvars.json")
            || is_in_links_folder(file.as_str());
        let is_unbuilt = [deployed, proposed]
            .iter()
            .any(|cluster| cluster.documents.unbuilt.contains(file.as_str()));
        let is_seen = !is_unbuilt && holders.show_all_uses(file, arn);
        if !is_exempt && !is_seen && !hash_changes(arn) {
            effects.push(Effect::Unknown { file, arn });
        }
    }
    effects
}

/// The ARNs that take the place of others in a file. Two that swap places count too.
fn arrived<'a>(old: &str, new: &'a str) -> BTreeSet<&'a str> {
    let before = arns(old);
    let after = arns(new);
    if before.len() == after.len() {
        let pairs = before.into_iter().zip(after);
        return pairs
            .filter(|(old, new)| old != new)
            .map(|(_, new)| new)
            .collect();
    }
    let before = BTreeSet::from_iter(before);
    let mut after = BTreeSet::from_iter(after);
    let only_adds = before.iter().all(|arn| after.contains(arn));
    after.retain(|arn| !only_adds && !before.contains(arn));
    after
}

fn on_bindings<'a>(
    environment: &Environment,
    deployed: &'a Cluster<'a>,
    proposed: &'a Cluster<'a>,
    hash_changes: impl Fn(&str) -> bool,
) -> Vec<Effect<'a>> {
    let key = |binding: &'a Binding<'a>, name: &'a str| {
        (
            &binding.object.document.path,
            binding.object.namespace,
            name,
        )
    };
    let arn_of = |binding: &'a Binding<'a>| {
        let arn = binding.arn()?.text();
        Kind::TargetGroup.is_id(arn).then_some(arn)
    };
    let earlier: HashMap<_, _> = deployed
        .bindings
        .iter()
        .map(|binding| (key(binding, binding.object.name), binding))
        .collect();
    let effect = |after: &'a Binding<'a>| {
        let name = after.object.name;
        let same_name = earlier.get(&key(after, name));
        let before = *same_name.or_else(|| earlier.get(&key(after, plan::stem(name))))?;
        let arn = arn_of(after)?;
        if after.flavour == Flavour::AutoMode || arn_of(before)? == arn {
            return None;
        }
        if same_name.is_none() {
            return Some(Effect::Renamed { before, after });
        }
        let is_recreated = after.object.is_recreated(&before.object, environment);
        // Kustomize can put a hash into a name from another file. A build shows whether it does.
        let is_renamed_elsewhere = !after.object.document.is_built() && hash_changes(arn);
        match (is_recreated, is_renamed_elsewhere) {
            (true, _) => Some(Effect::Recreated(&after.object)),
            (false, false) => Some(Effect::Refused(before)),
            (false, true) => None,
        }
    };
    proposed.bindings.iter().filter_map(effect).collect()
}

/// The classes that are recreated with other parameters. `storage-immutable-change` reports those that are not.
fn on_storage_classes<'a>(
    environment: &Environment,
    deployed: &'a Cluster<'a>,
    proposed: &'a Cluster<'a>,
) -> Vec<Effect<'a>> {
    let classes = |cluster: &'a Cluster<'a>| {
        let objects = cluster.objects.iter();
        objects.filter(|object| object.kind == "StorageClass")
    };
    let key = |class: &'a Object<'a>| (&class.document.path, class.name);
    let parameters = |class: &'a Object<'a>| -> BTreeSet<(&str, &str)> {
        let fields = class.fields(&["parameters"]);
        fields.map(|field| (field.name(), field.text())).collect()
    };
    let earlier: HashMap<_, _> = classes(deployed).map(|class| (key(class), class)).collect();
    classes(proposed)
        .filter(|class| {
            earlier.get(&key(class)).is_some_and(|old| {
                class.is_recreated(old, environment) && parameters(old) != parameters(class)
            })
        })
        .map(Effect::Recreated)
        .collect()
}

/// The kinds of the objects that hold each ARN, by the file that the ARN may have come from.
struct Holders<'a> {
    by_document: HashMap<(&'a RepoPath, &'a str), Vec<&'a str>>,
    /// The built documents that each file is a source of.
    builds: HashMap<&'a RepoPath, Vec<&'a RepoPath>>,
}

impl<'a> Holders<'a> {
    fn of(cluster: &'a Cluster<'a>) -> Self {
        let mut by_document: HashMap<_, Vec<&str>> = HashMap::new();
        for object in &cluster.objects {
            let document = object.document;
            // What Auto Mode does with a changed ARN is not documented.
            let is_auto_mode =
                Binding::of(*object).is_some_and(|binding| binding.flavour == Flavour::AutoMode);
            let kind = if is_auto_mode { "" } else { object.kind };
            for arn in arns(
                document
                    .text
                    .get(object.node.range.clone())
                    .unwrap_or_default(),
            ) {
                by_document
                    .entry((&document.path, arn))
                    .or_default()
                    .push(kind);
            }
        }
        let mut builds: HashMap<_, Vec<_>> = HashMap::new();
        for document in cluster.documents.owned() {
            for source in document.built().iter().flat_map(|built| &built.sources) {
                builds.entry(source).or_default().push(&document.path);
            }
        }
        Self {
            by_document,
            builds,
        }
    }

    /// Whether the objects at hand are all that is made of this ARN in this file.
    fn show_all_uses(&self, file: &'a RepoPath, arn: &'a str) -> bool {
        let documents = self
            .builds
            .get(file)
            .into_iter()
            .flatten()
            .copied()
            .chain([file]);
        let kinds = documents.filter_map(|document| self.by_document.get(&(document, arn)));
        let kinds: Vec<&str> = kinds.flatten().copied().collect();
        kinds.iter().any(|kind| !CARRIERS.contains(kind))
            && kinds
                .iter()
                .all(|kind| !kind.is_empty() && !BUILT_ELSEWHERE.contains(kind))
    }
}
