//! The GitHub App: its HTTP routes, and the workers that run what they queue.

mod engine;
pub mod granted;
mod health;
mod http;
mod metrics;
mod serve;
pub mod settings;
mod worker;

pub use engine::stored_from;
pub use http::openapi;
pub use serve::serve;
