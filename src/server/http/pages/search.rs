//! From any id, name, file or lookup to the places that use it.

use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::Params;
use super::html::PageResponse;
use super::session::Session;
use super::{id_views, views};
use crate::base::names::{EnvironmentName, RepoId};
use crate::proposal::markdown;
use crate::server::http::api;
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::server::links;
use crate::store::{EnvironmentFilter, IdCursor, IdFilter, SearchText, Store};
use crate::watch::IdState;

const IDS_PER_PAGE: usize = 100;
const MAX_ENVIRONMENTS: u32 = 30;
const MAX_LOOKUPS: usize = 25;

#[derive(Deserialize)]
pub struct SearchQuery {
    #[serde(default)]
    q: String,
    repository: Option<i64>,
    environment: Option<EnvironmentName>,
    state: Option<IdState>,
    cursor: Option<String>,
}

impl SearchQuery {
    /// The address of the same search from this cursor on.
    fn url_from(&self, cursor: &IdCursor) -> String {
        let repository = self.repository.map(|id| id.to_string()).unwrap_or_default();
        let pairs = [
            ("q", self.q.trim()),
            ("repository", &repository),
            (
                "environment",
                self.environment
                    .as_ref()
                    .map_or("", EnvironmentName::as_str),
            ),
            ("state", self.state.map_or("", IdState::word)),
            ("cursor", &cursor.to_string()),
        ];
        links::with_query("/search", &pairs)
    }
}

pub async fn search(
    State(server): Shared,
    session: Session,
    Params(query): Params<SearchQuery>,
) -> Result<PageResponse, PageResponse> {
    let store = &session.viewer.store;
    let filter = IdFilter {
        repository: query.repository.map(RepoId),
        environment: query.environment.clone(),
        state: query.state,
        text: api::search_text(&query.q)?,
    };
    let cursor = query.cursor.as_deref().map(str::parse).transpose();
    let cursor = cursor.map_err(|()| HttpError::missing("page of this search"))?;
    let page = store
        .ids(&filter, cursor.unwrap_or_default(), IDS_PER_PAGE)
        .await?;
    let narrowed =
        query.repository.is_some() || query.environment.is_some() || query.state.is_some();

    let mut variables = json!({
        "q": query.q.trim(),
        "state": query.state.map(IdState::label),
        "environment": query.environment,
        "narrowed": narrowed,
        "widen": links::with_query("/search", &[("q", query.q.trim())]),
        "groups": id_views::by_environment(&page.items, &server.engine.app.client.urls.web),
        "next": page.next.map(|cursor| query.url_from(&cursor)),
        "not_searched": id_views::not_searched(&store.not_searched(&filter).await?),
        "environments": [],
        "lookup_groups": [],
        "cut": false,
    });
    // Environments and lookups have no pages of their own, so they go with the first page of ids.
    if !filter.text.is_empty() && !narrowed && query.cursor.is_none() {
        let named = EnvironmentFilter {
            text: query.q.trim().to_owned(),
            ..EnvironmentFilter::default()
        };
        let environments = store.environments(&named, 0, MAX_ENVIRONMENTS).await?;
        variables["environments"] = environments.iter().map(views::environment).collect();
        let lookups = lookup_groups(store, &filter.text).await?;
        variables["lookup_groups"] = lookups.groups.into();
        variables["cut"] = lookups.cut.into();
    }
    session.render("search.html", variables)
}

struct LookupGroups {
    groups: Vec<Value>,
    /// More environments may match.
    cut: bool,
}

/// A table of lookups for each environment. They also find what no file holds as an id: a port, a lookup
/// that has no answer, or a value that is only proposed.
async fn lookup_groups(store: &Store, text: &SearchText) -> anyhow::Result<LookupGroups> {
    let hits = store.search(text, MAX_ENVIRONMENTS).await?;
    let mut groups = Vec::new();
    for hit in &hits {
        let rows = views::lookups(&hit.report, text, &hit.environment);
        if !rows.is_empty() {
            groups.push(json!({
                "repository": hit.repository,
                "name": hit.environment,
                "url": links::environment_path(hit.repository_id, &hit.environment),
                "lookups": markdown::first(&rows, MAX_LOOKUPS),
            }));
        }
    }
    Ok(LookupGroups {
        groups,
        cut: hits.len() == MAX_ENVIRONMENTS as usize,
    })
}
