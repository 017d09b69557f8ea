//! Every repository that the App can see, each with its next step, and the grants in force.

use std::collections::{BTreeSet, HashMap};

use axum::Form;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::Params;
use super::html::PageResponse;
use super::session::Session;
use super::trust::Refusals;
use super::views;
use crate::aws::RefusedRole;
use crate::base::names::{RepoId, RepoName};
use crate::base::text;
use crate::proposal::outcome::Status;
use crate::proposal::{Onboarding, markdown};
use crate::server::engine::Engine;
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::server::links;
use crate::server::settings::{Grant, Grants, Wildcard};
use crate::store::{Job, LastOutcome, Reason, RepositorySummary, Ungranted};

/// Each of the page's two lists shows this many. The filter finds the others.
const MAX_ROWS: usize = 200;
/// The roles that refuse the server are taken from this many environments.
const MAX_REFUSED: u32 = 200;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    filter: String,
    form_token: String,
}

/// How far a repository with a grant is from being served. The page lists them in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize)]
#[serde(rename_all = "camelCase")]
enum Standing {
    Unreadable,
    Served,
    Unconfigured,
    NotScanned,
    Resting,
}

impl Standing {
    fn of(summary: &RepositorySummary) -> Self {
        if summary.repository.dormant.is_some() {
            Self::Resting
        } else if summary.repository.problem.is_some() {
            Self::Unreadable
        } else if !summary.environments.is_empty() {
            Self::Served
        } else if summary.scanned {
            Self::Unconfigured
        } else {
            Self::NotScanned
        }
    }
}

pub async fn list(
    State(server): Shared,
    session: Session,
    Params(query): Params<Fields>,
) -> Result<PageResponse, PageResponse> {
    let engine = &server.engine;
    let settings = &engine.settings;
    let store = &session.viewer.store;
    let discovery = store.last_discovery().await?;
    let onboardings = store.onboardings().await?;
    let mut summaries = store.repository_summaries().await?;
    summaries.sort_by_key(Standing::of);
    let ungranted = store.ungranted().await?;

    let filter = query.filter.trim().to_lowercase();
    let is_chosen = |name: &RepoName| name.as_str().to_lowercase().contains(&filter);
    let granted_rows: Vec<Value> = summaries
        .iter()
        .filter(|summary| is_chosen(&summary.repository.name))
        .map(|summary| {
            let id = summary.repository.id;
            let mut row = granted_row(summary, onboardings.get(&id));
            row["may_write"] = session.viewer.may_write(id).into();
            row
        })
        .collect();
    let ungranted_rows: Vec<Value> = ungranted
        .iter()
        .filter(|repository| is_chosen(&repository.name))
        .map(|repository| ungranted_row(repository, &settings.grants))
        .collect();
    let mut variables = json!({
        "filter": query.filter.trim(),
        "total": summaries.len() + ungranted.len(),
        "granted": markdown::first(&granted_rows, MAX_ROWS),
        "ungranted": markdown::first(&ungranted_rows, MAX_ROWS),
        "busy": discovery.awaited || summaries.iter().any(|summary| summary.busy),
        "refusals": [],
    });
    // Grants and GitHub's errors can name repositories that a person may not see.
    if session.viewer.is_operator() {
        let example = ungranted.iter().find(|found| is_chosen(&found.name));
        let grants = settings.grants.0.iter();
        let stored_in = settings.stored.file.as_ref();
        variables["refusals"] = refusals(engine, &summaries).await?.view();
        variables["setup"] = json!({
            "example_grant": example.map(example_grant),
            "grants": grants.map(|grant| grant_row(grant, &summaries)).collect::<Vec<_>>(),
            "grants_file": stored_in.filter(|_| settings.stored.has_the_grants),
            "overridden": settings.stored.overridden,
            "install_url": discovery.install_url,
            "problem": discovery.problem,
            "listed": views::when(discovery.listed_at),
            "looking": discovery.awaited,
            "webhooks": !server.secrets.webhook.is_empty(),
        });
    }
    session.render("repositories.html", variables)
}

fn granted_row(summary: &RepositorySummary, onboarding: Option<&Onboarding>) -> Value {
    let repository = &summary.repository;
    let total: i64 = summary.environments.values().sum();
    let statuses = summary.environments.iter().rev();
    let troubles = statuses
        .filter(|(status, _)| **status != Status::InSync)
        .map(|(status, count)| json!({"status": status, "label": status.label(), "count": count}));
    let reason = repository.dormant.as_ref().or(repository.problem.as_ref());
    json!({
        "id": repository.id,
        "name": repository.name,
        "standing": Standing::of(summary),
        "reason": reason,
        "onboarding": match onboarding {
            None => json!({"state": "none"}),
            Some(Onboarding::Pending) => json!({"state": "pending"}),
            Some(Onboarding::Open(pull)) => json!({"state": "open", "pull": views::pull(pull)}),
            Some(Onboarding::Closed(pull)) => json!({"state": "closed", "pull": views::pull(pull)}),
            Some(Onboarding::Failed(reason)) => json!({"state": "failed", "reason": reason}),
        },
        "environments": text::count(usize::try_from(total).unwrap_or_default(), "environment"),
        "environments_url": links::with_query("/", &[("filter", repository.name.as_str())]),
        "troubles": troubles.collect::<Vec<_>>(),
        "busy": summary.busy,
    })
}

