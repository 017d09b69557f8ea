//! Where a file's comments, values and lists stand, whatever its format.

use std::ops::Range;

use super::error::MarkerError;
use super::quoting::Quoting;
use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::catalog::{self, Token};

/// The syntax that a file is scanned with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Yaml,
    Hcl,
    /// Any other file, read line by line.
    Lines,
}

impl Format {
    pub fn of(path: &RepoPath) -> Self {
        match path.extension() {
            "yaml" | "yml" => Self::Yaml,
            "tfvars" | "tf" | "hcl" => Self::Hcl,
            _ => Self::Lines,
        }
    }
}

/// A file's text, and where its comments, values and lists stand.
///
/// All offsets count bytes of the text as it was saved, and all lists are in the order of the text.
#[derive(Debug)]
pub struct Document {
    pub(super) path: RepoPath,
    pub(super) text: String,
    pub(super) format: Format,
    line_starts: Vec<usize>,
    pub(super) comments: Vec<Range<usize>>,
    /// The scalars that are values. Keys are left out.
    pub(super) scalars: Vec<Scalar>,
    pub(super) lists: Vec<List>,
}

/// A single value, and how it is written.
#[derive(Debug)]
pub(super) struct Scalar {
    /// Where its key starts, or else the scalar itself or its block's header.
    pub head: usize,
    /// With its quotes; for a block, the content alone.
    pub range: Range<usize>,
    pub value: String,
    pub quoting: Quoting,
    pub is_item: bool,
}

/// A list in the syntax of the file itself.
#[derive(Debug)]
pub(super) struct List {
    /// Where its key starts, or else its bracket.
    pub head: usize,
    pub range: Range<usize>,
    pub bracketed: bool,
    /// Its items among the scalars, unless one of them is something else.
    pub items: Option<Range<usize>>,
}

/// The text that a marker looks after.
#[derive(Debug)]
pub(super) struct Cover {
    pub line: usize,
    pub range: Range<usize>,
    pub scalars: Range<usize>,
    /// The list that a plural owns.
    pub list: Option<usize>,
}

/// How far a marker reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Extent {
    /// Its line, with every value that starts or ends on it.
    Line,
    /// Also the list of that line's key, as for a plural lookup.
    LineAndList,
}

/// Where a new marker goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Place {
    EndOf(usize),
    Above(usize),
}

impl Place {
    /// The line that the marker covers.
    pub fn line(self) -> usize {
        let (Self::EndOf(line) | Self::Above(line)) = self;
        line
    }
}

impl Document {
    /// A document that knows its lines, but has not been scanned for comments and values yet.
    pub(super) fn unscanned(path: &RepoPath, text: String) -> Self {
        let first = text.len() - text::without_bom(&text).len();
        let others = text.match_indices('\n').map(|(at, _)| at + 1);
        Self {
            path: path.clone(),
            format: Format::of(path),
            line_starts: [first].into_iter().chain(others).collect(),
            text,
            comments: Vec::new(),
            scalars: Vec::new(),
            lists: Vec::new(),
        }
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// The line that holds this offset, counted from 1.
    pub fn line_of(&self, offset: usize) -> usize {
        self.line_starts
            .partition_point(|start| *start <= offset)
            .max(1)
    }

    pub(super) fn line_count(&self) -> usize {
        self.line_starts.len()
    }

    /// The bytes of a line, without its line end. A line past the last is empty.
    pub(super) fn line(&self, line: usize) -> Range<usize> {
        let start = self
            .line_starts
            .get(line - 1)
            .copied()
            .unwrap_or(self.text.len());
        let end = self
            .line_starts
            .get(line)
            .map_or(self.text.len(), |next| next - 1);
        start..end - usize::from(self.text[start..end].ends_with('\r'))
    }

    /// The bytes of the line that holds this offset.
    pub(super) fn line_at(&self, offset: usize) -> Range<usize> {
        self.line(self.line_of(offset))
    }

    /// The line break after that line, or after the one before if it has none.
    pub(super) fn line_break(&self, line: usize) -> &'static str {
        let ended = line.min(self.line_count() - 1).max(1);
        if self.text[self.line(ended).end..].starts_with('\r') {
            "\r\n"
        } else {
            "\n"
        }
    }

    /// Whether only white space stands before this offset on its line.
    pub(super) fn starts_line(&self, offset: usize) -> bool {
        let before = self.text.get(self.line_at(offset).start..offset);
        before.is_none_or(|before| before.trim_end().is_empty())
    }

    pub fn in_comment(&self, offset: usize) -> bool {
        text::is_within(&self.comments, offset)
    }

    /// The comment that ends this line, and the one that stands alone above it.
    pub fn remarks(&self, line: usize) -> impl Iterator<Item = &str> {
        let on = |line: usize| {
            let end = self.line(line).end;
            let row = self
                .comments
                .binary_search_by_key(&end, |comment| comment.end);
            row.ok().map(|row| self.comments[row].clone())
        };
        let above = (line > 1).then(|| on(line - 1)).flatten();
        let above = above.filter(|comment| self.starts_line(comment.start));
        on(line)
            .into_iter()
            .chain(above)
            .map(|comment| &self.text[comment])
    }

