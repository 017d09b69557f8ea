//! Whether a change set may merge without a person.

use std::collections::BTreeSet;

use super::change_set::ChangeSet;
use super::parts::{Key, Keys};
use super::pull::{Pull, PullState};
use crate::catalog::{Function, Kind, Shape};
use crate::config::AutoMerge;
use crate::plan::{Plan, Replacement};

/// How many values a pull request's hidden comment has room for.
const MAX_ID_KEYS: usize = 500;

/// Lists the keys of the ids that a plan brings in.
pub fn id_keys(plan: &Plan) -> Keys {
    let values = plan.proposed().flat_map(|(_, change)| &change.replacements);
    // A port or a scheme comes up again and again; an id does not.
    let ids = values.filter(|value| Shape::of(&value.new).is_some());
    let keys: BTreeSet<Key> = ids.map(|value| Key::of(&value.new)).collect();
    keys.into_iter().take(MAX_ID_KEYS).collect()
}

/// The proposed values that come from a kind that holds data, each with its kind.
pub fn data_replacements(plan: &Plan) -> BTreeSet<(Kind, &Replacement)> {
    let values = plan.proposed().flat_map(|(_, change)| &change.replacements);
    let with_kinds = values.filter_map(|value| {
        let kind = Function::named(value.lookup.split(' ').next()?)?.kind;
        // A parameter passes on the id of another kind.
        let passed_on = Shape::of(&value.new).filter(|_| kind == Kind::Parameter);
        Some((passed_on.map_or(kind, |shape| shape.kind), value))
    });
    with_kinds.filter(|(kind, _)| kind.holds_data()).collect()
}

/// Tells why a change may not merge by itself, if there is a reason.
///
/// `earlier` are the branch's closed and merged pull requests.
pub fn auto_merge_blocker(
    settings: &AutoMerge,
    plan: &Plan,
    changes: &ChangeSet,
    earlier: &[Pull],
) -> Option<String> {
    if let Some((kind, value)) = data_replacements(plan).first() {
        return Some(format!(
            "the {} of `{}` holds data",
            kind.noun(),
            value.lookup
        ));
    }
    if let Some(reason) = plan
        .proposed()
        .find_map(|(_, change)| change.needs_review.clone())
    {
        return Some(reason);
    }
    if let Some(cause) = plan
        .causes()
        .into_iter()
        .find(|cause| !settings.causes.contains(cause))
    {
        return Some(format!(
            "`autoMerge.causes` does not list `{}`",
            cause.word()
        ));
    }
    let mut undone = plan.proposed().flat_map(|(_, change)| &change.undone);
    if let Some(tool) = undone.find_map(|line| line.tool.as_ref()) {
        return Some(format!("it changes a line that {tool} edits"));
    }
    if changes.paths.len() > settings.max_files {
        return Some(format!(
            "it changes more files than `autoMerge.maxFiles`, {}",
            settings.max_files
        ));
    }
    let values: BTreeSet<Key> = id_keys(plan).iter().collect();
    earlier.iter().find_map(|pull| {
        let record = pull.record.as_ref()?;
        let again = record.change == changes.digest
            || record.values.iter().any(|value| values.contains(&value));
        match pull.state {
            PullState::Merged if again => Some(format!(
                "#{} brought the same change, which was then undone",
                pull.number
            )),
            _ if again && pull.closed_by_person() => Some(format!(
                "a person closed the same change in #{}",
                pull.number
            )),
            _ => None,
        }
    })
}
