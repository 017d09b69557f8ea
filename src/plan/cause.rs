//! Explains a change: which value took the place of which, and whether recreation is all there is to it.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::Replacement;
use super::format::filled_lines;
use crate::base::arn::Arn;
use crate::config::Cause;
use crate::lookup::{self, Shape, Use};

/// A value that a lookup gave, and the resource that it is of.
struct Given<'a> {
    used: &'a Use,
    value: &'a str,
    id: &'a str,
}

/// `old` and `new` are contents without the header; `dead` are the old ids that AWS no longer has.
pub(super) fn explain(
    old: Option<&str>,
    new: &str,
    uses: &[Use],
    dead: &BTreeSet<String>,
) -> (Cause, Vec<Replacement>) {
    // A file may repeat one lookup thousands of times, and each swap is compared with all that gave its value.
    let mut seen = HashSet::new();
    let given: Vec<Given> = uses
        .iter()
        .filter_map(|used| Some((used, used.outcome.as_ref().ok()?)))
        .flat_map(|(used, answer)| {
            answer
                .values
                .iter()
                .zip(&answer.ids)
                .map(move |(value, id)| Given { used, value, id })
        })
        .filter(|given| seen.insert((&given.used.query, given.id)))
        .collect();
    let swaps = old.and_then(|old| swaps(old, new));
    let cause = match (old, &swaps) {
        (None, _) => Cause::New,
        (_, Some(swaps)) if only_recreation(swaps, &given, dead) => Cause::Recreated,
        _ => Cause::Edited,
    };
    (
        cause,
        replacements(
            old.unwrap_or_default(),
            new,
            &swaps.unwrap_or_default(),
            &given,
        ),
    )
}

/// Each old word with the new one in its place, if nothing else differs.
fn swaps<'a>(old: &'a str, new: &'a str) -> Option<Vec<(&'a str, &'a str)>> {
    if filled_lines(old).count() != filled_lines(new).count() {
        return None;
    }
    let mut swaps = Vec::new();
    for (old, new) in filled_lines(old)
        .zip(filled_lines(new))
        .filter(|(old, new)| old != new)
    {
        let (old, new) = (words(old), words(new));
        if old.len() != new.len() {
            return None;
        }
        swaps.extend(old.into_iter().zip(new).filter(|(old, new)| old != new));
    }
    let mut seen = HashSet::new();
    swaps.retain(|swap| seen.insert(*swap));
    Some(swaps)
}

/// The whole line in pieces: ids, words, and the single characters between them.
fn words(line: &str) -> Vec<&str> {
    fn split<'a>(mut rest: &'a str, pieces: &mut Vec<&'a str>) {
        while let Some(first) = rest.chars().next() {
            let end = rest
                .find(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
                .unwrap_or(rest.len());
            let (piece, after) = rest.split_at(end.max(first.len_utf8()));
            pieces.push(piece);
            rest = after;
        }
    }
    let (mut pieces, mut done) = (Vec::new(), 0);
    for token in lookup::tokens(line) {
        split(&line[done..token.range.start], &mut pieces);
        pieces.push(token.text);
        done = token.range.end;
    }
    split(&line[done..], &mut pieces);
    pieces
}

fn only_recreation(swaps: &[(&str, &str)], given: &[Given], dead: &BTreeSet<String>) -> bool {
    let mut by_value: HashMap<&str, Vec<&Given>> = HashMap::new();
    given
        .iter()
        .for_each(|given| by_value.entry(given.value).or_default().push(given));
    let givers = |value: &str| by_value.get(value).into_iter().flatten();

    let heirs = swaps
        .iter()
        .filter(|(old, _)| dead.contains(*old))
        .flat_map(|(_, new)| givers(new));
    let successors: HashSet<&str> = heirs.map(|given| given.id).collect();
    let in_a_list = |value: &str| givers(value).any(|given| given.used.query.function.plural);
    let explained = |(old, new): &(&str, &str)| {
        if dead.contains(*old) {
            // A lookup by name that gives another name was edited; one by tag may follow a generated name.
            let follows =
                |given: &&Given| given.used.query.name.is_none() || arn_name(old) == arn_name(new);
            return Shape::of(old) == Shape::of(new) && givers(new).any(follows);
        }
        let live_id = Shape::of(old).is_some_and(|shape| !shape.is_hash());
        let derived = givers(new)
            .any(|given| given.used.query.field.is_some() && successors.contains(given.id));
        // A successor may sort elsewhere in a list, and so move the ids that stay.
        derived && !live_id || in_a_list(old) && in_a_list(new)
    };
    !successors.is_empty() && swaps.iter().all(explained)
}

fn arn_name(text: &str) -> Option<&str> {
    Arn::parse(text)?.name()
}

fn replacements(old: &str, new: &str, swaps: &[(&str, &str)], given: &[Given]) -> Vec<Replacement> {
    let ids = |text| {
        lookup::tokens(text)
            .map(|token| (token.text, token.shape))
            .collect::<HashMap<&str, Shape>>()
    };
    let (before, after) = (ids(old), ids(new));
    let mut gone: HashMap<(Shape, Option<&str>), Vec<&str>> = HashMap::new();
    for (id, shape) in before.iter().filter(|(id, _)| !after.contains_key(*id)) {
        gone.entry((*shape, arn_name(id))).or_default().push(id);
    }
    let swapped: HashMap<&str, &str> = swaps
        .iter()
        .filter(|(old, _)| !after.contains_key(old))
        .map(|(old, new)| (*new, *old))
        .collect();

    let rows = given.iter().filter_map(|Given { used, value, .. }| {
        let arrived = after.get(value).filter(|_| !before.contains_key(value));
        let only_candidate = arrived
            .and_then(|shape| gone.get(&(*shape, arn_name(value))))
            .filter(|ids| ids.len() == 1);
        let old = swapped
            .get(value)
            .or(only_candidate.and_then(|ids| ids.first()));
        (old.is_some() || arrived.is_some()).then(|| Replacement {
            lookup: used.query.to_string(),
            old: old.map(|old| (*old).to_owned()),
            new: (*value).to_owned(),
        })
    });
    rows.collect::<BTreeSet<_>>().into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lookup::{Answer, Function, Query};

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
            let (cause, _) = explain(
                Some(&old.replace('@', GROUP)),
                &new.replace('@', GROUP),
                &uses,
                &dead,
            );
            assert_eq!(cause, expected, "{old} → {new}");
        }
    }
}
