//! The rules that compare bindings with those that are deployed.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use super::pass::Pass;
use super::schema;
use super::target_group::{elsewhere, fact};
use crate::base::arn::Arn;
use crate::base::diagnostic::Diagnostic;
use crate::catalog::{self, Kind};
use crate::check::cluster::Cluster;
use crate::check::documents::Documents;
use crate::check::finding::{Finding, Level};
use crate::check::kubernetes::{Binding, Field, Flavour, by_identity};
use crate::check::live::Seen;
use crate::check::remedy;
use crate::config::Rule;
use crate::config::raw::Deployer;
use crate::plan;

/// Reports the updates of a binding that Kubernetes or the controller will refuse.
pub(super) fn updated_bindings(pass: &mut Pass) {
    let Some(before) = pass.deployed else { return };
    let after = pass.cluster;
    let old = by_identity(&before.bindings, |binding| &binding.object);
    let removed = before.bindings_missing_from(after);
    let removed_by_arn: HashMap<&str, &Binding> = removed
        .iter()
        .filter_map(|binding| Some((binding.arn()?.text(), *binding)))
        .collect();
    // A binding that has no namespace is known by its folder, and may have moved to another.
    let mut removed_by_name: HashMap<&str, Option<&Binding>> = HashMap::new();
    for binding in removed {
        removed_by_name
            .entry(binding.object.name)
            .and_modify(|only| *only = None)
            .or_insert(Some(binding));
    }
    // Kustomize can put a hash into a name from another file. A build shows whether it does.
    let hashes = LazyCell::new(|| hashes_in(after.documents));

    for binding in &after.bindings {
        if binding.flavour == Flavour::AutoMode {
            continue;
        }
        let arn = binding.arn().map(Field::text);
        let moved = removed_by_name.get(binding.object.name).filter(|earlier| {
            earlier.is_some_and(|earlier| !earlier.object.differs_from(&binding.object))
        });
        let earlier = match old.get(&binding.object.identity()).or(moved) {
            Some(Some(earlier)) if earlier.flavour != Flavour::AutoMode => earlier,
            Some(_) => continue,
            None => {
                if let Some(earlier) = arn.and_then(|arn| removed_by_arn.get(arn)) {
                    rename(pass, earlier, binding);
                }
                continue;
            }
        };
        let is_renamed_elsewhere = arn.is_some_and(|arn| {
            !binding.object.document.is_built()
                && earlier.arn().map(Field::text) != Some(arn)
                && hashes.contains(catalog::arn_hash(arn).as_str())
        });
        if !is_renamed_elsewhere && was_admitted(pass, earlier) {
            // Another folder may also mean another namespace.
            let has_moved = earlier.object.identity() != binding.object.identity();
            if let Some(finding) = immutable(pass, before, earlier, binding) {
                pass.add(if has_moved {
                    finding.warning()
                } else {
                    finding
                });
            }
        }
    }
}

fn hashes_in(documents: &Documents) -> HashSet<&str> {
    let tokens = documents
        .owned()
        .flat_map(|document| catalog::tokens(&document.text));
    tokens
        .filter(|token| token.shape.is_hash())
        .map(|token| token.text)
        .collect()
}

/// Warns of each Auto Mode binding that is removed, since its target group goes with it.
pub(super) fn removed_bindings(pass: &mut Pass) {
    let Some(before) = pass.deployed else { return };
    let after = pass.cluster;
    let names: HashSet<&str> = after
        .bindings
        .iter()
        .map(|binding| binding.object.name)
        .collect();
    for binding in before.bindings_missing_from(after) {
        let object = &binding.object;
        let document = after.documents.get(object.document.path.as_str());
        let stopped_parsing = document.is_some_and(|document| document.yaml.is_none());
        let is_removed = !names.contains(object.name) && !stopped_parsing;
        if binding.flavour == Flavour::AutoMode && object.whole && is_removed {
            auto_mode_removal(pass, binding);
        }
    }
}

/// Whether the cluster accepted a binding. One that was refused is not in the cluster, so correcting it is no update.
fn was_admitted(pass: &Pass, binding: &Binding) -> bool {
    let arn = binding.arn().map(Field::text);
    if arn.is_some_and(|arn| {
        !Kind::TargetGroup.is_id(arn) || elsewhere(binding, arn, pass.environment).is_some()
    }) {
        return false;
    }
    let vpc = binding.object.spec("vpcID");
    !binding.object.whole
        || vpc.is_none_or(|vpc| Kind::Vpc.is_id(vpc.text()))
            && schema::violations(binding)
                .iter()
                .all(|finding| finding.level != Level::Error)
}

