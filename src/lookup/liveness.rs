//! Goes from an id back to its resource: whether AWS still has it, and which lookups name it.

use super::inventory::{Inventory, Need};
use super::listing::{Part, Read};
use super::query::Query;
use crate::base::arn::{AccountId, Arn, Region};
use crate::catalog::{Function, Kind, NameRule, Purpose, Resource, Selector, Shape};

/// What the inventory knows about an id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Liveness<'a> {
    Live(&'a Resource),
    /// The accounts that were asked do not have it. If it states no account, it may be someone else's.
    Dead,
    /// It states an account that the environment cannot read.
    Foreign,
    /// This read would tell.
    Unread(Need),
    /// The read was denied, or the shape says too little.
    Unknown,
}

/// Which accounts are asked about an id that states none.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    OwnAccount,
    EveryAccount,
}

/// Where an id is looked for.
struct Whereabouts {
    /// `None` stands for the environment's own. It is empty for an id of a foreign account.
    accounts: Vec<Option<AccountId>>,
    /// The region that the id states.
    region: Option<Region>,
}

impl Inventory {
    /// Whether AWS has `id`. It is looked for wherever its kind was read, but only the account that
    /// it states, or else the environment's own, has to be asked.
    pub fn liveness(&self, shape: Shape, id: &str) -> Liveness<'_> {
        self.liveness_within(Reach::OwnAccount, shape, id)
    }

    /// Whether AWS has `id`. One that states no account is asked for in every further account too.
    pub fn liveness_in_any_account(&self, shape: Shape, id: &str) -> Liveness<'_> {
        self.liveness_within(Reach::EveryAccount, shape, id)
    }

    fn liveness_within(&self, reach: Reach, shape: Shape, id: &str) -> Liveness<'_> {
        if shape.is_hash() {
            return Liveness::Unknown;
        }
        let mut place = self.whereabouts(shape, id);
        if place.accounts.is_empty() {
            return Liveness::Foreign;
        }
        let stated_region = Arn::parse(id).map_or("", |arn| arn.region);
        if !stated_region.is_empty() && place.region.is_none() {
            return Liveness::Unknown;
        }
        if let Some((list, resource)) = self.locate(&place, shape.kind, id) {
            return match state_read(&list, resource) {
                Some(need) => self.unless_done(need).unwrap_or(Liveness::Live(resource)),
                None => Liveness::Live(resource),
            };
        }
        let mut is_doubtful =
            place.region.is_none() && self.was_denied_anywhere(&place, shape.kind);
        if reach == Reach::OwnAccount {
            place.accounts.truncate(1);
        }
        for account in &place.accounts {
            let reads = self.reads_in(account.as_ref(), place.region.as_ref(), shape, id);
            match reads.into_iter().find_map(|need| self.unless_done(need)) {
                Some(unread @ Liveness::Unread(_)) => return unread,
                Some(_) => is_doubtful = true,
                None => {}
            }
        }
        if is_doubtful {
            Liveness::Unknown
        } else {
            Liveness::Dead
        }
    }

    /// Every read that [`Self::liveness_in_any_account`] may depend on.
    pub fn reads_for(&self, shape: Shape, id: &str) -> Vec<Need> {
        let place = self.whereabouts(shape, id);
        let reads_in = |account: &Option<AccountId>| {
            self.reads_in(account.as_ref(), place.region.as_ref(), shape, id)
        };
        let mut reads: Vec<Need> = place.accounts.iter().flat_map(reads_in).collect();
        if let Some((list, resource)) = self.locate(&place, shape.kind, id) {
            reads.extend(state_read(&list, resource));
        }
        reads
    }

    /// The lookup for the name that `id` reveals. If the id is dead, its answer is the successor.
    pub fn lookup_named_in(&self, shape: Shape, id: &str) -> Option<Query> {
        let name = shape.name_in(id)?;
        let place = self.whereabouts(shape, id);
        let account = place.accounts.first()?.as_ref();
        let region = place.region.as_ref().unwrap_or(&self.region);
        Some(Query {
            name: Some(name.to_owned()),
            ..self.query_in(account, region, shape, id)
        })
    }

    /// For a live id, a lookup for each name of its resource, with the account, region, field and
    /// other selectors that it takes. Another resource may share the name, so try each one.
    pub fn lookups_by_name(&self, shape: Shape, id: &str) -> Vec<Query> {
        let place = self.whereabouts(shape, id);
        let Some((list, resource)) = self.locate(&place, shape.kind, id) else {
            return Vec::new();
        };
        let kind = shape.kind;
        let own = |selector: Selector| {
            resource
                .field(selector.word())
                .filter(|_| kind.takes(selector))
        };
        let query = Query {
            owner: own(Selector::Owner).map(str::to_owned),
            port: own(Selector::Port).and_then(|port| port.parse().ok()),
            private: own(Selector::Private).and_then(|private| private.parse().ok()),
            ..self.query_in(list.account.as_ref(), &list.region, shape, id)
        };
        if kind.spec().name_rule == NameRule::Nameless {
            let arns = resource.load_balancers.iter();
            let balancers = arns.filter_map(|arn| Arn::parse(arn)?.name());
            let behind = |name: &str| Query {
                load_balancer: Some(name.to_owned()),
                ..query.clone()
            };
            return balancers.map(behind).collect();
        }
        let named = |name: &String| Query {
            name: Some(name.clone()),
            ..query.clone()
        };
        resource.names.iter().map(named).collect()
    }

    /// For a live id, a query that looks where its resource is and gives values of its shape. It still
    /// needs a name, a prefix or a tag.
    pub fn lookup_without_name(&self, shape: Shape, id: &str) -> Option<Query> {
        let place = self.whereabouts(shape, id);
        let (list, resource) = self.locate(&place, shape.kind, id)?;
        let owner = resource.field(Selector::Owner.word());
        Some(Query {
            owner: owner
                .filter(|_| shape.kind.takes(Selector::Owner))
                .map(str::to_owned),
            ..self.query_in(list.account.as_ref(), &list.region, shape, id)
        })
    }

    /// A query without selectors that gives ids like this one from this account and region.
    fn query_in(
        &self,
        account: Option<&AccountId>,
        region: &Region,
        shape: Shape,
        id: &str,
    ) -> Query {
        let named = self.accounts.iter().find(|(_, id)| Some(*id) == account);
        Query {
            account: named.map(|(name, _)| name.clone()),
            region: (*region != self.region).then(|| region.clone()),
            field: shape.field_giving(id).map(str::to_owned),
            ..Query::new(Function::single(shape.kind))
        }
    }

    fn whereabouts(&self, shape: Shape, id: &str) -> Whereabouts {
        let origin = shape.origin(id);
        let is_possible = |account: &AccountId| {
            origin
                .account
                .as_ref()
                .is_none_or(|stated| stated == account)
        };
        let own = is_possible(&self.account).then_some(None);
        let further = self
            .accounts
            .values()
            .filter(|account| **account != self.account && is_possible(account));
        Whereabouts {
            accounts: own.into_iter().chain(further.cloned().map(Some)).collect(),
            region: origin.region,
        }
    }

    /// The resource with this id, and the list of the account and region where it was found.
    fn locate(&self, place: &Whereabouts, kind: Kind, id: &str) -> Option<(Need, &Resource)> {
        place.accounts.iter().find_map(|account| {
            let mut listings = self.listings_of(account.as_ref(), kind);
            listings.find_map(|(region, listing)| {
                let resource = listing.by_identity(kind, id)?;
                let list = Need {
                    account: account.clone(),
                    region: region.clone(),
                    kind,
                    part: Part::List,
                };
                Some((list, resource))
            })
        })
    }

    /// The reads that together prove that one account lacks the id, in the order to make them.
    fn reads_in(
        &self,
        account: Option<&AccountId>,
        region: Option<&Region>,
        shape: Shape,
        id: &str,
    ) -> Vec<Need> {
        let kind = shape.kind;
        let list = Need {
            account: account.cloned(),
            region: region
                .filter(|_| !kind.is_global())
                .unwrap_or(&self.region)
                .clone(),
            kind,
            part: Part::List,
        };
        let item = kind.spec().item.as_ref();
        let Some((item, key)) =
            item.and_then(|item| Some((item, (item.key)(id, shape.name_in(id))?)))
        else {
            return vec![list];
        };
        let single = list.beside(kind, Part::Item(key));
        match item.purpose {
            Purpose::Direct => vec![single],
            Purpose::ConfirmId | Purpose::ConfirmIdOrName | Purpose::State => vec![list, single],
        }
    }

    /// Whether a list of this kind was denied in any region of the accounts where the id may be.
    fn was_denied_anywhere(&self, place: &Whereabouts, kind: Kind) -> bool {
        place
            .accounts
            .iter()
            .flat_map(|account| self.listings_of(account.as_ref(), kind))
            .any(|(_, listing)| matches!(listing.state(&Part::List), Read::Denied(_)))
    }

    /// What can be said as long as this read is not done.
    fn unless_done(&self, need: Need) -> Option<Liveness<'_>> {
        match self.state(&need) {
            Read::Done => None,
            Read::Unread => Some(Liveness::Unread(need)),
            Read::Denied(_) => Some(Liveness::Unknown),
        }
    }
}

/// The read that tells a listed resource's state, for a kind whose list does not.
pub(super) fn state_read(list: &Need, resource: &Resource) -> Option<Need> {
    let item = list.kind.spec().item.as_ref()?;
    if item.purpose != Purpose::State {
        return None;
    }
    let key = (item.key)(&resource.id, None)?;
    Some(list.beside(list.kind, Part::Item(key)))
}
