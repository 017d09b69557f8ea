//! Creates and finds the resources of one account in one region.

use super::kind::Kind;
use super::place::Place;
use super::resource::Resource;
use super::store::Store;
use super::{Aws, State};
use crate::support::Shared;

/// One account in one region. Its methods create a resource, ready for use; [`Resource`] changes it.
///
/// Where AWS keeps names unique (as for target groups, roles and buckets), a name in use gives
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

    /// Creates one of any kind. A listener is on port 80 of the load balancer with this name.
    pub fn create(&self, kind: Kind, name: &str) -> Resource {
        if matches!(kind, Kind::TargetGroup | Kind::LoadBalancer) {
            let plain = name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
                && name.trim_matches('-') == name;
            assert!(
                plain && (1..=32).contains(&name.len()),
                "AWS would refuse the name {name:?}"
            );
        }
        let home = self.home_of(kind);
        Resource {
            key: home.with(|store| store.create(&self.place, kind, name)),
            region: home,
        }
    }

    /// The region itself, or the account's global store for a global kind.
    fn home_of(&self, kind: Kind) -> Self {
        let mut home = self.clone();
        if kind.is_global() {
            home.place = self.place.global();
        }
        home
    }

    /// The newest resource that was created under this name, even if it has been deleted since.
    #[track_caller]
    pub fn get(&self, kind: Kind, name: &str) -> Resource {
        let home = self.home_of(kind);
        let key = home.with(|store| store.newest(kind, name));
        Resource {
            key: key.unwrap_or_else(|| panic!("no {kind:?} named {name}")),
            region: home,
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
