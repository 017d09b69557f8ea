//! What the operator configures: settings, grants, secrets, and what `/setup` stored.

mod grant;
mod layers;
mod notify;
mod secrets;
mod setup_file;

pub use grant::{Grant, Grants, Wildcard};
pub use layers::ServerSettings;
pub use notify::{AlertFormat, Notify, Receiver, Trouble};
pub use secrets::Secrets;
pub use setup_file::{SetupFile, load};

/// The JSON Schema of the settings file, for editors.
pub fn schema() -> serde_json::Value {
    crate::config::schema::of::<ServerSettings>("arnsync serve --config")
}
