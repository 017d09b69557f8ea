//! A mutex that outlives a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For caches and counters, which are whole between any two statements. A job that panics must not take
/// the others with it.
#[derive(Debug, Default)]
pub struct Locked<T>(Mutex<T>);

impl<T> Locked<T> {
    pub fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
