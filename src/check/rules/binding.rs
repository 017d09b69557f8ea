//! TargetGroupBindings, and the rules that read one by itself or with its Service.

use super::service::Service;
use super::{Pass, schema, target_group};
use crate::base::text;
use crate::check::object::{Field, Identity, Object, Type};
use crate::config::Rule;
use crate::config::raw::{Deployer, ServiceController};
use crate::lookup::{Kind, Part, Resource};

pub(super) const HASH_THE_NAME: &str =
    "put the target group's `hash` in `metadata.name`, so that a new ARN makes a new binding";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flavour {
    Alpha,
    Beta,
    AutoMode,
}

pub(super) struct Binding<'a> {
    pub object: Object<'a>,
    pub flavour: Flavour,
}

/// A warning, since a newer controller may serve it.
pub(super) fn unknown_version<'a>(pass: &mut Pass<'a>, object: Object<'a>) {
    let ours =
        object.kind == "TargetGroupBinding" && object.api_version.starts_with("elbv2.k8s.aws/");
    if let Some(version) = object
        .field(&["apiVersion"])
        .filter(|_| ours && Binding::of(object).is_none())
    {
        let message = format!("the controller serves no version `{}`", object.api_version);
        pass.add(
            object
                .error(
                    Rule::TgbSchema,
                    version.place(),
                    message,
                    "write `apiVersion: elbv2.k8s.aws/v1beta1`",
                )
                .warning(),
        );
    }
}

impl<'a> Binding<'a> {
    pub fn of(object: Object<'a>) -> Option<Self> {
        let flavour = match object.api_version {
            _ if object.kind != "TargetGroupBinding" => return None,
            "elbv2.k8s.aws/v1alpha1" => Flavour::Alpha,
            "elbv2.k8s.aws/v1beta1" => Flavour::Beta,
            "eks.amazonaws.com/v1" => Flavour::AutoMode,
            _ => return None,
        };
        Some(Self { object, flavour })
    }

    pub fn arn(&self) -> Option<Field<'a>> {
        self.object.spec("targetGroupARN")
    }

    pub fn group_name(&self) -> Option<Field<'a>> {
        self.object.spec("targetGroupName")
    }

    pub fn assumes_role(&self) -> bool {
        self.object.spec("iamRoleArnToAssume").is_some()
    }

    pub fn is_multi_cluster(&self) -> bool {
        let flag = self.object.spec("multiClusterTargetGroup");
        flag.is_some_and(|flag| Type::of(flag.value) == Type::Boolean(true))
    }

    pub fn service(&self) -> Option<Identity<'a>> {
        let name = self.object.field(&["spec", "serviceRef", "name"])?;
        Some(self.object.neighbour(name.text()))
    }

    fn sync_options(&self) -> Option<Field<'a>> {
        self.object.annotation("argocd.argoproj.io/sync-options")
    }

    fn has_sync_option(&self, option: &str) -> bool {
        self.sync_options()
            .is_some_and(|options| options.list().any(|set| set == option))
    }

    pub fn argo_recreates(&self) -> bool {
        self.has_sync_option("Force=true") && self.has_sync_option("Replace=true")
    }

    pub fn flux_recreates(&self) -> bool {
        ["annotations", "labels"].into_iter().any(|map| {
            let force = self
                .object
                .field(&["metadata", map, "kustomize.toolkit.fluxcd.io/force"]);
            force.is_some_and(|force| force.text().eq_ignore_ascii_case("enabled"))
        })
    }
}

pub(super) fn check<'a>(pass: &mut Pass<'a>, binding: &Binding<'a>, service: Option<&Service>) {
    sync_options(pass, binding);
    if binding.flavour == Flavour::AutoMode {
        return auto_mode(pass, binding);
    }
    pass.findings.extend(schema::check(binding));
    let group = target_group::check(pass, binding);
    target_type(pass, binding, group, service);
    if let Some(service) = service {
        service_port(pass, binding, service);
    }
    for label in binding.object.fields(&["metadata", "labels"]) {
        let reserved = ["ingress.k8s.aws/stack", "service.k8s.aws/stack"];
        if reserved
            .iter()
            .any(|prefix| label.name().starts_with(prefix))
        {
            let message = format!(
                "the controller deletes bindings with the label `{}` that it did not create",
                label.name()
            );
            let finding = binding.object.error(
                Rule::TgbReservedLabel,
                label.key,
                message,
                "remove the label",
            );
            pass.add(finding.warning());
        }
    }
}

