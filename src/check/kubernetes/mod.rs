//! Kubernetes objects as the rules see them. Nothing here judges anything.

mod binding;
pub mod kustomize;
mod object;
mod service;
mod value;

pub use binding::{Binding, Flavour};
pub use object::{Identity, Object, by_identity};
pub use service::{ANNOTATION_PREFIX, CONTROLLER_CLASS, Owner, Service};
pub use value::{Field, Type};