/// The finding for an update that changes an immutable field, if it does.
fn immutable(
    pass: &Pass,
    deployed: &Cluster,
    before: &Binding,
    after: &Binding,
) -> Option<Finding> {
    let deployer = after.object.deployer(pass.environment);
    let under = |wanted| deployer.is_none_or(|deployer| deployer == wanted);
    // Argo CD reads the option from the live object too.
    if under(Deployer::Argocd) && (before.object.argo_recreates() || after.object.argo_recreates())
    {
        return None;
    }
    let object = &after.object;
    let whole = before.object.whole && after.object.whole;
    let old_name = before.group_name().map(Field::text);
    let new_name = after.group_name();
    if let (None, None, Some(old), Some(new)) = (before.arn(), after.arn(), old_name, new_name)
        && old != new.text()
        && whole
    {
        let message = format!("`targetGroupName` is read only once, so it stays bound to `{old}`");
        let fix = "change `metadata.name` too, so that a new binding replaces it";
        return Some(
            object
                .error(Rule::TgbImmutableChange, new.place(), message, fix)
                .warning(),
        );
    }
    if under(Deployer::Flux) && after.object.flux_recreates() {
        return None;
    }

    let changed = |key: &'static str| {
        let new = object.spec(key);
        let differs = match (before.object.spec(key), new) {
            (Some(old), Some(new)) => {
                old.text() != new.text() && !was_refused(pass, before, key, old.text())
            }
            (Some(_), None) => whole,
            // The controller stored the ARN of the name that it was given.
            (None, Some(new)) if key == "targetGroupARN" => {
                let name = Arn::parse(new.text()).and_then(|arn| arn.name());
                old_name.zip(name).is_some_and(|(old, new)| old != new)
            }
            (None, _) => false,
        };
        differs.then_some((key, new))
    };
    let keys = ["targetGroupARN", "targetType", "ipAddressType", "vpcID"];
    let (key, field) = keys.into_iter().find_map(changed)?;
    let (outcome, or_else) = match deployer {
        Some(Deployer::Argocd) => ("Argo CD's sync will fail", "; pruning must be on"),
        Some(Deployer::Helm) => ("`helm upgrade` will fail, with `--force` too", ""),
        Some(Deployer::Flux) => (
            "Flux will fail to apply it",
            ", or annotate it with `kustomize.toolkit.fluxcd.io/force: enabled`",
        ),
        None => (
            "the sync will fail unless the deployer recreates the binding",
            "",
        ),
    };
    let (verb, fix) = match (field, key) {
        (Some(arn), "targetGroupARN") => {
            let lasting = remedy::for_binding(before, deployed, pass.environment);
            let name = plan::name_for(object.name, arn.text());
            let once = format!("or name it `{name}`, after the target group's `hash`");
            ("changes", format!("{lasting}; {once}{or_else}"))
        }
        (Some(_), _) => (
            "changes",
            "delete the binding in one change, and add it back in the next".to_owned(),
        ),
        (None, _) => ("is removed", "keep the field".to_owned()),
    };
    let message = format!("`{key}` {verb}, but it is immutable: {outcome}");
    let finding = object.error(
        Rule::TgbImmutableChange,
        field.map_or(object.head(), Field::place),
        message,
        fix,
    );
    let may_force = pass.cluster.documents.overlays.may_force && object.document.chart().is_none();
    let is_doubtful = deployer.is_none() || may_force || !whole;
    Some(if is_doubtful {
        finding.warning()
    } else {
        finding
    })
}

/// Whether the controller would not have created the binding with this value.
fn was_refused(pass: &Pass, binding: &Binding, key: &str, value: &str) -> bool {
    let arn = binding
        .arn()
        .filter(|_| matches!(key, "vpcID" | "ipAddressType"));
    let group = arn.and_then(|arn| pass.live.by_id(arn.text()).found());
    group
        .and_then(|group| fact(group, key))
        .is_some_and(|actual| actual != value)
}

/// Warns of a binding that takes the place of another with the same ARN.
fn rename(pass: &mut Pass, before: &Binding, after: &Binding) {
    if before.object.whole
        && after.object.whole
        && before.flavour != Flavour::AutoMode
        && before.object.differs_from(&after.object)
        && !(before.is_multi_cluster() && after.is_multi_cluster())
        && was_admitted(pass, before)
    {
        let message = format!(
            "it replaces {} with the same ARN, so it is refused as a duplicate, or the old one's \
             clean-up drains the target group",
            before.object
        );
        let fix = "keep the old name until the ARN changes";
        pass.add(
            after
                .object
                .error(Rule::TgbRenameSameArn, after.object.head(), message, fix)
                .warning(),
        );
    }
}

fn auto_mode_removal(pass: &mut Pass, binding: &Binding) {
    if binding
        .arn()
        .is_some_and(|arn| matches!(pass.live.by_id(arn.text()), Seen::Missing))
    {
        return;
    }
    let message = format!(
        "{} is removed, and Auto Mode deletes its target group with it",
        binding.object
    );
    let diagnostic = Diagnostic::new(&binding.object.document.path, message)
        .fix("keep the binding, unless the target group is meant to go too");
    pass.add(Finding::error(Rule::TgbAutoMode, diagnostic).warning());
}
