//! Explains a change: which value took the place of which, and whether recreation is all there is to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::draft::Edits;
use super::model::{Dropped, Replacement};
use super::words::{self, Swap};
use crate::catalog::{self, Shape};
use crate::config::Cause;
use crate::lookup::{Query, Use};

/// Why a file changes, and what that does to its lookups' values.
pub(super) struct Explanation {
    pub cause: Cause,
    pub edits: Edits,
    /// For a recreation, the lookups of plain fields, such as a port, whose value seems to have changed with
    /// it, each with the value that it seems to have had. The text alone cannot prove this: an edit of the
    /// template may have brought in the same number.
    pub assumed: Vec<(Query, String)>,
}

/// A value that a lookup gave, and the resource that it belongs to.
struct Resolved<'a> {
    query: &'a Query,
    value: &'a str,
    id: &'a str,
}

/// `old` and `new` are contents without the header; `dead` are the old ids that AWS no longer has.
pub(super) fn explain(
    old: Option<&str>,
    new: &str,
    uses: &[Use],
    dead: &BTreeSet<String>,
) -> Explanation {
    let resolved = resolved(uses);
    let swaps = old.and_then(|old| words::swaps(old, new));
    let assumed = swaps
        .as_ref()
        .and_then(|swaps| as_recreation(swaps, &resolved, dead));
    Explanation {
        cause: match (old, &assumed) {
            (None, _) => Cause::New,
            (_, Some(_)) => Cause::Recreated,
            _ => Cause::Edited,
        },
        edits: edits(
            old.unwrap_or_default(),
            new,
            &swaps.unwrap_or_default(),
            &resolved,
        ),
        assumed: assumed.unwrap_or_default(),
    }
}

/// Every different value that the lookups gave. A file may repeat one lookup thousands of times.
fn resolved(uses: &[Use]) -> Vec<Resolved<'_>> {
    let mut seen = HashSet::new();
    let mut resolved = Vec::new();
    for Use { query, outcome, .. } in uses {
        let Ok(answer) = outcome else { continue };
        for (value, id) in answer.values.iter().zip(&answer.ids) {
            if seen.insert((query, id)) {
                resolved.push(Resolved { query, value, id });
            }
        }
    }
    resolved
}

/// Explains every swap by a recreation, if that can be done, and returns what it had to assume.
fn as_recreation(
    swaps: &[Swap],
    resolved: &[Resolved],
    dead: &BTreeSet<String>,
) -> Option<Vec<(Query, String)>> {
    let mut by_value: HashMap<&str, Vec<&Resolved>> = HashMap::new();
    for answer in resolved {
        by_value.entry(answer.value).or_default().push(answer);
    }
    let giving = |value: &str| by_value.get(value).into_iter().flatten();
    let in_a_list = |value: &str| giving(value).any(|answer| answer.query.function.plural);
    let successors: HashSet<&str> = swaps
        .iter()
        .filter(|(old, _)| dead.contains(*old))
        .flat_map(|(_, new)| giving(new))
        .map(|answer| answer.id)
        .collect();
    if successors.is_empty() {
        return None;
    }

    let mut assumed = Vec::new();
    for (old, new) in swaps {
        if dead.contains(*old) {
            if !giving(new).any(|answer| is_successor(answer.query, old, new)) {
                return None;
            }
            continue;
        }
        // A successor may sort elsewhere in a list, and so move the values that stay.
        if in_a_list(old) && in_a_list(new) {
            continue;
        }
        let fields: Vec<&Query> = giving(new)
            .filter(|answer| answer.query.field.is_some() && successors.contains(answer.id))
            .map(|answer| answer.query)
            .collect();
        let is_live_id = Shape::of(old).is_some_and(|shape| !shape.is_hash());
        if fields.is_empty() || is_live_id {
            return None;
        }
        let plain = fields
            .into_iter()
            .filter(|query| query.shape().is_none() && !query.function.plural);
        assumed.extend(plain.map(|query| (query.clone(), (*old).to_owned())));
    }
    Some(assumed)
}

/// Whether `new`, which `query` gave, can be the resource `old` created again. A lookup by name that gives
/// another name was edited, while one by tag or prefix may follow a generated name.
pub(super) fn is_successor(query: &Query, old: &str, new: &str) -> bool {
    let shape_of = |id| Shape::of(id).or(query.shape().filter(|shape| shape.fits(id)));
    let Some(shape) = shape_of(old).filter(|shape| Some(*shape) == shape_of(new)) else {
        return false;
    };
    match (shape.name_in(old), shape.name_in(new)) {
        _ if query.name.is_none() => true,
        (Some(old), Some(new)) => old == new,
        // Such ids as a VPC's never hold a name, so nothing tells an edit from a recreation.
        (None, None) => true,
        (Some(_), None) | (None, Some(_)) => false,
    }
}

