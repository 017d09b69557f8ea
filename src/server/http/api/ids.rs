//! `GET /api/v1/ids`: who uses this id?

use axum::Json;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::read::{chosen_repository, page_size, parse_cursor};
use crate::base::names::{EnvironmentName, RepoName};
use crate::server::http::error::{HttpError, QueryString};
use crate::server::http::viewer::Viewer;
use crate::store::{FoundId, IdFilter, MAX_SEARCH_BYTES, NotSearched, SearchText};
use crate::watch::IdState;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct IdQuery {
    /// Part of an id, a resource's name, a file or a template; or a lookup, pasted from a template
    /// or a marker. Default: every id.
    q: Option<String>,
    repository: Option<RepoName>,
    environment: Option<EnvironmentName>,
    state: Option<IdState>,
    /// From 1 to 1000. Default: 100.
    limit: Option<u32>,
    /// The `next` of the page before.
    cursor: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdPage {
    /// By repository and environment, and worst first in each.
    pub items: Vec<FoundId>,
    /// The `cursor` of the next page; null on the last.
    pub next: Option<String>,
    /// Where an id may have been missed. Unless this is empty, no items does not mean "not used".
    pub not_searched: Vec<NotSearched>,
}

pub async fn list(
    viewer: Viewer,
    QueryString(query): QueryString<IdQuery>,
) -> Result<Json<IdPage>, HttpError> {
    let store = &viewer.store;
    let limit = page_size(query.limit)?;
    let cursor = parse_cursor(query.cursor.as_deref())?.unwrap_or_default();
    let filter = IdFilter {
        repository: chosen_repository(store, query.repository.as_ref()).await?,
        environment: query.environment,
        state: query.state,
        text: search_text(query.q.as_deref().unwrap_or_default())?,
    };
    // An empty page for a mistyped name would read as "not used there".
    if let Some(name) = &filter.environment
        && !store.has_environment(filter.repository, name).await?
    {
        return Err(HttpError::missing("environment"));
    }
    let page = store.ids(&filter, cursor, limit as usize).await?;
    Ok(Json(IdPage {
        items: page.items,
        next: page.next.map(|cursor| cursor.to_string()),
        not_searched: store.not_searched(&filter).await?,
    }))
}

/// Reads a search's text. One that is too long is refused, since cutting it would change the answer.
pub fn search_text(text: &str) -> Result<SearchText, HttpError> {
    if text.len() > MAX_SEARCH_BYTES {
        return Err(HttpError::bad(format!(
            "a search may have at most {MAX_SEARCH_BYTES} bytes"
        )));
    }
    Ok(SearchText::new(text))
}
