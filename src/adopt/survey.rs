//! What adoption found, and what it would write.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::base::diagnostic::Diagnostic;
use crate::base::repo_path::RepoPath;

/// What to adopt, and how.
#[derive(Clone, Copy, Default)]
pub struct Options {
    pub kinds: Kinds,
    pub method: Method,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Kinds {
    /// Only ids that change when their resource is recreated.
    #[default]
    Changing,
    All,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Method {
    /// A marker where a comment is safe, and a link elsewhere.
    #[default]
    MarkersAndLinks,
    LinksOnly,
}

/// The result for one environment.
#[derive(Debug, Default)]
pub struct Survey {
    /// By file and position.
    pub ids: Vec<Pasted>,
    /// Each file that gains a marker or a link, with its new text.
    pub files: Vec<(RepoPath, String)>,
    /// The text that each surveyed file had, to tell whether it has been saved since.
    pub saved: BTreeMap<RepoPath, String>,
    /// Files that could not be searched, and links that no file uses.
    pub warnings: Vec<Diagnostic>,
}

/// One occurrence of an id.
#[derive(Debug, Serialize)]
pub struct Pasted {
    pub file: RepoPath,
    pub line: usize,
    pub id: String,
    /// The lookup function of its kind, or `unknown`.
    pub kind: String,
    pub status: Status,
    /// What took the place of a dead id, under its name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub successor: Option<String>,
    pub action: Action,
    /// What protects it once the action is carried out.
    pub protection: Protection,
    /// The lookup that gives it, or its successor.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lookup: Option<String>,
    /// Why it gets no marker, or what to know about its lookup.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// Whether it is of a kind that was to be adopted.
    #[serde(skip)]
    pub is_wanted: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Live,
    Dead,
    /// The environment's accounts lack it, but it could be someone else's.
    NotFound,
    /// AWS has it, in a state that no lookup matches.
    Unusable,
    OtherAccount,
    OtherRegion,
    Unsupported,
    Malformed,
    /// The read that would tell was denied.
    Unknown,
}

impl Status {
    pub fn label(self) -> &'static str {
        match self {
            Self::Live => "live",
            Self::Dead => "dead",
            Self::NotFound => "not found",
            Self::Unusable => "unusable",
            Self::OtherAccount => "other account",
            Self::OtherRegion => "other region",
            Self::Unsupported => "unsupported",
            Self::Malformed => "malformed",
            Self::Unknown => "unknown",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    Mark,
    Link,
    AlreadyMarked,
    AlreadyLinked,
    Skip,
}

/// What happens when an id's resource is deleted or recreated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protection {
    /// A pull request replaces it.
    Marker,
    Link,
    /// It is reported.
    Watched,
    /// Nothing happens.
    Unchecked,
}
