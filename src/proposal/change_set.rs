//! What a branch changes.

use super::record::Digest;

/// Each path with its removed and added lines.
#[derive(Clone, Debug)]
pub struct ChangeSet {
    pub digest: Digest,
    pub paths: Vec<String>,
}
