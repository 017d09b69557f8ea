//! The first page: every environment, worst first.

use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};
use strum::VariantArray;

use super::errors::Params;
use super::html::PageResponse;
use super::session::Session;
use super::{id_views, views};
use crate::proposal::markdown;
use crate::proposal::outcome::Status;
use crate::server::http::state::Shared;
use crate::server::{links, wording};
use crate::store::{EnvironmentFilter, StatusCounts};

const PAGE: u32 = 100;
const MAX_PROBLEMS: usize = 20;
/// These have a tile even when no environment is counted under them.
const USUAL_TILES: [Status; 6] = [
    Status::Dead,
    Status::Failed,
    Status::Waiting,
    Status::Proposed,
    Status::Held,
    Status::InSync,
];

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Query {
    status: String,
    filter: String,
    page: u16,
}

pub async fn page(
    State(server): Shared,
    session: Session,
    Params(query): Params<Query>,
) -> Result<PageResponse, PageResponse> {
    let store = &session.viewer.store;
    let filter = EnvironmentFilter {
        tile: query.status.parse().ok(),
        text: query.filter.trim().to_owned(),
        ..EnvironmentFilter::default()
    };
    let offset = u32::from(query.page) * PAGE;
    let rows = store.environments(&filter, offset, PAGE + 1).await?;
    let counts = store.status_counts(&filter.text).await?;
    let total: i64 = counts.environments.values().sum();
    let repositories = store.repositories().await?;

    let text = filter.text.to_lowercase();
    let troubled: Vec<Value> = repositories
        .iter()
        .filter(|found| {
            let is_listed = rows.iter().any(|row| row.repository_id == found.id);
            is_listed || found.name.as_str().to_lowercase().contains(&text)
        })
        .filter_map(|found| Some(json!({"name": found.name, "problem": found.problem.as_ref()?})))
        .collect();
    let page = |number: u16| {
        let pairs = [
            ("status", query.status.as_str()),
            ("filter", &filter.text),
            ("page", &number.to_string()),
        ];
        links::with_query("/", &pairs)
    };
    let variables = json!({
        "tiles": tiles(&counts, &filter),
        "troubled": markdown::first(&troubled, MAX_PROBLEMS),
        "repositories": repositories.len(),
        "install_url": store.last_discovery().await?.install_url,
        "overridden": server.engine.settings.stored.overridden.len(),
        "coverage": counts.ids.coverage(),
        "troubles": id_views::troubles(Some(&counts.ids)),
        "unsearched_files": counts.ids.unsearched_files,
        "unexamined": counts.unexamined,
        "total": total,
        "rows": rows.iter().take(PAGE as usize).map(views::environment).collect::<Vec<_>>(),
        "filter": filter.text,
        "status": filter.tile,
        "previous": query.page.checked_sub(1).map(page),
        "next": query.page.checked_add(1).filter(|_| rows.len() > PAGE as usize).map(page),
    });
    session.render("overview.html", variables)
}

/// A count for each status, worst first. Each tile turns its own filter on or off.
fn tiles(counts: &StatusCounts, filter: &EnvironmentFilter) -> Value {
    let tile = |status: &Status| {
        let is_chosen = filter.tile == Some(*status);
        let word = if is_chosen { "" } else { status.word() };
        json!({
            "status": status,
            "label": match status {
                Status::InSync if counts.partly_examined.contains(status) => wording::IN_SYNC_WHERE_CHECKED,
                _ => status.label(),
            },
            "count": counts.tiles.get(status).unwrap_or(&0),
            "url": links::with_query("/", &[("status", word), ("filter", &filter.text)]),
            "chosen": is_chosen,
        })
    };
    let is_shown =
        |status: &&Status| USUAL_TILES.contains(status) || counts.tiles.contains_key(status);
    Status::VARIANTS
        .iter()
        .rev()
        .filter(is_shown)
        .map(tile)
        .collect()
}
