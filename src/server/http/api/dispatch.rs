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
use crate::server::engine::Engine;
use crate::server::http::auth::{Caller, TokenKind};
use crate::server::http::body::{parse_json, read_body};
use crate::server::http::error::HttpError;
use crate::server::http::state::{AppState, Shared, blocking};
use crate::store::{
    Dispatch, DispatchId, DispatchState, Job, NewDispatch, Reason, StoredRepository,
};

/// How long a request waits to learn whether a name that is not known yet exists.
const LOOKUP_DEADLINE: Duration = Duration::from_secs(8);

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DispatchRequest {
    pub repository: RepoName,
    /// Default: all of them.
    pub environment: Option<EnvironmentName>,
    /// Proposes a declined change again, and rebuilds a branch that a person took over.
    #[serde(default)]
    pub force: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Accepted {
    pub id: DispatchId,
    /// Where the same caller can follow it. It is a path if the server has no `publicUrl`.
    url: String,
}

/// `POST /api/v1/dispatch`. For an environment that is not known yet, it waits for the scan, so
/// that a wrong name gets a 404.
pub async fn create(
    State(server): Shared,
    caller: Caller,
    body: Body,
) -> Result<impl IntoResponse, HttpError> {
    if matches!(caller, Caller::Token(TokenKind::ReadOnly)) {
        return Err(HttpError::forbidden(
            "the read-only token cannot ask for a run",
        ));
    }
    let request: DispatchRequest = parse_json(&read_body(body, 16 << 10).await?)?;
    let engine = &server.engine;
    let repository = match (find(engine, &request.repository, &caller).await?, &caller) {
        (Some(repository), Caller::Token(_)) => repository,
        (Some(repository), Caller::Job(job)) if may_dispatch(engine, job, &repository) => {
            repository
        }
        _ => return Err(not_served(&request.repository, &caller)),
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
    let dispatch = NewDispatch {
        force: request.force,
        ..NewDispatch::new(request.environment)
    };
    request_run(&server, &repository, &dispatch, &caller.name()).await?;
    tracing::info!(repository = %repository.name, caller = caller.name(), force = dispatch.force, "dispatched");
    if unknown {
        let opened = poll_until(async || {
            Ok(engine
                .store
                .dispatch(&dispatch.id)
                .await?
                .filter(|found| found.state != DispatchState::Queued))
        })
        .await?;
        if let Some(error) = opened.and_then(|opened| opened.error) {
            return Err(HttpError::new(StatusCode::NOT_FOUND, error));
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

/// Stores a dispatch, and wakes the workers.
pub async fn request_run(
    server: &AppState,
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

/// `GET /api/v1/dispatches/{id}`. A job sees only its own repository's dispatches.
pub async fn follow(
    State(server): Shared,
    caller: Caller,
    Path(id): Path<String>,
) -> Result<Json<Dispatch>, HttpError> {
    let found = server
        .engine
        .store
        .dispatch(&id.parse().map_err(|_| HttpError::missing("dispatch"))?)
        .await?;
    found
        .filter(|found| matches!(caller, Caller::Token(_)) || found.caller == caller.name())
        .map(Json)
        .ok_or_else(|| HttpError::missing("dispatch"))
}

/// Finds a served repository. One that was installed a moment ago is looked for, if it would have a
/// grant.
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
        Caller::Token(_) => true,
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
        poll_until(async || {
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

/// Whether a job may ask for runs: in its own repository, or where a grant lists it.
pub(super) fn may_dispatch(engine: &Engine, job: &Workflow, repository: &StoredRepository) -> bool {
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

/// Refuses `force` unless the job runs on the repository's own default branch.
async fn allow_force(
    engine: &Arc<Engine>,
    job: &Workflow,
    repository: &StoredRepository,
) -> Result<(), HttpError> {
    let engine = engine.clone();
    let target = repository.clone();
    if job.repository_id == repository.id
        && job.reference
            == blocking(move || engine.default_branch(&target))
                .await?
                .reference()
    {
        return Ok(());
    }
    Err(HttpError::new(
        StatusCode::FORBIDDEN,
        format!(
            "`force` can discard commits, so a job may use it only on the default branch of {}",
            repository.name
        ),
    ))
}

/// Asks `probe` until it has an answer, or the deadline has passed.
async fn poll_until<T, F: Future<Output = anyhow::Result<Option<T>>>>(
    probe: impl Fn() -> F,
) -> anyhow::Result<Option<T>> {
    let start = std::time::Instant::now();
    loop {
        match probe().await? {
            None if start.elapsed() < LOOKUP_DEADLINE => {
                tokio::time::sleep(Duration::from_millis(50)).await
            }
            found => return Ok(found),
        }
    }
}

/// The answer for a repository that this caller cannot reach.
pub(super) fn not_served(name: &RepoName, caller: &Caller) -> HttpError {
    match caller {
        Caller::Token(_) => HttpError::new(
            StatusCode::NOT_FOUND,
            format!("{name} is not served; install the App on it, and give it a grant"),
        ),
        // A job is not told which of the two it is.
        Caller::Job(job) => HttpError::new(
            StatusCode::FORBIDDEN,
            format!(
                "{name} is not served, or its grant does not list {} under `dispatchers`",
                job.repository
            ),
        ),
    }
}
