//! Takes a file's change apart into the things that a person can say no to, one by one.
//!
//! Each looked-up value that takes the place of an old one is a part. Everything else that happens to the
//! file, such as a template edit, a list that grows, its creation or its removal, is one more: its edit.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::catalog::Shape;
use crate::plan::{Change, FilePlan, Replacement};

/// A short digest by which a part is recognised when it comes up again.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(String);

impl Key {
    pub fn of(text: &str) -> Self {
        Self(text::sha256_hex(text)[..8].to_owned())
    }
}

/// Keys as the hidden comment stores them: one text, with spaces between.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Keys(String);

impl Keys {
    pub fn iter(&self) -> impl Iterator<Item = Key> {
        self.0.split_whitespace().map(|key| Key(key.to_owned()))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl FromIterator<Key> for Keys {
    fn from_iter<I: IntoIterator<Item = Key>>(keys: I) -> Self {
        let words: Vec<String> = keys.into_iter().map(|key| key.0).collect();
        Self(words.join(" "))
    }
}

/// One lookup's new value.
pub(super) struct Value<'a> {
    pub replacement: &'a Replacement,
    /// Stands for the lookup, the value and the resource, so that port 80 of a new target group is a new part.
    pub key: Key,
    /// Stands for the resource alone, which is all that arnsync 0.1 recorded.
    pub resource_key: Key,
}

/// Lists the values that a change brings in.
pub(super) fn values<'a>(file: &FilePlan, change: &'a Change) -> Vec<Value<'a>> {
    let mut resources = HashMap::new();
    for used in &file.uses {
        let Ok(answer) = &used.outcome else { continue };
        for (value, id) in answer.values.iter().zip(&answer.ids) {
            resources.insert((used.query.to_string(), value), id);
        }
    }
    let value = |replacement: &'a Replacement| {
        let Replacement { lookup, new, .. } = replacement;
        let resource = resources
            .get(&(lookup.clone(), new))
            .copied()
            .unwrap_or(new);
        Value {
            replacement,
            key: Key::of(&format!("{lookup}\n{new}\n{resource}")),
            resource_key: Key::of(resource),
        }
    };
    change.replacements.iter().map(value).collect()
}

/// Returns the key of a change's edit, or `None` if it only swaps values.
///
/// The key comes from the words that the edit adds and removes, so other changes to the file keep it.
pub(super) fn edit_key(file: &FilePlan, change: &Change) -> Option<Key> {
    static WORD: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(r"\w+|\S").ok());
    let Some(wanted) = &change.text else {
        return Some(Key::of(&format!("remove {}", file.path)));
    };
    let committed = file.committed.as_deref().unwrap_or_default();
    let swaps_back = change
        .replacements
        .iter()
        .filter_map(|value| Some((&*value.new, value.old.as_deref()?)));
    let restored = swap(wanted, committed, swaps_back);
    let edited = restored.as_ref().unwrap_or(wanted);
    if Some(edited) == file.committed.as_ref() {
        return None;
    }
    let mut balance: BTreeMap<&str, isize> = BTreeMap::new();
    for (text, step) in [(committed, -1), (edited, 1)] {
        for word in WORD.iter().flat_map(|word| word.find_iter(text)) {
            *balance.entry(word.as_str()).or_default() += step;
        }
    }
    let words = balance.iter().filter(|(_, count)| **count != 0);
    let words: Vec<String> = words
        .map(|(word, count)| format!("{count} {word}"))
        .collect();
    Some(Key::of(&format!(
        "edit {}\n{}",
        file.path,
        words.join("\n")
    )))
}

/// Replaces values, each pair's first by its second, in the lines of `text` that `other` does not have.
///
/// An id is replaced wherever it stands in those lines. Any other value, such as a port, could be there by
/// chance, so it is replaced only where that gives a line of `other`. Returns `None` unless every pair
/// could be applied.
pub(super) fn swap<'a>(
    text: &str,
    other: &str,
    pairs: impl Iterator<Item = (&'a str, &'a str)>,
) -> Option<String> {
    let mut targets = HashMap::new();
    for (from, to) in pairs {
        if targets
            .insert(from, to)
            .is_some_and(|earlier| earlier != to)
        {
            return None;
        }
    }
    if targets.is_empty() {
        return Some(text.to_owned());
    }
    let pattern = whole_values(targets.keys().copied())?;
    let other_lines: HashSet<&str> = other.split_inclusive('\n').collect();
    let mut applied = HashSet::new();
    let mut result = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let found: Vec<&str> = pattern
            .find_iter(line)
            .map(|found| found.as_str())
            .collect();
        let swapped = pattern.replace_all(line, |found: &regex::Captures| {
            targets.get(&found[0]).copied().unwrap_or_default()
        });
        let only_ids = found.iter().all(|value| Shape::of(value).is_some());
        if !other_lines.contains(line) && (only_ids || other_lines.contains(&*swapped)) {
            applied.extend(found);
            result += &swapped;
        } else {
            result += line;
        }
    }
    (applied.len() == targets.len()).then_some(result)
}

/// A pattern that matches any of the values, but not inside a longer word.
fn whole_values<'a>(values: impl Iterator<Item = &'a str>) -> Option<Regex> {
    let mut values: Vec<&str> = values.collect();
    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
    let values: Vec<String> = values.into_iter().map(regex::escape).collect();
    Regex::new(&format!(
        r"(?-u:\b{{start-half}})(?:{})(?-u:\b{{end-half}})",
        values.join("|")
    ))
    .ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_swapped_only_where_it_is_certain() {
        let old = "group: sg-0000000a\nport: 80\nother: 8080\nprobe: 1\n";
        let new = "renamed: sg-0000000b\nport: 8080\nother: 8080\nprobe: 8080\n";
        let back = [("sg-0000000b", "sg-0000000a"), ("8080", "80")];
        assert_eq!(
            swap(new, old, back.into_iter()).unwrap(),
            "renamed: sg-0000000a\nport: 80\nother: 8080\nprobe: 8080\n"
        );
        assert_eq!(
            swap("to: 8080\n", "port: 80\n", [("8080", "80")].into_iter()),
            None
        );
        assert_eq!(
            swap("a: 1\n", "a: 2\n", [("1", "2"), ("1", "3")].into_iter()),
            None
        );
    }
}
