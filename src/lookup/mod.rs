//! The lookup vocabulary, and matching lookups against what AWS answered. No network here.

mod inventory;
mod kind;
mod query;
mod resolve;
mod shape;

pub use inventory::{Inventory, Listing, Need, Part, Read, Resource, Source};
pub use kind::{Function, Kind};
pub use query::{Pick, Query};
pub use resolve::{Answer, Miss, Use};
pub use shape::{Liveness, Shape, Token, arn_hash, tokens};
