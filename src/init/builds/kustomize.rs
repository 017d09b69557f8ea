//! Finds the kustomizations that each environment deploys.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::globs::{self, Chooser, Counts, Spellings};
use super::plan::{Builds, Entry};
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::base::yaml::Node;
use crate::init::repository::Repository;
use crate::workspace::builds::{KUSTOMIZATION_NAMES, resolve, split};
use crate::workspace::layout::{Basis, Found, Layout};

/// Whether a kustomization can be built, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Builds,
    /// A check would list it as "not checked".
    NeedsNetwork,
    /// Its build would fail.
    Incomplete,
}

struct Kustomization {
    /// Whether it is of use only inside another, as a component is.
    is_part: bool,
    /// The folders of the kustomizations that it includes.
    bases: Vec<String>,
    state: State,
    spellings: Spellings,
}

/// Every kustomization, by its folder.
type Kustomizations<'a> = BTreeMap<&'a str, Kustomization>;

pub(super) fn derive(repository: &Repository, layout: &Layout, builds: &mut Builds) {
    let all = read_all(repository);
    let environments = layout.environments.iter();
    let roots: BTreeMap<&EnvironmentName, Vec<&str>> = environments
        .map(|(name, found)| (name, outermost(found, &all)))
        .collect();
    // A glob may take in one that is merely not checked, but none that would fail.
    let counts = roots.iter().map(|(name, roots)| {
        let roots = roots.iter().map(|folder| &all[folder]);
        let harmless = roots.filter(|root| root.state != State::Incomplete);
        (*name, Counts::of(harmless.map(|root| &root.spellings)))
    });
    let everything = Counts::of(all.values().map(|one| &one.spellings));
    let chooser = Chooser::new(&everything, counts.collect());
    for (name, roots) in &roots {
        for folder in roots {
            let root = &all[folder];
            match root.state {
                State::Builds => {
                    if let Some(glob) = chooser.choose(name, &root.spellings) {
                        let entry = Entry {
                            kustomize: Some(glob.to_owned()),
                            ..Entry::default()
                        };
                        builds.add(name, entry);
                    }
                }
                State::NeedsNetwork => {
                    builds.leave_out(folder, "it needs a remote base, a chart or a plugin");
                }
                State::Incomplete => {
                    builds.leave_out(folder, "a file that it needs is missing or is not YAML");
                }
            }
        }
    }
}

fn folder_of(file: &RepoPath) -> Option<&str> {
    let (folder, name) = split(file.as_str());
    KUSTOMIZATION_NAMES.contains(&name).then_some(folder)
}

fn read_all<'a>(repository: &'a Repository) -> Kustomizations<'a> {
    let paths = repository.files.iter().map(|file| &file.path);
    let files: HashMap<&str, &RepoPath> = paths
        .filter_map(|path| Some((folder_of(path)?, path)))
        .collect();
    let mut all = Kustomizations::new();
    for (folder, file) in &files {
        let root = repository.yaml(file).into_iter().next();
        all.insert(folder, read(repository, folder, root.as_ref(), &files));
    }
    inherit_states(&mut all);
    all
}

fn read(
    repository: &Repository,
    folder: &str,
    root: Option<&Node>,
    files: &HashMap<&str, &RepoPath>,
) -> Kustomization {
    let mut kustomization = Kustomization {
        is_part: false,
        bases: Vec::new(),
        state: State::Incomplete,
        spellings: spellings(folder, files),
    };
    let Some(root) = root.filter(|root| root.is_map()) else {
        return kustomization;
    };
    let has = |key: &&str| !list(root, key).is_empty();
    let is_missing = |item: &str| !resolve(folder, item).is_some_and(|path| repository.has(&path));
    let mut state = State::Builds;
    if ["helmCharts", "generators"].iter().any(has) {
        state = State::NeedsNetwork;
    }
    let items = ["resources", "bases", "components"].map(|key| list(root, key));
    for item in items.into_iter().flatten().filter_map(Node::text) {
        match resolve(folder, item) {
            Some(base) if files.contains_key(base.as_str()) => kustomization.bases.push(base),
            _ if !is_missing(item) => {}
            _ if item.contains(':') || item.starts_with("github.com/") => {
                state = state.max(State::NeedsNetwork);
            }
            _ => state = State::Incomplete,
        }
    }
    if other_files(root).into_iter().any(is_missing) {
        state = State::Incomplete;
    }
    let sources = [
        "resources",
        "bases",
        "helmCharts",
        "generators",
        "configMapGenerator",
        "secretGenerator",
    ];
    let is_component = root.get("kind").and_then(Node::text) == Some("Component");
    kustomization.is_part = is_component || !sources.iter().any(has);
    kustomization.state = state;
    kustomization
}

