//! Tells whether AWS still has an id.

use super::{Inventory, Need, Part, Read, Resource};
use crate::base::arn::{Arn, Region};
use crate::catalog::Shape;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Liveness<'a> {
    Live(&'a Resource),
    Dead,
    /// An ARN of another account.
    Foreign,
    /// This read would tell.
    Unread(Need),
    /// The read was denied, or the shape says too little.
    Unknown,
}

impl Inventory {
    /// Whether AWS has `id`. One that names no region is looked for in every region that was read.
    pub fn liveness(&self, shape: Shape, id: &str) -> Liveness<'_> {
        let arn = Arn::parse(id);
        let region = match arn {
            _ if shape.is_hash() => return Liveness::Unknown,
            Some(arn) if arn.account != self.account.as_str() => return Liveness::Foreign,
            Some(arn) => match arn.region.parse::<Region>() {
                Ok(region) => region,
                Err(_) => return Liveness::Unknown,
            },
            None => self.region.clone(),
        };
        let listings = self.listings().filter(|(_, kind, _)| *kind == shape.kind);
        let mut unsure = false;
        for (_, _, listing) in listings.filter(|(within, ..)| arn.is_none() || **within == region) {
            if let Some(resource) = listing.by_identity(id) {
                return Liveness::Live(resource);
            }
            unsure |= matches!(listing.state(&Part::List), Read::Denied(_));
        }
        // ACM hides some certificates from its list, so only a direct read proves absence.
        let direct = shape
            .kind
            .spec()
            .item_action
            .map(|_| Part::Item(id.to_owned()));
        for part in [Part::List].into_iter().chain(direct) {
            let need = Need {
                region: region.clone(),
                kind: shape.kind,
                part,
            };
            match self.state(&need) {
                Read::Done => {}
                Read::Unread => return Liveness::Unread(need),
                Read::Denied(_) => return Liveness::Unknown,
            }
        }
        if unsure {
            Liveness::Unknown
        } else {
            Liveness::Dead
        }
    }
}
