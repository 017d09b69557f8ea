//! The `builds` that a configuration will have, and what is left without one.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::base::names::EnvironmentName;
use crate::workspace::layout::general;

/// With more than this, a check could not finish in its time, and `builds` would have no room to grow.
const MAX_BUILDS: usize = 500;

/// One item of `builds`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(in crate::init) struct Entry {
    pub(super) helm: Option<String>,
    pub(super) kustomize: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) values: Vec<String>,
    pub(super) releases: Option<String>,
    pub(super) name: Option<String>,
    pub(super) namespace: Option<String>,
}

#[derive(Debug, Default)]
pub(in crate::init) struct Builds {
    entries: BTreeMap<EnvironmentName, BTreeSet<Entry>>,
    counts: BTreeMap<EnvironmentName, usize>,
    /// The folders or environments that get no build, each with the reason.
    pub left_out: BTreeMap<String, &'static str>,
}

impl Builds {
    /// Adds one build. Its entry may be a glob that other builds have too.
    pub(super) fn add(&mut self, environment: &EnvironmentName, entry: Entry) {
        let spell = |text: String| general(&text, environment);
        let entry = Entry {
            helm: entry.helm.map(spell),
            kustomize: entry.kustomize.map(spell),
            values: entry.values.into_iter().map(spell).collect(),
            releases: entry.releases.map(spell),
            name: entry.name.map(spell),
            namespace: entry.namespace.map(spell),
        };
        let entries = self.entries.entry(environment.clone()).or_default();
        entries.insert(entry);
        *self.counts.entry(environment.clone()).or_default() += 1;
    }

    pub(super) fn leave_out(&mut self, folder: &str, reason: &'static str) {
        let folder = if folder.is_empty() { "." } else { folder };
        self.left_out.insert(folder.to_owned(), reason);
    }

    /// Takes all builds from an environment that has too many.
    pub(super) fn drop_excess(&mut self) {
        let excess = self.counts.extract_if(.., |_, count| *count > MAX_BUILDS);
        for (name, _) in excess {
            self.entries.remove(&name);
            let reason = "it has too many builds for one check; list those that matter";
            self.left_out.insert(name.to_string(), reason);
        }
    }

    pub fn entries(&self, environment: &EnvironmentName) -> Vec<&Entry> {
        let entries = self.entries.get(environment);
        entries.into_iter().flatten().collect()
    }

    pub fn count(&self, environment: &EnvironmentName) -> usize {
        self.counts.get(environment).copied().unwrap_or_default()
    }
}