/// Pairs the values that arrive with those that leave, and names the ids that leave a list for good.
fn edits(old: &str, new: &str, swaps: &[Swap], resolved: &[Resolved]) -> Edits {
    let ids = |text| {
        catalog::tokens(text)
            .map(|token| (token.text, token.shape))
            .collect::<HashMap<&str, Shape>>()
    };
    let before = ids(old);
    let after = ids(new);
    let mut gone: HashMap<(Shape, Option<&str>), Vec<&str>> = HashMap::new();
    for (id, shape) in before.iter().filter(|(id, _)| !after.contains_key(*id)) {
        gone.entry((*shape, shape.name_in(id)))
            .or_default()
            .push(id);
    }
    let swapped: HashMap<&str, &str> = swaps
        .iter()
        .filter(|(old, _)| !after.contains_key(old))
        .map(|(old, new)| (*new, *old))
        .collect();

    let mut replacements = BTreeSet::new();
    let mut replaced = HashSet::new();
    for Resolved { query, value, .. } in resolved {
        let arrived = after.get(value).filter(|_| !before.contains_key(value));
        let only_candidate = arrived
            .and_then(|shape| gone.get(&(*shape, shape.name_in(value))))
            .filter(|ids| ids.len() == 1);
        let old = swapped
            .get(value)
            .or(only_candidate.and_then(|ids| ids.first()));
        if old.is_some() || arrived.is_some() {
            replaced.extend(old.copied());
            replacements.insert(Replacement {
                lookup: query.to_string(),
                old: old.map(|old| (*old).to_owned()),
                new: (*value).to_owned(),
            });
        }
    }

    let mut lists: HashMap<Shape, &Query> = HashMap::new();
    for answer in resolved
        .iter()
        .filter(|answer| answer.query.function.plural)
    {
        if let Some(shape) = answer.query.shape() {
            lists.entry(shape).or_insert(answer.query);
        }
    }
    let mut dropped = BTreeSet::new();
    for ((shape, _), ids) in &gone {
        let Some(query) = lists.get(shape) else {
            continue;
        };
        dropped.extend(
            ids.iter()
                .filter(|id| !replaced.contains(*id))
                .map(|id| Dropped {
                    lookup: query.to_string(),
                    id: (*id).to_owned(),
                }),
        );
    }
    Edits {
        replacements: replacements.into_iter().collect(),
        dropped: dropped.into_iter().collect(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::Function;
    use crate::lookup::{Answer, Query};

    const GROUP: &str = "arn:aws:elasticloadbalancing:eu-west-1:111111111111:targetgroup";

    fn used(function: &str, arguments: &[&str], values: &[&str], ids: &[&str]) -> Use {
        let owned = |texts: &[&str]| texts.iter().map(|text| text.replace('@', GROUP)).collect();
        let query = Query::parse(Function::named(function).unwrap(), arguments).unwrap();
        Use {
            query,
            file: None,
            line: 1,
            outcome: Ok(Answer {
                values: owned(values),
                ids: owned(ids),
            }),
        }
    }

    #[test]
    fn only_dead_ids_and_their_fields_make_a_recreation() {
        let groups = ["sg-0000000b", "sg-0000000c"];
        let uses = [
            used("targetGroup", &["web"], &["@/web/2"], &["@/web/2"]),
            used(
                "targetGroup",
                &["web", "field=port"],
                &["8080"],
                &["@/web/2"],
            ),
            used(
                "targetGroup",
                &["web", "field=hash"],
                &["h2222222"],
                &["@/web/2"],
            ),
            used("securityGroups", &["tag:a=b"], &groups, &groups),
        ];
        let dead = [
            format!("{GROUP}/web/1"),
            format!("{GROUP}/api/1"),
            "sg-0000000a".into(),
        ]
        .into();
        for (old, new, expected) in [
            ("arn: @/web/1\n\n", "arn: @/web/2\n", Cause::Recreated),
            (
                "n: a-h1111111\narn: @/web/1\nport: 80",
                "n: a-h2222222\narn: @/web/2\nport: 8080",
                Cause::Recreated,
            ),
            (
                "g: sg-0000000a,sg-0000000b",
                "g: sg-0000000b,sg-0000000c",
                Cause::Recreated,
            ),
            (
                "arn: @/web/1\nreplicas: 1",
                "arn: @/web/2\nreplicas: 2",
                Cause::Edited,
            ),
            ("arn: @/web/1", "arn: @/web/2\nmore: 1", Cause::Edited),
            ("arn: @/web/alive", "arn: @/web/2", Cause::Edited),
            ("arn: @/api/1", "arn: @/web/2", Cause::Edited),
            (
                "arn: @/web/2\nport: 80",
                "arn: @/web/2\nport: 8080",
                Cause::Edited,
            ),
        ] {
            let Explanation { cause, .. } = explain(
                Some(&old.replace('@', GROUP)),
                &new.replace('@', GROUP),
                &uses,
                &dead,
            );
            assert_eq!(cause, expected, "{old} → {new}");
        }
    }
}
