//! What happens in the cluster when one of arnsync's own changes is deployed, as far as that can be known.

mod effects;
mod summary;

pub(super) use effects::{Effect, effects};
pub use summary::{Rollout, is_refused_update};
