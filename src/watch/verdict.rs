//! What an inventory says about one id.

use std::collections::BTreeSet;

use jiff::civil::Date;

use super::hints::SeenLive;
use super::naming::{self, Named};
use super::row::Successor;
use crate::base::arn::Region;
use crate::catalog::{Resource, Settings, Shape};
use crate::lookup::{self, Gaps, Inventory, Liveness, Miss, Need, Query, Read};

/// One id to ask about, wherever it stands.
pub(super) struct Question<'a> {
    pub shape: Shape,
    pub id: &'a str,
    /// What an earlier run saw.
    pub earlier: Option<&'a SeenLive>,
    /// Whether its absence would prove it dead, which is worth a second read and a search for its successor.
    pub is_ours: bool,
    /// Whether it stands somewhere that nothing keeps, so that a lookup for it is worth finding.
    pub wants_lookup: bool,
    /// Where else it may be, if the environment's own region lacks it.
    pub other_regions: BTreeSet<Region>,
}

pub(super) enum Verdict {
    Present {
        name: Option<String>,
        /// Its state, if AWS has it but nothing can use it.
        unusable: Option<String>,
        /// For a certificate that is about to expire, the day.
        expires: Option<Date>,
        /// The ARN of the certificate that renews it.
        renewal: Option<String>,
        seen: Box<SeenLive>,
        settings: Settings,
    },
    Missing {
        successor: Option<Successor>,
    },
    Unchecked {
        reason: String,
    },
}

/// Which regions are asked about an id that states none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Regions {
    Own,
    /// The question's other regions too.
    All,
}

impl Question<'_> {
    /// Answers from what has been read. The answer is final once it adds nothing to `gaps`.
    pub fn answer(&self, inventory: &Inventory, regions: Regions, gaps: &mut Gaps) -> Verdict {
        let liveness = inventory.liveness_in_any_account(self.shape, self.id);
        let reason = match liveness {
            // `REGISTRY/app` may be the start that a chart completes, or a repository that is gone.
            Liveness::Live(resource) if resource.id.starts_with(&format!("{}/", self.id)) => {
                "it is only the start of other resources' names".to_owned()
            }
            Liveness::Live(resource) => return self.present(inventory, resource, gaps),
            Liveness::Foreign => {
                let account = self.shape.origin(self.id).account;
                let account = account.as_ref().map_or("", |account| account.as_str());
                format!("it is in another account, {account}")
            }
            Liveness::Unread(need) => {
                gaps.unread.insert(need);
                NOT_ASKED.to_owned()
            }
            Liveness::Dead | Liveness::Unknown => {
                let mut reads = inventory.reads_for(self.shape, self.id);
                if regions == Regions::All {
                    reads = self.in_other_regions(&reads);
                }
                match unanswered(inventory, &reads, gaps) {
                    Some(reason) => reason,
                    None if liveness == Liveness::Dead => {
                        return self.missing(inventory, reads, gaps);
                    }
                    None => "not every region where it may be could be read".to_owned(),
                }
            }
        };
        Verdict::Unchecked { reason }
    }

    fn in_other_regions(&self, reads: &[Need]) -> Vec<Need> {
        let moved = self.other_regions.iter().flat_map(|region| {
            reads.iter().map(|need| Need {
                region: region.clone(),
                ..need.clone()
            })
        });
        moved.collect()
    }

    fn present(&self, inventory: &Inventory, resource: &Resource, gaps: &mut Gaps) -> Verdict {
        let place = inventory.lookup_without_name(self.shape, self.id);
        let seen = SeenLive {
            lookup: self.lookup_to_remember(inventory, resource, gaps),
            region: place.and_then(|query| query.region),
        };
        let expires = lookup::expires_soon(resource);
        let renewal = expires.and_then(|_| {
            let by_name = inventory.lookups_by_name(self.shape, self.id);
            inventory.renewal(by_name.first()?, resource)
        });
        Verdict::Present {
            expires,
            renewal: renewal.map(|renewal| renewal.id.clone()),
            name: resource.names.first().cloned(),
            unusable: resource.unusable.clone(),
            seen: Box::new(seen),
            settings: resource.settings(),
        }
    }

    fn lookup_to_remember(
        &self,
        inventory: &Inventory,
        resource: &Resource,
        gaps: &mut Gaps,
    ) -> Option<Query> {
        let earlier = self.earlier.and_then(|seen| seen.lookup.clone());
        // Confirming it is not worth a read of its own on every run.
        let still_holds = earlier.as_ref().is_some_and(|query| {
            matches!(
                naming::gives(inventory, query, self.id),
                Ok(true) | Err(Miss::Unread(_))
            )
        });
        if still_holds || !self.wants_lookup {
            return earlier;
        }
        match naming::name(inventory, self.shape, self.id, resource, &mut gaps.unread) {
            Named::Lasting(query) => Some(query),
            // While the old resource and its successor exist side by side, no lookup picks out either.
            Named::ByGeneratedName(_) | Named::Nameless => earlier,
        }
    }

    fn missing(&self, inventory: &Inventory, reads: Vec<Need>, gaps: &mut Gaps) -> Verdict {
        if !self.is_ours {
            return Verdict::Missing { successor: None };
        }
        gaps.doubted.extend(reads);
        let named = inventory.lookup_named_in(self.shape, self.id);
        let remembered = self.earlier.and_then(|seen| seen.lookup.clone());
        let mut successors = Vec::new();
        for query in named.into_iter().chain(remembered) {
            match inventory.resolve(&query) {
                Ok(answer) => successors.extend(answer.values.into_iter().map(|id| Successor {
                    id,
                    lookup: query.to_string(),
                })),
                Err(Miss::Unread(needs)) => gaps.unread.extend(needs),
                Err(Miss::NoMatch { .. } | Miss::Refused { .. }) => {}
            }
        }
        // If the name and the remembered lookup disagree, choosing one would be a guess.
        successors.dedup_by(|a, b| a.id == b.id);
        let only = successors.pop().filter(|_| successors.is_empty());
        Verdict::Missing {
            successor: only.filter(|successor| successor.id != self.id),
        }
    }
}

const NOT_ASKED: &str = "AWS was not asked";

/// Why these reads do not prove an id missing, if they do not.
fn unanswered(inventory: &Inventory, reads: &[Need], gaps: &mut Gaps) -> Option<String> {
    let mut reason = None;
    for need in reads {
        match inventory.state(need) {
            Read::Done => {}
            Read::Denied(why) => return Some(why.clone()),
            Read::Unread => {
                gaps.unread.insert(need.clone());
                reason = Some(NOT_ASKED.to_owned());
            }
        }
    }
    reason
}
