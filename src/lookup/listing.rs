//! The resources of one kind in one account and region, indexed for matching.

use std::collections::BTreeMap;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};

use crate::base::text;
use crate::catalog::fold_case;
use crate::catalog::{Kind, Resource};

/// One of the reads that fill a listing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    List,
    Tags,
    /// A read of single resources, by the key that the kind's catalog entry gives.
    Item(String),
}

/// How a read went.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Read {
    #[default]
    Unread,
    Done,
    /// With the reason and its fix.
    Denied(String),
}

/// The resources of one kind in one account and region, and which reads they come from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    list: Read,
    tags: Read,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    items: BTreeMap<String, Read>,
    resources: Resources,
}

/// Resources in the order of their ids. Copies share them and their indexes, until one is changed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Resources(Arc<Indexed>);

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Indexed {
    rows: Vec<Resource>,
    #[serde(skip)]
    digest: OnceLock<String>,
    #[serde(skip)]
    index: OnceLock<Index>,
    /// Every name and alias with its resource's row, sorted, for `prefix=`.
    #[serde(skip)]
    sorted_names: OnceLock<Vec<(String, usize)>>,
}

/// What resources can be found by, so that matching does not grow with their number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Name(String),
    Alias(String),
    Tag(String, String),
    /// One of [`Resource::identities`], in lower case.
    Identity(String),
}

/// Finds resources by key. It holds no text, since a server keeps the listings of many accounts at once.
#[derive(Debug)]
struct Index {
    /// Random, so that nobody can choose two keys with one hash.
    hashers: [RandomState; 2],
    /// The hash of each key with its resource's row, sorted. With 128 bits, equal hashes mean equal keys.
    rows: Vec<([u64; 2], usize)>,
}

impl Listing {
    pub fn state(&self, part: &Part) -> &Read {
        match part {
            Part::List => &self.list,
            Part::Tags => &self.tags,
            Part::Item(key) => self.items.get(key).unwrap_or(&Read::Unread),
        }
    }

    pub fn set_state(&mut self, part: Part, state: Read) {
        match part {
            Part::List => self.list = state,
            Part::Tags => self.tags = state,
            Part::Item(key) => drop(self.items.insert(key, state)),
        }
    }

    /// The parts that were asked for, whatever the answer.
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        let items = self.items.keys().cloned().map(Part::Item);
        let parts = [Part::List, Part::Tags].into_iter().chain(items);
        parts.filter(|part| *self.state(part) != Read::Unread)
    }

    pub fn resources(&self) -> &[Resource] {
        self.resources.rows()
    }

    #[cfg(test)]
    pub fn resources_mut(&mut self) -> &mut Vec<Resource> {
        self.resources.rows_mut()
    }

    /// A hash of the resources, which tells whether two listings hold the same.
    pub fn digest(&self) -> &str {
        self.resources.0.digest.get_or_init(|| {
            text::sha256_hex(serde_json::to_vec(self.resources()).unwrap_or_default())
        })
    }

    /// Adds what a read found.
    pub fn add(&mut self, found: Vec<Resource>) {
        self.resources.add(found);
    }

    /// Adds what a read found, without a copy if the listing is still empty.
    pub fn add_shared(&mut self, found: Resources) {
        if self.resources().is_empty() {
            self.resources = found;
        } else {
            self.add(found.rows().to_vec());
        }
    }

    pub fn replace(&mut self, resources: Resources) {
        self.resources = resources;
    }

    /// The resource that has this id, host name or other identifying value.
    pub(super) fn by_identity(&self, kind: Kind, value: &str) -> Option<&Resource> {
        let key = Key::Identity(fold_case(value));
        // The resource whose own id it is comes first.
        self.find(kind, &key)
            .min_by_key(|resource| resource.id != value)
    }

    /// `kind` is the kind of this listing, which tells the fields that identify a resource.
    pub(super) fn find<'a>(
        &'a self,
        kind: Kind,
        key: &Key,
    ) -> impl ExactSizeIterator<Item = &'a Resource> + use<'a> {
        let index = self
            .resources
            .0
            .index
            .get_or_init(|| Index::of(kind, self.resources()));
        index
            .find(key)
            .iter()
            .map(|(_, row)| &self.resources()[*row])
    }

    /// The resources that have a name or an alias with this start.
    pub(super) fn starting_with(&self, prefix: &str) -> Vec<&Resource> {
        let names = self
            .resources
            .0
            .sorted_names
            .get_or_init(|| sorted_names(self.resources()));
        let first = names.partition_point(|(name, _)| name.as_str() < prefix);
        let mut rows: Vec<usize> = names[first..]
            .iter()
            .take_while(|(name, _)| name.starts_with(prefix))
            .map(|(_, row)| *row)
            .collect();
        rows.sort_unstable();
        rows.dedup();
        rows.into_iter().map(|row| &self.resources()[row]).collect()
    }
}

