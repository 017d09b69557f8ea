//! Environments, their runs, and the Refresh button.

use axum::Form;
use axum::extract::{Path, Query, State};
use axum::http::HeaderMap;
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::{Value, json};

use super::html::PageResponse;
use super::session::{self, Session};
use super::trust::Refusals;
use super::{id_views, views};
use crate::base::names::{EnvironmentName, RepoId};
use crate::proposal::markdown;
use crate::proposal::outcome::Status;
use crate::server::http::api;
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::server::wording;
use crate::store::{self, EnvironmentFilter, IdFilter, NewDispatch, RunFilter};

const PAGE: u32 = 100;
const MAX_LOOKUPS: usize = 300;
/// An environment's page shows this many ids. The search pages through all.
const MAX_IDS: usize = 50;

/// The filters and the page number that a page's address can hold.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PageQuery {
    status: String,
    filter: String,
    page: u16,
    repository: Option<i64>,
    environment: Option<EnvironmentName>,
    before: Option<i64>,
}

/// A path with a query string of the pairs that have a value.
pub fn link(path: &str, pairs: &[(&str, &str)]) -> String {
    let encoded = url::form_urlencoded::Serializer::new(String::new())
        .extend_pairs(pairs.iter().filter(|(_, value)| !value.is_empty()))
        .finish();
    if encoded.is_empty() {
        path.to_owned()
    } else {
        format!("{path}?{encoded}")
    }
}

pub async fn overview(
    State(server): Shared,
    session: Session,
    Query(query): Query<PageQuery>,
) -> Result<PageResponse, PageResponse> {
    let store = &server.engine.store;
    let status = query.status.parse::<Status>().ok();
    let filter = EnvironmentFilter {
        status,
        text: query.filter.trim().to_owned(),
        ..EnvironmentFilter::default()
    };
    let rows = store
        .environments(&filter, u32::from(query.page) * PAGE, PAGE + 1)
        .await?;
    let counts = store.status_counts().await?;
    let repositories = store.repositories().await?;

    let always = [
        Status::Dead,
        Status::Failed,
        Status::Waiting,
        Status::Proposed,
        Status::Held,
        Status::InSync,
    ];
    let tiles = <Status as strum::VariantArray>::VARIANTS
        .iter()
        .map(|&status| (status, status.word(), status.label()))
        .rev()
        .filter(|(one, ..)| always.contains(one) || counts.environments.contains_key(one))
        .map(|(one, word, label)| {
            let url = link(
                "/",
                &[
                    ("status", if status == Some(one) { "" } else { word }),
                    ("filter", &filter.text),
                ],
            );
            json!({
                "status": word,
                "label": match one {
                    Status::InSync if counts.partly_examined.contains(&one) => wording::IN_SYNC_WHERE_CHECKED,
                    _ => label,
                },
                "count": counts.environments.get(&one).unwrap_or(&0),
                "url": url,
                "chosen": status == Some(one),
            })
        });
    let troubled: Vec<Value> = repositories
        .iter()
        .filter_map(|found| Some(json!({"name": found.name, "problem": found.problem.as_ref()?})))
        .collect();
    let page = |number: u16| {
        link(
            "/",
            &[
                ("status", &query.status),
                ("filter", &filter.text),
                ("page", &number.to_string()),
            ],
        )
    };
    session.render(
        "overview.html",
        json!({
            "tiles": tiles.collect::<Vec<_>>(),
            "troubled": markdown::first(&troubled, 20),
            "repositories": repositories.len(),
            "install_url": store.last_discovery().await?.install_url,
            "overridden": server.engine.settings.stored.overridden.len(),
            "coverage": counts.ids.coverage(),
            "troubles": id_views::troubles(Some(&counts.ids)),
            "unsearched_files": counts.ids.unsearched_files,
            "unexamined": counts.unexamined,
            "total": counts.environments.values().sum::<i64>(),
            "rows": rows.iter().take(PAGE as usize).map(views::environment).collect::<Vec<_>>(),
            "filter": filter.text,
            "status": status,
            "previous": query.page.checked_sub(1).map(page),
            "next": query.page.checked_add(1).filter(|_| rows.len() > PAGE as usize).map(page),
        }),
    )
}

