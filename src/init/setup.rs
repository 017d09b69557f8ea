//! A configuration in the making.

use std::collections::BTreeMap;

use crate::base::arn::{AccountId, Region, RoleArn};
use crate::base::checked::checked_text;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::workspace::layout::{ENVIRONMENT, Layout};

checked_text!(
    /// A role's ARN that may hold `{account}` and `{environment}`.
    Role,
    check_role
);

fn check_role(text: &str) -> Result<(), String> {
    let example = text
        .replace("{account}", "111111111111")
        .replace(ENVIRONMENT, "staging");
    let error =
        |_| format!("`{text}` is not a role ARN such as `arn:aws:iam::{{account}}:role/arnsync`");
    example.parse::<RoleArn>().map(drop).map_err(error)
}

/// A configuration that may still lack an account or a region. Texts hold their placeholders.
#[derive(Debug, Default)]
pub struct Setup {
    pub environments: BTreeMap<EnvironmentName, Location>,
    pub role: Option<Role>,
    /// The workflow that it was imported from.
    pub workflow: Option<RepoPath>,
    /// What could not be carried over.
    pub warnings: Vec<Diagnostic>,
    /// Which files each environment owns, and the evidence for its account and region.
    pub layout: Layout,
    /// `None` leaves the default.
    pub(super) include: Option<Vec<String>>,
    pub(super) exclude: Vec<String>,
    pub(super) vars: BTreeMap<String, String>,
    pub(super) base_branch: Option<String>,
    pub(super) pull_request: Vec<(&'static str, serde_json::Value)>,
}

/// Where one environment is in AWS, as far as that is known.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
}
