//! Step 3: GitHub sends the browser back with a code, which is exchanged for the App's key.

use std::sync::Arc;

use anyhow::Context;
use axum::extract::{Query, State};
use axum::http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::progress::{Attempt, Progress, Receipt};
use super::wizard::{Shared, Wizard, closed};
use crate::base::{files, text};
use crate::github::CreatedApp;
use crate::server::http::auth::{random_token, same};
use crate::server::http::error::HttpError;
use crate::server::http::pages::{PageResponse, render};
use crate::server::http::state::{self, blocking};
use crate::server::settings::SetupFile;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Callback {
    code: String,
    state: String,
    /// An address with both, which the operator pastes if the browser could not load it.
    address: String,
}

impl Callback {
    fn with_pasted_values(mut self) -> Self {
        let (_, query) = self.address.trim().split_once('?').unwrap_or_default();
        for (name, value) in url::form_urlencoded::parse(query.as_bytes()) {
            match &*name {
                "code" => self.code = value.into_owned(),
                "state" => self.state = value.into_owned(),
                _ => {}
            }
        }
        self
    }
}

/// How the exchange ended.
enum Handover {
    Stored(Receipt),
    /// The App exists, but this server does not have its key. This holds the page's variables.
    NotStored(serde_json::Value),
}

pub async fn finish(
    State(wizard): Shared,
    Query(callback): Query<Callback>,
) -> Result<PageResponse, PageResponse> {
    // A handler is dropped when its browser leaves, and the key with it. A task of its own goes on.
    let task = tokio::spawn(take_over(wizard, callback.with_pasted_values()));
    match task.await.context("the hand-over panicked")?? {
        Handover::Stored(receipt) => last_page(&receipt),
        Handover::NotStored(variables) => {
            let page = render("setup_unstored.html", variables)?;
            Ok(page.with_status(StatusCode::BAD_GATEWAY))
        }
    }
}

/// Shows the last page again after set-up has closed, for a reload or a tab that was closed.
pub async fn show_again(
    State(server): state::Shared,
    Query(callback): Query<Callback>,
) -> Result<PageResponse, PageResponse> {
    let state = callback.with_pasted_values().state;
    let receipt = Progress::receipt(&server.engine.settings.data_dir, &state);
    last_page(&receipt.ok_or_else(closed)?)
}

fn last_page(receipt: &Receipt) -> Result<PageResponse, PageResponse> {
    render(
        "setup_done.html",
        json!({"receipt": receipt, "message": receipt.warning}),
    )
}

async fn take_over(wizard: Arc<Wizard>, callback: Callback) -> Result<Handover, HttpError> {
    let mut progress = wizard.progress.lock().await;
    let draft = match &mut *progress {
        Progress::Open(draft) => draft,
        Progress::Done(receipt) if same(&receipt.state, &callback.state) => {
            return Ok(Handover::Stored(receipt.clone()));
        }
        Progress::Done(_) => return Err(closed()),
    };
    let back = format!("/setup?token={}", draft.token);
    let attempt = draft.attempt(&callback.state);
    let attempt = attempt
        .filter(|_| !callback.code.is_empty())
        .ok_or_else(unknown_attempt)?;
    attempt.code = Some(callback.code.clone());
    let attempt = attempt.clone();
    // If the process dies from here on, the next one knows that the App exists.
    save_or_warn(&wizard, &progress);

    match fetch_and_store(&wizard, &attempt, callback.code).await {
        Ok(receipt) => {
            tracing::info!(file = %receipt.file.display(), "stored the App");
            *progress = Progress::Done(receipt.clone());
            save_or_warn(&wizard, &progress);
            wizard.done.cancel();
            Ok(Handover::Stored(receipt))
        }
        Err(error) => {
            let error = format!("{error:#}");
            let app = &attempt.app_name;
            tracing::error!(app, error, "GitHub created the App, but it is not stored");
            let organisation = attempt.answers.organisation.trim();
            let unstored = json!({
                "name": app,
                "apps_url": wizard.client.apps_url(organisation),
                "code": attempt.code,
                "state": attempt.state,
            });
            let variables = json!({"app": unstored, "error": error, "back": back});
            Ok(Handover::NotStored(variables))
        }
    }
}

fn unknown_attempt() -> HttpError {
    HttpError::new(
        StatusCode::FORBIDDEN,
        "this address does not belong to a set-up that was started here. If GitHub has created an \
         App, this server has not stored it: delete it on GitHub, and begin again with the link in \
         the log",
    )
}

/// The App matters more than the record of progress, so a failure to save that stops nothing.
fn save_or_warn(wizard: &Wizard, progress: &Progress) {
    if let Err(error) = progress.save(&wizard.data_dir) {
        tracing::warn!(
            error = format!("{error:#}"),
            "cannot save set-up's progress"
        );
    }
}

/// Gets the App from GitHub, unless an earlier try has, and writes `setup.json`.
async fn fetch_and_store(
    wizard: &Wizard,
    attempt: &Attempt,
    code: String,
) -> anyhow::Result<Receipt> {
    let kept = wizard
        .unwritten
        .lock()
        .take_if(|(state, _)| *state == attempt.state);
    let app = match kept {
        Some((_, app)) => app,
        None => {
            let client = wizard.client.clone();
            let fetched = blocking(move || client.finish_app(&code)).await;
            fetched.context("GitHub did not hand over its key")?
        }
    };
    let stored = store(wizard, attempt, &app);
    if stored.is_err() {
        *wizard.unwritten.lock() = Some((attempt.state.clone(), app));
    }
    stored
}

fn store(wizard: &Wizard, attempt: &Attempt, app: &CreatedApp) -> anyhow::Result<Receipt> {
    let choices = attempt.answers.check().ok();
    let choices = choices.context("the stored answers are not valid")?;
    // A private App is installed by its owner alone.
    let mut grant = choices.grant();
    grant["ownerId"] = app.owner["id"].clone();
    let api_token = (!wizard.given.api_token).then(random_token).transpose()?;
    let setup = SetupFile {
        version: SetupFile::VERSION,
        app_id: app.id,
        private_key: app.pem.clone(),
        webhook_secret: app.webhook_secret.clone(),
        client_id: app.client_id.clone(),
        client_secret: app.client_secret.clone(),
        api_token: api_token.clone(),
        public_url: choices.public_url.0.clone(),
        grants: json!([grant]),
    };
    let file = SetupFile::path(&wizard.data_dir);
    files::write_private(&file, &format!("{:#}\n", json!(setup)))?;

    let warning = app.owner["login"].as_str().and_then(|owner| {
        let foreign = choices.foreign_to(owner);
        (!foreign.is_empty()).then(|| {
            format!(
                "The App belongs to `{owner}`, so it cannot be installed on {}. To start over, \
                 delete the App on GitHub and `setup.json` here, and restart the server.",
                text::quoted_list(&foreign)
            )
        })
    });
    Ok(Receipt {
        state: attempt.state.clone(),
        stored_at: Timestamp::now(),
        file,
        install_url: format!("{}/installations/new", app.html_url),
        api_token,
        onboard: choices.onboard,
        warning,
    })
}
