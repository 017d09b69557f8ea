//! Matches a query against an inventory. It never guesses.

use serde::{Deserialize, Serialize};

use super::inventory::{Inventory, Need};
use super::listing::{Part, Read};
use super::liveness::state_read;
use super::matching::{is_selected, tiers};
use super::query::Query;
use crate::base::arn::{AccountId, Region};
use crate::base::text;
use crate::catalog::{Kind, List, NameRule, Picking, Purpose, Resource, Search, Selector};

/// How many candidates a tie lists.
const MAX_CANDIDATES: usize = 10;

/// What a lookup gives.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// One value, or a plural's list.
    pub values: Vec<String>,
    /// The resource that each value comes from.
    pub ids: Vec<String>,
}

/// Why a lookup gives nothing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Miss {
    /// AWS has not been asked yet.
    Unread(Vec<Need>),
    /// Waiting: nothing matches yet.
    NoMatch { reason: String },
    /// Failed: several matches, a denied read, or a value that must not be used.
    Refused {
        reason: String,
        help: Option<String>,
    },
}

/// A lookup where it stands in a template or marked file, and how it went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Use {
    pub query: Query,
    /// The partial that it stands in; `None` for the template or marked file itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// Counted from 1; 0 if unknown.
    pub line: usize,
    pub outcome: Result<Answer, Miss>,
}

impl Inventory {
    pub fn region_of<'a>(&'a self, query: &'a Query) -> &'a Region {
        query.region.as_ref().unwrap_or(&self.region)
    }

    /// The list of the query's kind, in the account and region where it looks.
    fn list_of(&self, query: &Query) -> Result<Need, Miss> {
        let account = match &query.account {
            Some(name) => Some(
                self.accounts
                    .get(name)
                    .ok_or_else(|| self.no_such_account(name))?,
            ),
            None => None,
        };
        Ok(Need {
            account: account.filter(|account| **account != self.account).cloned(),
            region: self.region_of(query).clone(),
            kind: query.kind(),
            part: Part::List,
        })
    }

    fn no_such_account(&self, name: &str) -> Miss {
        let names: Vec<&str> = self.accounts.keys().map(String::as_str).collect();
        let help = if names.is_empty() {
            "add it under `accounts` in .arnsync.yaml".to_owned()
        } else {
            text::suggest(name, &names)
        };
        Miss::Refused {
            reason: format!("this environment has no account named `{name}`"),
            help: Some(help),
        }
    }

    fn account_of<'a>(&'a self, need: &'a Need) -> &'a AccountId {
        need.account.as_ref().unwrap_or(&self.account)
    }

    /// The reads that the query depends on, as far as the answers so far tell.
    pub fn needs(&self, query: &Query) -> Vec<Need> {
        let Ok(list) = self.list_of(query) else {
            return Vec::new();
        };
        let kind = query.kind();
        let spec = kind.spec();
        let item = |key: String| list.beside(kind, Part::Item(key));
        let wants_tags = !query.tags.is_empty() && kind.reads_tags_apart();
        let is_direct = spec
            .item
            .as_ref()
            .is_some_and(|item| item.purpose == Purpose::Direct);
        let mut needs = Vec::new();
        match (&spec.list, &query.name) {
            (List::Search(_), name) => {
                let search = Search {
                    owner: query.owner.as_deref().unwrap_or("self"),
                    prefix: name
                        .as_ref()
                        .or(query.prefix.as_ref())
                        .map_or("", String::as_str),
                };
                needs.push(item(search.to_string()));
            }
            (_, Some(name)) if is_direct && !wants_tags => needs.push(item(name.clone())),
            (List::Whole(_) | List::Names(_), _) => needs.push(list.clone()),
            // What has neither a list nor a name is read under its load balancer.
            (List::None, _) => {
                needs.push(list.beside(Kind::LoadBalancer, Part::List));
                needs.extend(self.load_balancer_of(query).ok().map(item));
            }
        }
        if wants_tags {
            needs.push(list.beside(kind, Part::Tags));
        }
        if query
            .vpc
            .as_deref()
            .is_some_and(|vpc| !Kind::Vpc.is_id(vpc))
        {
            needs.push(list.beside(Kind::Vpc, Part::List));
        }
        needs
    }

