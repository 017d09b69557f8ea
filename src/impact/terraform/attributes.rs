//! One side of a resource's change, with what is unknown or sensitive left out.

use std::collections::BTreeMap;

use serde_json::Value;
use serde_json::value::RawValue;

use super::document::Members;

/// A resource's attributes, or the marks that mirror them. Each is parsed when it is asked for.
#[derive(Default)]
pub(super) struct Tree<'a> {
    members: Members<'a>,
    /// Whether one mark covers all attributes.
    is_all_marked: bool,
}

impl<'a> Tree<'a> {
    pub fn of(json: Option<&'a RawValue>) -> Self {
        let json = json.map_or("null", RawValue::get);
        Self {
            members: serde_json::from_str(json).unwrap_or_default(),
            is_all_marked: json == "true",
        }
    }

    pub fn get(&self, attribute: &str) -> Value {
        let json = self.members.get(attribute);
        let value = json.and_then(|json| serde_json::from_str(json.get()).ok());
        value.unwrap_or_default()
    }

    /// The strings at a path such as `endpoint.address`. It passes through lists.
    pub fn texts(&self, path: &str) -> Vec<String> {
        let values = self.at(path).into_iter().filter_map(|value| match value {
            Value::String(text) if !text.is_empty() => Some(text),
            _ => None,
        });
        values.collect()
    }

    /// For a tree of marks, whether the value at a path is marked, or something around it.
    pub fn marks(&self, path: &str) -> bool {
        let ends = path.match_indices('.').map(|(end, _)| end);
        let mut paths = ends.chain([path.len()]).map(|end| &path[..end]);
        self.is_all_marked || paths.any(|path| self.at(path).contains(&Value::Bool(true)))
    }

    fn at(&self, path: &str) -> Vec<Value> {
        let mut steps = path.split('.');
        let mut values = items(self.get(steps.next().unwrap_or_default()));
        for step in steps {
            let members = values
                .iter_mut()
                .filter_map(|value| value.get_mut(step).map(Value::take));
            values = members.flat_map(items).collect();
        }
        values
    }
}

fn items(value: Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items,
        other => vec![other],
    }
}

/// A resource before or after the apply.
pub(super) struct Attributes<'a> {
    pub values: &'a Tree<'a>,
    pub unknown: &'a Tree<'a>,
    /// The marks of both sides, since a value that one side marks may be the other's too.
    pub sensitive: &'a [Tree<'a>; 2],
    /// The values of the plan's sensitive variables.
    pub secrets: &'a [String],
}

/// The tags that may be kept.
pub(super) struct Tags {
    pub known: BTreeMap<String, String>,
    /// Whether one was left out.
    pub is_partial: bool,
}

impl Attributes<'_> {
    pub fn is_sensitive(&self, path: &str) -> bool {
        self.sensitive.iter().any(|marks| marks.marks(path))
    }

    pub fn is_unknown(&self, path: &str) -> bool {
        self.unknown.marks(path)
    }

    pub fn texts(&self, path: &str) -> Vec<String> {
        if self.is_sensitive(path) {
            return Vec::new();
        }
        self.values.texts(path)
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.texts(path).pop()
    }

    pub fn port(&self) -> Option<u16> {
        let port = self.values.get("port").as_u64()?;
        port.try_into().ok().filter(|_| !self.is_sensitive("port"))
    }

    /// The resource's own tags and the provider's default tags.
    ///
    /// One unknown value makes all of `tags_all` unknown, and often all of `tags`. Those tags are then
    /// taken from `earlier`, since calling them all lost would be a false alarm.
    pub fn tags(&self, earlier: &Tree) -> Tags {
        let with_own = if self.is_unknown("tags") {
            earlier
        } else {
            self.values
        };
        let own = tag_map(with_own, "tags");
        let is_unknown = self.is_unknown("tags_all");
        let all = if is_unknown { earlier } else { self.values };
        let mut known = tag_map(all, "tags_all");
        let earlier_own = tag_map(all, "tags");
        known.retain(|key, _| !earlier_own.contains_key(key));

        // The provider copies tags into `tags_all` without their marks, and default tags never have any.
        let total = known.len() + own.len();
        known.retain(|_, value| !self.secrets.iter().any(|secret| value.contains(secret)));
        known.extend(own);
        for marks in self.sensitive {
            for attribute in ["tags", "tags_all"] {
                match marks.get(attribute) {
                    _ if marks.marks(attribute) => known.clear(),
                    marked => known.retain(|key, _| marked[key] != true),
                }
            }
        }
        Tags {
            is_partial: is_unknown || known.len() < total,
            known,
        }
    }
}

fn tag_map(tree: &Tree, attribute: &str) -> BTreeMap<String, String> {
    let Value::Object(tags) = tree.get(attribute) else {
        return BTreeMap::new();
    };
    let known = tags
        .into_iter()
        .filter_map(|(key, value)| Some((key, value.as_str()?.to_owned())));
    known.collect()
}
