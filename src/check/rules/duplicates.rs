//! `tgb-duplicate-target-group`: bindings that would fight over one target group.

use std::collections::HashMap;

use super::pass::Pass;
use crate::check::kubernetes::Binding;
use crate::check::neighbours::TargetGroup;
use crate::config::Rule;

const FIX: &str =
    "give each binding its own target group, or set `multiClusterTargetGroup: true` on all of them";

/// Warns of a target group that another environment binds too.
pub(super) fn across_environments(pass: &mut Pass, binding: &Binding) {
    let Some((group, field)) = TargetGroup::of(binding, pass.environment) else {
        return;
    };
    let other = pass.neighbours.bindings_of(&group).iter().find(|other| {
        other.environment != pass.environment.name
            && !(other.multi_cluster && binding.is_multi_cluster())
    });
    if let Some(other) = other {
        let message = format!(
            "`{}` binds the target group `{}` too, and each cluster removes the other's targets",
            other.environment, group.name
        );
        let rule = Rule::TgbDuplicateTargetGroup;
        pass.add(
            binding
                .object
                .error(rule, field.place(), message, FIX)
                .warning(),
        );
    }
}

/// Reports each further binding of a target group in this environment.
pub(super) fn in_one_cluster(pass: &mut Pass) {
    let cluster = pass.cluster;
    let unlisted = &cluster.documents.overlays.unlisted;
    let mut firsts: HashMap<TargetGroup, &Binding> = HashMap::new();
    for binding in &cluster.bindings {
        let Some((group, field)) = TargetGroup::of(binding, pass.environment) else {
            continue;
        };
        let name = group.name.clone();
        let first = *firsts.entry(group).or_insert(binding);
        let arns = first.arn().zip(binding.arn());
        let is_duplicate = arns.is_none_or(|(a, b)| a.text() == b.text())
            && first.object.differs_from(&binding.object)
            && !(first.is_multi_cluster() && binding.is_multi_cluster());
        if !is_duplicate {
            continue;
        }
        let message = format!(
            "{} binds the target group `{name}` too, and the controller refuses a second binding",
            first.object
        );
        let may_not_be_deployed = [first, binding]
            .iter()
            .any(|one| unlisted.contains(&one.object.document.path));
        let rule = Rule::TgbDuplicateTargetGroup;
        let finding = binding.object.error(rule, field.place(), message, FIX);
        pass.add(if may_not_be_deployed {
            finding.warning()
        } else {
            finding
        });
    }
}
