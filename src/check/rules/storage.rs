//! `storage-immutable-change`: the updates of a StorageClass or PersistentVolume that the API server refuses.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::pass::Pass;
use crate::base::yaml::{Node, Value};
use crate::check::cluster::Cluster;
use crate::check::kubernetes::{Field, Object, Type, has_variable};
use crate::config::Rule;
use crate::config::raw::Deployer;

const CLASS_FIELDS: [&str; 4] = [
    "provisioner",
    "parameters",
    "reclaimPolicy",
    "volumeBindingMode",
];

/// The fields of a volume's `spec`: the sources that clusters on AWS use, and two more.
const VOLUME_FIELDS: [&str; 7] = [
    "csi",
    "awsElasticBlockStore",
    "nfs",
    "hostPath",
    "local",
    "volumeMode",
    "nodeAffinity",
];

/// The fields of a volume that may be set once, if they were left out.
const SET_ONCE: [&str; 2] = ["nodeAffinity", "csi.controllerExpandSecretRef"];

/// What the API server fills in for a field that is left out.
const DEFAULTS: [(&str, &str); 4] = [
    ("reclaimPolicy", "Delete"),
    ("volumeBindingMode", "Immediate"),
    ("volumeMode", "Filesystem"),
    ("awsElasticBlockStore.partition", "0"),
];

/// A volume's `nodeAffinity` may go from an old name of a node label to its present one.
const RENAMED_LABELS: [(&str, &str); 5] = [
    (
        "failure-domain.beta.kubernetes.io/zone",
        "topology.kubernetes.io/zone",
    ),
    (
        "failure-domain.beta.kubernetes.io/region",
        "topology.kubernetes.io/region",
    ),
    (
        "beta.kubernetes.io/instance-type",
        "node.kubernetes.io/instance-type",
    ),
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/os", "kubernetes.io/os"),
];

/// An object's immutable values, by a path such as `csi.volumeHandle`. Defaults are left out.
type Values<'a> = BTreeMap<String, Immutable<'a>>;

struct Immutable<'a> {
    text: &'a str,
    place: &'a Node,
}

pub(super) fn updated(pass: &mut Pass) {
    let Some(deployed) = pass.deployed else {
        return;
    };
    let before = storage_objects(deployed);
    let after = storage_objects(pass.cluster);
    for (name, objects) in &after {
        let Some(earlier) = before.get(name) else {
            continue;
        };
        // A base and its patch share a name, so each is compared with what its own file held.
        let by_file: HashMap<_, _> = earlier
            .iter()
            .map(|object| (&object.document.path, *object))
            .collect();
        for object in objects {
            let only = (earlier.len() == 1 && objects.len() == 1).then(|| &earlier[0]);
            if let Some(earlier) = by_file.get(&object.document.path).or(only) {
                compare(pass, earlier, object);
            }
        }
    }
}

/// The classes and volumes, by kind and name. They belong to no namespace.
fn storage_objects<'a>(
    cluster: &'a Cluster<'a>,
) -> BTreeMap<(&'a str, &'a str), Vec<&'a Object<'a>>> {
    let mut found: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for object in &cluster.objects {
        if let ("storage.k8s.io/v1", "StorageClass") | ("v1", "PersistentVolume") =
            (object.api_version, object.kind)
        {
            let namesakes = found.entry((object.kind, object.name)).or_default();
            namesakes.push(object);
        }
    }
    found
}

