//! A receiver of alerts, such as Slack.

use serde_json::Value;

use crate::calls::{Call, Service};
use crate::faults::Fault;
use crate::http::{self, Answer, Endpoint, Reply, Request};
use crate::support::Shared;
use crate::{Sandbox, wait_for};

/// Keeps every request that it has accepted. Faults reach it through [`Service::Alerts`].
#[derive(Clone)]
pub struct Inbox {
    pub url: String,
    alerts: Shared<Vec<Alert>>,
}

#[derive(Clone, Debug)]
pub struct Alert {
    pub body: String,
    pub signature: Option<String>,
}

impl Alert {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect("an alert is JSON")
    }
}

impl Sandbox {
    /// Starts a receiver. Its address ends in a secret, as Slack's do.
    pub fn inbox(&self) -> Inbox {
        let (listener, url) = http::bind();
        let inbox = Inbox {
            url: format!("{url}/services/sandbox-inbox-secret"),
            alerts: Shared::new(Vec::new()),
        };
        let runtime = self.runtime.as_ref().expect("the sandbox runs");
        http::serve(runtime.handle(), listener, &self.traffic, inbox.clone());
        inbox
    }
}

impl Inbox {
    pub fn alerts(&self) -> Vec<Alert> {
        self.alerts.lock().clone()
    }

    /// Waits for the alert at this position, counted from 0.
    #[track_caller]
    pub fn alert(&self, position: usize) -> Alert {
        wait_for("an alert", || self.alerts().into_iter().nth(position))
    }
}

impl Endpoint for Inbox {
    fn describe(&self, request: &Request) -> Call {
        Call::new(Service::Alerts, "alert", request)
    }

    fn answer(&self, request: &Request) -> Answer {
        if request.method != "POST" || request.header("content-type") != Some("application/json") {
            return Err(Reply::text(400, "invalid_payload"));
        }
        self.alerts.lock().push(Alert {
            body: String::from_utf8_lossy(&request.body).into(),
            signature: request.header("x-arnsync-signature-256").map(Into::into),
        });
        Ok(Reply::text(200, "ok"))
    }

    fn refuse(&self, _: &Request, fault: Fault) -> Reply {
        match fault {
            Fault::Status(status) => Reply::text(status, "rollup_error"),
            _ => Reply::text(429, "rate_limited").header("retry-after", 1),
        }
    }
}
