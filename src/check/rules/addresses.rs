//! The rules for annotations that name AWS resources: subnets, addresses, security groups, certificates.

use std::collections::HashMap;

use super::pass::Pass;
use crate::base::arn::Arn;
use crate::check::kubernetes::{Field, Object, Service};
use crate::check::live::{Seen, is_id};
use crate::config::Rule;
use crate::lookup::{Kind, Resource};

/// Checks the subnets, security groups and static addresses of an AWS Load Balancer Controller's Service.
pub(super) fn network<'a>(pass: &mut Pass<'a>, service: &Service<'a>) {
    if !service.is_controllers() {
        return;
    }
    let object = &service.object;
    if let Some(field) = service.annotation("subnets") {
        let subnets = resolve(pass, object, field, Kind::Subnet, Rule::SvcSubnetsInvalid);
        if let Some(message) = clash(&subnets) {
            let fix = "list one subnet for each zone, all in the cluster's VPC";
            pass.add(object.error(Rule::SvcSubnetsInvalid, field.place(), message, fix));
        }
    }
    if let Some(field) = service.annotation("security-groups") {
        resolve(
            pass,
            object,
            field,
            Kind::SecurityGroup,
            Rule::SvcSecurityGroupMissing,
        );
    }

    let subnets = service
        .annotation("subnets")
        .map(|field| field.list().count());
    for (name, wrong_scheme, scheme) in [
        ("eip-allocations", "internal", "internet-facing"),
        ("private-ipv4-addresses", "internet-facing", "internal"),
    ] {
        let Some(field) = service.annotation(name) else {
            continue;
        };
        let count = field.list().count();
        let (message, fix) = match subnets {
            _ if service.text("scheme") == Some(wrong_scheme) => (
                format!("an {wrong_scheme} load balancer cannot have `{name}`"),
                format!("remove them, or use the scheme `{scheme}` on a new Service"),
            ),
            Some(subnets) if subnets != count => (
                format!("`{name}` lists {count}, but `subnets` lists {subnets}"),
                "list one for each subnet, in the same order".to_owned(),
            ),
            _ => continue,
        };
        pass.add(object.error(Rule::SvcStaticAddressInvalid, field.place(), message, fix));
    }
}

/// Reports the ids and Name tags that AWS does not have, and returns the resources that are certain.
fn resolve<'a>(
    pass: &mut Pass<'a>,
    object: &Object<'a>,
    field: Field<'a>,
    kind: Kind,
    rule: Rule,
) -> Vec<&'a Resource> {
    let live = pass.live;
    let noun = kind.noun();
    let prefix = if kind == Kind::Subnet {
        "subnet-"
    } else {
        "sg-"
    };
    let mut found = Vec::new();
    for entry in field.list() {
        if is_id(kind, entry) {
            pass.claim(object, entry);
            let seen = live.by_id(entry);
            if matches!(seen, Seen::Missing) {
                let message = format!("there is no {noun} `{entry}` in {}", live.place());
                pass.add(object.error(rule, field.place(), message, live.successor(kind, entry)));
            }
            found.extend(seen.found());
        } else if !entry.starts_with(prefix) {
            match live.by_tag(kind, "Name", entry) {
                Seen::Found(matches) if matches.len() == 1 => found.extend(matches),
                Seen::Missing => {
                    let message =
                        format!("no {noun} in {} has the Name tag `{entry}`", live.place());
                    let fix = live.suggest(kind, entry, "use its id, or the value of its Name tag");
                    pass.add(object.error(rule, field.place(), message, fix).warning());
                }
                _ => {}
            }
        }
    }
    found
}

/// Why these subnets cannot serve one load balancer, if they cannot.
fn clash(subnets: &[&Resource]) -> Option<String> {
    let first = subnets.first()?;
    if let Some(other) = subnets
        .iter()
        .find(|other| other.field("vpcId") != first.field("vpcId"))
    {
        return Some(format!(
            "`{}` and `{}` are in different VPCs",
            first.id, other.id
        ));
    }
    let mut zones = HashMap::new();
    subnets.iter().find_map(|subnet| {
        let zone = subnet.field("zone")?;
        let earlier = zones.insert(zone, &subnet.id)?;
        Some(format!(
            "`{earlier}` and `{}` are both in {zone}",
            subnet.id
        ))
    })
}

pub(super) fn service_certificates<'a>(pass: &mut Pass<'a>, service: &Service<'a>) {
    certificates(pass, &service.object, service.annotation("ssl-cert"));
}

pub(super) fn ingress_certificates<'a>(pass: &mut Pass<'a>, ingress: &Object<'a>) {
    let listed = ingress.annotation("alb.ingress.kubernetes.io/certificate-arn");
    certificates(pass, ingress, listed);
}

/// Reports the listed certificates that a load balancer of this environment cannot use.
fn certificates<'a>(pass: &mut Pass<'a>, object: &Object<'a>, field: Option<Field<'a>>) {
    let Some(field) = field else { return };
    let live = pass.live;
    let environment = pass.environment;
    for text in field.list().filter(|text| is_id(Kind::Certificate, text)) {
        let arn = Arn::parse(text).unwrap_or_default();
        let problem = match live.by_id(text) {
            _ if arn.region != environment.region.as_str() => Some(format!(
                "is in {}, but `{}` is in {}",
                arn.region, environment.name, environment.region
            )),
            _ if arn.account != environment.account.as_str() => continue,
            Seen::Found(found) => found
                .unusable
                .as_ref()
                .map(|state| format!("is {state}, not issued")),
            Seen::Missing => Some("does not exist".to_owned()),
            Seen::Unknown => None,
        };
        pass.claim(object, text);
        if let Some(problem) = problem {
            let message = format!("the certificate `{text}` {problem}");
            let fix = "use an issued certificate of this region; a `certificate` lookup finds it by domain";
            pass.add(object.error(Rule::CertificateUnusable, field.place(), message, fix));
        }
    }
}
