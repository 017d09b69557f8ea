//! Tells an environment's account from the ARN of an EKS cluster that is named after it.

use std::collections::{BTreeMap, HashSet};

use super::evidence::File;
use super::groups::Group;
use super::tally::Verdict;
use crate::base::arn::AccountId;
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;

/// A name is looked for among this many words of a cluster's name, which bounds the cost.
const MAX_WORDS: usize = 12;

/// For each environment, the accounts of its clusters and a file that tells each.
pub(super) struct Clusters<'a>(BTreeMap<String, BTreeMap<&'a AccountId, &'a RepoPath>>);

impl<'a> Clusters<'a> {
    /// Reads the files that no environment owns, such as a script that sets up `kubectl`.
    pub fn in_files(files: &[&'a File], groups: &[Group]) -> Self {
        let names: HashSet<&str> = groups.iter().map(|group| group.name.as_str()).collect();
        let mut clusters = Self(BTreeMap::new());
        for file in files.iter().filter(|file| file.aside.is_none()) {
            for (cluster, account) in &file.clusters {
                if let Some(name) = environment_of(cluster, &names) {
                    let accounts = clusters.0.entry(name).or_default();
                    accounts.entry(account).or_insert(&file.path);
                }
            }
        }
        clusters
    }

    /// The account, if all of the environment's clusters are in one.
    pub fn verdict(&self, name: &EnvironmentName) -> Option<Verdict<AccountId>> {
        let accounts = self.0.get(name.as_str())?;
        let (account, file) = accounts.first_key_value()?;
        (accounts.len() == 1).then(|| Verdict {
            value: Some((*account).clone()),
            reason: format!("the ARN of a cluster with its name in {file}"),
        })
    }
}

/// The longest of `names` among the words of a cluster's name. `pre-prod` and `non-prod` are not `prod`.
fn environment_of(cluster: &str, names: &HashSet<&str>) -> Option<String> {
    let words: Vec<&str> = cluster.split('-').take(MAX_WORDS).collect();
    let starts = (0..words.len()).filter(|at| !matches!(words[..*at], [.., "pre" | "non"]));
    let runs = starts.flat_map(|start| (start..words.len()).map(move |end| start..=end));
    runs.map(|run| words[run].join("-"))
        .filter(|run| names.contains(run.as_str()))
        .max_by_key(String::len)
}