    /// The shaped tokens outside comments.
    pub fn tokens(&self) -> impl Iterator<Item = Token<'_>> {
        self.tokens_in(0..self.text.len())
    }

    pub(super) fn tokens_in(&self, range: Range<usize>) -> impl Iterator<Item = Token<'_>> {
        let shift = range.start;
        catalog::tokens(&self.text[range])
            .map(move |token| Token {
                range: token.range.start + shift..token.range.end + shift,
                ..token
            })
            .filter(|token| !self.in_comment(token.range.start))
    }

    /// The text that a marker for this line looks after.
    pub(super) fn cover(&self, line: usize, extent: Extent) -> Cover {
        let mut range = self.line(line);
        let ahead = self
            .lists
            .partition_point(|list| list.range.start < range.start);
        let mut owned = (ahead..self.lists.len())
            .take_while(|row| extent == Extent::LineAndList && self.lists[*row].head < range.end)
            .filter(|row| self.lists[*row].bracketed || self.lists[*row].head >= range.start);
        let list = owned.next().filter(|_| owned.next().is_none());
        if let Some(list) = list {
            range.end = range.end.max(self.lists[list].range.end);
        }
        let first = self
            .scalars
            .partition_point(|scalar| scalar.range.end <= range.start);
        let count = self.scalars[first..].partition_point(|scalar| scalar.head < range.end);
        let scalars = first..first + count;
        for scalar in &self.scalars[scalars.clone()] {
            range = range.start.min(scalar.range.start)..range.end.max(scalar.range.end);
        }
        Cover {
            line,
            range,
            scalars,
            list,
        }
    }

    /// The value that holds this offset.
    pub(super) fn scalar_at(&self, offset: usize) -> Option<&Scalar> {
        let row = self
            .scalars
            .partition_point(|scalar| scalar.range.end <= offset);
        self.scalars
            .get(row)
            .filter(|scalar| scalar.range.contains(&offset))
    }

    /// Where a comment would cover this offset and change no data, if there is such a place.
    pub fn place_for(&self, offset: usize) -> Option<Place> {
        let line = match (self.format, self.scalar_at(offset)) {
            (Format::Lines, _) => return None,
            (Format::Hcl, Some(scalar)) if scalar.quoting == Quoting::Block => {
                return Some(Place::Above(self.line_of(scalar.head)));
            }
            (_, Some(scalar)) if scalar.quoting == Quoting::Block => {
                self.header_of(scalar.range.start)
            }
            (_, Some(scalar)) => self.line_of(scalar.range.end),
            (_, None) => self.line_of(offset),
        };
        let end = self.line(line).end;
        let open = self.scalar_at(end).is_some() || self.in_comment(end);
        (!open).then_some(Place::EndOf(line))
    }

    /// The last line with any text before the one that holds this offset.
    pub(super) fn header_of(&self, content: usize) -> usize {
        let before = self.text[..self.line_at(content).start].trim_end();
        self.line_of(before.len())
    }

    /// The text with a comment in each place.
    pub fn with_comments(&self, comments: impl IntoIterator<Item = (Place, String)>) -> String {
        let edits = comments.into_iter().map(|(place, comment)| {
            let line = self.line(place.line());
            let text = &self.text[line.clone()];
            match place {
                Place::EndOf(_) if text.ends_with([' ', '\t']) => Edit::insert(line.end, comment),
                Place::EndOf(_) => Edit::insert(line.end, format!(" {comment}")),
                Place::Above(number) => {
                    let indent = &text[..text.len() - text.trim_start().len()];
                    Edit::insert(
                        line.start,
                        format!("{indent}{comment}{}", self.line_break(number)),
                    )
                }
            }
        });
        self.edited(edits.collect())
    }

    /// The text with these edits made. Insertions at one offset keep their order.
    pub(super) fn edited(&self, mut edits: Vec<Edit>) -> String {
        edits.sort_by_key(|edit| (edit.range.start, edit.range.end));
        let mut text = String::with_capacity(self.text.len());
        let mut done = 0;
        for edit in edits {
            text += &self.text[done..edit.range.start.max(done)];
            text += &edit.text;
            done = edit.range.end.max(done);
        }
        text + &self.text[done..]
    }

    /// Whether both hold the same data, their comments aside.
    pub fn same_data(&self, other: &Self) -> bool {
        let parse = |document: &Self| crate::base::yaml::parse("", &document.text).ok();
        match self.format {
            Format::Yaml => parse(self)
                .zip(parse(other))
                .is_some_and(|(own, others)| crate::base::yaml::same_data(&own, &others)),
            _ => self.values().eq(other.values()),
        }
    }

    fn values(&self) -> impl Iterator<Item = &str> {
        self.scalars.iter().map(|scalar| scalar.value.as_str())
    }

    /// Places an error at an offset, and quotes its line.
    pub(super) fn error(&self, offset: usize, error: MarkerError) -> Diagnostic {
        let line = self.line_of(offset);
        let range = self.line_at(offset);
        let before = self.text.get(range.start..offset).unwrap_or_default();
        Diagnostic::new(&self.path, error.message)
            .help(error.help)
            .line(line)
            .column(before.chars().count() + 1)
            .quoting(Some(&self.text[range]))
    }
}

/// New text for a range of a document.
#[derive(Debug)]
pub(super) struct Edit {
    pub range: Range<usize>,
    pub text: String,
}

impl Edit {
    pub fn insert(at: usize, text: String) -> Self {
        Self {
            range: at..at,
            text,
        }
    }

    pub fn delete(range: Range<usize>) -> Self {
        Self {
            range,
            text: String::new(),
        }
    }
}
