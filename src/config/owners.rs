//! Finds the environments that may have a file, without trying the patterns of all of them.

use std::collections::{BTreeSet, HashMap};

use super::environment::Environment;
use super::files::counterparts;
use crate::base::names::EnvironmentName;

/// Each pattern of `path` and `sharedPaths`, filed under the rarest name that it spells out.
#[derive(Clone, Debug, Default)]
pub(super) struct OwnerIndex {
    /// A pattern that spells out no name is filed under `""`.
    by_name: HashMap<String, Vec<EnvironmentName>>,
}

impl OwnerIndex {
    pub fn of<'a>(environments: impl Iterator<Item = &'a Environment>) -> Self {
        let mut patterns = Vec::new();
        for environment in environments {
            let files = &environment.files;
            let own = files
                .path
                .required_names()
                .chain(files.shared.required_names());
            patterns.extend(own.map(|names| (&environment.name, names)));
        }
        let mut counts: HashMap<&str, usize> = HashMap::new();
        for name in patterns.iter().flat_map(|(_, names)| names) {
            *counts.entry(name).or_default() += 1;
        }
        let mut index = Self::default();
        for (environment, names) in patterns {
            let rarest = names.into_iter().min_by_key(|name| counts[name]);
            let filed = index.by_name.entry(rarest.unwrap_or_default().to_owned());
            filed.or_default().push(environment.clone());
        }
        index
    }

    /// At least the environments that own or share this file.
    pub fn candidates(&self, file: &str) -> BTreeSet<&EnvironmentName> {
        let others = Vec::from_iter(counterparts(file.rsplit('/').next().unwrap_or_default()));
        let names = file.split('/').chain(others.iter().map(String::as_str));
        let filed = names.chain([""]).filter_map(|name| self.by_name.get(name));
        filed.flatten().collect()
    }
}
