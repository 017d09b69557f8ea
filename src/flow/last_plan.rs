//! Saves the checkout and the rendering when neither an environment's inputs nor AWS's answers have changed.
//!
//! A run that has nothing to propose leaves its report in the git cache, with a record of what the report
//! rests on. The next run makes the same reads, and takes the report over if their answers are the same.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use crate::base::arn::Region;
use crate::base::clock;
use crate::config::Environment;
use crate::git::Cache;
use crate::impact::Usage;
use crate::lookup::{Inventory, Need, Read, Source};
use crate::plan::Report;
use crate::process;
use crate::proposal::Digest;
use crate::watch::Hints;

/// How long the reads for watching may take, before a full run is left to deal with them.
const PATIENCE: Duration = Duration::from_secs(10);

/// What a run that had nothing to propose found out.
#[derive(Serialize, Deserialize)]
pub(super) struct Conclusions<R = Report, U = Usage> {
    pub report: R,
    pub usage: U,
    pub regions: BTreeSet<Region>,
}

/// What a run read from AWS.
#[derive(Serialize, Deserialize)]
pub(super) struct Evidence {
    planning: Reads,
    watching: Reads,
}

#[derive(PartialEq, Serialize, Deserialize)]
struct Reads {
    answered: BTreeSet<Need>,
    denied: BTreeSet<Need>,
    answers: Digest,
}

#[derive(Serialize, Deserialize)]
struct Record<F> {
    circumstances: Digest,
    evidence: Evidence,
    conclusions: F,
}

/// The place where one environment's last plan is kept. Losing it only costs a full run.
pub(super) struct LastPlan<'a> {
    path: PathBuf,
    environment: &'a Environment,
    inputs: &'a str,
    /// The day on which the run began. A plan that ends after midnight still rests on that day's holds.
    day: Date,
    /// This executable.
    program: PathBuf,
}

impl<'a> LastPlan<'a> {
    /// `inputs` is the fingerprint of the environment's configuration and files, as they are now.
    pub fn new(cache: &Cache, environment: &'a Environment, inputs: &'a str) -> Self {
        Self {
            path: cache.note_path(&environment.name),
            environment,
            inputs,
            day: clock::today(),
            program: process::own_path().unwrap_or_default(),
        }
    }

    /// Keeps a run's conclusions. `hints` are those that it leaves for the next run.
    pub fn keep(
        &self,
        evidence: Evidence,
        conclusions: Conclusions<&Report, &Usage>,
        hints: &Hints,
    ) {
        let write = || {
            let record = Record {
                circumstances: self.circumstances(hints)?,
                evidence,
                conclusions,
            };
            self.path.parent().map_or(Ok(()), fs::create_dir_all)?;
            anyhow::Ok(fs::write(&self.path, serde_json::to_vec(&record)?)?)
        };
        if let Err(error) = write() {
            tracing::warn!(error = format!("{error:#}"), "cannot keep the plan");
        }
    }

    /// Gives the kept conclusions if a full run would come to the same. It reads AWS to tell.
    pub fn confirm(
        &self,
        hints: &Hints,
        source: &mut dyn Source,
    ) -> anyhow::Result<Option<Conclusions>> {
        let saved = fs::read(&self.path).unwrap_or_default();
        let Ok(record) = serde_json::from_slice::<Record<Conclusions>>(&saved) else {
            return Ok(None);
        };
        let Evidence { planning, watching } = &record.evidence;
        let now = Timestamp::now();
        // Any other denial may have been a passing failure, or has to be tried again by now.
        let still_stands = |need| hints.is_denied(need, now);
        if record.circumstances != self.circumstances(hints)?
            || !planning.denied.is_empty()
            || !watching.denied.iter().all(still_stands)
        {
            return Ok(None);
        }
        let mut inventory = Inventory::of(self.environment);
        source.read(&planning.answered, &mut inventory)?;
        if Reads::of(&inventory) != *planning {
            return Ok(None);
        }
        // As in a full run, a failure to watch is no failure of the run.
        source.set_deadline(Some(Instant::now() + PATIENCE));
        let is_answered = source.read(&watching.answered, &mut inventory).is_ok();
        let fresh = Reads::of(&inventory);
        let is_same = fresh.answered == watching.answered && fresh.answers == watching.answers;
        Ok((is_answered && is_same).then_some(record.conclusions))
    }

    /// Sums up all that a plan depends on, but for AWS. The day decides holds and expiry warnings.
    fn circumstances(&self, hints: &Hints) -> anyhow::Result<Digest> {
        // Two builds can have the same version, so the executable's size and time count too.
        let program = fs::metadata(&self.program)?;
        let build = (
            env!("CARGO_PKG_VERSION"),
            program.len(),
            program.modified()?,
        );
        let all = (build, self.day, self.inputs, hints);
        Ok(Digest::of(&serde_json::to_string(&all)?))
    }
}

impl Evidence {
    /// Takes the inventory as planning left it, and as watching did.
    pub fn new(planning: &Inventory, watching: &Inventory) -> Self {
        Self {
            planning: Reads::of(planning),
            watching: Reads::of(watching),
        }
    }
}

impl Reads {
    fn of(inventory: &Inventory) -> Self {
        let is_answered = |need: &Need| *inventory.state(need) == Read::Done;
        let (answered, denied): (BTreeSet<Need>, _) = inventory.reads().partition(is_answered);
        let listings = answered.iter().flat_map(|need| inventory.listing_for(need));
        let digests: String = listings.map(|listing| listing.digest()).collect();
        Self {
            answers: Digest::of(&digests),
            answered,
            denied,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::check::Reader;
    use crate::config::Config;

    #[test]
    fn a_plan_is_kept_neither_past_midnight_nor_past_an_upgrade() {
        let settings = "region: eu-west-1\nenvironments:\n  dev: { account: \"111111111111\" }\n";
        let config = Config::parse(settings).unwrap();
        let environment = config.environments().next().unwrap();
        let folder = tempfile::tempdir().unwrap();
        let program = folder.path().join("arnsync");
        fs::write(&program, "one build").unwrap();
        let on = |day: &str| LastPlan {
            path: folder.path().join("dev"),
            environment,
            inputs: "inputs",
            day: day.parse().unwrap(),
            program: program.clone(),
        };
        let (unread, hints) = (Inventory::of(environment), Hints::default());
        let conclusions = Conclusions {
            report: &Report::default(),
            usage: &Usage::default(),
            regions: BTreeSet::new(),
        };
        on("2026-12-31").keep(Evidence::new(&unread, &unread), conclusions, &hints);

        let is_kept = |day| {
            on(day)
                .confirm(&hints, &mut Reader::offline(""))
                .unwrap()
                .is_some()
        };
        assert!(is_kept("2026-12-31"));
        assert!(!is_kept("2027-01-01"));
        fs::write(&program, "another build").unwrap();
        assert!(!is_kept("2026-12-31"));
    }
}
