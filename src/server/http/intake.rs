//! Stores what webhooks ask for. Those that arrive together share one transaction, and so one wait for the disk.

use std::sync::Arc;

use anyhow::anyhow;
use tokio::sync::{mpsc, oneshot};

use crate::base::arn::{AccountId, Region};
use crate::base::check_target::CheckTarget;
use crate::base::names::RepoId;
use crate::github::webhook::{Event, RepoEvent};
use crate::proposal::Onboarding;
use crate::server::engine::{Engine, stored_from};
use crate::store::{Batch, Job, NewDispatch, Reason, Request};

const MAX_WAITING: usize = 2048;

/// A verified webhook.
#[derive(PartialEq)]
pub enum IncomingEvent {
    GitHub(Event),
    /// Something changed in this account: in this region, or for `None` in a global service.
    Aws(AccountId, Option<Region>),
}

/// The way to the task that stores events.
pub struct Intake(mpsc::Sender<(IncomingEvent, oneshot::Sender<Result<(), String>>)>);

impl Intake {
    pub fn start(engine: Arc<Engine>) -> Self {
        let (sender, mut receiver) =
            mpsc::channel::<(IncomingEvent, oneshot::Sender<_>)>(MAX_WAITING);
        tokio::spawn(async move {
            let mut waiting = Vec::new();
            while receiver.recv_many(&mut waiting, 256).await > 0 {
                let (events, replies): (Vec<_>, Vec<_>) = waiting.drain(..).unzip();
                // Once more for a connection that had died, or a deadlock with another replica.
                let stored = match store(&engine, &events).await {
                    Ok(()) => Ok(()),
                    Err(_) => store(&engine, &events)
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

    /// Stores the jobs that an event calls for, and returns once they are durable.
    pub async fn store(&self, event: IncomingEvent) -> anyhow::Result<()> {
        let (reply, stored) = oneshot::channel();
        self.0
            .send((event, reply))
            .await
            .map_err(|_| anyhow!("the server is stopping"))?;
        stored.await?.map_err(anyhow::Error::msg)
    }
}

async fn store(engine: &Engine, events: &[IncomingEvent]) -> anyhow::Result<()> {
    let ids = events.iter().filter_map(|event| match event {
        IncomingEvent::GitHub(Event::Repository(installed, _)) => Some(installed.id),
        _ => None,
    });
    let stored = engine.store.repositories_among(&ids.collect()).await?;
    let mut batch = engine.store.begin().await?;
    let mut requests = Vec::new();
    for (at, event) in events.iter().enumerate() {
        match event {
            _ if events[..at].contains(event) => {}
            IncomingEvent::Aws(account, region) => requests.extend(
                batch
                    .syncs_reading(account, region.as_ref())
                    .await?
                    .into_iter()
                    .map(|job| job.because(Reason::Aws)),
            ),
            IncomingEvent::GitHub(Event::Installations) => {
                requests.push(Job::DISCOVER.because(Reason::Installation))
            }
            IncomingEvent::GitHub(Event::Repository(installed, repo_event)) => {
                let reported = stored_from(installed);
                let granted = engine.settings.grants.cover(&reported.name, reported.owner);
                match stored.iter().find(|stored| stored.id == reported.id) {
                    // A payload may be old, so it never changes a stored repository. GitHub is asked.
                    Some(stored) if !stored.same_on_github(&reported) => {
                        requests.push(Job::DISCOVER.because(Reason::Installation));
                    }
                    None if granted => {
                        batch.put_repository(&reported).await?;
                        requests.push(Job::scan(reported.id).because(Reason::Installation));
                    }
                    _ => {}
                }
                if granted {
                    request_jobs(&mut batch, reported.id, repo_event, &mut requests).await?;
                }
            }
        }
    }
    batch.request_all(&requests.into_iter().collect()).await?;
    batch.commit().await
}

/// Adds the jobs that an event in a repository calls for.
async fn request_jobs(
    batch: &mut Batch,
    repository: RepoId,
    repo_event: &RepoEvent,
    requests: &mut Vec<Request>,
) -> anyhow::Result<()> {
    let check = |target: CheckTarget| Job::check(repository, target).because(Reason::PullRequest);
    match repo_event {
        RepoEvent::Push => requests.push(Job::scan(repository).because(Reason::Push)),
        RepoEvent::Dispatch => {
            batch
                .dispatch(repository, &NewDispatch::new(None), "webhook")
                .await?
        }
        RepoEvent::MergeGroup { branch, base } => requests.push(check(CheckTarget::Group {
            branch: branch.clone(),
            base: base.clone(),
        })),
        RepoEvent::Rerun { commit } => {
            requests.push(check(CheckTarget::Commit(commit.clone())).forced())
        }
        RepoEvent::Pull {
            number,
            branch,
            recorded,
            unchecked,
        } => {
            requests.extend(unchecked.then(|| check(CheckTarget::Pull(*number))));
            let Some(branch) = branch else { return Ok(()) };
            let owner = batch
                .configured_environments(repository)
                .await?
                .into_iter()
                .find(|environment| environment.branch == *branch);
            let job = owner
                .map(|owner| Job::sync(repository, &owner.name))
                .or_else(|| (*branch == Onboarding::branch()).then(|| Job::onboard(repository)))
                .or_else(|| recorded.then(|| Job::tidy(repository, branch)));
            requests.extend(job.map(|job| job.because(Reason::PullRequest)));
        }
    }
    Ok(())
}
