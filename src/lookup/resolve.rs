//! Matches a query against an inventory. It never guesses.

use serde::{Deserialize, Serialize};

use super::inventory::Key;
use super::{Inventory, Listing, Need, Part, Query, Read, Resource};
use crate::base::arn::{Arn, Region};
use crate::base::text;
use crate::catalog::{Kind, Pick};

/// How many candidates a tie lists.
const MAX_CANDIDATES: usize = 10;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Answer {
    /// One value, or a plural's list.
    pub values: Vec<String>,
    /// The resource that each value comes from.
    pub ids: Vec<String>,
}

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

    /// Every read that the query depends on.
    pub fn needs(&self, query: &Query) -> Vec<Need> {
        let need = |kind, part| Need {
            region: self.region_of(query).clone(),
            kind,
            part,
        };
        let (kind, spec) = (query.kind(), query.kind().spec());
        let mut needs = vec![match spec.list_action {
            Some(_) => need(kind, Part::List),
            None => need(kind, Part::Item(query.name.clone().unwrap_or_default())),
        }];
        if !query.tags.is_empty() && spec.tags_action.is_some() {
            needs.push(need(kind, Part::Tags));
        }
        if query.vpc.as_deref().is_some_and(|vpc| !is_vpc_id(vpc)) {
            needs.push(need(Kind::Vpc, Part::List));
        }
        needs
    }

    pub fn resolve(&self, query: &Query) -> Result<Answer, Miss> {
        let matches = self.settle(query, self.matches(query)?)?;
        let value = |resource: &&Resource| {
            resource
                .value(query.kind(), query.field.as_deref())
                .ok_or_else(|| Miss::Refused {
                    reason: match &query.field {
                        _ if query.kind() == Kind::Parameter => {
                            format!("`{query}` is a SecureString")
                        }
                        field => format!(
                            "{} has no `{}`",
                            resource.id,
                            field.as_deref().unwrap_or_default()
                        ),
                    },
                    help: (query.kind() == Kind::Parameter)
                        .then(|| "secrets do not belong in git".to_owned()),
                })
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
        let reason = match unusable.and_then(|resource| resource.unusable.as_ref()) {
            Some(state) => format!("the {} for `{query}` is {state}", query.kind().noun()),
            None => format!(
                "nothing matches `{query}` in account {}, {}",
                self.account,
                self.region_of(query)
            ),
        };
        Err(Miss::NoMatch { reason })
    }

    /// Whether the resource is usable and the selectors match it, even if another's name fits better.
    pub fn selects(&self, query: &Query, resource: &Resource) -> bool {
        let candidates = self.candidates(query).unwrap_or_default();
        resource.unusable.is_none()
            && candidates
                .iter()
                .flatten()
                .any(|found| found.id == resource.id)
    }

    /// What the selectors match, usable or not, by how well its name fits.
    fn candidates(&self, query: &Query) -> Result<Vec<Vec<&Resource>>, Miss> {
        let listing = self.read_listing(query)?;
        let vpc = match query.vpc.as_deref() {
            Some(name) if !is_vpc_id(name) => {
                let by_name = Query {
                    region: query.region.clone(),
                    ..Query::by_name(Kind::Vpc, name)
                };
                self.resolve(&by_name)?.ids.pop()
            }
            id => id.map(str::to_owned),
        };
        let selected = |resource: &&Resource| {
            let attached = |name: &str| {
                resource
                    .load_balancers
                    .iter()
                    .any(|arn| Arn::parse(arn).and_then(|arn| arn.name()) == Some(name))
            };
            query
                .tags
                .iter()
                .all(|(key, value)| resource.tags.get(key) == Some(value))
                && vpc
                    .as_deref()
                    .is_none_or(|vpc| resource.field("vpcId") == Some(vpc))
                && query.load_balancer.as_deref().is_none_or(attached)
        };
        let mut tiers = tiers(listing, query);
        tiers.iter_mut().for_each(|tier| tier.retain(selected));
        Ok(tiers)
    }

    /// Names that a query without a match may have meant. This reads the whole listing.
    pub fn near_names(&self, query: &Query) -> Vec<&str> {
        let (Some(name), Some(listing)) = (
            &query.name,
            self.listing(self.region_of(query), query.kind()),
        ) else {
            return Vec::new();
        };
        let names = listing
            .resources()
            .iter()
            .flat_map(|resource| &resource.names)
            .map(String::as_str);
        let near = text::near(name, names);
        // With the name itself there, another selector or the state is what missed.
        if near.contains(&name.as_str()) {
            Vec::new()
        } else {
            near
        }
    }

    fn read_listing(&self, query: &Query) -> Result<&Listing, Miss> {
        let mut unread = Vec::new();
        for need in self.needs(query) {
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
        let listing = self.listing(self.region_of(query), query.kind());
        listing
            .filter(|_| unread.is_empty())
            .ok_or(Miss::Unread(unread))
    }

    /// Applies `pick` and `count`, and orders a plural.
    fn settle<'a>(
        &self,
        query: &Query,
        mut matches: Vec<&'a Resource>,
    ) -> Result<Vec<&'a Resource>, Miss> {
        let rank = |resource: &'a Resource| match query.pick {
            Some(Pick::Attached) => (!resource.load_balancers.is_empty()).then_some(""),
            Some(Pick::Latest) => resource.field("expires"),
            None => None,
        };
        let best = matches.iter().copied().map(rank).max().flatten();
        matches.retain(|resource| rank(resource) == best);
        matches.sort_by_key(|resource| (resource.field("zone"), &resource.id));

        let found = text::count(matches.len(), query.kind().noun());
        let wanted = if query.function.plural {
            query.count.unwrap_or(matches.len())
        } else {
            1
        };
        if matches.len() < wanted {
            return Err(Miss::NoMatch {
                reason: format!("`{query}` matches only {found}"),
            });
        }
        if matches.len() > wanted {
            let ids: Vec<&str> = matches
                .iter()
                .take(MAX_CANDIDATES)
                .map(|resource| resource.id.as_str())
                .collect();
            let more = if matches.len() > ids.len() {
                ", …"
            } else {
                ""
            };
            let pick = query.kind().spec().pick.filter(|_| query.pick.is_none());
            let or_pick = pick
                .map(|pick| format!(", or add `pick={}`", pick.word()))
                .unwrap_or_default();
            return Err(Miss::Refused {
                reason: format!("`{query}` matches {found}: {}{more}", ids.join(", ")),
                help: Some(format!(
                    "narrow it with a selector such as `tag:KEY=VALUE`{or_pick}"
                )),
            });
        }
        Ok(matches)
    }
}

