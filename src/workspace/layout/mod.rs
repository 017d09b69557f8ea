//! Tells a repository's environments from its files: their names, and the accounts and regions in them.
//!
//! `evidence` reads each file once. `naming` finds the words that name environments, `ownership` gives
//! each file to one, and `groups` splits and joins the result. `tally` then settles each account and
//! region, and `paths` writes the patterns. Each step costs as much as the files or their paths are long.

mod clusters;
mod deployers;
mod evidence;
mod groups;
mod naming;
mod ownership;
mod paths;
mod slots;
mod tally;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use self::clusters::Clusters;
use self::groups::Group;
use self::ownership::{Member, Names, Tie};
use self::paths::Globs;
use self::tally::Tally;
use crate::base::arn::{AccountId, Region};
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
pub use deployers::value_files;
pub use evidence::File;
pub use ownership::Basis;
pub use paths::{general, literal};
pub use tally::Verdict;

/// Stands for an environment's name in a pattern.
pub const ENVIRONMENT: &str = "{environment}";

/// The name of a repository's one environment, if no file gives it a better one.
pub const UNNAMED: &str = "default";

/// How a repository's files divide among its environments.
#[derive(Debug, Default)]
pub struct Layout {
    pub environments: BTreeMap<EnvironmentName, Found>,
    /// Names of environments that show no sign of AWS.
    pub left_out: Vec<EnvironmentName>,
    /// Patterns for the documentation and test data whose ids would else be watched.
    pub exclude: Vec<String>,
    /// The files that hold ids and have no environment, with the number of ids. The fullest comes first,
    /// but documentation and test data come last.
    pub unowned: Vec<(RepoPath, usize)>,
}

/// One environment, and the evidence for it.
#[derive(Debug)]
pub struct Found {
    pub basis: Basis,
    pub account: Verdict<AccountId>,
    pub region: Verdict<Region>,
    pub files: Vec<RepoPath>,
    pub ids: usize,
    /// The patterns that it needs in the top level's `path`.
    pub shared_path: Vec<String>,
    /// Its `path`, if the shared patterns cannot express it.
    pub own_path: Option<Vec<String>>,
}

impl Layout {
    /// Finds the environments that the files show.
    pub fn detect(files: &[File]) -> Self {
        let groups = candidates(files);
        if groups::miss_the_ids(&groups, files) {
            let name = match &groups[..] {
                [only] if only.uses_aws() || only.basis < Basis::UsualFile => only.name.clone(),
                _ => UNNAMED.parse().expect("the name is valid"),
            };
            return Self::of_groups(&[whole(files, name)], files);
        }
        let any_in_aws = groups.iter().any(Group::uses_aws);
        let is_kept =
            |group: &Group| !any_in_aws || group.basis == Basis::Listed || group.uses_aws();
        let (kept, left_out): (Vec<_>, Vec<_>) = groups.into_iter().partition(is_kept);
        Self {
            left_out: left_out.into_iter().map(|group| group.name).collect(),
            ..Self::of_groups(&kept, files)
        }
    }

    /// Finds the files of the environments that a person or a workflow has named.
    pub fn named(files: &[File], wanted: &BTreeSet<EnvironmentName>) -> Self {
        let mut groups = candidates(files);
        let is_whole = groups::miss_the_ids(&groups, files);
        let is_sole = groups.len() == 1;
        groups.retain(|group| wanted.contains(&group.name));
        if groups.len() < wanted.len() {
            let names = wanted.iter().map(|name| (name.to_string(), Basis::Given));
            groups = groups::of_names(files, &names.collect());
        }
        if let [only] = &groups[..]
            && is_whole
            && (is_sole || !only.uses_aws())
        {
            return Self::of_groups(&[whole(files, only.name.clone())], files);
        }
        Self::of_groups(&groups, files)
    }

    /// Gives each environment the files in its folder. `folder` is a path with `{environment}` in it.
    pub fn in_folders(files: &[File], wanted: &BTreeSet<EnvironmentName>, folder: &str) -> Self {
        let group = |name: &EnvironmentName| {
            let group = Group {
                name: name.clone(),
                basis: Basis::Given,
                members: Vec::new(),
            };
            (folder.replace(ENVIRONMENT, name.as_str()), group)
        };
        let mut groups: BTreeMap<String, Group> = wanted.iter().map(group).collect();
        for file in files {
            for path in ownership::with_folders(file) {
                let tie = Tie::Path(path);
                if let Some(group) = groups.get_mut(path) {
                    group.members.push(Member { file, tie });
                }
            }
        }
        let groups: Vec<Group> = groups.into_values().collect();
        let mut layout = Self::of_groups(&groups, files);
        layout.exclude.clear();
        for found in layout.environments.values_mut() {
            found.shared_path = vec![folder.to_owned()];
            found.own_path = None;
        }
        layout
    }

