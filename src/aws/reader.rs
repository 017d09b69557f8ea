//! Fills an inventory: each kind is listed once, and kinds are read side by side.

use std::cell::Cell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use anyhow::anyhow;
use aws_credential_types::Credentials;
use futures::future::join_all;
use tokio::runtime::Handle;

use super::access::{Access, FurtherAccounts};
use super::caller::Caller;
use super::failure::{Class, Failure};
use super::identity::Aws;
use super::parts::{FailedCall, PartReader};
use super::shared::Freshness;
use crate::base::arn::{AccountId, Region};
use crate::lookup::{Inventory, Need, Part, Read, Reread, Source};

/// Time for a resource that was just created to show up, from the end of one read to the start of the next.
const SETTLE: Duration = Duration::from_millis(200);
/// Each region costs calls, and a template may name any number of them.
const MAX_REGIONS: usize = 20;

/// One run's view of AWS. It blocks, so it belongs outside the runtime's own threads.
pub struct Reader<'a> {
    aws: &'a Aws,
    own: Access,
    further: FurtherAccounts,
    runtime: Handle,
    /// Fetched at an account's first read, so that a run without lookups makes no call. They are needed
    /// for a shared answer too, which proves that this repository may assume the role.
    credentials: BTreeMap<AccountId, Credentials>,
    deadline: Option<Instant>,
    /// No answer may come from a read that began earlier.
    not_before: Instant,
    /// For each listing, by the need for its list.
    freshness: BTreeMap<Need, Freshness>,
}

/// The parts to read, under the need for the list of their account, region and kind.
type Wanted = BTreeMap<Need, BTreeSet<Part>>;

impl<'a> Reader<'a> {
    pub fn new(aws: &'a Aws, access: Access, runtime: Handle) -> Self {
        Self {
            aws,
            own: access,
            further: BTreeMap::new(),
            runtime,
            credentials: BTreeMap::new(),
            deadline: None,
            not_before: Instant::now(),
            freshness: BTreeMap::new(),
        }
    }

    pub fn with_accounts(self, further: FurtherAccounts) -> Self {
        Self { further, ..self }
    }

    /// Reads the environment's own account, and then the further ones. Trouble with one of those
    /// fails only the lookups that need it.
    async fn fill(&mut self, wanted: Wanted, inventory: &mut Inventory) -> anyhow::Result<()> {
        let mut by_account: BTreeMap<Option<AccountId>, Wanted> = BTreeMap::new();
        for (list, parts) in self.within_region_limit(wanted, inventory) {
            self.require(&list, self.not_before);
            by_account
                .entry(list.account.clone())
                .or_default()
                .insert(list, parts);
        }
        for (account, wanted) in by_account {
            let Some(account) = account else {
                self.read_account(&self.own.clone(), &wanted, inventory)
                    .await?;
                continue;
            };
            let outcome = match self.further.get(&account).cloned() {
                Some(Ok(identity)) => {
                    let access = Access {
                        account: account.clone(),
                        region: self.own.region.clone(),
                        identity,
                    };
                    let read = self.read_account(&access, &wanted, inventory).await;
                    read.map_err(|error| format!("{error:#}"))
                }
                Some(Err(refusal)) => Err(refusal),
                None => Err("it is not under `accounts` in .arnsync.yaml".to_owned()),
            };
            if let Err(reason) = outcome {
                let reason = format!("cannot read account {account}: {reason}");
                for (list, parts) in &wanted {
                    deny_unread(inventory, list, parts, &reason);
                }
            }
        }
        Ok(())
    }

    /// From now on, the listing takes no answer from a read that began before `time`.
    fn require(&mut self, list: &Need, time: Instant) {
        let freshness = self.freshness.entry(list.clone()).or_insert(Freshness {
            not_before: time,
            answered: Cell::new(None),
        });
        freshness.not_before = freshness.not_before.max(time);
    }

    /// Denies the reads that would go to one region too many, and gives the rest.
    fn within_region_limit(&self, mut wanted: Wanted, inventory: &mut Inventory) -> Wanted {
        let mut regions: BTreeSet<Region> = inventory
            .listings()
            .map(|(region, ..)| region.clone())
            .collect();
        wanted.retain(|list, parts| {
            let is_known = list.region == self.own.region || regions.contains(&list.region);
            if is_known || regions.len() < MAX_REGIONS {
                regions.insert(list.region.clone());
                return true;
            }
            let reason = format!("an environment may use at most {MAX_REGIONS} regions");
            deny_unread(inventory, list, parts, &reason);
            false
        });
        wanted
    }

