//! What watching found: a row for each place where an id stands, and how much was examined.

use std::collections::BTreeMap;
use std::fmt;

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{EnumString, IntoStaticStr, VariantArray};

use crate::base::names::PullNumber;
use crate::base::repo_path::RepoPath;
use crate::base::text;
use crate::lookup::Query;

/// One place where an id stands.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct IdRow {
    pub id: String,
    /// The lookup function of its kind, such as `targetGroup`, or `unknown`.
    pub kind: String,
    /// The resource's name, if AWS or the id tells it.
    pub name: Option<String>,
    pub file: RepoPath,
    /// Counted from 1.
    pub line: usize,
    pub state: IdState,
    /// Null for an id that is only watched.
    pub kept_by: Option<KeptBy>,
    /// Why it is not `live` or will not stay so, and what to do about it.
    pub note: Option<String>,
    /// The id that took the place of a dead one, if exactly one is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub successor: Option<Successor>,
    /// For a dead id, the open pull request of arnsync that repairs it here. Only a run that looks at
    /// GitHub gives it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repaired_by: Option<PullNumber>,
    /// For a live certificate that expires within 30 days, the day in UTC.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub expires: Option<Date>,
    /// The lookups of the marker that covers it. For an id that is only watched, the lookup that picked
    /// it out while it was live. They are not stored.
    #[serde(skip)]
    pub lookups: Vec<Query>,
    /// Whether a comment or a setting says not to examine it. It is not stored.
    #[serde(skip)]
    pub is_ignored: bool,
}

/// The note of a row whose text only looks like an id.
pub(super) const MALFORMED: &str = "it is not a well-formed id";

impl IdRow {
    pub fn is_malformed(&self) -> bool {
        self.note.as_deref() == Some(MALFORMED)
    }

    /// Whether the id, the resource's name or the file holds this text, in any case. A text that holds
    /// the id matches too, so that a pasted URL or ARN finds it.
    pub fn matches(&self, text: &str) -> bool {
        let text = text.trim().to_lowercase();
        let id = self.id.to_lowercase();
        let others = self.name.as_deref().into_iter().chain([self.file.as_str()]);
        id.contains(&text)
            || text.split(['/', ':', '@']).any(|part| part == id)
            || others
                .into_iter()
                .any(|own| own.to_lowercase().contains(&text))
    }
}

/// The one resource that took a dead id's place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Successor {
    pub id: String,
    /// The lookup that gives it, as a marker would spell it.
    pub lookup: String,
}

/// What AWS says about an id. The most urgent comes first.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumString,
    IntoStaticStr,
    VariantArray,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum IdState {
    /// It is certainly gone.
    Dead,
    /// AWS has it, but it is expired, disabled or being deleted.
    Unusable,
    /// The environment's accounts do not have it, but it could be someone else's.
    NotFound,
    /// It was not examined. The note says why.
    Unchecked,
    Live,
}

impl IdState {
    /// Its name in JSON, metrics and the database.
    pub fn word(self) -> &'static str {
        self.into()
    }

    /// Its name for people.
    pub fn label(self) -> &'static str {
        match self {
            Self::NotFound => "not found",
            other => other.word(),
        }
    }

    /// Whether a person should look at the id.
    pub fn is_trouble(self) -> bool {
        matches!(self, Self::Dead | Self::Unusable | Self::NotFound)
    }
}

/// What replaces an id when its resource is recreated.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
    EnumString,
    IntoStaticStr,
)]
#[serde(rename_all = "camelCase")]
#[strum(serialize_all = "camelCase")]
pub enum KeptBy {
    Template,
    Marker,
    Link,
}

impl KeptBy {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// How many of an environment's ids were examined. Each place where an id stands counts once.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
pub struct Coverage {
    /// Examined, and kept true by a template, marker or link.
    pub kept: usize,
    /// Examined, and kept by nothing.
    pub watched: usize,
    /// Not examined.
    pub unchecked: usize,
    /// Why ids were not examined, with how many each reason applies to.
    pub reasons: BTreeMap<String, usize>,
    /// The files that could not be searched, each with its reason.
    pub unsearched_files: Vec<String>,
}

impl Coverage {
    pub fn of<'a>(
        rows: impl IntoIterator<Item = &'a IdRow>,
        unsearched_files: Vec<String>,
    ) -> Self {
        let mut coverage = Self {
            unsearched_files,
            ..Self::default()
        };
        for row in rows {
            match (row.state, row.kept_by) {
                (IdState::Unchecked, _) => {
                    coverage.unchecked += 1;
                    let reason = row.note.clone().unwrap_or_default();
                    *coverage.reasons.entry(reason).or_default() += 1;
                }
                (_, Some(_)) => coverage.kept += 1,
                (_, None) => coverage.watched += 1,
            }
        }
        coverage
    }

    /// Whether every file was searched and every id examined.
    pub fn is_complete(&self) -> bool {
        self.unchecked == 0 && self.unsearched_files.is_empty()
    }

    /// A line for each reason that something was left out, the most frequent first.
    pub fn gaps(&self) -> Vec<String> {
        let mut reasons: Vec<(&String, &usize)> = self.reasons.iter().collect();
        reasons.sort_by_key(|(_, count)| std::cmp::Reverse(**count));
        let lines = reasons
            .into_iter()
            .map(|(reason, count)| format!("{}: {reason}", text::count(*count, "id")));
        lines.chain(self.unsearched_files.iter().cloned()).collect()
    }
}

/// `50 kept, 119 watched, 6 unchecked`.
impl fmt::Display for Coverage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            kept,
            watched,
            unchecked,
            ..
        } = self;
        write!(f, "{kept} kept, {watched} watched, {unchecked} unchecked")?;
        match self.unsearched_files.len() {
            0 => Ok(()),
            files => write!(f, ", {} not searched", text::count(files, "file")),
        }
    }
}

/// All the ids of one environment.
#[derive(Clone, Debug, Default)]
pub struct Ids {
    /// By file and position.
    pub rows: Vec<IdRow>,
    pub coverage: Coverage,
}
