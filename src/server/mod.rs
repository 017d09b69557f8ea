//! The GitHub App: its HTTP routes, and the workers that run what they queue.

pub mod http;
pub mod metrics;
pub mod worker;
