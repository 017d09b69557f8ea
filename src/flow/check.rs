//! The check on a change, as the CLI and the server both run it.

use std::collections::HashSet;

use crate::base::clock;
use crate::base::diagnostic::Diagnostic;
use crate::check::{self, BuildAccess, Findings, Neighbours, Reader, Subject};
use crate::config::{Config, Environment};
use crate::git::BaseRevision;
use crate::lookup::{Inventory, Source};
use crate::plan::Plan;
use crate::workspace::{Project, Workspace};

/// How a check may ask AWS about one environment.
pub enum AwsAccess<'a> {
    /// With the answers that are at hand already.
    Full(Inventory, Box<dyn Source + Send + 'a>),
    /// For templates that nobody has reviewed yet, where a finding could quote a parameter's value.
    WithoutParameters(Box<dyn Source + Send + 'a>),
    /// The text completes "Not checked: ".
    Offline(String),
}

/// The two revisions of a repository that a check compares.
pub(super) trait Change {
    /// The configuration that the check runs under.
    fn config(&self) -> &Config;

    fn builds(&self) -> BuildAccess<'_>;

    /// Gives `work` an environment's files as they will be after the change.
    fn after<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(&Workspace) -> anyhow::Result<T>,
    ) -> anyhow::Result<T>;

    /// Gives `work` an environment's files before the change, or `None` if there is nothing to compare with.
    fn before<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(Option<&Workspace>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T>;
}

pub(super) struct CheckedEnvironment {
    /// What arnsync would propose after the change.
    pub plan: Plan,
    pub findings: Findings,
    /// Why AWS stopped answering, if it did. The other rules have still run.
    pub aws_failure: Option<anyhow::Error>,
}

/// Reads those of `all` that could share a target group or a data store with one of `checked`.
/// An environment that cannot be opened is left out here, and checking it says why.
pub(super) fn neighbours(
    change: &impl Change,
    checked: &[&Environment],
    all: &[&Environment],
) -> Neighbours {
    let mut neighbours = Neighbours::default();
    let add = |neighbours: &mut Neighbours, environment| {
        let _ = change.after(environment, |workspace| {
            neighbours.add(workspace);
            Ok(())
        });
    };
    if all.len() < 2 {
        return neighbours;
    }
    for environment in checked {
        add(&mut neighbours, environment);
    }
    let added: HashSet<_> = checked.iter().map(|one| &one.name).collect();
    let is_neighbour = |other: &&&Environment| {
        !added.contains(&other.name)
            && checked
                .iter()
                .any(|one| Neighbours::are(one, other) || neighbours.may_share_hosts(one, other))
    };
    let others: Vec<_> = all.iter().filter(is_neighbour).collect();
    for other in others {
        add(&mut neighbours, other);
    }
    neighbours
}

/// Checks what a change does to one environment.
pub(super) fn environment(
    change: &impl Change,
    environment: &Environment,
    neighbours: &Neighbours,
    mut aws: AwsAccess,
) -> anyhow::Result<CheckedEnvironment> {
    let mut empty = Inventory::of(environment);
    let (inventory, mut reader) = match &mut aws {
        AwsAccess::Full(inventory, source) => (inventory, Reader::new(&mut **source)),
        AwsAccess::WithoutParameters(source) => {
            (&mut empty, Reader::new(&mut **source).without_parameters())
        }
        AwsAccess::Offline(reason) => (&mut empty, Reader::offline(reason.as_str())),
    };
    let (plan, findings) = change.after(environment, |workspace| {
        let subject = Subject {
            config: change.config(),
            workspace,
            neighbours,
            builds: change.builds(),
        };
        change.before(environment, |base| {
            check::revision(subject, base, inventory, &mut reader, clock::today())
        })
    })?;
    Ok(CheckedEnvironment {
        plan,
        findings,
        aws_failure: reader.failure(),
    })
}

/// The result of checking a person's clone.
pub struct CheckedClone {
    pub findings: Findings,
    /// What kept an environment from being checked in full.
    pub failures: Vec<anyhow::Error>,
}

/// Checks the chosen environments of a working tree, against the commit where it left `base` if one is given.
/// `on_checked` is called as each environment is done.
pub fn check_clone<'a>(
    project: &Project,
    base: Option<&str>,
    builds: BuildAccess,
    aws: impl Fn(&Environment) -> anyhow::Result<AwsAccess<'a>> + Sync,
    on_checked: impl Fn() + Sync,
) -> anyhow::Result<CheckedClone> {
    let base = match base {
        Some(revision) => BaseRevision::open(&project.root, revision, &project.config)?,
        None => None,
    };
    let change = WorkingTree {
        project,
        base,
        builds,
    };
    let chosen: Vec<&Environment> = project.environments.iter().collect();
    let all: Vec<&Environment> = project.config.environments().collect();
    let neighbours = neighbours(&change, &chosen, &all);
    let results = project.each(|one| {
        let result = aws(one).and_then(|aws| environment(&change, one, &neighbours, aws));
        on_checked();
        result.map(|checked| (checked.findings, checked.aws_failure))
    });

    let mut parts = Vec::new();
    let mut failures = Vec::new();
    for (environment, result) in results {
        match result {
            Ok((findings, aws_failure)) => {
                parts.push(findings);
                failures.extend(aws_failure);
            }
            Err(error) => match as_finding(error) {
                Ok(findings) => parts.push(findings),
                Err(error) => {
                    let name = &environment.name;
                    parts.push(Findings::skipped(format!("the environment `{name}`")));
                    failures.push(error);
                }
            },
        }
    }
    Ok(CheckedClone {
        findings: Findings::merge(parts),
        failures,
    })
}

/// Finds what the next recreation of their target groups would break in the chosen environments of a working tree.
pub fn rehearse_recreation(project: &Project) -> anyhow::Result<Findings> {
    let results = project.each(|environment| {
        let subject = Subject {
            config: &project.config,
            workspace: &project.workspace(environment)?,
            neighbours: &Neighbours::default(),
            builds: BuildAccess::Run,
        };
        Ok(check::rehearse(subject, clock::today()))
    });
    let parts = results
        .into_iter()
        .map(|(_, result)| result.or_else(as_finding));
    Ok(Findings::merge(parts.collect::<anyhow::Result<Vec<_>>>()?))
}

/// Turns an error that has a line into a finding, which reaches that line in every output format.
pub fn as_finding(error: anyhow::Error) -> anyhow::Result<Findings> {
    match error.downcast::<Diagnostic>()? {
        placed if placed.line.is_some() => Ok(Findings::invalid_configuration(placed)),
        other => Err(other.into()),
    }
}

/// The change that a person has made in a clone.
struct WorkingTree<'a> {
    project: &'a Project,
    base: Option<BaseRevision>,
    builds: BuildAccess<'a>,
}

impl Change for WorkingTree<'_> {
    fn config(&self) -> &Config {
        &self.project.config
    }

    fn builds(&self) -> BuildAccess<'_> {
        self.builds
    }

    fn after<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(&Workspace) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        work(&self.project.workspace(environment)?)
    }

    fn before<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(Option<&Workspace>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let base = self.base.as_ref().map(|base| base.export(environment));
        match base.transpose()?.flatten() {
            Some(export) => work(Some(&export.workspace()?)),
            None => work(None),
        }
    }
}
