//! Turns names with their files into environments: one name may hide two, and two names may be one.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::evidence::{self, File};
use super::ownership::{self, Basis, Member, Names, Tie};
use super::slots;
use super::tally::Tally;
use crate::base::arn::{AccountId, Region};
use crate::base::names::EnvironmentName;

/// An environment in the making.
pub(super) struct Group<'a> {
    pub name: EnvironmentName,
    pub basis: Basis,
    pub members: Vec<Member<'a>>,
}

impl<'a> Group<'a> {
    pub fn files(&self) -> impl Iterator<Item = &'a File> + use<'_, 'a> {
        self.members.iter().map(|member| member.file)
    }

    pub fn uses_aws(&self) -> bool {
        self.files().any(File::uses_aws)
    }

    pub fn accounts(&self) -> Tally<AccountId> {
        Tally::sum(self.files().map(|file| &file.accounts))
    }

    pub fn registries(&self) -> Tally<AccountId> {
        Tally::sum(self.files().map(|file| &file.registries))
    }

    pub fn regions(&self) -> Tally<Region> {
        Tally::sum(self.files().map(|file| &file.regions))
    }
}

/// A group for each name, also if it has no files.
pub(super) fn of_names<'a>(files: &'a [File], names: &Names) -> Vec<Group<'a>> {
    let mut members = ownership::assign(files, names);
    let group = |(name, basis): (&String, &Basis)| {
        Some(Group {
            name: name.parse().ok()?,
            basis: *basis,
            members: members.remove(name.as_str()).unwrap_or_default(),
        })
    };
    names.iter().filter_map(group).collect()
}

/// Splits the groups that keep a folder for each of several regions or accounts. An environment has one
/// of each, and an id such as a subnet's does not state its own.
pub(super) fn split_by_place(groups: Vec<Group<'_>>) -> Vec<Group<'_>> {
    let taken: HashSet<EnvironmentName> = groups.iter().map(|group| group.name.clone()).collect();
    let mut split = Vec::new();
    for group in groups {
        let mut parts = regional_parts(&group);
        if parts.len() < 2 {
            parts = account_parts(&group).unwrap_or_default();
        }
        if parts.len() > 1 && parts.iter().all(|part| !taken.contains(&part.name)) {
            split.extend(parts);
        } else {
            split.push(group);
        }
    }
    split
}

fn regional_parts<'a>(group: &Group<'a>) -> Vec<Group<'a>> {
    let mut by_region: BTreeMap<Region, Vec<Member>> = BTreeMap::new();
    for member in &group.members {
        let file = member.file;
        let regional = file.path.folders().find_map(|folder| {
            let region = evidence::region_named(folder.rsplit('/').next()?)?;
            Some((folder, region))
        });
        if let (Some((folder, region)), Some(slot)) = (regional, member.slot()) {
            let path = &file.path.as_str()[..folder.len().max(slot.end())];
            let tie = Tie::Path(path);
            let members = by_region.entry(region).or_default();
            members.push(Member { file, tie });
        }
    }
    let parts = by_region.into_iter().filter_map(|(region, members)| {
        Some(Group {
            name: format!("{}-{region}", group.name).parse().ok()?,
            basis: Basis::Region,
            members,
        })
    });
    parts.filter(Group::uses_aws).collect()
}

/// A part for each subfolder, if the group's files disagree about the account and each subfolder's agree.
fn account_parts<'a>(group: &Group<'a>) -> Option<Vec<Group<'a>>> {
    if group.accounts().winner().is_some() {
        return None;
    }
    let mut by_folder: BTreeMap<&str, Vec<Member>> = BTreeMap::new();
    for member in &group.members {
        let file = member.file;
        let subfolder = member.slot().and_then(|slot| {
            let (name, _) = file.path.as_str().get(slot.end() + 1..)?.split_once('/')?;
            Some((name, &file.path.as_str()[..slot.end() + 1 + name.len()]))
        });
        match subfolder {
            Some((name, path)) => {
                let tie = Tie::Path(path);
                by_folder
                    .entry(name)
                    .or_default()
                    .push(Member { file, tie });
            }
            None if file.uses_aws() => return None,
            None => {}
        }
    }
    by_folder.retain(|_, members| members.iter().any(|member| member.file.uses_aws()));
    let part = |(name, members)| {
        let part = Group {
            name: format!("{}-{name}", group.name).parse().ok()?,
            basis: Basis::Account,
            members,
        };
        part.accounts().winner().is_some().then_some(part)
    };
    by_folder.into_iter().map(part).collect()
}

