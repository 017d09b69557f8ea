//! The values that a Go template computes with.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use super::number;
use crate::render::error::{TemplateError, fail};

pub type Entries = BTreeMap<Rc<str>, Value>;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// Go's `nil`, and also its "no value".
    #[default]
    Nil,
    Bool(bool),
    Int(i64),
    Float(f64),
    Str(Rc<str>),
    Bytes(Rc<[u8]>),
    List(Rc<[Value]>),
    /// Shared and mutable, because `coll.Set` changes a map in place.
    Map(Rc<RefCell<Entries>>),
}

impl Value {
    pub fn list<T: Into<Value>>(items: impl IntoIterator<Item = T>) -> Self {
        Self::List(items.into_iter().map(Into::into).collect())
    }

    pub fn map(entries: Entries) -> Self {
        Self::Map(Rc::new(RefCell::new(entries)))
    }

    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(value) => *value,
            Self::Int(value) => *value != 0,
            Self::Float(value) => *value != 0.0,
            _ => self.len() != Some(0),
        }
    }

    /// The length of a collection, or of a string in bytes.
    pub fn len(&self) -> Option<usize> {
        match self {
            Self::Str(text) => Some(text.len()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(items) => Some(items.len()),
            Self::Map(entries) => Some(entries.borrow().len()),
            _ => None,
        }
    }

    /// The type as Go's `%T` prints it.
    pub fn go_type(&self) -> &'static str {
        match self {
            Self::Nil => "<nil>",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Float(_) => "float64",
            Self::Str(_) => "string",
            Self::Bytes(_) => "[]uint8",
            Self::List(_) => "[]interface {}",
            Self::Map(_) => "map[string]interface {}",
        }
    }

    /// The type as an error message names it.
    pub fn described(&self) -> &'static str {
        match self {
            Self::Nil => "nil",
            Self::Bool(_) => "a boolean",
            Self::Int(_) => "an integer",
            Self::Float(_) => "a decimal number",
            Self::Str(_) => "a string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "a list",
            Self::Map(_) => "a map",
        }
    }

    /// The value as gomplate's functions read text.
    pub fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Nil => "nil".into(),
            Self::Str(text) => Cow::Borrowed(text),
            Self::Bytes(bytes) => String::from_utf8_lossy(bytes),
            other => other.to_string().into(),
        }
    }

    pub fn bytes(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Bytes(bytes) => Cow::Borrowed(bytes),
            other => other.text().into_owned().into_bytes().into(),
        }
    }

    pub fn items(&self) -> Result<&[Value], TemplateError> {
        match self {
            Self::List(items) => Ok(items),
            other => fail!("expected a list, found {}", other.described()),
        }
    }

    pub fn entries(&self) -> Result<&RefCell<Entries>, TemplateError> {
        match self {
            Self::Map(entries) => Ok(entries),
            other => fail!("expected a map, found {}", other.described()),
        }
    }

    /// The `Int` or `Float` that gomplate reads this as: it takes booleans and numeric strings.
    pub fn number(&self) -> Option<Value> {
        match self {
            Self::Int(_) | Self::Float(_) => Some(self.clone()),
            Self::Bool(value) => Some(Self::Int(i64::from(*value))),
            Self::Str(text) => {
                let text = text.replace(',', "");
                number::parse_int(&text)
                    .map(Self::Int)
                    .or_else(|| number::parse_float(&text).map(Self::Float))
            }
            _ => None,
        }
    }

    pub fn float(&self) -> Result<f64, TemplateError> {
        match self.number() {
            Some(Self::Int(value)) => Ok(value as f64),
            Some(Self::Float(value)) => Ok(value),
            _ => fail!("`{self}` is not a number"),
        }
    }

    pub fn int(&self) -> Result<i64, TemplateError> {
        match self.number() {
            Some(Self::Int(value)) => Ok(value),
            _ => Ok(self.float()? as i64),
        }
    }

    /// gomplate's `conv.ToBool`, which is stricter than `if`.
    pub fn boolean(&self) -> bool {
        let is_word = |word: &str| self.text().eq_ignore_ascii_case(word);
        self.float().is_ok_and(|value| value == 1.0)
            || ["t", "true", "yes"].into_iter().any(is_word)
    }
}

/// Go's `%v`.
impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let gap = |index: usize| if index == 0 { "" } else { " " };
        match self {
            Self::Nil => f.write_str("<nil>"),
            Self::Bool(value) => write!(f, "{value}"),
            Self::Int(value) => write!(f, "{value}"),
            Self::Float(value) => f.write_str(&number::shortest(*value)),
            Self::Str(text) => f.write_str(text),
            Self::Bytes(bytes) => Self::list(bytes.iter().copied()).fmt(f),
            Self::List(items) => {
                f.write_str("[")?;
                for (index, item) in items.iter().enumerate() {
                    write!(f, "{}{item}", gap(index))?;
                }
                f.write_str("]")
            }
            Self::Map(entries) => {
                f.write_str("map[")?;
                for (index, (key, item)) in entries.borrow().iter().enumerate() {
                    write!(f, "{}{key}:{item}", gap(index))?;
                }
                f.write_str("]")
            }
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl From<$source> for Value {
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from!(
    bool => Bool, u8 => Int, i64 => Int, f64 => Float,
    &str => Str, String => Str, Cow<'_, str> => Str, Rc<str> => Str
);

impl From<usize> for Value {
    fn from(count: usize) -> Self {
        Self::Int(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

impl From<&serde_json::Value> for Value {
    fn from(json: &serde_json::Value) -> Self {
        use serde_json::Value as Json;
        match json {
            Json::Null => Self::Nil,
            Json::Bool(value) => Self::Bool(*value),
            Json::Number(number) => match number.as_i64() {
                Some(value) => Self::Int(value),
                None => number.as_f64().map_or(Self::Nil, Self::Float),
            },
            Json::String(text) => text.as_str().into(),
            Json::Array(items) => Self::list(items),
            Json::Object(entries) => entries.into(),
        }
    }
}

impl From<&serde_json::Map<String, serde_json::Value>> for Value {
    fn from(object: &serde_json::Map<String, serde_json::Value>) -> Self {
        let entries = object.iter();
        Self::map(
            entries
                .map(|(key, item)| (key.as_str().into(), item.into()))
                .collect(),
        )
    }
}

impl serde::Serialize for Value {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Nil => serializer.serialize_unit(),
            Self::Bool(value) => value.serialize(serializer),
            Self::Int(value) => value.serialize(serializer),
            Self::Float(value) => value.serialize(serializer),
            Self::Str(_) | Self::Bytes(_) => self.text().serialize(serializer),
            Self::List(items) => items.serialize(serializer),
            Self::Map(entries) => entries.serialize(serializer),
        }
    }
}
