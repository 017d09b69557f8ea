//! The GitHub App: its HTTP routes, and the workers that run what they queue.

mod client;
pub mod doctor;
mod engine;
mod granted;
mod health;
mod http;
mod metrics;
mod serve;
pub mod settings;
mod worker;

pub use client::ApiClient;
pub use http::{DispatchRequest, openapi};
pub use serve::serve;
