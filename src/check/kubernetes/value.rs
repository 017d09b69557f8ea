//! The values in a manifest, as Kubernetes types them.

use std::sync::LazyLock;

use regex::Regex;

use crate::base::yaml::{Node, ScalarStyle, Value};

/// How the names of the controller's annotations for an Ingress start.
pub const INGRESS_PREFIX: &str = "alb.ingress.kubernetes.io/";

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
    /// A field of a map. Null and the empty string count as omitted.
    pub fn of(map: &'a Node, key: &str) -> Option<Self> {
        let (key, value) = map.entry(key)?;
        let is_omitted = value.is_null() || value.text() == Some("");
        (!is_omitted).then_some(Self { key, value })
    }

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

    /// The pairs of a list such as `a=b,c=d`, in which `\,` is a comma in a value. The error is a piece
    /// that is no pair.
    pub fn pairs(self) -> Result<Vec<(String, String)>, String> {
        const ESCAPED_COMMA: &str = "\0";
        let text = self.text().replace("\\,", ESCAPED_COMMA);
        let restore = |part: &str| part.trim().replace(ESCAPED_COMMA, ",");
        let pieces = text.split(',').map(str::trim);
        pieces
            .filter(|piece| !piece.is_empty())
            .map(|piece| match piece.split_once('=') {
                Some((key, value)) if !key.is_empty() => Ok((restore(key), restore(value))),
                _ => Err(restore(piece)),
            })
            .collect()
    }

    /// The value of an annotation that a controller reads with Go's `ParseBool`.
    pub fn flag(self) -> Option<bool> {
        match self.text() {
            "true" | "True" | "TRUE" | "t" | "T" | "1" => Some(true),
            "false" | "False" | "FALSE" | "f" | "F" | "0" => Some(false),
            _ => None,
        }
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
