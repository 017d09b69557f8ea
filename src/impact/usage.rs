//! Where one environment holds ids, and what keeps each. The server stores this after every run.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::binding::{self, Binding};
use super::faults::{self, Faults};
use crate::base::arn::{AccountId, Region};
use crate::base::repo_path::RepoPath;
use crate::catalog::{Function, Kind, Shape};
use crate::config::Pasted;
use crate::lookup::{Miss, Query, Use};
use crate::plan::links::Links;
use crate::plan::{FilePlan, Plan};
use crate::watch::{IdRow, Ids, KeptBy};
use crate::workspace::{IdIndex, Workspace};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Usage {
    /// Where its lookups look. Files that no environment owns have none.
    pub(super) home: Option<Home>,
    pub(super) lookups: Vec<Lookup>,
    pub(super) places: Vec<Place>,
    /// The files that a `hold` names, each with the hold in words.
    pub(super) holds: BTreeMap<RepoPath, String>,
    /// The templates and markers whose lookups are not all known, each in words.
    pub unknown_lookups: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Home {
    pub account: AccountId,
    pub region: Region,
    /// By the names that `account=` takes.
    pub accounts: BTreeMap<String, AccountId>,
}

/// A lookup where a person wrote it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Lookup {
    pub query: Query,
    pub by: KeptBy,
    pub file: RepoPath,
    pub line: usize,
    /// The file that it writes into. For a link, that is the links file.
    pub writes: RepoPath,
    pub now: Now,
}

/// How a lookup fares before the apply.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Now {
    /// AWS was not asked.
    Unknown,
    /// With the ids of the resources that it matches.
    Answered(Vec<String>),
    Waiting,
    Failing,
}

/// One place where an id of a known kind stands.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Place {
    pub id: String,
    pub kind: Kind,
    pub file: RepoPath,
    pub line: usize,
    /// The lookups that may keep it, by their positions in the usage.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lookups: Vec<usize>,
    /// What happens to it if none of them does.
    pub otherwise: Unkept,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub binding: Option<Binding>,
}

/// What happens to a dead id that no lookup keeps.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Unkept {
    Stays,
    /// No environment owns its file.
    Unowned,
    /// Its template or its marker has an error.
    Faulty,
    /// arnsync must not write its file, for this reason.
    Unwritable(String),
    /// `pasted: repair` applies, with the lookup that picked the id out, if the server knows one.
    Repaired(Option<Box<Query>>),
}

impl Place {
    pub fn shape(&self) -> Option<Shape> {
        let fields = self.kind.spec().fields.iter();
        let mut shapes = fields.filter_map(|field| self.kind.shape(Some(field.name)));
        shapes.find(|shape| shape.kind == self.kind && shape.fits(&self.id))
    }
}

impl Usage {
    /// Describes an environment from its plan and its ids.
    pub fn of(workspace: &Workspace, plan: &Plan, ids: &Ids, today: Date) -> Self {
        let environment = workspace.environment;
        let accounts = environment.accounts.iter();
        let mut builder = Builder::new(workspace, plan);
        builder.add_places(&ids.rows);
        let files = ids.rows.iter().map(|row| &row.file);
        let files = files.chain(plan.files.iter().map(|file| &file.path));
        let holds = files.filter_map(|file| {
            let hold = environment.hold(file, today)?;
            let until = hold.until.map(|until| format!(" until {until}"));
            Some((file.clone(), format!("held{}", until.unwrap_or_default())))
        });
        Self {
            home: Some(Home {
                account: environment.account.clone(),
                region: environment.region.clone(),
                accounts: accounts
                    .map(|(name, further)| (name.clone(), further.account.clone()))
                    .collect(),
            }),
            lookups: builder.lookups,
            places: builder.places,
            holds: holds.collect(),
            unknown_lookups: plan
                .files
                .iter()
                .filter_map(faults::unknown_lookups)
                .collect(),
        }
    }

