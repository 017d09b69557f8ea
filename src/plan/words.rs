//! Compares two texts word by word, where an id counts as one word.

use std::collections::{HashMap, HashSet};

use super::format::filled_lines;
use crate::catalog;

const MAX_DIFF_LINES: usize = 500_000;

/// An old word, and the new one in its place.
pub(super) type Swap<'a> = (&'a str, &'a str);

/// Each different swap that turns `old` into `new`, if nothing else differs but blank lines.
pub(super) fn swaps<'a>(old: &'a str, new: &'a str) -> Option<Vec<Swap<'a>>> {
    if filled_lines(old).count() != filled_lines(new).count() {
        return None;
    }
    let mut swaps = Vec::new();
    let mut seen = HashSet::new();
    let lines = filled_lines(old).zip(filled_lines(new));
    for (old, new) in lines.filter(|(old, new)| old != new) {
        let mut new_words = split(new);
        for old in split(old) {
            let new = new_words.next()?;
            if old != new && seen.insert((old, new)) {
                swaps.push((old, new));
            }
        }
        if new_words.next().is_some() {
            return None;
        }
    }
    Some(swaps)
}

/// The text with each word that `successors` lists replaced, all at once.
pub(super) fn replace(text: &str, successors: &HashMap<&str, &str>) -> String {
    let words = text.split_inclusive('\n').flat_map(split);
    words
        .map(|word| successors.get(word).copied().unwrap_or(word))
        .collect()
}

/// The whole line in pieces: ids, words, and the single characters between them. They are given one at a
/// time, because a minified file is one line of millions.
fn split(line: &str) -> impl Iterator<Item = &str> {
    let mut ids = catalog::tokens(line).peekable();
    let mut done = 0;
    std::iter::from_fn(move || {
        let length = match ids.next_if(|id| id.range.start == done) {
            Some(id) => id.text.len(),
            None => {
                let plain = &line[done..ids.peek().map_or(line.len(), |id| id.range.start)];
                let first = plain.chars().next()?;
                let word = plain.find(|c: char| !c.is_alphanumeric() && !"_-./".contains(c));
                word.unwrap_or(plain.len()).max(first.len_utf8())
            }
        };
        done += length;
        Some(&line[done - length..done])
    })
}

/// Whether a text has too many lines to be compared line by line in bounded memory.
pub(super) fn is_too_long_to_diff(text: &str) -> bool {
    text.lines().nth(MAX_DIFF_LINES).is_some()
}
