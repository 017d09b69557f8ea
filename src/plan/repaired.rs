//! Tells which places of dead ids a change repairs.

use std::collections::HashSet;

use super::model::Plan;
use crate::catalog;
use crate::watch::IdRow;
use crate::workspace::Unescaped;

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
    let added = new.lines().filter(|line| !known.contains(line));
    let mut added = ids_in(&added.collect::<Vec<_>>().join("\n"));
    added.retain(|id| all_dead.contains(id.as_str()));
    let brings_in_another = !added.is_subset(&ids_in(old));
    move |place| {
        let line = old_lines.get(place.line.saturating_sub(1));
        line.is_none_or(|line| new_lines.contains(line))
            || added.contains(&place.id)
            || brings_in_another
    }
}

fn ids_in(text: &str) -> HashSet<String> {
    let unescaped = Unescaped::of(text);
    let found = catalog::scan(&unescaped.text).into_iter();
    found.map(|found| found.text.to_owned()).collect()
}
