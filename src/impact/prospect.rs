//! What one lookup will give after the apply.

use super::change::{Action, Change, Side};
use super::forecast::{Forecast, Scope};
use crate::catalog::{Kind, Pick};
use crate::lookup::Query;

/// The resources that a lookup matches, by their positions in the plan.
#[derive(Default)]
pub(super) struct Prospect {
    pub before: Vec<usize>,
    pub after: Vec<usize>,
    /// How many of its matches the plan does not show, and so leaves alone.
    pub outside: usize,
}

/// How a lookup fares after the apply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Outcome {
    Answered,
    /// It matches nothing, or fewer than its `count`.
    TooFew,
    /// With the number of its matches.
    TooMany(usize),
}

impl Prospect {
    /// `current` are the ids of the resources that the lookup is known to give now.
    pub fn of(forecast: &Forecast, query: &Query, scope: Scope, current: &[&str]) -> Self {
        let changes = forecast.changes;
        let known: Vec<usize> = current.iter().filter_map(|id| forecast.by_id(id)).collect();
        let mut prospect = Self {
            before: forecast.matches(query, scope, Side::Before),
            after: forecast.matches(query, scope, Side::After),
            outside: current.len() - known.len(),
        };
        if leads_elsewhere(query) && !prospect.before.is_empty() {
            // Its answer is the id of what the name leads to, not of the match.
            prospect.outside = 0;
        } else if !known.is_empty() && !query.function.plural && query.kind() != Kind::Certificate {
            // What else seems to match is kept out by a selector that a plan cannot tell.
            if names_a_vpc(query) || query.pick.is_some() {
                let strangers = |at: &usize| prospect.before.contains(at) && !known.contains(at);
                let after = prospect.after.iter().copied();
                prospect.after = after.filter(|at| !strangers(at)).collect();
                prospect.before.retain(|at| known.contains(at));
            }
        }
        if names_a_vpc(query) {
            prospect.keep_to_its_vpc(changes, &known);
        }
        if loses_its_parent(forecast, query, scope) {
            prospect.after.clear();
            prospect.outside = 0;
        }
        prospect.drop_doubtful(changes, query);
        prospect.pick(changes, query);
        prospect
    }

    /// Applies `vpc=NAME`. That VPC is the one in which the lookup's present answer is.
    fn keep_to_its_vpc(&mut self, changes: &[Change], known: &[usize]) {
        let vpc_of = |at: usize, side| changes[at].facts(side)?.vpc_id.as_ref();
        let mut present = known.iter().chain(&self.before);
        let Some(vpc) = present.find_map(|at| vpc_of(*at, Side::Before)) else {
            return;
        };
        let is_elsewhere = |at: usize, side| vpc_of(at, side).is_some_and(|own| own != vpc);
        self.before.retain(|at| !is_elsewhere(*at, Side::Before));
        self.after
            .retain(|at| !is_elsewhere(*at, Side::After) && !is_elsewhere(*at, Side::Before));
    }

    /// Drops the new resources that may not match after all, unless nothing else does. Calling a tie that
    /// never comes would be a false alarm.
    fn drop_doubtful(&mut self, changes: &[Change], query: &Query) {
        let is_doubtful = |at: &usize| {
            let change = &changes[*at];
            let Some(new) = change
                .after
                .as_ref()
                .filter(|_| change.action == Action::Create)
            else {
                return false;
            };
            let is_own_name = query
                .name
                .as_ref()
                .is_none_or(|name| new.names.contains(name));
            new.account.is_none()
                || names_a_vpc(query) && (new.vpc_id.is_none() || self.before.is_empty())
                || query.load_balancer.is_some() && new.load_balancers.is_empty()
                || !is_own_name && self.outside > 0
        };
        let certain: Vec<usize> = self
            .after
            .iter()
            .copied()
            .filter(|at| !is_doubtful(at))
            .collect();
        if certain.len() + self.outside > 0 {
            self.after = certain;
        }
    }

    fn pick(&mut self, changes: &[Change], query: &Query) {
        let is_preferred = |at: &usize| {
            let change = &changes[*at];
            match query.pick {
                Some(Pick::Latest) => matches!(change.action, Action::Create | Action::Replace),
                Some(Pick::Attached) => change
                    .facts(Side::After)
                    .is_some_and(|facts| !facts.load_balancers.is_empty()),
                None => false,
            }
        };
        let preferred: Vec<usize> = self.after.iter().copied().filter(is_preferred).collect();
        if !preferred.is_empty() {
            self.after = preferred;
            self.outside = 0;
        }
        // The present answer has won before, and one of several is always the latest.
        if query.pick.is_some() && self.outside > 0 {
            self.after.clear();
        } else if query.pick == Some(Pick::Latest) {
            self.after.truncate(1);
        }
    }

    pub fn outcome(&self, query: &Query) -> Outcome {
        let found = self.after.len() + self.outside;
        let wanted = match query.count {
            Some(count) => count,
            None if query.function.plural => found.max(1),
            None => 1,
        };
        match found.cmp(&wanted) {
            std::cmp::Ordering::Less => Outcome::TooFew,
            std::cmp::Ordering::Equal => Outcome::Answered,
            std::cmp::Ordering::Greater => Outcome::TooMany(found),
        }
    }
}

/// Whether the lookup matches a name that only leads to its value, as a parameter's or an alias's does.
pub(super) fn leads_elsewhere(query: &Query) -> bool {
    query.kind().spec().terraform_naming.target.is_some()
}

fn names_a_vpc(query: &Query) -> bool {
    query
        .vpc
        .as_deref()
        .is_some_and(|vpc| !Kind::Vpc.is_id(vpc))
}

/// Whether the plan takes away the name that `vpc=` or `loadBalancer=` gives.
fn loses_its_parent(forecast: &Forecast, query: &Query, scope: Scope) -> bool {
    let parents = [
        (Kind::Vpc, &query.vpc),
        (Kind::LoadBalancer, &query.load_balancer),
    ];
    parents.into_iter().any(|(kind, name)| {
        name.as_ref().is_some_and(|name| {
            let parent = Query::by_name(kind, name);
            let exists = |side| !forecast.matches(&parent, scope, side).is_empty();
            exists(Side::Before) && !exists(Side::After)
        })
    })
}
