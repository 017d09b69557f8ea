//! One environment's page, and its Refresh button.

use axum::Form;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::Params;
use super::html::PageResponse;
use super::session::{self, Session};
use super::trust::Refusals;
use super::{id_views, views};
use crate::base::names::{EnvironmentName, RepoId};
use crate::proposal::markdown;
use crate::server::http::api;
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::server::links::{self, Revision};
use crate::store::{self, IdFilter, IdPlace, NewDispatch, RunFilter};
use crate::watch::IdState;

const MAX_LOOKUPS: usize = 300;
/// Each of the page's tables of ids shows this many. The search pages through all.
const MAX_IDS: usize = 50;
const MAX_RUNS: u32 = 10;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    filter: String,
}

pub async fn page(
    State(server): Shared,
    session: Session,
    Path((repository, name)): Path<(String, String)>,
    Params(query): Params<Query>,
) -> Result<PageResponse, PageResponse> {
    let store = &session.viewer.store;
    let missing = || HttpError::missing("environment");
    let repository = RepoId(repository.parse().map_err(|_| missing())?);
    let name = name.parse().map_err(|_| missing())?;
    // A dispatch becomes a due run in one step, so in this order no moment between the two looks idle.
    let dispatches = store.unopened_dispatches(repository).await?;
    let mut row = store
        .environment(repository, &name)
        .await?
        .ok_or_else(missing)?;
    row.busy |= dispatches.iter().any(|dispatch| {
        let chosen = dispatch.environment.as_ref();
        chosen.is_none_or(|chosen| *chosen == name)
    });
    let report = store.report(repository, &name).await?;
    let own_runs = RunFilter {
        repository: Some(repository),
        environment: Some(name.clone()),
        before: None,
    };
    let runs = store.runs(&own_runs, MAX_RUNS).await?;
    let own_ids = IdFilter {
        repository: Some(repository),
        environment: Some(name.clone()),
        ..IdFilter::default()
    };
    let not_searched = store.not_searched(&own_ids).await?;

    let revision = Revision {
        web_url: &server.engine.app.client.urls.web,
        repository: &row.repository,
        commit: row.ids_commit.as_ref(),
    };
    let table = |places: &[IdPlace]| -> Value {
        let shown = places.iter().take(MAX_IDS);
        shown.map(|place| id_views::id(place, &revision)).collect()
    };
    let wanted = api::search_text(&query.filter)?;
    let (dead, mut others): (Vec<IdPlace>, Vec<IdPlace>) = store::places(&report)
        .into_iter()
        .partition(|place| place.row.state == IdState::Dead);
    others.retain(|place| wanted.matches(place, &name));

    // A trust policy holds the grant's `externalId`, which is the operator's to hand out.
    let mut refusals = Refusals::default();
    if session.viewer.is_operator()
        && let Some(stored) = store.repository(repository).await?
    {
        let grants = &server.engine.settings.grants;
        refusals.add(grants, &stored, &row.outcome, Some(&report));
    }
    let repository_id = repository.to_string();
    let scope = [
        ("repository", repository_id.as_str()),
        ("environment", name.as_str()),
    ];
    let search = |pair| links::with_query("/search", &[scope[0], scope[1], pair]);
    let environment = views::environment(&row);
    let has_older_ids = row.ids_checked_at.is_some() && row.ids_checked_at != row.checked_at;
    let variables = json!({
        "result": environment["result"],
        "environment": environment,
        "may_refresh": session.viewer.may_write(repository),
        "older_ids": has_older_ids.then(|| views::when(row.ids_checked_at)),
        "refusals": refusals.view(),
        "files": views::files(&report),
        "filter": query.filter,
        "dead_ids": table(&dead),
        "dead_total": dead.len(),
        "all_dead": search(("state", IdState::Dead.word())),
        "other_ids": table(&others),
        "other_total": others.len(),
        "all_ids": search(("q", query.filter.trim())),
        "indexed": report.coverage.is_some(),
        "not_searched": id_views::not_searched(&not_searched),
        "lookups": markdown::first(&views::lookups(&report, &wanted, &name), MAX_LOOKUPS),
        "runs": runs.iter().map(views::run).collect::<Vec<_>>(),
        "named": false,
        "all_runs": links::with_query("/runs", &scope),
    });
    session.render("environment.html", variables)
}

#[derive(Deserialize)]
pub struct Refresh {
    #[serde(default)]
    form_token: String,
    repository: i64,
    environment: EnvironmentName,
    #[serde(default)]
    next: String,
}

pub async fn refresh(
    State(server): Shared,
    session: Session,
    headers: HeaderMap,
    Form(form): Form<Refresh>,
) -> Result<PageResponse, PageResponse> {
    session.check_form(&headers, &form.form_token)?;
    let viewer = &session.viewer;
    let repository = viewer.store.repository(RepoId(form.repository)).await?;
    let repository = repository.ok_or_else(|| HttpError::missing("repository"))?;
    viewer.require_write(repository.id)?;
    let dispatch = NewDispatch::new(Some(form.environment));
    api::request_run(&server, &repository, &dispatch, "dashboard").await?;
    tracing::info!(repository = %repository.name, caller = viewer.name(), "dispatched");
    Ok(PageResponse::of(Redirect::to(session::local(&form.next))))
}
