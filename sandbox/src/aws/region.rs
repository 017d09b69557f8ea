//! The resources of one account in one region.

use std::collections::{BTreeMap, HashMap};

use super::resource::{Kind, Record, Resource};
use super::{Aws, Place, State};
use crate::support::Shared;

/// Names a resource for life, across recreations, and orders listings.
pub(super) type Key = (Kind, u64);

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
        let record = self
            .records
            .get_mut(&key)
            .expect("records are never removed");
        record.renew(place);
        self.by_id.insert(record.id.clone(), key);
        self.issued.push(record.id.clone());
        if record.kind == Kind::EndpointService {
            self.issued.push(record.service_name(place));
        }
        record.id.clone()
    }

    fn create(&mut self, place: &Place, kind: Kind, name: &str) -> Key {
        let unique = matches!(
            kind,
            Kind::TargetGroup | Kind::LoadBalancer | Kind::WebAcl | Kind::Parameter
        );
        let key = match self.by_name.get(&(kind, name.into())) {
            Some(key) if unique && self.living(key).is_some() => return *key,
            Some(key) if unique => *key,
            _ => {
                let mut record = Record::new(place, kind, name);
                if matches!(
                    kind,
                    Kind::TargetGroup | Kind::LoadBalancer | Kind::Subnet | Kind::SecurityGroup
                ) {
                    let first = self
                        .list(Kind::Vpc, 0)
                        .next()
                        .map(|(serial, _)| (Kind::Vpc, serial));
                    record.vpc = Some(first.unwrap_or_else(|| self.create(place, Kind::Vpc, "")));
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

/// One account in one region. Its methods create a resource, ready for use; [`Resource`] changes it.
///
/// Where AWS keeps names unique (target groups, load balancers, web ACLs, parameters), a name in use gives
/// the resource that has it. Other kinds get a second resource of the same name. What needs a VPC goes into
/// the region's first, or into an unnamed one when there is none.
#[derive(Clone)]
pub struct Region {
    pub(super) place: Place,
    state: Shared<State>,
}

impl Aws {
    /// The region's name decides the partition of its ARNs.
    pub fn region(&self, account: &str, region: &str) -> Region {
        Region {
            place: Place {
                account: account.into(),
                region: region.into(),
            },
            state: self.state.clone(),
        }
    }
}

impl Region {
    /// HTTP on port 80, with `ip` targets.
    pub fn target_group(&self, name: &str) -> Resource {
        self.create(Kind::TargetGroup, name)
    }

    /// An internal network load balancer.
    pub fn load_balancer(&self, name: &str) -> Resource {
        self.create(Kind::LoadBalancer, name)
    }

    pub fn application_load_balancer(&self, name: &str) -> Resource {
        let balancer = self
            .load_balancer(name)
            .edit(|record| record.balancer_type = "application");
        // The type is part of the ARN.
        balancer.recreate();
        balancer
    }

    /// `name` is the Name tag, and an empty one leaves it out; so too for subnets and endpoint services.
    pub fn vpc(&self, name: &str) -> Resource {
        self.create(Kind::Vpc, name)
    }

    pub fn subnet(&self, name: &str) -> Resource {
        self.create(Kind::Subnet, name)
    }

    pub fn endpoint_service(&self, name: &str) -> Resource {
        self.create(Kind::EndpointService, name)
    }

    /// `name` is the group name; it gets no Name tag.
    pub fn security_group(&self, name: &str) -> Resource {
        self.create(Kind::SecurityGroup, name)
    }

    /// Issued, with an RSA 2048 key.
    pub fn certificate(&self, domain: &str) -> Resource {
        self.create(Kind::Certificate, domain)
    }

    pub fn web_acl(&self, name: &str) -> Resource {
        self.create(Kind::WebAcl, name)
    }

    /// Creates or overwrites a `String` parameter.
    pub fn parameter(&self, name: &str, value: &str) -> Resource {
        self.create(Kind::Parameter, name)
            .edit(|record| record.value = value.into())
    }

    pub fn create(&self, kind: Kind, name: &str) -> Resource {
        if matches!(kind, Kind::TargetGroup | Kind::LoadBalancer) {
            let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
                && name.trim_matches('-') == name;
            assert!(
                plain && (1..=32).contains(&name.len()),
                "AWS would refuse the name {name:?}"
            );
        }
        Resource {
            key: self.with(|store| store.create(&self.place, kind, name)),
            region: self.clone(),
        }
    }

    /// The newest resource that was created under this name, even if it has been deleted since.
    #[track_caller]
    pub fn get(&self, kind: Kind, name: &str) -> Resource {
        let key = self.with(|store| store.by_name.get(&(kind, name.into())).copied());
        Resource {
            key: key.unwrap_or_else(|| panic!("no {kind:?} named {name}")),
            region: self.clone(),
        }
    }

    pub(super) fn with<T>(&self, action: impl FnOnce(&mut Store) -> T) -> T {
        action(
            self.state
                .lock()
                .stores
                .entry(self.place.clone())
                .or_default(),
        )
    }
}
