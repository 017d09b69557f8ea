//! AWS as a plan shows it before and after the apply, indexed by id and by name.

use std::collections::{BTreeSet, HashMap};

use super::change::{Action, Change, Facts, Side, TagDigest};
use super::usage::Place;
use crate::base::arn::{AccountId, Region};
use crate::catalog::{Kind, Resource};
use crate::lookup::{Listing, Query};

/// The account and region where a lookup looks.
#[derive(Clone, Copy)]
pub(super) struct Scope<'a> {
    pub account: &'a AccountId,
    pub region: &'a Region,
}

/// Answers questions about a plan's resources, which it knows by their positions in the list.
pub struct Forecast<'a> {
    pub(super) changes: &'a [Change],
    by_id: HashMap<String, usize>,
    /// Every name and alias of either side, sorted.
    by_name: Vec<(Kind, &'a str, usize)>,
    by_kind: HashMap<Kind, Vec<usize>>,
}

impl<'a> Forecast<'a> {
    pub fn new(changes: &'a [Change]) -> Self {
        let mut by_id = HashMap::new();
        let mut by_name = Vec::new();
        let mut by_kind: HashMap<Kind, Vec<usize>> = HashMap::new();
        for (position, change) in changes.iter().enumerate() {
            by_kind.entry(change.kind).or_default().push(position);
            for id in change.before.iter().flat_map(|before| &before.ids) {
                by_id.entry(spelling(id)).or_insert(position);
            }
            for facts in change.before.iter().chain(&change.after) {
                let names = facts.names.iter().chain(&facts.aliases);
                by_name.extend(names.map(|name| (change.kind, name.as_str(), position)));
            }
        }
        by_name.sort_unstable();
        by_name.dedup();
        Self {
            changes,
            by_id,
            by_name,
            by_kind,
        }
    }

    /// Whether the plan has a resource of this kind.
    pub(super) fn has(&self, kind: Kind) -> bool {
        self.by_kind.contains_key(&kind)
    }

    /// The resource that has this id now.
    pub(super) fn by_id(&self, id: &str) -> Option<usize> {
        self.by_id.get(&spelling(id)).copied()
    }

    /// The resource whose id stands at a place.
    pub(super) fn owner_of(&self, place: &Place) -> Option<usize> {
        // A parameter's name is no id, though it may look like a bucket's.
        let by_id = self.by_id(&place.id);
        if let Some(position) = by_id.filter(|at| self.changes[*at].kind != Kind::Parameter) {
            return Some(position);
        }
        // An id that is made from a name has spellings that no plan lists, such as a role's ARN without its path.
        let shape = self.has(place.kind).then(|| place.shape())??;
        let origin = shape.origin(&place.id);
        let name = shape.name_in(&place.id)?;
        if shape.changes_on_recreation(&place.id) || origin.account.is_none() {
            return None;
        }
        self.named(place.kind, name).find(|position| {
            self.changes[*position]
                .before
                .as_ref()
                .is_some_and(|before| {
                    before.names.iter().any(|own| own == name)
                        && before.account == origin.account
                        && before.may_be_in(None, origin.region.as_ref())
                })
        })
    }

