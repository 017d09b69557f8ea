//! What adoption reads from the links file, and adds to it.

use std::collections::{BTreeMap, HashSet};

use super::survey::{Action, Pasted};
use crate::base::diagnostic::Diagnostic;
use crate::lookup::Query;
use crate::plan::links::{self, Links};
use crate::workspace::IdIndex;

pub(super) fn lookups_by_id(links: &Links) -> BTreeMap<String, Vec<Query>> {
    let mut by_id: BTreeMap<String, Vec<Query>> = BTreeMap::new();
    for link in links.iter() {
        by_id
            .entry(link.id.clone())
            .or_default()
            .push(link.query.clone());
    }
    by_id
}

/// A warning for each link whose id no file holds.
pub(super) fn unused(links: &Links, index: &IdIndex) -> Vec<Diagnostic> {
    let in_use: HashSet<&str> = index
        .occurrences()
        .map(|(_, place)| place.id.as_str())
        .collect();
    let unused = links
        .iter()
        .filter(|link| !in_use.contains(link.id.as_str()));
    let warnings = unused.map(|link| {
        let warning = Diagnostic::new(&links.path, format!("no file uses {}", link.id));
        warning
            .line(link.line)
            .fix("remove this link, or correct its `id`")
    });
    warnings.collect()
}

/// The links file with one more link for each id that is to be linked, or `None` if there is no such id.
pub(super) fn add(links: &Links, rows: &[Pasted]) -> Result<Option<String>, Diagnostic> {
    let mut seen = HashSet::new();
    let added: Vec<(String, String)> = rows
        .iter()
        .filter(|row| row.action == Action::Link && seen.insert(&row.id))
        .filter_map(|row| Some((row.lookup.clone()?, row.id.clone())))
        .collect();
    if added.is_empty() {
        return Ok(None);
    }
    links::append(&links.path, links.text.as_deref(), &added).map(Some)
}