fn compare(pass: &mut Pass, before: &Object, after: &Object) {
    let deployer = after.deployer(pass.environment);
    let is_class = after.kind == "StorageClass";
    // Recreating is no way out for a volume, whose deletion waits for as long as it has a claim.
    if is_class && after.is_recreated(before, pass.environment) {
        return;
    }
    let overlays = &pass.cluster.documents.overlays;
    let path = &after.document.path;
    let is_partial = !after.whole
        && (overlays.may_patch(path, after.kind, after.name) || overlays.may_be_patch(path));
    let old = values(before);
    let new = values(after);

    let changed = new.iter().find_map(|(path, value)| {
        let earlier = old.get(path).filter(|earlier| earlier.text != value.text)?;
        let is_renamed_label = RENAMED_LABELS.contains(&(earlier.text, value.text));
        (!is_renamed_label).then_some((path, "changes", value))
    });
    let settable: HashSet<&str> = SET_ONCE
        .into_iter()
        .filter(|field| !old.keys().any(|path| path.starts_with(field)))
        .collect();
    let added = new
        .iter()
        .filter(|(path, _)| !settable.iter().any(|field| path.starts_with(field)))
        .find(|(path, _)| !old.contains_key(*path))
        .map(|(path, value)| (path, "is set", value));
    let removed = old.iter().find(|(path, _)| !new.contains_key(*path));
    let (path, verb, place, text) = match (changed.or(added), removed) {
        (Some((path, verb, value)), _) => (path, verb, value.place, value.text),
        (None, Some((path, _))) => (path, "is removed or reset", after.head(), ""),
        (None, None) => return,
    };

    let message =
        format!("`{path}` {verb}, but it is immutable: the API server refuses the update");
    let fix = match is_class {
        true => class_remedy(deployer),
        false => VOLUME_REMEDY.to_owned(),
    };
    let is_doubtful = is_partial
        || has_variable(text)
        || has_variable(after.name)
        || is_class && overlays.may_force && after.document.chart().is_none();
    let finding = after.error(Rule::StorageImmutableChange, place, message, fix);
    pass.add(if is_doubtful {
        finding.warning()
    } else {
        finding
    });
}

const VOLUME_REMEDY: &str = "add a volume and a claim under new names, move the workload to them, \
                             and then remove the old ones";

fn class_remedy(deployer: Option<Deployer>) -> String {
    let annotate = |annotation: &str| format!("annotate it with `{annotation}`");
    let recreate = match deployer {
        Some(Deployer::Flux) => annotate("kustomize.toolkit.fluxcd.io/force: enabled"),
        Some(Deployer::Argocd) => {
            annotate("argocd.argoproj.io/sync-options: Force=true,Replace=true")
        }
        Some(Deployer::Helm) | None => "remove it in one change and add it in the next".to_owned(),
    };
    format!("{recreate}, which recreates the class and keeps its volumes; or give it a new name")
}

fn values<'a>(object: &Object<'a>) -> Values<'a> {
    let fields: Vec<Field> = match object.kind {
        "StorageClass" => CLASS_FIELDS
            .iter()
            .filter_map(|key| object.field(&[key]))
            .collect(),
        _ => VOLUME_FIELDS
            .iter()
            .filter_map(|key| object.spec(key))
            .collect(),
    };
    let mut values = Values::new();
    for field in fields {
        flatten(
            field.name().to_owned(),
            field.value,
            field.place(),
            &mut values,
        );
    }
    values
}

fn flatten<'a>(path: String, node: &'a Node, place: &'a Node, values: &mut Values<'a>) {
    match &*node.value {
        Value::Map(_) => {
            for (key, value) in node.entries() {
                let field = Field { key, value };
                flatten(
                    format!("{path}.{}", field.name()),
                    value,
                    field.place(),
                    values,
                );
            }
        }
        Value::List(items) => {
            for (index, item) in items.iter().enumerate() {
                flatten(format!("{path}[{index}]"), item, item, values);
            }
        }
        Value::Scalar(text, _) => {
            // In a map of the driver's own settings, even an empty value differs from none.
            let is_for_driver =
                path.starts_with("parameters.") || path.contains(".volumeAttributes.");
            let text = match Type::of(node) {
                Type::Null => return,
                _ if is_for_driver => text.as_str(),
                Type::Boolean(false) => return,
                Type::Boolean(true) => "true",
                _ if text.is_empty() || DEFAULTS.contains(&(path.as_str(), text.as_str())) => {
                    return;
                }
                _ => text.as_str(),
            };
            values.insert(path, Immutable { text, place });
        }
    }
}
