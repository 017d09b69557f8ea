//! AWS as the rules see it. A read that failed means "not checked", never "missing".

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::base::arn::{AccountId, Arn};
use crate::base::text;
use crate::catalog::{Function, Kind, Resource, Shape};
use crate::lookup::{Gaps, Inventory, Listing, Liveness, Miss, Need, Part, Query, Read};

/// Each search for near names reads a whole listing, so only this many findings get one.
const MAX_SUGGESTIONS: usize = 50;

/// What AWS says about something that a file names.
#[derive(Clone, Copy)]
pub(super) enum Seen<T> {
    Found(T),
    Missing,
    Unknown,
}

impl<T> Seen<T> {
    pub fn found(self) -> Option<T> {
        match self {
            Self::Found(found) => Some(found),
            _ => None,
        }
    }
}

/// Answers the rules' questions from an inventory, and notes the reads that it lacks.
pub(super) struct Live<'a> {
    inventory: &'a Inventory,
    gaps: RefCell<Gaps>,
    /// The reasons for the reads that were denied.
    denied: RefCell<BTreeSet<String>>,
    suggestions: Cell<usize>,
}

impl<'a> Live<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Self {
            inventory,
            gaps: RefCell::default(),
            denied: RefCell::default(),
            suggestions: Cell::new(0),
        }
    }

    /// What the rules asked in vain, and the reasons for the reads that were denied.
    pub fn finish(self) -> (Gaps, BTreeSet<String>) {
        (self.gaps.into_inner(), self.denied.into_inner())
    }

    fn need(&self, kind: Kind, part: Part) -> Need {
        self.inventory.need(kind, part)
    }

    /// Whether the read is done; if not, that is noted.
    fn has(&self, need: Need) -> bool {
        let gaps = &mut *self.gaps.borrow_mut();
        match self.inventory.state(&need) {
            Read::Done => return true,
            Read::Unread => gaps.unread.insert(need),
            Read::Denied(reason) => self.denied.borrow_mut().insert(reason.clone()),
        };
        false
    }

    pub fn listing(&self, kind: Kind, part: Part) -> Option<&'a Listing> {
        let read = self.has(self.need(kind, Part::List)) && self.has(self.need(kind, part));
        let listing = self.inventory.listing(&self.inventory.region, kind);
        listing.filter(|_| read)
    }

    pub fn by_id(&self, id: &str) -> Seen<&'a Resource> {
        Shape::of(id).map_or(Seen::Unknown, |shape| self.by_shape(shape, id))
    }

    /// Whether the configuration names this account as one that the environment uses.
    pub fn may_read(&self, account: &AccountId) -> bool {
        self.inventory
            .accounts
            .values()
            .any(|further| further == account)
    }

    /// Only the environment's own account and region are asked: a file must not send reads elsewhere.
    pub fn by_shape(&self, shape: Shape, id: &str) -> Seen<&'a Resource> {
        let origin = shape.origin(id);
        let is_here = origin
            .account
            .is_none_or(|account| account == self.inventory.account)
            && origin
                .region
                .is_none_or(|region| region == self.inventory.region);
        if !is_here {
            return Seen::Unknown;
        }
        let reads = self.inventory.reads_for(shape, id).into_iter();
        let mut reads =
            reads.filter(|need| need.account.is_none() && need.region == self.inventory.region);
        match self.inventory.liveness(shape, id) {
            Liveness::Live(resource) => return Seen::Found(resource),
            Liveness::Dead => {
                self.gaps.borrow_mut().doubted.extend(reads);
                return Seen::Missing;
            }
            _ => reads.all(|need| self.has(need)),
        };
        Seen::Unknown
    }

    fn matching(&self, query: &Query) -> Seen<Vec<&'a Resource>> {
        let needs = self.inventory.needs(query);
        if !needs.iter().all(|need| self.has(need.clone())) {
            return Seen::Unknown;
        }
        match self.inventory.matches(query) {
            Ok(found) => Seen::Found(found),
            Err(Miss::NoMatch { .. }) => {
                self.gaps.borrow_mut().doubted.extend(needs);
                Seen::Missing
            }
            Err(_) => Seen::Unknown,
        }
    }

    /// For the kinds whose names are unique in a region.
    pub fn by_name(&self, kind: Kind, name: &str) -> Seen<&'a Resource> {
        match self.matching(&Query::by_name(kind, name)) {
            Seen::Found(found) if found.len() == 1 => Seen::Found(found[0]),
            Seen::Missing => Seen::Missing,
            _ => Seen::Unknown,
        }
    }

    pub fn by_tag(&self, kind: Kind, key: &str, value: &str) -> Seen<Vec<&'a Resource>> {
        let mut query = Query::new(Function::single(kind));
        query.tags.insert(key.to_owned(), value.to_owned());
        self.matching(&query)
    }

    /// `did you mean …?`, or else `otherwise`.
    pub fn suggest(&self, kind: Kind, name: &str, otherwise: &str) -> String {
        let made = self.suggestions.replace(self.suggestions.get() + 1);
        let query = Query::by_name(kind, name);
        let near = (made < MAX_SUGGESTIONS).then(|| self.inventory.near_names(&query));
        match near.filter(|near| !near.is_empty()) {
            Some(near) => format!("did you mean {}?", text::quoted_list(&near)),
            None => otherwise.to_owned(),
        }
    }

    /// The fix for a dead id.
    pub fn successor(&self, kind: Kind, id: &str) -> String {
        let function = kind.spec().function;
        let Some(name) = Arn::parse(id).and_then(|arn| arn.name()) else {
            return format!("use the current id; the lookup `{function}` keeps it true");
        };
        match self.by_name(kind, name) {
            Seen::Found(successor) => format!(
                "`{name}` is now {}; the lookup `{function} {name}` keeps it true",
                successor.id
            ),
            _ => {
                let create = format!("create the {}, or use another", kind.noun());
                self.suggest(kind, name, &create)
            }
        }
    }

    /// `account 111111111111, eu-central-1`.
    pub fn place(&self) -> String {
        let Inventory {
            account, region, ..
        } = self.inventory;
        format!("account {account}, {region}")
    }
}
