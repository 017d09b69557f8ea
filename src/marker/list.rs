//! Grows and shrinks a list in the style that it is written in.

use std::collections::HashSet;
use std::ops::Range;

use super::document::{Document, Edit, Scalar};
use super::error::MarkerError;
use super::quoting::{Context, Quoting};
use crate::catalog::Token;

/// A piece of text that one value can take the place of.
#[derive(Clone, Debug)]
pub(super) struct Slot<'a> {
    pub range: Range<usize>,
    pub value: &'a str,
    pub quoting: Quoting,
}

impl<'a> From<&'a Scalar> for Slot<'a> {
    fn from(scalar: &'a Scalar) -> Self {
        Self {
            range: scalar.range.clone(),
            value: scalar
                .value
                .trim_end_matches(|c| c == '\n' && scalar.quoting == Quoting::Block),
            quoting: scalar.quoting,
        }
    }
}

/// How the values of a list stand in their file.
#[derive(Clone, Copy, Debug)]
pub(super) enum Layout {
    /// The items of a list of the file's own format.
    Items(Brackets),
    /// Ids inside one value: a comma list, or JSON or YAML nested in it.
    InsideLine(Brackets),
    /// The same in a block scalar or heredoc, where each id may have a line of its own.
    InsideBlock(Brackets),
}

/// Whether a list stands between `[` and `]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Brackets {
    Present,
    Absent,
}

/// The error for values whose number must change, but that stand in no list that can be resized.
pub(super) fn not_a_list(found: usize, wanted: usize) -> MarkerError {
    MarkerError::new(
        format!("this list has to go from {found} to {wanted} values, and it is not clear how"),
        "put the marker on the key of a plain list or of a comma-separated value, or edit the list by hand",
    )
}

/// The slots of these tokens, and their layout if they are all in one value that can grow.
pub(super) fn inside_value<'a>(
    document: &'a Document,
    tokens: &[&Token<'a>],
) -> (Vec<Slot<'a>>, Option<Layout>) {
    let mut slots: Vec<Slot> = tokens
        .iter()
        .map(|token| Slot {
            range: token.range.clone(),
            value: token.text,
            quoting: Quoting::Token(""),
        })
        .collect();
    let span = slots[0].range.start..slots[slots.len() - 1].range.end;
    let scalar = document.scalar_at(span.start).filter(|scalar| {
        let lone_item = scalar.is_item && scalar.value == slots[0].value;
        span.end <= scalar.range.end
            && !lone_item
            && scalar.quoting != Quoting::Plain(Context::Flow)
    });
    let Some(scalar) = scalar else {
        return (slots, None);
    };
    let own = scalar.quoting.quote_length();
    let around = |range: &Range<usize>| {
        let text = &document.text;
        (
            &text[scalar.range.start + own..range.start],
            &text[range.end..scalar.range.end - own],
        )
    };
    let quoted = |slot: &Slot| {
        let (before, after) = around(&slot.range);
        let quote = ["\\\"", "''", "\"", "'"]
            .into_iter()
            .find(|quote| before.ends_with(quote) && after.starts_with(quote))
            .unwrap_or_default();
        (
            slot.range.start - quote.len()..slot.range.end + quote.len(),
            quote,
        )
    };
    let before = around(&quoted(&slots[0]).0).0.trim_end();
    let bracketed = before.ends_with('[');
    let dashed = before
        .strip_suffix('-')
        .is_some_and(|rest| rest.is_empty() || rest.ends_with([' ', '\n']));
    // The quotes around a lone id that is in no list hold the comma list that it grows into.
    if slots.len() > 1 || bracketed || dashed {
        for slot in &mut slots {
            let (range, quote) = quoted(slot);
            (slot.range, slot.quoting) = (range, Quoting::Token(quote));
        }
    }
    let brackets = if bracketed {
        Brackets::Present
    } else {
        Brackets::Absent
    };
    let layout = match scalar.quoting {
        Quoting::Block => Layout::InsideBlock(brackets),
        _ => Layout::InsideLine(brackets),
    };
    (slots, Some(layout))
}

/// Removes some slots, never all, or adds values after the last.
pub(super) fn resize(
    document: &Document,
    slots: &[Slot],
    layout: Layout,
    removed: &HashSet<usize>,
    added: &[&str],
) -> Result<Vec<Edit>, MarkerError> {
    let quoting = slots[slots.len() - 1].quoting;
    let added = added
        .iter()
        .map(|value| quoting.quote(value))
        .collect::<Result<Vec<_>, _>>()?;
    let list = Resize {
        document,
        slots,
        removed,
        added: &added,
    };
    let edits = match layout {
        Layout::Items(Brackets::Absent) => list.by_line(Brackets::Absent),
        Layout::Items(brackets) | Layout::InsideBlock(brackets) => {
            list.by_line(brackets).or_else(|| list.inline(brackets))
        }
        Layout::InsideLine(brackets) => list.inline(brackets),
    };
    edits.ok_or_else(|| not_a_list(slots.len(), slots.len() + added.len() - removed.len()))
}

