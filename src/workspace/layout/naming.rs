//! Finds the words that name a repository's environments: those that its layout states, and those that
//! tell its accounts apart.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::evidence::File;
use super::ownership::{self, Basis, Member, Names};
use super::slots::{self, Slot};
use crate::base::arn::{AccountId, Region};

/// Folders whose subfolders are environments, whatever they hold.
const LISTS: [&str; 3] = ["environments", "envs", "stages"];
/// Folders whose subfolders are environments if they use AWS.
const CONTAINERS: [&str; 4] = ["accounts", "clusters", "env", "overlays"];
/// Folders in which a file, too, stands for an environment.
const FILE_CONTAINERS: [&str; 3] = ["clusters", "environments", "envs"];

/// How deep a folder for each cluster is looked for.
const MAX_DEPTH: usize = 6;

/// The names of a repository's environments. Some of them may turn out to have nothing in AWS.
pub(super) fn names(files: &[File]) -> Names {
    let stated = stated(files);
    let groups = ownership::assign(files, &stated);
    let all: Vec<&File> = files.iter().collect();
    let found = best_split(&all, account_of, Basis::Account);
    let found = found.filter(|split| !adds_only_variants(files, split, &groups));
    if let Some(split) = found.filter(|split| split.score > score_to_beat(&stated, &groups)) {
        let mut names = split.names;
        drop_containers(files, &mut names);
        add_siblings(files, &mut names);
        add_apart(files, &mut names, stated);
        return names;
    }
    let mut members = groups.values().flatten();
    if !members.any(|member| member.file.uses_aws()) {
        return best_split(&all, region_of, Basis::Region).map_or(stated, |split| split.names);
    }
    let mut names = stated;
    add_siblings(files, &mut names);
    add_further_layout(files, &mut names);
    names
}

fn account_of(file: &File) -> Option<&AccountId> {
    file.accounts.winner()
}

fn region_of(file: &File) -> Option<&Region> {
    file.regions.winner().filter(|_| file.resources() > 0)
}

/// The names that folders, file names and deployment manifests give outright.
fn stated(files: &[File]) -> Names {
    let mut names = Names::new();
    let mut add = |name: &str, basis: Basis| {
        let known = names.entry(name.to_owned()).or_insert(basis);
        *known = basis.min(*known);
    };
    for file in files.iter().filter(|file| file.aside.is_none()) {
        let slots = slots::slots(&file.path);
        let mut slots = slots.iter().filter(|slot| slots::may_name(slot.name));
        if let Some((name, basis)) = slots.find_map(|slot| Some((slot.name, basis(file, slot)?))) {
            add(name, basis);
        }
        let clusters = file.deployments.iter().flat_map(|one| &one.cluster);
        for cluster in clusters.filter(|cluster| slots::may_name(cluster)) {
            add(cluster, Basis::Cluster);
        }
    }
    names
}

/// Why this part of a file's path is an environment's name, if it is one.
fn basis(file: &File, slot: &Slot) -> Option<Basis> {
    let parent = slot.parent();
    let is_data_file =
        slot.before.is_empty() && matches!(slot.after, ".yaml" | ".yml" | ".tfvars" | ".env");
    let below = file.path.as_str().get(slot.end()..).unwrap_or_default();
    if slot.is_whole_folder() && LISTS.contains(&parent) {
        Some(Basis::Listed)
    } else if slot.is_whole_folder() && below.starts_with("/flux-system/") {
        Some(Basis::Cluster)
    } else if slot.is_whole_folder() && CONTAINERS.contains(&parent)
        || is_data_file && FILE_CONTAINERS.contains(&parent)
    {
        Some(Basis::Contained)
    } else if !slots::is_usual(slot.name) {
        None
    } else if slot.is_folder {
        Some(Basis::UsualFolder)
    } else {
        Some(Basis::UsualFile)
    }
}

/// A way to divide files among names.
struct Split {
    names: Names,
    score: usize,
}

