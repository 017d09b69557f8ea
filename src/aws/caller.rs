//! Makes calls to AWS: paced, retried and paged.

use std::collections::HashSet;
use std::time::Duration;

use aws_credential_types::Credentials;

use super::access::Access;
use super::clients::{Clients, Quota};
use super::failure::Failure;
use crate::base::arn::Region;
use crate::base::failure::backoff;
use crate::catalog::{Rate, Scope};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MAX_PAGES: usize = 10_000;
/// How many calls for single resources or batches are under way at once, for each kind.
pub const CALLS_AT_ONCE: usize = 4;

/// Calls with one identity in one region.
#[derive(Clone)]
pub struct Caller<'a> {
    pub clients: &'a Clients,
    pub access: &'a Access,
    pub region: &'a Region,
    pub credentials: Credentials,
}

/// The rate limit that a call counts against.
#[derive(Clone, Copy)]
pub struct Limit {
    /// A service, or one of its operations.
    pub name: &'static str,
    pub scope: Scope,
    pub rate: Rate,
}

impl Caller<'_> {
    /// Makes a call when its turn comes, and again while its failure may be transient.
    pub async fn call<T, F>(&self, limit: Limit, attempt: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let quota = Quota {
            account: self.access.account.clone(),
            region: (limit.scope == Scope::Regional).then(|| self.region.clone()),
            name: limit.name,
        };
        let mut attempts = 0;
        loop {
            tokio::time::sleep(self.clients.take_turn(quota.clone(), limit.rate)).await;
            attempts += 1;
            match attempt().await {
                Err(failure) if attempts < failure.attempts() => {
                    tracing::debug!(service = limit.name, %failure, "trying AWS again");
                    pause_after(attempts).await;
                }
                result => return result,
            }
        }
    }
}

/// Waits before another attempt, and longer the more have failed.
pub async fn pause_after(attempts: u32) {
    tokio::time::sleep(backoff(FIRST_PAUSE, attempts - 1, LONGEST_PAUSE)).await;
}

/// Sends an SDK request through [`Caller::call`].
macro_rules! send {
    ($caller:expr, $sdk:ident, $limit:expr, $request:expr) => {{
        let caller = $caller;
        let request = $request;
        let attempt = || {
            let config = $sdk::Config::builder()
                .region(aws_config::Region::new(caller.region.to_string()))
                .credentials_provider(caller.credentials.clone());
            let sent = request.clone().customize().config_override(config).send();
            async {
                Box::pin(sent)
                    .await
                    .map_err($crate::aws::failure::Failure::from)
            }
        };
        caller.call($limit, attempt).await
    }};
}
pub(super) use send;

/// Gives every page or none. `page` takes a token, and gives its items and the next token.
pub async fn pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, Failure>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), Failure>>,
{
    let mut all = Vec::new();
    let mut token = None;
    let mut seen = HashSet::new();
    loop {
        let (items, next) = page(token).await?;
        all.extend(items);
        token = next.filter(|next| !next.is_empty());
        match &token {
            None => return Ok(all),
            Some(next) if seen.len() < MAX_PAGES && seen.insert(next.clone()) => {}
            Some(_) => return Err(Failure::malformed("has no last page")),
        }
    }
}
