//! AWS as the rules see it. A read that failed means "not checked", never "missing".

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;

use crate::base::arn::Arn;
use crate::base::text;
use crate::lookup::{
    Function, Inventory, Kind, Listing, Liveness, Miss, Need, Part, Query, Read, Resource, Shape,
    Source,
};

/// Each search for near names reads a whole listing, so only this many findings get one.
const MAX_SUGGESTIONS: usize = 50;

/// Passes reads on while AWS answers, and denies them from the first failure on.
pub struct Reader<'a> {
    /// Or why there is none.
    source: Result<&'a mut dyn Source, String>,
    parameters: bool,
    failure: Option<anyhow::Error>,
    confirmed: BTreeSet<Need>,
}

impl<'a> Reader<'a> {
    pub fn new(source: &'a mut dyn Source) -> Self {
        Self {
            source: Ok(source),
            parameters: true,
            ..Self::offline("")
        }
    }

    /// `reason` completes "Not checked: ".
    pub fn offline(reason: impl Into<String>) -> Self {
        Self {
            source: Err(reason.into()),
            parameters: true,
            failure: None,
            confirmed: BTreeSet::new(),
        }
    }

    /// For templates that nobody has reviewed yet: a finding could quote a parameter's value.
    pub fn without_parameters(mut self) -> Self {
        self.parameters = false;
        self
    }

    /// Why AWS stopped answering, if it did.
    pub fn failure(self) -> Option<anyhow::Error> {
        self.failure
    }

    /// Returns whether any answer differs.
    fn pass(
        &mut self,
        needs: BTreeSet<Need>,
        inventory: &mut Inventory,
        read: impl FnOnce(&mut dyn Source, &BTreeSet<Need>, &mut Inventory) -> anyhow::Result<bool>,
    ) -> bool {
        if needs.is_empty() {
            return false;
        }
        let reason = match &mut self.source {
            Ok(source) => match read(*source, &needs, inventory) {
                Ok(differs) => return differs,
                Err(error) => {
                    self.failure = Some(error);
                    "what needs AWS, which did not answer".to_owned()
                }
            },
            Err(reason) => reason.clone(),
        };
        needs.iter().for_each(|need| inventory.deny(need, &reason));
        self.source = Err(reason);
        true
    }
}

impl Source for Reader<'_> {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        let (allowed, refused): (BTreeSet<Need>, _) = needs
            .iter()
            .cloned()
            .partition(|need| self.parameters || need.kind != Kind::Parameter);
        for need in &refused {
            inventory.deny(
                need,
                "files that use `parameter`, which is never resolved for a pull request",
            );
        }
        self.pass(allowed, inventory, |source, needs, inventory| {
            source.read(needs, inventory).map(|()| true)
        });
        Ok(())
    }

    /// Two plans and the rules all ask for this; once is enough.
    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<bool> {
        let fresh: BTreeSet<Need> = needs.difference(&self.confirmed).cloned().collect();
        self.confirmed.extend(fresh.iter().cloned());
        Ok(self.pass(fresh, inventory, |source, needs, inventory| {
            source.read_again(needs, inventory)
        }))
    }
}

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

/// What one pass of the rules asked in vain.
#[derive(Default)]
pub(super) struct Gaps {
    pub unread: BTreeSet<Need>,
    /// The reads that showed something to be missing.
    pub doubted: BTreeSet<Need>,
    /// The reasons.
    pub denied: BTreeSet<String>,
}

pub(super) struct Live<'a> {
    inventory: &'a Inventory,
    gaps: RefCell<Gaps>,
    suggestions: Cell<usize>,
}

impl<'a> Live<'a> {
    pub fn new(inventory: &'a Inventory) -> Self {
        Self {
            inventory,
            gaps: RefCell::default(),
            suggestions: Cell::new(0),
        }
    }

    pub fn gaps(self) -> Gaps {
        self.gaps.into_inner()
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
            Read::Denied(reason) => gaps.denied.insert(reason.clone()),
        };
        false
    }

    pub fn listing(&self, kind: Kind, part: Part) -> Option<&'a Listing> {
        let read = self.has(self.need(kind, Part::List)) && self.has(self.need(kind, part));
        let listing = self.inventory.listing(&self.inventory.region, kind);
        listing.filter(|_| read)
    }

    /// Only the environment's own account and region are asked: a file must not send reads elsewhere.
    pub fn by_id(&self, id: &str) -> Seen<&'a Resource> {
        let here = Arn::parse(id).is_none_or(|arn| {
            arn.region == self.inventory.region.as_str()
                && arn.account == self.inventory.account.as_str()
        });
        let Some(shape) = Shape::of(id).filter(|_| here) else {
            return Seen::Unknown;
        };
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
        let plural = false;
        let mut query = Query::new(Function { kind, plural });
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
            return format!("use the current id; a `{function}` lookup keeps it true");
        };
        match self.by_name(kind, name) {
            Seen::Found(heir) => format!(
                "`{name}` is now {}; the lookup `{function} {name}` keeps it true",
                heir.id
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
