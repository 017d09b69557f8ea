//! An Ingress's listeners, and the certificates that its HTTPS ones need.

use std::collections::{BTreeMap, HashSet};

use super::json::{self, Members};
use crate::base::text;
use crate::catalog::Kind;
use crate::check::kubernetes::{Field, INGRESS_PREFIX, Ingress, Served};
use crate::check::live::Seen;
use crate::check::rules::annotations::Fault;
use crate::check::rules::pass::Pass;
use crate::config::Rule;

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "UPPERCASE")]
pub(super) enum Protocol {
    Http,
    Https,
}

pub(super) type Listeners = BTreeMap<u16, Protocol>;

/// The listeners that an Ingress asks for. There are none if its `listen-ports` is invalid.
pub(super) fn of(ingress: &Ingress) -> Listeners {
    match ingress.annotation("listen-ports") {
        Some(field) => parse(field).unwrap_or_default(),
        None if ingress.has_own_certificate() => [(443, Protocol::Https)].into(),
        None => [(80, Protocol::Http)].into(),
    }
}

/// Reads `listen-ports`.
pub(super) fn parse(field: Field) -> Result<Listeners, Fault> {
    const EXAMPLE: &str = r#"write a list such as `[{"HTTP": 80}, {"HTTPS": 443}]`"#;
    let with_example = |fault: Fault| Fault::new(fault.problem, EXAMPLE);
    let value = json::parse(field.text()).map_err(with_example)?;
    let entries = Members::list_of(&value).map_err(with_example)?;
    let mut listeners = Listeners::new();
    for (name, port) in entries.into_iter().flat_map(Members::entries) {
        let protocol = match name.as_str() {
            "HTTP" => Protocol::Http,
            "HTTPS" => Protocol::Https,
            other => {
                let fix = text::suggest(other, &["HTTP", "HTTPS"]);
                return Err(Fault::new(format!("cannot have `{other}`"), fix));
            }
        };
        let number = port.as_u64().and_then(|port| u16::try_from(port).ok());
        let Some(number) = number.filter(|number| *number > 0) else {
            let fix = "write a number from 1 to 65535, without quotes";
            return Err(Fault::new(format!("cannot have the port `{port}`"), fix));
        };
        listeners.insert(number, protocol);
    }
    if listeners.is_empty() {
        return Err(Fault::new("is empty", EXAMPLE));
    }
    Ok(listeners)
}

/// Reports the hosts for which the controller will discover no certificate.
pub fn certificates(pass: &mut Pass, ingress: &Ingress) {
    let has_https = of(ingress).values().any(|one| *one == Protocol::Https);
    if !has_https || ingress.has_own_certificate() {
        return;
    }
    let live = pass.live;
    let mut report = |place, message: String, fix: &str| {
        let fix = format!("{fix}, or set `{INGRESS_PREFIX}certificate-arn`");
        let rule = Rule::IngressCertificateMissing;
        let finding = ingress.object.error(rule, place, message, fix);
        let is_doubtful = ingress.has_unseen_parameters();
        pass.add(if is_doubtful {
            finding.warning()
        } else {
            finding
        });
    };
    let mut hosts = HashSet::new();
    for node in ingress.hosts() {
        let host = node.text().unwrap_or_default();
        if hosts.insert(host)
            && !ingress.object.is_made_up("host", host)
            && matches!(live.by_name(Kind::Certificate, host), Seen::Missing)
        {
            let message = format!(
                "it listens for HTTPS, but no issued certificate in {} covers `{host}`",
                live.place()
            );
            report(node, message, "request a certificate for the host");
        }
    }
    // In a group, another member may bring the listener's certificate. So may a default class.
    if hosts.is_empty()
        && ingress.served == Served::Yes
        && ingress.group().is_none()
        && let Some(ports) = ingress.annotation("listen-ports")
    {
        let message = "it listens for HTTPS, but has no host by which to find a certificate";
        report(ports.place(), message.to_owned(), "name a host");
    }
}
