//! Finds the comments, values and lists of a tfvars file. Expressions are passed over, not understood.

use std::ops::Range;

use super::Fault;
use super::document::{Document, List, Scalar};
use super::quoting::{self, Quoting};
use crate::base::diagnostic::Diagnostic;

/// A bracket that has not been closed.
struct Open {
    at: usize,
    closer: char,
    /// For a list: its row, its first scalar, and whether it has held only scalars.
    list: Option<(usize, usize, bool)>,
}

struct Scanner<'a> {
    document: &'a mut Document,
    at: usize,
    open: Vec<Open>,
    /// Where the key of the next value starts.
    key: Option<usize>,
}

pub(super) fn scan(document: &mut Document) -> Result<(), Diagnostic> {
    let at = document.line(1).start;
    let mut scanner = Scanner {
        document,
        at,
        open: Vec::new(),
        key: None,
    };
    scanner.run().map_err(|(at, cause)| {
        let fault = Fault {
            message: format!("not valid HCL: {cause}"),
            help: None,
        };
        document.error(at, fault)
    })
}

type Scanned<T> = Result<T, (usize, &'static str)>;

impl Scanner<'_> {
    fn run(&mut self) -> Scanned<()> {
        while let Some(next) = self.document.text[self.at..].chars().next() {
            let (start, rest) = (self.at, &self.document.text[self.at..]);
            self.at += next.len_utf8();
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
        let (from, value) = (first + body.len() - body.trim_start().len(), body.trim());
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
        if let Some((_, _, flat)) = self.open.last_mut().and_then(|open| open.list.as_mut()) {
            *flat = false;
        }
        let head = self.key.take().unwrap_or(at);
        let lists = &mut self.document.lists;
        let list = (closer == ']').then_some((lists.len(), self.document.scalars.len(), true));
        lists.extend(list.map(|_| List {
            head,
            range: at..at,
            bracketed: true,
            items: None,
        }));
        self.open.push(Open { at, closer, list });
    }

    fn leave(&mut self, at: usize, closer: char) -> Scanned<()> {
        let open = self.open.pop().filter(|open| open.closer == closer);
        if let Some((row, first, flat)) = open.ok_or((at, "this bracket closes nothing"))?.list {
            let list = &mut self.document.lists[row];
            list.range.end = at + 1;
            list.items = flat.then_some(first..self.document.scalars.len());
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
    let (mut closers, mut at) = (vec![b'"'], 1);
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
