//! One Kubernetes object in a document.

use std::collections::HashMap;
use std::fmt;

use super::kustomize::Overlays;
use super::value::{Field, Type, dig};
use crate::base::text;
use crate::base::yaml::{Node, Value};
use crate::check::document::Document;
use crate::check::finding::Finding;
use crate::config::Rule;

#[derive(Clone, Copy)]
pub struct Object<'a> {
    pub document: &'a Document,
    pub node: &'a Node,
    pub api_version: &'a str,
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: Option<&'a str>,
    /// False for a patch, and for what a patch or a substitution will still change.
    pub whole: bool,
    /// Whether it passes through Kustomize on its way to the cluster.
    pub kustomized: bool,
}

/// What tells an object from the others of its kind, in any revision. Without a namespace, which something else then supplies,
/// only objects of one folder are known to share theirs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Identity<'a> {
    /// `Err` holds the file's folder, which stands in when the object names no namespace.
    namespace: Result<&'a str, &'a str>,
    name: &'a str,
}

/// Whether it is a patch directive, or holds a variable of Helm, Flux, Kustomize, sops or an Argo CD plugin.
pub fn has_variable(text: &str) -> bool {
    ["{{", "${", "$(", "$ARGOCD_", "$patch", "<path:", "ENC["]
        .iter()
        .any(|sign| text.contains(sign))
}

/// Whether there is a variable anywhere in it.
fn unfinished(node: &Node) -> bool {
    match &*node.value {
        Value::Scalar(text, _) => has_variable(text),
        Value::List(items) => items.iter().any(unfinished),
        // A bare `{{ x }}` parses as a map whose key is a map.
        Value::Map(entries) => entries
            .iter()
            .any(|(key, value)| key.text().is_none() || unfinished(key) || unfinished(value)),
    }
}

/// Indexes items by their object's identity. An identity that several of them share gives `None`.
pub fn by_identity<'a, 'i, T>(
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
    /// The objects in a document, including the items of a `List`.
    pub fn all_in(document: &'a Document, overlays: &Overlays) -> Vec<Self> {
        let nodes = document.yaml.iter().flatten().flat_map(|root| {
            let kind = root.get("kind").and_then(Node::text);
            match root.get("items") {
                Some(list) if kind == Some("List") => list.items(),
                _ => std::slice::from_ref(root),
            }
        });
        nodes
            .filter_map(|node| Self::read(document, node, overlays))
            .collect()
    }

    fn read(document: &'a Document, node: &'a Node, overlays: &Overlays) -> Option<Self> {
        let text = |path: &[&str]| dig(node, path).filter(|node| !node.is_null())?.text();
        let api_version = text(&["apiVersion"])?;
        let kind = text(&["kind"])?;
        let name = text(&["metadata", "name"]).unwrap_or_default();
        let essential_key = match kind {
            "Service" => "ports",
            _ => "serviceRef",
        };
        let is_fragment = !document.is_built()
            && dig(node, &["spec", essential_key]).is_none()
            && overlays.may_be_patch(&document.path);
        // The parser does not keep tags such as `!!str`, which change a value's type.
        let source = document.text.get(node.range.clone());
        let has_tag = source.is_some_and(|source| source.contains(": !"));
        let will_change = unfinished(node) || overlays.may_patch(&document.path, kind, name);
        Some(Self {
            document,
            node,
            api_version,
            kind,
            name,
            namespace: document.namespace(text(&["metadata", "namespace"])),
            kustomized: overlays.builds(&document.path),
            whole: !(is_fragment || has_tag || will_change),
        })
    }

    pub fn identity(&self) -> Identity<'a> {
        self.neighbour(self.name)
    }

    /// The identity of the object of that name in the same namespace.
    pub fn neighbour<'n>(&self, name: &'n str) -> Identity<'n>
    where
        'a: 'n,
    {
        let folder = self.document.path.folders().next().unwrap_or_default();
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

    /// Whether `text`, the value of `key`, may rest on a release's name or namespace that arnsync has made up.
    /// The cluster may then get another value, so no rule must rely on this one.
    pub fn is_made_up(&self, key: &str, text: &str) -> bool {
        let document = self.document;
        let Some((built, chart)) = document.built().zip(document.chart()) else {
            return false;
        };
        chart.has_made_up_words(text)
            && built
                .template_at(&document.text, self.node.line)
                .is_none_or(|template| template.may_use_release(key))
    }

    pub fn has_made_up_value(&self, field: Field) -> bool {
        self.is_made_up(field.name(), field.text())
    }

    /// The field at a path of keys, even if its value is null.
    pub fn written(&self, path: &[&str]) -> Option<Field<'a>> {
        let (last, parents) = path.split_last()?;
        let (key, value) = dig(self.node, parents)?.entry(last)?;
        Some(Field { key, value })
    }

    /// The field at a path of keys. Null and the empty string count as omitted.
    pub fn field(&self, path: &[&str]) -> Option<Field<'a>> {
        let (last, parents) = path.split_last()?;
        Field::of(dig(self.node, parents)?, last)
    }

    pub fn spec(&self, key: &str) -> Option<Field<'a>> {
        self.field(&["spec", key])
    }

    pub fn annotation(&self, key: &str) -> Option<Field<'a>> {
        self.field(&["metadata", "annotations", key])
    }

    /// Whether the API server gets an annotation as a string. Kustomize quotes bare numbers and booleans.
    pub fn is_string_annotation(&self, annotation: Field) -> bool {
        match Type::of(annotation.value) {
            Type::String | Type::Null => true,
            Type::Boolean(_) | Type::Integer | Type::Real => self.kustomized,
            Type::List | Type::Map => false,
        }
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

    /// An error about this object, which points at `place`.
    pub fn error(
        &self,
        rule: Rule,
        place: &Node,
        message: impl fmt::Display,
        fix: impl Into<String>,
    ) -> Finding {
        let diagnostic = place.error(self.document.path.as_str(), format!("{self}: {message}"));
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
