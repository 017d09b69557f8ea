//! Manifests that the caller has rendered with some other tool.

use crate::base::diagnostic::Diagnostic;
use crate::base::text;
use crate::base::yaml::{self, Node};

/// What `--manifests` and `--base-manifests` name.
pub struct Manifests {
    pub head: Stream,
    pub base: Option<Stream>,
}

/// Kubernetes objects in YAML or JSON.
pub struct Stream {
    /// What findings call it.
    pub(super) name: String,
    pub(super) text: String,
}

impl Stream {
    /// Takes a stream that may be empty, as a base is before the first deployment.
    pub fn new(name: &str, text: &str) -> Result<Self, Diagnostic> {
        let stream = Self {
            name: name.to_owned(),
            text: text::normalize(text).into_owned(),
        };
        objects(name, &stream.text)?;
        Ok(stream)
    }

    /// Refuses a stream without objects, which is what a failed tool leaves in a pipe.
    pub fn with_objects(self) -> Result<Self, Diagnostic> {
        if objects(&self.name, &self.text)?.is_empty() {
            let error = Diagnostic::new(&self.name, "this holds no Kubernetes object");
            return Err(error.fix("check that the program that wrote it has succeeded"));
        }
        Ok(self)
    }
}

/// Parses rendered manifests. Jsonnet wraps its objects in lists and maps, so those are opened.
pub(super) fn objects(name: &str, text: &str) -> Result<Vec<Node>, Diagnostic> {
    let mut left = yaml::parse(name, text)?;
    let mut objects = Vec::new();
    while let Some(node) = left.pop() {
        let kind = node.get("kind").and_then(Node::text);
        if kind.is_some_and(|kind| kind != "List") && node.get("apiVersion").is_some() {
            objects.push(node);
        } else {
            left.extend_from_slice(node.items());
            left.extend(node.entries().into_iter().map(|(_, value)| value.clone()));
        }
    }
    objects.reverse();
    Ok(objects)
}
