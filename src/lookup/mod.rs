//! The lookup vocabulary, and matching lookups against what AWS answered. No network here.

mod inventory;
mod liveness;
mod query;
mod resolve;

pub use inventory::{Inventory, Listing, Need, Part, Read, Resource, Source};
pub use liveness::Liveness;
pub use query::Query;
pub use resolve::{Answer, Miss, Use};

#[allow(unused_imports)]
pub use crate::catalog::{Function, Kind, Shape, Token, arn_hash, tokens};
