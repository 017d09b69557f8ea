//! An environment's pull request: what to do about it, and what it says. No network here.

mod auto_merge;
mod body;
mod change_set;
mod decide;
pub mod markdown;
pub mod outcome;
mod pull;
mod record;

pub use auto_merge::{auto_merge_blocker, fingerprints};
pub use body::{Description, describe, in_a_line, template_variables};
pub use change_set::ChangeSet;
pub use decide::{Action, Branch, Closing, Commit, Situation, Takeover, decide};
pub use pull::{EnabledBy, PAUSE_LABEL, Pull, PullState, REBUILD_LABEL};
pub use record::{Digest, Record, commit_message, trailer};
