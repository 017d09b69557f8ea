//! Pairs each environment's values files with the charts that they are for.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::argo::{self, Source};
use super::charts::{self, Chart};
use super::globs::{self, Chooser, Counts, Spellings};
use super::plan::{Builds, Entry};
use crate::base::names::EnvironmentName;
use crate::base::repo_path::RepoPath;
use crate::init::repository::Repository;
use crate::workspace::builds::{child, split};
use crate::workspace::layout::{self, ENVIRONMENT, Layout};

/// With more charts than this, the keys of a values file are not compared with each of them.
const MAX_COMPARED: usize = 200;

/// The usual names of a file that the values files beside it are laid over.
const COMMON_VALUES: [&str; 5] = [
    "common.yaml",
    "common.values.yaml",
    "common-values.yaml",
    "values-common.yaml",
    "values.common.yaml",
];

/// A values file whose chart was told from its place or its keys.
struct Release<'a> {
    chart: &'a str,
    file: &'a RepoPath,
}

struct Search<'a> {
    repository: &'a Repository<'a>,
    charts: BTreeMap<&'a str, Chart>,
    owners: HashMap<&'a str, &'a EnvironmentName>,
    /// A helmfile layers values in ways that only it knows.
    has_helmfile: bool,
    /// The values files whose release an Application spells out.
    stated: HashSet<String>,
    /// The charts that are known to get values from somewhere.
    with_values: HashSet<String>,
}

pub(super) fn derive(repository: &Repository, layout: &Layout, builds: &mut Builds) {
    let charts = charts::read_all(repository);
    if charts.is_empty() {
        return;
    }
    let environments = || layout.environments.iter();
    let owners = environments()
        .flat_map(|(name, found)| found.files.iter().map(move |file| (file.as_str(), name)));
    let mut search = Search {
        repository,
        charts,
        owners: owners.collect(),
        has_helmfile: repository.files.iter().any(|file| file.is_helmfile),
        stated: HashSet::new(),
        with_values: HashSet::new(),
    };
    for source in argo::sources(repository) {
        search.add_stated(source, builds);
    }
    let mut releases = BTreeMap::new();
    for (name, found) in environments() {
        let files = found.files.iter();
        let own: Vec<Release> = files
            .filter_map(|file| search.release(name, file))
            .collect();
        let charts = own.iter().map(|release| release.chart.to_owned());
        search.with_values.extend(charts);
        releases.insert(name, own);
    }
    search.add_releases(releases, builds);
    search.add_owned_charts(builds);
}

impl<'a> Search<'a> {
    /// Adds the release of an Application whose chart is in the repository.
    fn add_stated(&mut self, source: Source, builds: &mut Builds) {
        self.stated.extend(source.values.iter().cloned());
        let folder = source.folder.as_deref();
        let Some((&folder, chart)) = folder.and_then(|folder| self.charts.get_key_value(folder))
        else {
            return;
        };
        self.with_values.insert(folder.to_owned());
        let description = child(folder, "Chart.yaml");
        let files = source.values.iter().rev().map(String::as_str);
        let mut files = files.chain([description.as_str(), source.manifest.as_str()]);
        let Some(owner) = files.find_map(|file| self.owners.get(file)) else {
            return;
        };
        let is_readable = |file: &String| self.repository.has(file) && globs::is_plain(file);
        if let Some(reason) = chart.obstacle {
            builds.leave_out(folder, reason);
        } else if source.has_inline_values || !source.values.iter().all(is_readable) {
            let reason = "an Application gives it values that are in no file here";
            builds.leave_out(folder, reason);
        } else {
            let entry = Entry {
                values: source.values.clone(),
                name: source.name,
                namespace: source.namespace,
                ..entry_for(folder)
            };
            builds.add(owner, entry);
        }
    }

    /// The release that a file holds the values of, if it is plainly one.
    fn release(&self, name: &EnvironmentName, file: &'a RepoPath) -> Option<Release<'a>> {
        let path = file.as_str();
        let is_yaml = matches!(file.extension(), "yaml" | "yml");
        if !is_yaml || !globs::is_plain(path) || self.stated.contains(path) {
            return None;
        }
        let mut folders = file.folders();
        let chart = match folders.find(|folder| self.charts.contains_key(folder)) {
            Some(chart) => {
                let inner = path.strip_prefix(&child(chart, ""))?;
                is_for_environment(inner, name).then_some(chart)?
            }
            None => self.shared_chart(name, file)?,
        };
        Some(Release { chart, file })
    }

    /// The one chart that reads every key of a values file outside it.
    fn shared_chart(&self, name: &EnvironmentName, file: &RepoPath) -> Option<&'a str> {
        let (folder, file_name) = split(file.as_str());
        let is_values = file_name.contains("values")
            || file.as_str().split('/').any(|part| part == "values")
            || is_for_environment(file_name, name);
        // The order in which several files are laid over each other is not known.
        let mut common = COMMON_VALUES.iter();
        let is_layered = common.any(|common| self.repository.has(&child(folder, common)))
            || file_name != "values.yaml" && self.repository.has(&child(folder, "values.yaml"));
        if !is_values || is_layered || self.has_helmfile || self.charts.len() > MAX_COMPARED {
            return None;
        }
        let keys = charts::top_keys(self.repository, file);
        let charts = self.charts.iter();
        let mut fitting =
            charts.filter(|(_, chart)| keys.iter().all(|key| chart.keys.contains(key)));
        let (chart, _) = fitting.next()?;
        (!keys.is_empty() && fitting.next().is_none()).then_some(chart)
    }

