//! `ingress-backend-invalid`: paths and Services from which the controller can make no rule or target group.

use std::collections::HashSet;

use super::actions::{self, Target};
use crate::base::text;
use crate::base::yaml::Node;
use crate::check::kubernetes::{Field, INGRESS_PREFIX, Ingress, Service};
use crate::check::rules::pass::Pass;
use crate::config::Rule;

/// A port of a Service that an Ingress sends requests to.
struct Route<'a> {
    service: String,
    port: String,
    /// Where the Ingress names the port.
    place: &'a Node,
}

/// Reports wildcards in a path whose type takes none.
pub fn paths(pass: &mut Pass, ingress: &Ingress) {
    for entry in ingress.paths() {
        let path_type = entry.get("pathType").and_then(Node::text);
        if let Some(path) = Field::of(entry, "path")
            && let Some(path_type @ ("Prefix" | "Exact")) = path_type
            && path.text().contains(['*', '?'])
        {
            let message = format!(
                "the controller refuses the wildcard in `{}` with `pathType: {path_type}`",
                path.text()
            );
            let fix = "remove the wildcard, or write `pathType: ImplementationSpecific`";
            let rule = Rule::IngressBackendInvalid;
            pass.add(ingress.object.error(rule, path.place(), message, fix));
        }
    }
}

/// Holds each backend against its Service, where that is among the environment's files.
pub fn services<'a>(pass: &mut Pass<'a>, ingress: &Ingress<'a>) {
    let cluster = pass.cluster;
    let routes = routes(ingress);
    let mut checked_ports = HashSet::new();
    let mut checked_services = HashSet::new();
    for route in &routes {
        let Some(service) = cluster.service_beside(&ingress.object, &route.service) else {
            continue;
        };
        if checked_ports.insert((&route.service, &route.port)) {
            port(pass, ingress, route, service);
        }
        if checked_services.insert(&route.service) {
            node_port(pass, ingress, route, service);
        }
    }
}

/// The Services of the backends, and those that their actions forward to.
fn routes<'a>(ingress: &Ingress<'a>) -> Vec<Route<'a>> {
    let mut routes = Vec::new();
    let mut used_actions = HashSet::new();
    for backend in ingress.backends() {
        if backend.is_action() {
            used_actions.insert(format!("actions.{}", backend.name.text()));
        } else {
            routes.push(Route {
                service: backend.name.text().to_owned(),
                port: backend.port.text().to_owned(),
                place: backend.port.place(),
            });
        }
    }
    for (name, action) in ingress.annotations_from("actions.") {
        if !used_actions.contains(name) {
            continue;
        }
        for target in actions::targets(action).unwrap_or_default() {
            if let Target::Service { name, port } = target {
                routes.push(Route {
                    service: name,
                    port,
                    place: action.place(),
                });
            }
        }
    }
    routes
}

fn port(pass: &mut Pass, ingress: &Ingress, route: &Route, service: &Service) {
    let ports = [service.ports("port"), service.ports("name")].concat();
    if !ports.contains(&route.port.as_str()) {
        let message = format!("{} has no port `{}`", service.object, route.port);
        let fix = text::suggest(&route.port, &ports);
        let rule = Rule::IngressBackendInvalid;
        pass.add(ingress.object.error(rule, route.place, message, fix));
    }
}

/// Reports instance targets for a Service without a node port.
fn node_port(pass: &mut Pass, ingress: &Ingress, route: &Route, service: &Service) {
    if service.has_node_ports() {
        return;
    }
    let own = ingress.annotation("target-type");
    let of_service = service
        .object
        .annotation(&format!("{INGRESS_PREFIX}target-type"));
    let overriding = ingress.parameter("targetType").or(of_service);
    let stated = overriding.or(own).map(Field::text);
    if stated.is_some_and(|target_type| target_type != "instance") {
        return;
    }
    let problem = format!(
        "instance targets do not work with {}, which is {} and has no node port",
        service.object,
        service.kind()
    );
    let message = match stated {
        Some(_) => problem,
        None => format!("unless the cluster's default for `target-type` is `ip`, {problem}"),
    };
    let fix =
        format!("set `{INGRESS_PREFIX}target-type: ip`, or give the Service `type: NodePort`");
    let place = match own.filter(|_| overriding.is_none()) {
        Some(own) => own.place(),
        None => route.place,
    };
    let finding = ingress
        .object
        .error(Rule::IngressBackendInvalid, place, message, fix);
    pass.add(match stated {
        Some(_) => finding,
        None => finding.warning(),
    });
}
