//! The values that a person gives as flags. They override detected values.

use std::str::FromStr;

use super::setup::{Role, Setup};
use crate::base::arn::{AccountId, Region};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::config::CONFIG_FILE;

pub struct Overrides<'a> {
    pub accounts: &'a [Scoped<AccountId>],
    pub regions: &'a [Scoped<Region>],
    pub role: Option<&'a Role>,
}

/// `NAME=VALUE` for one environment, or `VALUE` for all.
#[derive(Clone)]
pub struct Scoped<T> {
    environment: Option<EnvironmentName>,
    value: T,
}

impl<T: FromStr<Err = String>> FromStr for Scoped<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (environment, value) = match text.split_once('=') {
            Some((name, value)) => (Some(name.parse()?), value),
            None => (None, text),
        };
        Ok(Self {
            environment,
            value: value.parse()?,
        })
    }
}

/// The value for an environment. Its own overrides the one for all.
fn value_for<T: Clone>(values: &[Scoped<T>], name: &EnvironmentName) -> Option<T> {
    values
        .iter()
        .filter(|scoped| scoped.environment.as_ref().is_none_or(|own| own == name))
        .max_by_key(|scoped| scoped.environment.is_some())
        .map(|scoped| scoped.value.clone())
}

impl Overrides<'_> {
    /// The environments that the flags mention.
    pub fn environments(&self) -> impl Iterator<Item = &EnvironmentName> {
        let with_account = self.accounts.iter().flat_map(|scoped| &scoped.environment);
        let with_region = self.regions.iter().flat_map(|scoped| &scoped.environment);
        with_account.chain(with_region)
    }

    /// Puts the values into a set-up. It fails if one is for an environment that the set-up lacks.
    pub fn apply(&self, setup: &mut Setup) -> Result<(), Diagnostic> {
        let mut named = self.environments();
        if let Some(name) = named.find(|name| !setup.environments.contains_key(name)) {
            let names: Vec<&str> = setup
                .environments
                .keys()
                .map(EnvironmentName::as_str)
                .collect();
            let suggestion = text::suggest(name.as_str(), &names);
            let error = Diagnostic::new(CONFIG_FILE, format!("no environment `{name}` was found"));
            return Err(error.fix(format!("{suggestion} (-e names the environments outright)")));
        }
        for (name, location) in &mut setup.environments {
            location.account = value_for(self.accounts, name).or(location.account.take());
            location.region = value_for(self.regions, name).or(location.region.take());
        }
        for (name, found) in &mut setup.layout.environments {
            found
                .account
                .overrule(value_for(self.accounts, name), "--account");
            found
                .region
                .overrule(value_for(self.regions, name), "--region");
        }
        setup.role = self.role.cloned().or(setup.role.take());
        Ok(())
    }
}
