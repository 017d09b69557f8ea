//! A mistake in a marker or in the text that it covers.

/// A cause and its fix. The document turns it into a diagnostic with a file and a line.
#[derive(Debug)]
pub struct MarkerError {
    pub message: String,
    pub help: Option<String>,
}

impl MarkerError {
    pub fn new(message: impl Into<String>, help: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            help: Some(help.into()),
        }
    }
}
