//! State and history.

use axum::Json;
use axum::extract::Path;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::names::{EnvironmentName, RepoId, RepoName};
use crate::plan::Report;
use crate::proposal::outcome::Status;
use crate::server::http::error::{HttpError, QueryString};
use crate::server::http::viewer::Viewer;
use crate::store::{EnvironmentFilter, EnvironmentRow, RunFilter, RunRow, Store};

const DEFAULT_LIMIT: u32 = 100;
const MAX_LIMIT: u32 = 1000;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListQuery {
    repository: Option<RepoName>,
    environment: Option<EnvironmentName>,
    /// Only for environments.
    status: Option<Status>,
    /// From 1 to 1000. Default: 100.
    limit: Option<u32>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub items: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    pub next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}WithFiles")]
pub struct WithFiles<T> {
    #[serde(flatten)]
    row: T,
    #[serde(flatten)]
    report: Report,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct Repository {
    id: RepoId,
    pub name: RepoName,
    /// Why it cannot be scanned.
    pub problem: Option<String>,
}

/// Finds the repository that a filter names.
pub async fn chosen_repository(
    store: &Store,
    name: Option<&RepoName>,
) -> Result<Option<RepoId>, HttpError> {
    let Some(name) = name else {
        return Ok(None);
    };
    let found = store.repository_named(name).await?;
    Ok(Some(
        found.ok_or_else(|| HttpError::missing("repository"))?.id,
    ))
}

pub fn page_size(limit: Option<u32>) -> Result<u32, HttpError> {
    Some(limit.unwrap_or(DEFAULT_LIMIT))
        .filter(|limit| (1..=MAX_LIMIT).contains(limit))
        .ok_or_else(|| HttpError::bad(format!("`limit` must be from 1 to {MAX_LIMIT}")))
}

pub fn parse_cursor<T: std::str::FromStr>(cursor: Option<&str>) -> Result<Option<T>, HttpError> {
    let parsed = cursor.map(str::parse).transpose();
    parsed.map_err(|_| HttpError::bad("`cursor` must be the `next` of a page"))
}

impl<T> Page<T> {
    /// Makes a page. `items` has one more than `limit` if there is a next page.
    fn of(mut items: Vec<T>, limit: u32, cursor: impl FnOnce(&T) -> String) -> Json<Self> {
        let more = items.len() > limit as usize;
        items.truncate(limit as usize);
        Json(Self {
            next: items.last().filter(|_| more).map(cursor),
            items,
        })
    }
}

pub async fn repositories(viewer: Viewer) -> Result<Json<Page<Repository>>, HttpError> {
    let all = viewer.store.repositories().await?.into_iter();
    Ok(Json(Page {
        items: all
            .map(|found| Repository {
                id: found.id,
                name: found.name,
                problem: found.problem,
            })
            .collect(),
        next: None,
    }))
}

pub async fn environments(
    viewer: Viewer,
    QueryString(query): QueryString<ListQuery>,
) -> Result<Json<Page<EnvironmentRow>>, HttpError> {
    let store = &viewer.store;
    let limit = page_size(query.limit)?;
    let offset = parse_cursor(query.cursor.as_deref())?.unwrap_or(0u32);
    let filter = EnvironmentFilter {
        repository: chosen_repository(store, query.repository.as_ref()).await?,
        environment: query.environment,
        status: query.status,
        ..EnvironmentFilter::default()
    };
    Ok(Page::of(
        store.environments(&filter, offset, limit + 1).await?,
        limit,
        |_| offset.saturating_add(limit).to_string(),
    ))
}

pub async fn environment(
    viewer: Viewer,
    Path((repository, name)): Path<(String, String)>,
) -> Result<Json<WithFiles<EnvironmentRow>>, HttpError> {
    let store = &viewer.store;
    let missing = || HttpError::missing("environment");
    let repository = RepoId(repository.parse().map_err(|_| missing())?);
    let name = name.parse().map_err(|_| missing())?;
    let row = store
        .environment(repository, &name)
        .await?
        .ok_or_else(missing)?;
    Ok(Json(WithFiles {
        row,
        report: store.report(repository, &name).await?,
    }))
}

pub async fn runs(
    viewer: Viewer,
    QueryString(query): QueryString<ListQuery>,
) -> Result<Json<Page<RunRow>>, HttpError> {
    let store = &viewer.store;
    let limit = page_size(query.limit)?;
    if query.status.is_some() {
        return Err(HttpError::bad("runs cannot be chosen by `status`"));
    }
    let filter = RunFilter {
        repository: chosen_repository(store, query.repository.as_ref()).await?,
        before: parse_cursor(query.cursor.as_deref())?,
        environment: query.environment,
    };
    Ok(Page::of(
        store.runs(&filter, limit + 1).await?,
        limit,
        |last| last.id.to_string(),
    ))
}

pub async fn run(
    viewer: Viewer,
    Path(id): Path<String>,
) -> Result<Json<WithFiles<RunRow>>, HttpError> {
    let found = viewer
        .store
        .run(id.parse().map_err(|_| HttpError::missing("run"))?)
        .await?;
    found
        .map(|(row, report)| Json(WithFiles { row, report }))
        .ok_or_else(|| HttpError::missing("run"))
}
