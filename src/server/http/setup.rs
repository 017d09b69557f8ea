//! `/setup`: creates the GitHub App from a manifest, takes the first grant, stores both, and closes.

use std::net::TcpListener;
use std::path::PathBuf;
use std::sync::Arc;

use axum::extract::{Query, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::routing::get;
use axum::{Form, Router};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::runtime::Handle;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::auth::{random_token, same};
use super::error::HttpError;
use super::pages::{PageResponse, render};
use super::state::blocking;
use crate::base::files;
use crate::base::web_url::WebUrl;
use crate::github::{self, Client};
use crate::server::settings::{Grants, Secrets, ServerSettings, SetupFile};

/// The state of the set-up pages.
struct Wizard {
    token: String,
    api_token: String,
    /// The operator has set one already, so it is not shown.
    own_api_token: bool,
    public_url: Option<WebUrl>,
    file: PathBuf,
    client: Client,
    /// What was sent to GitHub, by its `state`.
    pending: Mutex<Option<Pending>>,
    done: CancellationToken,
}

/// A manifest that the browser has taken to GitHub.
struct Pending {
    state: String,
    public_url: WebUrl,
    grant: Value,
}

/// The fields of the first form.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Answers {
    token: String,
    organisation: String,
    name: String,
    public_url: String,
    repositories: String,
    roles: String,
    team_reviewers: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Callback {
    code: String,
    state: String,
}

/// Serves the set-up pages. Returns when the App is stored, or at `stop`.
pub async fn set_up(
    listener: &TcpListener,
    settings: &ServerSettings,
    secrets: &Secrets,
    stop: &CancellationToken,
) -> anyhow::Result<()> {
    let wizard = Wizard {
        token: random_token()?,
        api_token: random_token()?,
        own_api_token: secrets.api_token.is_some(),
        public_url: settings.public_url.clone(),
        file: SetupFile::path(&settings.data_dir),
        client: settings.github.client(Handle::current())?,
        pending: Mutex::default(),
        done: stop.child_token(),
    };
    let address = listener.local_addr()?;
    let here = if address.ip().is_unspecified() {
        format!("http://localhost:{}", address.port())
    } else {
        format!("http://{address}")
    };
    let link = format!(
        "{}/setup?token={}",
        settings.public_url.as_ref().map_or(&here, |url| &url.0),
        wizard.token
    );
    tracing::info!(%address, link, "there is no GitHub App yet; open the link to create one");

    let done = wizard.done.clone();
    let routes = Router::new()
        .route("/healthz", get(async || "ok\n"))
        .route("/readyz", get(async || "waiting for set-up\n"))
        .route("/setup", get(ask).post(confirm))
        .route("/setup/callback", get(finish))
        .fallback(async || {
            PageResponse::from(HttpError::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "arnsync is not set up yet; its log has a link to start with",
            ))
        });
    super::listen::listen(listener, routes.with_state(Arc::new(wizard)), &done).await
}

impl Wizard {
    fn admit(&self, token: &str) -> Result<(), HttpError> {
        let open = same(token, &self.token) && !self.done.is_cancelled();
        open.then_some(()).ok_or_else(|| {
            HttpError::new(
                StatusCode::FORBIDDEN,
                "this link is not valid; the server's log has the one that is",
            )
        })
    }
}

/// Step 1: the form.
async fn ask(
    State(wizard): State<Arc<Wizard>>,
    headers: HeaderMap,
    Query(mut answers): Query<Answers>,
) -> Result<PageResponse, PageResponse> {
    wizard.admit(&answers.token)?;
    let header = |name: &str| headers.get(name).and_then(|value| value.to_str().ok());
    let seen = || {
        format!(
            "{}://{}",
            header("x-forwarded-proto").unwrap_or("http"),
            header(header::HOST.as_str()).unwrap_or_default()
        )
    };
    answers.public_url = wizard
        .public_url
        .as_ref()
        .map_or_else(seen, |url| url.0.clone());
    render("setup.html", json!({"answers": answers, "error": null}))
}

