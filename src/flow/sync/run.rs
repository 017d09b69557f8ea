//! What a run holds while it works, and what it leaves as its result.

use std::collections::BTreeSet;
use std::time::Instant;

use crate::base::arn::Region;
use crate::base::text;
use crate::flow::context::RepoContext;
use crate::flow::memory::Memory;
use crate::impact::Usage;
use crate::plan::Report;
use crate::proposal::outcome::{Outcome, Stage};

/// The result of one environment's run.
#[derive(Default)]
pub struct Synced {
    pub outcome: Outcome,
    /// `None` if the run ended before it had a plan.
    pub report: Option<Report>,
    /// What keeps each id, for `impact`. It comes with the report.
    pub usage: Option<Usage>,
    pub error: Option<anyhow::Error>,
    /// The fingerprint of what the run read and left, to compare with a scan's.
    pub seen: String,
    /// The regions that the run read.
    pub regions: BTreeSet<Region>,
    /// Something may change by itself, so the next run should come soon.
    pub unsettled: bool,
}

impl Synced {
    /// The result of a run that could not start.
    pub(in crate::flow) fn failed(error: anyhow::Error) -> Self {
        let mut outcome = Outcome {
            error: Some(format!("{error:#}")),
            ..Outcome::default()
        };
        outcome.conclude(None);
        Self {
            outcome,
            error: Some(error),
            ..Self::default()
        }
    }
}

/// The state of one run, which lasts through its rounds.
pub(super) struct Run<'a> {
    pub repo: &'a RepoContext<'a>,
    pub memory: &'a mut Memory,
    pub synced: Synced,
    pub stage_started: Instant,
    /// Only the first round has it. A later one starts because what was read is out of date.
    pub requested: Option<Instant>,
    /// No answer from AWS may have been read before this.
    pub answers_from: Instant,
}

impl<'a> Run<'a> {
    pub fn new(repo: &'a RepoContext<'a>, memory: &'a mut Memory) -> Self {
        Self {
            repo,
            memory,
            synced: Synced::default(),
            stage_started: Instant::now(),
            requested: repo.requested,
            answers_from: Instant::now(),
        }
    }

    /// Records an error. Only the first one of a run is kept.
    pub fn fail(&mut self, error: anyhow::Error) {
        if self.synced.error.is_none() {
            self.synced.outcome.error =
                Some(text::truncate(&format!("{error:#}"), 4000).into_owned());
            self.synced.error = Some(error);
        }
    }

    /// Adds the time since the last stage ended to the stage `name`.
    pub fn end_stage(&mut self, name: &str) {
        let started = std::mem::replace(&mut self.stage_started, Instant::now());
        let milliseconds = u64::try_from(started.elapsed().as_millis()).unwrap_or(u64::MAX);
        let stages = &mut self.synced.outcome.stages;
        match stages.iter_mut().find(|stage| stage.name == name) {
            Some(stage) => stage.milliseconds += milliseconds,
            None => stages.push(Stage {
                name: name.to_owned(),
                milliseconds,
            }),
        }
    }
}
