//! An environment's pull request: what to do about it, and what it says. No network here.

mod auto_merge;
mod body;
mod change_set;
mod decide;
mod declines;
mod headline;
pub mod markdown;
mod merge_events;
mod onboarding;
pub mod outcome;
mod parts;
mod pull;
mod record;
mod resources;
mod trailers;

pub use auto_merge::{auto_merge_blocker, id_keys};
pub use body::{Description, describe, in_a_line, template_variables};
pub use change_set::ChangeSet;
pub use decide::{Action, Branch, Closing, Commit, Situation, Takeover, decide};
pub use declines::{Declines, Omissions, part_keys, reverted_pull};
pub use headline::title;
pub use merge_events::{Actor, MergeEvent, MergeEventKind, Veto, last_switch, veto};
pub use onboarding::Onboarding;
pub use pull::{EnabledBy, PAUSE_LABEL, Pull, PullState, REBUILD_LABEL};
pub use record::{Digest, Record};
pub use trailers::{Content, Trailers};
