//! Remembers what people have said no to, and keeps it out of later pull requests.
//!
//! Closing a pull request declines each of its parts (see `parts.rs`). Every later pull request carries the
//! list on in its hidden comment, so the newest one is all that has to be read.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::parts::{self, Key, Keys, Value};
use super::pull::{Pull, PullState};
use super::record::Record;
use crate::base::names::PullNumber;
use crate::base::repo_path::RepoPath;
use crate::plan::{Change, FilePlan, Plan, Replacement};

/// How many keys each of the hidden comment's two lists has room for.
const MAX_KEYS: usize = 1000;
/// How many declined pull requests are remembered.
const MAX_PULLS: usize = 100;

/// The parts that people have declined, each with the pull request that they closed.
#[derive(Default)]
pub struct Declines(HashMap<Key, PullNumber>);

/// A declined part that a plan wanted again.
pub struct DeclinedPart {
    pub pull: PullNumber,
    pub path: RepoPath,
    /// `None` for the file's edit.
    pub value: Option<Replacement>,
}

/// What the declines did to a plan.
#[derive(Default)]
pub struct Omissions {
    pub left_out: Vec<DeclinedPart>,
    /// Parts that stay in, because they cannot be told apart from something new in their file.
    pub inseparable: Vec<DeclinedPart>,
}

impl Declines {
    /// Reads the declines that a pull request carries on from earlier ones.
    pub fn carried_by(record: &Record) -> Self {
        let keys = record.declined.iter();
        let keys = keys.flat_map(|(pull, keys)| keys.iter().map(|key| (key, *pull)));
        Self(keys.collect())
    }

    /// Adds the parts of a pull request that a person closed.
    pub fn add(&mut self, pull: PullNumber, record: &Record) {
        // arnsync 0.1 recorded no parts, only the ids.
        let keys = if record.parts.is_empty() {
            &record.values
        } else {
            &record.parts
        };
        self.0.extend(keys.iter().map(|key| (key, pull)));
    }

    /// Returns the newest declines, as many as the hidden comment has room for.
    pub fn to_carry_on(&self) -> BTreeMap<PullNumber, Keys> {
        let sorted: BTreeSet<(PullNumber, &Key)> =
            self.0.iter().map(|(key, pull)| (*pull, key)).collect();
        let mut by_pull: BTreeMap<PullNumber, Vec<Key>> = BTreeMap::new();
        for (pull, key) in sorted.into_iter().rev().take(MAX_KEYS) {
            by_pull.entry(pull).or_default().push(key.clone());
        }
        let newest = by_pull.into_iter().rev().take(MAX_PULLS);
        newest
            .map(|(pull, keys)| (pull, keys.into_iter().collect()))
            .collect()
    }

    /// Takes the declined parts out of a plan, and adds them to `omissions`.
    pub fn apply(&self, plan: &mut Plan, omissions: &mut Omissions) {
        omissions.inseparable.clear();
        if self.0.is_empty() {
            return;
        }
        for file in &mut plan.files {
            let Some(change) = file.proposed() else {
                continue;
            };
            let declined = self.parts_of(file, change);
            if declined.is_empty() {
                continue;
            }
            match remainder(file, change, &declined) {
                Remainder::Inseparable => {
                    omissions.inseparable.extend(declined);
                    continue;
                }
                Remainder::Nothing => file.change = None,
                Remainder::Text(text) => {
                    if let Some(change) = &mut file.change {
                        keep_only(change, text, &declined);
                    }
                }
            }
            omissions.left_out.extend(declined);
        }
    }

    fn declined_in(&self, value: &Value) -> Option<PullNumber> {
        self.0
            .get(&value.key)
            .or(self.0.get(&value.resource_key))
            .copied()
    }

    /// Finds the declined parts of one file's change.
    fn parts_of(&self, file: &FilePlan, change: &Change) -> Vec<DeclinedPart> {
        let part = |pull, value| DeclinedPart {
            pull,
            path: file.path.clone(),
            value,
        };
        let edit = parts::edit_key(file, change).and_then(|key| self.0.get(&key));
        let values = parts::values(file, change);
        let values = values.iter().filter_map(|value| {
            Some(part(
                self.declined_in(value)?,
                Some(value.replacement.clone()),
            ))
        });
        values.chain(edit.map(|pull| part(*pull, None))).collect()
    }
}

