//! Gives each file to the environment whose name it bears, or that alone deploys it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::evidence::File;
use super::slots::{self, Slot};

/// Why a word is taken for an environment's name, the surest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Basis {
    Given,
    Listed,
    Cluster,
    Contained,
    Account,
    Region,
    UsualFolder,
    UsualFile,
    Sibling,
    /// The repository is one environment.
    Whole,
}

impl Basis {
    /// The reason, as a clause.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Given => "a flag or the workflow names it",
            Self::Listed => "it is in a folder of environments",
            Self::Cluster => "Argo CD or Flux deploys to a cluster of this name",
            Self::Contained => "it is in a folder of clusters, accounts or overlays",
            Self::Account => "the accounts of the ids change with this name",
            Self::Region => "the regions of the ids change with this name",
            Self::UsualFolder => "folders bear this usual name",
            Self::UsualFile => "files bear this usual name",
            Self::Sibling => "it stands where other environments' names do",
            Self::Whole => "nothing divides the repository's ids among several environments",
        }
    }
}

pub(super) type Names = BTreeMap<String, Basis>;

/// A file of an environment.
#[derive(Clone, Copy)]
pub(super) struct Member<'a> {
    pub file: &'a File,
    pub tie: Tie<'a>,
}

/// What makes a file its environment's.
#[derive(Clone, Copy)]
pub(super) enum Tie<'a> {
    /// The environment's name stands here in its path.
    Name(Slot<'a>),
    /// It is this file, or lies in this folder.
    Path(&'a str),
}

impl<'a> Member<'a> {
    pub fn slot(&self) -> Option<Slot<'a>> {
        match self.tie {
            Tie::Name(slot) => Some(slot),
            Tie::Path(_) => None,
        }
    }
}

/// The outermost of `names` in a file's path.
pub(super) fn named_slot<'a>(file: &'a File, names: &Names) -> Option<Slot<'a>> {
    let mut slots = slots::slots(&file.path).into_iter();
    slots.find(|slot| names.contains_key(slot.name))
}

/// The files of each name that has any. Documentation and test data go to none.
pub(super) fn assign<'a>(files: &'a [File], names: &Names) -> BTreeMap<&'a str, Vec<Member<'a>>> {
    let deployed = files.iter().filter(|file| file.aside.is_none());
    let named: Vec<(&File, Option<Slot>)> = deployed
        .map(|file| (file, named_slot(file, names)))
        .collect();
    let claims = claims(&named, names);
    let mut groups: BTreeMap<&str, Vec<Member>> = BTreeMap::new();
    for (file, slot) in named {
        let claimed = || {
            let outermost = with_folders(file).filter_map(|path| claims.get_key_value(path));
            outermost
                .last()
                .map(|(path, name)| (*name, Tie::Path(path)))
        };
        let owner = slot.map(|slot| (slot.name, Tie::Name(slot)));
        if let Some((name, tie)) = owner.or_else(claimed) {
            groups.entry(name).or_default().push(Member { file, tie });
        }
    }
    groups
}

/// The folders and files that only one environment's manifests deploy, and that use AWS.
fn claims<'a>(named: &[(&'a File, Option<Slot<'a>>)], names: &Names) -> HashMap<&'a str, &'a str> {
    let mut deployers: HashMap<&str, BTreeSet<Option<&str>>> = HashMap::new();
    for (file, slot) in named {
        for deployment in &file.deployments {
            let cluster = deployment.cluster.as_deref();
            let cluster = cluster.filter(|name| names.contains_key(*name));
            let deployer = cluster.or(slot.map(|slot| slot.name));
            let path = deployment.path.as_str();
            deployers.entry(path).or_default().insert(deployer);
        }
    }
    let mut claims = HashMap::new();
    let mut contested = Vec::new();
    for (file, slot) in named {
        let around: Vec<(&str, &BTreeSet<_>)> = with_folders(file)
            .filter_map(|path| Some((path, deployers.get(path)?)))
            .collect();
        // Two deployers of a path are enough to contest it.
        let owners = around.iter().flat_map(|(_, names)| names.iter().take(2));
        let mut owners: BTreeSet<Option<&str>> = owners.copied().collect();
        owners.extend(slot.map(|slot| Some(slot.name)));
        let paths = around.iter().map(|(path, _)| *path);
        match owners.first() {
            Some(Some(name)) if owners.len() == 1 => {
                claims.extend(paths.filter(|_| file.uses_aws()).map(|path| (path, *name)));
            }
            _ => contested.extend(paths),
        }
    }
    for path in contested {
        claims.remove(path);
    }
    claims
}

/// A file's path, and then those of its folders from the inside out.
pub(super) fn with_folders(file: &File) -> impl Iterator<Item = &str> {
    std::iter::once(file.path.as_str()).chain(file.path.folders())
}
