//! What AWS answered, and what is still to be asked. This is also the format of an inventory file.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::listing::{Listing, Part, Read};
use crate::base::arn::{AccountId, Region};
use crate::catalog::Kind;
use crate::config::Environment;

type Regions = BTreeMap<Region, BTreeMap<Kind, Listing>>;

/// The answers for one environment.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Inventory {
    pub account: AccountId,
    /// Where lookups without `region=` look. Global kinds are filed under it too.
    pub region: Region,
    /// The further accounts that may be asked, by the names that `account=` takes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub accounts: BTreeMap<String, AccountId>,
    regions: Regions,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    further_accounts: BTreeMap<AccountId, Regions>,
}

/// Something to ask AWS.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Need {
    /// One of the further accounts, or `None` for the environment's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub account: Option<AccountId>,
    pub region: Region,
    pub kind: Kind,
    pub part: Part,
}

impl Need {
    /// Another read in the same account and region.
    pub fn beside(&self, kind: Kind, part: Part) -> Self {
        Self {
            account: self.account.clone(),
            region: self.region.clone(),
            kind,
            part,
        }
    }
}

/// How a second read compares with the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reread {
    Same,
    Differs,
}

/// Where answers come from. It may block.
pub trait Source {
    /// Afterwards every need is either done or denied. An error means that AWS did not answer.
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()>;

    /// Reads again what came without a match, since AWS is eventually consistent.
    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<Reread>;

    /// From now on, reads that have not ended by this time fail as if AWS had not answered.
    fn set_deadline(&mut self, _deadline: Option<Instant>) {}

    /// From now on, an answer may come from any read that began at this time or later, whoever made it.
    /// At first this is the time when the source was opened.
    fn accept_from(&mut self, _time: Instant) {}
}

impl Inventory {
    pub fn new(account: AccountId, region: Region) -> Self {
        Self {
            account,
            region,
            accounts: BTreeMap::new(),
            regions: BTreeMap::new(),
            further_accounts: BTreeMap::new(),
        }
    }

    /// An empty inventory for the environment's accounts and region.
    pub fn of(environment: &Environment) -> Self {
        let accounts = environment.accounts.iter();
        Self {
            accounts: accounts
                .map(|(name, further)| (name.clone(), further.account.clone()))
                .collect(),
            ..Self::new(environment.account.clone(), environment.region.clone())
        }
    }

    /// A read in the environment's own account and region.
    pub fn need(&self, kind: Kind, part: Part) -> Need {
        Need {
            account: None,
            region: self.region.clone(),
            kind,
            part,
        }
    }

    /// A listing of the environment's own account.
    pub fn listing(&self, region: &Region, kind: Kind) -> Option<&Listing> {
        self.regions.get(region)?.get(&kind)
    }

    /// A listing of the environment's own account, which is created if need be.
    pub fn listing_mut(&mut self, region: &Region, kind: Kind) -> &mut Listing {
        let kinds = self.regions.entry(region.clone()).or_default();
        kinds.entry(kind).or_default()
    }

    /// The listing that the read fills.
    pub fn listing_for(&self, need: &Need) -> Option<&Listing> {
        let regions = self.regions_of(need.account.as_ref())?;
        regions.get(&need.region)?.get(&need.kind)
    }

    /// The listing that the read fills, which is created if need be.
    pub fn listing_for_mut(&mut self, need: &Need) -> &mut Listing {
        let Some(account) = &need.account else {
            return self.listing_mut(&need.region, need.kind);
        };
        let regions = self.further_accounts.entry(account.clone()).or_default();
        let kinds = regions.entry(need.region.clone()).or_default();
        kinds.entry(need.kind).or_default()
    }

    /// Every listing, of any account.
    pub fn listings(&self) -> impl Iterator<Item = (&Region, Kind, &Listing)> {
        let accounts = [&self.regions]
            .into_iter()
            .chain(self.further_accounts.values());
        accounts.flatten().flat_map(|(region, kinds)| {
            kinds
                .iter()
                .map(move |(kind, listing)| (region, *kind, listing))
        })
    }

    /// Every read that was made, whatever its answer.
    pub fn reads(&self) -> impl Iterator<Item = Need> {
        let further = self.further_accounts.iter();
        let accounts = further.map(|(account, regions)| (Some(account), regions));
        let mut reads = Vec::new();
        for (account, regions) in accounts.chain([(None, &self.regions)]) {
            for (region, kinds) in regions {
                for (kind, listing) in kinds {
                    reads.extend(listing.parts().map(|part| Need {
                        account: account.cloned(),
                        region: region.clone(),
                        kind: *kind,
                        part,
                    }));
                }
            }
        }
        reads.into_iter()
    }

    /// The listings of one kind in one account, in every region that was read.
    pub(super) fn listings_of(
        &self,
        account: Option<&AccountId>,
        kind: Kind,
    ) -> impl Iterator<Item = (&Region, &Listing)> + use<'_> {
        let regions = self.regions_of(account).into_iter().flatten();
        regions.filter_map(move |(region, kinds)| Some((region, kinds.get(&kind)?)))
    }

    fn regions_of(&self, account: Option<&AccountId>) -> Option<&Regions> {
        match account {
            Some(account) => self.further_accounts.get(account),
            None => Some(&self.regions),
        }
    }

    pub fn state(&self, need: &Need) -> &Read {
        self.listing_for(need)
            .map_or(&Read::Unread, |listing| listing.state(&need.part))
    }

    pub fn deny(&mut self, need: &Need, reason: impl Into<String>) {
        self.listing_for_mut(need)
            .set_state(need.part.clone(), Read::Denied(reason.into()));
    }
}
