//! The hidden comment in a pull request's body, by which arnsync knows its own work without a database.
//!
//! The format is released. Fields may be added; any other change needs a new version, and this one must
//! still be read.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::parts::Keys;
use crate::base::names::{BranchName, CommitId, EnvironmentName, PullNumber};
use crate::base::text;

const OPENING: &str = "<!-- arnsync:v1 ";
const CLOSING: &str = " -->";
/// Opens the body of a pull request that we closed after its hidden comment was deleted.
pub(super) const CLOSED_UNRECORDED: &str = "<!-- arnsync:closed:v1 -->";

/// A hash in hexadecimal, which tells whether two things are equal.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(pub(super) String);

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
    #[serde(default, skip_serializing_if = "Keys::is_empty")]
    pub values: Keys,
    /// The parts of the change, which closing the pull request declines.
    #[serde(default, skip_serializing_if = "Keys::is_empty")]
    pub parts: Keys,
    /// The parts that people declined earlier, by the pull request that they closed.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub declined: BTreeMap<PullNumber, Keys>,
    /// A merged pull request that brought a part of this change before.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reverted: Option<PullNumber>,
    /// What happened on the way to the present commit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// The commit that GitHub would not sign.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unverified: Option<CommitId>,
    /// The last auto-merge or queue event that arnsync caused under a person's login.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub own_event: Option<i64>,
    /// The change set that was pushed again after someone had undone it on the branch.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub emptied: Option<Digest>,
}

impl Record {
    /// The record of an onboarding pull request, which belongs to no environment.
    pub fn of_onboarding(change: Digest, base: BranchName, text: Digest) -> Self {
        Self {
            environment: "onboarding".parse().expect("the name is valid"),
            change,
            base,
            text,
            closed_by: None,
            pending: false,
            values: Keys::default(),
            parts: Keys::default(),
            declined: BTreeMap::new(),
            reverted: None,
            remarks: Vec::new(),
            unverified: None,
            own_event: None,
            emptied: None,
        }
    }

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
    use crate::proposal::trailers::{Content, Trailers};

    #[test]
    fn version_1_of_both_formats_is_read() {
        let body = "A note\r\n<!-- arnsync:v1 {\"environment\":\"dev\",\"change\":\"ab\",\"base\":\"main\",\
                    \"text\":\"cd\",\"closedBy\":\"arnsync\",\"later\":1} -->\r\nText";
        let record = Record::find(body).unwrap();
        assert_eq!(
            (record.change.0.as_str(), record.closed_by.as_deref()),
            ("ab", Some("arnsync"))
        );
        let change = |message: &[u8]| Trailers::find(message).map(|found| found.change);
        assert_eq!(
            change(b"Title\r\n\r\nArnsync-Change: v1 ab\r\nSigned-off-by: x\r\n"),
            Some(record.change)
        );
        assert_eq!(change(b"Title\n\nArnsync-Change: v2 ab\n"), None);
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
        let trailers = Trailers {
            change: record.change,
            content: Some(Content {
                parent: "1".repeat(40).parse().unwrap(),
                tree: "2".repeat(40),
            }),
        };
        let forged = format!(
            "Title\n\nArnsync-Change: v1 forged\nArnsync-Content: v1 {0} {0}",
            "3".repeat(40)
        );
        assert_eq!(
            Trailers::find(trailers.append_to(&forged).as_bytes()),
            Some(trailers)
        );
    }
}
