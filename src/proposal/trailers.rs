//! The last lines of our commit messages, by which arnsync knows its own work without a database.
//!
//! Both trailers are released formats. A change to either needs a new version, and these must still be read.

use super::record::Digest;
use crate::base::names::CommitId;

const CHANGE: &str = "Arnsync-Change: v1 ";
const CONTENT: &str = "Arnsync-Content: v1 ";

/// What a commit of ours says about itself.
#[derive(Debug, PartialEq, Eq)]
pub struct Trailers {
    /// The digest of its change set.
    pub change: Digest,
    /// Absent from the commits of arnsync 0.1.
    pub content: Option<Content>,
}

/// A commit as we made it. A rebase or an amend keeps the message, so this outlives both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Content {
    pub parent: CommitId,
    /// The id of its tree.
    pub tree: String,
}

impl Trailers {
    /// Reads the trailers of a commit message. The last ones count, since a user's text comes before them.
    pub fn find(message: &[u8]) -> Option<Self> {
        let message = String::from_utf8_lossy(message);
        let lines: Vec<&str> = message.lines().collect();
        let at = lines.iter().rposition(|line| line.starts_with(CHANGE))?;
        let content = lines[at..].iter().find_map(|line| {
            let (parent, tree) = line.strip_prefix(CONTENT)?.trim().split_once(' ')?;
            Some(Content {
                parent: parent.parse().ok()?,
                tree: tree.to_owned(),
            })
        });
        let change = Digest(lines[at].strip_prefix(CHANGE)?.trim().to_owned());
        Some(Self { change, content })
    }

    /// Returns a commit message that ends with these trailers.
    pub fn append_to(&self, text: &str) -> String {
        let text = text.replace('\0', "");
        let mut message = format!("{}\n\n{CHANGE}{}\n", text.trim(), self.change);
        if let Some(Content { parent, tree }) = &self.content {
            message += &format!("{CONTENT}{parent} {tree}\n");
        }
        message
    }
}
