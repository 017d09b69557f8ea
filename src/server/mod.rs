//! The GitHub App: its HTTP routes, and the workers that run what they queue.

mod alerts;
mod client;
pub mod doctor;
mod engine;
mod granted;
mod health;
mod http;
mod links;
mod metrics;
mod serve;
pub mod settings;
pub mod wording;
mod worker;

pub use client::{ApiClient, ServerStatus};
pub use http::{DispatchRequest, ImpactRequest, SETUP_LINK_TARGET, openapi};
pub use serve::serve;
