//! The rules that read manifests and other files.

mod addresses;
mod binding;
mod changes;
mod duplicates;
mod ids;
mod schema;
mod service;
mod target_group;

use std::collections::HashSet;

pub use duplicates::Neighbours;

use super::live::Live;
use super::object::{self, Object};
use super::tree::Tree;
use super::{Finding, Subject};
use crate::base::repo_path::RepoPath;
use crate::config::Environment;
use binding::Binding;
use service::Service;

/// What one pass of the rules works with, and what it has found.
struct Pass<'a> {
    environment: &'a Environment,
    live: &'a Live<'a>,
    findings: Vec<Finding>,
    /// The ids that a rule for their object has looked at, so that the rules for any id need not.
    judged: HashSet<(&'a RepoPath, &'a str)>,
}

impl<'a> Pass<'a> {
    fn add(&mut self, finding: Finding) {
        self.findings.push(finding);
    }

    fn claim(&mut self, object: &Object<'a>, id: &'a str) {
        self.judged.insert((&object.file.path, id));
    }
}

/// The objects of a tree that rules are about.
struct Cluster<'a> {
    tree: &'a Tree,
    bindings: Vec<Binding<'a>>,
    services: Vec<Service<'a>>,
    ingresses: Vec<Object<'a>>,
}

impl<'a> Cluster<'a> {
    fn of(tree: &'a Tree, environment: &Environment) -> Self {
        let objects = tree.objects();
        let objects = || objects.iter().copied();
        let is_ingress = |object: &Object| {
            object.kind == "Ingress" && object.api_version.starts_with("networking.k8s.io/")
        };
        Self {
            tree,
            bindings: objects().filter_map(Binding::of).collect(),
            services: objects()
                .filter_map(|object| Service::of(object, environment))
                .collect(),
            ingresses: objects().filter(is_ingress).collect(),
        }
    }
}

/// `deployed` is what the cluster is taken to hold now.
pub(super) fn all(
    subject: Subject,
    tree: &Tree,
    deployed: Option<&Tree>,
    live: &Live,
) -> Vec<Finding> {
    let environment = subject.workspace.environment;
    let cluster = Cluster::of(tree, environment);
    let deployed = deployed.map(|tree| Cluster::of(tree, environment));
    let mut pass = Pass {
        environment,
        live,
        findings: Vec::new(),
        judged: HashSet::new(),
    };

    let services = object::by_identity(&cluster.services, |service| &service.object);
    for binding in cluster
        .bindings
        .iter()
        .filter(|binding| binding.object.whole)
    {
        let service = binding
            .service()
            .and_then(|identity| *services.get(&identity)?);
        binding::check(
            &mut pass,
            binding,
            service.filter(|service| service.object.whole),
        );
    }
    tree.objects()
        .into_iter()
        .for_each(|object| binding::unknown_version(&mut pass, object));
    duplicates::check(
        &mut pass,
        &cluster.bindings,
        subject.neighbours,
        &tree.overlays.unlisted,
    );
    for service in cluster
        .services
        .iter()
        .filter(|service| service.object.whole)
    {
        service::check(&mut pass, service);
    }
    for ingress in &cluster.ingresses {
        let listed = ingress.annotation("alb.ingress.kubernetes.io/certificate-arn");
        addresses::certificates(&mut pass, ingress, listed);
    }
    if let Some(deployed) = &deployed {
        changes::check(&mut pass, deployed, &cluster);
    }
    ids::check(&mut pass, tree, subject.config);
    pass.findings
}
