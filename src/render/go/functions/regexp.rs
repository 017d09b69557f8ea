//! gomplate's `regexp`.

use std::rc::Rc;

use regex::{NoExpand, Regex};

use super::row::{Row, last};
use crate::render::error::{TemplateError, fail};
use crate::render::go::state::Interpreter;
use crate::render::go::value::Value;

/// How many compiled patterns are kept.
const KEPT: usize = 200;

pub const TABLE: &[Row] = &[
    ("regexp.Match", "PATTERN TEXT", |run, a| {
        Ok(compile(run, &a[0])?.is_match(&a[1].text()).into())
    }),
    ("regexp.Find", "PATTERN TEXT", |run, a| {
        Ok(compile(run, &a[0])?
            .find(&a[1].text())
            .map_or("", |found| found.as_str())
            .into())
    }),
    ("regexp.FindAll", "PATTERN [COUNT] TEXT", |run, a| {
        let pattern = compile(run, &a[0])?;
        let text = last(a).0.text();
        Ok(Value::list(
            pattern
                .find_iter(&text)
                .take(most(a)?)
                .map(|found| found.as_str()),
        ))
    }),
    ("regexp.Split", "PATTERN [COUNT] TEXT", |run, a| {
        let pattern = compile(run, &a[0])?;
        let text = last(a).0.text();
        // In Go, an empty match at either end makes no part.
        let cuts = pattern
            .find_iter(&text)
            .filter(|cut| cut.end() > 0 && cut.start() < text.len());
        let mut parts = Vec::new();
        let mut start = 0;
        for cut in cuts.take(most(a)?.saturating_sub(1)) {
            parts.push(&text[start..cut.start()]);
            start = cut.end();
        }
        parts.push(&text[start..]);
        Ok(Value::list(parts.into_iter().take(most(a)?)))
    }),
    ("regexp.Replace", "PATTERN REPLACEMENT TEXT", |run, a| {
        Ok(compile(run, &a[0])?
            .replace_all(&a[2].text(), &*a[1].text())
            .into())
    }),
    (
        "regexp.ReplaceLiteral",
        "PATTERN REPLACEMENT TEXT",
        |run, a| {
            Ok(compile(run, &a[0])?
                .replace_all(&a[2].text(), NoExpand(&a[1].text()))
                .into())
        },
    ),
    ("regexp.QuoteMeta", "TEXT", |_, a| {
        let escaped = |c: char| {
            r"\.+*?()|[]{}^$"
                .contains(c)
                .then_some('\\')
                .into_iter()
                .chain([c])
        };
        Ok(a[0]
            .text()
            .chars()
            .flat_map(escaped)
            .collect::<String>()
            .into())
    }),
];

/// The optional count in the middle; a negative one has no end.
fn most(arguments: &[Value]) -> Result<usize, TemplateError> {
    match arguments {
        [_, count, _] => Ok(usize::try_from(count.int()?).unwrap_or(usize::MAX)),
        _ => Ok(usize::MAX),
    }
}

fn compile(run: &mut dyn Interpreter, pattern: &Value) -> Result<Rc<Regex>, TemplateError> {
    let patterns = &mut run.state().patterns;
    let pattern = pattern.text();
    if let Some(compiled) = patterns.get(&*pattern) {
        return Ok(compiled.clone());
    }
    let compiled = Rc::new(Regex::new(&translate(&pattern)).or_else(|error| {
        let report = error.to_string();
        let cause = report
            .lines()
            .last()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        fail!("`{pattern}` is not a regular expression: {cause}")
    })?);
    if patterns.len() == KEPT {
        patterns.clear();
    }
    patterns.insert(pattern.into_owned(), compiled.clone());
    Ok(compiled)
}

/// Where Go's syntax differs from Rust's: its classes are ASCII and do not nest, and a brace that
/// starts no repetition is literal.
fn translate(pattern: &str) -> String {
    let mut out = String::new();
    let mut in_class = false;
    let mut rest = pattern;
    while let Some(c) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let (length, replacement) = match (c, rest[c.len_utf8()..].chars().next()) {
            ('\\', Some('Q')) => {
                let quoted = &rest[2..through(r"\E")];
                (
                    2 + quoted.len(),
                    Some(regex::escape(quoted.strip_suffix(r"\E").unwrap_or(quoted))),
                )
            }
            ('\\', Some('p' | 'P' | 'x')) if rest[2..].starts_with('{') => (through("}"), None),
            ('\\', Some(letter)) => (1 + letter.len_utf8(), ascii_escape(letter)),
            ('[', Some(':')) if in_class => (through(":]"), None),
            ('[' | '&' | '~', _) if in_class => (1, Some(format!("\\{c}"))),
            ('[', _) => {
                in_class = true;
                (
                    ["[^]", "[]"]
                        .into_iter()
                        .find(|start| rest.starts_with(start))
                        .map_or(1, str::len),
                    None,
                )
            }
            ('{', next) if !next.is_some_and(|next| next.is_ascii_digit()) => {
                (1, Some(r"\{".to_owned()))
            }
            _ => {
                in_class &= c != ']';
                (c.len_utf8(), None)
            }
        };
        out.push_str(replacement.as_deref().unwrap_or(&rest[..length]));
        rest = &rest[length..];
    }
    out
}

fn ascii_escape(letter: char) -> Option<String> {
    let not = if letter.is_ascii_uppercase() { "^" } else { "" };
    Some(match letter.to_ascii_lowercase() {
        'd' => format!("[{not}0-9]"),
        'w' => format!("[{not}0-9A-Za-z_]"),
        's' => format!(r"[{not}\t\n\f\r ]"),
        'b' => format!(r"(?-u:\{letter})"),
        '<' | '>' => letter.to_string(),
        _ => return None,
    })
}
