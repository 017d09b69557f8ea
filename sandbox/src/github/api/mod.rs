//! The table of routes, and what their handlers share.

mod app;
pub mod checks;
mod git_data;
pub mod graphql;
mod issues;
mod pulls;

use std::collections::HashMap;

use serde_json::{Value, json};

use self::Handler::{App, Open, Page, Repo};
use super::auth::{Need, Token};
use super::repository::Repository;
use super::{GitHubSettings, State, oidc, pages, users};
use crate::http::{Answer, Reply, Request};

const DOCUMENTATION: &str = "https://docs.github.com/rest";

type Global = fn(&mut State, &Api) -> Answer;

#[derive(Clone, Copy)]
pub enum Handler {
    /// Outside the API.
    Page(Global),
    /// Needs no credentials, or checks them itself.
    Open(Global),
    /// Needs the App's JWT.
    App(Global),
    /// Needs a token.
    Token(Global),
    /// Needs a token that reaches the repository and has the permission.
    Repo(Need, fn(&mut Repository, &Api) -> Answer),
}

const METADATA: Need = ("metadata", "read");
const READ_CHECKS: Need = ("checks", "read");
const READ_CONTENTS: Need = ("contents", "read");
const READ_PULLS: Need = ("pull_requests", "read");
const CHECKS: Need = ("checks", "write");
const CONTENTS: Need = ("contents", "write");
const PULLS: Need = ("pull_requests", "write");

#[rustfmt::skip]
pub const ROUTES: &[(&str, Handler)] = &[
    ("GET /app", App(app::get)),
    ("GET /app/installations", App(app::installations)),
    ("GET /app/installations/{installation_id}", App(app::installation)),
    ("POST /app/installations/{installation_id}/access_tokens", App(app::mint)),
    ("GET /repos/{owner}/{repo}/installation", App(app::repository_installation)),
    ("POST /app-manifests/{code}/conversions", Open(pages::convert)),
    ("GET /user", Open(users::user)),
    ("GET /user/installations", Open(users::installations)),
    ("GET /user/installations/{installation_id}/repositories", Open(users::repositories)),
    ("GET /installation/repositories", Handler::Token(app::repositories)),
    ("GET /repos/{owner}/{repo}", Repo(METADATA, |repository, _| ok(repository.json()))),
    ("GET /repositories/{id}", Repo(METADATA, |repository, _| ok(repository.json()))),
    ("GET /repos/{owner}/{repo}/rules/branches/{branch}", Repo(METADATA, git_data::rules)),
    ("GET /repos/{owner}/{repo}/pulls", Repo(READ_PULLS, pulls::list)),
    ("POST /repos/{owner}/{repo}/pulls", Repo(PULLS, pulls::create)),
    ("GET /repos/{owner}/{repo}/pulls/{pull_number}", Repo(READ_PULLS, pulls::get)),
    ("PATCH /repos/{owner}/{repo}/pulls/{pull_number}", Repo(PULLS, pulls::update)),
    ("PUT /repos/{owner}/{repo}/pulls/{pull_number}/merge", Repo(CONTENTS, pulls::merge)),
    ("POST /repos/{owner}/{repo}/pulls/{pull_number}/requested_reviewers", Repo(PULLS, pulls::request_reviews)),
    ("GET /repos/{owner}/{repo}/issues/{issue_number}", Repo(READ_PULLS, issues::get)),
    ("POST /repos/{owner}/{repo}/issues/{issue_number}/labels", Repo(PULLS, issues::add_labels)),
    ("DELETE /repos/{owner}/{repo}/issues/{issue_number}/labels/{name}", Repo(PULLS, issues::remove_label)),
    ("POST /repos/{owner}/{repo}/issues/{issue_number}/assignees", Repo(PULLS, issues::assign)),
    ("GET /repos/{owner}/{repo}/issues/{issue_number}/comments", Repo(READ_PULLS, issues::comments)),
    ("POST /repos/{owner}/{repo}/issues/{issue_number}/comments", Repo(PULLS, issues::comment)),
    ("PATCH /repos/{owner}/{repo}/issues/comments/{comment_id}", Repo(PULLS, issues::edit_comment)),
    ("GET /repos/{owner}/{repo}/issues/{issue_number}/events", Repo(READ_PULLS, issues::events)),
    ("POST /repos/{owner}/{repo}/check-runs", Repo(CHECKS, checks::create)),
    ("PATCH /repos/{owner}/{repo}/check-runs/{check_run_id}", Repo(CHECKS, checks::update)),
    ("GET /repos/{owner}/{repo}/commits/{ref}/check-runs", Repo(READ_CHECKS, checks::list)),
    ("POST /repos/{owner}/{repo}/git/blobs", Repo(CONTENTS, git_data::create_blob)),
    ("POST /repos/{owner}/{repo}/git/trees", Repo(CONTENTS, git_data::create_tree)),
    ("POST /repos/{owner}/{repo}/git/commits", Repo(CONTENTS, git_data::create_commit)),
    ("GET /repos/{owner}/{repo}/git/commits/{commit_sha}", Repo(READ_CONTENTS, git_data::commit)),
    ("GET /repos/{owner}/{repo}/git/ref/{ref}", Repo(READ_CONTENTS, git_data::reference)),
    ("GET /login/oauth/authorize", Page(users::ask)),
    ("POST /login/oauth/authorize", Page(users::authorize)),
    ("POST /login/oauth/access_token", Page(users::exchange)),
    ("POST /settings/apps/new", Page(pages::new_app)),
    ("POST /organizations/{org}/settings/apps/new", Page(pages::new_app)),
    ("GET /apps/{app_slug}/installations/new", Page(pages::install_app)),
    ("POST /apps/{app_slug}/installations/new", Page(pages::install)),
    ("GET /{owner}/{repo}/pull/{pull_number}", Page(pages::pull)),
    ("GET /_services/token/.well-known/openid-configuration", Page(oidc::discovery)),
    ("GET /_services/token/.well-known/jwks", Page(oidc::key_set)),
    ("GET /_services/token/jobs/{id}", Page(oidc::request_token)),
];

