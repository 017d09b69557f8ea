//! The objects among an environment's documents that the rules are about.

use std::collections::{HashMap, HashSet};

use super::documents::Documents;
use super::kubernetes::{Binding, Identity, Object, Service};
use crate::config::Environment;

pub(super) struct Cluster<'a> {
    pub documents: &'a Documents,
    pub objects: Vec<Object<'a>>,
    pub bindings: Vec<Binding<'a>>,
    pub services: Vec<Service<'a>>,
    /// The place of each identity in `services`, or `None` if several have it.
    service_places: HashMap<Identity<'a>, Option<usize>>,
}

impl<'a> Cluster<'a> {
    pub fn of(documents: &'a Documents, environment: &Environment) -> Self {
        let objects = documents.objects();
        let services: Vec<Service> = objects
            .iter()
            .filter_map(|object| Service::of(*object, environment))
            .collect();
        let mut service_places = HashMap::new();
        for (place, service) in services.iter().enumerate() {
            service_places
                .entry(service.object.identity())
                .and_modify(|only| *only = None)
                .or_insert(Some(place));
        }
        Self {
            documents,
            bindings: objects.iter().copied().filter_map(Binding::of).collect(),
            objects,
            services,
            service_places,
        }
    }

    /// The one Service with this identity, unless something will still change it.
    pub fn service(&self, identity: Identity<'a>) -> Option<&Service<'a>> {
        let place = (*self.service_places.get(&identity)?)?;
        self.services
            .get(place)
            .filter(|service| service.object.whole)
    }

    pub fn service_of(&self, binding: &Binding<'a>) -> Option<&Service<'a>> {
        self.service(binding.service()?)
    }

    pub fn ingresses(&self) -> impl Iterator<Item = &Object<'a>> {
        self.objects.iter().filter(|object| {
            object.kind == "Ingress" && object.api_version.starts_with("networking.k8s.io/")
        })
    }

    pub fn bindings_missing_from(&self, other: &Self) -> Vec<&Binding<'a>> {
        let identities = other
            .bindings
            .iter()
            .map(|binding| binding.object.identity());
        let identities: HashSet<Identity> = identities.collect();
        self.bindings
            .iter()
            .filter(|binding| !identities.contains(&binding.object.identity()))
            .collect()
    }
}
