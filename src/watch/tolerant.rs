//! A source that never fails, and that does not repeat a read which was denied lately.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::hints::Denial;
use crate::base::text;
use crate::lookup::{Inventory, Need, Read, Reread, Source};

/// How long a denied read is not made again. Each denial is an entry in the account's audit log.
const DENIAL_LASTS: SignedDuration = SignedDuration::from_hours(6);
/// In another account or region a transient failure is reported as a denial too, so it is retried sooner.
const DENIAL_ELSEWHERE_LASTS: SignedDuration = SignedDuration::from_hours(1);

/// After this many failures AWS is not asked again. One alone may be the trouble of a single service.
const MAX_FAILURES: usize = 2;
const MAX_REASON_BYTES: usize = 500;

pub(super) struct Tolerant<'a> {
    source: &'a mut dyn Source,
    denials: &'a mut Vec<Denial>,
    now: Timestamp,
    failures: Vec<String>,
}

impl<'a> Tolerant<'a> {
    pub fn new(source: &'a mut dyn Source, denials: &'a mut Vec<Denial>, now: Timestamp) -> Self {
        Self {
            source,
            denials,
            now,
            failures: Vec::new(),
        }
    }

    fn has_given_up(&self) -> bool {
        self.failures.len() >= MAX_FAILURES
    }

    fn note_failure(&mut self, error: &anyhow::Error) {
        let reason = format!("{error:#}");
        self.failures
            .push(text::truncate(&reason, MAX_REASON_BYTES).into_owned());
    }

    /// Gives the latest failure as the reason for each of these reads.
    fn fail<'n>(&self, needs: impl IntoIterator<Item = &'n Need>, inventory: &mut Inventory) {
        let reason = self
            .failures
            .last()
            .map_or("AWS did not answer", String::as_str);
        for need in needs {
            inventory.deny(need, reason);
        }
    }
}

fn unread(needs: &BTreeSet<Need>, inventory: &Inventory) -> BTreeSet<Need> {
    let is_unread = |need: &&Need| *inventory.state(need) == Read::Unread;
    needs.iter().filter(is_unread).cloned().collect()
}

impl Source for Tolerant<'_> {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        let needs = unread(needs, inventory);
        for denial in self.denials.iter() {
            if needs.contains(&denial.need) {
                inventory.deny(&denial.need, &denial.reason);
            }
        }
        let needs = unread(&needs, inventory);
        if !self.has_given_up()
            && let Err(error) = self.source.read(&needs, inventory)
        {
            self.note_failure(&error);
        }
        for need in &needs {
            if let Read::Denied(reason) = inventory.state(need) {
                let is_at_home = need.account.is_none() && need.region == inventory.region;
                let lasts = if is_at_home {
                    DENIAL_LASTS
                } else {
                    DENIAL_ELSEWHERE_LASTS
                };
                self.denials.push(Denial {
                    need: need.clone(),
                    reason: reason.clone(),
                    until: self.now + lasts,
                });
            }
        }
        self.fail(&unread(&needs, inventory), inventory);
        Ok(())
    }

    /// A second read that fails confirms nothing, so the first one stops counting too.
    fn read_again(
        &mut self,
        needs: &BTreeSet<Need>,
        inventory: &mut Inventory,
    ) -> anyhow::Result<Reread> {
        if !self.has_given_up() {
            match self.source.read_again(needs, inventory) {
                Ok(reread) => return Ok(reread),
                Err(error) => self.note_failure(&error),
            }
        }
        self.fail(needs, inventory);
        Ok(Reread::Differs)
    }
}