/// One list, and how it is to change.
struct Resize<'a> {
    document: &'a Document,
    slots: &'a [Slot<'a>],
    removed: &'a HashSet<usize>,
    /// The new values, already quoted.
    added: &'a [String],
}

/// A line that holds one item and at most a dash, a comma and a comment.
struct Row<'a> {
    line: usize,
    prefix: &'a str,
    comma: Option<usize>,
}

impl<'a> Resize<'a> {
    fn row(&self, slot: &Slot) -> Option<Row<'a>> {
        let text = &self.document.text;
        let line = self.document.line_of(slot.range.start);
        let bounds = self.document.line(line);
        let prefix = &text[bounds.start..slot.range.start];
        let after = text.get(slot.range.end..bounds.end)?.trim_start();
        let rest = after.strip_prefix(',').unwrap_or(after).trim_start();
        let alone = matches!(prefix.trim(), "" | "-")
            && (rest.is_empty() || rest.starts_with('#') || rest.starts_with("//"));
        (alone && line > 1).then(|| Row {
            line,
            prefix,
            comma: after.starts_with(',').then_some(bounds.end - after.len()),
        })
    }

    /// Resizes a list that has one item on each line, if it is such a list.
    fn by_line(&self, brackets: Brackets) -> Option<Vec<Edit>> {
        let bracketed = brackets == Brackets::Present;
        let document = self.document;
        let rows: Vec<Row> = self
            .slots
            .iter()
            .map(|slot| self.row(slot))
            .collect::<Option<_>>()?;
        let first = rows.first()?;
        let last = rows.last()?;
        let dashed = first.prefix.contains('-');
        let one_list = rows.iter().all(|row| !dashed || row.prefix == first.prefix)
            && rows.windows(2).all(|pair| {
                let mut between = (pair[0].line + 1..pair[1].line)
                    .map(|line| document.text[document.line(line)].trim());
                // A key between two items starts another list.
                between.all(|line| !line.ends_with([':', '[']) || line.starts_with('#'))
            });
        if !one_list || !dashed && !bracketed && rows.len() == 1 {
            return None;
        }
        let commas = !dashed && (bracketed || first.comma.is_some());
        let ends_bare = commas && last.comma.is_none();

        let gone = self.removed.iter().map(|at| rows[*at].line);
        let mut edits: Vec<Edit> = gone
            .map(|line| Edit::delete(document.line(line - 1).end..document.line(line).end))
            .collect();
        let survivor = (0..rows.len()).rfind(|at| !self.removed.contains(at))?;
        if let Some(comma) = rows[survivor].comma.filter(|_| ends_bare) {
            edits.push(Edit::delete(comma..comma + 1));
        }
        if ends_bare && !self.added.is_empty() {
            edits.push(Edit::insert(self.slots.last()?.range.end, ",".to_owned()));
        }
        let end = document.line(last.line).end;
        let line_break = document.line_break(last.line);
        edits.extend(self.added.iter().enumerate().map(|(at, item)| {
            let comma = commas && !(ends_bare && at + 1 == self.added.len());
            Edit::insert(
                end,
                format!(
                    "{line_break}{}{item}{}",
                    last.prefix,
                    if comma { "," } else { "" }
                ),
            )
        }));
        Some(edits)
    }

    /// Resizes a list whose items are separated by commas or spaces, if it is such a list.
    fn inline(&self, brackets: Brackets) -> Option<Vec<Edit>> {
        let bracketed = brackets == Brackets::Present;
        let text = &self.document.text;
        let slots = self.slots;
        // What stands between a slot and the next, if that is only a separator.
        let gap = |at: usize| {
            let gap = slots[at].range.end..slots.get(at + 1)?.range.start;
            matches!(text.get(gap.clone())?.trim(), "" | ",").then_some(gap)
        };
        let first_survivor = (0..slots.len()).find(|at| !self.removed.contains(at))?;
        let removal = |&at: &usize| {
            Some(Edit::delete(if at < first_survivor {
                slots[at].range.start..gap(at)?.end
            } else {
                gap(at - 1)?.start..slots[at].range.end
            }))
        };
        let mut edits: Vec<Edit> = self.removed.iter().map(removal).collect::<Option<_>>()?;
        if !self.added.is_empty() {
            let separator = match slots.len() {
                1 if bracketed => ", ",
                1 => ",",
                count => &text[gap(count - 2)?],
            };
            let end = slots.last()?.range.end;
            edits.extend(
                self.added
                    .iter()
                    .map(|item| Edit::insert(end, format!("{separator}{item}"))),
            );
        }
        Some(edits)
    }
}