    /// Reads one account, and starts again once if its credentials turn out to have expired.
    async fn read_account(
        &mut self,
        access: &Access,
        wanted: &Wanted,
        inventory: &mut Inventory,
    ) -> anyhow::Result<()> {
        let mut rejected = None;
        loop {
            let credentials = match self.credentials.remove(&access.account) {
                Some(held) => held,
                None => {
                    let fetch = self.aws.credentials(access, rejected.as_ref());
                    let fetched = before(self.deadline, fetch).await;
                    fetched.ok_or_else(|| anyhow!("AWS gave no credentials in time"))??
                }
            };
            match self
                .read_listings(access, &credentials, wanted, inventory)
                .await
            {
                Err(call) if call.failure.class == Class::Expired && rejected.is_none() => {
                    rejected = Some(credentials);
                }
                Err(FailedCall { action, failure }) => {
                    return Err(anyhow!("AWS did not answer {action}: {failure}"));
                }
                Ok(()) => {
                    self.credentials.insert(access.account.clone(), credentials);
                    return Ok(());
                }
            }
        }
    }

    /// Keeps every listing that was read whole, even if AWS did not answer for another.
    async fn read_listings(
        &self,
        access: &Access,
        credentials: &Credentials,
        wanted: &Wanted,
        inventory: &mut Inventory,
    ) -> Result<(), FailedCall> {
        let clients = self.aws.clients(&access.region).await;
        let reads = wanted.iter().map(|(list, parts)| {
            let mut listing = inventory.listing_for(list).cloned().unwrap_or_default();
            let reader = PartReader {
                caller: Caller {
                    clients: &clients,
                    access,
                    region: &list.region,
                    credentials: credentials.clone(),
                },
                kind: list.kind,
                is_home: list.account.is_none() && list.region == access.region,
                freshness: &self.freshness[list],
            };
            async move {
                let read = before(self.deadline, reader.read(parts, &mut listing)).await;
                let too_late = || FailedCall {
                    action: format!("for `{}`", list.kind.name()),
                    failure: Failure::malformed("did not come in time"),
                };
                read.ok_or_else(too_late)?.map(|()| listing)
            }
        });
        let listings = join_all(reads).await;
        let mut outcome = Ok(());
        for (list, listing) in wanted.keys().zip(listings) {
            match listing {
                Ok(listing) => *inventory.listing_for_mut(list) = listing,
                Err(call) => outcome = outcome.and(Err(call)),
            }
        }
        outcome
    }
}

/// The work's result, unless the deadline comes first.
async fn before<T>(deadline: Option<Instant>, work: impl Future<Output = T>) -> Option<T> {
    match deadline {
        Some(deadline) => tokio::time::timeout_at(deadline.into(), work).await.ok(),
        None => Some(work.await),
    }
}

fn deny_unread(inventory: &mut Inventory, list: &Need, parts: &BTreeSet<Part>, reason: &str) {
    for part in parts {
        let need = list.beside(list.kind, part.clone());
        if *inventory.state(&need) == Read::Unread {
            inventory.deny(&need, reason);
        }
    }
}

impl Source for Reader<'_> {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        let mut wanted = Wanted::new();
        for need in needs {
            if *inventory.state(need) == Read::Unread {
                let list = need.beside(need.kind, Part::List);
                wanted.entry(list).or_default().insert(need.part.clone());
            }
        }
        if wanted.is_empty() {
            return Ok(());
        }
        self.runtime.clone().block_on(self.fill(wanted, inventory))
    }

    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<Reread> {
        let mut wanted = Wanted::new();
        let mut before = Vec::new();
        for need in needs {
            let list = need.beside(need.kind, Part::List);
            if !wanted.contains_key(&list) {
                let listing = std::mem::take(inventory.listing_for_mut(&list));
                wanted.insert(list.clone(), listing.parts().collect());
                before.push((list, listing));
            }
        }
        let now = Instant::now();
        let mut settled = now;
        for list in wanted.keys() {
            let answered = self
                .freshness
                .get(list)
                .and_then(|known| known.answered.get());
            let earliest = answered.unwrap_or(now) + SETTLE;
            self.require(list, earliest);
            settled = settled.max(earliest);
        }
        std::thread::sleep(settled - now);
        self.runtime
            .clone()
            .block_on(self.fill(wanted, inventory))?;
        let is_same = before
            .iter()
            .all(|(list, listing)| inventory.listing_for(list) == Some(listing));
        Ok(if is_same {
            Reread::Same
        } else {
            Reread::Differs
        })
    }

    fn set_deadline(&mut self, deadline: Option<Instant>) {
        self.deadline = deadline;
    }

    fn accept_from(&mut self, time: Instant) {
        self.not_before = time;
    }
}
