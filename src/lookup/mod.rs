//! The lookup vocabulary, and matching lookups against what AWS answered. No network here.

mod expiry;
mod fetch;
mod inventory;
mod listing;
mod liveness;
mod matching;
mod query;
mod resolve;

pub use expiry::expires_soon;
pub use fetch::{Gaps, fetch_and_evaluate};
pub use inventory::{Inventory, Need, Reread, Source};
pub use listing::{Listing, Part, Read, Resources};
pub use liveness::Liveness;
pub use query::Query;
pub use resolve::{Answer, Miss, Use};

#[cfg(test)]
mod tests;
