//! The list of checks, and the two that every environment gets.

use std::cell::RefCell;
use std::fmt::Display;

use serde::Serialize;
use tokio::runtime::Runtime;

use crate::aws::{Access, Aws, Identity, RefusedRole};
use crate::config::Environment;
use crate::plan::{Report, State};

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    Ok,
    Warning,
    Failed,
}

/// One line of the doctor's output.
#[derive(Serialize)]
pub struct Check {
    pub name: String,
    pub result: Verdict,
    pub message: String,
}

/// The checks that have been made, and the clients to make more with.
pub struct Examination<'a> {
    pub aws: Aws,
    pub runtime: Runtime,
    on_check: &'a dyn Fn(&Check),
    checks: RefCell<Vec<Check>>,
}

impl<'a> Examination<'a> {
    pub fn new(on_check: &'a dyn Fn(&Check)) -> anyhow::Result<Self> {
        Ok(Self {
            aws: Aws::default(),
            runtime: Runtime::new()?,
            on_check,
            checks: RefCell::default(),
        })
    }

    pub fn into_checks(self) -> Vec<Check> {
        self.checks.into_inner()
    }

    pub fn record(&self, name: &str, result: Verdict, message: impl Display) {
        let message = format!("{message:#}");
        // An error about a file begins with its name, which the check may have already.
        let message = message
            .strip_prefix(&format!("{name}: "))
            .unwrap_or(&message);
        let check = Check {
            name: name.to_owned(),
            result,
            message: message.to_owned(),
        };
        (self.on_check)(&check);
        self.checks.borrow_mut().push(check);
    }

    pub fn fail(&self, name: &str, error: impl Display) {
        self.record(name, Verdict::Failed, error);
    }

    /// Records how a step went, and gives its value for the steps that build on it.
    pub fn step<T>(
        &self,
        name: &str,
        result: anyhow::Result<T>,
        describe: impl FnOnce(&T) -> String,
    ) -> Option<T> {
        match &result {
            Ok(value) => self.record(name, Verdict::Ok, describe(value)),
            Err(error) => self.fail(name, error),
        }
        result.ok()
    }

    /// Checks an environment's role and, if that works, its lookups.
    pub fn environment(
        &self,
        name: &str,
        environment: &Environment,
        access: anyhow::Result<Access>,
        plan: impl FnOnce() -> anyhow::Result<Report>,
    ) {
        let verified = access.and_then(|access| {
            let verified = self.runtime.block_on(self.aws.verify(&access));
            verified.map_err(|error| with_trust_policy(error, &access))
        });
        let reached = |(): &()| format!("it reaches account {}", environment.account);
        if self
            .step(&format!("{name}, role"), verified, reached)
            .is_none()
        {
            return;
        }
        let name = format!("{name}, lookups");
        let report = match plan() {
            Ok(report) => report,
            Err(error) => return self.fail(&name, error),
        };
        for warning in &report.warnings {
            self.record(&name, Verdict::Warning, warning);
        }
        let unheld = report.files.iter().filter(|file| file.state != State::Held);
        let problems = unheld.flat_map(|file| &file.problems);
        let worst_problem = problems.max_by_key(|problem| problem.state);
        let troubled = report.ids.iter().filter(|row| row.state.is_trouble());
        let worst_id = troubled.min_by_key(|row| row.state);

        let mut parts = vec![report.summary()];
        parts.extend(worst_problem.map(|problem| problem.diagnostic.to_string()));
        parts.extend(worst_id.map(|row| {
            let state = row.state.label();
            format!("{}:{}: {} is {state}", row.file, row.line, row.id)
        }));
        let verdict = match worst_problem {
            Some(problem) if problem.state == State::Failed => Verdict::Failed,
            None if worst_id.is_none() => Verdict::Ok,
            _ => Verdict::Warning,
        };
        self.record(&name, verdict, parts.join("; "));
    }
}

/// Adds the trust policy to paste, if the error is a role's refusal.
fn with_trust_policy(error: anyhow::Error, access: &Access) -> anyhow::Error {
    let Some(refused) = RefusedRole::find_in(&error.to_string()) else {
        return error;
    };
    let external_id = match &access.identity {
        Identity::Granted { external_id, .. } => external_id.as_deref(),
        Identity::Caller(_) => None,
    };
    let policy = refused.trust_policy(external_id);
    anyhow::anyhow!("{error:#}, as this one does: {policy}")
}
