//! Tells which places of dead ids a change repairs.

use std::collections::HashSet;

use super::model::Plan;
use crate::catalog;
use crate::watch::IdRow;

impl Plan {
    /// The places that would still hold a dead id after the proposed change.
    pub fn unrepaired(&self) -> Vec<&IdRow> {
        let all_dead: HashSet<&str> = self.dead_places.iter().map(|row| row.id.as_str()).collect();
        let mut unrepaired = Vec::new();
        for places in self.dead_places.chunk_by(|a, b| a.file == b.file) {
            let file = self.file(places[0].file.as_str());
            let texts = file.and_then(|file| {
                let new = file.proposed()?.text.as_deref().unwrap_or_default();
                Some((file.committed.as_deref()?, new))
            });
            match texts {
                Some((old, new)) => {
                    let stays_dead = stays_dead(old, new, &all_dead);
                    unrepaired.extend(places.iter().filter(|place| stays_dead(place)));
                }
                None => unrepaired.extend(places),
            }
        }
        unrepaired
    }
}

/// Makes the test of whether a place in `old` is still broken in `new`: its line stays, a changed line
/// still has its id, or the change brings in another id that is known to be dead.
fn stays_dead<'a>(
    old: &'a str,
    new: &'a str,
    all_dead: &HashSet<&str>,
) -> impl Fn(&IdRow) -> bool + use<'a> {
    let old_lines: Vec<&str> = old.lines().collect();
    let new_lines: HashSet<&str> = new.lines().collect();
    let known: HashSet<&str> = old_lines.iter().copied().collect();
    // An id may be written with escapes, and has no backslash of its own.
    let added = new.lines().filter(|line| !known.contains(line));
    let added = added
        .collect::<Vec<_>>()
        .join("\n")
        .replace("\\/", "/")
        .replace("\\:", ":");
    let added = catalog::scan(&added).into_iter().map(|found| found.text);
    let added: HashSet<String> = added
        .filter(|id| all_dead.contains(id))
        .map(str::to_owned)
        .collect();
    let held: HashSet<&str> = catalog::scan(old)
        .into_iter()
        .map(|found| found.text)
        .collect();
    let brings_in_another = added.iter().any(|id| !held.contains(id.as_str()));
    move |place| {
        let line = old_lines.get(place.line.saturating_sub(1));
        line.is_none_or(|line| new_lines.contains(line))
            || added.contains(&place.id)
            || brings_in_another
    }
}