    fn of_groups(groups: &[Group], files: &[File]) -> Self {
        let owned = groups.iter().flat_map(Group::files);
        let owned: HashSet<&RepoPath> = owned.map(|file| &file.path).collect();
        let unowned = files.iter().filter(|file| !owned.contains(&file.path));
        let unowned: Vec<&File> = unowned.collect();
        let usual_region = usual_region(groups, &unowned);
        let shared_registries = shared_registries(groups);
        let clusters = Clusters::in_files(&unowned, groups);
        let globs = Globs::of(groups);

        let mut layout = Self::default();
        for group in groups {
            let patterns = Vec::from_iter(globs.patterns(group));
            let is_general = |pattern: &String| pattern.contains(ENVIRONMENT);
            let (shared_path, own_path) = if groups.len() == 1 || patterns.iter().all(is_general) {
                (patterns, None)
            } else {
                (Vec::new(), Some(patterns))
            };
            let found = Found {
                basis: group.basis,
                account: account(group, &shared_registries, &clusters),
                region: region(group, usual_region.as_ref()),
                files: group.files().map(|file| file.path.clone()).collect(),
                ids: group.files().map(|file| file.ids).sum(),
                shared_path,
                own_path,
            };
            layout.environments.insert(group.name.clone(), found);
        }
        let with_ids = || unowned.iter().copied().filter(|file| file.ids > 0);
        layout.exclude = asides(groups, with_ids());
        let mut worst_first: Vec<&File> = with_ids().collect();
        worst_first.sort_by_key(|file| (!file.may_be_deployed(), std::cmp::Reverse(file.ids)));
        let counted = worst_first.iter().map(|file| (file.path.clone(), file.ids));
        layout.unowned = counted.collect();
        layout
    }
}

/// Every environment that the files suggest, whether it uses AWS or not.
fn candidates(files: &[File]) -> Vec<Group<'_>> {
    let mut groups = groups::of_names(files, &naming::names(files));
    groups.retain(|group| !group.members.is_empty());
    groups::split_by_place(groups::join_synonyms(groups))
}

/// One environment that owns the whole repository.
fn whole(files: &[File], name: EnvironmentName) -> Group<'_> {
    let deployed = files.iter().filter(|file| file.aside.is_none());
    let tie = Tie::Path(".");
    Group {
        name,
        basis: Basis::Whole,
        members: deployed.map(|file| Member { file, tie }).collect(),
    }
}

/// The patterns that exclude those of these files that are documentation or test data, and lie within
/// an environment's `path`.
fn asides<'a>(groups: &[Group], files: impl Iterator<Item = &'a File>) -> Vec<String> {
    let mut names = Names::new();
    let mut folders = HashSet::new();
    for member in groups.iter().flat_map(|group| &group.members) {
        match member.tie {
            Tie::Name(slot) => drop(names.insert(slot.name.to_owned(), Basis::Given)),
            Tie::Path(path) => drop(folders.insert(if path == "." { "" } else { path })),
        }
    }
    let is_within = |file: &&File| {
        ownership::named_slot(file, &names).is_some_and(|slot| slot.is_folder)
            || file.path.folders().any(|folder| folders.contains(folder))
    };
    let patterns = files
        .filter(is_within)
        .filter_map(|file| file.aside.clone());
    patterns.collect::<BTreeSet<_>>().into_iter().collect()
}

/// The registries that serve more than one environment, and so tell the account of none.
fn shared_registries(groups: &[Group]) -> BTreeSet<AccountId> {
    let mut seen = BTreeSet::new();
    let mut shared = BTreeSet::new();
    for group in groups {
        for account in group.registries().values() {
            if !seen.insert(account.clone()) {
                shared.insert(account.clone());
            }
        }
    }
    shared
}

fn account(
    group: &Group,
    shared_registries: &BTreeSet<AccountId>,
    clusters: &Clusters,
) -> Verdict<AccountId> {
    let accounts = group.accounts();
    let registries = group.registries();
    if !accounts.is_empty() {
        return accounts.verdict();
    }
    if let Some(verdict) = clusters.verdict(&group.name) {
        return verdict;
    }
    match registries.winner() {
        Some(shared) if shared_registries.contains(shared) => Verdict {
            value: None,
            reason: format!(
                "no file tells it; its images are in {shared}, but so are other environments'"
            ),
        },
        Some(_) => registries.verdict(),
        None => accounts.verdict(),
    }
}

/// The region of nearly everything, if common files or at least two environments name it.
fn usual_region(groups: &[Group], unowned: &[&File]) -> Option<Region> {
    let common = Tally::sum(unowned.iter().map(|file| &file.regions));
    let own: Vec<Tally<Region>> = groups.iter().map(Group::regions).collect();
    let all = Tally::sum(own.iter().chain([&common]));
    let region = all.prevailing()?;
    let agreeing = own.iter().filter(|own| own.winner() == Some(region));
    (common.winner() == Some(region) || agreeing.count() > 1).then(|| region.clone())
}

fn region(group: &Group, usual: Option<&Region>) -> Verdict<Region> {
    let regions = group.regions();
    let verdict = regions.verdict();
    let Some(usual) = usual.filter(|usual| verdict.value.is_none() && regions.admits(usual)) else {
        return verdict;
    };
    let mut reason = "the rest of the repository".to_owned();
    if !regions.is_empty() {
        reason += &format!(", since {}", verdict.reason);
    }
    Verdict {
        value: Some(usual.clone()),
        reason,
    }
}