/// Joins the groups that are one environment under two names.
pub(super) fn join_synonyms(groups: Vec<Group<'_>>) -> Vec<Group<'_>> {
    let by_stage = join_where(groups, |group| {
        Some(slots::stage(group.name.as_str()).to_owned())
    });
    // A cluster's folder and a stage's files are one, if no third name has their account.
    let mut sharing: BTreeMap<AccountId, Vec<bool>> = BTreeMap::new();
    for group in &by_stage {
        if let Some(account) = group.accounts().winner() {
            let name = group.name.as_str();
            let is_stage = slots::is_usual(name) || slots::is_less_usual(name);
            sharing.entry(account.clone()).or_default().push(is_stage);
        }
    }
    join_where(by_stage, |group| {
        let account = group.accounts().winner().cloned()?;
        let is_pair = matches!(sharing.get(&account)?[..], [one, other] if one != other);
        is_pair.then(|| account.to_string())
    })
}

/// Joins the groups that have the same key, unless something tells them apart.
fn join_where<'a>(
    mut groups: Vec<Group<'a>>,
    key: impl Fn(&Group) -> Option<String>,
) -> Vec<Group<'a>> {
    // The first of a kind gives the name.
    groups.sort_by_cached_key(|group| (!group.uses_aws(), group.basis));
    let mut joined: Vec<Group> = Vec::new();
    let mut first_with: BTreeMap<String, usize> = BTreeMap::new();
    for group in groups {
        let first = key(&group).map(|key| *first_with.entry(key).or_insert(joined.len()));
        match first.and_then(|first| joined.get_mut(first)) {
            Some(first) if !are_apart(first, &group) => first.members.extend(group.members),
            _ => joined.push(group),
        }
    }
    joined.sort_by(|a, b| a.name.cmp(&b.name));
    joined
}

/// Whether two groups differ in account or region, or have folders or files side by side.
fn are_apart(one: &Group, other: &Group) -> bool {
    fn differ<T: PartialEq>(one: Option<T>, other: Option<T>) -> bool {
        one.zip(other).is_some_and(|(one, other)| one != other)
    }
    // Among folders, `pcdc-prod` stands beside `walrus` although its name has a prefix.
    fn places<'a>(group: &Group<'a>) -> BTreeSet<(&'a str, &'a str, &'a str, bool)> {
        let slots = group.members.iter().filter_map(Member::slot);
        let place = |slot: slots::Slot<'a>| match slot.surroundings() {
            (above, _, after, true) => (above, "", after, true),
            surroundings => surroundings,
        };
        slots.map(place).collect()
    }
    differ(one.accounts().winner(), other.accounts().winner())
        || differ(one.regions().winner(), other.regions().winner())
        || !places(one).is_disjoint(&places(other))
}

/// Whether the groups fail to describe the repository, so that it is better taken as one environment.
pub(super) fn miss_the_ids(groups: &[Group], files: &[File]) -> bool {
    let deployed = || files.iter().filter(|file| file.may_be_deployed());
    let in_aws: Vec<&Group> = groups.iter().filter(|group| group.uses_aws()).collect();
    let total: usize = deployed().map(File::resources).sum();
    let owned = in_aws.iter().flat_map(|group| group.files());
    let owned: usize = owned.map(File::resources).sum();
    let accounts: BTreeSet<AccountId> = in_aws
        .iter()
        .filter_map(|group| group.accounts().winner().cloned())
        .collect();
    let is_listed = groups.iter().any(|group| group.basis == Basis::Listed);
    match in_aws[..] {
        // Images alone do not speak against a folder of environments that is still to be filled.
        [] if is_listed => total > 0,
        [] => files.iter().any(File::has_something_to_watch),
        // What no name owns can only be the sole environment's, unless it is another account's.
        [_] if groups.len() == 1 => {
            let everywhere = Tally::sum(deployed().map(|file| &file.accounts));
            let all_ids: usize = deployed().map(|file| file.ids).sum();
            let own_ids: usize = groups[0].files().map(|file| file.ids).sum();
            own_ids < all_ids && accounts.iter().all(|own| everywhere.winner() == Some(own))
        }
        // A few files called `dev` or `prod` are a detail of one application.
        _ => {
            let is_weak = |group: &&Group| matches!(group.basis, Basis::UsualFile | Basis::Sibling);
            let by_file_name = in_aws.iter().all(is_weak);
            (by_file_name || in_aws.len() == 1) && accounts.len() < 2 && 4 * owned < total
        }
    }
}
