//! Reads values out of AWS's replies. XML and JSON both arrive as the same kind of tree.

use std::collections::BTreeMap;

use serde_json::Value;

/// A part of a reply. Paths are member names joined by dots, and they lead through lists.
///
/// It has no `Debug` on purpose: replies can hold secrets, and only named values may leave them.
#[derive(Clone, Copy)]
pub struct Node<'a>(pub &'a Value);

impl<'a> Node<'a> {
    /// Everything at the path. The empty path gives the node itself.
    pub fn all(self, path: &str) -> Vec<Node<'a>> {
        let mut nodes = vec![self];
        for name in path.split('.').filter(|name| !name.is_empty()) {
            let members = nodes.iter().filter_map(|node| node.0.get(name));
            let values = members.flat_map(|member| match member {
                Value::Array(items) => items.as_slice(),
                single => std::slice::from_ref(single),
            });
            nodes = values.map(Node).collect();
        }
        nodes
    }

    /// Its own value as text, if it is a number, a boolean or a string that is not empty.
    pub fn value(self) -> Option<String> {
        match self.0 {
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            Value::Number(_) | Value::Bool(_) => Some(self.0.to_string()),
            Value::Null | Value::Array(_) | Value::Object(_) => None,
        }
    }

    /// Every value at the path.
    pub fn texts(self, path: &str) -> Vec<String> {
        self.all(path).into_iter().filter_map(Node::value).collect()
    }

    /// The first value at the path.
    pub fn text(self, path: &str) -> Option<String> {
        self.all(path).into_iter().find_map(Node::value)
    }

    pub fn is_true(self, path: &str) -> bool {
        self.text(path).is_some_and(|text| text == "true")
    }

    /// Itself as one tag, in any of the spellings that the services use.
    pub fn tag(self) -> Option<(String, String)> {
        let spellings = [("Key", "Value"), ("key", "value")];
        spellings
            .into_iter()
            .find_map(|(key, value)| Some((self.text(key)?, self.text(value).unwrap_or_default())))
    }

    /// Itself as tags that are written as one object.
    pub fn entries(self) -> impl Iterator<Item = (String, String)> + use<'a> {
        let entries = self.0.as_object().into_iter().flatten();
        entries.map(|(key, value)| (key.clone(), Node(value).value().unwrap_or_default()))
    }

    /// The tags that are listed at the path.
    pub(super) fn tags(self, path: &str) -> BTreeMap<String, String> {
        self.all(path).into_iter().filter_map(Node::tag).collect()
    }

    /// The tags that are written as one object at the path.
    pub(super) fn tag_map(self, path: &str) -> BTreeMap<String, String> {
        self.all(path).into_iter().flat_map(Node::entries).collect()
    }
}
