//! The queue's vocabulary.

use std::time::Duration;

use crate::base::names::{BranchName, EnvironmentName, RepoId};

/// One row of the queue. However often it is requested, one run at a time serves it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Job {
    pub repository: RepoId,
    pub kind: Kind,
    pub subject: String,
}

impl Job {
    pub const DISCOVER: Self = Self {
        repository: RepoId(0),
        kind: Kind::Discover,
        subject: String::new(),
    };

    pub fn scan(repository: RepoId) -> Self {
        Self {
            repository,
            kind: Kind::Scan,
            subject: String::new(),
        }
    }

    pub fn sync(repository: RepoId, environment: &EnvironmentName) -> Self {
        Self {
            repository,
            kind: Kind::Sync,
            subject: environment.to_string(),
        }
    }

    pub fn tidy(repository: RepoId, branch: &BranchName) -> Self {
        Self {
            repository,
            kind: Kind::Tidy,
            subject: branch.to_string(),
        }
    }

    pub fn check(repository: RepoId, target: impl ToString) -> Self {
        Self {
            repository,
            kind: Kind::Check,
            subject: target.to_string(),
        }
    }

    pub fn because(self, reason: Reason) -> Request {
        Request {
            job: self,
            reason,
            force: false,
        }
    }
}

/// An enum that the database holds as words.
macro_rules! words {
    ($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
        }

        impl $name {
            pub fn word(self) -> &'static str {
                match self {
                    $(Self::$variant => $word,)*
                }
            }
        }

        impl std::str::FromStr for $name {
            type Err = String;

            fn from_str(word: &str) -> Result<Self, String> {
                match word {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(format!("the database holds the unknown word `{word}`")),
                }
            }
        }
    };
}

words!(Kind {
    /// List the installations and their repositories.
    Discover = "discover",
    /// See which of a repository's environments have changed.
    Scan = "scan",
    Sync = "sync",
    /// Check a person's pull request.
    Check = "check",
    /// Clear away the branch of an environment that is gone.
    Tidy = "tidy",
});

impl Kind {
    /// Whether it comes round again by itself.
    pub fn recurs(self) -> bool {
        matches!(self, Self::Discover | Self::Scan | Self::Sync)
    }
}

words!(
    /// What made a job due.
    Reason {
        Startup = "startup",
        Refresh = "refresh",
        Retry = "retry",
        Installation = "installation",
        Push = "push",
        PullRequest = "pullRequest",
        Dispatch = "dispatch",
        Aws = "aws",
    }
);

impl Reason {
    /// Whether it is the server's own idea, so that nobody is waiting for it.
    pub fn is_routine(self) -> bool {
        matches!(self, Self::Startup | Self::Refresh | Self::Retry)
    }

    /// How far it jumps the queue. The jump is limited, so that a refresh cannot starve.
    pub(super) fn lead_time(self) -> i64 {
        if self.is_routine() { 0 } else { 10 * 60 * 1000 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Request {
    pub job: Job,
    pub reason: Reason,
    pub force: bool,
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
    pub memory: String,
    /// How long it had been due.
    pub waited: Duration,
    pub(super) requested: i64,
    pub(super) lease: String,
}

/// What a run leaves in its row.
pub struct Ending {
    pub next: Next,
    pub seen: String,
    pub memory: String,
}

/// When to run again, unless a request comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    /// Counts as an attempt.
    Retry(Duration),
    Refresh(Duration),
    /// Keeps the row.
    OnRequest,
    /// Deletes the row.
    Never,
}
