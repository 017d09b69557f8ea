//! Shortens a list of paths to the globs that stand for those paths and no others.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use crate::base::names::EnvironmentName;
use crate::workspace::layout::{self, general};

/// The paths and globs that take in one item, such as a kustomization.
pub(super) type Spellings = Vec<String>;

/// How many items each glob stands for.
#[derive(Default)]
pub(super) struct Counts(HashMap<String, usize>);

impl Counts {
    pub fn of<'a>(items: impl IntoIterator<Item = &'a Spellings>) -> Self {
        let mut counts = Self::default();
        for glob in items.into_iter().flatten() {
            *counts.0.entry(glob.clone()).or_default() += 1;
        }
        counts
    }

    fn get(&self, glob: &str) -> usize {
        self.0.get(glob).copied().unwrap_or_default()
    }
}

/// Chooses each item's glob, so that environments come to have the same ones where they can.
pub(super) struct Chooser<'a> {
    /// The globs that stand for nothing but an environment's own items.
    exact: BTreeMap<&'a EnvironmentName, Counts>,
    /// The same with `{environment}`, summed over all environments.
    uses: Counts,
}

impl<'a> Chooser<'a> {
    /// `all` counts everything in the repository that a glob could match, and `own` what each environment wants.
    pub fn new(all: &Counts, mut own: BTreeMap<&'a EnvironmentName, Counts>) -> Self {
        let mut uses = Counts::default();
        for (name, counts) in &mut own {
            counts.0.retain(|glob, count| all.get(glob) == *count);
            for (glob, count) in &counts.0 {
                *uses.0.entry(general(glob, name)).or_default() += count;
            }
        }
        Self { exact: own, uses }
    }

    /// The spelling that serves the most items. Among equals it is the plainest and narrowest.
    pub fn choose<'s>(&self, name: &EnvironmentName, spellings: &'s Spellings) -> Option<&'s str> {
        let exact = self.exact.get(name)?;
        let has_name = |glob: &str| general(glob, name) != glob;
        // Without the name, a glob would take in the next environment's files too.
        let needs_name = spellings.iter().any(|glob| has_name(glob));
        let globs = spellings.iter().map(String::as_str);
        globs
            .filter(|glob| exact.get(glob) > 0 && has_name(glob) == needs_name)
            .min_by_key(|glob| {
                let uses = self.uses.get(&general(glob, name));
                (Reverse(uses), glob.contains('*'), Reverse(glob.len()))
            })
    }
}

/// A path, and the globs that have `*` for one of its first `parts` parts.
pub(super) fn with_one_wildcard(path: &str, parts: usize) -> Spellings {
    let all: Vec<&str> = path.split('/').collect();
    let starred = (0..parts.min(all.len())).map(|at| {
        let mut glob = all.clone();
        glob[at] = "*";
        glob.join("/")
    });
    std::iter::once(path.to_owned()).chain(starred).collect()
}

/// Whether a configuration can name this path without taking it for a glob.
pub(super) fn is_plain(path: &str) -> bool {
    layout::literal(path) == path && !path.contains(['?', '\\'])
}
