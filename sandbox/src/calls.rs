//! The record of what was asked of the sandbox.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;
use std::time::Instant;

use serde_json::Value;

use crate::faults::Fault;
use crate::http::{Reply, Request};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// The REST and GraphQL APIs.
    GitHub,
    Git,
    /// Browser pages and the Actions OIDC issuer.
    Web,
    Aws,
    /// A receiver of alerts.
    Alerts,
}

/// One HTTP request.
#[derive(Clone)]
pub struct Call {
    pub(crate) serial: u64,
    pub service: Service,
    /// A route as GitHub's OpenAPI description spells it (`POST /repos/{owner}/{repo}/pulls`), a GraphQL
    /// mutation (`updateRefs`), an AWS action (`AssumeRole`), or for git: `git list` and then `git fetch`,
    /// `git list for push` and then `git push`, `git capabilities` for the greeting of protocol
    /// version 2, and `git challenge` for a request without credentials.
    pub action: String,
    pub method: String,
    pub path: String,
    pub query: String,
    /// Whether it asks to change a repository. Minting a token does not.
    pub write: bool,
    /// Whether it counts against an installation's rate limit.
    pub rate_limited: bool,
    /// `owner/name`, as the request spelled it.
    pub repository: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    /// The role that signed an AWS call, or that `AssumeRole` asks for.
    pub role: Option<String>,
    /// The request's body. For a push, its `old new ref` lines; empty for a fetch.
    pub request: Arc<str>,
    /// The status that the service gave; `None` while it runs, or when a fault came first.
    pub status: Option<u16>,
    /// The reply's body, kept for [`Service::GitHub`] only.
    pub reply: Arc<str>,
    /// The size of both bodies together.
    pub bytes: usize,
    pub fault: Option<Fault>,
    pub at: Instant,
}

impl Call {
    pub(crate) fn new(service: Service, action: &str, request: &Request) -> Self {
        let body = if service == Service::Git {
            &[][..]
        } else {
            &request.body
        };
        Self {
            serial: 0,
            service,
            action: action.into(),
            method: request.method.clone(),
            path: request.path.clone(),
            query: request.query.clone(),
            write: false,
            rate_limited: false,
            repository: None,
            account: None,
            region: None,
            role: None,
            request: String::from_utf8_lossy(body).into(),
            status: None,
            reply: "".into(),
            bytes: request.body.len(),
            fault: None,
            at: Instant::now(),
        }
    }

    pub(crate) fn took(&mut self, reply: &Reply) {
        self.status = Some(reply.status);
        self.bytes += reply.body.len();
        if self.service == Service::GitHub {
            self.reply = String::from_utf8_lossy(&reply.body).into();
        }
    }

    /// Whether this is the action, in which `/repos/{owner}/{repo}` may be left out: `POST /pulls`.
    ///
    /// Panics on an action that the sandbox does not serve, so that a typo cannot pass as "never called".
    pub fn is(&self, action: &str) -> bool {
        self.action == full_name(action)
    }

    /// The request's body as JSON, or null.
    pub fn request_json(&self) -> Value {
        serde_json::from_str(&self.request).unwrap_or_default()
    }

    /// The reply's body as JSON, or null.
    pub fn reply_json(&self) -> Value {
        serde_json::from_str(&self.reply).unwrap_or_default()
    }

    /// A parameter of an STS, ELB or EC2 call, such as `ExternalId`.
    pub fn parameter(&self, name: &str) -> Option<String> {
        crate::http::form(self.request.as_bytes()).remove(name)
    }
}

impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let subject = self
            .role
            .as_ref()
            .or(self.account.as_ref())
            .unwrap_or(&self.path);
        write!(f, "{} ({subject}): {:?}", self.action, self.status)?;
        self.fault.map_or(Ok(()), |fault| write!(f, ", {fault:?}"))
    }
}

fn full_name(action: &str) -> &'static str {
    let long = action.replacen(" /", " /repos/{owner}/{repo}/", 1);
    let known = || crate::github::actions().chain(crate::aws::actions());
    known()
        .find(|name| *name == action || *name == long)
        .unwrap_or_else(|| {
            panic!(
                "no action {action:?}; there are {:#?}",
                known().collect::<Vec<_>>()
            )
        })
}

/// Picks calls: an action as [`Call::is`] takes it, a [`Service`], or `|call: &Call| …`.
pub trait Matcher {
    fn into_test(self) -> impl Fn(&Call) -> bool + Send + Sync + 'static;
}

impl Matcher for &'static str {
    fn into_test(self) -> impl Fn(&Call) -> bool + Send + Sync + 'static {
        let action = full_name(self);
        move |call| call.action == action
    }
}

impl Matcher for Service {
    fn into_test(self) -> impl Fn(&Call) -> bool + Send + Sync + 'static {
        move |call| call.service == self
    }
}

impl<F: Fn(&Call) -> bool + Send + Sync + 'static> Matcher for F {
    fn into_test(self) -> impl Fn(&Call) -> bool + Send + Sync + 'static {
        self
    }
}

/// A copy of the log, oldest first.
#[derive(Clone, Debug)]
pub struct Calls(pub(crate) Vec<Call>);

impl Calls {
    pub fn matching(&self, matcher: impl Matcher) -> Self {
        let test = matcher.into_test();
        Self(self.iter().filter(|call| test(call)).cloned().collect())
    }

    pub fn count(&self, matcher: impl Matcher) -> usize {
        self.matching(matcher).len()
    }

    pub fn writes(&self) -> Self {
        self.matching(|call: &Call| call.write)
    }

    pub fn rate_limited(&self) -> Self {
        self.matching(|call: &Call| call.rate_limited)
    }

    pub fn bytes(&self) -> usize {
        self.iter().map(|call| call.bytes).sum()
    }

    pub fn actions(&self) -> Vec<&str> {
        self.iter().map(|call| call.action.as_str()).collect()
    }

    pub fn by_action(&self) -> BTreeMap<&str, usize> {
        let mut counts = BTreeMap::new();
        for action in self.actions() {
            *counts.entry(action).or_default() += 1;
        }
        counts
    }
}

impl Deref for Calls {
    type Target = [Call];

    fn deref(&self) -> &[Call] {
        &self.0
    }
}