    /// The query's values, or why it has none.
    pub fn resolve(&self, query: &Query) -> Result<Answer, Miss> {
        let matches = settle(query, self.matches(query)?)?;
        let value = |resource: &&Resource| {
            let value = resource.value(query.kind(), query.field.as_deref());
            value.ok_or_else(|| no_value(query, resource))
        };
        Ok(Answer {
            values: matches.iter().map(value).collect::<Result<_, _>>()?,
            ids: matches.iter().map(|resource| resource.id.clone()).collect(),
        })
    }

    /// The usable resources that the selectors match, at least one, before `pick` and `count`.
    pub fn matches(&self, query: &Query) -> Result<Vec<&Resource>, Miss> {
        let mut unusable = None;
        for candidates in self.candidates(query)? {
            let (usable, others): (Vec<_>, Vec<_>) = candidates
                .into_iter()
                .partition(|resource| resource.unusable.is_none());
            if !usable.is_empty() {
                return Ok(usable);
            }
            unusable = unusable.or(others.first().copied());
        }
        let list = self.list_of(query)?;
        let account = self.account_of(&list);
        let reason = match unusable.and_then(|resource| resource.unusable.as_ref()) {
            Some(state) => format!("the {} for `{query}` is {state}", query.kind().noun()),
            None if query.kind().is_global() => {
                format!("nothing matches `{query}` in account {account}")
            }
            None => format!(
                "nothing matches `{query}` in account {account}, {}",
                list.region
            ),
        };
        Err(Miss::NoMatch { reason })
    }

    /// Whether the resource is usable and the selectors match it, even if another's name fits better.
    pub fn selects(&self, query: &Query, resource: &Resource) -> bool {
        let candidates = self.candidates(query).unwrap_or_default();
        let mut candidates = candidates.iter().flatten();
        resource.unusable.is_none() && candidates.any(|found| found.id == resource.id)
    }

    /// What the selectors match, usable or not, by how well its name fits.
    pub(super) fn candidates(&self, query: &Query) -> Result<Vec<Vec<&Resource>>, Miss> {
        let list = self.list_of(query)?;
        let spec = query.kind().spec();
        self.require(query, self.needs(query))?;
        if spec.name_rule == NameRule::Nameless {
            self.load_balancer_of(query)?;
        }
        let vpc = match query.vpc.as_deref() {
            Some(name) if !Kind::Vpc.is_id(name) => Some(self.id_beside(query, Kind::Vpc, name)?),
            id => id.map(str::to_owned),
        };
        let Some(listing) = self.listing_for(&list) else {
            return Ok(Vec::new());
        };
        let mut tiers = tiers(listing, query);
        let list_lags = spec
            .item
            .as_ref()
            .is_some_and(|item| item.purpose == Purpose::ConfirmIdOrName);
        if list_lags && tiers.iter().all(Vec::is_empty) {
            let by_name = query.name.clone().map(Part::Item);
            self.require(query, by_name.map(|part| list.beside(list.kind, part)))?;
        }
        let account = self.account_of(&list);
        for tier in &mut tiers {
            tier.retain(|resource| is_selected(query, resource, vpc.as_deref(), account));
        }
        let states = tiers
            .iter()
            .flatten()
            .filter_map(|resource| state_read(&list, resource));
        self.require(query, states)?;
        Ok(tiers)
    }

    fn load_balancer_of(&self, query: &Query) -> Result<String, Miss> {
        let name = query.load_balancer.as_deref().unwrap_or_default();
        self.id_beside(query, Kind::LoadBalancer, name)
    }

    /// The id of the resource that a selector names, in the query's account and region.
    fn id_beside(&self, query: &Query, kind: Kind, name: &str) -> Result<String, Miss> {
        let by_name = Query {
            account: query.account.clone(),
            region: query.region.clone(),
            ..Query::by_name(kind, name)
        };
        Ok(self.resolve(&by_name)?.ids.pop().unwrap_or_default())
    }

