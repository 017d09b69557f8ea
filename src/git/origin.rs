//! The remote `origin` of a person's own checkout.

use std::path::Path;

use url::Url;

/// Where a git URL points.
pub struct Location {
    pub host: String,
    /// Without the slashes around it, and without `.git`.
    pub path: String,
}

impl Location {
    /// Reads the remote `origin` of the checkout that holds `directory`.
    pub fn of_origin(directory: &Path) -> Option<Self> {
        let checkout = git2::Repository::discover(directory).ok()?;
        let origin = checkout.find_remote("origin").ok()?;
        Self::parse(origin.url().ok()?)
    }

    /// Reads a URL, or ssh's short form `git@host:owner/name`.
    pub fn parse(text: &str) -> Option<Self> {
        let url = if text.contains("://") {
            Url::parse(text).ok()?
        } else {
            Url::parse(&format!("ssh://{}", text.replacen(':', "/", 1))).ok()?
        };
        Some(Self {
            host: url.host_str()?.to_owned(),
            path: url
                .path()
                .trim_matches('/')
                .trim_end_matches(".git")
                .to_owned(),
        })
    }
}
