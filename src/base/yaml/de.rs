//! Reads typed settings from a tree. Unlike a deserializer over text, it can read merged trees,
//! takes any scalar as text (an account id keeps its leading zeros), and takes one value for a list.

use std::collections::HashSet;
use std::fmt::Display;

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, IntoDeserializer, Visitor};

use super::node::{Node, Value};
use crate::base::diagnostic::Diagnostic;
use crate::base::text;

/// Reads a typed value from a node. An error names `file` and the line of the node at fault.
pub fn deserialize<T: DeserializeOwned>(file: &str, node: &Node) -> Result<T, Diagnostic> {
    T::deserialize(Reader(node)).map_err(|error| Diagnostic {
        file: file.to_owned(),
        ..error.at(node).0
    })
}

#[derive(Debug, thiserror::Error)]
#[error(transparent)]
struct Error(Diagnostic);

impl Error {
    /// The innermost node that sees the error places it.
    fn at(self, node: &Node) -> Self {
        if self.0.line.is_some() {
            self
        } else {
            Self(node.error("", self.0.message).help(self.0.help))
        }
    }
}

impl de::Error for Error {
    fn custom<T: Display>(message: T) -> Self {
        Self(Diagnostic::new("", message.to_string()))
    }

    fn unknown_field(key: &str, valid: &'static [&'static str]) -> Self {
        Self(Diagnostic::new("", format!("unknown key `{key}`")).fix(text::suggest(key, valid)))
    }

    fn unknown_variant(word: &str, valid: &'static [&'static str]) -> Self {
        Self(Diagnostic::new("", format!("unknown value `{word}`")).fix(text::suggest(word, valid)))
    }

    fn missing_field(key: &'static str) -> Self {
        Self(Diagnostic::new("", format!("the key `{key}` is missing")).fix("add it"))
    }
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Node);

impl<'a> Reader<'a> {
    fn expected(self, what: &str) -> Error {
        let found = match &*self.0.value {
            _ if self.0.is_null() => "nothing".to_owned(),
            Value::Scalar(text, _) => format!("`{}`", text::truncate(text, 60)),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a map".to_owned(),
        };
        let help = (what == "text" && self.0.text().is_none())
            .then(|| "text that starts with `{` or `[`, or holds `: `, needs quotes".to_owned());
        Error(
            self.0
                .error("", format!("expected {what}, found {found}"))
                .help(help),
        )
    }

    fn scalar(self, what: &str) -> Result<&'a str, Error> {
        self.0
            .text()
            .filter(|_| !self.0.is_null())
            .ok_or_else(|| self.expected(what))
    }

    fn placed<T>(self, result: Result<T, Error>) -> Result<T, Error> {
        result.map_err(|error| error.at(self.0))
    }
}

impl<'de> IntoDeserializer<'de, Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

macro_rules! whole_numbers {
    ($($method:ident)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
            let number = self.0.text().and_then(|text| text.parse().ok());
            self.placed(visitor.visit_u64(number.ok_or_else(|| self.expected("a whole number"))?))
        }
    )*};
}

impl<'de> de::Deserializer<'de> for Reader<'_> {
    type Error = Error;

    /// A scalar is a number only if it prints the same again: `007` and `1.10` stay text.
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Some(text) = self.0.text() else {
            return if self.0.is_map() {
                self.deserialize_map(visitor)
            } else {
                self.deserialize_seq(visitor)
            };
        };
        let plain = self.0.plain().unwrap_or_default();
        self.placed(
            match (
                plain.parse::<bool>(),
                plain.parse::<i64>(),
                plain.parse::<f64>(),
            ) {
                _ if self.0.is_null() => visitor.visit_unit(),
                (Ok(flag), ..) => visitor.visit_bool(flag),
                (_, Ok(whole), _) if whole.to_string() == text => visitor.visit_i64(whole),
                (.., Ok(real)) if text.contains('.') && real.to_string() == text => {
                    visitor.visit_f64(real)
                }
                _ => visitor.visit_str(text),
            },
        )
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.0.text().map(str::to_ascii_lowercase).as_deref() {
            Some("true" | "yes" | "on") => visitor.visit_bool(true),
            Some("false" | "no" | "off") => visitor.visit_bool(false),
            _ => Err(self.expected("`true` or `false`")),
        }
    }

    whole_numbers!(deserialize_u8 deserialize_u16 deserialize_u32 deserialize_u64);

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.placed(visitor.visit_str(self.scalar("text")?))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        self.placed(if self.0.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        })
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.placed(visitor.visit_newtype_struct(self))
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let items = match &*self.0.value {
            Value::List(items) => items.as_slice(),
            _ if self.0.is_null() => &[],
            _ => std::slice::from_ref(self.0),
        };
        self.placed(visitor.visit_seq(Placing(
            SeqDeserializer::new(items.iter().map(Reader)),
            items.iter(),
        )))
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if !self.0.is_map() && !self.0.is_null() {
            return Err(self.expected("a map"));
        }
        let entries = self.0.entries();
        let mut seen = HashSet::new();
        if let Some((key, _)) = entries.iter().find(|(key, _)| !seen.insert(key.text())) {
            let message = format!("the key `{}` stands twice", key.text().unwrap_or_default());
            return Err(Error(key.error("", message).fix("remove one of them")));
        }
        let map = MapDeserializer::new(
            entries
                .iter()
                .map(|(key, value)| (Reader(key), Reader(value))),
        );
        self.placed(visitor.visit_map(Placing(
            map,
            entries.iter().flat_map(|(key, value)| [key, value]),
        )))
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_map(visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        let word = self.scalar(&format!("one of {}", text::quoted_list(words)))?;
        self.placed(visitor.visit_enum(word.into_deserializer()))
    }

    serde::forward_to_deserialize_any! {
        i8 i16 i32 i64 f32 f64 char bytes byte_buf unit unit_struct tuple tuple_struct ignored_any
    }
}

/// Walks the nodes in step with a list or map, to place errors that `TryFrom` raises after a node was read.
struct Placing<A, N>(A, N);

impl<'a, A, N: Iterator<Item = &'a Node>> Placing<A, N> {
    fn step<T>(&mut self, read: impl FnOnce(&mut A) -> Result<T, Error>) -> Result<T, Error> {
        let result = read(&mut self.0);
        match self.1.next() {
            Some(node) => Reader(node).placed(result),
            None => result,
        }
    }
}

impl<'de, 'a, A, N> de::SeqAccess<'de> for Placing<A, N>
where
    A: de::SeqAccess<'de, Error = Error>,
    N: Iterator<Item = &'a Node>,
{
    type Error = Error;

    fn next_element_seed<T: de::DeserializeSeed<'de>>(
        &mut self,
        seed: T,
    ) -> Result<Option<T::Value>, Error> {
        self.step(|list| list.next_element_seed(seed))
    }
}

impl<'de, 'a, A, N> de::MapAccess<'de> for Placing<A, N>
where
    A: de::MapAccess<'de, Error = Error>,
    N: Iterator<Item = &'a Node>,
{
    type Error = Error;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, Error> {
        self.step(|map| map.next_key_seed(seed))
    }

    fn next_value_seed<T: de::DeserializeSeed<'de>>(&mut self, seed: T) -> Result<T::Value, Error> {
        self.step(|map| map.next_value_seed(seed))
    }
}
