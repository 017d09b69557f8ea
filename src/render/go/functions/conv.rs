//! gomplate's `conv` and `test`: conversions, fallbacks and assertions.

use super::row::{Outcome, Row, each, last};
use crate::render::error::{TemplateError, fail};
use crate::render::go::number;
use crate::render::go::value::Value;

pub const TABLE: &[Row] = &[
    ("conv.Default default", "FALLBACK VALUE", |_, a| {
        Ok(a[usize::from(a[1].is_true())].clone())
    }),
    ("conv.Join join", "LIST SEPARATOR", |_, a| {
        let parts: Vec<_> = a[0].items()?.iter().map(Value::text).collect();
        Ok(parts.join(&a[1].text()).into())
    }),
    ("conv.ToBool conv.Bool bool", "VALUE", |_, a| {
        Ok(a[0].boolean().into())
    }),
    ("conv.ToBools", "[VALUE...]", |_, a| {
        each(a, |value| Ok(value.boolean().into()))
    }),
    ("conv.ToInt conv.ToInt64", "VALUE", |_, a| {
        Ok(a[0].int()?.into())
    }),
    ("conv.ToInts conv.ToInt64s", "[VALUE...]", |_, a| {
        each(a, |value| Ok(value.int()?.into()))
    }),
    ("conv.ToFloat64", "VALUE", |_, a| Ok(a[0].float()?.into())),
    ("conv.ToFloat64s", "[VALUE...]", |_, a| {
        each(a, |value| Ok(value.float()?.into()))
    }),
    ("conv.ToString", "VALUE", |_, a| Ok(a[0].text().into())),
    ("conv.ToStrings", "[VALUE...]", |_, a| {
        each(a, |value| Ok(value.text().into()))
    }),
    ("conv.Atoi", "TEXT", |_, a| parse_int(&a[0].text(), 10)),
    ("conv.ParseInt conv.ParseUint", "TEXT BASE BITS", |_, a| {
        parse_int(&a[0].text(), a[1].int()?)
    }),
    ("conv.ParseFloat", "TEXT BITS", |_, a| {
        Ok(a[0].float()?.into())
    }),
    ("test.Ternary ternary", "YES NO CONDITION", |_, a| {
        Ok(a[usize::from(!a[2].boolean())].clone())
    }),
    ("test.Kind kind", "VALUE", |_, a| Ok(kind(&a[0]).into())),
    ("test.IsKind isKind", "KIND VALUE", |_, a| {
        let is_number = a[0].text() == "number" && matches!(a[1], Value::Int(_) | Value::Float(_));
        Ok((is_number || a[0].text() == kind(&a[1])).into())
    }),
    ("test.Fail fail", "[MESSAGE]", |_, a| {
        Err(raised("template generation failed", a))
    }),
    (
        "test.Assert assert",
        "[MESSAGE] CONDITION",
        |_, a| match last(a) {
            (condition, _) if condition.boolean() => Ok("".into()),
            (_, message) => Err(raised("assertion failed", message)),
        },
    ),
    (
        "test.Required required",
        "[MESSAGE] VALUE",
        |_, a| match last(a) {
            (value, _) if *value != Value::Nil && *value != "".into() => Ok(value.clone()),
            (_, message) => Err(raised("a required value is not set", message)),
        },
    ),
];

fn raised(what: &str, message: &[Value]) -> TemplateError {
    let detail = message
        .first()
        .map(|message| format!(": {}", message.text()))
        .unwrap_or_default();
    TemplateError::new(format!("{what}{detail}")).help("the template itself raises this error")
}

fn parse_int(text: &str, base: i64) -> Outcome {
    let parsed = match base {
        0 => number::parse_int(text),
        2..=36 => i64::from_str_radix(text, base as u32).ok(),
        _ => fail!("{base} is not a base; give 0, or 2 to 36"),
    };
    parsed
        .map(Value::Int)
        .ok_or_else(|| TemplateError::new(format!("`{text}` is not an integer")))
}

fn kind(value: &Value) -> &'static str {
    match value {
        Value::Nil => "invalid",
        Value::List(_) | Value::Bytes(_) => "slice",
        Value::Map(_) => "map",
        scalar => scalar.go_type(),
    }
}
