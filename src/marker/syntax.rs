//! The words of a marker: `# arnsync: subnets tag:tier=private; vpc "main vpc"`.

use std::sync::LazyLock;

use regex::Regex;

use super::error::MarkerError;
use crate::base::text;
use crate::catalog::Function;
use crate::lookup::Query;

const WORD: &str = "arnsync";

struct Patterns {
    /// A comment sign and `arnsync:`, anywhere but in `http://arnsync:8080`.
    sign: Regex,
    /// The same at the start of a comment, or after a space in one.
    start: Regex,
    /// With a function after it, wherever it stands.
    certain: Regex,
    /// A word of about the right length before a function.
    misspelled: Regex,
    /// A marker in which any space, and the colon or sign, may be a character that only looks like one.
    lookalike: Regex,
}

static PATTERNS: LazyLock<Patterns> = LazyLock::new(|| {
    let functions = function_names().join("|");
    let compile = |pattern: &str| Regex::new(pattern).expect("the pattern is valid");
    Patterns {
        lookalike: compile(&format!(
            r"\s?(?:[#＃]|//)[\s\p{{Cf}}]*arnsync[\s\p{{Cf}}]*[:：﹕꞉∶][\s\p{{Cf}}]*(?:{functions})[\s\p{{Cf}}]"
        )),
        sign: compile(r"(?:#|(?:^|[^:])//)[ \t]*arnsync:"),
        start: compile(r"(?:^|[ \t])((?:#+|//+)[ \t]*arnsync:)"),
        certain: compile(&format!(r"#[ \t]*arnsync:[ \t]*(?:{functions})[ \t]")),
        misspelled: compile(&format!(
            r"(?i-u)(?:[#/*][ \t]*([a-z_-]{{6,8}})[ \t:=;]+|\b(arnsync):[ \t]*)(?:{functions})\b"
        )),
    }
});

fn function_names() -> Vec<&'static str> {
    Function::all().map(Function::name).collect()
}

/// Whether a text may hold a marker, or a misspelled one. Only such a file is parsed.
pub fn mentioned(text: &str) -> bool {
    PATTERNS.sign.is_match(text) || lookalikes(text).next().is_some() || misspelled(text).is_some()
}

/// Where something stands that can only be meant as a marker.
pub(super) fn starts(text: &str) -> impl Iterator<Item = usize> {
    PATTERNS.certain.find_iter(text).map(|found| found.start())
}

/// Each marker that holds a character which only looks like a space, a colon or `#`, as text that was pasted
/// from a web page may. Gives where that character stands, and the error.
pub(super) fn lookalikes(text: &str) -> impl Iterator<Item = (usize, MarkerError)> {
    PATTERNS.lookalike.find_iter(text).filter_map(|found| {
        let (at, odd) = found.as_str().char_indices().find(|(_, c)| !c.is_ascii())?;
        Some((found.start() + at, lookalike_error(odd)))
    })
}

fn lookalike_error(odd: char) -> MarkerError {
    let what = match odd {
        '\u{a0}' | '\u{202f}' => "a no-break space",
        '：' => "a full-width colon",
        _ => "an unusual character",
    };
    MarkerError::new(
        format!("this marker holds {what} (U+{:04X})", u32::from(odd)),
        "type it again as `# arnsync: `, with plain spaces",
    )
}

/// The comment that holds these lookups.
pub fn spell(queries: &[Query]) -> String {
    let lookups: Vec<String> = queries.iter().map(Query::to_string).collect();
    format!("# {WORD}: {}", lookups.join("; "))
}

/// Where a misspelled marker stands, such as `# arnsnyc: vpc main`.
fn misspelled(text: &str) -> Option<usize> {
    PATTERNS.misspelled.captures_iter(text).find_map(|found| {
        let word = found.get(1).or(found.get(2))?;
        (strsim::osa_distance(&word.as_str().to_lowercase(), WORD) <= 1).then_some(word.start())
    })
}

/// Where a comment stands on its line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Position {
    OwnLine,
    AfterValue,
}

