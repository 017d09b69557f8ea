//! One call to AWS: paced, retried, and its error sorted by what can be done about it.

use std::collections::HashSet;
use std::error::Error;
use std::time::{Duration, Instant};

use aws_credential_types::Credentials;
use aws_sdk_sts::config::http::HttpResponse;
use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};

use super::{Access, Aws, Clients};
use crate::base::arn::Region;
use crate::base::failure::backoff;
use crate::base::pace::Bucket;
use crate::base::text;

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MAX_PAGES: usize = 10_000;

/// Action prefix, burst and calls a second, per account and region. They stay below AWS's own buckets,
/// which the load balancer controller draws from too.
const RATES: [(&str, u32, u32); 6] = [
    ("elasticloadbalancing:", 30, 8),
    ("ec2:", 50, 10),
    ("acm:ListCertificates", 1, 1),
    ("acm:", 8, 8),
    ("wafv2:", 4, 4),
    ("", 30, 30),
];

#[derive(Clone, Debug, thiserror::Error)]
#[error("{}{message}", if code.is_empty() { String::new() } else { format!("{code}: ") })]
pub struct Failure {
    pub code: String,
    pub message: String,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Unanswered,
    Throttled,
    Expired,
    Denied,
    Refused,
}

impl Failure {
    pub fn answered(status: u16, code: &str, message: &str) -> Self {
        let class = match code {
            _ if status == 429 || code.starts_with("Throttl") => Class::Throttled,
            "RequestLimitExceeded" | "TooManyRequestsException" => Class::Throttled,
            "ExpiredToken" | "ExpiredTokenException" | "RequestExpired" => Class::Expired,
            "AccessDenied" | "AccessDeniedException" | "UnauthorizedOperation" => Class::Denied,
            _ if (400..500).contains(&status) => Class::Refused,
            _ => Class::Unanswered,
        };
        // A signature error quotes the request that was signed, session token and all.
        let message = message
            .lines()
            .next()
            .filter(|_| !code.contains("Signature"))
            .unwrap_or_default();
        let message = match message {
            "" => format!("HTTP {status}"),
            message => text::truncate(message, 400).into_owned(),
        };
        Self {
            code: code.to_owned(),
            message,
            class,
        }
    }

    /// Named by its innermost cause; the outer ones only say that a request failed.
    pub fn unanswered(error: &dyn Error) -> Self {
        let cause = std::iter::successors(Some(error), |error| (*error).source()).last();
        Self {
            code: String::new(),
            message: cause.unwrap_or(error).to_string(),
            class: Class::Unanswered,
        }
    }

    pub fn malformed(what: &str) -> Self {
        Self {
            code: String::new(),
            message: format!("the answer {what}"),
            class: Class::Unanswered,
        }
    }

    pub fn is_not_found(&self) -> bool {
        self.code.contains("NotFound") || self.code == "WAFNonexistentItemException"
    }

    fn attempts(&self) -> u32 {
        match self.class {
            Class::Throttled => 7,
            Class::Unanswered => 3,
            Class::Expired | Class::Denied | Class::Refused => 1,
        }
    }
}

impl<E: ProvideErrorMetadata + Error + 'static> From<SdkError<E, HttpResponse>> for Failure {
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        match &error {
            SdkError::ServiceError(answer) => Self::answered(
                answer.raw().status().as_u16(),
                error.code().unwrap_or_default(),
                error.message().unwrap_or_default(),
            ),
            _ => Self::unanswered(&error),
        }
    }
}

/// Calls with one identity in one region.
pub struct Caller<'a> {
    pub aws: &'a Aws,
    pub clients: &'a Clients,
    pub access: &'a Access,
    pub region: &'a Region,
    pub credentials: Credentials,
}

impl Caller<'_> {
    /// `action` is as IAM names it.
    pub async fn call<T, F>(&self, action: &str, attempt: impl Fn() -> F) -> Result<T, Failure>
    where
        F: Future<Output = Result<T, Failure>>,
    {
        let mut attempts = 0;
        loop {
            tokio::time::sleep(self.turn(action)).await;
            attempts += 1;
            match attempt().await {
                Err(failure) if attempts < failure.attempts() => {
                    tracing::debug!(action, %failure, "trying AWS again");
                    tokio::time::sleep(backoff(FIRST_PAUSE, attempts - 1, LONGEST_PAUSE)).await;
                }
                result => return result,
            }
        }
    }

    fn turn(&self, action: &str) -> Duration {
        let [rates @ .., other] = RATES;
        let (group, burst, rate) = rates
            .into_iter()
            .find(|(prefix, ..)| action.starts_with(prefix))
            .unwrap_or(other);
        let key = (self.access.account.clone(), self.region.clone(), group);
        let mut buckets = self.aws.buckets.lock();
        buckets
            .entry(key)
            .or_insert_with(|| Bucket::new(burst, Duration::from_secs(1) / rate))
            .take(Instant::now())
    }
}

/// Sends an SDK request through [`Caller::call`].
macro_rules! send {
    ($caller:expr, $sdk:ident, $action:expr, $request:expr) => {{
        let (caller, request) = ($caller, $request);
        let attempt = || {
            let config = $sdk::Config::builder()
                .region(aws_config::Region::new(caller.region.to_string()))
                .credentials_provider(caller.credentials.clone());
            let sent = request.clone().customize().config_override(config).send();
            async {
                Box::pin(sent)
                    .await
                    .map_err($crate::aws::call::Failure::from)
            }
        };
        caller.call($action, attempt).await
    }};
}
pub(super) use send;

/// Every page or none: `page` takes a token and gives its items and the next token.
pub async fn pages<T, F>(page: impl Fn(Option<String>) -> F) -> Result<Vec<T>, Failure>
where
    F: Future<Output = Result<(Vec<T>, Option<String>), Failure>>,
{
    let (mut all, mut token, mut seen) = (Vec::new(), None, HashSet::new());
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
