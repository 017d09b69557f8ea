//! Decides which answer belongs to which of the ids that one marker covers.

use super::error::MarkerError;
use crate::base::arn::Arn;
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
    fn name(value: &str) -> Option<&str> {
        Arn::parse(value)?.name()
    }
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

/// Refuses a pairing that contradicts the order of the lookups. `placed` holds the answers in the order in
/// which they would stand in the text.
///
/// A name ties a lookup to its id wherever that stands. A tag does not: it can move from one resource to
/// another, as when a canary is promoted. Then the id that is still among the answers stands in the place of
/// another lookup, and nothing tells whether it should stay there.
pub(super) fn check_order(written: &[Resolved], placed: &[Resolved]) -> Result<(), MarkerError> {
    let can_move = |answer: &&Resolved| answer.used.query.name.is_none();
    let mut pairs = written
        .iter()
        .filter(can_move)
        .zip(placed.iter().filter(can_move));
    let Some((expected, found)) = pairs.find(|(expected, found)| expected.value != found.value)
    else {
        return Ok(());
    };
    Err(MarkerError::new(
        format!(
            "cannot tell which id belongs to which lookup: `{}` comes first in the marker, but its \
             answer, {}, would stand after that of `{}`",
            expected.used.query, expected.value, found.used.query
        ),
        "put the ids in the order of the lookups; a template ties each lookup to its place for good",
    ))
}
