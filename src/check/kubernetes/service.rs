//! A Service, and what makes its load balancer.

use super::object::Object;
use super::value::Field;
use crate::base::yaml::Node;
use crate::config::Environment;
use crate::config::raw::ServiceController;

pub const ANNOTATION_PREFIX: &str = "service.beta.kubernetes.io/aws-load-balancer-";
pub const CONTROLLER_CLASS: &str = "service.k8s.aws/nlb";
const AUTO_MODE_CLASS: &str = "eks.amazonaws.com/nlb";

/// What makes a Service's load balancer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Known(ServiceController),
    /// It asks for a load balancer, but its manifest does not say of whom.
    Unknown,
    /// It asks for none, or names a class that we do not know.
    Nobody,
}

pub struct Service<'a> {
    pub object: Object<'a>,
    pub owner: Owner,
}

impl<'a> Service<'a> {
    pub fn of(object: Object<'a>, environment: &Environment) -> Option<Self> {
        if (object.api_version, object.kind) != ("v1", "Service") {
            return None;
        }
        let mut service = Self {
            object,
            owner: Owner::Nobody,
        };
        let controller = Owner::Known(ServiceController::LoadBalancerController);
        service.owner = match (
            service.class(),
            service.text("type"),
            service.text("nlb-target-type"),
        ) {
            (Some(CONTROLLER_CLASS), ..) => controller,
            (Some(AUTO_MODE_CLASS), ..) => Owner::Known(ServiceController::AutoMode),
            (Some(_), ..) => Owner::Nobody,
            (_, Some("nlb-ip"), _) | (_, Some("external"), Some("ip" | "instance")) => controller,
            _ if service.kind() != "LoadBalancer" => Owner::Nobody,
            _ => environment
                .service_controller
                .map_or(Owner::Unknown, Owner::Known),
        };
        Some(service)
    }

    /// Whether the AWS Load Balancer Controller makes its load balancer.
    pub fn is_controllers(&self) -> bool {
        self.owner == Owner::Known(ServiceController::LoadBalancerController)
    }

    /// Whether it gets a network load balancer from the legacy provider, unless a controller claims it.
    pub fn may_be_legacy_nlb(&self) -> bool {
        let legacy = Owner::Known(ServiceController::Legacy);
        self.text("type") == Some("nlb") && [legacy, Owner::Unknown].contains(&self.owner)
    }

    /// The scheme that its annotations ask of its owner. The legacy provider reads only `internal`.
    pub fn stated_scheme(&self) -> Option<&'a str> {
        let scheme = self.text("scheme");
        let scheme = scheme.filter(|scheme| matches!(*scheme, "internal" | "internet-facing"));
        let is_internal = self.annotation("internal").and_then(Field::flag) == Some(true);
        match self.owner {
            Owner::Known(ServiceController::Legacy) => is_internal.then_some("internal"),
            _ if scheme.is_some() && self.is_controllers() => scheme,
            _ => (is_internal && scheme != Some("internet-facing")).then_some("internal"),
        }
    }

    pub fn has_node_ports(&self) -> bool {
        matches!(self.kind(), "NodePort" | "LoadBalancer")
    }

    /// `spec.type`.
    pub fn kind(&self) -> &'a str {
        self.object.spec("type").map_or("ClusterIP", Field::text)
    }

    pub fn class(&self) -> Option<&'a str> {
        self.object.spec("loadBalancerClass").map(Field::text)
    }

    /// An annotation, by what follows `aws-load-balancer-` in its key.
    pub fn annotation(&self, name: &str) -> Option<Field<'a>> {
        self.object
            .annotation(&format!("{ANNOTATION_PREFIX}{name}"))
    }

    pub fn text(&self, annotation: &str) -> Option<&'a str> {
        self.annotation(annotation).map(Field::text)
    }

    /// That key of each port that has it.
    pub fn ports(&self, key: &str) -> Vec<&'a str> {
        let ports = self
            .object
            .spec("ports")
            .map_or(&[][..], |ports| ports.value.items());
        ports
            .iter()
            .filter_map(|port| {
                port.get(key)
                    .filter(|value| !value.is_null())
                    .and_then(Node::text)
            })
            .collect()
    }

    pub fn has_instance_targets(&self) -> bool {
        match (self.owner, self.text("type"), self.text("nlb-target-type")) {
            (_, Some("nlb-ip"), _) | (_, _, Some("ip")) => false,
            (_, _, Some("instance")) => true,
            (Owner::Known(ServiceController::AutoMode), ..) => false,
            (_, kind, _) => self.is_controllers() || kind == Some("nlb"),
        }
    }
}