/// Step 2: shows what will be created, and sends the browser to GitHub.
async fn confirm(
    State(wizard): State<Arc<Wizard>>,
    Form(answers): Form<Answers>,
) -> Result<PageResponse, PageResponse> {
    wizard.admit(&answers.token)?;
    let (public_url, grant) = match validate(&answers) {
        Ok(valid) => valid,
        Err(error) => {
            return Ok(
                render("setup.html", json!({"answers": answers, "error": error}))?
                    .with_status(StatusCode::BAD_REQUEST),
            );
        }
    };
    // GitHub refuses a webhook address that it can see is out of its reach.
    let local = |url: &str| {
        ["//localhost", "//127.", "//[::1]"]
            .iter()
            .any(|host| url.contains(host))
    };
    let webhooks = !local(&public_url.0) || local(&wizard.client.urls.web);
    let organisation = answers.organisation.trim();
    let state = random_token()?;
    let name = match (answers.name.trim(), organisation) {
        ("", "") => format!("arnsync-{}", &random_token()?[..6]),
        ("", organisation) => format!("arnsync-{organisation}").chars().take(34).collect(),
        (name, _) => name.to_owned(),
    };
    let manifest = github::NewApp {
        name: &name,
        public_url: &public_url.0,
        webhooks,
        team_reviewers: answers.team_reviewers.is_some(),
    }
    .manifest();
    let permissions: Vec<Value> = manifest["default_permissions"]
        .as_object()
        .into_iter()
        .flatten()
        .map(|(name, level)| json!({"name": name.replace('_', " "), "level": level}))
        .collect();
    let page = json!({
        "action": wizard.client.new_app_url(organisation, &state),
        "manifest": manifest.to_string(),
        "name": name,
        "permissions": permissions,
        "webhooks": webhooks,
        "grant": grant,
    });
    *wizard.pending.lock().await = Some(Pending {
        state,
        public_url,
        grant,
    });
    render("setup_confirm.html", page)
}

/// Gives the server's address and the first grant, or a sentence for the form.
fn validate(answers: &Answers) -> Result<(WebUrl, Value), String> {
    let words = |text: &str| {
        text.split_whitespace()
            .map(|word| word.trim_end_matches(',').to_owned())
            .collect::<Vec<_>>()
    };
    let repositories = words(&answers.repositories);
    let roles = words(&answers.roles);
    if repositories.is_empty() || !repositories.iter().all(|name| name.split('/').count() == 2) {
        return Err(
            "Name each repository as owner/name, such as acme/gitops or acme/*.".to_owned(),
        );
    } else if roles.is_empty()
        || !roles
            .iter()
            .all(|role| role.starts_with("arn:") && role.contains(":role/"))
    {
        return Err(
            "Name each role by its ARN, such as arn:aws:iam::111111111111:role/arnsync.".to_owned(),
        );
    } else if answers.name.trim().chars().count() > 34 {
        return Err("GitHub allows an App's name 34 characters.".to_owned());
    }
    let grant = json!({"repositories": repositories, "roles": roles});
    serde_json::from_value::<Grants>(json!([grant])).map_err(|error| error.to_string())?;
    Ok((
        answers
            .public_url
            .trim()
            .parse()
            .map_err(|error| format!("This server's address: {error}."))?,
        grant,
    ))
}

/// Step 3: GitHub sends the browser back with a code, which is exchanged for the App's key.
async fn finish(
    State(wizard): State<Arc<Wizard>>,
    Query(callback): Query<Callback>,
) -> Result<PageResponse, PageResponse> {
    let mut pending = wizard.pending.lock().await;
    let asked = pending
        .as_ref()
        .filter(|asked| same(&asked.state, &callback.state));
    let Pending {
        public_url, grant, ..
    } = asked.ok_or_else(|| {
        HttpError::new(
            StatusCode::FORBIDDEN,
            "this is not the set-up that was started here; begin again with the link in the log",
        )
    })?;
    let client = wizard.client.clone();
    let app = blocking(move || client.finish_app(&callback.code)).await;
    let app = app.map_err(|error| {
        HttpError::new(
            StatusCode::BAD_GATEWAY,
            format!(
                "GitHub did not hand over the App ({error:#}); reload this page, or begin again \
                 with the link in the log"
            ),
        )
    })?;

    // A private App is installed by its owner alone.
    let mut grant = grant.clone();
    grant["ownerId"] = app.owner["id"].clone();
    let setup = SetupFile {
        version: SetupFile::VERSION,
        app_id: app.id,
        private_key: app.pem,
        webhook_secret: app.webhook_secret,
        api_token: wizard.api_token.clone(),
        public_url: public_url.0.clone(),
        grants: json!([grant]),
    };
    files::write_private(&wizard.file, &format!("{:#}\n", json!(setup)))?;
    *pending = None;
    wizard.done.cancel();
    tracing::info!(file = %wizard.file.display(), "stored the App");
    render(
        "setup_done.html",
        json!({
            "install": format!("{}/installations/new", app.html_url),
            "api_token": (!wizard.own_api_token).then_some(&wizard.api_token),
            "file": wizard.file,
        }),
    )
}
