//! An Ingress, and what its class says about it.

use std::collections::HashMap;

use super::object::Object;
use super::value::{Field, INGRESS_PREFIX, dig};
use crate::base::yaml::Node;
use crate::config::Environment;
use crate::config::raw::ServiceController;

const CONTROLLER: &str = "ingress.k8s.aws/alb";

/// The annotations that the controller ignores where the class's IngressClassParams have this field.
const OVERRIDES: &[(&str, &str)] = &[
    ("certificate-arn", "certificateArn"),
    ("group.name", "group"),
    ("inbound-cidrs", "inboundCIDRs"),
    ("ip-address-type", "ipAddressType"),
    ("ipam-ipv4-pool-id", "ipamConfiguration"),
    ("load-balancer-name", "loadBalancerName"),
    ("scheme", "scheme"),
    ("security-group-prefix-lists", "prefixListsIDs"),
    ("security-group-prefix-lists", "PrefixListsIDs"),
    ("ssl-policy", "sslPolicy"),
    ("ssl-redirect", "sslRedirectPort"),
    ("subnets", "subnets"),
    ("target-type", "targetType"),
    ("wafv2-acl-arn", "wafv2AclArn"),
    ("wafv2-acl-name", "wafv2AclName"),
];

/// Whether the AWS Load Balancer Controller serves an Ingress.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Served {
    Yes,
    /// It has the controller's annotations but no class, so the cluster's default decides.
    Probably,
    No,
}

/// The IngressClassParams of an Ingress's class.
#[derive(Clone, Copy)]
enum Parameters<'a> {
    Absent,
    /// The class or its parameters are not among the environment's files.
    Unseen,
    Seen(Object<'a>),
}

/// An environment's IngressClasses and their parameters, by name.
#[derive(Default)]
pub struct IngressClasses<'a> {
    classes: HashMap<&'a str, Object<'a>>,
    parameters: HashMap<&'a str, Object<'a>>,
    default: Option<&'a str>,
}

impl<'a> IngressClasses<'a> {
    pub fn among(objects: &[Object<'a>]) -> Self {
        let mut found = Self::default();
        for object in objects {
            match object.kind {
                "IngressClass" if object.spec("controller").is_some() => {
                    found.classes.insert(object.name, *object);
                    let flag = object.annotation("ingressclass.kubernetes.io/is-default-class");
                    if flag.is_some_and(|flag| flag.text() == "true") {
                        found.default = Some(object.name);
                    }
                }
                "IngressClassParams" => {
                    found.parameters.insert(object.name, *object);
                }
                _ => {}
            }
        }
        found
    }

    fn parameters_of(&self, class: &Object) -> Parameters<'a> {
        let Some(name) = class.field(&["spec", "parameters", "name"]) else {
            return Parameters::Absent;
        };
        match self.parameters.get(name.text()) {
            Some(parameters) if parameters.whole => Parameters::Seen(*parameters),
            _ => Parameters::Unseen,
        }
    }
}

pub struct Ingress<'a> {
    pub object: Object<'a>,
    pub served: Served,
    parameters: Parameters<'a>,
}

/// Where a path, or the Ingress as a whole, sends its requests.
#[derive(Clone, Copy)]
pub struct Backend<'a> {
    /// A Service, or else an action.
    pub name: Field<'a>,
    /// The port's `number` or `name`.
    pub port: Field<'a>,
}

impl<'a> Backend<'a> {
    fn read(backend: &'a Node) -> Option<Self> {
        let service = backend.get("service")?;
        let port = service.get("port")?;
        Some(Self {
            name: Field::of(service, "name")?,
            port: Field::of(port, "name").or_else(|| Field::of(port, "number"))?,
        })
    }

    /// Whether its name is that of an `actions.NAME` annotation.
    pub fn is_action(self) -> bool {
        self.port.text() == "use-annotation"
    }
}

