//! What the set-up pages share.

use std::path::PathBuf;
use std::sync::Arc;

use axum::http::StatusCode;
use tokio::sync::Mutex;
use tokio_util::sync::CancellationToken;

use super::progress::{Draft, Progress};
use crate::base::web_url::WebUrl;
use crate::github::{Client, CreatedApp};
use crate::server::http::auth::same;
use crate::server::http::error::HttpError;

pub struct Wizard {
    pub data_dir: PathBuf,
    pub client: Client,
    pub given: Given,
    /// It is held while GitHub hands the App over, so that a reload waits for the result.
    pub progress: Mutex<Progress>,
    /// An App whose key could not be written, by its attempt's `state`. GitHub gives a key only once.
    pub unwritten: parking_lot::Mutex<Option<(String, CreatedApp)>>,
    pub done: CancellationToken,
}

pub type Shared = axum::extract::State<Arc<Wizard>>;

/// The settings that exist already, and will go before what set-up stores.
pub struct Given {
    pub public_url: Option<WebUrl>,
    pub api_token: bool,
    pub webhook_secret: bool,
    pub grants: bool,
}

/// Gives the draft to whoever has the token from the log.
pub fn admit<'a>(progress: &'a mut Progress, token: &str) -> Result<&'a mut Draft, HttpError> {
    match progress {
        Progress::Done(_) => Err(closed()),
        Progress::Open(draft) if same(token, &draft.token) => Ok(draft),
        Progress::Open(_) => Err(HttpError::new(
            StatusCode::FORBIDDEN,
            "this link is not valid; the server's log has the one that is",
        )),
    }
}

/// The answer once there is an App. Whoever gets it may have missed the page with the API token.
pub fn closed() -> HttpError {
    HttpError::new(
        StatusCode::NOT_FOUND,
        "set-up is closed, because the server has its App. If you missed the API token, it is \
         `apiToken` in setup.json in the server's data folder, and ARNSYNC_API_TOKEN sets another",
    )
}
