//! What the sandbox stores of one resource.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::kind::Kind;
use super::place::Place;

/// Names a resource for life, across recreations, and orders listings.
pub(super) type Key = (Kind, u64);

/// Each kind shows the fields that it has.
#[derive(Clone)]
pub(super) struct Record {
    pub kind: Kind,
    pub name: String,
    pub id: String,
    /// The fields that are made up along with the id.
    made: BTreeMap<&'static str, String>,
    /// Where it was created, which matters for a bucket.
    pub region: String,
    pub deleted: bool,
    pub state: String,
    pub tags: BTreeMap<String, String>,
    pub vpc: Option<Key>,
    pub load_balancers: Vec<Key>,
    pub port: u16,
    pub protocol: String,
    pub target_type: String,
    pub ip_address_type: String,
    pub balancer_type: &'static str,
    pub scheme: String,
    pub zone: String,
    pub cidr: String,
    pub alternative_names: Vec<String>,
    pub key_type: String,
    pub expires: Timestamp,
    pub hidden: bool,
    pub value: String,
    pub secure: bool,
    pub private: bool,
    pub acme: bool,
    /// An image's account, or `amazon`.
    pub owner: String,
    pub created: String,
}

impl Record {
    pub fn new(place: &Place, kind: Kind, name: &str) -> Self {
        let tagged = kind.is_named_by_tag() && !name.is_empty();
        Self {
            kind,
            name: name.into(),
            id: String::new(),
            deleted: false,
            made: BTreeMap::new(),
            region: place.region.clone(),
            state: kind.ready_state().into(),
            tags: tagged
                .then(|| ("Name".into(), name.into()))
                .into_iter()
                .collect(),
            vpc: None,
            load_balancers: Vec::new(),
            port: 80,
            protocol: "HTTP".into(),
            target_type: "ip".into(),
            ip_address_type: "ipv4".into(),
            balancer_type: "network",
            scheme: "internal".into(),
            zone: format!("{}a", place.region),
            cidr: if kind == Kind::Vpc {
                "10.0.0.0/16"
            } else {
                "10.0.0.0/24"
            }
            .into(),
            alternative_names: Vec::new(),
            key_type: "RSA_2048".into(),
            expires: Timestamp::now() + SignedDuration::from_hours(24 * 198),
            hidden: false,
            value: String::new(),
            secure: false,
            private: false,
            acme: false,
            owner: place.account.clone(),
            created: "2026-01-01T00:00:00.000Z".into(),
        }
    }

    /// Brings it to life with new ids. `parent` is as [`Kind::identity`] takes it.
    pub fn renew(&mut self, place: &Place, parent: &str) {
        let home = Place {
            account: place.account.clone(),
            region: self.region.clone(),
        };
        (self.id, self.made) = self.kind.identity(&home, &self.name, parent);
        self.deleted = false;
    }

    /// A field that was made up along with the id, if the kind has it.
    pub fn try_made(&self, field: &str) -> Option<&str> {
        self.made.get(field).map(String::as_str)
    }

    pub fn made(&self, field: &str) -> &str {
        self.try_made(field)
            .unwrap_or_else(|| panic!("a {:?} has no {field}", self.kind))
    }
}
