//! The checks that read manifests and other files.
//!
//! To add a rule, give it an id in `config::Rule`, write a function that reports it, list that
//! function in [`CHECKS`], and describe the rule in `docs/rules.md`.

mod addresses;
mod beside_arn;
mod binding;
mod changes;
mod duplicates;
mod ids;
mod pass;
mod schema;
mod service;
mod target_group;

use std::collections::HashSet;

use super::cluster::Cluster;
use super::documents::Documents;
use super::finding::Finding;
use super::kubernetes::{Binding, Flavour, Object, Owner, Service};
use super::live::Live;
use super::subject::Subject;
use pass::Pass;

/// Every check, in the order in which they run.
const CHECKS: &[Check] = &[
    Check::Object(binding::unknown_version),
    Check::Binding(binding::sync_options),
    Check::AutoModeBinding(binding::auto_mode),
    Check::ControllerBinding(schema::check),
    Check::ControllerBinding(binding::targets),
    Check::ControllerBinding(binding::service_port),
    Check::ControllerBinding(binding::reserved_labels),
    Check::ControllerBinding(duplicates::across_environments),
    Check::Environment(duplicates::in_one_cluster),
    Check::Service(service::target_type),
    Check::BalancedService(service::annotation_types),
    Check::BalancedService(service::owner),
    Check::BalancedService(service::health_check),
    Check::BalancedService(addresses::service_certificates),
    Check::BalancedService(service::values),
    Check::BalancedService(addresses::network),
    Check::Ingress(addresses::ingress_certificates),
    Check::Environment(changes::updated_bindings),
    Check::Environment(changes::removed_bindings),
    Check::Service(changes::updated_service),
    Check::Environment(beside_arn::facts),
    Check::Environment(beside_arn::claim_repeated_ids),
    // This goes last, since it passes over the ids that the others have claimed.
    Check::Environment(ids::check),
];

/// A function that reports findings, and what it is called for. Bindings and Services that a patch or a
/// substitution will still change are left out.
enum Check {
    /// Called once.
    Environment(fn(&mut Pass)),
    /// Any Kubernetes object.
    Object(for<'a> fn(&mut Pass<'a>, &Object<'a>)),
    Ingress(for<'a> fn(&mut Pass<'a>, &Object<'a>)),
    Binding(for<'a> fn(&mut Pass<'a>, &Binding<'a>)),
    /// A binding for the AWS Load Balancer Controller.
    ControllerBinding(for<'a> fn(&mut Pass<'a>, &Binding<'a>)),
    AutoModeBinding(for<'a> fn(&mut Pass<'a>, &Binding<'a>)),
    Service(for<'a> fn(&mut Pass<'a>, &Service<'a>)),
    /// A Service that asks for a load balancer.
    BalancedService(for<'a> fn(&mut Pass<'a>, &Service<'a>)),
}

impl Check {
    fn run(&self, pass: &mut Pass) {
        let cluster = pass.cluster;
        let bindings = cluster
            .bindings
            .iter()
            .filter(|binding| binding.object.whole);
        let services = cluster
            .services
            .iter()
            .filter(|service| service.object.whole);
        match self {
            Self::Environment(check) => check(pass),
            Self::Object(check) => cluster
                .objects
                .iter()
                .for_each(|object| check(pass, object)),
            Self::Ingress(check) => cluster.ingresses().for_each(|ingress| check(pass, ingress)),
            Self::Binding(check) => bindings.for_each(|binding| check(pass, binding)),
            Self::ControllerBinding(check) => bindings
                .filter(|binding| binding.flavour != Flavour::AutoMode)
                .for_each(|binding| check(pass, binding)),
            Self::AutoModeBinding(check) => bindings
                .filter(|binding| binding.flavour == Flavour::AutoMode)
                .for_each(|binding| check(pass, binding)),
            Self::Service(check) => services.for_each(|service| check(pass, service)),
            Self::BalancedService(check) => services
                .filter(|service| service.owner != Owner::Nobody)
                .for_each(|service| check(pass, service)),
        }
    }
}

/// Runs every check once. `deployed` is what the cluster is taken to hold now.
pub(super) fn all(
    subject: Subject,
    documents: &Documents,
    deployed: Option<&Documents>,
    live: &Live,
) -> Vec<Finding> {
    let environment = subject.workspace.environment;
    let cluster = Cluster::of(documents, environment);
    let deployed = deployed.map(|documents| Cluster::of(documents, environment));
    let mut pass = Pass {
        config: subject.config,
        environment,
        cluster: &cluster,
        deployed: deployed.as_ref(),
        neighbours: subject.neighbours,
        live,
        findings: Vec::new(),
        claimed: HashSet::new(),
    };
    for check in CHECKS {
        check.run(&mut pass);
    }
    pass.findings
}