pub fn ok(body: Value) -> Answer {
    Ok(Reply::json(200, &body))
}

pub fn created(body: Value) -> Answer {
    Ok(Reply::json(201, &body))
}

pub fn error(status: u16, message: &str) -> Reply {
    let body = json!({
        "message": message,
        "documentation_url": DOCUMENTATION,
        "status": status.to_string(),
    });
    Reply::json(status, &body)
}

pub fn not_found() -> Reply {
    error(404, "Not Found")
}

fn validation_failed(detail: Value) -> Reply {
    let body = json!({
        "message": "Validation Failed",
        "errors": [detail],
        "documentation_url": DOCUMENTATION,
    });
    Reply::json(422, &body)
}

fn custom(message: &str) -> Reply {
    validation_failed(json!({"resource": "PullRequest", "code": "custom", "message": message}))
}

/// A refusal that, like GitHub's, has no message.
fn invalid(field: &str) -> Reply {
    validation_failed(json!({"resource": "PullRequest", "code": "invalid", "field": field}))
}

fn bad_request(why: &str) -> Reply {
    error(422, &format!("Invalid request.\n\n{why}"))
}

/// A field that may be left out, but may not be null or of another type.
fn optional<'a>(object: &'a Value, name: &str) -> Result<Option<&'a str>, Reply> {
    let wrong = |value| {
        bad_request(&format!(
            "For 'properties/{name}', {value} is not a string."
        ))
    };
    object
        .get(name)
        .map(|value| value.as_str().ok_or_else(|| wrong(value)))
        .transpose()
}

fn required<'a>(object: &'a Value, name: &str) -> Result<&'a str, Reply> {
    optional(object, name)?.ok_or_else(|| bad_request(&format!("\"{name}\" wasn't supplied.")))
}

