//! Sees through the backslash escapes that hide an id: JSON's `\/`, a properties file's `\:`, and a
//! `\n` that runs into the id's first word.

use std::borrow::Cow;
use std::ops::Range;

/// The characters of an id that a file may write after a backslash.
const ESCAPED: [&str; 2] = ["\\/", "\\:"];

/// A text as the scanner should read it.
pub struct Unescaped<'a> {
    pub text: Cow<'a, str>,
    /// The offset in `text` of each character that has lost its backslash, in order.
    shortened: Vec<usize>,
}

impl<'a> Unescaped<'a> {
    pub fn of(original: &'a str) -> Self {
        let mut text = String::new();
        let mut shortened = Vec::new();
        let mut done = 0;
        for (start, _) in original.match_indices('\\') {
            match original.as_bytes().get(start + 1) {
                Some(b'/' | b':') => {
                    text += &original[done..start];
                    shortened.push(text.len());
                    done = start + 1;
                }
                Some(b'n' | b'r' | b't') => {
                    text += &original[done..start];
                    text += "  ";
                    done = start + 2;
                }
                _ => {}
            }
        }
        let text = match done {
            0 => Cow::Borrowed(original),
            _ => Cow::Owned(text + &original[done..]),
        };
        Self { text, shortened }
    }

    /// Where a part of the text stands in the original.
    pub fn original(&self, range: &Range<usize>) -> Range<usize> {
        let shift = |offset: usize| offset + self.shortened.partition_point(|at| *at < offset);
        shift(range.start)..shift(range.end)
    }
}

/// Writes an id with the escapes that the one which it replaces was written with.
pub fn escaped_like(written: &str, id: &str) -> String {
    let used = ESCAPED
        .into_iter()
        .filter(|escape| written.contains(escape));
    used.fold(id.to_owned(), |id, escape| id.replace(&escape[1..], escape))
}
