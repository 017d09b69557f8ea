//! Which resources of one listing fit a query's name and selectors.

use super::listing::{Key, Listing};
use super::query::Query;
use crate::base::arn::{AccountId, Arn};
use crate::catalog::{Kind, NameRule, Resource};

impl Listing {
    /// The resources that match best, for a listing that did not come from AWS. `vpc=` counts only
    /// as an id, and `account` is the one where the query looks.
    pub fn best_matches(&self, query: &Query, account: &AccountId) -> Vec<&Resource> {
        let vpc = query.vpc.as_deref().filter(|vpc| Kind::Vpc.is_id(vpc));
        let mut tiers = tiers(self, query);
        for tier in &mut tiers {
            tier.retain(|resource| is_selected(query, resource, vpc, account));
        }
        let best = tiers.into_iter().find(|tier| !tier.is_empty());
        best.unwrap_or_default()
    }
}

/// Candidates by how well their name fits, best first.
pub(super) fn tiers<'a>(listing: &'a Listing, query: &Query) -> Vec<Vec<&'a Resource>> {
    let kind = query.kind();
    if let Some(name) = &query.name {
        let keys = name_keys(kind.spec().name_rule, name);
        return keys
            .iter()
            .map(|key| listing.find(kind, key).collect())
            .collect();
    }
    if let Some(prefix) = prefix_of(query) {
        return vec![listing.starting_with(&prefix)];
    }
    let by_tag = query
        .tags
        .iter()
        .map(|(key, value)| listing.find(kind, &Key::Tag(key.clone(), value.clone())));
    match by_tag.min_by_key(ExactSizeIterator::len) {
        Some(rarest) => vec![rarest.collect()],
        None => vec![listing.resources().iter().collect()],
    }
}

/// The keys under which a name is looked for, best first.
fn name_keys(rule: NameRule, name: &str) -> Vec<Key> {
    let own_then_alias = |name: String| vec![Key::Name(name.clone()), Key::Alias(name)];
    let domain = name.trim_end_matches('.').to_ascii_lowercase();
    match rule {
        NameRule::Exact => own_then_alias(name.to_owned()),
        NameRule::OrId => vec![Key::Name(name.to_owned()), Key::Identity(name.to_owned())],
        NameRule::Domain => own_then_alias(domain),
        NameRule::DomainOrWildcard => {
            let wildcard = domain
                .split_once('.')
                .map(|(_, parent)| format!("*.{parent}"));
            [domain]
                .into_iter()
                .chain(wildcard)
                .flat_map(own_then_alias)
                .collect()
        }
        NameRule::Nameless => Vec::new(),
    }
}

/// The query's prefix, in the case in which the kind's names are kept.
fn prefix_of(query: &Query) -> Option<String> {
    let prefix = query.prefix.as_ref()?;
    Some(match query.kind().spec().name_rule {
        NameRule::Domain | NameRule::DomainOrWildcard => prefix.to_ascii_lowercase(),
        NameRule::Exact | NameRule::OrId | NameRule::Nameless => prefix.clone(),
    })
}

/// Whether every selector but the name matches. `vpc` is the id that `vpc=` stands for, and
/// `account` the one where the query looks.
pub(super) fn is_selected(
    query: &Query,
    resource: &Resource,
    vpc: Option<&str>,
    account: &AccountId,
) -> bool {
    let has = |field: &str, value: &str| resource.field(field) == Some(value);
    let has_prefix = |prefix: String| {
        let mut names = resource.names.iter().chain(&resource.aliases);
        names.any(|name| name.starts_with(&prefix))
    };
    let has_tag = |(key, value): (&String, &String)| resource.tags.get(key) == Some(value);
    let is_behind = |name: &str| {
        let mut arns = resource.load_balancers.iter();
        arns.any(|arn| Arn::parse(arn).and_then(|arn| arn.name()) == Some(name))
    };
    let is_owned_by = |owner: &str| match owner {
        "self" => has("ownerId", account.as_str()),
        _ => has("owner", owner) || has("ownerId", owner),
    };
    prefix_of(query).is_none_or(has_prefix)
        && query.tags.iter().all(has_tag)
        && vpc.is_none_or(|vpc| has("vpcId", vpc))
        && query.load_balancer.as_deref().is_none_or(is_behind)
        && query.port.is_none_or(|port| has("port", &port.to_string()))
        && query.owner.as_deref().is_none_or(is_owned_by)
        && query
            .private
            .is_none_or(|private| has("private", &private.to_string()))
}
