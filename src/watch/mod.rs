//! Asks AWS about every id in the index, whether anything keeps it true or not. `docs/ids.md` describes it.
//!
//! Watching is an addition to a run and never fails it: an id that cannot be examined is `unchecked`.

mod hints;
pub mod naming;

mod row;
mod run;
mod tolerant;
mod verdict;

pub use hints::Hints;
pub use row::{Coverage, IdRow, IdState, Ids, KeptBy, Successor};
pub use run::{Aws, Evidence, Keeper, MAYBE_ANOTHERS, Watch};
