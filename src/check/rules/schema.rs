//! `tgb-schema`: the TargetGroupBinding CRD, as the API server applies it.

use super::pass::Pass;
use crate::base::text;
use crate::base::yaml::Node;
use crate::check::finding::Finding;
use crate::check::kubernetes::{Binding, Field, Flavour, Object, Type};
use crate::config::Rule;

enum Schema {
    Anything,
    String,
    Boolean,
    IntOrString,
    OneOf(&'static [&'static str]),
    ListOf(&'static Schema),
    Strings,
    /// Its properties, and those of them that are required.
    Map(&'static [Property], &'static [&'static str]),
}

use Schema::{Anything, Boolean, IntOrString, ListOf, Map, OneOf, Strings};

type Property = (&'static str, Schema);

const PEER: Schema = Map(
    &[
        ("ipBlock", Map(&[("cidr", Schema::String)], &["cidr"])),
        (
            "securityGroup",
            Map(&[("groupID", Schema::String)], &["groupID"]),
        ),
    ],
    &[],
);
const PORT: Schema = Map(
    &[("port", IntOrString), ("protocol", OneOf(&["TCP", "UDP"]))],
    &[],
);
const INGRESS: Schema = Map(
    &[("from", ListOf(&PEER)), ("ports", ListOf(&PORT))],
    &["from", "ports"],
);
const EXPRESSION: Schema = Map(
    &[
        ("key", Schema::String),
        ("operator", Schema::String),
        ("values", ListOf(&Schema::String)),
    ],
    &["key", "operator"],
);
const PROTOCOLS: [&str; 8] = [
    "HTTP", "HTTPS", "TCP", "TLS", "UDP", "TCP_UDP", "QUIC", "TCP_QUIC",
];

/// `v1alpha1` has only the first [`ALPHA_FIELDS`].
const SPEC: &[Property] = &[
    (
        "serviceRef",
        Map(
            &[("name", Schema::String), ("port", IntOrString)],
            &["name", "port"],
        ),
    ),
    ("targetGroupARN", Schema::String),
    ("targetGroupName", Schema::String),
    ("targetType", OneOf(&["instance", "ip"])),
    ("networking", Map(&[("ingress", ListOf(&INGRESS))], &[])),
    ("multiClusterTargetGroup", Boolean),
    ("iamRoleArnToAssume", Schema::String),
    ("assumeRoleExternalId", Schema::String),
    ("ipAddressType", OneOf(&["ipv4", "ipv6"])),
    ("vpcID", Schema::String),
    ("targetGroupProtocol", OneOf(&PROTOCOLS)),
    (
        "nodeSelector",
        Map(
            &[
                ("matchLabels", Strings),
                ("matchExpressions", ListOf(&EXPRESSION)),
            ],
            &[],
        ),
    ),
];
const ALPHA_FIELDS: usize = 8;

const ROOT: Schema = Map(
    &[
        ("apiVersion", Anything),
        ("kind", Anything),
        ("metadata", Anything),
        ("spec", Anything),
        ("status", Anything),
    ],
    &["metadata", "spec"],
);

pub(super) fn check(pass: &mut Pass, binding: &Binding) {
    pass.findings.extend(violations(binding));
}

/// What the API server would refuse or drop in a binding.
pub(super) fn violations(binding: &Binding) -> Vec<Finding> {
    let object = &binding.object;
    let mut walk = Walk {
        object,
        findings: Vec::new(),
    };
    walk.value(&ROOT, "", object.head(), object.node);
    walk.metadata();
    let Some(spec) = object.field(&["spec"]) else {
        return walk.findings;
    };
    let known = match binding.flavour {
        Flavour::Alpha => &SPEC[..ALPHA_FIELDS],
        _ => SPEC,
    };
    walk.value(&Map(known, &["serviceRef"]), "spec", spec.key, spec.value);

    let names_one = |field: Field| {
        let key = field.name().to_ascii_lowercase();
        matches!(key.as_str(), "targetgrouparn" | "targetgroupname")
            && (field.says_null() || !field.value.is_null() && field.value.text() != Some(""))
    };
    if spec.value.is_map() && !object.fields(&["spec"]).any(names_one) {
        let message = "it has neither `targetGroupARN` nor `targetGroupName`";
        let place = object.written(&["spec", "targetGroupARN"]).unwrap_or(spec);
        walk.report(
            place.key,
            message,
            "set `spec.targetGroupARN`, with a `targetGroup` lookup",
        );
    }
    walk.findings
}

struct Walk<'a> {
    object: &'a Object<'a>,
    findings: Vec<Finding>,
}

impl Walk<'_> {
    fn report(&mut self, place: &Node, message: impl std::fmt::Display, fix: impl Into<String>) {
        let finding = self.object.error(Rule::TgbSchema, place, message, fix);
        self.findings.push(finding);
    }

    fn metadata(&mut self) {
        let object = self.object;
        let Some(metadata) = object.field(&["metadata"]) else {
            return;
        };
        match object.field(&["metadata", "name"]) {
            Some(name) if Type::of(name.value) != Type::String => {
                self.value(&Schema::String, "metadata.name", name.place(), name.value);
            }
            Some(name) if !is_subdomain(name.text()) => self.report(
                name.place(),
                "this is not a valid name",
                "use at most 253 lower-case letters, digits, `-` and `.`, with a letter or digit at each end",
            ),
            None if object.field(&["metadata", "generateName"]).is_none() => {
                self.report(metadata.key, "`metadata.name` is missing", "add it");
            }
            _ => {}
        }
        if let Some(labels) = object.field(&["metadata", "labels"]) {
            self.value(&Strings, "metadata.labels", labels.place(), labels.value);
        }
        let Some(annotations) = object.field(&["metadata", "annotations"]) else {
            return;
        };
        if !annotations.value.is_map() {
            let place = annotations.place();
            self.value(&Strings, "metadata.annotations", place, annotations.value);
        }
        for annotation in object.fields(&["metadata", "annotations"]) {
            if !object.is_string_annotation(annotation) {
                let path = format!("metadata.annotations.{}", annotation.name());
                self.value(&Schema::String, &path, annotation.place(), annotation.value);
            }
        }
    }

    fn value(&mut self, schema: &Schema, path: &str, place: &Node, node: &Node) {
        let found = Type::of(node);
        let wanted = match (schema, found) {
            (Anything, _)
            | (Schema::String | IntOrString, Type::String)
            | (IntOrString, Type::Integer)
            | (Boolean, Type::Boolean(_)) => return,
            (OneOf(words), Type::String) => {
                let word = node.text().unwrap_or_default();
                if !words.contains(&word) {
                    let message = format!("`{path}` cannot be `{word}`");
                    self.report(place, message, text::suggest(word, words));
                }
                return;
            }
            (ListOf(schema), Type::List) => {
                for item in node.items() {
                    self.value(schema, &format!("{path}[]"), item, item);
                }
                return;
            }
            (Strings | Map(..), Type::Map) => return self.map(schema, path, place, node),
            (Schema::String, _) => "a string".to_owned(),
            (Boolean, _) => "`true` or `false`, without quotes".to_owned(),
            (IntOrString, _) => "a whole number or a name".to_owned(),
            (OneOf(words), _) => format!("one of {}", text::quoted_list(words)),
            (ListOf(_), _) => "a list".to_owned(),
            (Strings | Map(..), _) => "a map".to_owned(),
        };
        let fix = match schema {
            Schema::String if node.text().is_some() => "put it in quotes".to_owned(),
            _ => format!("write {wanted}"),
        };
        self.report(
            place,
            format!("`{path}` is {}, which is refused", found.words()),
            fix,
        );
    }

    fn map(&mut self, schema: &Schema, path: &str, place: &Node, node: &Node) {
        let (properties, required) = match schema {
            Map(properties, required) => (*properties, *required),
            _ => (&[][..], &[][..]),
        };
        let below = |key: &str| format!("{path}.{key}").trim_start_matches('.').to_owned();
        let names: Vec<&str> = properties.iter().map(|(name, _)| *name).collect();
        let mut missing = required.to_vec();
        for (key, value) in node.entries() {
            let field = Field { key, value };
            let name = field.name();
            let path = below(field.name());
            let property = properties
                .iter()
                .find(|(known, _)| known.eq_ignore_ascii_case(name));
            match property {
                Some((known, _)) if *known != name => {
                    let message = format!("`{path}` is not a field, so it is dropped or refused");
                    self.report(key, message, format!("write `{known}`"));
                }
                // The API server drops a null before it validates.
                Some(_) if value.is_null() => continue,
                Some((_, schema)) => self.value(schema, &path, field.place(), value),
                None if matches!(schema, Strings) && value.is_null() => {}
                None if matches!(schema, Strings) => {
                    self.value(&Schema::String, &path, field.place(), value)
                }
                None => {
                    let message = format!("`{path}` is not a known field");
                    let fix = text::suggest(name, &names);
                    let finding = self.object.error(Rule::TgbSchema, key, message, fix);
                    self.findings.push(finding.warning());
                }
            }
            missing.retain(|required| !required.eq_ignore_ascii_case(name));
        }
        for name in missing {
            self.report(place, format!("`{}` is missing", below(name)), "add it");
        }
    }
}

fn is_subdomain(name: &str) -> bool {
    let is_label = |label: &str| {
        let valid = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !label.is_empty() && label.chars().all(valid) && label.trim_matches('-') == label
    };
    name.len() <= 253 && name.split('.').all(is_label)
}
