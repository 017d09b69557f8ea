//! Finds comments and `key = value` pairs in a file whose format is not known.

use super::document::{Document, Scalar};
use super::quoting::{self, Quoting};

/// Fills in the comments of a document, and one value for each line that has `=` or `:`.
pub(super) fn scan(document: &mut Document) {
    for line in 1..=document.line_count() {
        let line = document.line(line);
        let text = &document.text[line.clone()];
        let code = &text[..comment_start(text).unwrap_or(text.len())];
        if code.len() < text.len() {
            document.comments.push(line.start + code.len()..line.end);
        }
        let Some(sign) = code.find('=').or_else(|| code.find(':')) else {
            continue;
        };
        let written = code[sign + 1..].trim_end().trim_end_matches([',', ';']);
        let end = line.start + sign + 1 + written.len();
        let written = written.trim_start();
        let unquoted = |quote| written.strip_prefix(quote)?.strip_suffix(quote);
        let value = unquoted('"').or(unquoted('\''));
        let value = value
            .filter(|inner| !inner.contains(['"', '\'']))
            .unwrap_or(written);
        let quote = (written.len() - value.len()) / 2;
        document.scalars.push(Scalar {
            head: line.start,
            range: end - quote - value.len()..end - quote,
            value: value.to_owned(),
            quoting: Quoting::Unknown,
            is_item: false,
        });
    }
}

/// The first `#` or `//` that follows a space and stands outside double quotes.
fn comment_start(line: &str) -> Option<usize> {
    let mut at = 0;
    let mut quotes = true;
    while let Some(found) = line[at..].find(['#', '/', '"']) {
        at += found;
        let (before, rest) = line.split_at(at);
        if rest.starts_with('"') {
            let length = quotes.then(|| quoting::quoted_length(rest)).flatten();
            quotes = length.is_some();
            at += length.unwrap_or(1);
        } else if (rest.starts_with('#') || rest.starts_with("//"))
            && (at == 0 || before.ends_with([' ', '\t']))
        {
            return Some(at);
        } else {
            at += 1;
        }
    }
    None
}