fn strings(object: &Value, name: &str) -> Result<Vec<String>, Reply> {
    let list = object.get(name).cloned().unwrap_or(json!([]));
    serde_json::from_value(list)
        .map_err(|_| bad_request(&format!("\"{name}\" is not an array of strings.")))
}

fn at_most(characters: usize, name: &str, text: &str) -> Result<(), Reply> {
    let fits = text.chars().count() <= characters;
    let refusal = || {
        custom(&format!(
            "{name} is too long (maximum is {characters} characters)"
        ))
    };
    fits.then_some(()).ok_or_else(refusal)
}

/// One request, as its handler sees it.
pub struct Api<'a> {
    pub request: &'a Request,
    pub parameters: HashMap<&'static str, String>,
    body: Value,
    web: String,
    settings: GitHubSettings,
    token: Option<Token>,
}

impl<'a> Api<'a> {
    pub fn new(
        request: &'a Request,
        parameters: HashMap<&'static str, String>,
        state: &State,
        token: Option<Token>,
    ) -> Result<Self, Reply> {
        let body = if request.body.is_empty() || !request.path.starts_with("/api/") {
            json!({})
        } else {
            serde_json::from_slice(&request.body)
                .map_err(|_| error(400, "Problems parsing JSON"))?
        };
        Ok(Self {
            request,
            parameters,
            body,
            web: state.web.clone(),
            settings: state.settings.clone(),
            token,
        })
    }

    pub fn token(&self) -> &Token {
        self.token.as_ref().expect("a route that takes a token")
    }

    fn actor(&self) -> &'static str {
        self.token().login()
    }

    pub fn parameter(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", String::as_str)
    }

    pub fn number(&self, name: &str) -> Result<u64, Reply> {
        self.parameter(name).parse().map_err(|_| not_found())
    }

    /// The number of the pull request in the path, if it exists.
    pub fn pull(&self, repository: &Repository) -> Result<u64, Reply> {
        let number = self
            .number("pull_number")
            .or_else(|_| self.number("issue_number"))?;
        (1..=repository.pulls.len() as u64)
            .contains(&number)
            .then_some(number)
            .ok_or_else(not_found)
    }

    /// The page that was asked for. With a `key`, the list is wrapped in an object with its count.
    pub fn page<T>(&self, key: Option<&str>, items: &[T], show: impl Fn(&T) -> Value) -> Answer {
        let asked = |name| {
            self.request
                .query(name)?
                .parse::<usize>()
                .ok()
                .filter(|n| *n > 0)
        };
        let size = asked("per_page")
            .unwrap_or(30)
            .min(self.settings.page_size.unwrap_or(100))
            .max(1);
        let page = asked("page").unwrap_or(1);
        let list: Value = items
            .chunks(size)
            .nth(page - 1)
            .unwrap_or_default()
            .iter()
            .map(show)
            .collect();
        let body = match key {
            Some(key) => json!({"total_count": items.len(), key: list}),
            None => list,
        };
        let reply = Reply::json(200, &body);
        let last = items.len().div_ceil(size);
        let link = |(number, relation): (usize, &str)| {
            let others = self
                .request
                .query
                .split('&')
                .filter(|pair| !pair.is_empty() && !pair.starts_with("page="));
            let query: String = others.flat_map(|pair| [pair, "&"]).collect();
            format!(
                "<{}{}?{query}page={number}>; rel=\"{relation}\"",
                self.web, self.request.path
            )
        };
        let before = (page > 1).then(|| [(page - 1, "prev"), (1, "first")]);
        let after = (page < last).then(|| [(page + 1, "next"), (last, "last")]);
        let links: Vec<_> = before
            .into_iter()
            .chain(after)
            .flatten()
            .map(link)
            .collect();
        Ok(if links.is_empty() {
            reply
        } else {
            reply.header("link", links.join(", "))
        })
    }
}
