//! Words for a stored result that claim no more than its run examined. The dashboard and
//! `arnsync status` share them.

use crate::proposal::outcome::{Outcome, Status};
use crate::watch::Coverage;

/// Stands for "In sync" while something was left out.
pub const IN_SYNC_WHERE_CHECKED: &str = "In sync where checked";

/// The status for people.
pub fn status_label(outcome: &Outcome) -> &'static str {
    let complete = outcome.coverage.as_ref().is_some_and(Coverage::is_complete);
    match outcome.status {
        Status::InSync if !complete => IN_SYNC_WHERE_CHECKED,
        status => status.label(),
    }
}

/// `50 kept, 119 watched, 6 unchecked`. A run that failed early, or that an older release stored, has
/// no coverage.
pub fn coverage(outcome: &Outcome) -> String {
    match &outcome.coverage {
        Some(coverage) => coverage.to_string(),
        None => "not examined".to_owned(),
    }
}
