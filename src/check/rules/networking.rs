//! `tgb-networking-port`: security group rules that do not open the port on which the targets listen.

use super::pass::Pass;
use crate::base::yaml::Node;
use crate::check::kubernetes::{Binding, Field, Service};
use crate::config::Rule;

/// Warns where `networking` opens the Service's own port, which the load balancer never connects to.
pub(super) fn check(pass: &mut Pass, binding: &Binding, service: &Service, target_type: &str) {
    let Some(opened) = opened_ports(binding) else {
        return;
    };
    let Some(entry) = service_port(binding, service) else {
        return;
    };
    let value = |key: &str| Field::of(entry, key).map(Field::text);
    let is_number = |port: &&str| port.parse::<u16>().is_ok();
    let (needed, owner) = match target_type {
        "instance" if service.has_node_ports() => (value("nodePort"), "node port"),
        // Only the pods know which number a named port stands for.
        "ip" => match value("targetPort").filter(is_number) {
            Some(port) => (Some(port), "target port"),
            None => return,
        },
        _ => return,
    };
    if opened.iter().any(|port| Some(port.text()) == needed) {
        return;
    }
    let mistaken = match target_type {
        "instance" => vec![value("port"), value("targetPort"), value("name")],
        _ => vec![value("port")],
    };
    let Some(port) = opened
        .iter()
        .find(|port| mistaken.contains(&Some(port.text())))
    else {
        return;
    };
    let message = format!(
        "`networking` opens port `{}`, but {target_type} targets get their traffic on the {owner} of {}",
        port.text(),
        service.object
    );
    let fix = match needed {
        Some(needed) => format!("write `port: {needed}`"),
        None => "give the Service a fixed `nodePort` and open that, or leave `port` out".to_owned(),
    };
    let rule = Rule::TgbNetworkingPort;
    let finding = binding.object.error(rule, port.place(), message, fix);
    pass.add(finding.warning());
}

/// The ports that the binding's rules name, or `None` if one of them opens every port.
fn opened_ports<'a>(binding: &Binding<'a>) -> Option<Vec<Field<'a>>> {
    let rules = binding.object.field(&["spec", "networking", "ingress"])?;
    let mut opened = Vec::new();
    for rule in rules.value.items() {
        let entries = rule.get("ports")?.items();
        if entries.is_empty() {
            return None;
        }
        for entry in entries {
            opened.push(Field::of(entry, "port")?);
        }
    }
    Some(opened)
}

/// The entry of the Service's `ports` that the binding refers to.
fn service_port<'a>(binding: &Binding, service: &Service<'a>) -> Option<&'a Node> {
    let wanted = binding.object.field(&["spec", "serviceRef", "port"])?;
    let entries = service.object.spec("ports")?.value.items();
    entries.iter().find(|entry| {
        let mut keys = ["port", "name"].into_iter();
        keys.any(|key| entry.get(key).and_then(Node::text) == Some(wanted.text()))
    })
}
