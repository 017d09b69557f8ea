//! A call that failed, sorted by what can be done about it.

use std::error::Error;
use std::fmt;

use aws_sdk_sts::config::http::HttpResponse;
use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};
use jiff::Timestamp;

use crate::base::text;

/// AWS accepts a signature that is at most five minutes off.
const MAX_DRIFT_MINUTES: i64 = 4;
const MAX_MESSAGE: usize = 400;

const THROTTLED: [&str; 6] = [
    "RequestLimitExceeded",
    "TooManyRequestsException",
    "RequestThrottled",
    "PriorRequestNotComplete",
    "SlowDown",
    "LimitExceededException",
];
const EXPIRED: [&str; 3] = ["ExpiredToken", "ExpiredTokenException", "RequestExpired"];
const DENIED: [&str; 6] = [
    "AccessDenied",
    "AccessDeniedException",
    "UnauthorizedOperation",
    "AuthorizationError",
    "ForbiddenException",
    "NotAuthorizedException",
];
const UNAUTHENTICATED: [&str; 7] = [
    "InvalidClientTokenId",
    "UnrecognizedClientException",
    "AuthFailure",
    "InvalidAccessKeyId",
    "InvalidToken",
    "MissingAuthenticationToken",
    "RequestTimeTooSkewed",
];

#[derive(Clone, Debug)]
pub struct Failure {
    /// AWS's error code. It is empty if AWS gave none.
    pub code: String,
    pub message: String,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// No reply, a server error, or a reply that makes no sense.
    Unanswered,
    Throttled,
    /// The credentials have run out.
    Expired,
    /// The credentials or the signature were not accepted, so no other call would fare better.
    Unauthenticated,
    /// A policy forbids the call.
    Denied,
    /// AWS gave another reason, which concerns this call alone.
    Refused,
}

/// What matters of an error reply.
pub struct ErrorReply<'a> {
    pub status: u16,
    pub code: &'a str,
    pub message: &'a str,
    /// Its `Date` header.
    pub date: Option<&'a str>,
}

impl From<ErrorReply<'_>> for Failure {
    fn from(reply: ErrorReply) -> Self {
        let ErrorReply { status, code, .. } = reply;
        let class = classify(status, code);
        let drift = reply.date.and_then(clock_drift);
        let (class, message) = match (class, drift) {
            (Class::Expired | Class::Unauthenticated, Some(drift)) => {
                (Class::Unauthenticated, drift)
            }
            _ => (class, quotable(&reply)),
        };
        Self {
            code: code.to_owned(),
            message,
            class,
        }
    }
}

fn classify(status: u16, code: &str) -> Class {
    if status == 429 || code.starts_with("Throttl") || THROTTLED.contains(&code) {
        Class::Throttled
    } else if EXPIRED.contains(&code) {
        Class::Expired
    } else if DENIED.contains(&code) {
        Class::Denied
    } else if !(400..500).contains(&status) || code.contains("Internal") {
        // A failure inside AWS is no answer, whichever status it comes with.
        Class::Unanswered
    } else if code.is_empty() || code.contains("Signature") || UNAUTHENTICATED.contains(&code) {
        // A refusal without a code comes from a proxy, and not from the service.
        Class::Unauthenticated
    } else {
        Class::Refused
    }
}

/// The part of AWS's message that is safe to show and the same on every run.
fn quotable(reply: &ErrorReply) -> String {
    let first_line = reply.message.lines().next().unwrap_or_default();
    // EC2 appends a blob that differs each time.
    let blob = first_line.find("Encoded authorization failure message");
    let message = first_line[..blob.unwrap_or(first_line.len())].trim();
    // A signature error quotes the request that was signed, session token and all.
    if message.is_empty() || reply.code.contains("Signature") {
        return format!("HTTP {}", reply.status);
    }
    text::truncate(message, MAX_MESSAGE).into_owned()
}

/// Says how far this machine's clock is from AWS's, if that is enough to spoil a signature.
fn clock_drift(date: &str) -> Option<String> {
    let theirs = jiff::fmt::rfc2822::parse(date).ok()?.timestamp();
    let seconds = Timestamp::now().duration_since(theirs).as_secs();
    let minutes = (seconds.abs() + 30) / 60;
    let direction = if seconds > 0 { "ahead of" } else { "behind" };
    (minutes > MAX_DRIFT_MINUTES).then(|| {
        format!("this machine's clock is {minutes} minutes {direction} AWS's; set it right")
    })
}

impl Failure {
    /// A call without a reply. It is named by its innermost cause, since the outer ones only say
    /// that a request failed.
    pub fn unanswered(error: &dyn Error) -> Self {
        let cause = std::iter::successors(Some(error), |error| (*error).source()).last();
        Self {
            code: String::new(),
            message: cause.unwrap_or(error).to_string(),
            class: Class::Unanswered,
        }
    }

    /// A reply that makes no sense. `what` completes "the answer".
    pub fn malformed(what: &str) -> Self {
        Self {
            code: String::new(),
            message: format!("the answer {what}"),
            class: Class::Unanswered,
        }
    }

    pub fn has_code(&self, codes: &[&str]) -> bool {
        codes.contains(&self.code.as_str())
    }

    /// How often a call that fails in this way is made in all.
    pub fn attempts(&self) -> u32 {
        match self.class {
            Class::Throttled => 7,
            Class::Unanswered => 3,
            Class::Expired | Class::Unauthenticated | Class::Denied | Class::Refused => 1,
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.code.as_str() {
            "" => f.write_str(&self.message),
            code => write!(f, "{code}: {}", self.message),
        }
    }
}

impl Error for Failure {}

impl<E: ProvideErrorMetadata + Error + 'static> From<SdkError<E, HttpResponse>> for Failure {
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        match &error {
            SdkError::ServiceError(answer) => Self::from(ErrorReply {
                status: answer.raw().status().as_u16(),
                code: error.code().unwrap_or_default(),
                message: error.message().unwrap_or_default(),
                date: answer.raw().headers().get("date"),
            }),
            _ => Self::unanswered(&error),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(status: u16, code: &str, message: &str) -> Failure {
        Failure::from(ErrorReply {
            status,
            code,
            message,
            date: None,
        })
    }

    #[test]
    fn only_a_refusal_of_the_call_itself_stays_with_that_call() {
        for (status, code, class) in [
            (403, "OptInRequired", Class::Refused),
            (403, "AuthorizationError", Class::Denied),
            (400, "PriorRequestNotComplete", Class::Throttled),
            (503, "SlowDown", Class::Throttled),
            (403, "InvalidClientTokenId", Class::Unauthenticated),
            (403, "", Class::Unauthenticated),
            (301, "PermanentRedirect", Class::Unanswered),
            (400, "InternalFailure", Class::Unanswered),
        ] {
            assert_eq!(failure(status, code, "").class, class, "{code}");
        }
    }

    #[test]
    fn messages_lose_what_is_secret_or_differs_on_every_run() {
        let denial = "Not for you. Encoded authorization failure message: x7Yq";
        assert_eq!(
            failure(403, "UnauthorizedOperation", denial).message,
            "Not for you."
        );
        let mismatch = failure(403, "SignatureDoesNotMatch", "x-amz-security-token:abc");
        assert_eq!(mismatch.message, "HTTP 403");
    }
}
