//! The checks that read manifests and other files.
//!
//! To add a rule, give it an id in `config::Rule`, write a function that reports it, list that
//! function in [`CHECKS`], and describe the rule in `docs/rules.md`.

mod account_numbers;
mod addresses;
mod annotations;
mod beside_arn;
mod binding;
mod binding_changes;
mod duplicates;
mod expiry;
mod ids;
mod ingress;
mod networking;
mod pass;
mod schema;
mod service;
mod service_account;
mod service_changes;
mod static_addresses;
mod storage;
mod target_group;
mod vpcs;

use std::collections::HashSet;

use super::cluster::Cluster;
use super::documents::Documents;
use super::finding::{Finding, Level};
use super::kubernetes::{Binding, Flavour, Ingress, Object, Owner, Served, Service};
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
    Check::BalancedService(addresses::service_network),
    Check::BalancedService(static_addresses::check),
    Check::BalancedService(static_addresses::pairing),
    Check::Ingress(addresses::ingress_certificates),
    Check::Ingress(ingress::values::types),
    Check::ControllerIngress(ingress::values::check),
    Check::ControllerIngress(ingress::actions::check),
    Check::ControllerIngress(ingress::backends::paths),
    Check::ControllerIngress(ingress::backends::services),
    Check::ControllerIngress(ingress::listeners::certificates),
    Check::ControllerIngress(addresses::ingress_network),
    Check::Environment(ingress::groups::check),
    Check::Object(vpcs::interfaces),
    Check::Object(service_account::trust),
    Check::Environment(account_numbers::check),
    Check::Environment(storage::updated),
    Check::Environment(binding_changes::updated_bindings),
    Check::Environment(binding_changes::removed_bindings),
    Check::Service(service_changes::updated_service),
    Check::Environment(expiry::certificates),
    Check::Environment(beside_arn::facts),
    Check::Environment(beside_arn::claim_repeated_ids),
    // This goes last, since it passes over the ids that the others have claimed.
    Check::Environment(ids::check),
];

/// A function that reports findings, and what it is called for. Objects that a patch or a substitution
/// will still change are left out, except by the first three variants.
enum Check {
    /// Called once.
    Environment(fn(&mut Pass)),
    /// Any Kubernetes object.
    Object(for<'a> fn(&mut Pass<'a>, &Object<'a>)),
    /// An Ingress of any controller.
    Ingress(for<'a> fn(&mut Pass<'a>, &Ingress<'a>)),
    /// An Ingress of the AWS Load Balancer Controller. Where that is only probable, errors become warnings.
    ControllerIngress(for<'a> fn(&mut Pass<'a>, &Ingress<'a>)),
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
        let ingresses = cluster.ingresses.iter();
        match self {
            Self::Environment(check) => check(pass),
            Self::Object(check) => cluster
                .objects
                .iter()
                .for_each(|object| check(pass, object)),
            Self::Ingress(check) => ingresses.for_each(|ingress| check(pass, ingress)),
            Self::ControllerIngress(check) => {
                let served = ingresses.filter(|ingress| ingress.served != Served::No);
                for ingress in served.filter(|ingress| ingress.object.whole) {
                    let earlier = pass.findings.len();
                    check(pass, ingress);
                    if ingress.served == Served::Probably {
                        for finding in &mut pass.findings[earlier..] {
                            finding.level = Level::Warning;
                        }
                    }
                }
            }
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
