//! Compares a repository with AWS, and does what is missing. The server and `arnsync sync` both come here.
//! Everything blocks, and everything may be cut off and run again.

mod act;
mod answers;
mod auto_merge;
mod checks;
mod inventory_file;
pub mod local;
mod memory;
mod observe;
mod offer;
mod propose;
mod publish;
mod review;
mod scan;
mod snapshot;
mod sync;
mod tidy;

use crate::base::failure::{Raced, Unreachable};
use crate::base::names::RepoId;
use crate::config::Environment;
use crate::git::{Cache, Caches, Remote};
use crate::github::{Repository, Verdict};
use crate::lookup::Source;
pub use answers::{Answers, RoleUse};
pub use memory::{Force, Memory};
pub use review::{Reviewed, Rewrite, Target, review};
pub use scan::{Scan, scan, unchecked_pulls};
pub use snapshot::Configs;
pub use sync::{Synced, rehearse, sync};
pub use tidy::tidy;

/// How often a run starts again at once, because someone else or its own last step changed what it had read.
const ROUNDS: usize = 4;

/// Gives an environment its view of AWS, or says why it may have none.
pub trait Sources {
    fn open(&self, environment: &Environment) -> anyhow::Result<Box<dyn Source + Send + '_>>;
}

/// One repository, and the means to work on it.
pub struct RepoContext<'a> {
    pub id: RepoId,
    pub github: Repository<'a>,
    pub caches: &'a Caches,
    pub configs: &'a Configs,
    pub aws: &'a dyn Sources,
    /// Only an App has check runs of its own.
    pub writes_checks: bool,
    /// The server's address, for links.
    pub public_url: Option<&'a str>,
}

impl RepoContext<'_> {
    /// Runs `work` on the git cache, and again if it lost a race.
    fn with_cache<T>(
        &self,
        mut work: impl FnMut(&Cache) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let remote = Remote {
            url: self.github.git_url(),
            token: &|| self.github.token(),
        };
        let mut rounds = 1;
        loop {
            match self.caches.with(self.id, &remote, &mut work) {
                Err(error) if error.is::<Raced>() && rounds < ROUNDS => {
                    tracing::debug!(reason = format!("{error:#}"), "starting again");
                    rounds += 1;
                }
                Err(error) if error.is::<Unreachable>() => {
                    self.github.judge_token(Verdict::Refused);
                    return Err(error);
                }
                result => return result,
            }
        }
    }
}
