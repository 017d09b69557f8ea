//! The objects among an environment's documents that the rules are about.

use std::collections::{HashMap, HashSet};

use super::documents::Documents;
use super::kubernetes::{Binding, Identity, Ingress, IngressClasses, Object, Service};
use crate::config::Environment;

pub(super) struct Cluster<'a> {
    pub documents: &'a Documents,
    pub objects: Vec<Object<'a>>,
    pub bindings: Vec<Binding<'a>>,
    pub services: Vec<Service<'a>>,
    pub ingresses: Vec<Ingress<'a>>,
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
        let classes = IngressClasses::among(&objects);
        let ingresses = objects
            .iter()
            .filter_map(|object| Ingress::of(*object, &classes, environment))
            .collect();
        Self {
            documents,
            ingresses,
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

    /// The Service of that name in an object's namespace.
    pub fn service_beside(&self, object: &Object<'a>, name: &str) -> Option<&Service<'a>> {
        let places: &HashMap<Identity, _> = &self.service_places;
        let place = (*places.get(&object.neighbour(name))?)?;
        self.service(self.services.get(place)?.object.identity())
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
