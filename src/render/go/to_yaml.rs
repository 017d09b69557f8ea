//! Writes YAML in the manner of gomplate's `toYAML`: block style, sorted keys, two spaces.

use std::sync::LazyLock;

use regex::Regex;

use super::data::typed_scalar;
use super::quote;
use super::value::Value;

pub fn to_yaml(value: &Value) -> String {
    let mut out = String::new();
    write(&mut out, value, 0);
    out
}

/// Writes from the present column, and ends the line. Further lines are indented by `indent`.
fn write(out: &mut String, value: &Value, indent: usize) {
    let margin = " ".repeat(indent);
    let margin = |index: usize| if index == 0 { "" } else { margin.as_str() };
    match value {
        Value::List(items) if !items.is_empty() => {
            for (index, item) in items.iter().enumerate() {
                out.extend([margin(index), "- "]);
                write(out, item, indent + 2);
            }
        }
        Value::Map(entries) if value.is_true() => {
            let entries = entries.borrow();
            let mut sorted: Vec<_> = entries.iter().collect();
            sorted.sort_by_cached_key(|(key, _)| natural_order(key));
            for (index, (key, item)) in sorted.into_iter().enumerate() {
                out.extend([margin(index), &one_line(key), ":"]);
                if matches!(item, Value::List(_) | Value::Map(_)) && item.is_true() {
                    out.extend(["\n", margin(1), "  "]);
                } else {
                    out.push(' ');
                }
                write(out, item, indent + 2);
            }
        }
        Value::Str(text) if fits_block(text) => block(out, text, indent.max(2)),
        scalar => out.extend([&inline(scalar), "\n"]),
    }
}

fn inline(value: &Value) -> String {
    match value {
        Value::Nil => "null".to_owned(),
        Value::List(_) => "[]".to_owned(),
        Value::Map(_) => "{}".to_owned(),
        Value::Str(_) | Value::Bytes(_) => one_line(&value.text()),
        Value::Float(number) if !number.is_finite() => format!("{number}")
            .to_lowercase()
            .replace("inf", ".inf")
            .replace("nan", ".nan"),
        other => other.to_string(),
    }
}

fn one_line(text: &str) -> String {
    // What YAML 1.1 reads as a boolean, a number in base 60 or a date.
    static OLD_TYPES: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = concat!(
            "^(?:[yYnN]|yes|Yes|YES|no|No|NO|on|On|ON|off|Off|OFF|<<",
            r"|[-+]?[0-9][0-9_]*(?::[0-5]?[0-9])+(?:\.[0-9_]*)?",
            "|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}(?:[Tt ][0-9]{1,2}:[0-9].*)?)$",
        );
        Regex::new(pattern).expect("the pattern is valid")
    });
    if typed_scalar(text).is_some()
        || OLD_TYPES.is_match(text)
        || !text.chars().all(quote::is_printable)
    {
        return quote::quote(text, '"', quote::Charset::Unicode);
    }
    let spaced = format!("{text} ");
    let has_meaning = text.starts_with(|c| " #,[]{}&*!|>'\"%@`".contains(c))
        || ["- ", "? ", "---", "..."]
            .iter()
            .any(|start| spaced.starts_with(start))
        || [": ", " #"].iter().any(|inner| spaced.contains(inner))
        || text.ends_with(' ');
    if has_meaning {
        format!("'{}'", text.replace('\'', "''"))
    } else {
        text.to_owned()
    }
}

fn fits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.trim().is_empty()
        && !text.starts_with('\t')
        && text.split('\n').all(|line| !line.ends_with(' '))
        && text
            .chars()
            .all(|c| quote::is_printable(c) || "\n\t".contains(c))
}

fn block(out: &mut String, text: &str, indent: usize) {
    let width = if text.starts_with([' ', '\n']) {
        "2"
    } else {
        ""
    };
    let chomping = match text.len() - text.trim_end_matches('\n').len() {
        0 => "-",
        1 => "",
        _ => "+",
    };
    out.extend(["|", width, chomping, "\n"]);
    for line in text.lines() {
        out.extend([
            &" ".repeat(if line.is_empty() { 0 } else { indent }),
            line,
            "\n",
        ]);
    }
}

/// Runs of digits compare as numbers, so `az2` stands before `az10`.
fn natural_order(key: &str) -> Vec<(u8, usize, &[u8])> {
    let runs = key
        .as_bytes()
        .chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    let rank = |first: u8| {
        2 * u8::from(first.is_ascii_alphabetic() || !first.is_ascii())
            + u8::from(first.is_ascii_digit())
    };
    runs.map(|run| (rank(run[0]), run.len(), run)).collect()
}
