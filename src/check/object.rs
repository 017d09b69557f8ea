//! Kubernetes objects among the files, and their values as Kubernetes types them.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

use super::Finding;
use super::kustomize::Overlays;
use super::tree::File;
use crate::base::text;
use crate::base::yaml::{Node, ScalarStyle, Value};
use crate::config::Rule;

#[derive(Clone, Copy)]
pub(super) struct Object<'a> {
    pub file: &'a File,
    pub node: &'a Node,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    /// False for a patch, and for what a patch or a substitution will still change.
    pub whole: bool,
}

/// The same in two revisions of an object. Without a namespace, which something else then supplies,
/// only objects of one folder are known to share theirs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Identity<'a> {
    namespace: Result<&'a str, &'a str>,
    name: &'a str,
}

/// A key of a map and its value.
#[derive(Clone, Copy)]
pub(super) struct Field<'a> {
    pub key: &'a Node,
    pub value: &'a Node,
}

pub(super) fn all<'a>(file: &'a File, overlays: &Overlays) -> Vec<Object<'a>> {
    let nodes = file.documents.iter().flatten().flat_map(|document| {
        match (
            document.get("kind").and_then(Node::text),
            document.get("items"),
        ) {
            (Some("List"), Some(list)) => list.items(),
            _ => std::slice::from_ref(document),
        }
    });
    let object = |node: &'a Node| {
        let text = |path: &[&str]| dig(node, path).filter(|node| !node.is_null())?.text();
        let (api_version, kind) = (text(&["apiVersion"])?, text(&["kind"])?);
        let name = text(&["metadata", "name"]).unwrap_or_default();
        let essential = if kind == "Service" {
            "ports"
        } else {
            "serviceRef"
        };
        let fragment =
            dig(node, &["spec", essential]).is_none() && overlays.may_be_patch(&file.path);
        // The tree does not keep tags such as `!!str`, which change a value's type.
        let tagged = (file.text.get(node.range.clone())).is_some_and(|text| text.contains(": !"));
        Some(Object {
            file,
            node,
            api_version,
            kind,
            name,
            namespace: text(&["metadata", "namespace"]),
            whole: !(fragment
                || tagged
                || unfinished(node)
                || overlays.touch(&file.path, kind, name)),
        })
    };
    nodes.filter_map(object).collect()
}

/// Whether it holds a patch directive, or a variable of Helm, Flux, Kustomize, sops or an Argo CD plugin.
fn unfinished(node: &Node) -> bool {
    match &*node.value {
        Value::Scalar(text, _) => ["{{", "${", "$(", "$ARGOCD_", "$patch", "<path:", "ENC["]
            .iter()
            .any(|sign| text.contains(sign)),
        Value::List(items) => items.iter().any(unfinished),
        // A bare `{{ x }}` parses as a map whose key is a map.
        Value::Map(entries) => entries
            .iter()
            .any(|(key, value)| key.text().is_none() || unfinished(key) || unfinished(value)),
    }
}

pub(super) fn dig<'a>(node: &'a Node, path: &[&str]) -> Option<&'a Node> {
    path.iter().try_fold(node, |node, key| node.get(key))
}

/// Each identity that only one of the items has.
pub(super) fn by_identity<'a, 'i, T>(
    items: &'i [T],
    object: impl Fn(&T) -> &Object<'a>,
) -> HashMap<Identity<'a>, Option<&'i T>> {
    let mut index = HashMap::new();
    for item in items {
        index
            .entry(object(item).identity())
            .and_modify(|only| *only = None)
            .or_insert(Some(item));
    }
    index
}

impl<'a> Object<'a> {
    pub fn identity(&self) -> Identity<'a> {
        self.neighbour(self.name)
    }

    /// The identity of the object of that name in the same namespace.
    pub fn neighbour(&self, name: &'a str) -> Identity<'a> {
        let folder = self.file.path.folders().next().unwrap_or_default();
        Identity {
            namespace: self.namespace.ok_or(folder),
            name,
        }
    }

    /// Whether the two cannot be one object written twice, or moved to another folder.
    pub fn differs_from(&self, other: &Object) -> bool {
        self.name != other.name
            || self
                .namespace
                .zip(other.namespace)
                .is_some_and(|(a, b)| a != b)
    }

    /// Present even if its value is null.
    pub fn written(&self, path: &[&str]) -> Option<Field<'a>> {
        let (last, parents) = path.split_last()?;
        let (key, value) = dig(self.node, parents)?.entry(last)?;
        Some(Field { key, value })
    }

    /// Null and the empty string count as omitted.
    pub fn field(&self, path: &[&str]) -> Option<Field<'a>> {
        self.written(path)
            .filter(|field| !field.value.is_null() && field.value.text() != Some(""))
    }

    pub fn spec(&self, key: &str) -> Option<Field<'a>> {
        self.field(&["spec", key])
    }

    pub fn annotation(&self, key: &str) -> Option<Field<'a>> {
        self.field(&["metadata", "annotations", key])
    }

    pub fn fields(&self, path: &[&str]) -> impl Iterator<Item = Field<'a>> + use<'a> {
        let entries = dig(self.node, path).map(Node::entries).unwrap_or_default();
        entries.into_iter().map(|(key, value)| Field { key, value })
    }

    /// Where a finding about the object as a whole points.
    pub fn head(&self) -> &'a Node {
        let name = self.field(&["metadata", "name"]);
        name.map_or(self.node, Field::place)
    }

    pub fn error(
        &self,
        rule: Rule,
        place: &Node,
        message: impl fmt::Display,
        fix: impl Into<String>,
    ) -> Finding {
        let diagnostic = place.error(self.file.path.as_str(), format!("{self}: {message}"));
        Finding::error(rule, diagnostic.fix(fix))
    }
}

impl fmt::Display for Object<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = text::truncate(self.name, 253);
        match self.namespace {
            _ if name.is_empty() => f.write_str(self.kind),
            Some(namespace) => write!(
                f,
                "{} `{}/{name}`",
                self.kind,
                text::truncate(namespace, 63)
            ),
            None => write!(f, "{} `{name}`", self.kind),
        }
    }
}

impl<'a> Field<'a> {
    pub fn name(self) -> &'a str {
        self.key.text().unwrap_or_default()
    }

    /// Empty for a list or map.
    pub fn text(self) -> &'a str {
        self.value.text().unwrap_or_default()
    }

    /// A script that found nothing prints this word, while a person leaves the value empty.
    pub fn says_null(self) -> bool {
        self.text().eq_ignore_ascii_case("null")
    }

    /// The items of a comma list.
    pub fn list(self) -> impl Iterator<Item = &'a str> {
        let items = self.text().split(',').map(str::trim);
        items.filter(|item| !item.is_empty())
    }

    /// The value if it stands on the key's line, where a comment can follow it; else the key.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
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
