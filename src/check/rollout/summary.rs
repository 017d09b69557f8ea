//! Words a change's effects for its pull request, and tells whether it is known to deploy.

use std::collections::BTreeSet;

use super::effects::Effect;
use crate::check::finding::{Finding, Findings};
use crate::config::{Environment, Rule, RuleSetting};

/// What deploying a change does.
#[derive(Default)]
pub struct Rollout {
    /// A sentence for each object that is replaced, in plain text.
    pub replaced: Vec<String>,
    /// The files in which an ARN changes, without anything to show what is made of it.
    pub unknown: BTreeSet<String>,
    /// The builds that were not run, each with the reason.
    pub not_built: Vec<String>,
    /// Why the change is not known to deploy. It quotes no file, and completes "because ".
    pub doubt: Option<&'static str>,
}

/// Whether a finding is about an update that the cluster refuses.
pub fn is_refused_update(finding: &Finding) -> bool {
    matches!(
        finding.rule,
        Rule::TgbImmutableChange | Rule::StorageImmutableChange
    )
}

impl Rollout {
    pub(in crate::check) fn of(
        environment: &Environment,
        effects: &[Effect],
        findings: &Findings,
    ) -> Self {
        // A person who turns the rule off vouches for what their deployer does.
        let is_vouched_for =
            environment.checks.get(&Rule::TgbImmutableChange) == Some(&RuleSetting::Off);
        let mut rollout = Self::default();
        let mut refused = 0;
        for effect in effects {
            match effect {
                Effect::Refused(_) | Effect::Unknown { .. } if is_vouched_for => {}
                Effect::Refused(_) => refused += 1,
                Effect::Unknown { file, .. } => drop(rollout.unknown.insert(file.to_string())),
                Effect::Recreated(object) => rollout.replaced.push(format!(
                    "{object} is deleted and created again, as it tells its deployer"
                )),
                Effect::Renamed { before, after } => rollout.replaced.push(format!(
                    "{} is replaced by `{}`; the deployer must prune the old one",
                    before.object, after.object.name
                )),
            }
        }
        let ignored = findings.ignored.iter();
        let excused = ignored
            .filter(|finding| finding.rule == Rule::TgbImmutableChange)
            .count();
        let has = |is_wanted: fn(&Finding) -> bool| findings.findings.iter().any(is_wanted);
        rollout.doubt = if refused > excused || has(is_refused_update) {
            Some("it changes a field that cannot be changed in place")
        } else if has(|finding| finding.rule == Rule::BuildFailed) {
            Some("a build that reads its files fails")
        } else if has(|finding| {
            matches!(
                finding.rule,
                Rule::TgbTargetTypeMismatch | Rule::TgbFactMismatch
            )
        }) {
            Some("a setting contradicts the new target group")
        } else if !rollout.unknown.is_empty() {
            Some("an ARN changes with no build and no changing hash to show that it deploys")
        } else {
            None
        };
        rollout
    }
}
