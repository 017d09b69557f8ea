//! From any name or id to the files that use it.

use axum::extract::{Query, State};
use serde::Deserialize;
use serde_json::json;

use super::html::PageResponse;
use super::session::Session;
use super::views;
use crate::base::text;
use crate::proposal::markdown;
use crate::server::http::state::Shared;
use crate::store::EnvironmentFilter;

const MAX_ENVIRONMENTS: u32 = 30;
const MAX_ROWS: usize = 25;

#[derive(Deserialize)]
pub struct Search {
    #[serde(default)]
    q: String,
}

pub async fn search(
    State(server): Shared,
    session: Session,
    Query(search): Query<Search>,
) -> Result<PageResponse, PageResponse> {
    let store = &server.engine.store;
    let wanted = text::truncate(search.q.trim(), 500);
    let (hits, environments) = match wanted.as_ref() {
        "" => Default::default(),
        wanted => (
            store.search(wanted, MAX_ENVIRONMENTS).await?,
            store
                .environments(
                    &EnvironmentFilter {
                        text: wanted.to_owned(),
                        ..EnvironmentFilter::default()
                    },
                    0,
                    MAX_ENVIRONMENTS,
                )
                .await?,
        ),
    };
    let groups = hits.iter().filter_map(|hit| {
        let rows = views::lookups(&hit.report, &wanted);
        let url = format!("/environments/{}/{}", hit.repository_id, hit.environment);
        (!rows.is_empty()).then(|| {
            json!({
                "repository": hit.repository,
                "name": hit.environment,
                "url": url,
                "lookups": markdown::first(&rows, MAX_ROWS),
            })
        })
    });
    let environments: Vec<_> = environments.iter().map(views::environment).collect();
    session.render(
        "search.html",
        json!({
            "q": wanted,
            "groups": groups.collect::<Vec<_>>(),
            "environments": environments,
            "cut": hits.len() == MAX_ENVIRONMENTS as usize,
        }),
    )
}