fn target_type(
    pass: &mut Pass,
    binding: &Binding,
    group: Option<&Resource>,
    service: Option<&Service>,
) {
    let object = &binding.object;
    let effective = |key: &str, fact: &str| {
        let written = object.spec(key).map(Field::text);
        written.or_else(|| group?.field(fact))
    };
    let place = |key: &str| {
        let field = object.spec(key).or_else(|| object.spec("targetType"));
        field.map_or(object.head(), Field::place)
    };
    match effective("targetType", "targetType") {
        Some("ip") if binding.flavour == Flavour::Beta => {
            if let Some(selector) = object.spec("nodeSelector") {
                let message = "the controller refuses a `nodeSelector` with ip targets";
                pass.add(object.error(
                    Rule::TgbNodeSelectorWithIp,
                    selector.key,
                    message,
                    "remove it",
                ));
            }
        }
        Some("instance") => {
            let mut refuse = |key: &str, why: String, fix: &str| {
                let message = format!("instance targets do not work with {why}");
                pass.add(object.error(Rule::TgbInstanceUnsupported, place(key), message, fix));
            };
            const USE_IP: &str = "use a target group with ip targets";
            if binding.assumes_role() {
                refuse("iamRoleArnToAssume", "an assumed role".to_owned(), USE_IP);
            }
            if let Some(quic @ ("QUIC" | "TCP_QUIC")) = effective("targetGroupProtocol", "protocol")
            {
                refuse("targetGroupProtocol", quic.to_owned(), USE_IP);
            }
            if let Some(service) =
                service.filter(|service| !matches!(service.kind(), "NodePort" | "LoadBalancer"))
            {
                let why = format!(
                    "{}, which is {} and has no node port",
                    service.object,
                    service.kind()
                );
                refuse(
                    "targetType",
                    why,
                    "give the Service `type: NodePort`, or use ip targets",
                );
            }
        }
        _ => {}
    }
}

fn service_port(pass: &mut Pass, binding: &Binding, service: &Service) {
    let Some(port) = binding.object.field(&["spec", "serviceRef", "port"]) else {
        return;
    };
    let (wanted, numbers, names) = (port.text(), service.ports("port"), service.ports("name"));
    let found = match Type::of(port.value) {
        Type::Integer => numbers.contains(&wanted),
        Type::String => names.contains(&wanted),
        _ => return,
    };
    if found {
        return;
    }
    let fix = if numbers.contains(&wanted) {
        format!("a string matches only a port's name: write `{wanted}` without quotes")
    } else {
        text::suggest(wanted, &[numbers, names].concat())
    };
    let spelled = if Type::of(port.value) == Type::String {
        "named "
    } else {
        ""
    };
    let message = format!(
        "{} has no port {spelled}`{wanted}`, so the controller deregisters every target",
        service.object
    );
    pass.add(
        binding
            .object
            .error(Rule::TgbServicePortMissing, port.place(), message, fix),
    );
}

fn sync_options(pass: &mut Pass, binding: &Binding) {
    let other_deployer = matches!(
        pass.environment.deployer,
        Some(Deployer::Flux | Deployer::Helm)
    );
    let Some(options) = binding.sync_options().filter(|_| !other_deployer) else {
        return;
    };
    let fix = format!("remove the option, and {HASH_THE_NAME}");
    let error = |rule, message: &str| binding.object.error(rule, options.place(), message, &fix);
    let auto_mode = binding.flavour == Flavour::AutoMode;
    if binding.argo_recreates() {
        let message = match auto_mode {
            true => {
                "Argo CD deletes and recreates it on every sync, and Auto Mode deletes the target \
                 group with it"
            }
            false => {
                "Argo CD deletes and recreates it on every sync, which deregisters its targets"
            }
        };
        pass.add(error(Rule::TgbArgoForceReplace, message).warning_if(!auto_mode));
    } else if binding.has_sync_option("Replace=true") && !auto_mode {
        let message = "`Replace=true` is still an update: it cannot change the ARN, and it drops \
                       the fields that the controller filled in";
        pass.add(error(Rule::TgbArgoReplaceOnly, message).warning());
    }
}

fn auto_mode(pass: &mut Pass, binding: &Binding) {
    const TAG: &str = "eks:eks-cluster-name";
    let object = &binding.object;
    if object.spec("targetType").is_none() {
        let place = object
            .written(&["spec"])
            .map_or(object.head(), |spec| spec.key);
        let fix = match pass.environment.service_controller {
            Some(ServiceController::LoadBalancerController) => {
                "for the AWS Load Balancer Controller, use `apiVersion: elbv2.k8s.aws/v1beta1`"
            }
            _ => "add `targetType: ip` or `targetType: instance`, as the target group has it",
        };
        pass.add(object.error(
            Rule::TgbAutoMode,
            place,
            "Auto Mode requires `targetType`",
            fix,
        ));
    }
    let Some(arn) = binding.arn() else { return };
    let group = pass.live.by_id(arn.text()).found();
    if group.is_some_and(|group| {
        pass.live.listing(Kind::TargetGroup, Part::Tags).is_some() && !group.tags.contains_key(TAG)
    }) {
        let message =
            format!("Auto Mode cannot register targets in a target group without the tag `{TAG}`");
        let fix = "tag the target group with the cluster's name";
        pass.add(
            object
                .error(Rule::TgbAutoMode, arn.place(), message, fix)
                .warning(),
        );
    }
}
