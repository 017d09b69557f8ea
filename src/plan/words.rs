//! Compares two texts word by word, where an id counts as one word.

use std::collections::{HashMap, HashSet};

use super::format::filled_lines;
use crate::lookup;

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
        let old = split(old);
        let new = split(new);
        if old.len() != new.len() {
            return None;
        }
        let pairs = old.into_iter().zip(new);
        swaps.extend(pairs.filter(|(old, new)| old != new && seen.insert((*old, *new))));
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

/// The whole line in pieces: ids, words, and the single characters between them.
fn split(line: &str) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut done = 0;
    for token in lookup::tokens(line) {
        split_plain(&line[done..token.range.start], &mut pieces);
        pieces.push(token.text);
        done = token.range.end;
    }
    split_plain(&line[done..], &mut pieces);
    pieces
}

fn split_plain<'a>(mut rest: &'a str, pieces: &mut Vec<&'a str>) {
    while let Some(first) = rest.chars().next() {
        let end = rest
            .find(|c: char| !c.is_alphanumeric() && !"_-./".contains(c))
            .unwrap_or(rest.len());
        let (piece, after) = rest.split_at(end.max(first.len_utf8()));
        pieces.push(piece);
        rest = after;
    }
}