/// What is left of a file's change without its declined parts.
enum Remainder {
    Nothing,
    Text(String),
    Inseparable,
}

fn remainder(file: &FilePlan, change: &Change, declined: &[DeclinedPart]) -> Remainder {
    let edit_is_declined = declined.iter().any(|part| part.value.is_none());
    let (Some(committed), Some(wanted)) = (&file.committed, &change.text) else {
        // A file is added or removed whole.
        return if edit_is_declined {
            Remainder::Nothing
        } else {
            Remainder::Inseparable
        };
    };
    let declined_values: BTreeSet<&Replacement> =
        declined.iter().flat_map(|part| &part.value).collect();
    let (refused, fresh): (Vec<&Replacement>, Vec<&Replacement>) = change
        .replacements
        .iter()
        .partition(|value| declined_values.contains(value));
    // A swap goes by the value's text, so it cannot treat two lookups with one value differently.
    let fresh_texts: HashSet<&String> = fresh
        .iter()
        .flat_map(|value| value.old.iter().chain([&value.new]))
        .collect();
    let mut declined_texts = refused
        .iter()
        .flat_map(|value| value.old.iter().chain([&value.new]));
    if declined_texts.any(|text| fresh_texts.contains(text)) {
        return Remainder::Inseparable;
    }

    let text = if edit_is_declined {
        let forward = fresh
            .iter()
            .filter_map(|value| Some((value.old.as_deref()?, &*value.new)));
        parts::swap(committed, wanted, forward)
    } else {
        let back: Option<Vec<(&str, &str)>> = refused
            .iter()
            .map(|value| Some((&*value.new, value.old.as_deref()?)))
            .collect();
        back.and_then(|back| parts::swap(wanted, committed, back.into_iter()))
    };
    match text {
        None => Remainder::Inseparable,
        Some(text) if text == *committed => Remainder::Nothing,
        Some(text) => Remainder::Text(text),
    }
}

/// Gives a change its remaining text, and drops what describes the declined parts.
fn keep_only(change: &mut Change, text: String, declined: &[DeclinedPart]) {
    let declined_values: BTreeSet<&Replacement> =
        declined.iter().flat_map(|part| &part.value).collect();
    change.text = Some(text);
    change
        .replacements
        .retain(|value| !declined_values.contains(value));
    if declined.iter().any(|part| part.value.is_none()) {
        change.replacements.retain(|value| value.old.is_some());
        change.dropped.clear();
        change.undone.clear();
    }
}

/// Lists the keys of a plan's parts, for its pull request's hidden comment.
pub fn part_keys(plan: &Plan) -> Keys {
    let mut keys = BTreeSet::new();
    for (file, change) in plan.proposed() {
        keys.extend(parts::edit_key(file, change));
        keys.extend(
            parts::values(file, change)
                .into_iter()
                .map(|value| value.key),
        );
        if keys.len() >= MAX_KEYS {
            break;
        }
    }
    keys.into_iter().take(MAX_KEYS).collect()
}

/// Finds a merged pull request that made a part of this plan before, which must have been undone since.
pub fn reverted_pull(plan: &Plan, earlier: &[Pull]) -> Option<PullNumber> {
    let merged = earlier
        .iter()
        .filter(|pull| pull.state == PullState::Merged);
    let merged: Vec<(&Pull, HashSet<Key>)> = merged
        .filter_map(|pull| {
            let record = pull.record.as_ref()?;
            Some((
                pull,
                record.parts.iter().chain(record.values.iter()).collect(),
            ))
        })
        .collect();
    if merged.is_empty() {
        return None;
    }
    plan.proposed().take(MAX_KEYS).find_map(|(file, change)| {
        let swaps = parts::values(file, change)
            .into_iter()
            .filter(|value| value.replacement.old.is_some());
        let mut keys: Vec<Key> = swaps
            .flat_map(|value| [value.key, value.resource_key])
            .collect();
        if keys.is_empty() {
            keys.extend(parts::edit_key(file, change));
        }
        // The same value in another file is no revert.
        let path = super::markdown::code(file.path.as_str());
        let (pull, _) = merged.iter().find(|(pull, made)| {
            keys.iter().any(|key| made.contains(key)) && pull.body.contains(&path)
        })?;
        Some(pull.number)
    })
}
