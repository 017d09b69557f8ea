//! What a file says about a target group beside its ARN, and whether a replacement still fits that.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::change::Facts;
use crate::base::repo_path::RepoPath;
use crate::base::yaml::{self, Node};

/// The keys beside a target group's ARN, in a TargetGroupBinding's `spec` or in a chart's values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Binding {
    #[serde(skip_serializing_if = "Option::is_none")]
    target_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    protocol: Option<String>,
    /// The numbered ports of its Service and of its `networking` rules.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    ports: Vec<u16>,
    /// The protocols that its `networking` rules open.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    opens: Vec<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    selects_nodes: bool,
}

/// The bindings of a YAML or JSON file, by the line and text of their ARNs.
pub(super) fn find(path: &RepoPath, text: &str) -> HashMap<(usize, String), Binding> {
    let mut bindings = HashMap::new();
    let says_more = ["port", "Port", "rotocol", "targetType"]
        .iter()
        .any(|word| text.contains(word));
    if !says_more || !["yaml", "yml", "json"].contains(&path.extension()) {
        return bindings;
    }
    let mut pending = yaml::parse(path.as_str(), text).unwrap_or_default();
    while let Some(node) = pending.pop() {
        pending.extend(node.items().iter().cloned());
        let mut binding = None;
        for (_, value) in node.entries() {
            match value.text() {
                Some(arn) if arn.contains(":targetgroup/") => {
                    let binding = binding.get_or_insert_with(|| Binding::read(&node));
                    bindings.insert((value.line, arn.to_owned()), binding.clone());
                }
                Some(_) => {}
                None => pending.push(value.clone()),
            }
        }
    }
    bindings
}

impl Binding {
    fn read(map: &Node) -> Self {
        let text = |node: &Node, key: &str| Some(node.get(key)?.text()?.to_owned());
        let rules = map.get("networking").and_then(|it| it.get("ingress"));
        let rules = rules.into_iter().flat_map(Node::items);
        let opened: Vec<&Node> = rules
            .filter_map(|rule| rule.get("ports"))
            .flat_map(Node::items)
            .collect();
        let with_ports = opened
            .iter()
            .copied()
            .chain(map.get("serviceRef"))
            .chain([map]);
        Self {
            target_type: text(map, "targetType"),
            protocol: text(map, "targetGroupProtocol").or_else(|| text(map, "protocol")),
            ports: with_ports
                .filter_map(|node| text(node, "port")?.parse().ok())
                .collect(),
            opens: opened
                .iter()
                .map(|port| text(port, "protocol").unwrap_or("TCP".to_owned()))
                .collect(),
            selects_nodes: map.get("nodeSelector").is_some(),
        }
    }

    /// What will no longer fit once `old` is replaced by `new`. `follows` tells whether a lookup
    /// writes that field of the target group into the file, so that it changes with the ARN.
    pub fn misfits(&self, old: &Facts, new: &Facts, follows: impl Fn(&str) -> bool) -> Vec<String> {
        let mut misfits = Vec::new();
        if let Some(new) = new
            .target_type
            .as_ref()
            .filter(|_| new.target_type != old.target_type)
        {
            misfits.extend(self.target_type_misfit(new, &follows));
        }
        if let Some(new) = new
            .protocol
            .as_ref()
            .filter(|_| new.protocol != old.protocol)
            && !follows("protocol")
        {
            misfits.extend(self.protocol_misfit(new));
        }
        // A binding need not name its group's port, so only one that did is out of date.
        if let Some((old, new)) = old.port.zip(new.port)
            && self.ports.contains(&old)
            && !self.ports.contains(&new)
            && !follows("port")
        {
            misfits.push(format!(
                "the target group's port goes from {old} to {new}, but the binding still says {old}"
            ));
        }
        misfits
    }

    fn target_type_misfit(&self, new: &str, follows: impl Fn(&str) -> bool) -> Option<String> {
        let start = format!("the replacement has the target type `{new}`");
        match &self.target_type {
            _ if matches!(new, "lambda" | "alb") => {
                Some(format!("{start}, which pods and nodes cannot join"))
            }
            Some(own) if !own.eq_ignore_ascii_case(new) && !follows("targetType") => {
                Some(format!("{start}, but the binding says `targetType: {own}`"))
            }
            _ if new == "ip" && self.selects_nodes => {
                Some(format!("{start}, but the binding has a `nodeSelector`"))
            }
            _ => None,
        }
    }

    fn protocol_misfit(&self, new: &str) -> Option<String> {
        let start = format!("the replacement has the protocol `{new}`");
        if let Some(own) = self
            .protocol
            .as_ref()
            .filter(|own| !own.eq_ignore_ascii_case(new))
        {
            return Some(format!("{start}, but the binding says `{own}`"));
        }
        let needed: &[&str] = match new {
            "UDP" | "QUIC" | "GENEVE" => &["UDP"],
            "TCP_UDP" | "TCP_QUIC" => &["TCP", "UDP"],
            _ => &["TCP"],
        };
        let is_closed = |needed: &&&str| !self.opens.iter().any(|open| open == **needed);
        let closed = needed
            .iter()
            .find(is_closed)
            .filter(|_| !self.opens.is_empty())?;
        Some(format!(
            "{start}, but the binding's `networking` opens no {closed} port"
        ))
    }
}
