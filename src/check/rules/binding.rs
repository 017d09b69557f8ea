//! The rules that read a TargetGroupBinding by itself, or with its Service.

use super::pass::Pass;
use super::{networking, target_group};
use crate::base::text;
use crate::catalog::{Kind, Resource};
use crate::check::kubernetes::{Binding, Field, Flavour, Object, Service, Type};
use crate::check::remedy::HASH_THE_NAME;
use crate::config::Rule;
use crate::config::raw::{Deployer, ServiceController};
use crate::lookup::Part;

/// Warns of an API version that is not known. It is no error, since a newer controller may serve it.
pub(super) fn unknown_version<'a>(pass: &mut Pass<'a>, object: &Object<'a>) {
    let is_for_controller =
        object.kind == "TargetGroupBinding" && object.api_version.starts_with("elbv2.k8s.aws/");
    if !is_for_controller || Binding::of(*object).is_some() {
        return;
    }
    if let Some(version) = object.field(&["apiVersion"]) {
        let message = format!("the controller serves no version `{}`", object.api_version);
        let fix = "write `apiVersion: elbv2.k8s.aws/v1beta1`";
        pass.add(
            object
                .error(Rule::TgbSchema, version.place(), message, fix)
                .warning(),
        );
    }
}

/// Holds a binding against its target group, and its type of targets against its other fields.
pub(super) fn targets<'a>(pass: &mut Pass<'a>, binding: &Binding<'a>) {
    let group = target_group::check(pass, binding);
    let service = pass.cluster.service_of(binding);
    target_type(pass, binding, group, service);
    let written = binding.object.spec("targetType").map(Field::text);
    let target_type = written.or_else(|| group?.field("targetType"));
    if let (Some(service), Some(target_type)) = (service, target_type) {
        networking::check(pass, binding, service, target_type);
    }
}

pub(super) fn reserved_labels(pass: &mut Pass, binding: &Binding) {
    const RESERVED: [&str; 2] = ["ingress.k8s.aws/stack", "service.k8s.aws/stack"];
    let object = &binding.object;
    for label in object.fields(&["metadata", "labels"]) {
        let name = label.name();
        if RESERVED.iter().any(|prefix| name.starts_with(prefix)) {
            let message = format!(
                "the controller deletes bindings with the label `{name}` that it did not create"
            );
            let fix = "remove the label";
            pass.add(
                object
                    .error(Rule::TgbReservedLabel, label.key, message, fix)
                    .warning(),
            );
        }
    }
}

/// Reports the fields that the type of targets rules out.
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
            if let Some(service) = service.filter(|service| !service.has_node_ports()) {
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

/// Reports a `serviceRef.port` that the Service does not have.
pub(super) fn service_port<'a>(pass: &mut Pass<'a>, binding: &Binding<'a>) {
    let Some(service) = pass.cluster.service_of(binding) else {
        return;
    };
    let Some(port) = binding.object.field(&["spec", "serviceRef", "port"]) else {
        return;
    };
    let wanted = port.text();
    let numbers = service.ports("port");
    let names = service.ports("name");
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

/// Reports Argo CD's sync options that do harm, or do not do what people hope.
pub(super) fn sync_options(pass: &mut Pass, binding: &Binding) {
    let other_deployer = matches!(
        pass.environment.deployer,
        Some(Deployer::Flux | Deployer::Helm)
    );
    let Some(options) = binding.object.sync_options().filter(|_| !other_deployer) else {
        return;
    };
    let fix = format!("remove the option, and {HASH_THE_NAME}");
    let error = |rule, message: &str| binding.object.error(rule, options.place(), message, &fix);
    let auto_mode = binding.flavour == Flavour::AutoMode;
    if binding.object.argo_recreates() {
        let message = match auto_mode {
            true => {
                "Argo CD deletes and recreates it on every sync, and Auto Mode deletes the target \
                 group with it"
            }
            false => {
                "Argo CD deletes and recreates it on every sync, which deregisters its targets"
            }
        };
        let finding = error(Rule::TgbArgoForceReplace, message);
        pass.add(if auto_mode {
            finding
        } else {
            finding.warning()
        });
    } else if binding.object.has_sync_option("Replace=true") && !auto_mode {
        let message = "`Replace=true` is still an update: it cannot change the ARN, and it drops \
                       the fields that the controller filled in";
        pass.add(error(Rule::TgbArgoReplaceOnly, message).warning());
    }
}

/// Reports what EKS Auto Mode needs of a binding and its target group.
pub(super) fn auto_mode(pass: &mut Pass, binding: &Binding) {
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
    if let Some(name) = binding.group_name() {
        let message = "Auto Mode has no `targetGroupName`, so the binding is refused";
        let fix = format!(
            "write `targetGroupARN`; the lookup `targetGroup {}` fills it in",
            name.text()
        );
        pass.add(object.error(Rule::TgbAutoMode, name.key, message, fix));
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
