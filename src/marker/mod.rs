//! Markers: comments that tie an id in an ordinary file to a lookup. No I/O here.

mod answer;
mod document;
mod editor;
mod hcl;
mod lines;
mod list;
mod quoting;
mod syntax;
#[cfg(test)]
pub mod tests;
mod update;
mod yaml;

use std::collections::BTreeMap;

pub use answer::answer;
pub use document::{Document, Place};
pub use syntax::{mentioned, spell};

use crate::base::diagnostic::Diagnostic;
use crate::lookup::{Query, Token};
use document::Cover;

/// Of the files whose markers count without `path` naming them.
pub const EXTENSIONS: [&str; 3] = ["yaml", "yml", "tfvars"];

/// Bounds the work that one line can ask for.
const MAX_LOOKUPS: usize = 500;

/// A file and its markers.
#[derive(Debug)]
pub struct Marked {
    pub document: Document,
    /// In order; no two cover the same text.
    markers: Vec<Marker>,
    /// Markers that cannot be used, by the line that they were meant for.
    faults: BTreeMap<usize, Vec<Diagnostic>>,
}

/// All the lookups that cover one line. They succeed or fail together.
#[derive(Debug)]
struct Marker {
    lookups: Vec<Lookup>,
    cover: Cover,
}

#[derive(Debug)]
struct Lookup {
    query: Query,
    /// Where its marker starts.
    offset: usize,
}

impl Marked {
    /// `expand` fills in the placeholders of an argument.
    pub fn read(document: Document, expand: &dyn Fn(&str) -> String) -> Self {
        let mut by_line: BTreeMap<usize, Vec<Lookup>> = BTreeMap::new();
        let mut faults: BTreeMap<usize, Vec<Diagnostic>> = BTreeMap::new();
        // Markers that stand alone above one another share the line below the last.
        let mut below: Option<(usize, usize)> = None;
        for comment in document.comments.iter().rev() {
            let (line, alone) = (
                document.line_of(comment.start),
                document.starts_line(comment.start),
            );
            let found = syntax::parse(&document.text[comment.clone()], alone, expand);
            if found.is_empty() {
                continue;
            }
            let target = match below {
                _ if !alone => line,
                Some((next, target)) if next == line + 1 => target,
                _ => line + 1,
            };
            below = Some((line, target));
            for (at, queries) in found.into_iter().rev() {
                let offset = comment.start + at;
                match queries {
                    Ok(queries) => {
                        let lookups = queries.into_iter().map(|query| Lookup { query, offset });
                        by_line.entry(target).or_default().extend(lookups.rev());
                    }
                    Err(fault) => faults
                        .entry(target)
                        .or_default()
                        .push(document.error(offset, fault)),
                }
            }
        }
        for offset in syntax::starts(&document.text).filter(|at| !document.in_comment(*at)) {
            let fault = Fault::new(
                "this marker is part of a value, not a comment",
                "move it to the line that opens the block, or put a space before its `#`",
            );
            faults
                .entry(document.line_of(offset))
                .or_insert_with(|| vec![document.error(offset, fault)]);
        }
        for (line, lookups) in by_line
            .iter()
            .filter(|(_, lookups)| lookups.len() > MAX_LOOKUPS)
        {
            let fault = Fault::new(
                format!("more than {MAX_LOOKUPS} lookups cover one line"),
                "use a template",
            );
            faults
                .entry(*line)
                .or_default()
                .push(document.error(lookups[0].offset, fault));
        }

        by_line.retain(|line, _| !faults.contains_key(line));
        let mut markers: Vec<Marker> = Vec::new();
        let mut reach = 0;
        for (line, mut lookups) in by_line {
            lookups.reverse();
            let plural = lookups.iter().any(|lookup| lookup.query.function.plural);
            let cover = document.cover(line, plural);
            let overlaps = cover.range.start < reach;
            reach = reach.max(cover.range.end);
            let marker = Marker { lookups, cover };
            if !overlaps {
                markers.push(marker);
                continue;
            }
            let earlier =
                markers.pop_if(|earlier| earlier.cover.range.end > marker.cover.range.start);
            for marker in earlier.into_iter().chain([marker]) {
                let fault = Fault::new(
                    "another marker covers the same text",
                    "keep one: on the key, or on each item",
                );
                let error = document.error(marker.offset(), fault);
                faults.entry(marker.cover.line).or_default().push(error);
            }
        }
        Self {
            document,
            markers,
            faults,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.markers.is_empty() && self.faults.is_empty()
    }

    /// The lookups that look after a token of the document.
    pub fn lookups_of(&self, token: &Token) -> impl Iterator<Item = &Query> {
        let at = token.range.start;
        let row = self
            .markers
            .partition_point(|marker| marker.cover.range.end <= at);
        let marker = self
            .markers
            .get(row)
            .filter(|marker| marker.cover.range.contains(&at));
        let shape = Some(token.shape);
        marker
            .into_iter()
            .flat_map(|marker| &marker.lookups)
            .map(|lookup| &lookup.query)
            .filter(move |query| query.shape().is_none() || query.shape() == shape)
    }

    /// Why the marker that was meant for this line cannot be used.
    pub fn fault_on(&self, line: usize) -> Option<&Diagnostic> {
        self.faults.get(&line)?.first()
    }
}

impl Marker {
    fn offset(&self) -> usize {
        self.lookups.first().map_or(0, |lookup| lookup.offset)
    }
}

/// A cause and its fix, before it has a place.
#[derive(Debug)]
struct Fault {
    message: String,
    help: Option<String>,
}

impl Fault {
    fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: Some(help.into()),
        }
    }
}