    /// Describes files that no environment owns.
    pub fn of_unowned(index: &IdIndex) -> Self {
        let places = index.occurrences().filter_map(|(file, occurrence)| {
            Some(Place {
                id: occurrence.id.clone(),
                kind: occurrence.shape()?.kind,
                file: file.clone(),
                line: occurrence.line,
                lookups: Vec::new(),
                otherwise: Unkept::Unowned,
                binding: None,
            })
        });
        Self {
            places: places.collect(),
            ..Self::default()
        }
    }

    /// Says that the plan was made without AWS, so that its lookups' failures mean nothing.
    pub fn forget_answers(&mut self) {
        for lookup in &mut self.lookups {
            lookup.now = Now::Unknown;
        }
    }
}

/// Ties each place to the lookups that may keep it.
struct Builder<'a> {
    workspace: &'a Workspace<'a>,
    plan: &'a Plan,
    lookups: Vec<Lookup>,
    places: Vec<Place>,
    /// The lookups of each file with markers, by their queries.
    marked: HashMap<(&'a RepoPath, &'a Query), Vec<usize>>,
    /// The lookups of each output.
    rendered: HashMap<&'a RepoPath, Rendered<'a>>,
    /// The links of each id.
    linked: HashMap<String, Vec<usize>>,
}

/// The lookups of one output, by what they give.
#[derive(Default)]
struct Rendered<'a> {
    by_value: HashMap<&'a str, Vec<usize>>,
    /// A parameter has no shape, and may give any id.
    by_shape: HashMap<Option<Shape>, Vec<usize>>,
}

impl<'a> Builder<'a> {
    fn new(workspace: &'a Workspace, plan: &'a Plan) -> Self {
        let mut builder = Self {
            workspace,
            plan,
            lookups: Vec::new(),
            places: Vec::new(),
            marked: HashMap::new(),
            rendered: HashMap::new(),
            linked: HashMap::new(),
        };
        let links_file = workspace.links_file();
        for file in &plan.files {
            if file.path == links_file {
                builder.add_links(file);
            } else {
                file.uses
                    .iter()
                    .for_each(|used| builder.add_use(file, used));
            }
        }
        builder
    }

    fn add_links(&mut self, file: &FilePlan) {
        let Ok(links) = Links::read(self.workspace) else {
            return;
        };
        let uses = file.uses.iter();
        let uses: HashMap<_, &Use> = uses.map(|used| ((used.line, &used.query), used)).collect();
        for link in links.iter() {
            if let Some(used) = uses.get(&(link.line, &link.query)) {
                let position = self.push(file, used, KeptBy::Link);
                self.linked
                    .entry(link.id.clone())
                    .or_default()
                    .push(position);
            }
        }
    }

    fn add_use(&mut self, file: &'a FilePlan, used: &'a Use) {
        if file.template.is_none() {
            let position = self.push(file, used, KeptBy::Marker);
            let key = (&file.path, &used.query);
            return self.marked.entry(key).or_default().push(position);
        }
        let position = self.push(file, used, KeptBy::Template);
        let rendered = self.rendered.entry(&file.path).or_default();
        for value in used.outcome.iter().flat_map(|answer| &answer.values) {
            rendered.by_value.entry(value).or_default().push(position);
        }
        let shape = used.query.shape();
        if shape.is_some() || used.query.kind() == Kind::Parameter {
            rendered.by_shape.entry(shape).or_default().push(position);
        }
    }

    fn push(&mut self, file: &FilePlan, used: &Use, by: KeptBy) -> usize {
        let partial = used
            .file
            .as_deref()
            .and_then(|path| RepoPath::new(path).ok());
        let source = partial.or(file.template.clone());
        self.lookups.push(Lookup {
            query: used.query.clone(),
            by,
            file: source.unwrap_or(file.path.clone()),
            line: used.line.max(1),
            writes: file.path.clone(),
            now: match &used.outcome {
                Ok(answer) => Now::Answered(answer.ids.clone()),
                Err(Miss::NoMatch { .. }) => Now::Waiting,
                Err(Miss::Refused { .. } | Miss::Unread(_)) => Now::Failing,
            },
        });
        self.lookups.len() - 1
    }