/// Rates how well groups of files agree with the files' accounts or regions. Each file that is in its
/// group's usual place earns two points. Each group that shares its place with another costs one, or else a
/// group for every application would always win.
fn score<T: Ord>(groups: impl IntoIterator<Item = Vec<T>>) -> usize {
    let mut points = 0;
    let mut places = BTreeSet::new();
    for group in groups {
        let mut counts: BTreeMap<T, usize> = BTreeMap::new();
        for place in group {
            *counts.entry(place).or_default() += 1;
        }
        if let Some((place, count)) = counts.into_iter().max_by_key(|(_, count)| *count) {
            points += 2 * count - usize::from(!places.insert(place));
        }
    }
    points
}

/// The score of the stated names. A folder called `environments` is believed against all but plain evidence.
fn score_to_beat(stated: &Names, groups: &BTreeMap<&str, Vec<Member>>) -> usize {
    let accounts = groups.values().map(|members| {
        let accounts = members.iter().filter_map(|member| account_of(member.file));
        accounts.collect()
    });
    let is_listed = stated.values().any(|basis| *basis == Basis::Listed);
    score(accounts) * if is_listed { 2 } else { 1 }
}

/// Whether a split by file names finds no account that the stated names lack. Its further names are then
/// variants, such as `values-ha.yaml` beside `values-prod.yaml`.
fn adds_only_variants(files: &[File], split: &Split, stated: &BTreeMap<&str, Vec<Member>>) -> bool {
    let members = stated.values().flatten();
    let known: HashSet<&AccountId> = members.filter_map(|one| account_of(one.file)).collect();
    let groups = ownership::assign(files, &split.names);
    groups.values().flatten().all(|member| {
        let is_in_folder = member.slot().is_some_and(|slot| slot.is_folder);
        account_of(member.file).is_none_or(|own| !is_in_folder && known.contains(own))
    })
}

/// Where a split takes its names from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Position {
    FolderAt(usize),
    SettingsFile,
    /// The last word of a file's name.
    LastWord,
}

impl Position {
    fn of(slot: &Slot) -> Option<Self> {
        let is_last_word = !slot.name.contains(['-', '_', '.'])
            && matches!(slot.after, ".yaml" | ".yml" | ".json");
        if slot.is_whole_folder() {
            let fits = slot.depth() < MAX_DEPTH && !slots::holds_applications(slot.parent());
            fits.then_some(Self::FolderAt(slot.depth()))
        } else if slot.is_settings_file() {
            Some(Self::SettingsFile)
        } else {
            is_last_word.then_some(Self::LastWord)
        }
    }
}

