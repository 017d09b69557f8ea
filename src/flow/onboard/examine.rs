//! Tries one environment of the proposed configuration: its role, its ids, and what a first run would do.

use crate::adopt::{self, Action, Method};
use crate::aws::{ReadPolicy, RefusedRole};
use crate::base::clock;
use crate::base::failure::Retry;
use crate::base::repo_path::RepoPath;
use crate::config::Environment;
use crate::flow::context::RepoContext;
use crate::flow::local::{self, Permissions, Readers};
use crate::flow::sync::TransientErrors;
use crate::lookup::{Inventory, Read};
use crate::plan;
use crate::watch::{Aws, Hints, Ids};
use crate::workspace::Project;

/// Whether AWS may be asked.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Asking {
    Allowed(TransientErrors),
    /// Whatever AWS answered would be published.
    Forbidden,
}

/// What is known about an environment's role.
pub(super) enum RoleState {
    /// It made every read that was asked of it.
    Works,
    Untried,
    /// No grant allows a role in its account.
    Ungranted,
    Refused(RefusedRole),
    /// Some or all of its reads failed, for these reasons.
    Limited(Vec<String>),
}

pub(super) struct Examined {
    pub role: RoleState,
    /// What the role needs, which the files alone tell.
    pub policy: ReadPolicy,
    /// `None` if AWS told nothing.
    pub answers: Option<Answers>,
}

/// What an environment's role found out.
pub(super) struct Answers {
    pub ids: Ids,
    /// How many places hold an id that a link keeps.
    pub linked: usize,
    /// The links file, if it gains a link.
    pub links: Vec<(RepoPath, String)>,
    /// How many files its templates and markers would change at once.
    pub changed_files: usize,
    /// The problems of its templates and markers.
    pub problems: Vec<String>,
}

pub(super) fn environment(
    repo: &RepoContext,
    project: &Project,
    environment: &Environment,
    asking: Asking,
) -> anyhow::Result<Examined> {
    let permissions = local::permissions(project, environment, Readers::Lookups)?;
    let mut policy = ReadPolicy::default();
    for need in &permissions.needs {
        policy.allow(&environment.account, need);
    }
    for need in &permissions.watching {
        policy.allow_watching(need.kind);
    }
    let (role, answers) = match asking {
        _ if environment.role.is_none() => (RoleState::Ungranted, None),
        Asking::Forbidden => (RoleState::Untried, None),
        Asking::Allowed(transient_errors) => {
            let mut inventory = Inventory::of(environment);
            match ask(repo, project, environment, &mut inventory) {
                Ok(answers) => (role_state(&permissions, &inventory), Some(answers)),
                Err(error) => (after_failure(error, transient_errors)?, None),
            }
        }
    };
    Ok(Examined {
        role,
        policy,
        answers,
    })
}

fn ask(
    repo: &RepoContext,
    project: &Project,
    environment: &Environment,
    inventory: &mut Inventory,
) -> anyhow::Result<Answers> {
    let workspace = project.workspace(environment)?;
    let mut source = repo.aws.open(environment)?;
    let options = adopt::Options {
        method: Method::LinksOnly,
        ..adopt::Options::default()
    };
    let survey = adopt::survey(&workspace, options, inventory, &mut *source)?;
    let plan = plan::plan(&workspace, inventory, &mut *source, clock::today())?;
    let aws = Aws::Online(inventory, &mut *source);
    let ids = plan::watch(&workspace, &plan, aws, &mut Hints::default());
    let places = survey.ids.iter();
    let linked = places.filter(|id| matches!(id.action, Action::Link | Action::AlreadyLinked));
    let holds_a_dead_id = |path: &RepoPath| {
        let rows = &ids.rows[ids.rows.partition_point(|row| row.file < *path)..];
        let mut rows = rows.iter().take_while(|row| row.file == *path);
        rows.any(|row| row.state.is_trouble())
    };
    // What links would repair is reported with the dead ids.
    let changed = plan.proposed().filter(|(file, _)| {
        file.template.is_some()
            || file.path != workspace.links_file() && !holds_a_dead_id(&file.path)
    });
    let changed_files = changed.count();
    let problems = plan
        .problems()
        .map(|problem| problem.diagnostic.to_string());
    Ok(Answers {
        linked: linked.count(),
        links: survey.files,
        changed_files,
        problems: problems.collect(),
        ids,
    })
}

fn role_state(permissions: &Permissions, inventory: &Inventory) -> RoleState {
    let needs = permissions.needs.iter().chain(&permissions.watching);
    let mut reasons: Vec<String> = needs
        .filter_map(|need| match inventory.state(need) {
            Read::Denied(reason) => Some(reason.clone()),
            Read::Unread | Read::Done => None,
        })
        .collect();
    reasons.sort();
    reasons.dedup();
    match reasons.iter().find_map(|text| RefusedRole::find_in(text)) {
        Some(refused) => RoleState::Refused(refused),
        None if reasons.is_empty() => RoleState::Works,
        None => RoleState::Limited(reasons),
    }
}

/// Turns a failure into something to report, unless it is worth another attempt first.
fn after_failure(
    error: anyhow::Error,
    transient_errors: TransientErrors,
) -> anyhow::Result<RoleState> {
    let text = format!("{error:#}");
    if let Some(refused) = RefusedRole::find_in(&text) {
        return Ok(RoleState::Refused(refused));
    }
    if Retry::of(&error) == Retry::OnRequest || transient_errors == TransientErrors::Show {
        return Ok(RoleState::Limited(vec![text]));
    }
    Err(error)
}
