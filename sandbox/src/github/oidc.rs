//! The issuer of GitHub Actions' identity tokens.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::api::{Api, error, not_found, ok};
use super::repository::Repository;
use super::shapes::{user_id, with};
use super::{GitHub, PERSON, Repo, State, auth, keys};
use crate::http::Answer;

fn issuer(web: &str) -> String {
    format!("{web}/_services/token")
}

pub fn discovery(state: &mut State, _: &Api) -> Answer {
    let issuer = issuer(&state.web);
    ok(json!({
        "issuer": issuer, "jwks_uri": format!("{issuer}/.well-known/jwks"),
        "subject_types_supported": ["public"], "response_types_supported": ["id_token"],
        "id_token_signing_alg_values_supported": ["RS256"],
    }))
}

pub fn key_set(_: &mut State, _: &Api) -> Answer {
    ok(json!({"keys": [keys::ISSUER.jwk()]}))
}

/// What a job calls to get its token.
pub fn request_token(state: &mut State, api: &Api) -> Answer {
    if auth::credential(api.request).is_none_or(|secret| !state.tokens.contains_key(&secret)) {
        return Err(error(401, "Requires authentication"));
    }
    let repository = state
        .repositories
        .get(&api.number("id")?)
        .ok_or_else(not_found)?;
    let owner_url = format!("{}/{}", state.web, repository.owner());
    let audience = api.request.query("audience").unwrap_or(owner_url);
    ok(json!({"value": keys::ISSUER.sign(&claims(repository, &audience))}))
}

fn claims(repository: &Repository, audience: &str) -> Value {
    let name = &repository.name;
    let now = Timestamp::now().as_second();
    let reference = format!("refs/heads/{}", repository.default_branch);
    let workflow = format!("{name}/.github/workflows/apply.yml@{reference}");
    json!({
        "iss": issuer(&repository.web), "aud": audience, "sub": format!("repo:{name}:ref:{reference}"),
        "jti": crate::support::uuid(), "iat": now, "nbf": now - 5, "exp": now + 300,
        "repository": name, "repository_id": repository.id.to_string(),
        "repository_owner": repository.owner(),
        "repository_owner_id": user_id(repository.owner()).to_string(),
        "ref": reference, "ref_type": "branch", "event_name": "push", "actor": PERSON, "run_id": "1",
        "workflow_ref": workflow, "job_workflow_ref": workflow,
    })
}

impl GitHub {
    pub fn oidc_issuer(&self) -> String {
        issuer(&self.web)
    }
}

impl Repo {
    /// The token of a job on the default branch. `overrides` is an object of claims to replace.
    pub fn oidc_token(&self, audience: &str, overrides: Value) -> String {
        keys::ISSUER.sign(&with(
            self.read(|repository| claims(repository, audience)),
            overrides,
        ))
    }

    /// A token with the right claims and key id, signed with another key.
    pub fn forged_oidc_token(&self, audience: &str) -> String {
        keys::APP.sign(&self.read(|repository| claims(repository, audience)))
    }

    /// The variables through which a job with `id-token: write` asks for its token.
    pub fn oidc_env(&self) -> Vec<(&'static str, String)> {
        let url = format!(
            "{}/jobs/{}?api-version=2.0",
            self.github.oidc_issuer(),
            self.id
        );
        vec![
            ("ACTIONS_ID_TOKEN_REQUEST_URL", url),
            ("ACTIONS_ID_TOKEN_REQUEST_TOKEN", self.github.token()),
        ]
    }
}