/// The markers of a comment, each with its offset.
pub(super) fn parse(
    comment: &str,
    position: Position,
    expand: &dyn Fn(&str) -> String,
) -> Vec<(usize, Result<Vec<Query>, MarkerError>)> {
    let next = |from: usize| PATTERNS.start.captures_at(comment, from)?.get(1);
    let Some(first) = next(0).filter(|_| !comment.starts_with("/*")) else {
        let error = MarkerError::new(
            "this looks like a marker, but is not spelled as one",
            "a marker starts with `# arnsync:`",
        );
        return Vec::from_iter(misspelled(comment).map(|at| (at, Err(error))));
    };
    // A line that was commented out takes its marker with it.
    if position == Position::OwnLine && first.start() > 0 {
        return Vec::new();
    }
    let mut markers = Vec::new();
    let mut start = Some(first);
    while let Some(found) = start.take() {
        let queries = words(&comment[found.end()..]).and_then(|(lookups, length)| {
            start = next((found.end() + length).saturating_sub(1).max(found.end()));
            lookups.iter().map(|words| query(words, expand)).collect()
        });
        // The first mistake already fails the whole line.
        start = start.filter(|_| queries.is_ok());
        markers.push((found.start(), queries));
    }
    markers
}

/// The words of each lookup, and how many bytes they take: a `#` after a space starts another comment.
fn words(text: &str) -> Result<(Vec<Vec<String>>, usize), MarkerError> {
    let mut lookups = Vec::new();
    let mut words: Vec<String> = Vec::new();
    let mut word: Option<String> = None;
    let mut rest = text;
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        match next {
            '#' if word.is_none() => break,
            ';' => {
                words.extend(word.take());
                lookups.push(std::mem::take(&mut words));
            }
            ' ' | '\t' => words.extend(word.take()),
            '"' | '\'' => {
                let quoted;
                (quoted, length) = unquote(rest).ok_or_else(|| {
                    MarkerError::new(
                        format!("this marker has a {next} that is not closed, or a bad escape"),
                        "quote an argument as in JSON: \"main vpc\"",
                    )
                })?;
                word.get_or_insert_default().push_str(&quoted);
            }
            _ => word.get_or_insert_default().push(next),
        }
        rest = &rest[length..];
    }
    words.extend(word);
    if !words.is_empty() || lookups.is_empty() {
        lookups.push(words);
    }
    Ok((lookups, text.len() - rest.len()))
}

/// The quoted text at the start, and its length with the quotes.
fn unquote(text: &str) -> Option<(String, usize)> {
    if let Some(rest) = text.strip_prefix('\'') {
        let (inner, _) = rest.split_once('\'')?;
        return Some((inner.to_owned(), inner.len() + 2));
    }
    let length = super::quoting::quoted_length(text)?;
    Some((serde_json::from_str(&text[..length]).ok()?, length))
}

fn query(words: &[String], expand: &dyn Fn(&str) -> String) -> Result<Query, MarkerError> {
    let Some((name, arguments)) = words.split_first() else {
        return Err(MarkerError::new(
            "this marker names no lookup",
            "write one, such as `# arnsync: targetGroup web`",
        ));
    };
    let function = Function::named(name).ok_or_else(|| {
        MarkerError::new(
            format!("there is no lookup `{}`", text::truncate(name, 80)),
            text::suggest(name, &function_names()),
        )
    })?;
    let arguments: Vec<String> = arguments.iter().map(|word| expand(word)).collect();
    let braced = |argument: &String| {
        let (word, _) = argument.split_once('{')?.1.split_once('}')?;
        Some(format!("{{{}}}", text::truncate(word, 80)))
    };
    if let Some(word) = arguments.iter().find_map(braced) {
        if word.starts_with("{vars.") {
            return Err(MarkerError::new(
                format!("`{word}` has no value in this environment"),
                "give it a string, a number or a boolean under `vars` in .arnsync.yaml",
            ));
        }
        return Err(MarkerError::new(
            format!("unknown placeholder `{word}`"),
            text::suggest(
                &word,
                &["{environment}", "{account}", "{region}", "{vars.NAME}"],
            ),
        ));
    }
    Query::parse(function, &arguments).map_err(|message| MarkerError {
        message,
        help: None,
    })
}
