//! The rules for what all Ingresses of one load balancer must agree on.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::listeners::{self, Protocol};
use crate::check::finding::Finding;
use crate::check::kubernetes::{Field, INGRESS_PREFIX, Ingress, Served};
use crate::check::rules::pass::Pass;
use crate::config::Rule;

/// How the controller compares two members' values.
#[derive(Clone, Copy)]
enum Comparison {
    Text,
    Flag,
    /// A comma list in any order.
    Set,
    /// A comma list whose order counts.
    List,
    /// `key=value` pairs, each of which counts by itself.
    Pairs,
}

/// The annotations that hold for the whole load balancer.
const SHARED: &[(&str, Comparison)] = &[
    ("customer-owned-ipv4-pool", Comparison::Text),
    ("enable-frontend-nlb", Comparison::Flag),
    ("ip-address-type", Comparison::Text),
    ("ipam-ipv4-pool-id", Comparison::Text),
    ("load-balancer-attributes", Comparison::Pairs),
    ("load-balancer-name", Comparison::Text),
    ("minimum-load-balancer-capacity", Comparison::Pairs),
    ("scheme", Comparison::Text),
    ("security-groups", Comparison::List),
    ("shield-advanced-protection", Comparison::Flag),
    ("ssl-redirect", Comparison::Text),
    ("subnets", Comparison::Set),
    ("tags", Comparison::Pairs),
    ("waf-acl-id", Comparison::Text),
    ("wafv2-acl-arn", Comparison::Text),
    ("wafv2-acl-name", Comparison::Text),
];

/// The annotations that hold for each port that the Ingress listens on.
const SHARED_BY_PORT: [&str; 2] = ["inbound-cidrs", "security-group-prefix-lists"];

/// One member's say on something that its group has only one of.
struct Setting<'a> {
    /// What it is about, as a message words it.
    subject: String,
    value: String,
    field: Field<'a>,
}

/// Reports the settings in which the members of a group differ, and redirects that lead nowhere.
pub fn check(pass: &mut Pass) {
    let cluster = pass.cluster;
    let mut groups: BTreeMap<_, Vec<&Ingress>> = BTreeMap::new();
    for ingress in &cluster.ingresses {
        if ingress.served == Served::No || !ingress.object.whole {
            continue;
        }
        let Some(name) = ingress.group() else {
            redirects(pass, &[ingress]);
            continue;
        };
        // Two releases that name their group after their namespace may share it only because both were built in `default`.
        let object = &ingress.object;
        let release = object
            .is_made_up("group.name", name)
            .then_some(&object.document.path);
        groups.entry((name, release)).or_default().push(ingress);
    }
    for ((name, _), members) in groups {
        conflicts(pass, name, &members);
        redirects(pass, &members);
    }
}

fn conflicts(pass: &mut Pass, group: &str, members: &[&Ingress]) {
    let unlisted = &pass.cluster.documents.overlays.unlisted;
    let is_doubtful = |member: &Ingress| {
        member.served == Served::Probably || unlisted.contains(&member.object.document.path)
    };
    let has_redirect = members.iter().any(|member| {
        member.annotation("ssl-redirect").is_some() || member.parameter("sslRedirectPort").is_some()
    });
    let mut firsts: HashMap<String, (&Ingress, String)> = HashMap::new();
    for member in members {
        let mut settings = shared_settings(member);
        for (port, protocol) in listeners::of(member) {
            settings.extend(listener_settings(member, port, protocol));
            // A redirect takes the place of an HTTP listener's default backend.
            if protocol == Protocol::Https || !has_redirect {
                settings.extend(default_backend(member, port));
            }
        }
        settings.retain(|setting| {
            !member
                .object
                .is_made_up(setting.field.name(), &setting.value)
        });
        let mut reported = HashSet::new();
        for setting in settings {
            let (first, value) = firsts
                .entry(setting.subject.clone())
                .or_insert_with(|| (member, setting.value.clone()));
            if *value != setting.value
                && first.object.differs_from(&member.object)
                && reported.insert(setting.field.name())
            {
                let finding = conflict(group, member, &setting, first, value);
                let is_certain = !is_doubtful(member) && !is_doubtful(first);
                pass.add(if is_certain {
                    finding
                } else {
                    finding.warning()
                });
            }
        }
    }
}

fn conflict(
    group: &str,
    own: &Ingress,
    setting: &Setting,
    other: &Ingress,
    value: &str,
) -> Finding {
    let message = format!(
        "{} is `{}`, but `{value}` in {}, so the controller stops updating the group `{group}`",
        setting.subject, setting.value, other.object
    );
    let fix = "give all members the same value, or set it on only one of them";
    let place = setting.field.place();
    own.object
        .error(Rule::IngressGroupConflict, place, message, fix)
}

