//! Lists the ids of a person's checkout with their states, with or without a configuration.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::Serialize;

use super::answers::Answers;
use crate::base::arn::{AccountId, Region};
use crate::base::clock;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::EnvironmentName;
use crate::base::patterns::Patterns;
use crate::base::repo_path::RepoPath;
use crate::check::Reader;
use crate::config::{CONFIG_FILE, Environment, WatchSettings};
use crate::init::{Location, Repository};
use crate::lookup::{Inventory, Source};
use crate::plan;
use crate::watch::{Aws, Hints, IdRow, IdState, Ids, MAYBE_ANOTHERS, Watch};
use crate::workspace::{self, IdIndex, Project};

const OFFLINE: &str = "--offline was given";

/// A row, with the environment that owns its file.
#[derive(Serialize)]
pub struct ListedId {
    pub environment: Option<EnvironmentName>,
    #[serde(flatten)]
    pub row: IdRow,
}

#[derive(Default)]
pub struct IdList {
    /// By file and line.
    pub ids: Vec<ListedId>,
    /// The files and environments that could not be searched, each with its reason.
    pub unsearched: Vec<String>,
    /// The environments that were detected, if there is no configuration.
    pub detected: Option<Vec<EnvironmentName>>,
}

impl IdList {
    fn add(&mut self, environment: Option<&EnvironmentName>, ids: Ids) {
        self.unsearched.extend(ids.coverage.unsearched_files);
        self.ids.extend(ids.rows.into_iter().map(|row| ListedId {
            environment: environment.cloned(),
            row,
        }));
    }
}

/// Lists the ids of the repository that `directory` lies in. Without `answers`, AWS is not asked.
///
/// With names in `chosen`, only those environments' files are listed.
pub fn list_ids(
    directory: &Path,
    chosen: &[String],
    answers: Option<&Answers>,
) -> anyhow::Result<IdList> {
    let root = Project::find_root(directory)?;
    let mut list = if root.join(CONFIG_FILE).exists() {
        configured(&Project::open(&root, chosen)?, chosen, answers)?
    } else {
        unconfigured(&root, chosen, answers)?
    };
    list.ids
        .sort_by(|a, b| (&a.row.file, a.row.line).cmp(&(&b.row.file, b.row.line)));
    list.unsearched.sort();
    list.unsearched.dedup();
    Ok(list)
}

fn configured(
    project: &Project,
    chosen: &[String],
    answers: Option<&Answers>,
) -> anyhow::Result<IdList> {
    let mut list = IdList::default();
    let mut shared: BTreeMap<(RepoPath, usize, String), Vec<IdRow>> = BTreeMap::new();
    for (environment, result) in project.each(|one| watch_environment(project, one, answers)) {
        let name = &environment.name;
        match result {
            Ok(mut ids) => {
                let is_shared =
                    |row: &mut IdRow| environment.files.shared.matches(row.file.as_str());
                for row in ids.rows.extract_if(.., is_shared) {
                    let place = (row.file.clone(), row.line, row.id.clone());
                    shared.entry(place).or_default().push(row);
                }
                list.add(Some(name), ids);
            }
            Err(error) => list
                .unsearched
                .push(format!("the environment `{name}`: {error:#}")),
        }
    }
    let is_every_view = project.environments.len() == project.config.environments().count();
    for views in shared.into_values() {
        let is_missing_everywhere = is_every_view
            && views
                .iter()
                .all(|row| row.note.as_deref() == Some(MAYBE_ANOTHERS));
        let Some(mut row) = most_telling(views) else {
            continue;
        };
        if is_missing_everywhere {
            row.state = IdState::NotFound;
            row.note = Some("no environment has it: it is gone, or another account's".to_owned());
        }
        list.ids.push(ListedId {
            environment: None,
            row,
        });
    }
    if chosen.is_empty() {
        let mut unowned = workspace::files_in_clone(&project.root)?;
        unowned.retain(|path| !project.config.covers(path.as_str()));
        let index = IdIndex::of_paths(&project.root, &unowned, None);
        let reason = "no environment owns its file";
        list.add(None, watch_plain_files(&index, Aws::Offline(reason)));
    }
    Ok(list)
}

/// Of the environments' views of an id in a shared file, the one that says most.
fn most_telling(views: Vec<IdRow>) -> Option<IdRow> {
    views.into_iter().min_by_key(|row| match row.state {
        IdState::Live | IdState::Unusable => 0,
        IdState::Dead => 1,
        IdState::NotFound | IdState::Unchecked => 2,
    })
}

/// Plans an environment to learn what keeps each id, and then watches them all.
fn watch_environment(
    project: &Project,
    environment: &Environment,
    answers: Option<&Answers>,
) -> anyhow::Result<Ids> {
    let workspace = project.workspace(environment)?;
    let hints = &mut Hints::default();
    let Some(answers) = answers else {
        let mut inventory = Inventory::of(environment);
        let mut reader = Reader::offline(OFFLINE);
        let plan = plan::plan(&workspace, &mut inventory, &mut reader, clock::today())?;
        return Ok(plan::watch(&workspace, &plan, Aws::Offline(OFFLINE), hints));
    };
    let (mut inventory, mut source) = answers.of(environment)?;
    let mut reader = Reader::new(&mut *source);
    let plan = plan::plan(&workspace, &mut inventory, &mut reader, clock::today())?;
    let failure = reader.failure().map(|error| format!("{error:#}"));
    let aws = match &failure {
        Some(reason) => Aws::Offline(reason),
        None => Aws::Online(&mut inventory, &mut *source),
    };
    Ok(plan::watch(&workspace, &plan, aws, hints))
}

