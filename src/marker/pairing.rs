//! Decides which answer belongs to which of the ids that one marker covers.

use super::error::MarkerError;
use crate::base::arn::Arn;
use crate::catalog::fold_case;
use crate::lookup::Use;

/// A value that a lookup gave.
#[derive(Clone, Copy)]
pub(super) struct Resolved<'a> {
    pub used: &'a Use,
    pub value: &'a str,
}

impl Resolved<'_> {
    pub fn is_plural(&self) -> bool {
        self.used.query.function.plural
    }
}

/// Moves each ARN to the place of the stale one with its name, so that two recreations cannot trade places.
pub(super) fn follow_names(stale: &[&str], fresh: &mut Vec<Resolved>) {
    if stale.len() != fresh.len() {
        return;
    }
    let mut successor = |old: &&str| {
        let name_of_old = name(old)?;
        let row = fresh
            .iter()
            .position(|resolved| name(resolved.value) == Some(name_of_old))?;
        Some(fresh.remove(row))
    };
    let successors: Vec<Option<Resolved>> = stale.iter().map(&mut successor).collect();
    let mut others = std::mem::take(fresh).into_iter();
    fresh.extend(
        successors
            .into_iter()
            .filter_map(|successor| successor.or_else(|| others.next())),
    );
}

/// Refuses a pairing that contradicts the order of the lookups. `placed` holds each committed id, in the
/// order of the text, with the answer that would stand there.
///
/// An answer may stand out of order only if the text shows that it belongs there: it is there already, or
/// the old ARN has its name. Even that proves nothing between lookups without a name, since a tag can move
/// from one resource to another, as when a canary is promoted.
pub(super) fn check_order(
    written: &[Resolved],
    placed: &[(&str, Resolved)],
) -> Result<(), MarkerError> {
    let belongs = |old: &str, answer: &Resolved| {
        fold_case(old) == fold_case(answer.value)
            || name(old).is_some_and(|old| name(answer.value) == Some(old))
    };
    let guessed = written
        .iter()
        .zip(placed)
        .find(|(expected, (old, found))| expected.value != found.value && !belongs(old, found))
        .map(|(expected, (_, found))| (expected, found));
    let can_move = |answer: &&Resolved| answer.used.query.name.is_none();
    let moved = written
        .iter()
        .filter(can_move)
        .zip(placed.iter().map(|(_, answer)| answer).filter(can_move))
        .find(|(expected, found)| expected.value != found.value);
    let Some((expected, found)) = guessed.or(moved) else {
        return Ok(());
    };
    Err(MarkerError::new(
        format!(
            "cannot tell which id belongs to which lookup: the answer of `{}`, {}, would take the place \
             that the marker's order gives to `{}`",
            found.used.query, found.value, expected.used.query
        ),
        "put the ids in the order of the lookups; a template ties each lookup to its place for good",
    ))
}

fn name(arn: &str) -> Option<&str> {
    Arn::parse(arn)?.name()
}
