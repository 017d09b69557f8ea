//! Finds the comments, values and lists of a tfvars file. Expressions are passed over, not understood.

use std::ops::Range;

use super::document::{Document, List, Scalar};
use super::error::MarkerError;
use super::quoting::{self, Quoting};
use crate::base::diagnostic::Diagnostic;
use crate::base::yaml::MAX_VALUES;

/// A bracket that has not been closed.
struct OpenBracket {
    at: usize,
    closer: char,
    list: Option<OpenList>,
}

/// A list whose end has not been reached.
struct OpenList {
    /// Its index among the document's lists.
    row: usize,
    first_scalar: usize,
    only_scalars: bool,
}

struct Scanner<'a> {
    document: &'a mut Document,
    at: usize,
    open: Vec<OpenBracket>,
    /// Where the key of the next value starts.
    key: Option<usize>,
}

/// Fills in the comments, values and lists of an HCL document.
pub(super) fn scan(document: &mut Document) -> Result<(), Diagnostic> {
    let at = document.line(1).start;
    let mut scanner = Scanner {
        document,
        at,
        open: Vec::new(),
        key: None,
    };
    scanner.run().map_err(|(at, cause)| {
        let error = MarkerError {
            message: format!("not valid HCL: {cause}"),
            help: None,
        };
        document.error(at, error)
    })
}

/// An error is an offset and its cause.
type Scanned<T> = Result<T, (usize, &'static str)>;

impl Scanner<'_> {
    fn run(&mut self) -> Scanned<()> {
        while let Some(next) = self.document.text[self.at..].chars().next() {
            let start = self.at;
            let rest = &self.document.text[self.at..];
            self.at += next.len_utf8();
            if self.document.scalars.len() + self.document.lists.len() + self.open.len()
                > MAX_VALUES
            {
                return Err((start, "it holds too many values; split the file"));
            }
            match next {
                _ if next == '#' || rest.starts_with("//") => {
                    self.at = self.document.line_at(start).end;
                    self.document.comments.push(start..self.at);
                }
                _ if rest.starts_with("/*") => {
                    let length = rest[2..]
                        .find("*/")
                        .ok_or((start, "this comment never ends"))?;
                    self.at = start + length + 4;
                    self.document.comments.push(start..self.at);
                }
                _ if rest.starts_with("<<") => self.heredoc(start)?,
                '"' => {
                    let length = string_length(rest).ok_or((start, "this string never ends"))?;
                    let value = quoting::unescape_hcl(&rest[1..length - 1]);
                    self.word(start..start + length, value, Quoting::Hcl);
                }
                '[' => self.enter(start, ']'),
                '{' => self.enter(start, '}'),
                '(' => self.enter(start, ')'),
                ']' | '}' | ')' => self.leave(start, next)?,
                _ if is_word(next) => {
                    let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
                    let value = rest[..length].to_owned();
                    self.word(start..start + length, value, Quoting::HclBare);
                }
                '\n' => self.key = None,
                _ => {}
            }
        }
        match self.open.last() {
            Some(open) => Err((open.at, "this bracket is never closed")),
            None => Ok(()),
        }
    }

    fn word(&mut self, range: Range<usize>, value: String, quoting: Quoting) {
        self.at = range.end;
        let after = self.document.text[range.end..].trim_start_matches([' ', '\t']);
        if after.starts_with(['=', ':']) && !after.starts_with("==") {
            self.key = Some(range.start);
        } else {
            self.push(range.start, range, value, quoting);
        }
    }

    fn push(&mut self, head: usize, range: Range<usize>, value: String, quoting: Quoting) {
        self.document.scalars.push(Scalar {
            head: self.key.take().unwrap_or(head),
            range,
            value,
            quoting,
            is_item: self.open.last().is_some_and(|open| open.list.is_some()),
        });
    }

    fn heredoc(&mut self, start: usize) -> Scanned<()> {
        let document = &*self.document;
        let header = document.line_of(start);
        let word = &document.text[start + 2..document.line(header).end];
        let word = word.strip_prefix('-').unwrap_or(word);
        if word.is_empty() || !word.chars().all(is_word) {
            return Err((
                start,
                "only a word may follow `<<`; put a marker on the line above",
            ));
        }
        let last = (header + 1..=document.line_count())
            .map(|line| document.line(line))
            .find(|line| document.text[line.clone()].trim() == word)
            .ok_or((start, "this heredoc never ends"))?;
        let first = document.line(header + 1).start;
        let body = &document.text[first..last.start];
        let from = first + body.len() - body.trim_start().len();
        let value = body.trim();
        self.at = last.end;
        if !value.is_empty() {
            self.push(
                start,
                from..from + value.len(),
                value.to_owned(),
                Quoting::Block,
            );
        }
        Ok(())
    }

    fn enter(&mut self, at: usize, closer: char) {
        if let Some(outer) = self.open.last_mut().and_then(|open| open.list.as_mut()) {
            outer.only_scalars = false;
        }
        let head = self.key.take().unwrap_or(at);
        let lists = &mut self.document.lists;
        let list = (closer == ']').then_some(OpenList {
            row: lists.len(),
            first_scalar: self.document.scalars.len(),
            only_scalars: true,
        });
        lists.extend(list.as_ref().map(|_| List {
            head,
            range: at..at,
            bracketed: true,
            items: None,
        }));
        self.open.push(OpenBracket { at, closer, list });
    }

    fn leave(&mut self, at: usize, closer: char) -> Scanned<()> {
        let open = self.open.pop().filter(|open| open.closer == closer);
        if let Some(closed) = open.ok_or((at, "this bracket closes nothing"))?.list {
            let list = &mut self.document.lists[closed.row];
            list.range.end = at + 1;
            list.items = closed
                .only_scalars
                .then_some(closed.first_scalar..self.document.scalars.len());
        }
        Ok(())
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || "_-.".contains(c)
}

/// The length of the string at the start, whose `${…}` may hold strings of their own.
fn string_length(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    // What closes each open string and interpolation.
    let mut closers = vec![b'"'];
    let mut at = 1;
    while let Some(&closer) = closers.last() {
        let in_string = closer == b'"';
        at += match bytes.get(at..)? {
            [] => return None,
            [b'\n', ..] if in_string => return None,
            [b'\\', ..] if in_string => 2,
            [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] if in_string => 3,
            [b'$' | b'%', b'{', ..] if in_string => {
                closers.push(b'}');
                2
            }
            [byte, ..] => {
                match byte {
                    _ if *byte == closer => drop(closers.pop()),
                    b'"' => closers.push(b'"'),
                    b'{' if !in_string => closers.push(b'}'),
                    _ => {}
                }
                1
            }
        };
    }
    Some(at)
}