/// Watches ids that nothing keeps, with the default settings.
fn watch_plain_files(index: &IdIndex, aws: Aws) -> Ids {
    let watch = Watch {
        index,
        settings: &WatchSettings::default(),
        shared: &Patterns::default(),
        keeper: &|_, _| None,
    };
    watch.run(aws, &mut Hints::default())
}

/// Lists the ids of the environments that `init` would detect, and of all other files.
fn unconfigured(
    root: &Path,
    chosen: &[String],
    answers: Option<&Answers>,
) -> anyhow::Result<IdList> {
    let only = chosen
        .iter()
        .map(|name| name.parse().map_err(anyhow::Error::msg));
    let only: Vec<EnvironmentName> = only.collect::<anyhow::Result<_>>()?;
    let paths = workspace::files_in_clone(root)?;
    let setup = Repository::read(root, paths.clone()).detect(&only);
    let mut caller = match answers {
        Some(answers) => Caller::find(answers),
        None => Err(OFFLINE.to_owned()),
    };
    let mut list = IdList {
        detected: Some(setup.environments.keys().cloned().collect()),
        ..IdList::default()
    };
    let mut add = |name: Option<&EnvironmentName>, location: &Location, paths: &[RepoPath]| {
        let ids = match &mut caller {
            Ok(caller) => caller.watch(root, paths, location),
            Err(reason) => {
                let index = IdIndex::of_paths(root, paths, location.account.as_ref());
                watch_plain_files(&index, Aws::Offline(reason))
            }
        };
        list.add(name, ids);
    };
    let mut unowned = BTreeSet::from_iter(paths);
    let layouts = setup.layout.environments.values();
    for ((name, location), found) in setup.environments.iter().zip(layouts) {
        let owned = found.files.iter().filter_map(|path| unowned.take(path));
        let owned: Vec<RepoPath> = owned.collect();
        if owned.is_empty() && !only.is_empty() {
            let error = Diagnostic::new(
                CONFIG_FILE,
                format!("no file or folder is named after `{name}`"),
            );
            return Err(error
                .fix("leave out -e, or write this file with `arnsync init`")
                .into());
        }
        add(Some(name), location, &owned);
    }
    if only.is_empty() {
        add(None, &Location::default(), &Vec::from_iter(unowned));
    }
    Ok(list)
}

/// The account that the caller's own credentials are for.
struct Caller<'a> {
    answers: &'a Answers,
    account: AccountId,
    /// The region of the caller's profile.
    region: Option<Region>,
    /// Environments in one region share their answers.
    readers: BTreeMap<Region, (Inventory, Box<dyn Source + Send + 'a>)>,
}

impl<'a> Caller<'a> {
    /// The error is the reason that nothing can be checked.
    fn find(answers: &'a Answers) -> Result<Self, String> {
        let (account, region) = answers.caller().map_err(|error| format!("{error:#}"))?;
        Ok(Self {
            answers,
            account,
            region,
            readers: BTreeMap::new(),
        })
    }

    fn watch(&mut self, root: &Path, paths: &[RepoPath], location: &Location) -> Ids {
        let index = IdIndex::of_paths(root, paths, Some(&self.account));
        let region = location
            .region
            .clone()
            .or_else(|| most_stated_region(&index));
        let Some(region) = region.or(self.region.clone()) else {
            return watch_plain_files(&index, Aws::Offline("no region is known; set AWS_REGION"));
        };
        let (inventory, source) = match self.readers.entry(region.clone()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => match self.answers.of_caller(&self.account, &region) {
                Ok(reader) => entry.insert(reader),
                Err(error) => {
                    return watch_plain_files(&index, Aws::Offline(&format!("{error:#}")));
                }
            },
        };
        let mut ids = watch_plain_files(&index, Aws::Online(inventory, &mut **source));
        // That the caller's account lacks another account's ids says nothing.
        if let Some(account) = location
            .account
            .as_ref()
            .filter(|account| **account != self.account)
        {
            for row in ids
                .rows
                .iter_mut()
                .filter(|row| row.state == IdState::NotFound)
            {
                row.state = IdState::Unchecked;
                row.note = Some(format!("its environment is in another account, {account}"));
            }
        }
        ids
    }
}

fn most_stated_region(index: &IdIndex) -> Option<Region> {
    let mut counts: BTreeMap<&Region, usize> = BTreeMap::new();
    for region in index.occurrences().flat_map(|(_, id)| &id.origin.region) {
        *counts.entry(region).or_default() += 1;
    }
    let most = counts.into_iter().max_by_key(|(_, count)| *count);
    most.map(|(region, _)| region.clone())
}
