//! The functions that `text/template` itself defines.

use std::cmp::Ordering;

use super::row::{Outcome, Row, last};
use crate::render::error::{TemplateError, fail};
use crate::render::go::value::Value;
use crate::render::go::{printf::printf, quote};

pub const TABLE: &[Row] = &[
    // The evaluator returns early from these two, so all that is left to them is the last value.
    ("and or", "VALUE...", |_, a| Ok(last(a).0.clone())),
    ("not", "VALUE", |_, a| Ok((!a[0].is_true()).into())),
    ("eq", "A B...", |_, a| {
        for other in &a[1..] {
            if equal(&a[0], other)? {
                return Ok(true.into());
            }
        }
        Ok(false.into())
    }),
    ("ne", "A B", |_, a| Ok((!equal(&a[0], &a[1])?).into())),
    ("lt", "A B", |_, a| {
        Ok(order(a)?.is_some_and(Ordering::is_lt).into())
    }),
    ("le", "A B", |_, a| {
        Ok(order(a)?.is_some_and(Ordering::is_le).into())
    }),
    ("gt", "A B", |_, a| {
        Ok(order(a)?.is_none_or(Ordering::is_gt).into())
    }),
    ("ge", "A B", |_, a| {
        Ok(order(a)?.is_none_or(Ordering::is_ge).into())
    }),
    ("len", "COLLECTION", |_, a| match a[0].len() {
        Some(length) => Ok(length.into()),
        None => fail!("{} has no length", a[0].described()),
    }),
    ("index", "COLLECTION [KEY...]", |_, a| match &a[0] {
        Value::Nil => fail!("cannot index nil"),
        first => a[1..]
            .iter()
            .try_fold(first.clone(), |within, key| index(&within, key)),
    }),
    // Up to gomplate 4 this built a list, and so it does unless it reads as a call of Go's.
    ("slice", "[VALUE...]", |_, a| match a {
        [
            Value::Str(_) | Value::List(_) | Value::Bytes(_),
            bounds @ ..,
        ] if (1..=3).contains(&bounds.len())
            && bounds.iter().all(|bound| matches!(bound, Value::Int(_))) =>
        {
            slice(a)
        }
        _ => Ok(Value::List(a.into())),
    }),
    (
        "coll.GoSlice",
        "COLLECTION [START] [END] [LIMIT]",
        |_, a| slice(a),
    ),
    ("call", "FUNCTION [ARGUMENT...]", |_, a| {
        fail!(
            "{} is not a function; call a function by its name",
            a[0].described()
        )
    }),
    ("print", "[VALUE...]", |_, a| Ok(print(a).into())),
    ("println", "[VALUE...]", |_, a| {
        Ok((a.iter().map(Value::to_string).collect::<Vec<_>>().join(" ") + "\n").into())
    }),
    ("printf", "FORMAT [VALUE...]", |_, a| match &a[0] {
        Value::Str(format) => Ok(printf(format, &a[1..]).into()),
        other => fail!("the format is {}, not a string", other.described()),
    }),
    ("html", "[VALUE...]", |_, a| escape(a, quote::html)),
    ("js", "[VALUE...]", |_, a| escape(a, quote::js)),
    ("urlquery", "[VALUE...]", |_, a| escape(a, quote::url_query)),
];

/// A space stands between two values of which neither is a string.
fn print(values: &[Value]) -> String {
    let mut out = String::new();
    let mut after_string = true;
    for value in values {
        let is_string = matches!(value, Value::Str(_));
        out.extend([
            if is_string || after_string { "" } else { " " },
            &value.to_string(),
        ]);
        after_string = is_string;
    }
    out
}

fn escape(values: &[Value], escaper: fn(&str) -> String) -> Outcome {
    let printable = |value: &Value| {
        if *value == Value::Nil {
            "<no value>".into()
        } else {
            value.clone()
        }
    };
    Ok(escaper(&print(&values.iter().map(printable).collect::<Vec<_>>())).into())
}

fn incomparable(a: &Value, b: &Value) -> TemplateError {
    TemplateError::new(format!("cannot compare {} with {}", a.described(), b.described()))
        .help("compare two numbers or two strings; `conv.ToString`, `conv.ToInt` and `conv.ToFloat64` convert")
}

fn equal(a: &Value, b: &Value) -> Result<bool, TemplateError> {
    match (a, b) {
        (Value::Nil, _) | (_, Value::Nil) | (Value::Bool(_), Value::Bool(_)) => Ok(a == b),
        _ => Ok(compare(a, b)? == Some(Ordering::Equal)),
    }
}

fn order(pair: &[Value]) -> Result<Option<Ordering>, TemplateError> {
    compare(&pair[0], &pair[1])
}

pub fn compare(a: &Value, b: &Value) -> Result<Option<Ordering>, TemplateError> {
    match (a, b) {
        (Value::Int(a), Value::Int(b)) => Ok(a.partial_cmp(b)),
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::Str(a), Value::Str(b)) => Ok(a.partial_cmp(b)),
        _ => Err(incomparable(a, b)),
    }
}

/// A position below `end`.
fn position(key: &Value, end: usize) -> Result<usize, TemplateError> {
    let Value::Int(position) = key else {
        fail!("a position is an integer, not {}", key.described());
    };
    match usize::try_from(*position) {
        Ok(position) if position < end => Ok(position),
        _ => fail!(
            "position {position} is out of range; positions count from 0, and `len` gives the length"
        ),
    }
}

pub fn index(within: &Value, key: &Value) -> Outcome {
    Ok(match (within, key) {
        (Value::List(items), _) => items[position(key, items.len())?].clone(),
        (Value::Str(text), _) => text.as_bytes()[position(key, text.len())?].into(),
        (Value::Bytes(bytes), _) => bytes[position(key, bytes.len())?].into(),
        (Value::Map(entries), Value::Str(key)) => {
            entries.borrow().get(key).cloned().unwrap_or_default()
        }
        (Value::Map(_), _) => fail!("a map's key is a string, not {}", key.described()),
        _ => fail!("cannot index {}", within.described()),
    })
}

fn slice(arguments: &[Value]) -> Outcome {
    let whole = &arguments[0];
    let length = whole.len().unwrap_or(0);
    let mut bounds = [0, length, length];
    for (bound, argument) in bounds.iter_mut().zip(&arguments[1..]) {
        *bound = position(argument, length + 1)?;
    }
    let [start, end, _] = bounds;
    match whole {
        _ if !bounds.is_sorted() => fail!("the slice ends before it starts"),
        Value::List(items) => Ok(Value::List(items[start..end].into())),
        Value::Bytes(bytes) => Ok(Value::Bytes(bytes[start..end].into())),
        Value::Str(text) if arguments.len() < 4 => cut(text, start, end),
        _ => fail!("cannot slice {} in this way", whole.described()),
    }
}

pub fn cut(text: &str, start: usize, end: usize) -> Outcome {
    match text.get(start..end) {
        Some(part) => Ok(part.into()),
        None => fail!("this would cut a character in half; positions in a string count bytes"),
    }
}
