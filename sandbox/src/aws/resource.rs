//! A handle to one resource of any kind, and the ways to change it.

use super::record::{Key, Record};
use super::region::Region;
use crate::support::{iso, sha256_hex};

/// A handle that follows its resource through recreations. Setters take effect at once, and chain.
#[derive(Clone)]
pub struct Resource {
    pub(super) region: Region,
    pub(super) key: Key,
}

impl Resource {
    /// Its present ARN, id, host name or URL. After a deletion, the last one.
    pub fn id(&self) -> String {
        self.read(|record| record.id.clone())
    }

    /// What a lookup should give for this field. Any other field is taken for the id.
    pub fn field(&self, field: &str) -> String {
        self.region.with(|store| {
            let record = &store.records[&self.key];
            if let Some(made) = record.try_made(field) {
                return made.to_owned();
            }
            match field {
                "name" => record.name.clone(),
                "port" => record.port.to_string(),
                "protocol" => record.protocol.clone(),
                "targetType" => record.target_type.clone(),
                "ipAddressType" => record.ip_address_type.clone(),
                "vpcId" => store.vpc_id(record).to_owned(),
                "hash" => format!("h{}", &sha256_hex(record.id.as_bytes())[..7]),
                "cidr" => record.cidr.clone(),
                "zone" => record.zone.clone(),
                "scheme" => record.scheme.clone(),
                "type" => record.balancer_type.to_owned(),
                "expires" => iso(record.expires),
                "created" => record.created.clone(),
                "value" => record.value.clone(),
                _ => record.id.clone(),
            }
        })
    }

    pub fn exists(&self) -> bool {
        self.read(|record| !record.deleted)
    }

    /// A load balancer's DNS name.
    pub fn dns_name(&self) -> String {
        self.read(|record| record.made("dnsName").to_owned())
    }

    /// An endpoint service's `com.amazonaws.vpce.…` name.
    pub fn service_name(&self) -> String {
        self.read(|record| record.made("serviceName").to_owned())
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

    /// Keeps a certificate or a secret out of every listing, while its Describe call still finds it.
    /// An image becomes deprecated, and is listed only on request.
    pub fn hidden(&self) -> Self {
        self.edit(|record| record.hidden = true)
    }

    /// Makes a certificate one that was issued over ACME.
    pub fn acme(&self) -> Self {
        self.edit(|record| record.acme = true)
    }

    /// Makes a hosted zone private.
    pub fn private(&self) -> Self {
        self.edit(|record| record.private = true)
    }

    /// Makes an image a public one of this account, or of `amazon`.
    pub fn owner(&self, owner: &str) -> Self {
        self.edit(|record| record.owner = owner.into())
    }

    /// When an image was made, such as `2026-03-01T00:00:00.000Z`.
    pub fn created(&self, time: &str) -> Self {
        self.edit(|record| record.created = time.into())
    }

    /// An IAM role's trust policy, as JSON. It is only listed, and decides nothing in the sandbox.
    pub fn trust_policy(&self, policy: &str) -> Self {
        self.edit(|record| record.value = policy.into())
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
