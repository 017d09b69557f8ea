//! Posts the queued alerts, and tries again until each has arrived.

use std::time::Duration;

use aws_lc_rs::hmac;
use http::header::{CONTENT_TYPE, RETRY_AFTER, USER_AGENT};
use secrecy::ExposeSecret;
use tokio_util::sync::CancellationToken;

use crate::base::failure;
use crate::base::http::Http;
use crate::server::engine::Engine;
use crate::server::settings::Receiver;
use crate::store::ClaimedAlert;

/// How often the queue is looked at.
const POLL: Duration = Duration::from_secs(1);
/// How long a receiver has to answer.
const TIMEOUT: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
const GIVE_UP_AFTER: Duration = Duration::from_secs(24 * 3600);

/// Why an alert has not arrived. It never holds the receiver's address.
struct Failure {
    reason: String,
    /// The pause that the receiver has asked for.
    retry_after: Option<Duration>,
}

/// Delivers alerts until `stop`. A delivery that is then under way may finish, so that the next server
/// does not repeat it.
pub async fn deliver(engine: &Engine, receivers: &[Receiver], stop: &CancellationToken) {
    let each = receivers
        .iter()
        .map(|receiver| serve(engine, receiver, stop));
    futures::future::join_all(each).await;
}

/// Sends one receiver its alerts, one at a time.
async fn serve(engine: &Engine, receiver: &Receiver, stop: &CancellationToken) {
    let poll = POLL.min(engine.settings.retry_after.0);
    let lease = TIMEOUT + engine.settings.lease.0;
    while !stop.is_cancelled() {
        // The workers log it if the database is away.
        let pause = match engine
            .store
            .claim_alert(&receiver.settings.name, lease)
            .await
        {
            Ok(Some(alert)) => attempt(engine, receiver, &alert).await,
            Ok(None) | Err(_) => poll,
        };
        stop.run_until_cancelled(tokio::time::sleep(pause)).await;
    }
}

/// Tries one alert, and gives the time for which its receiver should be left alone.
async fn attempt(engine: &Engine, receiver: &Receiver, alert: &ClaimedAlert) -> Duration {
    let name = receiver.settings.name.as_str();
    let store = &engine.store;
    let mut rest = Duration::ZERO;
    let (result, stored) = match post(engine.app.client.http(), receiver, &alert.body).await {
        Ok(()) => ("delivered", store.remove_alert(alert).await),
        Err(Failure { reason, .. }) if alert.age > GIVE_UP_AFTER => {
            tracing::error!(receiver = name, reason, "giving up on an alert after a day");
            ("dropped", store.remove_alert(alert).await)
        }
        Err(failure) => {
            let reason = failure.reason;
            tracing::warn!(receiver = name, reason, "cannot deliver an alert");
            rest = failure.retry_after.unwrap_or_default().min(LONGEST_PAUSE);
            let first = engine.settings.retry_after.0;
            let pause = failure::backoff(first, alert.attempts, LONGEST_PAUSE).max(rest);
            ("failed", store.postpone_alert(alert, pause).await)
        }
    };
    engine.metrics.record_alert(result);
    if let Err(error) = stored {
        let error = format!("{error:#}");
        tracing::warn!(receiver = name, error, "cannot record an alert's delivery");
    }
    rest
}

async fn post(http: &Http, receiver: &Receiver, body: &str) -> Result<(), Failure> {
    let mut request = http
        .client
        .post(receiver.url.expose_secret())
        .timeout(TIMEOUT)
        .header(CONTENT_TYPE, "application/json")
        .header(USER_AGENT, "arnsync")
        .body(body.to_owned());
    if let Some(key) = &receiver.signing_key {
        let key = hmac::Key::new(hmac::HMAC_SHA256, key.expose_secret().as_bytes());
        let signature = hex::encode(hmac::sign(&key, body.as_bytes()));
        request = request.header("x-arnsync-signature-256", format!("sha256={signature}"));
    }
    let response = request.send().await.map_err(|error| Failure {
        reason: format!("{:#}", anyhow::Error::from(error.without_url())),
        retry_after: None,
    })?;
    if response.status().is_success() {
        return Ok(());
    }
    let asked = response.headers().get(RETRY_AFTER);
    let seconds = asked.and_then(|value| value.to_str().ok()?.parse().ok());
    Err(Failure {
        reason: format!("it answered {}", response.status()),
        retry_after: seconds.map(Duration::from_secs),
    })
}
