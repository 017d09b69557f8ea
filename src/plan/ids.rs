//! Watches an environment's ids, given what its plan says about templates and markers.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};

use jiff::civil::Date;

use super::links::Repair;
use super::model::{FilePlan, Plan};
use super::planner;
use super::report::Report;
use crate::base::repo_path::RepoPath;
use crate::catalog::{self, Shape};
use crate::config::Pasted;
use crate::lookup::{Inventory, Liveness, Query, Source};
use crate::marker::{self, Marked};
use crate::render;
use crate::watch::{Aws, Evidence, Hints, IdState, Ids, Keeper, KeptBy, Watch};
use crate::workspace::{IdIndex, Occurrence, Workspace};

/// Gives every id in the environment's committed files its state. It never fails.
pub fn watch(workspace: &Workspace, plan: &Plan, aws: Aws, hints: &mut Hints) -> Ids {
    let environment = workspace.environment;
    let index = workspace.ids();
    let keepers = Keepers::of(workspace, plan, index);
    let watch = Watch {
        index,
        settings: &environment.watch,
        shared: &environment.files.shared,
        keeper: &|path, occurrence| keepers.at(path, occurrence),
    };
    let mut ids = watch.run(aws, hints);
    for (row, (path, occurrence)) in ids.rows.iter_mut().zip(index.occurrences()) {
        row.lookups.extend(keepers.marked_with(path, occurrence));
    }
    ids
}

/// With `pasted: repair`, plans again so that each dead id that nothing keeps is replaced by its one successor.
/// `ids` is what watching found. If there is nothing to repair, the plan stays as it is.
pub fn repair_pasted(
    workspace: &Workspace,
    plan: Plan,
    ids: &Ids,
    inventory: &mut Inventory,
    source: &mut dyn Source,
    today: Date,
) -> anyhow::Result<Plan> {
    let unkept = ids
        .rows
        .iter()
        .filter(|row| row.state == IdState::Dead && row.kept_by.is_none());
    let repairs: Vec<Repair> = unkept
        .filter_map(|row| {
            Some(Repair {
                file: row.file.clone(),
                id: row.id.clone(),
                query: marker::parse_lookup(&row.successor.as_ref()?.lookup, &str::to_owned)
                    .ok()?,
            })
        })
        .collect();
    if workspace.environment.watch.pasted != Pasted::Repair || repairs.is_empty() {
        return Ok(plan);
    }
    planner::plan_with(
        render::render,
        workspace,
        &repairs,
        inventory,
        source,
        today,
    )
}

impl Plan {
    /// Takes in what only watching knows and a pull request should say: every dead id, and the
    /// settings of the resources whose ids change.
    pub fn add_watched(&mut self, report: &Report, inventory: &Inventory, hints: &Hints) {
        let places = report.ids.iter().filter(|row| row.state == IdState::Dead);
        self.dead_places = places.cloned().collect();
        self.dead = report
            .ids_in_state(IdState::Dead)
            .into_iter()
            .cloned()
            .collect();
        let ids = self
            .proposed()
            .flat_map(|(_, change)| &change.replacements)
            .flat_map(|replacement| replacement.old.iter().chain([&replacement.new]));
        let settings = |id: &String| {
            let settings = match inventory.liveness(Shape::of(id)?, id) {
                Liveness::Live(resource) => resource.settings(),
                _ => hints.settings_of(id)?.clone(),
            };
            Some((id.clone(), settings))
        };
        self.settings = ids.filter_map(settings).collect();
    }
}

/// Tells what keeps an id true at each place.
struct Keepers<'a> {
    files: HashMap<&'a RepoPath, (&'a FilePlan, Lookups<'a>)>,
}

/// The lookups that write into one file.
enum Lookups<'a> {
    Markers(Box<Marked>),
    Template(Output<'a>),
    /// Only links write into it.
    Links,
}