    /// Whether a resource has the query's name, whatever its state and the other selectors.
    pub fn has_name(&self, query: &Query) -> bool {
        let list = self.list_of(query).ok();
        let listing = list.and_then(|list| self.listing_for(&list));
        listing.is_some_and(|listing| tiers(listing, query).iter().any(|tier| !tier.is_empty()))
    }

    /// Names that a query without a match may have meant. This reads the whole listing.
    pub fn near_names(&self, query: &Query) -> Vec<&str> {
        let list = self.list_of(query).ok();
        let listing = list.and_then(|list| self.listing_for(&list));
        let Some((name, listing)) = query.name.as_ref().zip(listing) else {
            return Vec::new();
        };
        let names = listing
            .resources()
            .iter()
            .flat_map(|resource| &resource.names);
        let near = text::near(name, names.map(String::as_str));
        // With the name itself there, another selector or the state is what missed.
        if near.contains(&name.as_str()) {
            Vec::new()
        } else {
            near
        }
    }

    /// Fails unless all of these reads are done.
    fn require(&self, query: &Query, needs: impl IntoIterator<Item = Need>) -> Result<(), Miss> {
        let mut unread = Vec::new();
        for need in needs {
            match self.state(&need) {
                Read::Done => {}
                Read::Unread => unread.push(need),
                Read::Denied(why) => {
                    return Err(Miss::Refused {
                        reason: format!("cannot look up `{query}`"),
                        help: Some(why.clone()),
                    });
                }
            }
        }
        if unread.is_empty() {
            Ok(())
        } else {
            Err(Miss::Unread(unread))
        }
    }
}

/// Applies `pick` and `count`, and orders a plural.
fn settle<'a>(query: &Query, mut matches: Vec<&'a Resource>) -> Result<Vec<&'a Resource>, Miss> {
    let rank = |resource: &'a Resource| match query.pick.and(query.kind().spec().pick)? {
        Picking::Attached => (!resource.load_balancers.is_empty()).then_some(""),
        Picking::LatestBy(field) => resource.field(field),
    };
    let best = matches.iter().copied().map(rank).max().flatten();
    matches.retain(|resource| rank(resource) == best);
    matches.sort_by_key(|resource| (resource.field("zone"), &resource.id));

    let wanted = if query.function.plural {
        query.count.unwrap_or(matches.len())
    } else {
        1
    };
    if matches.len() < wanted {
        let found = query.kind().count(matches.len());
        let reason = format!("`{query}` matches only {found}");
        return Err(Miss::NoMatch { reason });
    }
    if matches.len() > wanted {
        return Err(tie(query, &matches));
    }
    Ok(matches)
}

/// The refusal of a query that matches more than it may.
fn tie(query: &Query, matches: &[&Resource]) -> Miss {
    let found = query.kind().count(matches.len());
    let shown = matches.iter().take(MAX_CANDIDATES);
    let mut ids: Vec<&str> = shown.map(|resource| resource.id.as_str()).collect();
    if matches.len() > ids.len() {
        ids.push("…");
    }
    let mut help = "narrow it with a selector such as `tag:KEY=VALUE`".to_owned();
    if let Some(picking) = query.kind().spec().pick.filter(|_| query.pick.is_none()) {
        help += &format!(", or add `pick={}`", picking.pick().word());
    }
    if query.kind().takes(Selector::Private) && query.private.is_none() {
        help += ", or add `private=true` or `private=false`";
    }
    Miss::Refused {
        reason: format!("`{query}` matches {found}: {}", ids.join(", ")),
        help: Some(help),
    }
}

/// The refusal of a query whose match lacks the field.
fn no_value(query: &Query, resource: &Resource) -> Miss {
    if query.kind() == Kind::Parameter {
        return Miss::Refused {
            reason: format!("`{query}` is a SecureString"),
            help: Some("secrets do not belong in git".to_owned()),
        };
    }
    let field = query.field.as_deref().unwrap_or_default();
    Miss::Refused {
        reason: format!("{} has no `{field}`", resource.id),
        help: None,
    }
}