/// The split that explains the files' places best, if any does better than one environment for all.
fn best_split<'a, T: Ord + 'a>(
    files: &[&'a File],
    place_of: fn(&'a File) -> Option<&'a T>,
    basis: Basis,
) -> Option<Split> {
    let mut splits: BTreeMap<Position, BTreeMap<&str, Vec<&T>>> = BTreeMap::new();
    let mut everywhere = Vec::new();
    for &file in files {
        let Some(place) = place_of(file) else {
            continue;
        };
        everywhere.push(place);
        let mut taken = BTreeSet::new();
        for slot in slots::slots(&file.path) {
            if let Some(position) = Position::of(&slot)
                && slots::may_name(slot.name)
                && taken.insert(position)
            {
                let groups = splits.entry(position).or_default();
                groups.entry(slot.name).or_default().push(place);
            }
        }
    }
    let mut best = None;
    let mut to_beat = score([everywhere]);
    for (position, mut groups) in splits {
        // Any one file has a last word, so only one that recurs can be a name.
        groups.retain(|_, places| position != Position::LastWord || places.len() > 1);
        let names = groups.keys().map(|name| ((*name).to_owned(), basis));
        let names = names.collect();
        let score = score(groups.into_values());
        if score > to_beat {
            to_beat = score;
            best = Some(Split { names, score });
        }
    }
    best
}

/// Drops the name of a folder that holds a file for each of several other names, as `projects` does with
/// `projects/walrus.tfvars` and `projects/narwhal.tfvars`.
fn drop_containers(files: &[File], names: &mut Names) {
    for (name, members) in ownership::assign(files, names) {
        let in_aws = members.iter().filter(|member| member.file.uses_aws());
        let inner: Vec<Option<&str>> = in_aws
            .map(|member| {
                let slots = slots::slots(&member.file.path).into_iter();
                let mut words = slots.map(|slot| slot.name);
                words.find(|word| *word != name && names.contains_key(*word))
            })
            .collect();
        let others: Vec<&str> = inner.iter().flatten().copied().collect();
        if 2 * others.len() > inner.len() && BTreeSet::from_iter(others).len() > 1 {
            names.remove(name);
        }
    }
}

/// The files that no name owns, and the accounts of those that one does.
fn rest<'a>(
    files: &'a [File],
    groups: &BTreeMap<&str, Vec<Member<'a>>>,
) -> (Vec<&'a File>, HashSet<&'a AccountId>) {
    let owned = || groups.values().flatten().map(|member| member.file);
    let paths: HashSet<_> = owned().map(|file| &file.path).collect();
    let rest = files.iter().filter(|file| !paths.contains(&file.path));
    (rest.collect(), owned().filter_map(account_of).collect())
}

/// Adds the names that stand where an environment's does, such as `blue` in `values-blue.yaml` beside
/// `values-prod.yaml`. `values-ha.yaml` stands there too, so each needs a reason of its own.
fn add_siblings(files: &[File], names: &mut Names) {
    let groups = ownership::assign(files, names);
    let mut known = BTreeMap::new();
    for (name, members) in &groups {
        let slots = members.iter().filter_map(|member| member.slot());
        known.extend(slots.map(|slot| (slot.surroundings(), names.get(*name).copied())));
    }
    let (rest, accounts) = rest(files, &groups);
    let sure = rest.iter().copied().filter(|file| file.surely_uses_aws());
    let sure = sure.flat_map(|file| slots::slots(&file.path));
    let surely_in_aws: HashSet<&str> = sure.map(|slot| slot.name).collect();
    let mut siblings = Names::new();
    for file in rest.into_iter().filter(|file| file.uses_aws()) {
        let is_new = |own: &AccountId| !accounts.is_empty() && !accounts.contains(own);
        let has_new_account = account_of(file).is_some_and(is_new);
        let is_sibling = |slot: &Slot| {
            let Some(beside) = known.get(&slot.surroundings()) else {
                return false;
            };
            let is_one_of_many = *beside == Some(Basis::Account)
                && slot.is_folder
                && surely_in_aws.contains(slot.name);
            // Beside a bare `prod.tf`, every other file would be a candidate.
            let is_telling = slot.is_folder || !slot.before.is_empty() || slot.is_settings_file();
            slots::may_name(slot.name)
                && (has_new_account && is_telling
                    || is_one_of_many
                    || slots::is_less_usual(slot.name))
        };
        let sibling = slots::slots(&file.path).into_iter().find(is_sibling);
        siblings.extend(sibling.map(|slot| (slot.name.to_owned(), Basis::Sibling)));
    }
    names.extend(siblings);
}

/// Adds those of the stated names that have an account apart from the files of `names`. A stage that holds some of
/// those files is no environment beside its own clusters.
fn add_apart(files: &[File], names: &mut Names, mut stated: Names) {
    for member in ownership::assign(files, names).values().flatten() {
        for slot in slots::slots(&member.file.path) {
            stated.remove(slot.name);
        }
    }
    let groups = ownership::assign(files, &stated);
    let with_account = groups.into_iter().filter(|(_, members)| {
        members
            .iter()
            .any(|member| account_of(member.file).is_some())
    });
    let apart: Vec<_> = with_account
        .filter_map(|(name, _)| Some((name.to_owned(), *stated.get(name)?)))
        .collect();
    names.extend(apart);
}

/// Adds the names that tell apart the further accounts in the files that are left over.
fn add_further_layout(files: &[File], names: &mut Names) {
    let groups = ownership::assign(files, names);
    let (mut rest, accounts) = rest(files, &groups);
    rest.retain(|file| account_of(file).is_some_and(|own| !accounts.contains(own)));
    if let Some(split) = best_split(&rest, account_of, Basis::Account) {
        add_apart(files, names, split.names);
    }
}
