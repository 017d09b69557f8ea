//! What AWS answered, and what is still to be asked. This is also the format of an inventory file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use crate::base::arn::{AccountId, Region};
use crate::catalog::{Kind, arn_hash};

/// The answers for one environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Inventory {
    pub account: AccountId,
    /// Where lookups without `region=` look.
    pub region: Region,
    regions: BTreeMap<Region, BTreeMap<Kind, Listing>>,
}

/// Something to ask AWS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    pub region: Region,
    pub kind: Kind,
    pub part: Part,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Part {
    List,
    Tags,
    /// One resource that no list shows: a parameter by name, or a certificate by ARN.
    Item(String),
}

/// Where answers come from. It may block.
pub trait Source {
    /// Afterwards every need is either done or denied. An error means that AWS did not answer.
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()>;

    /// Reads again what came without a match, since AWS is eventually consistent.
    /// Returns whether any answer differs.
    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<bool>;
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Read {
    #[default]
    Unread,
    Done,
    /// With the reason and its fix.
    Denied(String),
}

/// The resources of one kind in one region, and which reads they come from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Listing {
    list: Read,
    tags: Read,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    items: BTreeMap<String, Read>,
    resources: Vec<Resource>,
    #[serde(skip)]
    index: OnceLock<Index>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Resource {
    /// The ARN, id or service name; a parameter's name.
    pub id: String,
    pub names: Vec<String>,
    /// A certificate's alternative names.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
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

impl Resource {
    /// A stored field, such as `port`.
    pub fn field(&self, name: &str) -> Option<&str> {
        self.fields.get(name).map(String::as_str)
    }

    /// What a lookup of `kind` gives for that field, or without one.
    pub fn value(&self, kind: Kind, field: Option<&str>) -> Option<String> {
        let name = kind.field(field)?.name;
        match self.field(name) {
            Some(stored) => Some(stored.to_owned()),
            None if name == "hash" => Some(arn_hash(&self.id)),
            None => {
                (kind.field(None)?.name == name && kind != Kind::Parameter).then(|| self.id.clone())
            }
        }
    }
}

/// What resources can be found by, so that matching does not grow with their number.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Name(String),
    Alias(String),
    Tag(String, String),
    /// The id, or a field whose value is made up with it, in lower case.
    Identity(String),
}

type Index = HashMap<Key, Vec<usize>>;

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
        let parts = [Part::List, Part::Tags]
            .into_iter()
            .chain(self.items.keys().cloned().map(Part::Item));
        parts.filter(|part| *self.state(part) != Read::Unread)
    }

    pub fn resources(&self) -> &[Resource] {
        &self.resources
    }

    pub fn resources_mut(&mut self) -> &mut Vec<Resource> {
        self.index = OnceLock::new();
        &mut self.resources
    }

    /// The resource with this id, or with this host name or other made-up value.
    pub fn by_identity(&self, value: &str) -> Option<&Resource> {
        self.find(&Key::Identity(value.to_ascii_lowercase())).next()
    }

    pub(super) fn find<'a>(
        &'a self,
        key: &Key,
    ) -> impl ExactSizeIterator<Item = &'a Resource> + use<'a> {
        let rows = self.index.get_or_init(|| index(&self.resources)).get(key);
        rows.map_or(&[][..], Vec::as_slice)
            .iter()
            .map(|row| &self.resources[*row])
    }
}

fn index(resources: &[Resource]) -> Index {
    let mut index = Index::with_capacity(resources.len() * 2);
    for (row, resource) in resources.iter().enumerate() {
        let identities = [
            Some(resource.id.as_str()),
            resource.field("id"),
            resource.field("dnsName"),
        ];
        let keys = (identities
            .into_iter()
            .flatten()
            .map(|value| Key::Identity(value.to_ascii_lowercase())))
        .chain(resource.names.iter().cloned().map(Key::Name))
        .chain(resource.aliases.iter().cloned().map(Key::Alias))
        .chain(
            resource
                .tags
                .iter()
                .map(|(key, value)| Key::Tag(key.clone(), value.clone())),
        );
        for key in keys {
            let rows = index.entry(key).or_default();
            if rows.last() != Some(&row) {
                rows.push(row);
            }
        }
    }
    index
}

impl PartialEq for Listing {
    fn eq(&self, other: &Self) -> bool {
        (&self.list, &self.tags, &self.items, &self.resources)
            == (&other.list, &other.tags, &other.items, &other.resources)
    }
}

impl Inventory {
    pub fn new(account: AccountId, region: Region) -> Self {
        Self {
            account,
            region,
            regions: BTreeMap::new(),
        }
    }

    pub fn listing(&self, region: &Region, kind: Kind) -> Option<&Listing> {
        self.regions.get(region)?.get(&kind)
    }

    pub fn listing_mut(&mut self, region: &Region, kind: Kind) -> &mut Listing {
        self.regions
            .entry(region.clone())
            .or_default()
            .entry(kind)
            .or_default()
    }

    pub fn listings(&self) -> impl Iterator<Item = (&Region, Kind, &Listing)> {
        self.regions.iter().flat_map(|(region, kinds)| {
            kinds
                .iter()
                .map(move |(kind, listing)| (region, *kind, listing))
        })
    }

    pub fn state(&self, need: &Need) -> &Read {
        self.listing(&need.region, need.kind)
            .map_or(&Read::Unread, |listing| listing.state(&need.part))
    }

    pub fn deny(&mut self, need: &Need, reason: impl Into<String>) {
        self.listing_mut(&need.region, need.kind)
            .set_state(need.part.clone(), Read::Denied(reason.into()));
    }
}
