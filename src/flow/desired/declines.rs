//! Takes what people have declined out of a run's plan.

use std::collections::BTreeSet;

use super::edits::edits;
use crate::base::names::{CommitId, PullNumber};
use crate::flow::observe::Observed;
use crate::git::Cache;
use crate::plan::Plan;
use crate::proposal::{Declines, Omissions};

/// What people have declined in an environment, and what that did to this run's plan.
#[derive(Default)]
pub struct Declined {
    pub declines: Declines,
    pub omissions: Omissions,
}

impl Declined {
    /// Reads the declines from the branch's pull requests, and takes them out of `plan`.
    pub fn leave_out(
        cache: &Cache,
        base: &CommitId,
        observed: &Observed,
        plan: &mut Plan,
    ) -> anyhow::Result<Self> {
        let mut declined = Self::default();
        let mut newest_first = observed.open.iter().chain(&observed.closed);
        let Some((pull, record)) =
            newest_first.find_map(|pull| Some((pull, pull.record.as_ref()?)))
        else {
            return Ok(declined);
        };
        declined.declines = Declines::carried_by(record);
        declined.declines.apply(plan, &mut declined.omissions);
        if pull.closed_by_person() {
            declined.declines.add(pull.number, record);
            // The very same change is left whole, for the decision table to stay quiet about. That also
            // works when the hidden comment had no room for all of its parts.
            if !is_same_change(cache, base, observed, plan)? {
                declined.declines.apply(plan, &mut declined.omissions);
            }
        }
        Ok(declined)
    }

    /// The last pull request of which something was left out.
    pub fn last_pull(&self) -> Option<PullNumber> {
        self.omissions.left_out.iter().map(|part| part.pull).max()
    }

    pub fn file_count(&self) -> usize {
        let paths = self.omissions.left_out.iter().map(|part| &part.path);
        paths.collect::<BTreeSet<_>>().len()
    }
}

/// Whether the plan makes exactly the change set of the pull request that a person closed last.
fn is_same_change(
    cache: &Cache,
    base: &CommitId,
    observed: &Observed,
    plan: &Plan,
) -> anyhow::Result<bool> {
    let Some(last) = observed.pull().filter(|pull| pull.closed_by_person()) else {
        return Ok(false);
    };
    let tree = cache.apply(base, &edits(cache, base, plan)?)?;
    let Some(wanted) = cache.change_set(base, tree)? else {
        return Ok(false);
    };
    let recorded = last.record.as_ref().map(|record| &record.change);
    let at_its_head = observed.head.as_ref() == Some(&last.head);
    let on_branch = observed
        .ours
        .as_ref()
        .filter(|_| at_its_head)
        .map(|ours| &ours.change);
    Ok([recorded, on_branch].contains(&Some(&wanted.digest)))
}
