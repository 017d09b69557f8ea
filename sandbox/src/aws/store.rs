//! The records of one account in one region.

use std::collections::{BTreeMap, HashMap};

use super::kind::Kind;
use super::place::Place;
use super::record::{Key, Record};

#[derive(Clone, Default)]
pub(super) struct Store {
    pub records: BTreeMap<Key, Record>,
    pub issued: Vec<String>,
    /// Each answers one call of its action, in place of the truth.
    pub stale: Vec<(String, Store)>,
    by_id: HashMap<String, Key>,
    by_name: HashMap<(Kind, String), Key>,
}

impl Store {
    /// The living resources of a kind, from this position on.
    pub fn list(&self, kind: Kind, from: u64) -> impl Iterator<Item = (u64, &Record)> {
        let range = self.records.range((kind, from)..=(kind, u64::MAX));
        range
            .filter(|(_, record)| !record.deleted)
            .map(|(key, record)| (key.1, record))
    }

    pub fn with_id(&self, id: &str) -> Option<&Record> {
        self.living(self.by_id.get(id)?)
            .filter(|record| record.id == id)
    }

    pub fn named(&self, kind: Kind, name: &str) -> Option<&Record> {
        self.living(self.by_name.get(&(kind, name.into()))?)
    }

    pub fn living(&self, key: &Key) -> Option<&Record> {
        self.records.get(key).filter(|record| !record.deleted)
    }

    /// Brings the resource to life under a new id.
    pub fn issue(&mut self, place: &Place, key: Key) -> String {
        let record = &self.records[&key];
        let parent = match (record.kind, record.load_balancers.first()) {
            (Kind::Listener, Some(balancer)) => self.records[balancer].id.clone(),
            _ => record.balancer_type.to_owned(),
        };
        let record = self
            .records
            .get_mut(&key)
            .expect("records are never removed");
        record.renew(place, &parent);
        self.by_id.insert(record.id.clone(), key);
        self.issued.push(record.id.clone());
        self.issued
            .extend(record.try_made("serviceName").map(str::to_owned));
        record.id.clone()
    }

    /// `place` is where it is created, even if this store is the account's global one.
    pub fn create(&mut self, place: &Place, kind: Kind, name: &str) -> Key {
        let key = match self.newest(kind, name).filter(|_| kind.has_unique_names()) {
            Some(key) if self.living(&key).is_some() => return key,
            Some(key) => key,
            None => {
                let mut record = Record::new(place, kind, name);
                if kind.is_in_a_vpc() {
                    let first = self
                        .list(Kind::Vpc, 0)
                        .next()
                        .map(|(serial, _)| (Kind::Vpc, serial));
                    record.vpc = Some(first.unwrap_or_else(|| self.create(place, Kind::Vpc, "")));
                }
                if kind == Kind::Listener {
                    record
                        .load_balancers
                        .push(self.create(place, Kind::LoadBalancer, name));
                }
                let key = (kind, self.records.len() as u64);
                self.records.insert(key, record);
                self.by_name.insert((kind, name.into()), key);
                key
            }
        };
        self.issue(place, key);
        key
    }

    /// The last one that was created under this name, even if it has been deleted since.
    pub fn newest(&self, kind: Kind, name: &str) -> Option<Key> {
        self.by_name.get(&(kind, name.into())).copied()
    }

    pub fn vpc_id(&self, record: &Record) -> &str {
        record.vpc.map_or("", |key| &self.records[&key].id)
    }

    pub fn load_balancer_arns<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a str> {
        record
            .load_balancers
            .iter()
            .filter_map(|key| self.living(key))
            .map(|balancer| balancer.id.as_str())
    }
}
