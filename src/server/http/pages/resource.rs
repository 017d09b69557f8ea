//! One resource's page: its state, every place that uses it, and its replacements over time.

use std::collections::BTreeSet;

use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::errors::Params;
use super::html::PageResponse;
use super::session::Session;
use super::{id_views, views};
use crate::server::http::api;
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::server::links::{self, Revision};
use crate::store::{FoundId, IdCursor, IdFilter, RecordedReplacement, Store};

/// How many places each of the page's searches looks at.
const MAX_PLACES: usize = 2000;
const MAX_REPLACEMENTS: u32 = 100;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    id: String,
}

/// The places that a search has found.
#[derive(Default)]
struct Places {
    found: Vec<FoundId>,
    /// There may be more.
    is_cut: bool,
}

pub async fn page(
    State(server): Shared,
    session: Session,
    Params(query): Params<Query>,
) -> Result<PageResponse, PageResponse> {
    let id = query.id.trim();
    if id.is_empty() {
        return Err(HttpError::bad("the address names no id; search for one instead").into());
    }
    let store = &session.viewer.store;
    let web_url = &server.engine.app.client.urls.web;
    let own = search(store, id, |found| found.place.row.id == id).await?;
    let namesakes = namesakes(store, id, &own.found).await?;
    let replacements = store.replacements(id, MAX_REPLACEMENTS).await?;

    let rows = || own.found.iter().map(|found| &found.place.row);
    let states: BTreeSet<_> = rows().map(|row| row.state).collect();
    let repositories: BTreeSet<_> = own.found.iter().map(|found| found.repository_id).collect();
    let replacements = replacements
        .iter()
        .map(|recorded| replacement(recorded, web_url));
    let variables = json!({
        "id": id,
        "kind": rows().map(|row| &row.kind).next(),
        "name": rows().find_map(|row| row.name.as_ref()),
        "states": states.iter().map(|state| json!({"state": state, "label": state.label()})).collect::<Value>(),
        "places": own.found.len(),
        "repositories": repositories.len(),
        "groups": id_views::by_environment(&own.found, web_url),
        "namesakes": id_views::by_environment(&namesakes.found, web_url),
        "search_url": (own.is_cut || namesakes.is_cut).then(|| links::with_query("/search", &[("q", id)])),
        "replacements": replacements.collect::<Value>(),
        "not_searched": id_views::not_searched(&store.not_searched(&IdFilter::default()).await?),
    });
    session.render("resource.html", variables)
}

async fn search(
    store: &Store,
    text: &str,
    is_wanted: impl Fn(&FoundId) -> bool,
) -> Result<Places, HttpError> {
    let filter = IdFilter {
        text: api::search_text(text)?,
        ..IdFilter::default()
    };
    let page = store.ids(&filter, IdCursor::default(), MAX_PLACES).await?;
    Ok(Places {
        found: page.items.into_iter().filter(is_wanted).collect(),
        is_cut: page.next.is_some(),
    })
}

/// Finds the other ids of the same kind and name in the same accounts and regions. They are other
/// spellings of the resource, such as its host name, or what came before or after it.
async fn namesakes(store: &Store, id: &str, own: &[FoundId]) -> Result<Places, HttpError> {
    let mut rows = own.iter().map(|found| &found.place.row);
    let Some((kind, name)) = rows.find_map(|row| Some((&row.kind, row.name.as_ref()?))) else {
        return Ok(Places::default());
    };
    let homes: BTreeSet<_> = own
        .iter()
        .map(|found| (&found.account, &found.region))
        .collect();
    let is_namesake = |found: &FoundId| {
        let row = &found.place.row;
        row.id != id
            && row.kind == *kind
            && row.name.as_ref() == Some(name)
            && homes.contains(&(&found.account, &found.region))
    };
    search(store, name, is_namesake).await
}

fn replacement(recorded: &RecordedReplacement, web_url: &str) -> Value {
    let change = &recorded.replacement;
    let revision = Revision {
        web_url,
        repository: &recorded.repository,
        commit: None,
    };
    json!({
        "when": views::when(recorded.noticed_at),
        "repository": recorded.repository,
        "name": recorded.environment,
        "url": links::environment_path(recorded.repository_id, &recorded.environment),
        "old": change.old,
        "old_url": links::resource_path(&change.old),
        "new": change.new,
        "new_url": links::resource_path(&change.new),
        "lookup": change.lookup,
        "is_recreation": change.is_recreation,
        "pull": change.pull.map(|number| json!({"number": number, "url": revision.pull_url(number)})),
    })
}