fn shared_settings<'a>(ingress: &Ingress<'a>) -> Vec<Setting<'a>> {
    let mut settings = Vec::new();
    for (name, comparison) in SHARED {
        // The class's own tags and attributes may settle a difference.
        let is_settled = match *name {
            "tags" => ingress.parameter("tags").is_some(),
            "load-balancer-attributes" => ingress.parameter("loadBalancerAttributes").is_some(),
            _ => false,
        };
        if let Some(field) = ingress.annotation(name).filter(|_| !is_settled) {
            settings.extend(comparison.settings(&format!("`{name}`"), field));
        }
    }
    settings
}

fn listener_settings<'a>(ingress: &Ingress<'a>, port: u16, protocol: Protocol) -> Vec<Setting<'a>> {
    let mut settings = Vec::new();
    if let Some(field) = ingress.annotation("listen-ports") {
        settings.push(Setting {
            subject: format!("the protocol of port {port}"),
            value: protocol.to_string(),
            field,
        });
    }
    let mut add = |name: &str, comparison: Comparison| {
        if let Some(field) = ingress.annotation(name) {
            settings.extend(comparison.settings(&format!("`{name}` for port {port}"), field));
        }
    };
    for name in SHARED_BY_PORT {
        add(name, Comparison::Set);
    }
    if protocol == Protocol::Https {
        add("ssl-policy", Comparison::Text);
    }
    if ingress.parameter("listeners").is_none() {
        let name = format!("listener-attributes.{protocol}-{port}");
        add(&name, Comparison::Pairs);
    }
    settings
}

/// A listener takes its default backend from only one member, even if they all name the same.
fn default_backend<'a>(ingress: &Ingress<'a>, port: u16) -> Option<Setting<'a>> {
    let object = &ingress.object;
    let namespace = object.namespace.map(|namespace| format!("{namespace}/"));
    Some(Setting {
        subject: format!("the owner of `defaultBackend` for port {port}"),
        value: namespace.unwrap_or_default() + object.name,
        field: object.spec("defaultBackend")?,
    })
}

impl Comparison {
    /// An annotation's settings, spelled so that those which the controller takes for equal are equal.
    fn settings<'a>(self, subject: &str, field: Field<'a>) -> Vec<Setting<'a>> {
        let setting = |subject: String, value: String| Setting {
            subject,
            value,
            field,
        };
        let value = match self {
            Self::Text => Some(field.text().to_owned()),
            Self::Flag => field.flag().map(|flag| flag.to_string()),
            Self::Set => Some(Vec::from_iter(BTreeSet::from_iter(field.list())).join(",")),
            Self::List => Some(Vec::from_iter(field.list()).join(",")),
            Self::Pairs => {
                // The last of two equal keys wins.
                let pairs = BTreeMap::from_iter(field.pairs().unwrap_or_default());
                return pairs
                    .into_iter()
                    .map(|(key, value)| setting(format!("`{key}` in {subject}"), value))
                    .collect();
            }
        };
        Vec::from_iter(value.map(|value| setting(subject.to_owned(), value)))
    }
}

/// Reports an `ssl-redirect` to a port on which none of the load balancer's Ingresses listens for HTTPS.
fn redirects(pass: &mut Pass, members: &[&Ingress]) {
    let secure_ports: HashSet<u16> = members
        .iter()
        .flat_map(|member| listeners::of(member))
        .filter(|(_, protocol)| *protocol == Protocol::Https)
        .map(|(port, _)| port)
        .collect();
    for member in members {
        let Some(field) = member.annotation("ssl-redirect") else {
            continue;
        };
        let Ok(port) = field.text().parse::<u16>() else {
            continue;
        };
        // An invalid `listen-ports` has a finding of its own.
        if secure_ports.contains(&port) || listeners::of(member).is_empty() {
            continue;
        }
        let message = format!("`ssl-redirect` leads to port {port}, which has no HTTPS listener");
        let fix = format!(r#"add `{{"HTTPS": {port}}}` to `{INGRESS_PREFIX}listen-ports`"#);
        // The listener may come from a member that is deployed from elsewhere, or with the class's certificate.
        let is_doubtful = member.group().is_some()
            || member.served == Served::Probably
            || member.has_unseen_parameters() && member.annotation("listen-ports").is_none();
        let rule = Rule::IngressAnnotationInvalid;
        let finding = member.object.error(rule, field.place(), message, fix);
        pass.add(if is_doubtful {
            finding.warning()
        } else {
            finding
        });
    }
}