impl Resources {
    pub fn rows(&self) -> &[Resource] {
        &self.0.rows
    }

    /// Leaves the other copies as they are, and drops this one's indexes.
    fn rows_mut(&mut self) -> &mut Vec<Resource> {
        let indexed = Arc::make_mut(&mut self.0);
        *indexed = Indexed::new(std::mem::take(&mut indexed.rows));
        &mut indexed.rows
    }

    /// Readings of one resource are merged: pages overlap when something is created between them, and a
    /// key is listed once for each alias.
    fn add(&mut self, found: Vec<Resource>) {
        let rows = self.rows_mut();
        rows.extend(found);
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        rows.dedup_by(|later, kept| {
            let is_same = later.id == kept.id;
            if is_same {
                kept.merge(std::mem::take(later));
            }
            is_same
        });
    }
}

impl From<Vec<Resource>> for Resources {
    fn from(found: Vec<Resource>) -> Self {
        let mut resources = Self::default();
        resources.add(found);
        resources.rows_mut().shrink_to_fit();
        resources
    }
}

impl PartialEq for Resources {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.rows() == other.rows()
    }
}

impl Indexed {
    fn new(rows: Vec<Resource>) -> Self {
        Self {
            rows,
            ..Self::default()
        }
    }
}

/// A copy is made only to be changed, so it has no use for the indexes.
impl Clone for Indexed {
    fn clone(&self) -> Self {
        Self::new(self.rows.clone())
    }
}

impl Index {
    fn of(kind: Kind, resources: &[Resource]) -> Self {
        let mut index = Self {
            hashers: [RandomState::new(), RandomState::new()],
            rows: Vec::with_capacity(resources.len() * 2),
        };
        for (row, resource) in resources.iter().enumerate() {
            let identities = resource
                .identities(kind)
                .map(|value| Key::Identity(fold_case(value)));
            let names = resource.names.iter().cloned().map(Key::Name);
            let aliases = resource.aliases.iter().cloned().map(Key::Alias);
            let tags = resource
                .tags
                .iter()
                .map(|(key, value)| Key::Tag(key.clone(), value.clone()));
            for key in identities.chain(names).chain(aliases).chain(tags) {
                index.rows.push((index.hash(&key), row));
            }
        }
        index.rows.sort_unstable();
        index.rows.dedup();
        index
    }

    fn hash(&self, key: &Key) -> [u64; 2] {
        self.hashers.each_ref().map(|hasher| hasher.hash_one(key))
    }

    fn find(&self, key: &Key) -> &[([u64; 2], usize)] {
        let wanted = self.hash(key);
        let start = self.rows.partition_point(|(hash, _)| *hash < wanted);
        let end = self.rows.partition_point(|(hash, _)| *hash <= wanted);
        &self.rows[start..end]
    }
}

fn sorted_names(resources: &[Resource]) -> Vec<(String, usize)> {
    let mut names = Vec::new();
    for (row, resource) in resources.iter().enumerate() {
        let own = resource.names.iter().chain(&resource.aliases);
        names.extend(own.map(|name| (name.clone(), row)));
    }
    names.sort();
    names
}
