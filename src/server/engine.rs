//! What the routes and the workers share, and how it becomes a flow's view of one repository.

use anyhow::Context;
use tokio::runtime::Handle;
use tokio::sync::Notify;

use super::granted::GrantedAws;
use super::health::WorkerHealth;
use super::metrics::Metrics;
use super::settings::{Secrets, ServerSettings};
use crate::aws::Aws;
use crate::base::names::BranchName;
use crate::flow::{CheckNames, Configs, PublicChecks, RepoContext};
use crate::git::Caches;
use crate::github::{App, Credential, Installed, Repository};
use crate::store::{Claim, Lease, Store, StoredRepository};

/// The server's settings, clients and caches. There is one in a process.
pub struct Engine {
    pub settings: ServerSettings,
    pub store: Store,
    pub app: App,
    pub metrics: Metrics,
    pub health: WorkerHealth,
    /// Tells the worker loop that a job has become due.
    pub wake: Notify,
    pub caches: Caches,
    pub configs: Configs,
    pub check_names: CheckNames,
    /// Lets a run, which blocks its own thread, call asynchronous code.
    pub runtime: Handle,
    aws: Aws,
}

impl Engine {
    pub fn new(settings: ServerSettings, secrets: &Secrets, store: Store) -> anyhow::Result<Self> {
        let runtime = Handle::current();
        Ok(Self {
            app: github_app(&settings, secrets, &runtime)?,
            caches: Caches::new(settings.data_dir.join("repositories")),
            settings,
            store,
            metrics: Metrics::new(),
            health: WorkerHealth::new(),
            wake: Notify::new(),
            aws: Aws::default(),
            configs: Configs::default(),
            check_names: CheckNames::default(),
            runtime,
        })
    }

    /// Runs a flow on the repository. It may write to GitHub only while the claim's lease holds.
    pub fn with_context<T>(
        &self,
        claim: &Claim,
        repository: &StoredRepository,
        flow: impl FnOnce(&RepoContext) -> T,
    ) -> T {
        let may_write = || self.runtime.block_on(self.renew_lease(claim));
        let aws = GrantedAws {
            aws: &self.aws,
            grants: &self.settings.grants,
            repository,
            runtime: &self.runtime,
        };
        flow(&RepoContext {
            id: repository.id,
            requested: Some(claim.waiting_since),
            github: Repository::new(
                &self.app.client,
                repository.name.clone(),
                credential(&self.app, repository),
                &may_write,
            ),
            caches: &self.caches,
            configs: &self.configs,
            check_names: &self.check_names,
            aws: &aws,
            builds: aws.builds(),
            writes_checks: true,
            public_url: self.settings.public_url.as_ref().map(|url| url.0.as_str()),
        })
    }

    /// What the repository's grants let its checks tell about AWS, if it is public.
    pub fn public_checks(&self, repository: &StoredRepository) -> PublicChecks {
        let mut grants = self.settings.grants.of(&repository.name, repository.owner);
        if grants.any(|grant| grant.public_checks) {
            PublicChecks::MayAskAws
        } else {
            PublicChecks::Offline
        }
    }

    /// Extends the claim's lease, and fails if it was lost.
    pub async fn renew_lease(&self, claim: &Claim) -> anyhow::Result<()> {
        match self.store.renew(claim, self.settings.lease.0).await? {
            Lease::Held => Ok(()),
            Lease::Lost => anyhow::bail!("another replica has taken over this run"),
        }
    }

    /// Asks GitHub for the repository's default branch. It blocks.
    pub fn default_branch(&self, repository: &StoredRepository) -> anyhow::Result<BranchName> {
        let name = repository.name.clone();
        let credential = credential(&self.app, repository);
        Repository::new(&self.app.client, name, credential, &|| Ok(())).default_branch()
    }
}

/// The App that the settings name. GitHub is not asked yet.
pub fn github_app(
    settings: &ServerSettings,
    secrets: &Secrets,
    runtime: &Handle,
) -> anyhow::Result<App> {
    let github = &settings.github;
    let client = github.client(runtime.clone())?;
    let (id, key) = github
        .app_id
        .zip(secrets.private_key.as_ref())
        .context("there is no App")?;
    App::new(client, id, key, github.write_interval())
}

/// The App's access to this one repository.
pub fn credential<'a>(app: &'a App, repository: &StoredRepository) -> Credential<'a> {
    Credential::App {
        app,
        installation: repository.installation,
        repository: repository.id,
    }
}

/// Turns what GitHub says about a repository into its row.
pub fn stored_from(found: &Installed) -> StoredRepository {
    let dormant = found
        .archived
        .then(|| "the repository is archived".to_owned());
    StoredRepository {
        id: found.id,
        name: found.name.clone(),
        owner: found.owner_id,
        installation: found.installation,
        dormant,
        problem: None,
    }
}
