//! One attempt at a file's text, with the answers that are at hand.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::model::{Dropped, Replacement};
use super::targets::Saved;
use crate::base::diagnostic::Diagnostic;
use crate::catalog;
use crate::lookup::{Gaps, Inventory, Liveness, Miss, Need, Read, Use};
use crate::marker::Marked;

/// What a target should hold, as far as the inventory tells.
#[derive(Debug, Default)]
pub(super) struct Draft {
    pub wanted: Wanted,
    pub uses: Vec<Use>,
    pub errors: Vec<Diagnostic>,
    /// What a template gave while some lookup had no answer. It holds placeholders, and is never written.
    pub with_placeholders: Option<String>,
    /// Markers know what they changed. For an output it has to be read from the difference.
    pub edits: Option<Edits>,
}

/// What is to happen to the file.
#[derive(Debug, Default)]
pub(super) enum Wanted {
    #[default]
    Untouched,
    Removed,
    Text {
        text: String,
        executable: bool,
    },
}

/// What a change does to the values of lookups.
#[derive(Debug, Default)]
pub(super) struct Edits {
    pub replacements: Vec<Replacement>,
    pub dropped: Vec<Dropped>,
}

impl Edits {
    /// The value that takes the place of each old one.
    pub fn successors(&self) -> HashMap<&str, &str> {
        let replacements = self.replacements.iter();
        replacements
            .filter_map(|replacement| Some((replacement.old.as_deref()?, replacement.new.as_str())))
            .collect()
    }
}

impl Draft {
    pub fn failure(error: Diagnostic) -> Self {
        Self {
            errors: vec![error],
            ..Self::default()
        }
    }

    pub fn removal() -> Self {
        Self {
            wanted: Wanted::Removed,
            ..Self::default()
        }
    }

    /// Brings a file's markers up to date. Each stands on its own, so there may be both new text and misses.
    pub fn of_markers(marked: &Marked, saved: &Saved, inventory: &Inventory) -> Self {
        let update = marked.update(inventory);
        let mut replacements = BTreeSet::new();
        let mut dropped = BTreeSet::new();
        for swap in update.swaps {
            let lookup = swap.query.to_string();
            match (swap.old, swap.new) {
                (old, Some(new)) => replacements.insert(Replacement { lookup, old, new }),
                (Some(id), None) => dropped.insert(Dropped { lookup, id }),
                (None, None) => continue,
            };
        }
        let executable = saved.is_executable;
        Self {
            wanted: update
                .text
                .map_or(Wanted::Untouched, |text| Wanted::Text { text, executable }),
            uses: update.uses,
            errors: update.errors,
            with_placeholders: None,
            edits: Some(Edits {
                replacements: replacements.into_iter().collect(),
                dropped: dropped.into_iter().collect(),
            }),
        }
    }

    /// Whether none of its lookups waits for a read.
    pub fn is_complete(&self) -> bool {
        self.unread().next().is_none()
    }

    /// Adds the reads that it still needs, and those that must be repeated before it is believed.
    ///
    /// One list may be incomplete or stale. So no lookup is said to have no match, no id is said to be dead,
    /// and no id leaves a file, on the word of a single read.
    pub fn add_gaps(&self, saved: &Saved, inventory: &Inventory, gaps: &mut Gaps) {
        gaps.unread.extend(self.unread().cloned());
        for id in &saved.ids {
            match inventory.liveness(id.shape, &id.text) {
                Liveness::Unread(need) if id.is_worth_reading(&need, inventory) => {
                    gaps.unread.insert(need);
                }
                Liveness::Dead => {
                    let reads = inventory.reads_for(id.shape, &id.text).into_iter();
                    gaps.doubted
                        .extend(reads.filter(|need| *inventory.state(need) == Read::Done));
                }
                _ => {}
            }
        }
        let loses_a_value = self.may_lose_a_value(saved);
        for used in &self.uses {
            let doubted = match used.outcome {
                Ok(_) => loses_a_value,
                Err(Miss::NoMatch { .. }) => true,
                Err(_) => false,
            };
            if doubted {
                gaps.doubted.extend(inventory.needs(&used.query));
            }
        }
    }

    /// Whether the change takes an id out of the file, or may shorten a list.
    fn may_lose_a_value(&self, saved: &Saved) -> bool {
        let text = match &self.wanted {
            Wanted::Text { text, .. } if saved.committed.is_some() => text,
            Wanted::Removed => return true,
            _ => return false,
        };
        let kept: HashSet<&str> = catalog::tokens(text).map(|token| token.text).collect();
        self.uses.iter().any(|used| used.query.function.plural)
            || saved.ids.iter().any(|id| !kept.contains(id.text.as_str()))
    }

    fn unread(&self) -> impl Iterator<Item = &Need> {
        self.uses.iter().flat_map(|used| match &used.outcome {
            Err(Miss::Unread(needs)) => needs.as_slice(),
            _ => &[],
        })
    }
}
