//! One resource of any kind, and the ways to change it.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};

use super::Place;
use super::region::{Key, Region};
use crate::support::{random_hex, uuid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    TargetGroup,
    LoadBalancer,
    Vpc,
    Subnet,
    SecurityGroup,
    EndpointService,
    Certificate,
    WebAcl,
    Parameter,
}

/// Each kind shows the fields that it has.
#[derive(Clone)]
pub(super) struct Record {
    pub kind: Kind,
    pub name: String,
    pub id: String,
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
}

impl Record {
    pub fn new(place: &Place, kind: Kind, name: &str) -> Self {
        let tagged =
            matches!(kind, Kind::Vpc | Kind::Subnet | Kind::EndpointService) && !name.is_empty();
        let state = match kind {
            Kind::LoadBalancer => "active",
            Kind::EndpointService => "Available",
            Kind::Certificate => "ISSUED",
            _ => "available",
        };
        Self {
            kind,
            name: name.into(),
            id: String::new(),
            deleted: false,
            state: state.into(),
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
        }
    }

    pub fn renew(&mut self, place: &Place) {
        let name = &self.name;
        let balancing = |path: &str| {
            place.arn(
                "elasticloadbalancing",
                &format!("{path}/{name}/{}", random_hex(16)),
            )
        };
        let ec2 = |prefix: &str| format!("{prefix}-0{}", random_hex(16));
        self.deleted = false;
        self.id = match self.kind {
            Kind::TargetGroup => balancing("targetgroup"),
            Kind::LoadBalancer => balancing(&format!("loadbalancer/{}", &self.balancer_type[..3])),
            Kind::Vpc => ec2("vpc"),
            Kind::Subnet => ec2("subnet"),
            Kind::SecurityGroup => ec2("sg"),
            Kind::EndpointService => ec2("vpce-svc"),
            Kind::Certificate => place.arn("acm", &format!("certificate/{}", uuid())),
            Kind::WebAcl => place.arn("wafv2", &format!("regional/webacl/{name}/{}", uuid())),
            Kind::Parameter => place.arn(
                "ssm",
                &format!("parameter/{}", name.trim_start_matches('/')),
            ),
        };
    }

    /// The random part that ends an ARN.
    pub fn suffix(&self) -> &str {
        self.id.rsplit('/').next().unwrap_or_default()
    }

    pub fn dns_name(&self, place: &Place) -> String {
        format!(
            "{}-{}.elb.{}.amazonaws.com",
            self.name,
            self.suffix(),
            place.region
        )
    }

    pub fn service_name(&self, place: &Place) -> String {
        let country = if place.partition() == "aws-cn" {
            "cn."
        } else {
            ""
        };
        format!("{country}com.amazonaws.vpce.{}.{}", place.region, self.id)
    }
}

/// A handle that follows its resource through recreations. Setters take effect at once, and chain.
#[derive(Clone)]
pub struct Resource {
    pub(super) region: Region,
    pub(super) key: Key,
}

impl Resource {
    /// Its present ARN, or its id for the EC2 kinds. After a deletion, the last one.
    pub fn id(&self) -> String {
        self.read(|record| record.id.clone())
    }

    pub fn exists(&self) -> bool {
        self.read(|record| !record.deleted)
    }

    /// A load balancer's DNS name.
    pub fn dns_name(&self) -> String {
        self.read(|record| record.dns_name(&self.region.place))
    }

    /// An endpoint service's `com.amazonaws.vpce.…` name.
    pub fn service_name(&self) -> String {
        self.read(|record| record.service_name(&self.region.place))
    }

    /// Replaces it, or brings it back, with the same settings and a new id, which it gives.
    pub fn recreate(&self) -> String {
        self.region
            .with(|store| store.issue(&self.region.place, self.key))
    }

    pub fn delete(&self) {
        self.edit(|record| record.deleted = true);
    }

    pub fn tag(&self, key: &str, value: &str) -> Self {
        self.edit(|record| record.tags.extend([(key.into(), value.into())]))
    }

    /// In the service's own spelling: `provisioning`, `pending`, `Deleting`, `PENDING_VALIDATION`.
    pub fn state(&self, state: &str) -> Self {
        self.edit(|record| record.state = state.into())
    }

    pub fn vpc(&self, vpc: &Resource) -> Self {
        self.edit(|record| record.vpc = Some(vpc.key))
    }

    /// Puts a target group behind a load balancer, or a load balancer behind an endpoint service.
    pub fn attach(&self, load_balancer: &Resource) -> Self {
        self.edit(|record| record.load_balancers.push(load_balancer.key))
    }

    pub fn port(&self, port: u16) -> Self {
        self.edit(|record| record.port = port)
    }

    pub fn protocol(&self, protocol: &str) -> Self {
        self.edit(|record| record.protocol = protocol.into())
    }

    /// `ip`, `instance`, `alb`, or `lambda`, which has no port, protocol or VPC.
    pub fn target_type(&self, target_type: &str) -> Self {
        self.edit(|record| record.target_type = target_type.into())
    }

    pub fn ip_address_type(&self, ip_address_type: &str) -> Self {
        self.edit(|record| record.ip_address_type = ip_address_type.into())
    }

    pub fn scheme(&self, scheme: &str) -> Self {
        self.edit(|record| record.scheme = scheme.into())
    }

    /// A subnet's zone, such as `eu-central-1b`.
    pub fn zone(&self, zone: &str) -> Self {
        self.edit(|record| record.zone = zone.into())
    }

    pub fn cidr(&self, cidr: &str) -> Self {
        self.edit(|record| record.cidr = cidr.into())
    }

    pub fn alternative_name(&self, domain: &str) -> Self {
        self.edit(|record| record.alternative_names.push(domain.into()))
    }

    /// Such as `EC_prime256v1`, which ListCertificates leaves out unless it is asked.
    pub fn key_type(&self, key_type: &str) -> Self {
        self.edit(|record| record.key_type = key_type.into())
    }

    /// A certificate's end, such as `2030-01-31T00:00:00Z`.
    pub fn expires(&self, time: &str) -> Self {
        let time = time.parse().expect("an RFC 3339 time");
        self.edit(|record| record.expires = time)
    }

    /// Keeps a certificate out of every listing, while DescribeCertificate still finds it.
    pub fn hidden(&self) -> Self {
        self.edit(|record| record.hidden = true)
    }

    /// Makes a parameter a SecureString.
    pub fn secure(&self) -> Self {
        self.edit(|record| record.secure = true)
    }

    fn read<T>(&self, get: impl FnOnce(&Record) -> T) -> T {
        self.region.with(|store| get(&store.records[&self.key]))
    }

    pub(super) fn edit(&self, change: impl FnOnce(&mut Record)) -> Self {
        self.region
            .with(|store| store.records.get_mut(&self.key).map(change));
        self.clone()
    }
}