    fn add_places(&mut self, rows: &[IdRow]) {
        let standing: HashSet<(&RepoPath, &str)> = rows
            .iter()
            .map(|row| (&row.file, row.id.as_str()))
            .collect();
        for rows in rows.chunk_by(|a, b| a.file == b.file) {
            let path = &rows[0].file;
            let file = self.plan.file(path.as_str());
            let template = file.and_then(|file| file.template.as_ref());
            let faults = file
                .map(|file| Faults::with_covered_lines(file, self.workspace))
                .unwrap_or_default();
            let holds_target_group = rows.iter().any(|row| row.kind == Kind::TargetGroup.name());
            let mut bindings = HashMap::new();
            if holds_target_group && let Ok(Some(text)) = self.workspace.read(path) {
                bindings = binding::find(path, &text);
            }
            // Reading the file is worth it only where something would otherwise write it.
            let may_be_written =
                |row: &IdRow| self.is_repaired(row) || self.linked.contains_key(&row.id);
            let obstacle = (template.is_none() && rows.iter().any(may_be_written))
                .then(|| self.why_unwritable(path))
                .flatten();
            for row in rows {
                let Some(function) = Function::named(&row.kind) else {
                    continue;
                };
                let is_typed = template.is_some_and(|it| standing.contains(&(it, row.id.as_str())));
                let otherwise = match &obstacle {
                    Some(reason) => Unkept::Unwritable(reason.clone()),
                    // An output follows a repair of its template.
                    None if self.is_repaired(row) && (template.is_none() || is_typed) => {
                        Unkept::Repaired(row.lookups.first().cloned().map(Box::new))
                    }
                    None => Unkept::Stays,
                };
                let mut place = Place {
                    id: row.id.clone(),
                    kind: function.kind,
                    file: path.clone(),
                    line: row.line,
                    lookups: Vec::new(),
                    otherwise,
                    binding: bindings.get(&(row.line, row.id.clone())).cloned(),
                };
                let links = self.linked.get(&row.id).cloned().unwrap_or_default();
                place.lookups = match row.kept_by {
                    Some(KeptBy::Marker) => self.markers_at(row),
                    Some(KeptBy::Link) => links,
                    _ if template.is_none() => Vec::new(),
                    None if is_typed => links,
                    _ => [links, self.templates_at(&place)].concat(),
                };
                if faults.cover(row.line) && row.kept_by != Some(KeptBy::Link) {
                    place.lookups.clear();
                    place.otherwise = Unkept::Faulty;
                }
                self.places.push(place);
            }
        }
    }

    fn is_repaired(&self, row: &IdRow) -> bool {
        let pasted = self.workspace.environment.watch.pasted;
        pasted == Pasted::Repair && row.kept_by.is_none() && !row.is_ignored
    }

    fn why_unwritable(&self, path: &RepoPath) -> Option<String> {
        let text = self.workspace.read(path).ok()??;
        let foreign = self
            .workspace
            .foreign_writer(path, &text)
            .map(str::to_owned);
        foreign.or_else(|| self.workspace.write_guard(path).map(|error| error.message))
    }

    /// For each lookup of the marker that covers a row, its nearest use on or above that line.
    fn markers_at(&self, row: &IdRow) -> Vec<usize> {
        let nearest = |query: &Query| {
            let positions = self.marked.get(&(&row.file, query))?;
            let above = positions.partition_point(|at| self.lookups[*at].line <= row.line);
            positions.get(above.saturating_sub(1)).copied()
        };
        row.lookups.iter().filter_map(nearest).collect()
    }

    /// The lookups of an output's template that give its id, or else those that could.
    fn templates_at(&self, place: &Place) -> Vec<usize> {
        let Some(rendered) = self.rendered.get(&place.file) else {
            return Vec::new();
        };
        if let Some(positions) = rendered.by_value.get(place.id.as_str()) {
            return positions.clone();
        }
        let shapes = [place.shape(), None];
        let positions = shapes
            .iter()
            .filter_map(|shape| rendered.by_shape.get(shape));
        positions.flatten().copied().collect()
    }
}
