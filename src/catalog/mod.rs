//! Everything that is known about each kind of AWS resource.
//!
//! A kind is a variant of [`Kind`] and one `Spec` in the file of its service, under `services/`.
//! The entry says what the kind's ids look like, how a lookup selects it, and which calls read it.
//! The rest of the program follows from that: the scanner, the AWS client, the IAM policies, the
//! event filter, the Terraform modules' lists and the manual's tables.

mod call;
mod endpoint;
mod events;
mod function;
#[cfg(test)]
mod generated;
mod hints;
mod kind;
mod pattern;
mod reply;
mod resource;
mod scan;
mod services;
mod shape;
mod spec;
#[cfg(test)]
mod tests;
mod trust;
mod typos;

pub use call::{Call, Context, Protocol, Rate, Scope, Service};
pub use endpoint::Destination;
pub use events::event_scope;
pub use function::{Function, PLACEHOLDER};
pub use kind::Kind;
pub use reply::Node;
pub use resource::{Resource, Settings, arn_hash};
pub use scan::{Class, Token, scan, scan_at_most, tokens, tokens_without_hashes};
pub use services::ELB;
pub use shape::{Origin, Shape, fold_case};
pub use spec::{
    ElbCall, Item, List, NameRule, Pick, Picking, Purpose, Reader, Search, Selector, TagLayout,
    Tags,
};
pub use trust::{Trust, TrustedSubject};
pub use typos::typo_in;
