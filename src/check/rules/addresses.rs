//! The rules for annotations that name AWS resources: subnets, security groups and certificates.

use std::collections::HashMap;

use super::pass::Pass;
use super::vpcs;
use crate::base::arn::Arn;
use crate::catalog::{Kind, Resource};
use crate::check::kubernetes::{Field, Ingress, Object, Service};
use crate::check::live::Seen;
use crate::config::Rule;

/// Checks the subnets and security groups of a Service's network load balancer.
pub(super) fn service_network<'a>(pass: &mut Pass<'a>, service: &Service<'a>) {
    if !service.is_controllers() && !service.may_be_legacy_nlb() {
        return;
    }
    let object = &service.object;
    let listed = service.annotation("subnets");
    let subnet = subnets(pass, object, listed, Rule::SvcSubnetsInvalid);
    // The legacy provider attaches no security groups to a network load balancer.
    if let Some(field) = service.annotation("security-groups")
        && service.is_controllers()
    {
        security_groups(pass, object, field, subnet, Rule::SvcSecurityGroupMissing);
    }
}

/// Checks the subnets and security groups of an Ingress's application load balancer.
pub(super) fn ingress_network<'a>(pass: &mut Pass<'a>, ingress: &Ingress<'a>) {
    let object = &ingress.object;
    let listed = ingress.annotation("subnets");
    let subnet = subnets(pass, object, listed, Rule::IngressSubnetsInvalid);
    if let Some(field) = listed.filter(|field| field.list().count() == 1) {
        let message = "an application load balancer needs subnets in two zones";
        let fix = "list one subnet for each zone, separated by commas";
        let finding = object.error(Rule::IngressSubnetsInvalid, field.place(), message, fix);
        // One is enough in a Local Zone and on an Outpost.
        pass.add(finding.warning());
    }
    if let Some(field) = ingress.annotation("security-groups") {
        security_groups(
            pass,
            object,
            field,
            subnet,
            Rule::IngressSecurityGroupMissing,
        );
    }
}

/// Checks a load balancer's subnets, and returns one of them that exists.
fn subnets<'a>(
    pass: &mut Pass<'a>,
    object: &Object<'a>,
    field: Option<Field<'a>>,
    rule: Rule,
) -> Option<&'a Resource> {
    let field = field?;
    let subnets = resolve(pass, object, field, Kind::Subnet, rule);
    if let Some(message) = clash(&subnets) {
        let fix = "list one subnet for each zone, all in the cluster's VPC";
        pass.add(object.error(rule, field.place(), message, fix));
        return None;
    }
    subnets.first().copied()
}

/// Checks that a load balancer's security groups exist, in the VPC of its `subnet`.
fn security_groups<'a>(
    pass: &mut Pass<'a>,
    object: &Object<'a>,
    field: Field<'a>,
    subnet: Option<&'a Resource>,
    rule: Rule,
) {
    let mut resources = Vec::from_iter(subnet);
    resources.extend(resolve(pass, object, field, Kind::SecurityGroup, rule));
    if let Some((message, _)) = vpcs::mismatch(&resources) {
        pass.add(object.error(Rule::VpcMismatch, field.place(), message, vpcs::SAME_VPC));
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
        if kind.is_id(entry) {
            pass.claim(object, entry);
            let seen = live.by_id(entry);
            if matches!(seen, Seen::Missing) && !pass.environment.watch.ignores(entry) {
                let message = format!("there is no {noun} `{entry}` in {}", live.place());
                pass.add(object.error(rule, field.place(), message, live.successor(kind, entry)));
            }
            found.extend(seen.found());
        } else if !entry.starts_with(prefix) && !object.is_made_up(field.name(), entry) {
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
    if let Some((message, _)) = vpcs::mismatch(subnets) {
        return Some(message);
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

pub(super) fn ingress_certificates<'a>(pass: &mut Pass<'a>, ingress: &Ingress<'a>) {
    certificates(pass, &ingress.object, ingress.annotation("certificate-arn"));
}

/// Reports the listed certificates that a load balancer of this environment cannot use.
fn certificates<'a>(pass: &mut Pass<'a>, object: &Object<'a>, field: Option<Field<'a>>) {
    let Some(field) = field else { return };
    let live = pass.live;
    let environment = pass.environment;
    for text in field.list().filter(|text| Kind::Certificate.is_id(text)) {
        let arn = Arn::parse(text).unwrap_or_default();
        let problem = match live.by_id(text) {
            _ if environment.watch.ignores(text) => None,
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
