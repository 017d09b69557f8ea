//! Looks an id up in reverse: is it there, and which lookup gives it?

use std::collections::BTreeSet;

use super::scan::{Found, Look};
use super::{Status, Subject, naming};
use crate::base::arn::{Arn, Region};
use crate::lookup::{Inventory, Kind, Liveness, Miss, Need, Part, Query, Read, Resource, Shape};
use crate::marker;

pub(super) struct Judge<'a> {
    inventory: &'a Inventory,
    /// Verdicts hold only while this is empty.
    pub unread: BTreeSet<Need>,
    /// The listings that lack a pasted id.
    pub doubted: BTreeSet<Need>,
}

#[derive(Debug)]
pub(super) struct Verdict {
    pub status: Status,
    pub successor: Option<String>,
    /// It gives the id or its successor, and nothing else.
    pub lookup: Option<Query>,
    pub marked: bool,
    pub note: Option<String>,
}

impl Verdict {
    fn new(status: Status, note: impl Into<Option<String>>) -> Self {
        Self {
            status,
            successor: None,
            lookup: None,
            marked: false,
            note: note.into(),
        }
    }
}

impl<'a> Judge<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Self {
            inventory,
            unread: BTreeSet::new(),
            doubted: BTreeSet::new(),
        }
    }

    /// A verdict for each of its ids, in order.
    pub fn file(&mut self, subject: &Subject) -> Vec<Verdict> {
        let verdict = |found: &Found| {
            let Some(token) = found.token() else {
                return match found.look {
                    Look::Malformed => {
                        Verdict::new(Status::Malformed, "an id has 8 or 17 digits".to_owned())
                    }
                    _ => Verdict::new(Status::Unsupported, None),
                };
            };
            let marked = subject
                .marked
                .iter()
                .filter(|marked| !marked.document.in_comment(token.range.start));
            let lookups: Vec<&Query> = marked
                .flat_map(|marked| marked.lookups_of(&token))
                .collect();
            if lookups.is_empty() {
                return self.id(token.shape, token.text);
            }
            // Its marker may look in another region.
            let needs = lookups.iter().flat_map(|query| self.inventory.needs(query));
            self.unread
                .extend(needs.filter(|need| *self.inventory.state(need) == Read::Unread));
            let status = self.status(token.shape, token.text).0;
            Verdict {
                marked: true,
                ..Verdict::new(status, None)
            }
        };
        subject.found.iter().map(verdict).collect()
    }

    fn id(&mut self, shape: Shape, id: &str) -> Verdict {
        let (arn, home) = (Arn::parse(id), self.inventory);
        let region = id
            .split([':', '.'])
            .skip(1)
            .find_map(|part| part.parse::<Region>().ok());
        let ours = arn.is_none_or(|arn| arn.account == home.account.as_str());
        if let Some(region) = region.filter(|region| ours && *region != home.region) {
            return Verdict::new(
                Status::OtherRegion,
                format!("if that is meant, mark it with `region={region}`"),
            );
        }
        match self.status(shape, id) {
            (Status::Live, Some(resource)) => self.name(Status::Live, shape, resource),
            (Status::Dead, _) => self.succeed(shape, arn),
            (status @ Status::Unknown, _) => Verdict::new(status, self.denial(shape.kind, id)),
            (status, resource) => {
                let state = resource.and_then(|resource| resource.unusable.as_ref());
                Verdict::new(status, state.map(|state| format!("it is {state}")))
            }
        }
    }

    fn status(&mut self, shape: Shape, id: &str) -> (Status, Option<&'a Resource>) {
        match self.inventory.liveness(shape, id) {
            Liveness::Live(resource) if resource.unusable.is_some() => {
                (Status::Unusable, Some(resource))
            }
            Liveness::Live(resource) => (Status::Live, Some(resource)),
            Liveness::Foreign => (Status::OtherAccount, None),
            Liveness::Unknown => (Status::Unknown, None),
            Liveness::Dead => {
                let list = self.need(shape.kind, Part::List);
                self.doubted
                    .extend((*self.inventory.state(&list) == Read::Done).then_some(list));
                (Status::Dead, None)
            }
            Liveness::Unread(need) => {
                self.unread.insert(need);
                (Status::Unknown, None)
            }
        }
    }

    /// Only an ARN proves that a dead id was this account's, and says what its name was.
    fn succeed(&mut self, shape: Shape, arn: Option<Arn>) -> Verdict {
        let Some(name) = arn.and_then(|arn| arn.name()) else {
            let note = match arn {
                Some(_) => "the id does not say what its name was",
                None => "not in this account and region, and the id does not say whose it was",
            };
            return Verdict::new(Status::Dead, note.to_owned());
        };
        let heirs = self
            .inventory
            .matches(&Query::by_name(shape.kind, name))
            .unwrap_or_default();
        match heirs[..] {
            [heir] => Verdict {
                successor: Some(heir.id.clone()),
                ..self.name(Status::Dead, shape, heir)
            },
            _ => Verdict::new(
                Status::Dead,
                format!("no single {} is named `{name}` now", shape.kind.noun()),
            ),
        }
    }

    fn name(&mut self, status: Status, shape: Shape, resource: &Resource) -> Verdict {
        let kind = shape.kind;
        let lasting = self
            .first(naming::by_names(kind, resource, false), resource)
            .or_else(|| {
                let tags = self.need(kind, Part::Tags);
                if kind.reads_tags_apart() && *self.inventory.state(&tags) == Read::Unread {
                    self.unread.insert(tags);
                }
                self.first(naming::by_tags(kind, resource), resource)
            });
        let (lookup, note) = match lasting {
            Some(query) => (Some(query), None),
            None => match self.first(naming::by_names(kind, resource, true), resource) {
                Some(query) => (
                    Some(query),
                    Some("the name looks generated: select by a tag to follow a recreation"),
                ),
                None => (
                    None,
                    Some("no name picks it out: give it a Name tag of its own"),
                ),
            },
        };
        let field = (kind.shape(None) != Some(shape)).then(|| shape.field.to_owned());
        Verdict {
            lookup: lookup.map(|query| Query { field, ..query }),
            ..Verdict::new(status, note.map(str::to_owned))
        }
    }

    /// The first that gives this very resource, as it is or else within the resource's VPC.
    fn first(&mut self, queries: Vec<Query>, resource: &Resource) -> Option<Query> {
        if let Some(query) = queries.iter().find(|query| self.gives(query, resource)) {
            return Some(query.clone());
        }
        if !queries.first()?.kind().takes(crate::catalog::Selector::Vpc) {
            return None;
        }
        let vpc = self
            .status(Kind::Vpc.shape(None)?, resource.field("vpcId")?)
            .1?;
        let vpc = vpc.names.first()?;
        let mut narrowed = queries.into_iter().map(|query| Query {
            vpc: Some(vpc.clone()),
            ..query
        });
        narrowed.find(|query| self.gives(query, resource))
    }

    fn gives(&mut self, query: &Query, resource: &Resource) -> bool {
        let answer = marker::answer(self.inventory, query, &[&resource.id]);
        if let Err(Miss::Unread(needs)) = &answer {
            self.unread.extend(needs.iter().cloned());
        }
        answer.is_ok_and(|answer| answer.ids == [resource.id.as_str()])
    }

    fn denial(&self, kind: Kind, id: &str) -> Option<String> {
        [Part::List, Part::Item(id.to_owned())]
            .into_iter()
            .find_map(|part| match self.inventory.state(&self.need(kind, part)) {
                Read::Denied(why) => Some(why.clone()),
                _ => None,
            })
    }

    fn need(&self, kind: Kind, part: Part) -> Need {
        self.inventory.need(kind, part)
    }
}