    fn add_releases(
        &self,
        mut releases: BTreeMap<&EnvironmentName, Vec<Release>>,
        builds: &mut Builds,
    ) {
        for own in releases.values_mut() {
            own.retain(|release| {
                let obstacle = self.charts[release.chart].obstacle;
                if let Some(reason) = obstacle {
                    builds.leave_out(release.chart, reason);
                }
                obstacle.is_none()
            });
        }
        let files = self.repository.files.iter();
        let all: Vec<Spellings> = files.map(|file| spellings(&file.path)).collect();
        let all = Counts::of(&all);
        // One entry has one `helm`, so only releases that have it in common can share a glob.
        let mut by_helm: BTreeMap<String, BTreeMap<&EnvironmentName, Vec<&Release>>> =
            BTreeMap::new();
        for (name, own) in &releases {
            for release in own {
                let group = by_helm.entry(release.helm_glob()).or_default();
                group.entry(name).or_default().push(release);
            }
        }
        for (helm, group) in by_helm {
            let counts = group.iter().map(|(name, own)| {
                let own: Vec<Spellings> = own.iter().map(|one| one.spellings()).collect();
                (*name, Counts::of(&own))
            });
            let chooser = Chooser::new(&all, counts.collect());
            for (name, own) in &group {
                for release in own {
                    let spellings = release.spellings();
                    let path = release.file.as_str();
                    let glob = chooser.choose(name, &spellings).unwrap_or(path);
                    let entry = Entry {
                        releases: Some(glob.to_owned()),
                        ..entry_for(if glob == path { release.chart } else { &helm })
                    };
                    builds.add(name, entry);
                }
            }
        }
    }

    /// Adds the charts that lie among an environment's own files, and that are deployed as they are.
    fn add_owned_charts(&self, builds: &mut Builds) {
        for (folder, chart) in &self.charts {
            let owner = self.owners.get(child(folder, "Chart.yaml").as_str());
            let Some(owner) = owner.filter(|_| !self.with_values.contains(*folder)) else {
                continue;
            };
            if let Some(reason) = chart.obstacle {
                builds.leave_out(folder, reason);
            } else if chart.demands_values || self.has_helmfile {
                builds.leave_out(folder, "no file tells which values it gets");
            } else {
                builds.add(owner, entry_for(folder));
            }
        }
    }
}

impl Release<'_> {
    /// Its path below its chart, if it lies in it.
    fn inner(&self) -> Option<&str> {
        self.file.as_str().strip_prefix(&child(self.chart, ""))
    }

    /// The value of `helm` that goes with a glob for its file.
    fn helm_glob(&self) -> String {
        match self.inner() {
            Some(_) if !self.chart.is_empty() => child(split(self.chart).0, "*"),
            _ => self.chart.to_owned(),
        }
    }

    fn spellings(&self) -> Spellings {
        match self.inner() {
            Some(inner) if !self.chart.is_empty() => {
                vec![self.file.to_string(), child(&self.helm_glob(), inner)]
            }
            _ => spellings(self.file),
        }
    }
}

/// A file's path, and the globs with `*` for one of its folders.
fn spellings(file: &RepoPath) -> Spellings {
    match file.extension() {
        "yaml" | "yml" => {
            globs::with_one_wildcard(file.as_str(), file.as_str().matches('/').count())
        }
        _ => Vec::new(),
    }
}

/// Whether a path has no word but the environment's name and such words as `values`. So `values-prod.yaml`
/// and `envs/prod/values.yaml` are a chart's own, and `tempo-values-prod.yaml` is for some other chart.
fn is_for_environment(path: &str, name: &EnvironmentName) -> bool {
    const FILLERS: [&str; 8] = [
        "",
        "env",
        "environments",
        "envs",
        "override",
        "overrides",
        "values",
        "yaml",
    ];
    let general = layout::general(path, name);
    let rest = general.replace(ENVIRONMENT, "").replace(".yml", "");
    let mut words = rest.split(['/', '-', '_', '.']);
    general != path && words.all(|word| FILLERS.contains(&word))
}

fn entry_for(chart: &str) -> Entry {
    let chart = if chart.is_empty() { "." } else { chart };
    Entry {
        helm: Some(chart.to_owned()),
        ..Entry::default()
    }
}
