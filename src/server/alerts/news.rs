//! Decides which receivers have to hear of a run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::message::{Event, Facts};
use crate::base::names::{EnvironmentName, RepoId};
use crate::plan::Report;
use crate::proposal::outcome::Outcome;
use crate::server::engine::Engine;
use crate::server::settings::{Notify, Trouble};
use crate::store::{Batch, StoredRepository};
use crate::watch::IdState;

/// The trouble that one receiver was last told about.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Told {
    trouble: Trouble,
    /// The dead ids. One more is news, and one fewer is not.
    ids: BTreeSet<String>,
}

/// An environment after a run, as far as alerts care.
pub struct Condition {
    receivers: Vec<Notify>,
    repository: RepoId,
    environment: EnvironmentName,
    is_failing: bool,
    /// `None` if the run ended before it had read the ids.
    ids: Option<IdStates>,
    facts: Facts,
}

struct IdStates {
    dead: BTreeSet<String>,
    unchecked: BTreeSet<String>,
}

impl Condition {
    /// Gives `None` if no receiver covers the environment.
    pub fn of(
        engine: &Engine,
        repository: &StoredRepository,
        environment: &EnvironmentName,
        outcome: &Outcome,
        report: Option<&Report>,
    ) -> Option<Self> {
        let receivers = engine.settings.notify.iter();
        let receivers = receivers.filter(|entry| entry.covers(&repository.name, environment));
        let receivers: Vec<Notify> = receivers.cloned().collect();
        if receivers.is_empty() {
            return None;
        }
        let in_state = |report: &Report, state: IdState| {
            let rows = report.ids.iter().filter(|row| row.state == state);
            rows.map(|row| row.id.clone()).collect()
        };
        Some(Self {
            receivers,
            repository: repository.id,
            environment: environment.clone(),
            is_failing: outcome.is_failure(),
            ids: report.map(|report| IdStates {
                dead: in_state(report, IdState::Dead),
                unchecked: in_state(report, IdState::Unchecked),
            }),
            facts: Facts::of(engine, repository, environment, outcome, report),
        })
    }

    /// Queues an alert for each receiver that does not know of this condition yet.
    pub async fn queue_alerts(&self, batch: &mut Batch) -> anyhow::Result<()> {
        let before: BTreeMap<String, Vec<Told>> =
            batch.alerted(self.repository, &self.environment).await?;
        let mut after = BTreeMap::new();
        for receiver in &self.receivers {
            let told = before.get(&receiver.name).map_or(&[][..], Vec::as_slice);
            let mut troubles = self.troubles(told);
            troubles.retain(|now| receiver.wants(now.trouble));
            if let Some(event) = news(told, &troubles) {
                let body = self.facts.body(event, receiver.format);
                batch
                    .queue_alert(&receiver.name, self.repository, &self.environment, &body)
                    .await?;
            }
            if !troubles.is_empty() {
                after.insert(receiver.name.clone(), troubles);
            }
        }
        if after != before {
            batch
                .put_alerted(self.repository, &self.environment, &after)
                .await?;
        }
        Ok(())
    }

    /// The troubles that hold now, worst first. An id that was dead counts as dead until a run has seen
    /// otherwise, so a read that fails is never taken for a recovery.
    fn troubles(&self, told: &[Told]) -> Vec<Told> {
        let earlier = told.iter().flat_map(|told| &told.ids);
        let dead: BTreeSet<String> = match &self.ids {
            Some(ids) => {
                let unconfirmed = earlier.filter(|id| ids.unchecked.contains(*id));
                ids.dead.iter().chain(unconfirmed).cloned().collect()
            }
            None => earlier.cloned().collect(),
        };
        let dead = (!dead.is_empty()).then_some(Told {
            trouble: Trouble::Dead,
            ids: dead,
        });
        let failed = self.is_failing.then(|| Told {
            trouble: Trouble::Failed,
            ids: BTreeSet::new(),
        });
        dead.into_iter().chain(failed).collect()
    }
}

/// The worst trouble that a receiver has not been told about, or else the end of all that it has.
fn news(told: &[Told], troubles: &[Told]) -> Option<Event> {
    let is_known = |now: &Told| {
        let covers = |old: &Told| old.trouble == now.trouble && old.ids.is_superset(&now.ids);
        told.iter().any(covers)
    };
    match troubles.iter().find(|now| !is_known(now)) {
        Some(new) => Some(Event::from(new.trouble)),
        None => (troubles.is_empty() && !told.is_empty()).then_some(Event::Recovered),
    }
}