/// What is known about where an output's ids come from.
struct Output<'a> {
    /// The answers of its lookups.
    answers: HashSet<&'a str>,
    /// The ids within those answers. Most outputs hold only whole answers, and never need this search.
    within_answers: OnceCell<HashSet<String>>,
    /// The shapes that its lookups give, if the file may hold earlier answers. Otherwise none.
    outdated_shapes: HashSet<Shape>,
    /// The ids that a person typed into its template or into `vars`.
    typed: HashSet<String>,
}

impl<'a> Keepers<'a> {
    fn of(workspace: &Workspace, plan: &'a Plan, index: &IdIndex) -> Self {
        let with_ids = plan
            .files
            .iter()
            .filter(|file| index.files.contains_key(&file.path));
        let files = with_ids.filter_map(|file| {
            let lookups = match &file.template {
                Some(template) => Lookups::Template(Output::of(workspace, file, template)),
                None if file.uses.is_empty() => Lookups::Links,
                None => {
                    let marked = workspace.markers(&file.path, file.committed.clone()?);
                    Lookups::Markers(Box::new(marked.ok()?))
                }
            };
            Some((&file.path, (file, lookups)))
        });
        Self {
            files: files.collect(),
        }
    }

    fn at(&self, path: &RepoPath, occurrence: &Occurrence) -> Option<Keeper> {
        let (file, lookups) = self.files.get(path)?;
        let by = match lookups {
            Lookups::Markers(marked)
                if occurrence
                    .token()
                    .is_some_and(|token| marked.lookups_of(&token).next().is_some()) =>
            {
                KeptBy::Marker
            }
            Lookups::Markers(_) | Lookups::Links => file
                .linked
                .contains(&occurrence.id)
                .then_some(KeptBy::Link)?,
            Lookups::Template(output) => output.keeps(occurrence).then_some(KeptBy::Template)?,
        };
        // The plan has weighed whose each of these ids is.
        let evidence = match file.dead.binary_search(&occurrence.id) {
            Ok(_) => Evidence::FoundDead,
            Err(_) => Evidence::Nothing,
        };
        Some(Keeper { by, evidence })
    }

    /// The lookups of the marker that covers a place.
    fn marked_with(&self, path: &RepoPath, occurrence: &Occurrence) -> Vec<Query> {
        match (self.files.get(path), occurrence.token()) {
            (Some((_, Lookups::Markers(marked))), Some(token)) => {
                marked.lookups_of(&token).cloned().collect()
            }
            _ => Vec::new(),
        }
    }
}

impl<'a> Output<'a> {
    fn of(workspace: &Workspace, file: &'a FilePlan, template: &RepoPath) -> Self {
        let answers = file.uses.iter().flat_map(|used| &used.outcome);
        let mut output = Self {
            answers: answers
                .flat_map(|answer| &answer.values)
                .map(String::as_str)
                .collect(),
            within_answers: OnceCell::new(),
            outdated_shapes: HashSet::new(),
            typed: HashSet::new(),
        };
        if file.change.is_some() || !file.problems.is_empty() {
            let source = workspace.read(template).ok().flatten().unwrap_or_default();
            let vars = serde_json::to_string(&workspace.environment.vars).unwrap_or_default();
            output.typed = ids_in(&source).chain(ids_in(&vars)).collect();
            output.outdated_shapes = file
                .uses
                .iter()
                .filter_map(|used| used.query.shape())
                .collect();
        }
        output
    }

    fn keeps(&self, occurrence: &Occurrence) -> bool {
        let may_be_outdated = occurrence
            .shape()
            .is_some_and(|shape| self.outdated_shapes.contains(&shape));
        let search = || self.answers.iter().copied().flat_map(ids_in).collect();
        self.answers.contains(occurrence.id.as_str())
            || self
                .within_answers
                .get_or_init(search)
                .contains(&occurrence.id)
            || may_be_outdated && !self.typed.contains(&occurrence.id)
    }
}

fn ids_in(text: &str) -> impl Iterator<Item = String> {
    catalog::scan(text)
        .into_iter()
        .map(|found| found.text.to_owned())
}
