//! Stores what webhooks ask for. Those that arrive together share one transaction, and so one wait for the disk.

use std::sync::Arc;

use anyhow::anyhow;
use tokio::sync::{mpsc, oneshot};

use crate::base::arn::{AccountId, Region};
use crate::base::names::RepoId;
use crate::flow::Target;
use crate::github::Installed;
use crate::github::webhook::{Event, Happening};
use crate::server::worker::{self, Engine};
use crate::store::{Batch, Job, NewDispatch, Reason, Request, StoredRepository};

const MAX_WAITING: usize = 2048;

#[derive(PartialEq)]
pub enum Demand {
    GitHub(Event),
    Aws(AccountId, Region),
}

pub struct Intake(mpsc::Sender<(Demand, oneshot::Sender<Result<(), String>>)>);

impl Intake {
    pub fn start(engine: Arc<Engine>) -> Self {
        let (sender, mut receiver) = mpsc::channel::<(Demand, oneshot::Sender<_>)>(MAX_WAITING);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while receiver.recv_many(&mut waiting, 256).await > 0 {
                let (demands, replies): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
                // Once more for a connection that had died, or a deadlock with another replica.
                let stored = match store(&engine, &demands).await {
                    Ok(()) => Ok(()),
                    Err(_) => store(&engine, &demands)
                        .await
                        .map_err(|error| format!("{error:#}")),
                };
                engine.wake.notify_one();
                replies
                    .into_iter()
                    .for_each(|reply| drop(reply.send(stored.clone())));
            }
        });
        Self(sender)
    }

    /// Returns once it is durable.
    pub async fn store(&self, demand: Demand) -> anyhow::Result<()> {
        let (reply, stored) = oneshot::channel();
        self.0
            .send((demand, reply))
            .await
            .map_err(|_| anyhow!("the server is stopping"))?;
        stored.await?.map_err(anyhow::Error::msg)
    }
}

async fn store(engine: &Engine, demands: &[Demand]) -> anyhow::Result<()> {
    let ids = demands.iter().filter_map(|demand| match demand {
        Demand::GitHub(Event::Repository(installed, _)) => Some(installed.id),
        _ => None,
    });
    let stored = engine.store.repositories_among(&ids.collect()).await?;
    let (mut batch, mut requests) = (engine.store.begin().await?, Vec::new());
    for (at, demand) in demands.iter().enumerate() {
        match demand {
            _ if demands[..at].contains(demand) => {}
            Demand::Aws(account, region) => requests.extend(
                batch
                    .syncs_reading(account, region)
                    .await?
                    .into_iter()
                    .map(|job| job.because(Reason::Aws)),
            ),
            Demand::GitHub(Event::Installations) => {
                requests.push(Job::DISCOVER.because(Reason::Installation))
            }
            Demand::GitHub(Event::Repository(installed, happening)) => {
                if admit(engine, &mut batch, installed, &stored, &mut requests).await? {
                    follow(&mut batch, installed.id, happening, &mut requests).await?;
                }
            }
        }
    }
    batch.request_all(&requests.into_iter().collect()).await?;
    batch.commit().await
}

/// Whether the repository has a grant. A payload may be old, so it never changes a repository that is stored.
async fn admit(
    engine: &Engine,
    batch: &mut Batch,
    installed: &Installed,
    stored: &[StoredRepository],
    requests: &mut Vec<Request>,
) -> anyhow::Result<bool> {
    let (granted, told) = (
        engine
            .settings
            .grants
            .cover(&installed.name, installed.owner_id),
        worker::stored_from(installed),
    );
    match stored.iter().find(|stored| stored.id == installed.id) {
        Some(stored)
            if told
                != (StoredRepository {
                    problem: None,
                    ..stored.clone()
                }) =>
        {
            requests.push(Job::DISCOVER.because(Reason::Installation))
        }
        None if granted => {
            batch.put_repository(&told).await?;
            requests.push(Job::scan(installed.id).because(Reason::Installation));
        }
        _ => {}
    }
    Ok(granted)
}

async fn follow(
    batch: &mut Batch,
    repository: RepoId,
    happening: &Happening,
    requests: &mut Vec<Request>,
) -> anyhow::Result<()> {
    let check = |target: Target| Job::check(repository, target).because(Reason::PullRequest);
    match happening {
        Happening::Push => requests.push(Job::scan(repository).because(Reason::Push)),
        Happening::Dispatch => {
            batch
                .dispatch(repository, &NewDispatch::new(None, false), "webhook")
                .await?
        }
        Happening::MergeGroup { branch, base } => requests.push(check(Target::Group {
            branch: branch.clone(),
            base: base.clone(),
        })),
        Happening::Rerun { commit } => requests.push(Request {
            force: true,
            ..check(Target::Commit(commit.clone()))
        }),
        Happening::Pull {
            number,
            branch,
            recorded,
            unchecked,
        } => {
            requests.extend(unchecked.then(|| check(Target::Pull(*number))));
            let Some(branch) = branch else { return Ok(()) };
            let owner = batch
                .sightings(repository)
                .await?
                .into_iter()
                .find(|environment| environment.branch == *branch);
            let job = owner
                .map(|owner| Job::sync(repository, &owner.name))
                .or_else(|| recorded.then(|| Job::tidy(repository, branch)));
            requests.extend(job.map(|job| job.because(Reason::PullRequest)));
        }
    }
    Ok(())
}