    /// The resources that will have the name and the location that this one has now.
    pub(super) fn namesakes(&self, change: &Change, name: &str) -> Vec<&'a Facts> {
        let Some(before) = &change.before else {
            return Vec::new();
        };
        let changes = self.changes;
        let futures = self
            .named(change.kind, name)
            .filter_map(|at| changes[at].facts(Side::After));
        futures
            .filter(|after| after.names.iter().any(|own| own == name))
            .filter(|after| after.may_be_in(before.account.as_ref(), before.region.as_ref()))
            .collect()
    }

    /// The resources that a lookup matches, before `pick` and `count`. A `vpc=` that is a name is not applied.
    pub(super) fn matches(&self, query: &Query, scope: Scope, side: Side) -> Vec<usize> {
        let region = Some(scope.region).filter(|_| !query.kind().is_global());
        let tags = query.tags.iter();
        let tags: Vec<_> = tags.map(|(key, value)| TagDigest::of(key, value)).collect();
        let mut resources = Vec::new();
        for position in self.candidates(query) {
            let change = &self.changes[position];
            if let Some(facts) = change.facts(side)
                && facts.may_be_in(Some(scope.account), region)
                && tags.iter().all(|tag| facts.tags.contains(tag))
                && may_be_attached(query, change, facts)
            {
                resources.push(as_resource(position, facts));
            }
        }
        let mut listing = Listing::default();
        listing.add(resources);
        let rest = Query {
            tags: Default::default(),
            load_balancer: None,
            owner: None,
            ..query.clone()
        };
        // A plan holds only the account's own images.
        let owner = query.owner.as_deref();
        if owner.is_some_and(|owner| owner != "self" && owner != scope.account.as_str()) {
            return Vec::new();
        }
        let found = listing.best_matches(&rest, scope.account).into_iter();
        found
            .filter_map(|resource| resource.id.parse().ok())
            .collect()
    }

    /// The resources that are worth a closer look, so that a lookup by name does not read them all.
    fn candidates(&self, query: &Query) -> BTreeSet<usize> {
        let kind = query.kind();
        if let Some(name) = &query.name {
            let domain = name.trim_end_matches('.').to_ascii_lowercase();
            let wildcard = domain
                .split_once('.')
                .map(|(_, parent)| format!("*.{parent}"));
            let spellings = [name, &domain].into_iter().chain(&wildcard);
            let by_id = self.by_id(name).filter(|at| self.changes[*at].kind == kind);
            return spellings
                .flat_map(|name| self.named(kind, name))
                .chain(by_id)
                .collect();
        }
        if let Some(prefix) = &query.prefix {
            let spellings = [prefix, &prefix.to_ascii_lowercase()];
            let rows = spellings.into_iter().flat_map(|prefix| {
                let rows = self.names_from(kind, prefix);
                rows.take_while(move |(name, _)| name.starts_with(prefix))
            });
            return rows.map(|(_, position)| position).collect();
        }
        self.by_kind
            .get(&kind)
            .into_iter()
            .flatten()
            .copied()
            .collect()
    }

    fn named(&self, kind: Kind, name: &str) -> impl Iterator<Item = usize> {
        let rows = self.names_from(kind, name);
        rows.take_while(move |(own, _)| *own == name)
            .map(|(_, position)| position)
    }

    /// The names of a kind in order, from `start` on.
    fn names_from(&self, kind: Kind, start: &str) -> impl Iterator<Item = (&str, usize)> {
        let first = self
            .by_name
            .partition_point(|(own, name, _)| (*own, *name) < (kind, start));
        let rows = self.by_name[first..].iter();
        rows.take_while(move |(own, ..)| *own == kind)
            .map(|(_, name, position)| (*name, *position))
    }
}

/// Whether `loadBalancer=` may select it. A plan does not say what a new resource will be attached to, so
/// that is taken on trust where the lookup has another way to tell it.
fn may_be_attached(query: &Query, change: &Change, facts: &Facts) -> bool {
    let Some(name) = &query.load_balancer else {
        return true;
    };
    let has_other_selector = query.name.is_some()
        || query.prefix.is_some()
        || query.port.is_some()
        || !query.tags.is_empty();
    let is_open = change.action == Action::Create && facts.load_balancers.is_empty();
    facts.load_balancers.contains(name) || is_open && has_other_selector
}

/// The resource as lookups see it. Its id is its position, since a new one has no id yet.
fn as_resource(position: usize, facts: &Facts) -> Resource {
    let resource = Resource {
        names: facts.names.clone(),
        aliases: facts.aliases.clone(),
        other_ids: facts.ids.clone(),
        ..Resource::new(position.to_string())
    };
    resource
        .with("vpcId", facts.vpc_id.clone())
        .with("port", facts.port.map(|port| port.to_string()))
        .with("private", facts.private.map(|private| private.to_string()))
}

/// The form in which ids are compared. A host name is the same in any case, and an EKS cluster's
/// issuer stands in files as a URL, without its scheme, and inside an ARN.
fn spelling(id: &str) -> String {
    let id = id
        .split_once(":oidc-provider/")
        .map_or(id, |(_, issuer)| issuer);
    let id = id.trim_start_matches("https://").trim_start_matches("*.");
    // A Prometheus endpoint ends in its workspace's id.
    let id = id
        .split_once("/workspaces/")
        .map_or(id, |(_, id)| id.trim_end_matches('/'));
    if id.contains([':', '/']) {
        id.to_owned()
    } else {
        id.to_ascii_lowercase()
    }
}
