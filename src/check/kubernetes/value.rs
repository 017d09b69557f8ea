//! The values in a manifest, as Kubernetes types them.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::yaml::{Node, ScalarStyle, Value};

/// The value below a path of keys.
pub fn dig<'a>(node: &'a Node, path: &[&str]) -> Option<&'a Node> {
    path.iter().try_fold(node, |node, key| node.get(key))
}

/// A key of a map and its value.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub key: &'a Node,
    pub value: &'a Node,
}

impl<'a> Field<'a> {
    pub fn name(self) -> &'a str {
        self.key.text().unwrap_or_default()
    }

    /// The value's text, which is empty for a list or map.
    pub fn text(self) -> &'a str {
        self.value.text().unwrap_or_default()
    }

    /// Whether the value is the word `null`. A script that found nothing prints this word, while a person leaves the value empty.
    pub fn says_null(self) -> bool {
        self.text().eq_ignore_ascii_case("null")
    }

    /// The items of a comma list.
    pub fn list(self) -> impl Iterator<Item = &'a str> {
        let items = self.text().split(',').map(str::trim);
        items.filter(|item| !item.is_empty())
    }

    /// Where a finding points: the value if it stands on the key's line, where a comment can follow it; else the key.
    pub fn place(self) -> &'a Node {
        let inline =
            matches!(*self.value.value, Value::Scalar(_, style) if style != ScalarStyle::Block);
        if inline && self.value.line == self.key.line && !matches!(self.text(), "" | "~") {
            self.value
        } else {
            self.key
        }
    }
}

/// The type that the API server sees.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    Null,
    Boolean(bool),
    Integer,
    Real,
    String,
    List,
    Map,
}

impl Type {
    /// Kubernetes reads YAML 1.1, in which a bare `no` is a boolean.
    pub fn of(node: &Node) -> Self {
        static NUMBERS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
            [
                r"^[-+]?([0-9][0-9_]*(\.0*)?|0x[0-9a-fA-F_]+|0o[0-7_]+|0b[01_]+)$",
                r"^[-+]?(\.[0-9]+|[0-9][0-9_]*(\.[0-9_]*)?)([eE][-+]?[0-9]{1,2})?$",
            ]
            .map(|pattern| Regex::new(pattern).expect("the pattern is valid"))
        });
        match (&*node.value, node.plain()) {
            (Value::List(_), _) => Self::List,
            (Value::Map(_), _) => Self::Map,
            _ if node.is_null() => Self::Null,
            (_, Some("true" | "True" | "TRUE" | "yes" | "Yes" | "YES")) => Self::Boolean(true),
            (_, Some("on" | "On" | "ON" | "y" | "Y")) => Self::Boolean(true),
            (_, Some("false" | "False" | "FALSE" | "no" | "No" | "NO")) => Self::Boolean(false),
            (_, Some("off" | "Off" | "OFF" | "n" | "N")) => Self::Boolean(false),
            (_, Some(text)) if NUMBERS[0].is_match(text) => Self::Integer,
            (_, Some(text)) if NUMBERS[1].is_match(text) => Self::Real,
            _ => Self::String,
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Null => "empty",
            Self::Boolean(_) => "a boolean",
            Self::Integer | Self::Real => "a number",
            Self::String => "a string",
            Self::List => "a list",
            Self::Map => "a map",
        }
    }
}
