//! The App, its installations and their tokens.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::{Api, bad_request, created, error, not_found, ok};
use crate::github::auth::{self, Token};
use crate::github::{APP_ID, State, shapes};
use crate::http::Answer;
use crate::support::{iso, random_hex};

pub fn get(state: &mut State, _: &Api) -> Answer {
    let count = json!({"installations_count": state.installations.len()});
    ok(shapes::with(
        shapes::app(&state.web, &state.settings),
        count,
    ))
}

pub fn installations(state: &mut State, api: &Api) -> Answer {
    let all: Vec<_> = state.installations.values().collect();
    api.page(None, &all, |installation| {
        state.installation_json(installation)
    })
}

pub fn installation(state: &mut State, api: &Api) -> Answer {
    let installation = state
        .installation(api.number("installation_id")?)
        .ok_or_else(not_found)?;
    ok(state.installation_json(installation))
}

pub fn repository_installation(state: &mut State, api: &Api) -> Answer {
    let repository = &state.repositories[&state.locate(api, None)?];
    ok(state.installation_json(state.installation_of(repository).ok_or_else(not_found)?))
}

pub fn repositories(state: &mut State, api: &Api) -> Answer {
    let all: Vec<_> = state
        .repositories
        .values()
        .filter(|it| state.reaches(api.token(), it))
        .collect();
    api.page(Some("repositories"), &all, |repository| repository.json())
}

#[derive(Deserialize)]
struct Scope {
    #[serde(default)]
    repositories: Vec<String>,
    #[serde(default)]
    repository_ids: Vec<u64>,
    permissions: Option<BTreeMap<String, String>>,
}

pub fn mint(state: &mut State, api: &Api) -> Answer {
    let id = api.number("installation_id")?;
    if state.installation(id).ok_or_else(not_found)?.suspended {
        return Err(auth::suspended());
    }
    let scope = Scope::deserialize(&api.body).map_err(|why| bad_request(&why.to_string()))?;
    let by_name = scope
        .repositories
        .iter()
        .map(|name| state.selected(id).find(|it| it.short_name() == name));
    let by_id = scope
        .repository_ids
        .iter()
        .map(|wanted| state.selected(id).find(|it| it.id == *wanted));
    let chosen: Vec<_> = by_name.chain(by_id).collect::<Option<_>>().ok_or_else(|| {
        error(422, "There is at least one repository that does not exist or is not accessible to the parent installation.")
    })?;
    let granted = &state.settings.permissions;
    let mut permissions = scope
        .permissions
        .filter(|asked| !asked.is_empty())
        .unwrap_or_else(|| granted.clone());
    if !permissions
        .iter()
        .all(|(name, level)| auth::allows(granted, name, level))
    {
        return Err(error(
            422,
            "The permissions requested are not granted to this installation.",
        ));
    }
    permissions.insert("metadata".into(), "read".into());

    let secret = format!(
        "ghs_{APP_ID}_{}.{}-{}.{}",
        random_hex(36),
        random_hex(200),
        random_hex(180),
        random_hex(86)
    );
    let expires = Timestamp::now() + state.settings.token_life;
    let mut body = json!({
        "token": secret, "expires_at": iso(expires), "permissions": permissions,
        "repository_selection": "selected",
    });
    let ids: BTreeSet<_> = chosen.iter().map(|repository| repository.id).collect();
    if !ids.is_empty() {
        body["repositories"] = chosen.iter().map(|repository| repository.json()).collect();
    }
    let repositories = Some(ids).filter(|ids| !ids.is_empty());
    let lag = state.settings.token_lag;
    state.tokens.insert(
        secret,
        Token {
            installation: Some(id),
            repositories,
            permissions,
            expires,
            lag,
            owner: None,
        },
    );
    created(body)
}
