//! One environment's settings, validated, expanded and with defaults filled in.

use std::collections::BTreeMap;

use jiff::civil::Date;
use serde_json::Value;

use super::files::FileSettings;
use super::raw::{AutoMerge, Deployer, OnReplace, ServiceController, SignCommits};
use super::rule::{Rule, RuleSetting};
use super::watching::WatchSettings;
use crate::base::arn::{AccountId, Region, RoleArn};
use crate::base::names::{BranchName, EnvironmentName};
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;

/// One deployment: its files, its AWS account, and how changes to it are proposed.
#[derive(Clone, Debug)]
pub struct Environment {
    pub name: EnvironmentName,
    pub account: AccountId,
    pub region: Region,
    pub role: Option<RoleArn>,
    /// By the name that lookups give as `account=`.
    pub accounts: BTreeMap<String, FurtherAccount>,
    pub files: FileSettings,
    pub watch: WatchSettings,
    pub vars: serde_json::Map<String, serde_json::Value>,
    pub holds: Vec<Hold>,
    pub header: bool,
    pub base_branch: Option<BranchName>,
    pub on_replace: OnReplace,
    pub deployer: Option<Deployer>,
    pub service_controller: Option<ServiceController>,
    pub checks: BTreeMap<Rule, RuleSetting>,
    pub pull_request: PullRequestSettings,
}

/// An account that an environment reads beside its own.
#[derive(Clone, Debug)]
pub struct FurtherAccount {
    pub account: AccountId,
    pub role: RoleArn,
}

/// Files to leave as they are for now.
#[derive(Clone, Debug)]
pub struct Hold {
    pub(super) files: Patterns,
    pub reason: Option<String>,
    pub until: Option<Date>,
}

#[derive(Clone, Debug)]
pub struct PullRequestSettings {
    pub branch: BranchName,
    pub title: Option<String>,
    pub commit_message: Option<String>,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    pub assignees: Vec<String>,
    pub draft: bool,
    pub sign_commits: SignCommits,
    pub auto_merge: Option<AutoMerge>,
}

impl Environment {
    pub fn owns(&self, path: &str) -> bool {
        self.files.owns(path)
    }

    /// The hold that covers a file on this day, if one does.
    pub fn hold(&self, path: &RepoPath, today: Date) -> Option<&Hold> {
        self.holds.iter().find(|hold| {
            hold.until.is_none_or(|until| today <= until) && hold.files.matches(path.as_str())
        })
    }

    /// Fills in the placeholders of a marker or link: `{environment}`, `{account}`, `{region}` and
    /// `{vars.NAME}`. One that has no value stays as it is.
    pub fn expand(&self, text: &str) -> String {
        let mut pieces = text.split('{');
        let mut expanded = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled = piece
                .split_once('}')
                .and_then(|(word, rest)| Some(self.placeholder(word)? + rest));
            expanded += &filled.unwrap_or_else(|| format!("{{{piece}"));
        }
        expanded
    }

    fn placeholder(&self, word: &str) -> Option<String> {
        match word {
            "environment" => Some(self.name.to_string()),
            "account" => Some(self.account.to_string()),
            "region" => Some(self.region.to_string()),
            _ => self.variable(word.strip_prefix("vars.")?),
        }
    }

    /// The value in `vars` under this name or dotted path, if it is a scalar.
    fn variable(&self, path: &str) -> Option<String> {
        let nested = || {
            let (first, rest) = path.split_once('.')?;
            rest.split('.')
                .try_fold(self.vars.get(first)?, |map, name| map.get(name))
        };
        match self.vars.get(path).or_else(nested)? {
            Value::String(text) => Some(text.clone()),
            scalar @ (Value::Number(_) | Value::Bool(_)) => Some(scalar.to_string()),
            Value::Null | Value::Array(_) | Value::Object(_) => None,
        }
    }
}
