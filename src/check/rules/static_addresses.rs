//! The rules for a network load balancer's fixed addresses, which pair with its subnets by position.

use std::collections::{HashMap, HashSet};

use super::pass::Pass;
use crate::catalog::{Kind, Resource};
use crate::check::document::Origin;
use crate::check::kubernetes::{Field, Service};
use crate::check::live::Seen;
use crate::config::Rule;

/// Reports addresses that do not fit the scheme, or the number of subnets.
pub(super) fn check(pass: &mut Pass, service: &Service) {
    if service.is_controllers() {
        fit(pass, service, "private-ipv4-addresses", "internal");
    }
    if service.is_controllers() || service.may_be_legacy_nlb() {
        fit(pass, service, "eip-allocations", "internet-facing");
    }
}

/// Checks the annotation `name`, which only a load balancer with the scheme `needed` can have.
fn fit(pass: &mut Pass, service: &Service, name: &str, needed: &str) {
    let Some(field) = service.annotation(name) else {
        return;
    };
    let count = field.list().count();
    let subnets = service.annotation("subnets");
    let subnets = subnets.map(|subnets| subnets.list().count());
    let (message, fix) = match (service.stated_scheme(), subnets) {
        (Some(scheme), _) if scheme != needed => (
            format!("an {scheme} load balancer cannot have `{name}`"),
            format!("remove them, or use the scheme `{needed}` on a new Service"),
        ),
        (_, Some(subnets)) if subnets != count => (
            format!("`{name}` lists {count}, but `subnets` lists {subnets}"),
            "list one for each subnet, in the same order".to_owned(),
        ),
        _ => return,
    };
    let rule = Rule::SvcStaticAddressInvalid;
    pass.add(service.object.error(rule, field.place(), message, fix));
}

/// An Elastic IP that stays, while the subnet in its position changes.
struct Move<'a> {
    address: &'a str,
    from: &'a str,
    to: &'a str,
}

/// Warns where a change of `subnets` gives an Elastic IP to another subnet or zone.
pub(super) fn pairing<'a>(pass: &mut Pass<'a>, service: &Service<'a>) {
    if !service.is_controllers() && !service.may_be_legacy_nlb() {
        return;
    }
    let identity = service.object.identity();
    let earlier = pass.deployed.and_then(|before| before.service(identity));
    let (Some(old), Some(new)) = (earlier.and_then(pairs), pairs(service)) else {
        return;
    };
    let old_subnets: HashSet<&str> = old.iter().map(|(_, subnet)| *subnet).collect();
    let new_subnets: HashSet<&str> = new.iter().map(|(_, subnet)| *subnet).collect();
    let old: HashMap<&str, &str> = old.into_iter().collect();
    let moves: Vec<Move> = new
        .into_iter()
        .filter_map(|(address, to)| {
            let from = old.get(address).filter(|from| **from != to)?;
            Some(Move { address, from, to })
        })
        .collect();

    let changes_zone = |one: &Move| {
        let zones = [one.from, one.to].map(|entry| subnet(pass, entry).found()?.field("zone"));
        matches!(zones, [Some(from), Some(to)] if from != to)
    };
    let certain = moves.iter().find(|one| {
        new_subnets.contains(one.from) || old_subnets.contains(one.to) || changes_zone(one)
    });
    let gone = moves
        .iter()
        .filter(|one| matches!(subnet(pass, one.from), Seen::Missing))
        .count();
    // A template puts the subnets in the same order each time.
    let keeps_order = matches!(service.object.document.origin, Origin::Template(_));
    let message = match certain {
        Some(Move { address, from, to }) => {
            format!("the Elastic IP `{address}` belonged to `{from}`, and now pairs with `{to}`")
        }
        None if gone > 1 && !keeps_order => format!(
            "{gone} subnets are replaced, and AWS no longer tells their zones, so their Elastic \
             IPs may change zones"
        ),
        None => return,
    };
    let fix = "put each subnet in the position of its zone's address in `eip-allocations`";
    let object = &service.object;
    let place = service
        .annotation("subnets")
        .map_or(object.head(), Field::place);
    let finding = object.error(Rule::SvcAddressPairing, place, message, fix);
    pass.add(finding.warning());
}

/// Each Elastic IP with its subnet, if there are as many of each.
fn pairs<'a>(service: &Service<'a>) -> Option<Vec<(&'a str, &'a str)>> {
    let addresses: Vec<&str> = service.annotation("eip-allocations")?.list().collect();
    let subnets: Vec<&str> = service.annotation("subnets")?.list().collect();
    (addresses.len() == subnets.len()).then(|| addresses.into_iter().zip(subnets).collect())
}

/// The subnet with this id or Name tag.
fn subnet<'a>(pass: &Pass<'a>, entry: &str) -> Seen<&'a Resource> {
    if Kind::Subnet.is_id(entry) {
        pass.live.by_id(entry)
    } else {
        pass.live.by_name(Kind::Subnet, entry)
    }
}
