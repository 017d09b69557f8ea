//! What arnsync leaves in git and GitHub, so that it needs no database to know its own work.
//! Both formats are released: a later one needs a new version, and these must still be read.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::base::names::{BranchName, CommitId, EnvironmentName};
use crate::base::text;

const TRAILER: &str = "Arnsync-Change: v1 ";
const OPENING: &str = "<!-- arnsync:v1 ";
const CLOSING: &str = " -->";
/// Opens the body of a pull request that we closed after its hidden comment was deleted.
pub(super) const CLOSED_UNRECORDED: &str = "<!-- arnsync:closed:v1 -->";

/// A hash in hexadecimal, which tells whether two things are equal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(String);

impl Digest {
    pub fn from_hash(hash: &[u8]) -> Self {
        Self(hex::encode(hash))
    }

    /// Hashes a text, and keeps 64 bits.
    pub fn of(text: &str) -> Self {
        Self(text::sha256_hex(text)[..16].to_owned())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Ends a commit message with the trailer that names its change set.
pub fn commit_message(text: &str, change: &Digest) -> String {
    format!("{}\n\n{TRAILER}{change}\n", text.replace('\0', "").trim())
}

/// Finds the change set that a commit message names.
pub fn trailer(message: &[u8]) -> Option<Digest> {
    let message = String::from_utf8_lossy(message);
    let digest = message
        .lines()
        .rev()
        .find_map(|line| line.strip_prefix(TRAILER))?;
    Some(Digest(digest.trim().to_owned()))
}

/// The hidden comment in a pull request's body.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub environment: EnvironmentName,
    pub change: Digest,
    /// The base that we chose, to tell a retargeting from a new `baseBranch`.
    pub base: BranchName,
    /// A digest of the title and body as we wrote them, so that a person's edits last until there is news.
    pub text: Digest,
    /// `arnsync` if we closed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub closed_by: Option<String>,
    /// Labels, reviewers and assignees are still to be added.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pending: bool,
    /// Short digests of the new values, to recognise them if they come up again.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub values: String,
    /// What happened on the way to the present commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// The commit that GitHub would not sign.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unverified: Option<CommitId>,
}

impl Record {
    /// Reads the hidden comment in a body.
    ///
    /// The first one counts. Ours opens the body, so no user's text can come before it.
    pub fn find(body: &str) -> Option<Self> {
        serde_json::from_str(body.split_once(OPENING)?.1.split_once(CLOSING)?.0).ok()
    }

    /// Returns `body` with this record in place of any that it has.
    pub fn stamp(&self, body: &str) -> String {
        let around = body
            .split_once(OPENING)
            .and_then(|(before, rest)| Some((before, rest.split_once(CLOSING)?.1)));
        let (before, after) = around.unwrap_or(("", body));
        let json = serde_json::to_string(self)
            .unwrap_or_default()
            .replace('>', "\\u003e")
            .replace("--", "-\\u002d");
        format!("{OPENING}{json}{CLOSING}\n{before}{}", after.trim_start())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_of_both_formats_is_read() {
        let body = "A note\r\n<!-- arnsync:v1 {\"environment\":\"dev\",\"change\":\"ab\",\"base\":\"main\",\
                    \"text\":\"cd\",\"closedBy\":\"arnsync\",\"later\":1} -->\r\nText";
        let record = Record::find(body).unwrap();
        assert_eq!(
            (record.change.0.as_str(), record.closed_by.as_deref()),
            ("ab", Some("arnsync"))
        );
        assert_eq!(
            trailer(b"Title\r\n\r\nArnsync-Change: v1 ab\r\nSigned-off-by: x\r\n"),
            Some(record.change)
        );
        assert_eq!(trailer(b"Title\n\nArnsync-Change: v2 ab\n"), None);
    }

    #[test]
    fn no_text_can_end_or_forge_either() {
        let json = r#"{"environment":"dev","change":"ab","base":"a-->b","text":"cd","remarks":["x --> y"]}"#;
        let record: Record = serde_json::from_str(json).unwrap();
        let body = record.stamp(&record.stamp("Text"));
        assert_eq!(
            (body.matches("-->").count(), Record::find(&body)),
            (1, Some(record.clone()))
        );
        let message = commit_message("Title\n\nArnsync-Change: v1 forged", &record.change);
        assert_eq!(trailer(message.as_bytes()), Some(record.change));
    }
}
