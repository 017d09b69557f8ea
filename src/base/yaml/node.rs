//! The tree of a YAML document.

use std::collections::{HashMap, HashSet};
use std::ops::Range;
use std::rc::Rc;

use crate::base::diagnostic::Diagnostic;

/// A value and its position. It is cheap to clone: an alias shares its anchor's node, position included.
#[derive(Clone, Debug)]
pub struct Node {
    /// Its line, counted from 1; 0 for a node that stands in no file.
    pub line: usize,
    pub column: usize,
    /// Bytes of the text given to the parser.
    pub range: Range<usize>,
    pub value: Rc<Value>,
}

#[derive(Debug)]
pub enum Value {
    Scalar(String, ScalarStyle),
    List(Vec<Node>),
    /// As written; [`Node::entries`] resolves merge keys.
    Map(Vec<(Node, Node)>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScalarStyle {
    Plain,
    Quoted,
    /// `|` or `>`.
    Block,
}

impl Node {
    /// A node that stands in no file.
    pub fn detached(value: Value) -> Self {
        Self {
            line: 0,
            column: 0,
            range: 0..0,
            value: Rc::new(value),
        }
    }

    /// A scalar's text, whatever its type.
    pub fn text(&self) -> Option<&str> {
        match &*self.value {
            Value::Scalar(text, _) => Some(text),
            _ => None,
        }
    }

    /// The text of a scalar without quotes: only such a one can be a number, a boolean or null.
    pub fn plain(&self) -> Option<&str> {
        match &*self.value {
            Value::Scalar(text, ScalarStyle::Plain) => Some(text),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        matches!(self.plain(), Some("" | "~" | "null" | "Null" | "NULL"))
    }

    pub fn is_map(&self) -> bool {
        matches!(*self.value, Value::Map(_))
    }

    /// A list's items; none for anything else.
    pub fn items(&self) -> &[Node] {
        match &*self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    /// A map's own entries, then those that `<<` merges in; none for anything else.
    pub fn entries(&self) -> Vec<&(Node, Node)> {
        let Value::Map(written) = &*self.value else {
            return Vec::new();
        };
        let (merges, mut entries): (Vec<_>, Vec<_>) = written
            .iter()
            .partition(|(key, _)| key.plain() == Some("<<"));
        if !merges.is_empty() {
            let mut seen: HashSet<_> = entries.iter().map(|(key, _)| key.text()).collect();
            let maps = merges
                .into_iter()
                .flat_map(|(_, from)| [from].into_iter().chain(from.items()));
            entries.extend(
                maps.flat_map(Node::entries)
                    .filter(|(key, _)| seen.insert(key.text())),
            );
        }
        entries
    }

    /// A map's key and value. The last of two equal keys wins, as in Helm.
    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.entries()
            .into_iter()
            .rfind(|(candidate, _)| candidate.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    /// A map without one of its keys.
    pub fn without(&self, key: &str) -> Node {
        let others = self
            .entries()
            .into_iter()
            .filter(|(candidate, _)| candidate.text() != Some(key));
        Node {
            value: Rc::new(Value::Map(others.cloned().collect())),
            ..self.clone()
        }
    }

    /// This node laid over `base`: maps merge by key; lists and scalars replace.
    pub fn over(&self, base: &Node) -> Node {
        if self.is_null() {
            return if base.is_map() {
                base.clone()
            } else {
                self.clone()
            };
        }
        if !self.is_map() || !base.is_map() {
            return self.clone();
        }
        let own = self.entries();
        let inherited = base.entries();
        let overridden: HashSet<_> = own.iter().map(|(key, _)| key.text()).collect();
        let below: HashMap<_, _> = inherited
            .iter()
            .map(|(key, value)| (key.text(), value))
            .collect();
        let kept = inherited
            .iter()
            .filter(|(key, _)| !overridden.contains(&key.text()));
        let merged = own.iter().map(|(key, value)| {
            (
                key.clone(),
                below
                    .get(&key.text())
                    .map_or_else(|| value.clone(), |base| value.over(base)),
            )
        });
        let entries = kept.map(|entry| (*entry).clone()).chain(merged).collect();
        Node {
            value: Rc::new(Value::Map(entries)),
            ..self.clone()
        }
    }

    /// Whether both hold the same data in the same order, wherever it stands.
    pub fn same_data(&self, other: &Node) -> bool {
        match (&*self.value, &*other.value) {
            (Value::Scalar(a, _), Value::Scalar(b, _)) => a == b && self.plain() == other.plain(),
            (Value::List(a), Value::List(b)) => same_data(a, b),
            (Value::Map(a), Value::Map(b)) => {
                a.len() == b.len()
                    && a.iter()
                        .zip(b)
                        .all(|(a, b)| a.0.same_data(&b.0) && a.1.same_data(&b.1))
            }
            _ => false,
        }
    }

    /// Roughly the bytes of memory that a copy of its data takes, with every alias written out.
    pub fn expanded_bytes(&self) -> usize {
        const VALUE: usize = 64;
        const MAP: usize = 512;
        match &*self.value {
            Value::Scalar(text, _) => VALUE + text.len(),
            Value::List(items) => VALUE + items.iter().map(Node::expanded_bytes).sum::<usize>(),
            Value::Map(entries) => {
                let sizes = entries
                    .iter()
                    .map(|(key, value)| key.expanded_bytes() + value.expanded_bytes());
                MAP + sizes.sum::<usize>()
            }
        }
    }

    /// A diagnostic that points at this node.
    pub fn error(&self, file: &str, message: impl Into<String>) -> Diagnostic {
        let diagnostic = Diagnostic::new(file, message);
        if self.line == 0 {
            diagnostic
        } else {
            diagnostic.line(self.line).column(self.column)
        }
    }
}

/// Whether two lists of nodes, such as the documents of two files, hold the same data.
pub fn same_data(a: &[Node], b: &[Node]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.same_data(b))
}
