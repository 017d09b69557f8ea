//! Reads a document's markers, and works out which text each one covers.

use std::collections::BTreeMap;

use super::document::{Cover, Document, Extent};
use super::error::MarkerError;
use super::syntax::{self, Position};
use crate::base::diagnostic::Diagnostic;
use crate::catalog::Token;
use crate::lookup::Query;

/// Bounds the work that one line can ask for.
pub(super) const MAX_LOOKUPS_PER_LINE: usize = 500;

/// A file and its markers.
#[derive(Debug)]
pub struct Marked {
    pub document: Document,
    /// The usable markers, in order. No two cover the same text.
    pub(super) markers: Vec<Marker>,
    /// Markers that cannot be used, by the line that they were meant for.
    pub(super) errors: BTreeMap<usize, Vec<Diagnostic>>,
}

/// All the lookups that cover one line. They succeed or fail together.
#[derive(Debug)]
pub(super) struct Marker {
    pub lookups: Vec<Lookup>,
    pub cover: Cover,
}

/// One lookup of a marker.
#[derive(Debug)]
pub(super) struct Lookup {
    pub query: Query,
    /// Where its marker starts.
    pub offset: usize,
}

/// Lookups by the line that their marker covers.
type LookupsByLine = BTreeMap<usize, Vec<Lookup>>;

impl Marked {
    /// Reads the markers of a document. `expand` fills in the placeholders of an argument.
    pub fn read(document: Document, expand: &dyn Fn(&str) -> String) -> Self {
        let mut marked = Self {
            document,
            markers: Vec::new(),
            errors: BTreeMap::new(),
        };
        let mut by_line = marked.read_comments(expand);
        marked.reject_markers_in_values();
        marked.reject_lookalikes();
        marked.reject_crowded_lines(&by_line);
        by_line.retain(|line, _| !marked.errors.contains_key(line));
        marked.add_markers(by_line);
        marked
    }

    /// Parses every comment, from the last to the first, and records those that are mistaken.
    fn read_comments(&mut self, expand: &dyn Fn(&str) -> String) -> LookupsByLine {
        let document = &self.document;
        let mut by_line = LookupsByLine::new();
        // Markers that stand alone above one another share the line below the last.
        let mut below: Option<(usize, usize)> = None;
        for comment in document.comments.iter().rev() {
            let line = document.line_of(comment.start);
            let position = if document.starts_line(comment.start) {
                Position::OwnLine
            } else {
                Position::AfterValue
            };
            let found = syntax::parse(&document.text[comment.clone()], position, expand);
            if found.is_empty() {
                continue;
            }
            let target = match below {
                _ if position == Position::AfterValue => line,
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
                    Err(error) => {
                        let error = document.error(offset, error);
                        self.errors.entry(target).or_default().push(error);
                    }
                }
            }
        }
        by_line.values_mut().for_each(|lookups| lookups.reverse());
        by_line
    }

    fn reject_markers_in_values(&mut self) {
        let document = &self.document;
        for offset in syntax::starts(&document.text).filter(|at| !document.in_comment(*at)) {
            let error = MarkerError::new(
                "this marker is part of a value, not a comment",
                "move it to the line that opens the block, or put a space before its `#`",
            );
            self.errors
                .entry(document.line_of(offset))
                .or_insert_with(|| vec![document.error(offset, error)]);
        }
    }

    /// The odd character is the cause of any other error on its line, so only it is reported.
    fn reject_lookalikes(&mut self) {
        let document = &self.document;
        for (offset, error) in syntax::lookalikes(&document.text) {
            let line = document.line_of(offset);
            let alone = document.text[document.line(line).start..offset]
                .trim_start()
                .chars()
                .next()
                .is_none_or(|first| "#/".contains(first));
            let target = if alone { line + 1 } else { line };
            self.errors
                .insert(target, vec![document.error(offset, error)]);
        }
    }

    fn reject_crowded_lines(&mut self, by_line: &LookupsByLine) {
        for (line, lookups) in by_line {
            if let Some(last) = lookups
                .last()
                .filter(|_| lookups.len() > MAX_LOOKUPS_PER_LINE)
            {
                let message = format!("more than {MAX_LOOKUPS_PER_LINE} lookups cover one line");
                self.reject(
                    *line,
                    last.offset,
                    MarkerError::new(message, "use a template"),
                );
            }
        }
    }

    /// Gives each line's lookups the text that they cover. Markers whose texts overlap all fail.
    fn add_markers(&mut self, by_line: LookupsByLine) {
        let mut covered_until = 0;
        for (line, lookups) in by_line {
            let extent = if lookups.iter().any(|lookup| lookup.query.function.plural) {
                Extent::LineAndList
            } else {
                Extent::Line
            };
            let cover = self.document.cover(line, extent);
            let overlaps = cover.range.start < covered_until;
            covered_until = covered_until.max(cover.range.end);
            let marker = Marker { lookups, cover };
            if !overlaps {
                self.markers.push(marker);
                continue;
            }
            let earlier = self
                .markers
                .pop_if(|earlier| earlier.cover.range.end > marker.cover.range.start);
            for marker in earlier.into_iter().chain([marker]) {
                let error = MarkerError::new(
                    "another marker covers the same text",
                    "keep one: on the key, or on each item",
                );
                self.reject(marker.cover.line, marker.offset(), error);
            }
        }
    }

    fn reject(&mut self, line: usize, offset: usize, error: MarkerError) {
        let error = self.document.error(offset, error);
        self.errors.entry(line).or_default().push(error);
    }

    /// Whether the file has no marker, not even a mistaken one.
    pub fn is_empty(&self) -> bool {
        self.markers.is_empty() && self.errors.is_empty()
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
        self.errors.get(&line)?.first()
    }

    /// The lines for which a marker was meant that cannot be used.
    pub fn faulty_lines(&self) -> impl Iterator<Item = usize> {
        self.errors.keys().copied()
    }
}

impl Marker {
    /// Where its first comment starts.
    pub fn offset(&self) -> usize {
        self.lookups.first().map_or(0, |lookup| lookup.offset)
    }
}
