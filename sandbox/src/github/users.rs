//! People who sign in through the App, and what their tokens may list.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::json;
use url::Url;

use super::api::{Api, not_found, ok};
use super::repository::Repository;
use super::{CLIENT_ID, CLIENT_SECRET, GitHub, Repo, State, auth, pages, shapes};
use crate::http::{Answer, Reply, escape, form};
use crate::support::{random_hex, sha256_hex};

/// What a person may do in a repository.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    None,
    Read,
    Write,
}

#[derive(Default)]
pub struct Users {
    /// By login and repository.
    permissions: BTreeMap<(String, u64), Permission>,
    /// What was posted to get each code that has not been exchanged yet.
    codes: HashMap<String, HashMap<String, String>>,
    /// The login behind each token.
    pub tokens: HashMap<String, String>,
}

impl Repo {
    pub fn permit(&self, login: &str, permission: Permission) {
        let users = &mut self.github.state.lock().users;
        users
            .permissions
            .insert((login.into(), self.id), permission);
    }
}

impl GitHub {
    pub fn client_id(&self) -> &'static str {
        CLIENT_ID
    }

    pub fn client_secret(&self) -> &'static str {
        CLIENT_SECRET
    }

    /// The person takes their authorization of the App back.
    pub fn revoke_authorization(&self, login: &str) {
        self.state.lock().users.tokens.retain(|_, own| own != login);
    }
}

/// Asks who is there, in place of GitHub's own sign-in.
pub fn ask(state: &mut State, api: &Api) -> Answer {
    let query = form(api.request.query.as_bytes());
    check_request(state, &query)?;
    let hidden = |(name, value): (&String, &String)| {
        format!(
            "<input type=hidden name=\"{}\" value=\"{}\">",
            escape(name),
            escape(value)
        )
    };
    let fields: String = query.iter().map(hidden).collect();
    let content =
        format!("<form method=post>{fields}<input name=login><button>Authorize</button></form>");
    Ok(pages::page(200, "Authorize the App", &content))
}

/// Sends the browser back with a code. Without a login, the person has declined.
pub fn authorize(state: &mut State, api: &Api) -> Answer {
    let fields = form(&api.request.body);
    let mut back = check_request(state, &fields)?;
    let given_state = fields.get("state").map(|value| ("state", value));
    back.query_pairs_mut().extend_pairs(given_state);
    if fields.get("login").is_none_or(String::is_empty) {
        back.query_pairs_mut().append_pair("error", "access_denied");
    } else {
        let code = random_hex(20);
        back.query_pairs_mut().append_pair("code", &code);
        state.users.codes.insert(code, fields);
    }
    Ok(Reply::text(302, "").header("location", back))
}

/// Gives the address to return to. An App that came from a manifest has only the ones in that.
fn check_request(state: &State, fields: &HashMap<String, String>) -> Result<Url, Reply> {
    if fields.get("client_id").is_none_or(|id| id != CLIENT_ID) {
        return Err(not_found());
    }
    let is_registered = |url: &&String| {
        let urls = state
            .manifest
            .as_ref()
            .map(|manifest| &manifest["callback_urls"]);
        urls.is_none_or(|urls| {
            urls.as_array()
                .is_some_and(|urls| urls.contains(&json!(url)))
        })
    };
    let url = fields.get("redirect_uri").filter(is_registered);
    url.and_then(|url| Url::parse(url).ok()).ok_or_else(|| {
        pages::page(
            400,
            "The redirect_uri is not associated with this application",
            "",
        )
    })
}

/// Like GitHub, it refuses with status 200, and answers in JSON only if that is asked for.
pub fn exchange(state: &mut State, api: &Api) -> Answer {
    if api.request.header("accept") != Some("application/json") {
        return Ok(Reply::new(
            200,
            "application/x-www-form-urlencoded",
            "access_token=unread",
        ));
    }
    let fields = form(&api.request.body);
    let field = |name: &str| fields.get(name).map_or("", String::as_str);
    let refusal = |error: &str| Reply::json(200, &json!({"error": error}));
    if field("client_id") != CLIENT_ID || field("client_secret") != CLIENT_SECRET {
        return Err(refusal("incorrect_client_credentials"));
    }
    let hash = hex::decode(sha256_hex(field("code_verifier").as_bytes())).unwrap_or_default();
    let challenge = BASE64_URL_SAFE_NO_PAD.encode(hash);
    let asked = state.users.codes.remove(field("code"));
    let asked = asked.filter(|asked| {
        asked
            .get("code_challenge")
            .is_none_or(|own| *own == challenge)
    });
    let asked = asked.ok_or_else(|| refusal("bad_verification_code"))?;
    if asked["redirect_uri"] != field("redirect_uri") {
        return Err(refusal("redirect_uri_mismatch"));
    }
    let token = format!("ghu_{}", random_hex(36));
    state
        .users
        .tokens
        .insert(token.clone(), asked["login"].clone());
    ok(json!({
        "access_token": token, "expires_in": 28800, "token_type": "bearer", "scope": "",
        "refresh_token": format!("ghr_{}", random_hex(76)), "refresh_token_expires_in": 15_897_600,
    }))
}

pub fn user(state: &mut State, api: &Api) -> Answer {
    let profile = json!({
        "name": null, "company": null, "blog": "", "location": null, "email": null,
        "hireable": null, "bio": null, "public_repos": 0, "public_gists": 0, "followers": 0,
        "following": 0, "created_at": shapes::LONG_AGO, "updated_at": shapes::LONG_AGO,
    });
    ok(shapes::with(
        shapes::user(&state.web, state.login(api)?),
        profile,
    ))
}

pub fn installations(state: &mut State, api: &Api) -> Answer {
    let login = state.login(api)?;
    let all = state.installations.values();
    let own: Vec<_> = all
        .filter(|it| !state.permitted(login, it.id).is_empty())
        .collect();
    api.page(Some("installations"), &own, |it| {
        state.installation_json(it)
    })
}

pub fn repositories(state: &mut State, api: &Api) -> Answer {
    let own = state.permitted(state.login(api)?, api.number("installation_id")?);
    if own.is_empty() {
        return Err(not_found());
    }
    api.page(Some("repositories"), &own, |(repository, permission)| {
        let may = json!({"admin": false, "push": *permission == Permission::Write, "pull": true});
        shapes::with(repository.json(), json!({"permissions": may}))
    })
}

impl State {
    fn login(&self, api: &Api) -> Result<&str, Reply> {
        let login = auth::credential(api.request).and_then(|token| self.users.tokens.get(&token));
        login.map(String::as_str).ok_or_else(auth::bad_credentials)
    }

    fn permitted(&self, login: &str, installation: u64) -> Vec<(&Repository, Permission)> {
        let permitted = self.selected(installation).filter_map(|repository| {
            let permission = self.users.permissions.get(&(login.into(), repository.id))?;
            (*permission != Permission::None).then_some((repository, *permission))
        });
        permitted.collect()
    }
}
