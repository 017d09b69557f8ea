//! Reads JSON, YAML, TOML, CSV and dotenv text into values.

use super::value::{Entries, Value};
use super::{number, quote};
use crate::base::arn::AccountId;
use crate::base::repo_path::RepoPath;
use crate::base::yaml;
use crate::render::error::{Source, Span, TemplateError, fail};

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Yaml,
    Toml,
    Csv,
    Dotenv,
    Text,
}

impl Format {
    /// By the URL's `?type=`, or else its extension.
    pub fn of(url: &str) -> Result<Self, TemplateError> {
        let (path, query) = url.split_once('?').unwrap_or((url, ""));
        let stated = query.split('&').find_map(|pair| pair.strip_prefix("type="));
        let name = stated
            .unwrap_or(path)
            .rsplit(['.', '/', '+', '-'])
            .next()
            .unwrap_or_default();
        Ok(match (name, stated) {
            _ if stated.is_none() && !path.contains('.') => Self::Text,
            ("json", _) => Self::Json,
            ("yaml" | "yml", _) => Self::Yaml,
            ("toml", _) => Self::Toml,
            ("csv", _) => Self::Csv,
            ("env", _) => Self::Dotenv,
            ("plain", _) | (_, None) => Self::Text,
            (_, Some(stated)) => {
                fail!("the type `{stated}` cannot be parsed; use JSON, YAML, TOML, CSV or dotenv")
            }
        })
    }

    pub fn parse(self, source: &Source) -> Result<Value, TemplateError> {
        match self {
            // gomplate reads JSON as YAML, and so takes comments and trailing commas in it.
            Self::Json => match serde_json::from_str::<serde_json::Value>(&source.text) {
                Ok(json) => Ok(Value::from(&json)),
                Err(_) => from_yaml(source),
            },
            Self::Yaml => from_yaml(source),
            Self::Toml => source
                .text
                .parse()
                .map(|table| from_toml(&toml::Value::Table(table)))
                .map_err(|error: toml::de::Error| {
                    let start = error.span().map_or(0, |span| span.start);
                    TemplateError::new(format!("this is not valid TOML: {}", error.message()))
                        .at(source, Span::new(start, start))
                }),
            Self::Csv => Ok(Value::list(
                csv_rows(source, b',')?.into_iter().map(Value::list),
            )),
            Self::Dotenv => from_dotenv(source),
            Self::Text => Ok(source.text.clone().into()),
        }
    }
}

/// The first document that is not empty.
fn from_yaml(source: &Source) -> Result<Value, TemplateError> {
    let documents = match &source.path {
        Some(path) => yaml::parse(RepoPath::as_str(path), &source.text)?,
        None => yaml::parse("", &source.text).map_err(|error| {
            TemplateError::new(format!(
                "in line {} of the text given: {}",
                error.line.unwrap_or(1),
                error.message
            ))
        })?,
    };
    Ok(documents
        .iter()
        .find(|document| !document.is_null())
        .map_or_else(|| Value::map(Entries::new()), from_node))
}

fn from_node(node: &yaml::Node) -> Value {
    match &*node.value {
        yaml::Value::Scalar(text, _) => node
            .plain()
            .filter(|text| !is_account_with_leading_zero(text))
            .and_then(typed_scalar)
            .unwrap_or_else(|| text.as_str().into()),
        yaml::Value::List(items) => Value::list(items.iter().map(from_node)),
        yaml::Value::Map(_) => {
            let entries = node.entries().into_iter();
            Value::map(
                entries
                    .map(|(key, value)| (key.text().unwrap_or_default().into(), from_node(value)))
                    .collect(),
            )
        }
    }
}

/// gomplate takes such an id for an octal number or a float, and so prints other digits.
fn is_account_with_leading_zero(text: &str) -> bool {
    text.starts_with('0') && text.parse::<AccountId>().is_ok()
}

/// What a YAML scalar without quotes is to gomplate, unless it is a string.
pub fn typed_scalar(text: &str) -> Option<Value> {
    let digits = text.trim_start_matches(['+', '-']).trim_start_matches('.');
    Some(match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Nil,
        "true" | "True" | "TRUE" => true.into(),
        "false" | "False" | "FALSE" => false.into(),
        ".inf" | ".Inf" | ".INF" | "+.inf" | "+.Inf" | "+.INF" => f64::INFINITY.into(),
        "-.inf" | "-.Inf" | "-.INF" => f64::NEG_INFINITY.into(),
        ".nan" | ".NaN" | ".NAN" => f64::NAN.into(),
        _ if !digits.starts_with(|c: char| c.is_ascii_digit()) => return None,
        _ => number::parse_int(text)
            .map(Value::Int)
            .or_else(|| number::parse_float(text).map(Value::Float))?,
    })
}

fn from_toml(value: &toml::Value) -> Value {
    match value {
        toml::Value::String(text) => text.as_str().into(),
        toml::Value::Integer(value) => (*value).into(),
        toml::Value::Float(value) => (*value).into(),
        toml::Value::Boolean(value) => (*value).into(),
        toml::Value::Datetime(time) => time.to_string().into(),
        toml::Value::Array(items) => Value::list(items.iter().map(from_toml)),
        toml::Value::Table(table) => Value::map(
            table
                .iter()
                .map(|(key, item)| (key.as_str().into(), from_toml(item)))
                .collect(),
        ),
    }
}

pub fn csv_rows(source: &Source, delimiter: u8) -> Result<Vec<Vec<String>>, TemplateError> {
    let reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .delimiter(delimiter)
        .from_reader(source.text.as_bytes());
    reader
        .into_deserialize()
        .collect::<Result<_, _>>()
        .map_err(|error| {
            let start = error
                .position()
                .map_or(0, |position| position.byte() as usize);
            TemplateError::new(format!("this is not valid CSV: {error}"))
                .at(source, Span::new(start, start))
        })
}

fn from_dotenv(source: &Source) -> Result<Value, TemplateError> {
    let mut entries = Entries::new();
    let mut end = 0;
    for whole in source.text.split_inclusive('\n') {
        let span = Span::new(end, end + whole.len());
        end = span.end;
        let line = whole.trim();
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let entry = line
            .strip_prefix("export ")
            .unwrap_or(line)
            .split_once(['=', ':']);
        let entry =
            entry.and_then(|(name, value)| Some((name.trim(), dotenv_value(value.trim())?)));
        let (name, value) = entry.ok_or_else(|| {
            TemplateError::new("this is not a dotenv line")
                .help("write `NAME=value` or `NAME=\"value\"` on one line")
                .at(source, span)
        })?;
        entries.insert(name.into(), value.into());
    }
    Ok(Value::map(entries))
}

fn dotenv_value(text: &str) -> Option<String> {
    let Some(mark) = text.chars().next().filter(|c| "\"'".contains(*c)) else {
        return Some(text.split(" #").next()?.trim_end().to_owned());
    };
    let body = &text[1..];
    let (end, _) = body
        .match_indices(mark)
        .find(|(at, _)| !body[..*at].ends_with('\\'))?;
    let unescaped = quote::unquote(&body[..end], mark).filter(|_| mark == '"');
    Some(unescaped.unwrap_or_else(|| body[..end].to_owned()))
}
