//! A configuration in the making.

use std::collections::{BTreeMap, BTreeSet};

use super::builds::Builds;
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
    /// The roles of environments that `role` does not fit.
    pub(super) own_roles: BTreeMap<EnvironmentName, RoleArn>,
    /// The workflow that it was imported from.
    pub workflow: Option<RepoPath>,
    /// What could not be carried over.
    pub warnings: Vec<Diagnostic>,
    /// Which files each environment owns, and the evidence for its account and region.
    pub layout: Layout,
    pub(super) builds: Builds,
    /// `None` leaves the default.
    pub(super) include: Option<Vec<String>>,
    pub(super) exclude: Vec<String>,
    pub(super) vars: BTreeMap<String, String>,
    pub(super) base_branch: Option<String>,
    pub(super) pull_request: Vec<(&'static str, serde_json::Value)>,
}

impl Setup {
    /// How many charts and kustomizations the environments build in all.
    pub fn build_count(&self) -> usize {
        let names = self.environments.keys();
        names.map(|name| self.builds.count(name)).sum()
    }

    /// Gives this account, which `source` states, to each environment whose files name none.
    pub fn default_account(&mut self, account: Option<AccountId>, source: &str) {
        let found = self.layout.environments.values_mut();
        for (location, found) in self.environments.values_mut().zip(found) {
            if location.account.is_none() {
                location.account.clone_from(&account);
                found.account.overrule(account.clone(), source);
            }
        }
    }

    /// The ARN that the shared `role` gives this environment, or that of a role called `arnsync` if there is none.
    /// It gives `None` while the account or the region is unknown.
    pub fn role_of(&self, name: &EnvironmentName) -> Option<String> {
        let location = self.environments.get(name)?;
        let partition = location.region.as_ref()?.partition();
        let usual = format!("arn:{partition}:iam::{{account}}:role/arnsync");
        let role = self.role.as_ref().map_or(usual.as_str(), Role::as_str);
        let role = role.replace("{account}", location.account.as_ref()?.as_str());
        Some(role.replace(ENVIRONMENT, name.as_str()))
    }

    /// Gives each environment exactly its role in `roles`, or none. One line says it if one can.
    pub fn use_roles(&mut self, roles: BTreeMap<EnvironmentName, RoleArn>) {
        let general = |name: &EnvironmentName| {
            let role = roles.get(name)?;
            let account = format!("::{}:", role.parts().account);
            let role = role.as_str().replacen(&account, "::{account}:", 1);
            role.parse::<Role>().ok()
        };
        let mut general: BTreeSet<Option<Role>> = self.environments.keys().map(general).collect();
        self.role = general.pop_first().flatten().filter(|_| general.is_empty());
        if self.role.is_none() {
            self.own_roles = roles;
        }
    }
}

/// Where one environment is in AWS, as far as that is known.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub account: Option<AccountId>,
    pub region: Option<Region>,
}
