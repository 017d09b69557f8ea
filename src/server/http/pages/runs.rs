//! The history of runs, and the page of one.

use axum::extract::{Path, State};
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::Params;
use super::html::PageResponse;
use super::session::Session;
use super::{id_views, views};
use crate::base::names::{EnvironmentName, RepoId};
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::server::links::{self, Revision};
use crate::store::{self, RunFilter};

const PAGE: u32 = 100;

#[derive(Deserialize)]
pub struct Query {
    repository: Option<i64>,
    environment: Option<EnvironmentName>,
    before: Option<i64>,
}

pub async fn list(
    session: Session,
    Params(query): Params<Query>,
) -> Result<PageResponse, PageResponse> {
    let filter = RunFilter {
        repository: query.repository.map(RepoId),
        environment: query.environment,
        before: query.before,
    };
    let runs = session.viewer.store.runs(&filter, PAGE).await?;
    let repository = filter
        .repository
        .map(|id| id.to_string())
        .unwrap_or_default();
    let environment = filter
        .environment
        .as_ref()
        .map_or("", EnvironmentName::as_str);
    let last_of_full_page = runs.last().filter(|_| runs.len() == PAGE as usize);
    let older = last_of_full_page.map(|last| {
        let pairs = [
            ("repository", repository.as_str()),
            ("environment", environment),
            ("before", &last.id.to_string()),
        ];
        links::with_query("/runs", &pairs)
    });
    let runs: Value = runs.iter().map(views::run).collect();
    session.render(
        "runs.html",
        json!({"runs": runs, "named": true, "older": older}),
    )
}

pub async fn page(
    State(server): Shared,
    session: Session,
    Path(id): Path<String>,
) -> Result<PageResponse, PageResponse> {
    let missing = || HttpError::missing("run");
    let found = session.viewer.store.run(id.parse().map_err(|_| missing())?);
    let (row, report) = found.await?.ok_or_else(missing)?;
    let revision = Revision {
        web_url: &server.engine.app.client.urls.web,
        repository: &row.repository,
        commit: row.outcome.commit.as_ref(),
    };
    let places = store::places(&report);
    let ids: Value = places
        .iter()
        .map(|place| id_views::id(place, &revision))
        .collect();
    let run = views::run(&row);
    let variables = json!({"result": run["result"], "run": run, "is_history": true, "files": views::files(&report), "ids": ids});
    session.render("run.html", variables)
}
