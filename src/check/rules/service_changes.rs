//! The rule that compares a Service with the one that is deployed.

use super::pass::Pass;
use crate::catalog::Kind;
use crate::check::kubernetes::{Field, Owner, Service};
use crate::config::Rule;
use crate::lookup::Part;

/// Reports the changes to a Service that replace or orphan its load balancer.
pub(super) fn updated_service<'a>(pass: &mut Pass<'a>, service: &Service<'a>) {
    let identity = service.object.identity();
    if let Some(earlier) = pass.deployed.and_then(|before| before.service(identity)) {
        disruptive(pass, earlier, service);
    }
}

fn disruptive(pass: &mut Pass, before: &Service, after: &Service) {
    const FIX: &str = "create a new Service, move the traffic to it, then remove this one";
    if before.owner == Owner::Nobody
        || after.kind() != "LoadBalancer" && after.owner == Owner::Nobody
    {
        return;
    }
    let object = &after.object;
    let error = |field: Option<Field>, message: String| {
        object.error(
            Rule::SvcDisruptiveChange,
            field.map_or(object.head(), Field::place),
            message,
            FIX,
        )
    };
    let class = "loadBalancerClass";
    for (name, old, new, outcome) in [
        (
            "the `type` annotation",
            before.annotation("type"),
            after.annotation("type"),
            "can leak or expose a load balancer",
        ),
        (
            "`loadBalancerClass`",
            before.object.spec(class),
            object.spec(class),
            "the API server refuses for a live load balancer",
        ),
    ] {
        // `nlb-instance` never made a load balancer, so correcting it harms none.
        let old = old.map(Field::text);
        if old != new.map(Field::text) && old != Some("nlb-instance") {
            pass.add(error(new, format!("{name} changes, which {outcome}")).warning());
        }
    }
    let is_scheme = |text: &str| matches!(text, "internal" | "internet-facing");
    if let (Some(old), Some(new)) = (before.text("scheme"), after.annotation("scheme"))
        && old != new.text()
        && is_scheme(old)
        && is_scheme(new.text())
    {
        let finding = match endpoint_service(pass, before, old) {
            Some(user) => error(
                Some(new),
                format!(
                    "`scheme` changes, but its load balancer cannot be replaced while `{user}` \
                     uses it"
                ),
            ),
            None => error(
                Some(new),
                "`scheme` changes, which replaces the load balancer and its address".to_owned(),
            )
            .warning(),
        };
        pass.add(finding);
    }
}

/// The endpoint service in front of the Service's load balancer, if it is certain which that is.
fn endpoint_service<'a>(pass: &Pass<'a>, service: &Service, scheme: &str) -> Option<&'a str> {
    let namespace = service
        .object
        .namespace
        .filter(|_| service.is_controllers())?;
    let stack = format!("{namespace}/{}", service.object.name);
    // The tag repeats across the clusters of an account.
    let [balancer] = pass
        .live
        .by_tag(Kind::LoadBalancer, "service.k8s.aws/stack", &stack)
        .found()?[..]
    else {
        return None;
    };
    let services = pass
        .live
        .listing(Kind::EndpointService, Part::List)?
        .resources();
    let user = services
        .iter()
        .find(|service| service.load_balancers.contains(&balancer.id))?;
    (balancer.field("scheme") == Some(scheme)).then_some(&user.id)
}
