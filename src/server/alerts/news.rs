//! Decides which receivers have to hear of a run.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::message::{Event, Facts};
use crate::base::names::{EnvironmentName, RepoId};
use crate::base::repo_path::RepoPath;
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
    /// The files that hold them.
    #[serde(default)]
    files: BTreeSet<RepoPath>,
}

/// An environment after a run, as far as alerts care.
pub struct Condition {
    receivers: Vec<Notify>,
    repository: RepoId,
    environment: EnvironmentName,
    /// `None` if it is too early to tell.
    is_failing: Option<bool>,
    /// `None` if the run ended before it had read the ids.
    ids: Option<IdStates>,
    facts: Facts,
}

struct IdStates {
    dead: BTreeSet<String>,
    files_with_dead: BTreeSet<RepoPath>,
    /// Those that stand in a file and that AWS has not confirmed, unless someone has silenced them.
    doubtful: BTreeSet<String>,
    /// Each with the reason after its path.
    unsearched_files: Vec<String>,
}

impl IdStates {
    fn of(report: &Report) -> Self {
        let dead = || report.ids.iter().filter(|row| row.state == IdState::Dead);
        let doubtful = report
            .ids
            .iter()
            .filter(|row| row.state != IdState::Live && !row.is_ignored);
        let coverage = report.coverage.iter();
        Self {
            dead: dead().map(|row| row.id.clone()).collect(),
            files_with_dead: dead().map(|row| row.file.clone()).collect(),
            doubtful: doubtful.map(|row| row.id.clone()).collect(),
            unsearched_files: coverage
                .flat_map(|coverage| coverage.unsearched_files.clone())
                .collect(),
        }
    }

    /// What is dead now. An id that was dead stays so until a run has seen otherwise, so that a read which
    /// fails is never taken for a recovery.
    fn dead_after(&self, earlier: Option<&Told>) -> Told {
        let mut now = Told {
            trouble: Trouble::Dead,
            ids: self.dead.clone(),
            files: self.files_with_dead.clone(),
        };
        let Some(earlier) = earlier else { return now };
        let is_unsearched = |file: &RepoPath| {
            let start = format!("{file}: ");
            self.unsearched_files
                .iter()
                .any(|gap| gap.starts_with(&start))
        };
        let is_blind = earlier.files.iter().any(is_unsearched);
        let unconfirmed = earlier
            .ids
            .iter()
            .filter(|id| is_blind || self.doubtful.contains(*id));
        now.ids.extend(unconfirmed.cloned());
        if now.ids != self.dead {
            now.files.extend(earlier.files.iter().cloned());
        }
        now
    }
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
        Some(Self {
            receivers,
            repository: repository.id,
            environment: environment.clone(),
            is_failing: Some(outcome.is_failure()),
            ids: report.map(IdStates::of),
            facts: Facts::of(engine, repository, environment, outcome, report),
        })
    }

    /// Leaves the run's error out of account, since the next attempt may not have it.
    pub fn ignoring_failure(self) -> Self {
        Self {
            is_failing: None,
            ..self
        }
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

    /// The troubles that hold now, worst first. What the run could not tell stays as the receiver was told.
    fn troubles(&self, told: &[Told]) -> Vec<Told> {
        let earlier = |trouble| told.iter().find(|told| told.trouble == trouble);
        let dead = match &self.ids {
            Some(ids) => Some(ids.dead_after(earlier(Trouble::Dead))),
            None => earlier(Trouble::Dead).cloned(),
        };
        let is_failing = self
            .is_failing
            .unwrap_or(earlier(Trouble::Failed).is_some());
        let failed = is_failing.then(|| Told {
            trouble: Trouble::Failed,
            ids: BTreeSet::new(),
            files: BTreeSet::new(),
        });
        dead.filter(|dead| !dead.ids.is_empty())
            .into_iter()
            .chain(failed)
            .collect()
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
