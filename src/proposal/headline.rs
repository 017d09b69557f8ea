//! What happened, in a pull request's default title and in the first sentence of its body.

use std::collections::{BTreeMap, BTreeSet};

use super::markdown;
use super::resources::{ChangedResource, Fate, changed_resources};
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::catalog::{self, Kind};
use crate::plan::{Change, FilePlan, Plan};

/// With more kinds than this, a headline only counts resources.
const MAX_KINDS: usize = 3;
const MAX_NAME_BYTES: usize = 64;

/// The default title. `carried` are the files whose change the plan no longer has.
pub fn title(environment: &EnvironmentName, plan: &Plan, carried: &[String]) -> String {
    let resources = changed_resources(plan);
    let repairs = repairs(&resources);
    if let [only] = repairs[..]
        && let Some(name) = only.name.as_deref().filter(|name| is_plain(name))
    {
        let fate: &str = only.fate.into();
        return format!(
            "Repair `{name}` in {environment}: its {} was {fate}",
            only.kind.noun()
        );
    }
    if !repairs.is_empty() {
        return format!("Repair {environment}: {}", by_kind(&repairs));
    }
    let dropped = dead_dropped(plan);
    if dropped > 0 {
        let ids = text::count(dropped, "id");
        return format!("Repair {environment}: remove {ids} that AWS no longer has");
    }
    let is_about_ids = !carried.is_empty() || plan.proposed().any(changes_a_value);
    if is_about_ids {
        format!("Update AWS ids in {environment}")
    } else if plan.proposed().all(changes_only_whitespace) {
        format!("Update {environment}: only whitespace changes")
    } else {
        let files = text::count(plan.proposed().count(), "file");
        format!("Update {files} in {environment}: no id changes")
    }
}

/// A sentence of Markdown that says which resources died, if any did.
pub(super) fn first_sentence(resources: &[ChangedResource]) -> Option<String> {
    let repairs = repairs(resources);
    match repairs[..] {
        [] => None,
        [
            ChangedResource {
                kind,
                name: Some(name),
                fate,
                ..
            },
        ] => {
            let fate: &str = fate.into();
            Some(format!(
                "The {} {} was {fate}.",
                kind.noun(),
                markdown::code(name)
            ))
        }
        _ => Some(format!("{}.", by_kind(&repairs))),
    }
}

pub(super) fn changes_only_whitespace((file, change): (&FilePlan, &Change)) -> bool {
    let texts = file.committed.as_ref().zip(change.text.as_ref());
    texts.is_some_and(|(old, new)| old.split_whitespace().eq(new.split_whitespace()))
}

/// Whether a lookup's value or any id, even a typed one, enters or leaves the file.
fn changes_a_value((file, change): (&FilePlan, &Change)) -> bool {
    fn ids(text: &Option<String>) -> BTreeSet<&str> {
        let found = catalog::scan(text.as_deref().unwrap_or_default());
        found.into_iter().map(|found| found.text).collect()
    }
    !change.replacements.is_empty() || ids(&file.committed) != ids(&change.text)
}

fn repairs<'a, 'p>(resources: &'a [ChangedResource<'p>]) -> Vec<&'a ChangedResource<'p>> {
    resources
        .iter()
        .filter(|resource| resource.fate.is_repair())
        .collect()
}

/// How many dead ids leave a list with no other in their place.
fn dead_dropped(plan: &Plan) -> usize {
    let dead = plan.proposed().flat_map(|(file, change)| {
        let ids = change.dropped.iter().map(|dropped| &dropped.id);
        ids.filter(|id| file.dead.contains(id))
    });
    dead.collect::<BTreeSet<_>>().len()
}

/// `2 target groups and 1 subnet were recreated`.
fn by_kind(repairs: &[&ChangedResource]) -> String {
    let mut counts: BTreeMap<Kind, usize> = BTreeMap::new();
    for repair in repairs {
        *counts.entry(repair.kind).or_default() += 1;
    }
    let counted: Vec<String> = counts
        .iter()
        .map(|(kind, count)| kind.count(*count))
        .collect();
    let subject = match &counted[..] {
        [only] => only.clone(),
        [others @ .., last] if counted.len() <= MAX_KINDS => {
            format!("{} and {last}", others.join(", "))
        }
        _ => text::count(repairs.len(), "resource"),
    };
    let verb = if repairs.len() == 1 { "was" } else { "were" };
    let fate = repairs.iter().map(|repair| repair.fate).min();
    let fate: &str = fate.unwrap_or(Fate::Recreated).into();
    format!("{subject} {verb} {fate}")
}

/// Whether a name may stand in a title. That is the commit message too, where no quoting would keep
/// GitHub from reading `fixes #1` or a mention.
fn is_plain(name: &str) -> bool {
    let is_harmless = |c: char| c.is_ascii_alphanumeric() || "_./*-".contains(c);
    name.len() <= MAX_NAME_BYTES && name.chars().all(is_harmless)
}
