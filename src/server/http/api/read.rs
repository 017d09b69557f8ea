//! State and history.

use axum::Json;
use axum::extract::{Path, State};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::names::{EnvironmentName, RepoId, RepoName};
use crate::plan::Report;
use crate::proposal::outcome::Status;
use crate::server::http::Shared;
use crate::server::http::auth::Operator;
use crate::server::http::error::{Asked, Refused};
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

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    items: Vec<T>,
    /// The `cursor` of the next page; null on the last.
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
#[schemars(rename = "{T}WithFiles")]
pub struct WithFiles<T> {
    #[serde(flatten)]
    row: T,
    #[serde(flatten)]
    report: Report,
}

#[derive(Serialize, JsonSchema)]
pub struct Repository {
    id: RepoId,
    name: RepoName,
    /// Why it cannot be scanned.
    problem: Option<String>,
}

impl ListQuery {
    async fn repository(&self, store: &Store) -> Result<Option<RepoId>, Refused> {
        let Some(name) = &self.repository else {
            return Ok(None);
        };
        Ok(Some(
            store
                .repository_named(name)
                .await?
                .ok_or_else(|| Refused::missing("repository"))?
                .id,
        ))
    }

    fn limit(&self) -> Result<u32, Refused> {
        Some(self.limit.unwrap_or(DEFAULT_LIMIT))
            .filter(|limit| (1..=MAX_LIMIT).contains(limit))
            .ok_or_else(|| Refused::bad(format!("`limit` must be from 1 to {MAX_LIMIT}")))
    }

    fn cursor<T: std::str::FromStr>(&self) -> Result<Option<T>, Refused> {
        self.cursor
            .as_deref()
            .map(str::parse)
            .transpose()
            .map_err(|_| Refused::bad("`cursor` must be the `next` of a page"))
    }
}

impl<T> Page<T> {
    /// `items` has one more than `limit` if there is a next page.
    fn of(mut items: Vec<T>, limit: u32, cursor: impl FnOnce(&T) -> String) -> Json<Self> {
        let more = items.len() > limit as usize;
        items.truncate(limit as usize);
        Json(Self {
            next: items.last().filter(|_| more).map(cursor),
            items,
        })
    }
}

pub async fn repositories(
    State(server): Shared,
    _: Operator,
) -> Result<Json<Page<Repository>>, Refused> {
    let all = server.engine.store.repositories().await?.into_iter();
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
    State(server): Shared,
    _: Operator,
    Asked(query): Asked<ListQuery>,
) -> Result<Json<Page<EnvironmentRow>>, Refused> {
    let (store, limit, offset) = (
        &server.engine.store,
        query.limit()?,
        query.cursor()?.unwrap_or(0u32),
    );
    let filter = EnvironmentFilter {
        repository: query.repository(store).await?,
        environment: query.environment,
        status: query.status,
        text: String::new(),
    };
    Ok(Page::of(
        store.environments(&filter, offset, limit + 1).await?,
        limit,
        |_| offset.saturating_add(limit).to_string(),
    ))
}

pub async fn environment(
    State(server): Shared,
    _: Operator,
    Path((repository, name)): Path<(String, String)>,
) -> Result<Json<WithFiles<EnvironmentRow>>, Refused> {
    let (store, missing) = (&server.engine.store, || Refused::missing("environment"));
    let (repository, name) = (
        RepoId(repository.parse().map_err(|_| missing())?),
        name.parse().map_err(|_| missing())?,
    );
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
    State(server): Shared,
    _: Operator,
    Asked(query): Asked<ListQuery>,
) -> Result<Json<Page<RunRow>>, Refused> {
    let (store, limit) = (&server.engine.store, query.limit()?);
    if query.status.is_some() {
        return Err(Refused::bad("runs cannot be chosen by `status`"));
    }
    let filter = RunFilter {
        repository: query.repository(store).await?,
        before: query.cursor()?,
        environment: query.environment,
    };
    Ok(Page::of(
        store.runs(&filter, limit + 1).await?,
        limit,
        |last| last.id.to_string(),
    ))
}

pub async fn run(
    State(server): Shared,
    _: Operator,
    Path(id): Path<String>,
) -> Result<Json<WithFiles<RunRow>>, Refused> {
    let found = server
        .engine
        .store
        .run(id.parse().map_err(|_| Refused::missing("run"))?)
        .await?;
    found
        .map(|(row, report)| Json(WithFiles { row, report }))
        .ok_or_else(|| Refused::missing("run"))
}