/// Candidates by how well their name fits, best first.
fn tiers<'a>(listing: &'a Listing, query: &Query) -> Vec<Vec<&'a Resource>> {
    let find = |key: Key| listing.find(&key).collect::<Vec<_>>();
    let Some(name) = query.name.clone() else {
        let by_tag = query
            .tags
            .iter()
            .map(|(key, value)| listing.find(&Key::Tag(key.clone(), value.clone())));
        let rarest = by_tag.min_by_key(ExactSizeIterator::len);
        return vec![
            rarest.map_or_else(|| listing.resources().iter().collect(), Iterator::collect),
        ];
    };
    match query.kind() {
        Kind::Certificate => {
            let name = name.to_ascii_lowercase();
            let wildcard = name
                .split_once('.')
                .map(|(_, parent)| format!("*.{parent}"));
            let keys = [name]
                .into_iter()
                .chain(wildcard)
                .flat_map(|name| [Key::Name(name.clone()), Key::Alias(name)]);
            keys.map(find).collect()
        }
        // Participants of a shared VPC see no Name tags, so an id is a name too.
        Kind::Vpc | Kind::Subnet => vec![find(Key::Name(name.clone())), find(Key::Identity(name))],
        _ => vec![find(Key::Name(name))],
    }
}

fn is_vpc_id(text: &str) -> bool {
    Kind::Vpc.shape(None).is_some_and(|shape| shape.fits(text))
}
