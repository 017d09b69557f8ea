//! Takes due jobs from the queue, and runs them.

mod discover;
mod granted;
mod lease;
mod pool;
mod review;
mod scan;
mod sync;

use std::time::Duration;

use tokio::runtime::Handle;
use tokio::sync::Notify;

use crate::aws::Aws;
use crate::base::failure::{self, Retry, Unreachable};
use crate::base::names::BranchName;
use crate::config::ServerSettings;
use crate::flow::{Configs, Memory, RepoContext};
use crate::git::Caches;
use crate::github::{App, Credential, Repository};
use crate::server::metrics::Metrics;
use crate::store::{Claim, Ending, Job, Kind, Next, Reason, Store, StoredRepository};
pub use discover::stored_from;
pub use granted::Granted;
pub use pool::work;

/// After this many attempts an error is shown on GitHub, and given to whoever waits for the run.
const PERSISTENT: u32 = 3;
/// Discovery, and a run that needs a person, come once in this many refreshes.
const SELDOM: u32 = 12;

/// All that a job needs. The server shares it.
pub struct Engine {
    pub settings: ServerSettings,
    pub store: Store,
    pub app: App,
    pub metrics: Metrics,
    /// Tells the pool that a job has become due.
    pub wake: Notify,
    aws: Aws,
    caches: Caches,
    configs: Configs,
    runtime: Handle,
}

/// How a job's run ended, before it is stored.
struct Done {
    error: Option<anyhow::Error>,
    /// When to run again if there was no error.
    next: Next,
    seen: String,
    memory: Memory,
    news: News,
}

/// What a run has to store beside its own row.
enum News {
    None,
    Discovered(discover::Found),
    Scanned(scan::Scanned),
    Synced(Box<sync::Ran>),
    Reviewed(review::Follow),
}

impl Done {
    fn new(next: Next, news: News) -> Self {
        Self {
            error: None,
            next,
            seen: String::new(),
            memory: Memory::default(),
            news,
        }
    }

    fn failed(error: anyhow::Error) -> Self {
        Self {
            error: Some(error),
            ..Self::new(Next::Never, News::None)
        }
    }
}

impl Engine {
    pub fn new(settings: ServerSettings, store: Store, app: App) -> Self {
        Self {
            caches: Caches::new(settings.data_dir.join("repositories")),
            settings,
            store,
            app,
            metrics: Metrics::new(),
            wake: Notify::new(),
            aws: Aws::default(),
            configs: Configs::default(),
            runtime: Handle::current(),
        }
    }

    /// The repository, or why it may not be touched. Grants are judged afresh, since they may have changed
    /// since it was stored.
    fn repository(&self, claim: &Claim) -> anyhow::Result<Result<StoredRepository, String>> {
        let stored = self
            .runtime
            .block_on(self.store.repository(claim.job.repository))?;
        Ok(
            match stored.filter(|stored| self.settings.grants.cover(&stored.name, stored.owner)) {
                Some(StoredRepository {
                    dormant: Some(reason),
                    ..
                }) => Err(reason),
                stored => stored
                    .ok_or_else(|| "the repository is not installed, or has no grant".to_owned()),
            },
        )
    }

    fn at_site<T>(
        &self,
        claim: &Claim,
        repository: &StoredRepository,
        work: impl FnOnce(&RepoContext) -> T,
    ) -> T {
        let may_write = || self.runtime.block_on(self.confirm_lease(claim));
        let credential = Credential::App {
            app: &self.app,
            installation: repository.installation,
            repository: repository.id,
        };
        let aws = Granted {
            aws: &self.aws,
            grants: &self.settings.grants,
            repository,
            runtime: &self.runtime,
        };
        work(&RepoContext {
            id: repository.id,
            github: Repository::new(
                &self.app.client,
                repository.name.clone(),
                credential,
                &may_write,
            ),
            caches: &self.caches,
            configs: &self.configs,
            aws: &aws,
            writes_checks: true,
            public_url: self.settings.public_url.as_ref().map(|url| url.0.as_str()),
        })
    }

    /// Blocks.
    pub fn default_branch(&self, repository: &StoredRepository) -> anyhow::Result<BranchName> {
        let credential = Credential::App {
            app: &self.app,
            installation: repository.installation,
            repository: repository.id,
        };
        Repository::new(
            &self.app.client,
            repository.name.clone(),
            credential,
            &|| Ok(()),
        )
        .default_branch()
    }

    /// Jittered, so that a fleet spreads out, and never later than `refreshEvery` says.
    fn refresh(&self, periods: u32) -> Next {
        Next::Refresh(
            (self.settings.refresh_every.0 * periods).mul_f64(0.85 + 0.15 * fastrand::f64()),
        )
    }

    fn soon(&self, claim: &Claim) -> Next {
        Next::Retry(failure::backoff(
            self.settings.retry_after.0,
            claim.attempts,
            self.settings.refresh_every.0,
        ))
    }

    fn next(&self, claim: &Claim, done: &Done) -> Next {
        match done.error.as_ref().map(Retry::of) {
            None => done.next,
            Some(Retry::After(wait)) => {
                Next::Retry(wait + Duration::from_millis(fastrand::u64(..500)))
            }
            Some(Retry::Soon) if claim.job.kind.recurs() || claim.attempts < 3 * PERSISTENT => {
                self.soon(claim)
            }
            Some(_) if claim.job.kind == Kind::Sync => self.refresh(SELDOM),
            Some(_) if claim.job.kind.recurs() => self.refresh(1),
            Some(_) => Next::OnRequest,
        }
    }

    /// Keeps nothing if the lease was lost.
    async fn store_done(&self, claim: &Claim, done: &Done) -> anyhow::Result<()> {
        let ending = Ending {
            next: self.next(claim, done),
            seen: done.seen.clone(),
            memory: serde_json::to_string(&done.memory)?,
        };
        let mut batch = self.store.begin_in_turn().await?;
        if !batch.finish(claim, &ending).await? {
            tracing::warn!("the lease was lost, so another run has the last word");
            return Ok(());
        }
        let settled = is_settled(claim, done.error.as_ref());
        match &done.news {
            News::None => {}
            News::Discovered(found) => found.store(&mut batch, claim).await?,
            News::Scanned(scanned) => scanned.store(&mut batch, claim, settled).await?,
            News::Synced(ran) => ran.store(&mut batch, claim, settled).await?,
            News::Reviewed(follow) => follow.store(&mut batch, claim).await?,
        }
        if done
            .error
            .as_ref()
            .is_some_and(|error| error.is::<Unreachable>())
            && claim.job != Job::DISCOVER
            && claim.attempts < PERSISTENT
        {
            batch.request(&Job::DISCOVER.because(Reason::Retry)).await?;
        }
        batch.commit().await
    }
}

/// Whoever waits is not given an error that the next attempt may not have.
fn is_settled(claim: &Claim, error: Option<&anyhow::Error>) -> bool {
    error.is_none_or(|error| match Retry::of(error) {
        Retry::Soon => claim.attempts + 1 >= PERSISTENT,
        retry => retry == Retry::OnRequest,
    })
}

fn memory(claim: &Claim) -> Memory {
    let mut memory: Memory = serde_json::from_str(&claim.memory).unwrap_or_default();
    if claim.interrupted {
        memory.doubt();
    }
    memory
}
