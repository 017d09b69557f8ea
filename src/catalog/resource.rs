//! What is kept of one resource. Everything else in AWS's reply is dropped on arrival.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::base::text;

/// One resource of any kind. This is also its form in an inventory file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    /// What a lookup gives without `field=`; for a parameter, its name.
    pub id: String,
    pub names: Vec<String>,
    /// Names that count only if no resource has them as its own, such as a certificate's
    /// alternative names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
    /// Further spellings of its ids. They prove that it lives, but no lookup gives them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub other_ids: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub fields: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub tags: BTreeMap<String, String>,
    /// The ARNs of the load balancers that it is attached to.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub load_balancers: Vec<String>,
    /// The state that keeps it from matching, such as `provisioning`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub unusable: Option<String>,
}

/// The fields of a resource that whatever uses it must fit, by name.
pub type Settings = BTreeMap<String, String>;

impl Resource {
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            ..Self::default()
        }
    }

    /// A resource that is known by its host name. Until it has one, it is known by its ARN and
    /// does not match.
    pub fn at_host(host: Option<String>, arn: Option<String>) -> Option<Self> {
        let unusable = host
            .is_none()
            .then(|| "still without a host name".to_owned());
        let id = host.or(arn.clone())?;
        Some(Self {
            unusable,
            ..Self::new(id).with("arn", arn)
        })
    }

    /// Adds names that it does not have yet.
    pub fn named(mut self, names: impl IntoIterator<Item = String>) -> Self {
        add_missing(&mut self.names, names);
        self
    }

    /// Sets a field, if AWS gave a value for it.
    pub fn with(mut self, field: &str, value: Option<impl Into<String>>) -> Self {
        if let Some(value) = value {
            self.fields.insert(field.to_owned(), value.into());
        }
        self
    }

    pub fn tagged(self, tags: BTreeMap<String, String>) -> Self {
        Self { tags, ..self }
    }

    /// Sets the tags, and takes the Name tag as a name.
    pub fn named_by_tag(self, tags: BTreeMap<String, String>) -> Self {
        self.named(tags.get("Name").cloned()).tagged(tags)
    }

    /// Marks it unusable, unless its state is one of these or unknown.
    pub fn usable_when(self, state: Option<String>, usable: &[&str]) -> Self {
        let state = state.as_deref().map(state_in_words);
        let unusable = state.filter(|state| !usable.contains(&state.as_str()));
        Self {
            unusable: unusable.or(self.unusable),
            ..self
        }
    }

    /// Marks it unusable if its state is one of these. For services that have many healthy states.
    pub fn unusable_when(self, state: Option<String>, unusable: &[&str]) -> Self {
        let state = state.as_deref().map(state_in_words);
        let unusable = state.filter(|state| unusable.contains(&state.as_str()));
        Self {
            unusable: unusable.or(self.unusable),
            ..self
        }
    }

    /// Leaves it out if it is deleted: some services go on listing it for a while.
    pub fn unless_deleted(self) -> Option<Self> {
        let state = self.unusable.as_deref();
        let is_deleted = matches!(state, Some("deleted" | "delete complete" | "deregistered"));
        (!is_deleted).then_some(self)
    }

    /// A stored field, such as `port`.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// Those of its fields in which a successor may differ without any file showing it.
    pub fn settings(&self) -> Settings {
        const SETTINGS: [&str; 5] = ["port", "protocol", "targetType", "ipAddressType", "vpcId"];
        let stored = SETTINGS
            .into_iter()
            .filter_map(|name| self.fields.get_key_value(name));
        stored
            .map(|(name, value)| (name.clone(), value.clone()))
            .collect()
    }

    /// Takes in a later reading of the same resource, which may show other sides of it.
    pub fn merge(&mut self, later: Resource) {
        add_missing(&mut self.names, later.names);
        add_missing(&mut self.aliases, later.aliases);
        add_missing(&mut self.other_ids, later.other_ids);
        add_missing(&mut self.load_balancers, later.load_balancers);
        self.fields.extend(later.fields);
        self.tags.extend(later.tags);
        self.unusable = later.unusable.or(self.unusable.take());
    }
}

fn add_missing(list: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    for item in more {
        if !list.contains(&item) {
            list.push(item);
        }
    }
}

/// Spells `PENDING_VALIDATION`, `PendingDeletion` and `create-failed` as lower-case words.
fn state_in_words(state: &str) -> String {
    let mut words = String::new();
    let mut after_lower_case = false;
    for letter in state.chars() {
        if letter.is_ascii_uppercase() && after_lower_case {
            words.push(' ');
        }
        after_lower_case = letter.is_ascii_lowercase();
        words.push(letter.to_ascii_lowercase());
    }
    words.replace(['_', '-'], " ")
}

/// The `hash` field. It stands in the names of live objects, so it can never change.
pub fn arn_hash(arn: &str) -> String {
    format!("h{}", &text::sha256_hex(arn)[..7])
}