impl<'a> Ingress<'a> {
    pub fn of(
        object: Object<'a>,
        classes: &IngressClasses<'a>,
        environment: &Environment,
    ) -> Option<Self> {
        if object.kind != "Ingress" || !object.api_version.starts_with("networking.k8s.io/") {
            return None;
        }
        let by_name = |class| served_by_name(&object, class, environment);
        let class_name = object.spec("ingressClassName").map(Field::text);
        let class = class_name.or(classes.default);
        let class = class.and_then(|name| classes.classes.get(name));
        // The older annotation wins over the class, whose parameters then do not apply.
        let (served, parameters) = match (object.annotation("kubernetes.io/ingress.class"), class) {
            (Some(annotation), _) => (by_name(Some(annotation.text())), Parameters::Absent),
            (None, None) => (by_name(class_name), Parameters::Unseen),
            (None, Some(class)) => match class.spec("controller").map(Field::text) {
                Some(CONTROLLER) => (Served::Yes, classes.parameters_of(class)),
                _ => (Served::No, Parameters::Absent),
            },
        };
        Some(Self {
            object,
            served,
            parameters,
        })
    }

    /// An annotation, by what follows `alb.ingress.kubernetes.io/`, unless the class overrides it.
    pub fn annotation(&self, name: &str) -> Option<Field<'a>> {
        let is_overridden = OVERRIDES
            .iter()
            .any(|(annotation, key)| *annotation == name && self.parameter(key).is_some());
        let annotation = self.object.annotation(&format!("{INGRESS_PREFIX}{name}"));
        annotation.filter(|_| !is_overridden)
    }

    /// The annotations whose names start with `start`, each with its name.
    pub fn annotations_from(&self, start: &str) -> Vec<(&'a str, Field<'a>)> {
        let annotations = self.object.fields(&["metadata", "annotations"]);
        annotations
            .filter_map(|field| Some((field.name().strip_prefix(INGRESS_PREFIX)?, field)))
            .filter(|(name, _)| name.starts_with(start))
            .collect()
    }

    /// A field of its class's IngressClassParams.
    pub fn parameter(&self, key: &str) -> Option<Field<'a>> {
        match self.parameters {
            Parameters::Seen(parameters) => parameters.spec(key),
            Parameters::Absent | Parameters::Unseen => None,
        }
    }

    /// Whether its class may supply settings that the files do not show.
    pub fn has_unseen_parameters(&self) -> bool {
        matches!(self.parameters, Parameters::Unseen)
    }

    /// The group whose load balancer it shares.
    pub fn group(&self) -> Option<&'a str> {
        match self.parameter("group") {
            Some(group) => group.value.get("name")?.text(),
            None => self.annotation("group.name").map(Field::text),
        }
    }

    /// Whether it names its certificates, or has the controller request one.
    pub fn has_own_certificate(&self) -> bool {
        let requested = self.annotation("create-acm-cert").and_then(Field::flag);
        self.annotation("certificate-arn").is_some()
            || self.parameter("certificateArn").is_some()
            || requested == Some(true)
    }

    fn list(&self, key: &str) -> &'a [Node] {
        self.object.spec(key).map_or(&[], |list| list.value.items())
    }

    /// The entries of `paths`, in all of its rules.
    pub fn paths(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let rules = self.list("rules").iter();
        rules
            .filter_map(|rule| dig(rule, &["http", "paths"]))
            .flat_map(Node::items)
    }

    /// The backends of its paths, and then its default one.
    pub fn backends(&self) -> impl Iterator<Item = Backend<'a>> + use<'a> {
        let default = self.object.spec("defaultBackend").map(|field| field.value);
        self.paths()
            .filter_map(|path| path.get("backend"))
            .chain(default)
            .filter_map(Backend::read)
    }

    /// The hosts in its rules and under `tls`.
    pub fn hosts(&self) -> impl Iterator<Item = &'a Node> + use<'a> {
        let in_rules = self.list("rules").iter();
        let in_rules = in_rules.filter_map(|rule| Some(Field::of(rule, "host")?.value));
        let in_tls = self.list("tls").iter().filter_map(|tls| tls.get("hosts"));
        in_rules.chain(in_tls.flat_map(Node::items))
    }
}

/// Judges by the name of a class that is not among the files.
fn served_by_name(ingress: &Object, class: Option<&str>, environment: &Environment) -> Served {
    let has_annotations = ingress
        .fields(&["metadata", "annotations"])
        .any(|field| field.name().starts_with(INGRESS_PREFIX));
    let names_alb = |class: &str| class.split(['-', '.']).any(|word| word == "alb");
    match class {
        // Auto Mode uses the same names and annotations, but has other defaults.
        _ if environment.service_controller == Some(ServiceController::AutoMode) => Served::No,
        Some("alb") => Served::Yes,
        Some(class) if has_annotations && names_alb(class) => Served::Yes,
        None if has_annotations => Served::Probably,
        _ => Served::No,
    }
}
