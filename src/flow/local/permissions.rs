//! Works out what an environment reads from AWS, without asking AWS: its role may not exist yet.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::base::clock;
use crate::base::diagnostic::Diagnostic;
use crate::catalog::{Function, Kind};
use crate::check::{self, BuildAccess, Neighbours, Subject};
use crate::config::{Environment, Pasted};
use crate::lookup::{Inventory, Need, Part, Query, Read, Reread, Source};
use crate::plan::{self, State};
use crate::workspace::{Project, Workspace};

/// A call of `parameter` whose name is written out, in a Go or Tera template.
static LITERAL_PARAMETER: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"\bparameter(?:\s+|\(\s*name\s*=\s*)["`'](?:name=)?([^"`']+)["`']\s*(~)?"#;
    Regex::new(pattern).expect("the pattern is valid")
});

/// The `region=` or `account=` of a lookup in either kind of template.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"\b(region|account)\s*=\s*["']?([A-Za-z0-9_.-]+)"#).expect("the pattern is valid")
});

/// Whose reads count.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Readers {
    Lookups,
    /// Also the rules of `check`, for the present manifests.
    LookupsAndChecks,
}

/// What an environment reads, as far as that can be told offline.
#[derive(Default)]
pub struct Permissions {
    pub needs: BTreeSet<Need>,
    /// What it takes to watch the ids that the files hold now.
    pub watching: BTreeSet<Need>,
    /// The problems of files that could not be evaluated, and may need more.
    pub failures: Vec<Diagnostic>,
    /// Places whose reads may be missing.
    pub doubts: Vec<Diagnostic>,
}

/// An AWS that has nothing, and notes what it is asked.
#[derive(Default)]
struct Recorder(BTreeSet<Need>);

impl Source for Recorder {
    fn read(&mut self, needs: &BTreeSet<Need>, inventory: &mut Inventory) -> anyhow::Result<()> {
        for need in needs {
            inventory
                .listing_for_mut(need)
                .set_state(need.part.clone(), Read::Done);
            self.0.insert(need.clone());
        }
        Ok(())
    }

    fn read_again(&mut self, _: &BTreeSet<Need>, _: &mut Inventory) -> anyhow::Result<Reread> {
        Ok(Reread::Same)
    }
}

/// Evaluates the environment against an empty AWS, and gives the reads that this asks for.
pub fn permissions(
    project: &Project,
    environment: &Environment,
    readers: Readers,
) -> anyhow::Result<Permissions> {
    let workspace = project.workspace(environment)?;
    let mut recorder = Recorder::default();
    let mut inventory = Inventory::of(environment);
    let plan = plan::plan(&workspace, &mut inventory, &mut recorder, clock::today())?;
    if readers == Readers::LookupsAndChecks {
        let subject = Subject {
            config: &project.config,
            workspace: &workspace,
            neighbours: &Neighbours::default(),
            builds: BuildAccess::Run,
        };
        let mut reader = check::Reader::new(&mut recorder);
        check::revision(subject, None, &mut inventory, &mut reader, clock::today())?;
    }

    let failed = plan
        .problems()
        .filter(|problem| problem.state == State::Failed);
    let mut permissions = Permissions {
        needs: recorder.0,
        watching: watching(&workspace, environment),
        failures: failed.map(|problem| problem.diagnostic.clone()).collect(),
        doubts: Vec::new(),
    };
    for used in plan.files.iter().flat_map(|file| &file.uses) {
        permissions.add(&inventory, &used.query);
    }
    let templates: BTreeSet<_> = plan
        .files
        .iter()
        .filter_map(|file| file.template.as_ref())
        .collect();
    for template in templates {
        let text = workspace.read(template)?.unwrap_or_default();
        for (line, action) in actions(&text) {
            permissions.add_named_in(&inventory, action);
            if has_computed_parameter(action) {
                let doubt = Diagnostic::new(
                    template,
                    "the policy may lack this parameter, whose name is computed",
                );
                permissions
                    .doubts
                    .push(doubt.line(line).fix("add its ARN to the policy by hand"));
            }
        }
    }
    Ok(permissions)
}

fn watching(workspace: &Workspace, environment: &Environment) -> BTreeSet<Need> {
    let mut needs = BTreeSet::new();
    if environment.watch.pasted == Pasted::Ignore {
        return needs;
    }
    let inventory = Inventory::of(environment);
    for (_, occurrence) in workspace.ids().occurrences() {
        let is_ignored = occurrence.is_ignored || environment.watch.ignores(&occurrence.id);
        if let Some(shape) = occurrence.shape().filter(|_| !is_ignored) {
            needs.extend(inventory.reads_for(shape, &occurrence.id));
        }
    }
    needs
}

impl Permissions {
    fn add(&mut self, inventory: &Inventory, query: &Query) {
        for need in inventory.needs(query) {
            // A listener is read only once its load balancer is found, which is never here.
            self.needs.insert(need.beside(query.kind(), Part::List));
            self.needs.insert(need);
        }
    }

    /// Adds the lookups that a template's action names. With no answers, rendering does not reach a
    /// lookup that depends on another's, nor one in a branch that is not taken.
    fn add_named_in(&mut self, inventory: &Inventory, action: &str) {
        let place = |word: &str| {
            let found = PLACE
                .captures_iter(action)
                .find(|found| &found[1] == word)?;
            Some(found[2].to_owned())
        };
        for function in functions_in(action) {
            let names: Vec<&str> = match function.kind {
                Kind::Parameter => literal_parameters(action).collect(),
                _ => vec![""],
            };
            for name in names {
                // The selectors' values are unknown, but only their presence decides the reads.
                let mut query = Query::by_name(function.kind, name);
                if action.contains("tag:") || action.contains("tags=") {
                    query.tags.insert(String::new(), String::new());
                }
                if action.contains("vpc=")
                    && !action.contains("vpc=vpc-")
                    && !action.contains("vpc=\"vpc-")
                {
                    query.vpc = Some(String::new());
                }
                query.region = place("region").and_then(|region| region.parse().ok());
                query.account = place("account");
                self.add(inventory, &query);
            }
        }
    }
}

/// The text of each `{{ … }}` and `{% … %}` that is no comment, with its line.
fn actions(template: &str) -> Vec<(usize, &str)> {
    static ACTION: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?s)\{[{%].*?[%}]\}").expect("the pattern is valid"));
    let mut actions = Vec::new();
    let mut line = 1;
    let mut counted = 0;
    for action in ACTION.find_iter(template) {
        line += template[counted..action.start()].matches('\n').count();
        counted = action.start();
        let inside = action.as_str().trim_start_matches(['{', '-', ' ']);
        if !inside.starts_with("/*") {
            actions.push((line, action.as_str()));
        }
    }
    actions
}

/// The lookup functions that an action names outside its strings.
fn functions_in(action: &str) -> impl Iterator<Item = Function> {
    let code = action.split(['"', '`', '\'']).step_by(2);
    let words =
        code.flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && !"._$=".contains(c)));
    words.filter_map(Function::named)
}

fn literal_parameters(action: &str) -> impl Iterator<Item = &str> {
    // In Tera, `~` joins the string to something else.
    let whole = LITERAL_PARAMETER
        .captures_iter(action)
        .filter(|found| found.get(2).is_none());
    whole.filter_map(|found| Some(found.get(1)?.as_str()))
}

fn has_computed_parameter(action: &str) -> bool {
    let calls = functions_in(action).filter(|function| function.kind == Kind::Parameter);
    calls.count() > literal_parameters(action).count()
}
