//! The jobs in the queue, why they are due, and what a worker holds while it runs one.

use std::time::{Duration, Instant};

use strum::{EnumString, IntoStaticStr, VariantNames};

use crate::base::check_target::CheckTarget;
use crate::base::names::{BranchName, EnvironmentName, RepoId};

/// One row of the queue. However often it is requested, one run at a time serves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub repository: RepoId,
    pub task: Task,
}

/// What a job does in its repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    /// List the App's installations and their repositories. It belongs to no repository.
    Discover,
    /// Find out which environments have changed.
    Scan,
    /// Bring one environment's pull request in line with git and AWS.
    Sync(EnvironmentName),
    /// Check a person's pull request.
    Check(CheckTarget),
    /// Clear away the branch of an environment that is gone.
    Tidy(BranchName),
    /// Propose a first configuration.
    Onboard,
}

/// A task without its subject, as the database, the log and the metrics name it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumString, IntoStaticStr, VariantNames)]
#[strum(serialize_all = "camelCase")]
pub enum JobKind {
    Discover,
    Scan,
    Sync,
    Check,
    Tidy,
    Onboard,
}

impl Job {
    pub const DISCOVER: Self = Self {
        repository: RepoId(0),
        task: Task::Discover,
    };

    pub fn scan(repository: RepoId) -> Self {
        let task = Task::Scan;
        Self { repository, task }
    }

    pub fn sync(repository: RepoId, environment: &EnvironmentName) -> Self {
        let task = Task::Sync(environment.clone());
        Self { repository, task }
    }

    pub fn check(repository: RepoId, target: CheckTarget) -> Self {
        let task = Task::Check(target);
        Self { repository, task }
    }

    pub fn tidy(repository: RepoId, branch: &BranchName) -> Self {
        let task = Task::Tidy(branch.clone());
        Self { repository, task }
    }

    pub fn onboard(repository: RepoId) -> Self {
        let task = Task::Onboard;
        Self { repository, task }
    }

    /// Makes a request for this job.
    pub fn because(self, reason: Reason) -> Request {
        Request {
            job: self,
            reason,
            force: false,
        }
    }

    /// The value of the `kind` column.
    pub fn kind(&self) -> JobKind {
        match self.task {
            Task::Discover => JobKind::Discover,
            Task::Scan => JobKind::Scan,
            Task::Sync(_) => JobKind::Sync,
            Task::Check(_) => JobKind::Check,
            Task::Tidy(_) => JobKind::Tidy,
            Task::Onboard => JobKind::Onboard,
        }
    }

    /// The value of the `subject` column.
    pub fn subject(&self) -> String {
        match &self.task {
            Task::Discover | Task::Scan | Task::Onboard => String::new(),
            Task::Sync(environment) => environment.to_string(),
            Task::Check(target) => target.to_string(),
            Task::Tidy(branch) => branch.to_string(),
        }
    }

    /// Reads a job from its columns. Gives `None` for a row that this release would not write.
    pub(super) fn from_columns(repository: RepoId, kind: &str, subject: &str) -> Option<Self> {
        let task = match kind.parse().ok()? {
            JobKind::Discover => Task::Discover,
            JobKind::Scan => Task::Scan,
            JobKind::Onboard => Task::Onboard,
            JobKind::Sync => Task::Sync(subject.parse().ok()?),
            JobKind::Check => Task::Check(subject.parse().ok()?),
            JobKind::Tidy => Task::Tidy(subject.parse().ok()?),
        };
        // Later statements find the row by `subject()`, so that must give the same text.
        Some(Self { repository, task }).filter(|job| job.subject() == subject)
    }
}

impl JobKind {
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// Whether jobs of this kind schedule their own next run.
    pub fn recurs(self) -> bool {
        matches!(
            self,
            Self::Discover | Self::Scan | Self::Sync | Self::Onboard
        )
    }
}

/// What made a job due.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, EnumString, IntoStaticStr)]
#[strum(serialize_all = "camelCase")]
pub enum Reason {
    Startup,
    Refresh,
    Retry,
    Installation,
    Push,
    PullRequest,
    Dispatch,
    Aws,
}

impl Reason {
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// Whether the server scheduled the job itself, so that nobody is waiting for it.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Startup | Self::Refresh | Self::Retry)
    }

    /// How many milliseconds before its due time a job stands in line. The lead is limited, so that
    /// a refresh cannot starve.
    pub(super) fn lead_time(self) -> i64 {
        if self.is_routine() { 0 } else { 10 * 60 * 1000 }
    }
}

/// A demand that a job should run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub job: Job,
    pub reason: Reason,
    /// A forced sync may discard commits, a forced check is written again, a forced tidy knows
    /// that its branch was an environment's, and a forced onboarding needs no `onboard` in the grant.
    pub force: bool,
}

impl Request {
    pub fn forced(self) -> Self {
        Self {
            force: true,
            ..self
        }
    }
}

/// Whether a worker still had its job when it wrote to the job's row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub enum Lease {
    Held,
    /// It ran out and another worker took the job, or the job was deleted.
    Lost,
}

/// A job that this process holds the lease of.
#[derive(Clone, Debug)]
pub struct Claim {
    pub job: Job,
    pub reason: Reason,
    pub force: bool,
    /// Earlier runs in a row that called for another soon.
    pub attempts: u32,
    /// The run before it never ended.
    pub interrupted: bool,
    /// What the last run left for this one, as JSON.
    pub memory: String,
    /// How long it had been due.
    pub waited: Duration,
    /// A time at which every request that it serves had been made, and the run before it had ended.
    /// What any run reads after this time is fresh enough for this one.
    pub waiting_since: Instant,
    pub(super) due_at: i64,
    pub(super) requested: i64,
    pub(super) lease: String,
}

/// What a run leaves in its row.
pub struct Completion {
    pub next: NextRun,
    /// A fingerprint of what the run read. A scan requests the job again when that changes.
    pub seen: String,
    /// What the next run should know, as JSON.
    pub memory: String,
}

/// When to run again, unless a request comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NextRun {
    /// After a pause, as a further attempt.
    Retry(Duration),
    /// With all other jobs that have this period, and at most one period from now. The attempts are
    /// counted anew.
    Refresh(Duration),
    /// Only on request. The row stays.
    OnRequest,
    /// The job is done with, and its row is deleted.
    Never,
}
