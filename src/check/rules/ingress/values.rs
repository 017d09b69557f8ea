//! `ingress-annotation-invalid`: the values that the API server, the controller or AWS refuses.

use std::net::IpAddr;

use super::json::{self, Members};
use super::listeners;
use crate::base::text;
use crate::check::kubernetes::{Field, Ingress};
use crate::check::rules::annotations::{self, Fault};
use crate::check::rules::pass::Pass;
use crate::config::Rule;

/// What an annotation's value must look like.
enum Form {
    OneOf(&'static [&'static str]),
    /// A whole number between these two.
    Number(i64, i64),
    Flag,
    Tested(fn(Field) -> Result<(), Fault>),
}

use Form::{Flag, Number, OneOf, Tested};

const PROTOCOL: Form = OneOf(&["HTTP", "HTTPS"]);
const PAIRS: Form = Tested(annotations::pairs);

const FORMS: &[(&str, Form)] = &[
    ("auth-idp-cognito", Tested(json_object)),
    ("auth-idp-oidc", Tested(json_object)),
    ("auth-type", OneOf(&["none", "cognito", "oidc"])),
    ("backend-protocol", PROTOCOL),
    (
        "backend-protocol-version",
        OneOf(&["HTTP1", "HTTP2", "GRPC"]),
    ),
    ("enable-frontend-nlb", Flag),
    ("group.name", Tested(group_name)),
    ("group.order", Number(-1000, 1000)),
    ("healthcheck-interval-seconds", Number(5, 300)),
    ("healthcheck-protocol", PROTOCOL),
    ("healthcheck-timeout-seconds", Number(2, 120)),
    ("healthy-threshold-count", Number(2, 10)),
    ("inbound-cidrs", Tested(address_ranges)),
    (
        "ip-address-type",
        OneOf(&["ipv4", "dualstack", "dualstack-without-public-ipv4"]),
    ),
    ("jwt-validation", Tested(json_object)),
    ("listen-ports", Tested(listen_ports)),
    ("load-balancer-attributes", PAIRS),
    ("load-balancer-name", Tested(load_balancer_name)),
    ("mutual-authentication", Tested(json_objects)),
    ("scheme", OneOf(&["internal", "internet-facing"])),
    ("shield-advanced-protection", Flag),
    ("ssl-redirect", Number(1, 65535)),
    ("tags", PAIRS),
    ("target-group-attributes", PAIRS),
    ("target-node-labels", PAIRS),
    ("target-type", OneOf(&["ip", "instance"])),
    ("unhealthy-threshold-count", Number(2, 10)),
];

/// Reports annotations that YAML reads as numbers or booleans, whichever controller they are for.
pub fn types(pass: &mut Pass, ingress: &Ingress) {
    if ingress.object.whole {
        annotations::types(pass, &ingress.object, Rule::IngressAnnotationInvalid);
    }
}

pub fn check(pass: &mut Pass, ingress: &Ingress) {
    let object = &ingress.object;
    for (name, form) in FORMS {
        if let Some(field) = ingress.annotation(name)
            && object.is_string_annotation(field)
            && let Err(Fault { problem, fix }) = form.test(field)
            && !object.has_made_up_value(field)
        {
            let message = format!("`{name}` {problem}");
            let rule = Rule::IngressAnnotationInvalid;
            pass.add(object.error(rule, field.place(), message, fix));
        }
    }
}

impl Form {
    fn test(&self, field: Field) -> Result<(), Fault> {
        let value = field.text();
        let fix = match self {
            Tested(test) => return test(field),
            OneOf(words) if !words.contains(&value) => text::suggest(value, words),
            Flag if field.flag().is_none() => "write `true` or `false`, in quotes".to_owned(),
            Number(least, most) if !value.parse().is_ok_and(|n| (*least..=*most).contains(&n)) => {
                format!("write a whole number from {least} to {most}, in quotes")
            }
            OneOf(_) | Flag | Number(..) => return Ok(()),
        };
        Err(Fault::new(format!("cannot be `{value}`"), fix))
    }
}

fn json_object(field: Field) -> Result<(), Fault> {
    Members::of(&json::parse(field.text())?).map(drop)
}

fn json_objects(field: Field) -> Result<(), Fault> {
    Members::list_of(&json::parse(field.text())?).map(drop)
}

fn listen_ports(field: Field) -> Result<(), Fault> {
    listeners::parse(field).map(drop)
}

fn group_name(field: Field) -> Result<(), Fault> {
    const INNER: [char; 2] = ['-', '.'];
    let name = field.text();
    let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || INNER.contains(&c);
    if name.len() <= 63 && name.chars().all(is_allowed) && name.trim_matches(INNER) == name {
        return Ok(());
    }
    Err(Fault::new(
        format!("cannot be `{name}`"),
        "use at most 63 lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
    ))
}

fn load_balancer_name(field: Field) -> Result<(), Fault> {
    let name = field.text();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let has_good_ends = name.trim_matches('-') == name && !name.starts_with("internal-");
    if name.len() <= 32 && name.chars().all(is_allowed) && has_good_ends {
        return Ok(());
    }
    Err(Fault::new(
        format!("cannot be `{name}`"),
        "use at most 32 letters, digits and inner hyphens, and do not start with `internal-`",
    ))
}

fn address_ranges(field: Field) -> Result<(), Fault> {
    match field.list().find(|range| !is_cidr(range)) {
        Some(range) => Err(Fault::new(
            format!("holds `{range}`, which is no address range"),
            "write ranges such as `10.0.0.0/16`, and `/32` after a single address",
        )),
        None => Ok(()),
    }
}

fn is_cidr(range: &str) -> bool {
    let Some((address, bits)) = range.split_once('/') else {
        return false;
    };
    match (address.parse(), bits.parse::<u8>()) {
        (Ok(IpAddr::V4(_)), Ok(bits)) => bits <= 32,
        (Ok(IpAddr::V6(_)), Ok(bits)) => bits <= 128,
        _ => false,
    }
}
