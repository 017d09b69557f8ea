//! Tera does not tell a function where it was called, so each lookup gets its place as a hidden
//! argument. The same pass finds the files that a template includes or extends.

use std::collections::BTreeMap;
use std::rc::Rc;

use crate::catalog::Function;
use crate::render::error::{Source, Span};

/// The hidden argument.
pub const SITE: &str = "__site";

/// A template and all that it includes or extends, by the names that Tera knows them by.
pub type Loaded = BTreeMap<String, Annotated>;

/// A template with the hidden argument added to each of its lookups.
pub struct Annotated {
    pub source: Rc<Source>,
    /// What Tera is given.
    pub text: String,
    /// The files that it names.
    pub imports: Vec<Span>,
    /// What was inserted into `text`.
    insertions: Vec<Span>,
}

impl Annotated {
    /// `number` is told the offset of each lookup, and gives the hidden argument's value.
    pub fn new(source: Rc<Source>, mut number: impl FnMut(usize) -> usize) -> Self {
        let mut text = String::new();
        let mut imports = Vec::new();
        let mut insertions = Vec::new();
        let mut copied = 0;
        let mut before = ("", Span::default());
        for span in (Tokens {
            text: &source.text,
            at: 0,
            close: None,
        }) {
            let token = source.slice(span);
            let previous = source.slice(before.1);
            if token == "("
                && !matches!(before.0, "." | "|" | "is" | "component")
                && Function::named(previous).is_some()
            {
                text.push_str(&source.text[copied..span.end]);
                copied = span.end;
                let start = text.len();
                text.push_str(&format!("{SITE}={},", number(before.1.start)));
                insertions.push(Span::new(start, text.len()));
            } else if matches!(previous, "include" | "extends")
                && token.len() > 1
                && token.starts_with(QUOTES)
            {
                imports.push(Span::new(span.start + 1, span.end - 1));
            }
            before = (previous, span);
        }
        text.push_str(&source.text[copied..]);
        Self {
            source,
            text,
            imports,
            insertions,
        }
    }

    /// The place in the source of a line (from 1) and column (from 0) that Tera reports.
    pub fn original(&self, line: usize, column: usize) -> Span {
        let start: usize = self
            .text
            .split_inclusive('\n')
            .take(line.saturating_sub(1))
            .map(str::len)
            .sum();
        let offset = start
            + self.text[start..]
                .chars()
                .take(column)
                .map(char::len_utf8)
                .sum::<usize>();
        let inserted: usize = self
            .insertions
            .iter()
            .map(|span| span.end.min(offset).saturating_sub(span.start))
            .sum();
        Span::new(offset - inserted, offset - inserted)
    }
}

const QUOTES: [char; 3] = ['"', '\'', '`'];

/// The words, strings and single symbols inside tags. It stops at whatever Tera will refuse.
struct Tokens<'a> {
    text: &'a str,
    at: usize,
    /// What ends the open tag.
    close: Option<&'static str>,
}

impl Tokens<'_> {
    fn skip_past(&mut self, needle: &str) -> Option<()> {
        self.at += self.text[self.at..].find(needle)? + needle.len();
        Some(())
    }

    fn is_tag(&self, word: &str) -> bool {
        let inside = self.text[self.at..].trim_start_matches('-').trim_start();
        inside
            .strip_prefix(word)
            .is_some_and(|rest| rest.trim_start().trim_start_matches('-').starts_with("%}"))
    }

    fn open_tag(&mut self) -> Option<&'static str> {
        loop {
            self.skip_past("{")?;
            let second = self.text[self.at..].chars().next()?;
            self.at += usize::from("{%#".contains(second));
            match second {
                '{' => return Some("}}"),
                '%' if self.is_tag("raw") => {
                    while !self.is_tag("endraw") {
                        self.skip_past("{%")?;
                    }
                }
                '%' => return Some("%}"),
                '#' => self.skip_past("#}")?,
                _ => {}
            }
        }
    }
}

impl Iterator for Tokens<'_> {
    type Item = Span;

    fn next(&mut self) -> Option<Span> {
        let is_word = |c: char| c == '_' || c.is_alphanumeric();
        loop {
            let close = self.close.take().or_else(|| self.open_tag())?;
            let rest = self.text[self.at..].trim_start();
            let start = self.text.len() - rest.len();
            if rest.starts_with(close) {
                self.at = start + close.len();
                continue;
            }
            let length = match rest.chars().next()? {
                quote if QUOTES.contains(&quote) => {
                    let mut escaped = false;
                    let is_end = |c: char| {
                        let ends = c == quote && !escaped;
                        escaped = c == '\\' && !escaped;
                        ends
                    };
                    rest[1..].find(is_end)? + 2
                }
                first if is_word(first) => rest.len() - rest.trim_start_matches(is_word).len(),
                symbol => symbol.len_utf8(),
            };
            (self.at, self.close) = (start + length, Some(close));
            return Some(Span::new(start, self.at));
        }
    }
}
