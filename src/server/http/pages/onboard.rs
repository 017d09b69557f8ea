//! The button that asks for an onboarding pull request.

use axum::Form;
use axum::extract::{Path, State};
use axum::http::HeaderMap;
use axum::response::Redirect;
use serde::Deserialize;

use super::html::PageResponse;
use super::session::Session;
use crate::server::http::error::HttpError;
use crate::server::http::state::Shared;
use crate::store::{Job, Reason};

#[derive(Deserialize)]
pub struct Fields {
    #[serde(default)]
    form_token: String,
}

pub async fn request(
    State(server): Shared,
    session: Session,
    Path((owner, name)): Path<(String, String)>,
    headers: HeaderMap,
    Form(form): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    session.check_form(&headers, &form.form_token)?;
    let engine = &server.engine;
    let missing = || HttpError::missing("repository");
    let name = format!("{owner}/{name}").parse().map_err(|_| missing())?;
    let stored = session.viewer.store.repository_named(&name).await?;
    let grants = &engine.settings.grants;
    let repository = stored
        .filter(|stored| grants.cover(&stored.name, stored.owner))
        .ok_or_else(missing)?;
    session.viewer.require_write(repository.id)?;
    let request = Job::onboard(repository.id).because(Reason::Dispatch);
    engine.store.request(&request.forced()).await?;
    engine.wake.notify_one();
    Ok(PageResponse::of(Redirect::to("/repositories")))
}
