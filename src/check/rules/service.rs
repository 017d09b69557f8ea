//! The rules for a Service's annotations that need no answer from AWS.

use super::annotations::{self, Fault};
use super::pass::Pass;
use crate::base::text;
use crate::check::kubernetes::{ANNOTATION_PREFIX, CONTROLLER_CLASS, Field, Owner, Service};
use crate::config::Rule;
use crate::config::raw::ServiceController;

/// Reports annotations that YAML reads as numbers or booleans.
pub(super) fn annotation_types(pass: &mut Pass, service: &Service) {
    annotations::types(pass, &service.object, Rule::SvcAnnotationInvalid);
}

/// Reports target types, and spellings of their annotation, that no controller knows.
pub(super) fn target_type(pass: &mut Pass, service: &Service) {
    if service.owner == Owner::Nobody
        && (service.class().is_some() || service.text("type").is_none())
    {
        return;
    }
    let mut report = |field: Field, message: String, fix: String| {
        pass.add(
            service
                .object
                .error(Rule::SvcTargetTypeInvalid, field.place(), message, fix),
        );
    };
    match (
        service.annotation("nlb-target-type"),
        service.annotation("target-type"),
    ) {
        (Some(field), _) if !matches!(field.text(), "ip" | "instance") => report(
            field,
            format!("`nlb-target-type` cannot be `{}`", field.text()),
            text::suggest(field.text(), &["ip", "instance"]),
        ),
        (None, Some(field)) => report(
            field,
            "no controller reads the annotation `aws-load-balancer-target-type`".to_owned(),
            format!("write `{ANNOTATION_PREFIX}nlb-target-type`"),
        ),
        _ => {}
    }
    if let Some(field) = service
        .annotation("type")
        .filter(|field| field.text() == "nlb-instance")
    {
        let fix =
            format!("write `external`, and add `{ANNOTATION_PREFIX}nlb-target-type: instance`");
        report(
            field,
            "no controller knows the type `nlb-instance`".to_owned(),
            fix,
        );
    }
}

/// Warns where the result depends on which controller claims the Service.
pub(super) fn owner(pass: &mut Pass, service: &Service) {
    let legacy = service.owner == Owner::Known(ServiceController::Legacy);
    let Some(kind) = service
        .annotation("type")
        .filter(|_| legacy || service.owner == Owner::Unknown)
    else {
        return;
    };
    let target_type = service.text("nlb-target-type");
    let hidden = service.text("scheme") == Some("internal") && service.text("internal").is_none();
    let (outcome, fix) = match kind.text() {
        "external" if target_type.is_none() && service.text("target-type").is_none() => (
            "`external` without `nlb-target-type` gets no load balancer",
            format!("add `{ANNOTATION_PREFIX}nlb-target-type`"),
        ),
        "nlb" if hidden => (
            "the legacy provider ignores `scheme: internal` and makes an internet-facing load \
             balancer",
            format!("add `{ANNOTATION_PREFIX}internal: \"true\"`"),
        ),
        "nlb" if target_type == Some("ip") => (
            "the legacy provider ignores `nlb-target-type: ip` and registers instances",
            "remove `nlb-target-type`".to_owned(),
        ),
        _ => return,
    };
    let (message, fix) = match legacy {
        true => (outcome.to_owned(), fix),
        false => (
            format!("unless a controller claims it when it is created, {outcome}"),
            format!(
                "set `loadBalancerClass: {CONTROLLER_CLASS}` on a new Service, or {fix}, or declare \
                 `serviceController`"
            ),
        ),
    };
    pass.add(
        service
            .object
            .error(Rule::SvcOwnerAmbiguous, kind.place(), message, fix)
            .warning(),
    );
}

/// Reports the values that the AWS Load Balancer Controller refuses.
pub(super) fn values(pass: &mut Pass, service: &Service) {
    if !service.is_controllers() {
        return;
    }
    let mut report = |field: Field, problem: String, fix: String| {
        let message = format!(
            "`{}` {problem}",
            field.name().trim_start_matches(ANNOTATION_PREFIX)
        );
        pass.add(
            service
                .object
                .error(Rule::SvcAnnotationInvalid, field.place(), message, fix),
        );
    };
    let string = |name: &str| {
        service
            .annotation(name)
            .filter(|field| service.object.is_string_annotation(*field))
    };
    for (name, valid) in [
        ("scheme", &["internal", "internet-facing"][..]),
        ("ip-address-type", &["ipv4", "dualstack"]),
        ("proxy-protocol", &["*"]),
    ] {
        if let Some(field) = string(name).filter(|field| !valid.contains(&field.text())) {
            report(
                field,
                format!("cannot be `{}`", field.text()),
                text::suggest(field.text(), valid),
            );
        }
    }
    if let Some(field) = string("name")
        && field.text().len() > 32
        && !service.object.has_made_up_value(field)
    {
        report(
            field,
            "is longer than 32 characters".to_owned(),
            "shorten it".to_owned(),
        );
    }
    if let Some(field) = string("ssl-ports") {
        let ports = [service.ports("port"), service.ports("name")].concat();
        if let Some(port) = field.list().find(|port| !ports.contains(port)) {
            report(
                field,
                format!("names `{port}`, which is no port of this Service"),
                text::suggest(port, &ports),
            );
        }
    }
    let maps = [
        "additional-resource-tags",
        "attributes",
        "target-group-attributes",
        "target-node-labels",
    ];
    for field in maps.into_iter().filter_map(string) {
        if let Err(Fault { problem, fix }) = annotations::pairs(field) {
            report(field, problem, fix);
        }
    }
}

/// Warns of health checks that do not reach the pods behind instance targets.
pub(super) fn health_check(pass: &mut Pass, service: &Service) {
    if !service.has_instance_targets() {
        return;
    }
    let mut report = |field: Field, message: String| {
        let fix = "remove the annotation, or use ip targets";
        pass.add(
            service
                .object
                .error(Rule::SvcHealthCheckMismatch, field.place(), message, fix)
                .warning(),
        );
    };
    if let Some(field) = service.annotation("healthcheck-port") {
        let port = field.text();
        if service.ports("port").contains(&port) && !service.ports("nodePort").contains(&port) {
            report(
                field,
                format!(
                    "with instance targets, health checks go to port {port} of each node, not of \
                     the Service"
                ),
            );
        }
        return;
    }
    if service
        .object
        .spec("externalTrafficPolicy")
        .map(Field::text)
        != Some("Local")
    {
        return;
    }
    let protocol = service.annotation("healthcheck-protocol");
    if let Some(field) = protocol.filter(|field| field.text().eq_ignore_ascii_case("tcp")) {
        report(
            field,
            "with `externalTrafficPolicy: Local`, a TCP health check passes on nodes that have no \
             pod"
            .to_owned(),
        );
    }
    let by_attribute = service.annotation("target-group-attributes");
    let by_attribute = by_attribute.filter(|field| {
        field
            .list()
            .any(|pair| pair == "proxy_protocol_v2.enabled=true")
    });
    if let Some(field) = service.annotation("proxy-protocol").or(by_attribute) {
        report(
            field,
            "with `externalTrafficPolicy: Local`, health checks go to kube-proxy, which does not \
             speak the proxy protocol"
                .to_owned(),
        );
    }
}
