//! Asking for a run, and following it.

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::names::{EnvironmentName, RepoName};
use crate::github::Workflow;
use crate::server::http::auth::Caller;
use crate::server::http::error::{Refused, parse_json, read_body};
use crate::server::http::{Server, Shared, blocking};
use crate::server::worker::Engine;
use crate::store::{
    Dispatch, DispatchId, DispatchState, Job, NewDispatch, Reason, StoredRepository,
};

/// How long a request waits to learn whether a name that is not known yet exists.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DispatchRequest {
    repository: RepoName,
    /// Default: all of them.
    environment: Option<EnvironmentName>,
    /// Proposes a declined change again, and rebuilds a branch that a person took over.
    #[serde(default)]
    force: bool,
}

#[derive(Serialize, JsonSchema)]
pub struct Accepted {
    id: DispatchId,
    /// Where the same caller can follow it. It is a path if the server has no `publicUrl`.
    url: String,
}

pub async fn create(
    State(server): Shared,
    caller: Caller,
    body: Body,
) -> Result<impl IntoResponse, Refused> {
    let request: DispatchRequest = parse_json(&read_body(body, 16 << 10).await?)?;
    let engine = &server.engine;
    let repository = match (find(engine, &request.repository, &caller).await?, &caller) {
        (Some(repository), Caller::Operator) => repository,
        (Some(repository), Caller::Job(job)) if may_dispatch(engine, job, &repository) => {
            repository
        }
        (None, Caller::Operator) => {
            return Err(Refused::new(
                StatusCode::NOT_FOUND,
                format!(
                    "{} is not served; install the App on it, and give it a grant",
                    request.repository
                ),
            ));
        }
        // A job is not told which of the two it is.
        (_, Caller::Job(job)) => {
            return Err(Refused::new(
                StatusCode::FORBIDDEN,
                format!(
                    "{} is not served, or its grant does not list {} under `dispatchers`",
                    request.repository, job.repository
                ),
            ));
        }
    };
    if let (Caller::Job(job), true) = (&caller, request.force) {
        allow_force(engine, job, &repository).await?;
    }

    let unknown = match &request.environment {
        Some(name) => engine
            .store
            .environment(repository.id, name)
            .await?
            .is_none(),
        None => false,
    };
    let dispatch = NewDispatch::new(request.environment, request.force);
    request_run(&server, &repository, &dispatch, &caller.name()).await?;
    tracing::info!(repository = %repository.name, caller = caller.name(), force = dispatch.force, "dispatched");
    if unknown {
        let opened = until(async || {
            Ok(engine
                .store
                .dispatch(&dispatch.id)
                .await?
                .filter(|found| found.state != DispatchState::Queued))
        })
        .await?;
        if let Some(error) = opened.and_then(|opened| opened.error) {
            return Err(Refused::new(StatusCode::NOT_FOUND, error));
        }
    }
    let url = format!(
        "{}/api/v1/dispatches/{}",
        engine.settings.public_url.as_ref().map_or("", |url| &url.0),
        dispatch.id
    );
    Ok((
        StatusCode::ACCEPTED,
        [(header::LOCATION, url.clone())],
        Json(Accepted {
            id: dispatch.id,
            url,
        }),
    ))
}

pub async fn request_run(
    server: &Server,
    repository: &StoredRepository,
    dispatch: &NewDispatch,
    caller: &str,
) -> anyhow::Result<()> {
    let mut batch = server.engine.store.begin().await?;
    batch.dispatch(repository.id, dispatch, caller).await?;
    batch.commit().await?;
    server.engine.wake.notify_one();
    Ok(())
}

pub async fn follow(
    State(server): Shared,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<Dispatch>, Refused> {
    let found = server
        .engine
        .store
        .dispatch(&id.parse().map_err(|_| Refused::missing("dispatch"))?)
        .await?;
    found
        .filter(|found| matches!(caller, Caller::Operator) || found.caller == caller.name())
        .map(Json)
        .ok_or_else(|| Refused::missing("dispatch"))
}

/// One that was installed a moment ago is looked for, if it would have a grant.
async fn find(
    engine: &Engine,
    name: &RepoName,
    caller: &Caller,
) -> anyhow::Result<Option<StoredRepository>> {
    let mut grants = engine
        .settings
        .grants
        .0
        .iter()
        .filter(|grant| grant.names(name));
    let plausible = grants.any(|grant| match caller {
        Caller::Operator => true,
        Caller::Job(job) => {
            job.repository.as_str().eq_ignore_ascii_case(name.as_str())
                || grant.lets_dispatch(&job.repository)
        }
    });
    if plausible && engine.store.repository_named(name).await?.is_none() {
        let ticket = engine
            .store
            .request(&Job::DISCOVER.because(Reason::Dispatch))
            .await?;
        engine.wake.notify_one();
        until(async || {
            Ok(engine
                .store
                .has_served(&Job::DISCOVER, ticket)
                .await?
                .then_some(()))
        })
        .await?;
    }
    Ok(engine
        .store
        .repository_named(name)
        .await?
        .filter(|found| engine.settings.grants.cover(&found.name, found.owner)))
}

fn may_dispatch(engine: &Engine, job: &Workflow, repository: &StoredRepository) -> bool {
    // Whoever takes an owner's name later does not get its id.
    let genuine = !job
        .repository
        .owner()
        .eq_ignore_ascii_case(repository.name.owner())
        || job.owner_id == repository.owner;
    job.repository_id == repository.id
        || genuine
            && engine
                .settings
                .grants
                .of(&repository.name, repository.owner)
                .any(|grant| grant.lets_dispatch(&job.repository))
}

async fn allow_force(
    engine: &Arc<Engine>,
    job: &Workflow,
    repository: &StoredRepository,
) -> Result<(), Refused> {
    let (engine, target) = (engine.clone(), repository.clone());
    if job.repository_id == repository.id
        && job.reference
            == blocking(move || engine.default_branch(&target))
                .await?
                .reference()
    {
        return Ok(());
    }
    Err(Refused::new(
        StatusCode::FORBIDDEN,
        format!(
            "`force` can discard commits, so a job may use it only on the default branch of {}",
            repository.name
        ),
    ))
}

async fn until<T, F: Future<Output = anyhow::Result<Option<T>>>>(
    probe: impl Fn() -> F,
) -> anyhow::Result<Option<T>> {
    let start = std::time::Instant::now();
    loop {
        match probe().await? {
            None if start.elapsed() < PATIENCE => {
                tokio::time::sleep(Duration::from_millis(50)).await
            }
            found => return Ok(found),
        }
    }
}
