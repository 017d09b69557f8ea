//! Steps 1 and 2: the form, and the page that shows what will be created.
//!
//! The form's answers are stored and then redirected to, so Back and reload never send anything again.

use axum::Form;
use axum::extract::{Query, State};
use axum::http::HeaderMap;
use axum::response::Redirect;
use serde::Deserialize;
use serde_json::{Value, json};

use super::answers::{Answers, Choices, MAX_NAME_CHARACTERS};
use super::progress::{Attempt, Draft};
use super::wizard::{Shared, Wizard, admit};
use crate::github::NewApp;
use crate::server::http::auth::random_token;
use crate::server::http::origin;
use crate::server::http::pages::{PageResponse, render};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fields {
    token: String,
    state: String,
    #[serde(flatten)]
    answers: Answers,
}

/// Step 1: the form, with the last answers and their faults.
pub async fn ask(
    State(wizard): Shared,
    headers: HeaderMap,
    Query(fields): Query<Fields>,
) -> Result<PageResponse, PageResponse> {
    let mut progress = wizard.progress.lock().await;
    let draft = admit(&mut progress, &fields.token)?;
    let faults = draft.answers.as_ref().and_then(|sent| sent.check().err());
    let faults: Value = faults.into_iter().flatten().collect();
    let mut answers = draft.answers.clone().unwrap_or_else(|| Answers {
        public_url: origin::of(&headers),
        ..fields.answers
    });
    if let Some(given) = &wizard.given.public_url {
        answers.public_url.clone_from(&given.0);
    }
    let apps_url = |attempt: &Attempt| wizard.client.apps_url(attempt.answers.organisation.trim());
    let unstored = draft.unstored().map(|attempt| {
        json!({
            "name": attempt.app_name,
            "apps_url": apps_url(attempt),
            "code": attempt.code,
            "state": attempt.state,
        })
    });
    let variables = json!({
        "token": draft.token,
        "answers": answers,
        "faults": faults,
        "has_faults": faults != json!({}),
        "fixed_address": wizard.given.public_url.is_some(),
        "unstored": unstored.collect::<Vec<_>>(),
        "apps_url": draft.attempts.last().map(apps_url),
    });
    render("setup.html", variables)
}

/// Stores the answers, and leads on to step 2 or back to their faults.
pub async fn submit(
    State(wizard): Shared,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<PageResponse, PageResponse> {
    let mut progress = wizard.progress.lock().await;
    let draft = admit(&mut progress, &fields.token)?;
    let answers = fields.answers;
    let next = match answers.check() {
        Ok(choices) => {
            let state = begin_attempt(draft, &answers, &choices, origin::of(&headers))?;
            format!("/setup/confirm?token={}&state={state}", draft.token)
        }
        Err(_) => format!("/setup?token={}", draft.token),
    };
    draft.answers = Some(answers);
    progress.save(&wizard.data_dir)?;
    Ok(PageResponse::of(Redirect::to(&next)))
}

/// Adds an attempt for these answers, and gives its `state`.
fn begin_attempt(
    draft: &mut Draft,
    answers: &Answers,
    choices: &Choices,
    browser_url: String,
) -> anyhow::Result<String> {
    let app_name = match (answers.name.trim(), choices.organisation.as_str()) {
        ("", "") => format!("arnsync-{}", &random_token()?[..6]),
        ("", organisation) => format!("arnsync-{organisation}"),
        (name, _) => name.to_owned(),
    };
    let state = random_token()?;
    draft.add(Attempt {
        state: state.clone(),
        app_name: app_name.chars().take(MAX_NAME_CHARACTERS).collect(),
        answers: answers.clone(),
        browser_url,
        code: None,
    });
    Ok(state)
}

/// Step 2: shows everything that will be created and stored, and sends the browser to GitHub.
pub async fn confirm(
    State(wizard): Shared,
    Query(fields): Query<Fields>,
) -> Result<PageResponse, PageResponse> {
    let mut progress = wizard.progress.lock().await;
    let draft = admit(&mut progress, &fields.token)?;
    let back = format!("/setup?token={}", draft.token);
    // An attempt whose App exists must not create a second one. The form says what became of it.
    let attempt = draft.attempt(&fields.state);
    let attempt = attempt.filter(|attempt| attempt.code.is_none());
    let checked = attempt.and_then(|attempt| Some((attempt.answers.check().ok()?, attempt)));
    let Some((choices, attempt)) = checked else {
        return Ok(PageResponse::of(Redirect::to(&back)));
    };
    // GitHub refuses a webhook address that it can see is out of its reach.
    let out_of_reach =
        origin::is_local(&choices.public_url.0) && !origin::is_local(&wizard.client.urls.web);
    let app = NewApp {
        name: &attempt.app_name,
        public_url: &choices.public_url.0,
        browser_url: &attempt.browser_url,
        webhooks: !out_of_reach && attempt.answers.no_webhooks.is_none(),
        team_reviewers: attempt.answers.team_reviewers.is_some(),
    };
    let manifest = app.manifest();
    let permissions: Vec<Value> = manifest["default_permissions"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, level)| json!({"name": name.replace('_', " "), "level": level}))
        .collect();
    let cautions = cautions(&wizard, &choices, &app);
    let variables = json!({
        "action": wizard.client.new_app_url(&choices.organisation, &attempt.state),
        "manifest": manifest.to_string(),
        "back": back,
        "name": app.name,
        "github": wizard.client.urls.web,
        "organisation": choices.organisation,
        "address": app.public_url,
        "webhook_url": manifest["hook_attributes"]["url"],
        "permissions": permissions,
        "grant": choices.grant(),
        "cautions": cautions,
    });
    render("setup_confirm.html", variables)
}

/// What is allowed, but may not be what the operator means.
fn cautions(wizard: &Wizard, choices: &Choices, app: &NewApp) -> Vec<String> {
    let mut cautions = Vec::new();
    if choices.organisation.is_empty() {
        cautions.push(
            "The App will belong to your own account, and can serve only that account's \
             repositories. If they are an organisation's, go back and name it."
                .to_owned(),
        );
    }
    if app.browser_url != app.public_url {
        cautions.push(format!(
            "You have reached this server at `{}`, but webhooks and links will use `{}`.",
            app.browser_url, app.public_url
        ));
    }
    if wizard.given.grants {
        cautions.push(
            "The server's settings have `grants`, so those will be in force instead of this one."
                .to_owned(),
        );
    }
    if wizard.given.webhook_secret && app.webhooks {
        cautions.push(
            "`ARNSYNC_WEBHOOK_SECRET` is set, but GitHub will make a secret of its own. Unset the \
             variable, or enter its value in the App's settings afterwards."
                .to_owned(),
        );
    }
    cautions
}
