//! Finds everything in a text that looks like an AWS id, whether a lookup can give it or not.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::lookup::{self, Shape, Token};

/// The first group holds near misses of the kinds that have a lookup.
static OTHERS: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x-u) \b(?:
        ( (?:vpc|subnet|sg)-[0-9a-f]{7,40}\b )
        | (?:ami|eipalloc|eni|fs|fsap|i|igw|lt|nat|pcx|pl|rtb|snap|tgw|vol|vpce)-(?:[0-9a-f]{17}|[0-9a-f]{8})\b
        | arn:aws[a-z-]*:[a-z0-9-]+:[a-z0-9-]*:[0-9]{12}:[\w+=.@:/*-]*[\w*]
    )";
    Regex::new(pattern).expect("the pattern is valid")
});

#[derive(Debug)]
pub(super) struct Found {
    pub text: String,
    pub range: Range<usize>,
    pub line: usize,
    pub look: Look,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Look {
    Shaped(Shape),
    Unsupported,
    Malformed,
}

impl Found {
    pub fn token(&self) -> Option<Token<'_>> {
        let Look::Shaped(shape) = self.look else {
            return None;
        };
        Some(Token {
            shape,
            text: &self.text,
            range: self.range.clone(),
        })
    }
}

/// In order. A `hash` is left out, since too much else looks like one.
pub(super) fn find(text: &str) -> Vec<Found> {
    let tokens = lookup::tokens(text).filter(|token| !token.shape.is_hash());
    let mut spots: Vec<(Range<usize>, Look)> = tokens
        .map(|token| (token.range, Look::Shaped(token.shape)))
        .collect();
    let is_free = |range: &Range<usize>| {
        let next = spots.partition_point(|(taken, _)| taken.end <= range.start);
        spots
            .get(next)
            .is_none_or(|(taken, _)| range.end <= taken.start)
            && !text[..range.start].ends_with('-')
    };
    let others = OTHERS.captures_iter(text).filter_map(|found| {
        let look = if found.get(1).is_some() {
            Look::Malformed
        } else {
            Look::Unsupported
        };
        Some((found.get(0)?.range(), look))
    });
    let others: Vec<_> = others.filter(|(range, _)| is_free(range)).collect();
    spots.extend(others);
    spots.sort_by_key(|(range, _)| range.start);

    let (mut line, mut counted) = (1, 0);
    let found = spots.into_iter().map(|(range, look)| {
        line += text[counted..range.start].matches('\n').count();
        counted = range.start;
        Found {
            text: text[range.clone()].to_owned(),
            range,
            line,
            look,
        }
    });
    found.collect()
}