fn ungranted_row(repository: &Ungranted, grants: &Grants) -> Value {
    json!({
        "name": repository.name,
        "owner_id": repository.owner,
        "named_by_a_grant": grants.0.iter().any(|grant| grant.names(&repository.name)),
    })
}

/// A grant to paste. It is JSON, which serves in `setup.json` and as YAML alike.
fn example_grant(repository: &Ungranted) -> String {
    format!(
        r#"{{"repositories": ["{}"], "roles": ["arn:aws:iam::{{account}}:role/arnsync"], "ownerId": {}}}"#,
        repository.name, repository.owner
    )
}

fn grant_row(grant: &Grant, summaries: &[RepositorySummary]) -> Value {
    let texts = |globs: &[Wildcard]| -> Value { globs.iter().map(Wildcard::as_str).collect() };
    let switches = [
        ("onboard", grant.onboard),
        ("builds", grant.builds),
        ("publicChecks", grant.public_checks),
        ("externalId", grant.external_id.is_some()),
    ];
    let switches = switches.into_iter().filter(|(_, is_on)| *is_on);
    let repositories = summaries.iter().map(|summary| &summary.repository);
    json!({
        "repositories": texts(&grant.repositories),
        "roles": texts(&grant.roles),
        "parameters": texts(&grant.parameters),
        "dispatchers": texts(&grant.dispatchers),
        "owner_id": grant.owner_id,
        "switches": switches.map(|(name, _)| name).collect::<Vec<_>>(),
        "covers": repositories.filter(|found| grant.covers(&found.name, found.owner)).count(),
    })
}

async fn refused_environments(engine: &Engine) -> anyhow::Result<Vec<LastOutcome>> {
    let store = &engine.store;
    store
        .outcomes_mentioning(RefusedRole::OPENING, MAX_REFUSED)
        .await
}

async fn refusals(engine: &Engine, summaries: &[RepositorySummary]) -> anyhow::Result<Refusals> {
    let repositories: HashMap<RepoId, _> = summaries
        .iter()
        .map(|summary| (summary.repository.id, &summary.repository))
        .collect();
    let mut refusals = Refusals::default();
    for found in refused_environments(engine).await? {
        if let Some(repository) = repositories.get(&found.repository) {
            refusals.add(&engine.settings.grants, repository, &found.outcome, None);
        }
    }
    Ok(refusals)
}

/// The button that asks GitHub now for what a webhook would have told, and tries refused roles again.
pub async fn look_again(
    State(server): Shared,
    session: Session,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    session.check_form(&headers, &form.form_token)?;
    if !session.viewer.is_operator() {
        return Err(HttpError::forbidden("this needs a sign-in with the API token").into());
    }
    let summaries = server.engine.store.repository_summaries().await?;
    let mut jobs: Vec<Job> = summaries
        .iter()
        .filter(|summary| Standing::of(summary) != Standing::Served)
        .map(|summary| Job::scan(summary.repository.id))
        .collect();
    let refused = refused_environments(&server.engine).await?;
    jobs.extend(
        refused
            .iter()
            .map(|found| Job::sync(found.repository, &found.environment)),
    );
    look(&server.engine, jobs).await
}

/// Where GitHub sends the browser after an installation. What it adds to the address is not trusted.
pub async fn installed(
    State(server): Shared,
    session: Session,
) -> Result<PageResponse, PageResponse> {
    if !session.viewer.is_operator() {
        return Ok(PageResponse::of(Redirect::to("/repositories")));
    }
    look(&server.engine, Vec::new()).await
}

/// Requests a discovery and these jobs, and leads to the page that shows their results.
async fn look(engine: &Engine, jobs: Vec<Job>) -> Result<PageResponse, PageResponse> {
    let requests: BTreeSet<_> = jobs
        .into_iter()
        .chain([Job::DISCOVER])
        .map(|job| job.because(Reason::Installation))
        .collect();
    let mut batch = engine.store.begin().await?;
    batch.request_all(&requests).await?;
    batch.commit().await?;
    engine.wake.notify_one();
    Ok(PageResponse::of(Redirect::to("/repositories")))
}