fn list<'a>(map: &'a Node, key: &str) -> &'a [Node] {
    map.get(key).map(Node::items).unwrap_or_default()
}

/// The files of a kustomization's patches and generators. A generator's is often a secret that git ignores.
fn other_files(root: &Node) -> Vec<&str> {
    let patches = ["patches", "patchesStrategicMerge", "patchesJson6902"];
    let patches = patches.into_iter().flat_map(|key| list(root, key));
    let patches = patches.filter_map(|patch| patch.get("path").unwrap_or(patch).text());
    let generators = ["configMapGenerator", "secretGenerator"].into_iter();
    let generated = generators
        .flat_map(|key| list(root, key))
        .flat_map(|generator| {
            list(generator, "envs")
                .iter()
                .chain(list(generator, "files"))
        })
        .filter_map(Node::text)
        .map(|file| file.split_once('=').map_or(file, |(_, path)| path));
    let files = patches.chain(generated);
    files.filter(|file| !file.contains('\n')).collect()
}

/// The values of `kustomize` that take in a folder. An outer folder does unless it has a kustomization itself.
fn spellings(folder: &str, files: &HashMap<&str, &RepoPath>) -> Spellings {
    if folder.is_empty() {
        return vec![".".to_owned()];
    }
    let outer = folder.rmatch_indices('/').map(|(at, _)| &folder[..at]);
    let outer = outer.take_while(|outer| !files.contains_key(outer));
    let folders = std::iter::once(folder).chain(outer);
    let globs = folders.flat_map(|folder| {
        let globs = globs::with_one_wildcard(folder, usize::MAX).into_iter();
        // A folder with an odd name is still matched by a wildcard in its place.
        globs.filter(|glob| {
            glob.split('/')
                .all(|part| part == "*" || globs::is_plain(part))
        })
    });
    // A lone `*` would match the root as well.
    globs.filter(|glob| glob != "*").collect()
}

/// Gives each kustomization the worst state among those that it includes, at any depth.
fn inherit_states(all: &mut Kustomizations) {
    let mut users: HashMap<String, Vec<&str>> = HashMap::new();
    for (folder, one) in all.iter() {
        for base in &one.bases {
            users.entry(base.clone()).or_default().push(folder);
        }
    }
    let mut left: Vec<&str> = all.keys().copied().collect();
    while let Some(base) = left.pop() {
        let state = all[base].state;
        for folder in users.get(base).into_iter().flatten() {
            if let Some(user) = all.get_mut(folder).filter(|user| user.state < state) {
                user.state = state;
                left.push(folder);
            }
        }
    }
}

/// An environment's kustomizations, without those that another of them includes.
fn outermost<'a>(found: &'a Found, all: &Kustomizations) -> Vec<&'a str> {
    let mut own: Vec<&str> = found.files.iter().filter_map(folder_of).collect();
    own.sort_unstable();
    own.dedup();
    let mut included = HashSet::new();
    let mut left = own.clone();
    while let Some(folder) = left.pop() {
        let bases = all[folder].bases.iter().map(String::as_str);
        left.extend(bases.filter(|base| included.insert(*base)));
    }
    own.retain(|folder| !all[folder].is_part && !included.contains(folder));
    // An environment that is the whole repository also owns the bases that nothing uses.
    if found.basis == Basis::Whole {
        let is_base = |part: &str| matches!(part, "base" | "bases");
        own.retain(|folder| !folder.split('/').any(is_base));
    }
    own
}
