//! Kubernetes objects as the rules see them. Nothing here judges anything.

mod binding;
mod ingress;
pub mod kustomize;
mod object;
mod recreation;
mod resources;
mod service;
mod value;

pub use binding::{Binding, Flavour};
pub use ingress::{Backend, Ingress, IngressClasses, Served};
pub use object::{Identity, Object, by_identity, has_variable};
pub use service::{ANNOTATION_PREFIX, CONTROLLER_CLASS, Owner, Service};
pub use value::{Field, INGRESS_PREFIX, Type};

/// A file with none of these words holds no object that a rule reads, and is not parsed.
pub const KINDS: &[&str] = &[
    "ENIConfig",
    "Ingress",
    "Kustomization",
    "NodeClass",
    "PersistentVolume",
    "Service",
    "StorageClass",
    "TargetGroupBinding",
];
