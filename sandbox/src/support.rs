//! Small tools that both services use.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use aws_lc_rs::hmac;
use jiff::Timestamp;

/// How long a wait may last on a loaded machine before it counts as a failure.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// State behind a mutex. One test's panic does not poison it, so the first failure is the one reported.
#[derive(Default)]
pub struct Shared<T>(Arc<Mutex<T>>);

impl<T> Shared<T> {
    pub fn new(value: T) -> Self {
        Self(Arc::new(Mutex::new(value)))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

pub fn random_hex(digits: usize) -> String {
    (0..digits).map(|_| fastrand::digit(16)).collect()
}

pub fn uuid() -> String {
    [8, 4, 4, 4, 12].map(random_hex).join("-")
}

/// A time as both services write it: in UTC, to the second.
pub fn iso(time: Timestamp) -> String {
    format!("{time:.0}")
}

pub fn now() -> String {
    iso(Timestamp::now())
}

pub fn hmac_sha256(key: &[u8], message: &[u8]) -> Vec<u8> {
    hmac::sign(&hmac::Key::new(hmac::HMAC_SHA256, key), message)
        .as_ref()
        .to_vec()
}

pub fn sha256_hex(message: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(
        &aws_lc_rs::digest::SHA256,
        message,
    ))
}