pub async fn environment(
    State(server): Shared,
    session: Session,
    Path((repository, name)): Path<(String, String)>,
    Query(query): Query<PageQuery>,
) -> Result<PageResponse, PageResponse> {
    let store = &server.engine.store;
    let missing = || HttpError::missing("environment");
    let repository = RepoId(repository.parse().map_err(|_| missing())?);
    let name = name.parse().map_err(|_| missing())?;
    let asked = store
        .unopened_dispatches(repository)
        .await?
        .iter()
        .any(|dispatch| {
            dispatch
                .environment
                .as_ref()
                .is_none_or(|chosen| *chosen == name)
        });
    let mut row = store
        .environment(repository, &name)
        .await?
        .ok_or_else(missing)?;
    row.busy |= asked;
    let report = store.report(repository, &name).await?;
    let runs = store
        .runs(
            &RunFilter {
                repository: Some(repository),
                environment: Some(name.clone()),
                before: None,
            },
            10,
        )
        .await?;
    let wanted = api::search_text(&query.filter)?;
    let revision = id_views::Revision {
        web_url: &server.engine.app.client.urls.web,
        repository: &row.repository,
        commit: row.ids_commit.as_ref(),
    };
    let mut places = store::places(&report);
    places.retain(|place| wanted.matches(place, &name));
    let ids: Vec<Value> = places
        .iter()
        .take(MAX_IDS)
        .map(|place| id_views::id(place, &revision))
        .collect();
    let here = IdFilter {
        repository: Some(repository),
        environment: Some(name.clone()),
        ..IdFilter::default()
    };
    let repository_id = repository.to_string();
    let scope = [
        ("repository", repository_id.as_str()),
        ("environment", name.as_str()),
    ];
    let mut refusals = Refusals::default();
    if let Some(stored) = store.repository(repository).await? {
        let grants = &server.engine.settings.grants;
        refusals.add(grants, &stored, &row.outcome, Some(&report));
    }
    let environment = views::environment(&row);
    session.render(
        "environment.html",
        json!({
            "result": environment["result"],
            "environment": environment,
            "refusals": refusals.view(),
            "files": views::files(&report),
            "filter": query.filter,
            "ids": ids,
            "id_total": places.len(),
            "indexed": report.coverage.is_some(),
            "all_ids": link("/search", &[scope[0], scope[1], ("q", query.filter.trim())]),
            "not_searched": id_views::not_searched(&store.not_searched(&here).await?),
            "lookups": markdown::first(&views::lookups(&report, &wanted, &name), MAX_LOOKUPS),
            "runs": runs.iter().map(views::run).collect::<Vec<_>>(),
            "named": false,
            "all_runs": link("/runs", &scope),
        }),
    )
}

pub async fn runs(
    State(server): Shared,
    session: Session,
    Query(query): Query<PageQuery>,
) -> Result<PageResponse, PageResponse> {
    let filter = RunFilter {
        repository: query.repository.map(RepoId),
        environment: query.environment,
        before: query.before,
    };
    let runs = server.engine.store.runs(&filter, PAGE).await?;
    let [repository, environment] = [
        filter.repository.map(|id| id.to_string()),
        filter.environment.map(|name| name.to_string()),
    ]
    .map(Option::unwrap_or_default);
    let older = runs
        .last()
        .filter(|_| runs.len() == PAGE as usize)
        .map(|last| {
            link(
                "/runs",
                &[
                    ("repository", &repository),
                    ("environment", &environment),
                    ("before", &last.id.to_string()),
                ],
            )
        });
    session.render(
        "runs.html",
        json!({
            "runs": runs.iter().map(views::run).collect::<Vec<_>>(),
            "named": true,
            "older": older,
        }),
    )
}

pub async fn run(
    State(server): Shared,
    session: Session,
    Path(id): Path<String>,
) -> Result<PageResponse, PageResponse> {
    let found = server
        .engine
        .store
        .run(id.parse().map_err(|_| HttpError::missing("run"))?)
        .await?;
    let (row, report) = found.ok_or_else(|| HttpError::missing("run"))?;
    let revision = id_views::Revision {
        web_url: &server.engine.app.client.urls.web,
        repository: &row.repository,
        commit: row.outcome.commit.as_ref(),
    };
    let places = store::places(&report);
    let ids: Vec<Value> = places
        .iter()
        .map(|place| id_views::id(place, &revision))
        .collect();
    let run = views::run(&row);
    session.render(
        "run.html",
        json!({"result": run["result"], "run": run, "files": views::files(&report), "ids": ids}),
    )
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
    let repository = server
        .engine
        .store
        .repository(RepoId(form.repository))
        .await?
        .ok_or_else(|| HttpError::missing("repository"))?;
    api::request_run(
        &server,
        &repository,
        &NewDispatch::new(Some(form.environment)),
        "dashboard",
    )
    .await?;
    Ok(PageResponse::of(Redirect::to(session::local(&form.next))))
}
