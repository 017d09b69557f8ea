//! The result: a row for each place, and what could not be searched.

use std::cmp::Reverse;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::change::Action;
use crate::base::names::{EnvironmentName, RepoName};
use crate::base::repo_path::RepoPath;

/// What the apply does to a place. The worst comes last.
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
    strum::IntoStaticStr,
    strum::VariantArray,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Effect {
    /// The replacement has the same id.
    Survives,
    /// arnsync will propose the new id.
    Heals,
    /// Its lookup will match nothing.
    Waits,
    /// Nothing will repair it, or its lookup will match several resources.
    Breaks,
}

impl Effect {
    pub fn word(self) -> &'static str {
        self.into()
    }
}

/// One place in git that a planned change affects.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Impact {
    /// The resource's address in Terraform.
    pub address: String,
    pub action: Action,
    /// Why it is deleted or replaced.
    pub reason: Option<String>,
    /// The id at the place. Where the place is a lookup, the resource's id, or null if it has none yet.
    pub id: Option<String>,
    /// Null for a checkout.
    pub repository: Option<RepoName>,
    /// Null for a file that no environment owns, or that several share.
    pub environment: Option<EnvironmentName>,
    pub file: RepoPath,
    /// Counted from 1.
    pub line: usize,
    pub effect: Effect,
    /// What happens, and what to do first.
    pub note: String,
    /// What may go wrong although the id is right, such as a binding that no longer fits.
    pub warnings: Vec<String>,
}

/// Somewhere that an affected id may have been missed.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "ImpactGap")]
pub struct Gap {
    pub repository: Option<RepoName>,
    pub environment: Option<EnvironmentName>,
    pub reason: String,
    /// False for what arnsync does not look after, such as a repository without a configuration, and
    /// for unknown lookups in a file whose ids were searched.
    pub is_failure: bool,
}

impl Gap {
    /// Something that should have been searched.
    pub fn failure(environment: Option<&EnvironmentName>, reason: impl Into<String>) -> Self {
        Self {
            repository: None,
            environment: environment.cloned(),
            reason: reason.into(),
            is_failure: true,
        }
    }

    /// Lookups that are not known. That is no failure, because the ids in their files were searched.
    pub fn unknown_lookups(environment: &EnvironmentName, reason: &str) -> Self {
        Self {
            is_failure: false,
            ..Self::failure(Some(environment), reason)
        }
    }

    /// Something that arnsync does not look after.
    pub fn out_of_scope(reason: impl Into<String>) -> Self {
        Self {
            is_failure: false,
            ..Self::failure(None, reason)
        }
    }
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ImpactReport {
    /// By address, and worst first for each.
    pub impacts: Vec<Impact>,
    /// Unless this is empty, no impacts does not mean "not affected".
    pub not_searched: Vec<Gap>,
    /// How many environments were searched.
    pub environments: usize,
}

impl ImpactReport {
    /// Sorts the rows, and leaves one for each place. Several environments report a file that they
    /// share, and it takes only one of them to repair it.
    pub fn finish(&mut self) {
        fn place(row: &Impact) -> impl Ord {
            (&row.address, &row.repository, &row.file, row.line, &row.id)
        }
        // An environment that has a lookup for the id knows more than one that only holds it.
        self.impacts
            .sort_by(|a, b| (place(a), a.effect).cmp(&(place(b), b.effect)));
        self.impacts.dedup_by(|later, kept| {
            let is_same = place(later) == place(kept);
            if is_same && later.effect == kept.effect && later.environment != kept.environment {
                kept.environment = None;
            }
            is_same
        });
        self.impacts
            .sort_by(|a, b| (&a.address, Reverse(a.effect)).cmp(&(&b.address, Reverse(b.effect))));
    }

    /// Whether something that should have been searched was not.
    pub fn is_incomplete(&self) -> bool {
        self.not_searched.iter().any(|gap| gap.is_failure)
    }
}
