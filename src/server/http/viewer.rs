//! Whoever reads the pages or the API, with the part of the store that they may see.

use std::sync::Arc;

use axum::extract::FromRequestParts;
use axum::http::header;
use axum::http::request::Parts;

use super::auth::{self, TokenKind};
use super::error::HttpError;
use super::sessions::{self, Identity, SessionKey};
use super::state::AppState;
use crate::base::names::RepoId;
use crate::store::Store;

pub struct Viewer {
    pub identity: Identity,
    /// A handler that answers a viewer must read from this, and not from the engine's own store.
    pub store: Store,
}

impl Viewer {
    pub fn new(server: &AppState, identity: Identity) -> Self {
        let store = &server.engine.store;
        let store = match &identity {
            Identity::Token(_) => store.clone(),
            Identity::Person { access, .. } => store.limited_to(&access.readable),
        };
        Self { identity, store }
    }

    /// Whether they hold the API token, and so may see and prod the server's own set-up.
    pub fn is_operator(&self) -> bool {
        matches!(self.identity, Identity::Token(TokenKind::Api))
    }

    pub fn may_write(&self, repository: RepoId) -> bool {
        match &self.identity {
            Identity::Token(kind) => *kind == TokenKind::Api,
            Identity::Person { access, .. } => access.writable.contains(&repository),
        }
    }

    pub fn require_write(&self, repository: RepoId) -> Result<(), HttpError> {
        let refusal = || HttpError::forbidden("this needs write access to the repository");
        self.may_write(repository).then_some(()).ok_or_else(refusal)
    }

    pub fn name(&self) -> &str {
        match &self.identity {
            Identity::Token(TokenKind::Api) => "API token",
            Identity::Token(TokenKind::ReadOnly) => "Read-only token",
            Identity::Person { login, .. } => login,
        }
    }
}

/// The API's reading routes take a token, or the cookie of someone who has signed in.
impl FromRequestParts<Arc<AppState>> for Viewer {
    type Rejection = HttpError;

    async fn from_request_parts(
        parts: &mut Parts,
        server: &Arc<AppState>,
    ) -> Result<Self, HttpError> {
        if !parts.headers.contains_key(header::AUTHORIZATION)
            && let Some(key) = SessionKey::of(&parts.headers)
            && let Some(identity) = sessions::identify(server, &key).await?
        {
            return Ok(Self::new(server, identity));
        }
        let kind = auth::require_token(server, parts)?;
        Ok(Self::new(server, Identity::Token(kind)))
    }
}
