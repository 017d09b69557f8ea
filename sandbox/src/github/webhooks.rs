//! Signs webhooks and sends them, one at a time and in the background. As on GitHub, a delivery that
//! fails is not sent again.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::runtime::Handle;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::APP_ID;
use crate::support::{Shared, hmac_sha256, random_hex, uuid};

const DEADLINE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DeliveryMode {
    #[default]
    Deliver,
    Drop,
    /// Sends each twice, under one GUID.
    Duplicate,
    /// Keeps them until [`Webhooks::release`] or [`Webhooks::take_held`].
    Hold,
}

#[derive(Clone, Debug)]
pub struct Delivery {
    pub guid: String,
    pub event: String,
    pub body: Arc<str>,
    /// The receiver's answer; `None` if there was none.
    pub status: Option<u16>,
}

impl Delivery {
    pub fn payload(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }
}

#[derive(Default)]
struct State {
    url: Option<String>,
    secret: String,
    mode: DeliveryMode,
    held: Vec<Delivery>,
    attempted: Vec<Delivery>,
    queued: usize,
}

#[derive(Clone)]
pub struct Webhooks {
    state: Shared<State>,
    queue: UnboundedSender<(String, String, Delivery)>,
}

impl Webhooks {
    pub(super) fn start(runtime: &Handle) -> Self {
        let (queue, receiver) = unbounded_channel();
        let state = Shared::new(State {
            secret: random_hex(40),
            ..State::default()
        });
        runtime.spawn(deliver(state.clone(), receiver));
        Self { state, queue }
    }

    /// Sets the App's webhook URL, which must be on loopback. Until then events go nowhere.
    #[track_caller]
    pub fn deliver_to(&self, url: &str) {
        assert!(is_loopback(url), "{url} is not on loopback");
        self.state.lock().url = Some(url.into());
    }

    pub fn set_mode(&self, mode: DeliveryMode) {
        self.state.lock().mode = mode;
    }

    pub fn secret(&self) -> String {
        self.state.lock().secret.clone()
    }

    pub fn set_secret(&self, secret: &str) {
        self.state.lock().secret = secret.into();
    }

    /// The `X-Hub-Signature-256` of a body.
    pub fn signature(&self, body: &[u8]) -> String {
        format!(
            "sha256={}",
            hex::encode(hmac_sha256(self.secret().as_bytes(), body))
        )
    }

    /// Raises an event, which the mode applies to.
    pub fn send(&self, event: &str, payload: &Value) {
        let body = payload.to_string().into();
        let delivery = Delivery {
            guid: uuid(),
            event: event.into(),
            body,
            status: None,
        };
        let mode = self.state.lock().mode;
        match mode {
            DeliveryMode::Deliver => self.redeliver(&delivery),
            DeliveryMode::Duplicate => (0..2).for_each(|_| self.redeliver(&delivery)),
            DeliveryMode::Hold => self.state.lock().held.push(delivery),
            DeliveryMode::Drop => {}
        }
    }

    /// Sends a delivery under its own GUID, whatever the mode.
    pub fn redeliver(&self, delivery: &Delivery) {
        let signature = self.signature(delivery.body.as_bytes());
        let mut state = self.state.lock();
        if let Some(url) = state.url.clone() {
            state.queued +=
                usize::from(self.queue.send((url, signature, delivery.clone())).is_ok());
        }
    }

    /// Takes what was held, to be looked at or redelivered in any order.
    pub fn take_held(&self) -> Vec<Delivery> {
        std::mem::take(&mut self.state.lock().held)
    }

    /// Sends what was held, oldest first. The mode stays.
    pub fn release(&self) {
        self.take_held()
            .iter()
            .for_each(|delivery| self.redeliver(delivery));
    }

    /// Whether everything sent so far has been answered or has failed.
    pub fn is_idle(&self) -> bool {
        let state = self.state.lock();
        state.attempted.len() == state.queued
    }

    /// Waits until [`Webhooks::is_idle`].
    #[track_caller]
    pub fn flush(&self) {
        crate::wait_for("webhooks to be delivered", || self.is_idle().then_some(()));
    }

    /// Every finished attempt, oldest first.
    pub fn deliveries(&self) -> Vec<Delivery> {
        self.state.lock().attempted.clone()
    }
}

pub fn is_loopback(url: &str) -> bool {
    let url = url::Url::parse(url);
    url.is_ok_and(|url| matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")))
}

async fn deliver(state: Shared<State>, mut queue: UnboundedReceiver<(String, String, Delivery)>) {
    // No idle connections, so that a restarted receiver loses nothing to a stale one.
    let client = reqwest::Client::builder()
        .no_proxy()
        .tls_certs_only([])
        .redirect(reqwest::redirect::Policy::none())
        .pool_max_idle_per_host(0)
        .timeout(DEADLINE)
        .user_agent("GitHub-Hookshot/sandbox")
        .build()
        .expect("an HTTP client");
    while let Some((url, signature, delivery)) = queue.recv().await {
        let request = client
            .post(url)
            .header("content-type", "application/json")
            .header("x-github-event", &delivery.event)
            .header("x-github-delivery", &delivery.guid)
            .header("x-github-hook-id", 1)
            .header("x-github-hook-installation-target-id", APP_ID)
            .header("x-github-hook-installation-target-type", "integration")
            .header("x-hub-signature-256", signature)
            .body(delivery.body.to_string());
        let status = request
            .send()
            .await
            .ok()
            .map(|response| response.status().as_u16());
        state.lock().attempted.push(Delivery { status, ..delivery });
    }
}
