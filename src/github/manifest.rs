//! Creating the App from a manifest.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::repository::escape;
use super::{App, Client};

/// What GitHub hands over, once. It holds secrets, so it has no `Debug`.
#[derive(Deserialize)]
pub struct CreatedApp {
    pub id: u64,
    pub html_url: String,
    pub pem: String,
    pub webhook_secret: Option<String>,
    pub client_id: Option<String>,
    pub client_secret: Option<String>,
    #[serde(default)]
    pub owner: Value,
}

/// The App that set-up asks GitHub to create.
pub struct NewApp<'a> {
    pub name: &'a str,
    pub public_url: &'a str,
    /// The address at which the browser has reached the server. GitHub sends it back there, since
    /// `public_url` may be wrong or not work yet.
    pub browser_url: &'a str,
    /// Whether GitHub can reach the server. If not, it has only its refresh to go by.
    pub webhooks: bool,
    /// Whether it will ask teams for reviews, which takes one more permission.
    pub team_reviewers: bool,
}

impl NewApp<'_> {
    /// Describes a private App with the least permissions.
    pub fn manifest(&self) -> Value {
        let Self {
            name,
            public_url,
            browser_url,
            webhooks,
            team_reviewers,
        } = *self;
        let mut manifest = json!({
            "name": name,
            "description": "Keeps the AWS ids in a GitOps repository true.",
            "url": public_url,
            "redirect_url": format!("{browser_url}/setup/callback"),
            "callback_urls": [format!("{public_url}/sign-in/github/callback")],
            "setup_url": format!("{public_url}/repositories/installed"),
            "setup_on_update": true,
            "public": false,
            "default_permissions": {"metadata": "read", "merge_queues": "read"},
        });
        for permission in App::WRITES {
            manifest["default_permissions"][permission] = "write".into();
        }
        if team_reviewers {
            manifest["default_permissions"]["members"] = "read".into();
        }
        if webhooks {
            manifest["hook_attributes"] = json!({"url": format!("{public_url}/webhooks/github")});
            manifest["default_events"] = json!([
                "check_run",
                "check_suite",
                "merge_group",
                "pull_request",
                "push",
                "repository",
                "repository_dispatch"
            ]);
        }
        manifest
    }
}

impl Client {
    /// The page that lists an organisation's Apps, or for an empty name a person's own.
    pub fn apps_url(&self, organisation: &str) -> String {
        let owner = if organisation.is_empty() {
            String::new()
        } else {
            format!("/organizations/{}", escape(organisation))
        };
        format!("{}{owner}/settings/apps", self.urls.web)
    }

    /// Where a browser posts the manifest.
    pub fn new_app_url(&self, organisation: &str, state: &str) -> String {
        format!("{}/new?state={state}", self.apps_url(organisation))
    }

    pub fn finish_app(&self, code: &str) -> anyhow::Result<CreatedApp> {
        self.send(
            &Method::POST,
            &format!("/app-manifests/{}/conversions", escape(code)),
            None,
            None,
        )?
        .success()?
        .json()
    }
}
