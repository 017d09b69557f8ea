//! Reads request bodies within limits of size, time and memory.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::http::StatusCode;
use futures::TryStreamExt;
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio_util::sync::CancellationToken;

use super::error::HttpError;

const BODY_DEADLINE: Duration = Duration::from_secs(15);
/// Room for four of GitHub's largest webhooks.
const BUDGET_BYTES: usize = 100 << 20;

/// Reads a body of at most `limit` bytes.
pub async fn read_body(body: Body, limit: usize) -> Result<Vec<u8>, HttpError> {
    read_counting(body, limit, |_| {}).await
}

/// Reads a body, and tells `count` the size of each piece as it arrives.
async fn read_counting(
    body: Body,
    limit: usize,
    count: impl Fn(usize),
) -> Result<Vec<u8>, HttpError> {
    let too_large = || {
        HttpError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            format!(
                "the body is larger than {} KiB, or was cut off",
                limit >> 10
            ),
        )
    };
    if body.size_hint().lower() > limit as u64 {
        return Err(too_large());
    }
    let reading = async {
        let mut pieces = body.into_data_stream();
        let mut bytes = Vec::new();
        while let Some(piece) = pieces.try_next().await.map_err(|_| too_large())? {
            if bytes.len() + piece.len() > limit {
                return Err(too_large());
            }
            count(piece.len());
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes)
    };
    let read = tokio::time::timeout(BODY_DEADLINE, reading).await;
    read.unwrap_or_else(|_| Err(too_slow()))
}

fn too_slow() -> HttpError {
    HttpError::new(
        StatusCode::REQUEST_TIMEOUT,
        "the body did not arrive in time",
    )
}

pub fn parse_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, HttpError> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    serde_json::from_slice(body)
        .map_err(|error| HttpError::bad(format!("cannot read the body: {error}")))
}

/// Limits the memory that the bodies of unknown senders take together.
///
/// No body ever waits for room, since then stalled senders could keep a real webhook out. When the
/// room is used up, the body that began first is dropped.
#[derive(Default)]
pub struct BodyBudget {
    next_serial: AtomicU64,
    /// The bodies that are arriving, oldest first.
    arriving: Mutex<BTreeMap<u64, Arriving>>,
}

struct Arriving {
    bytes: usize,
    evicted: CancellationToken,
}

/// Gives a body's room back, however its request ends.
struct Reservation<'a> {
    budget: &'a BodyBudget,
    serial: u64,
}

impl BodyBudget {
    /// Reads a body of at most `limit` bytes, unless newer ones push it out.
    pub async fn read(&self, body: Body, limit: usize) -> Result<Vec<u8>, HttpError> {
        let serial = self.next_serial.fetch_add(1, Ordering::Relaxed);
        let evicted = CancellationToken::new();
        let arriving = Arriving {
            bytes: 0,
            evicted: evicted.clone(),
        };
        self.arriving.lock().insert(serial, arriving);
        let reservation = Reservation {
            budget: self,
            serial,
        };
        let reading = read_counting(body, limit, |bytes| reservation.grow(bytes));
        let read = evicted.run_until_cancelled(reading).await;
        read.unwrap_or_else(|| Err(too_slow()))
    }
}

impl Reservation<'_> {
    fn grow(&self, bytes: usize) {
        let mut arriving = self.budget.arriving.lock();
        if let Some(own) = arriving.get_mut(&self.serial) {
            own.bytes += bytes;
        }
        let mut total: usize = arriving.values().map(|body| body.bytes).sum();
        while total > BUDGET_BYTES
            && let Some((_, oldest)) = arriving.pop_first()
        {
            total -= oldest.bytes;
            oldest.evicted.cancel();
        }
    }
}

impl Drop for Reservation<'_> {
    fn drop(&mut self) {
        self.budget.arriving.lock().remove(&self.serial);
    }
}
