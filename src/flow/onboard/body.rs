//! What the onboarding pull request says.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::draft::{Draft, Proposed};
use super::examine::{Answers, Asking, RoleState};
use super::terms::GrantedRoles;
use crate::aws::RefusedRole;
use crate::base::names::EnvironmentName;
use crate::base::text;
use crate::proposal::markdown;
use crate::watch::{Coverage, IdRow, IdState};

/// GitHub's limit, less room for the hidden comment.
const MAX_BYTES: usize = 60_000;
const MAX_UNOWNED: usize = 10;

/// Stand in the trust policy for what is not known, and for what is a secret.
const SERVER_ROLE: &str = "THE ARN OF THE ARNSYNC SERVER'S ROLE";
const EXTERNAL_ID: &str = "THE EXTERNAL ID IN THE SERVER'S GRANT";

pub(super) fn describe(draft: &Draft, granted: &dyn GrantedRoles) -> anyhow::Result<String> {
    let layout = &draft.setup.layout;
    let proposed = || draft.environments.iter();
    let answers = || proposed().filter_map(|(_, one)| one.examined.answers.as_ref());
    let rows = || answers().flat_map(|answers| &answers.ids.rows);
    let sum = |count: fn(&Answers) -> usize| answers().map(count).sum::<usize>();

    let environments: Vec<Value> = proposed()
        .map(|(name, one)| environment(draft, name, one))
        .collect();
    let incomplete = layout.environments.keys();
    let incomplete: Vec<_> = incomplete
        .filter(|name| !draft.environments.contains_key(*name))
        .collect();
    let mut troubled: Vec<&IdRow> = rows().filter(|row| row.state.is_trouble()).collect();
    troubled.sort_by_key(|row| row.state);
    let repairs = troubled.iter().filter(|row| row.successor.is_some());
    let repairs: BTreeSet<&str> = repairs.map(|row| row.id.as_str()).collect();
    let troubled: Vec<Value> = troubled.iter().copied().map(troubled_id).collect();
    let roles: Vec<Value> = proposed()
        .filter_map(|(name, one)| missing(name, one, granted))
        .collect();
    let warnings = draft.setup.warnings.iter().map(ToString::to_string);
    let problems = answers().flat_map(|answers| answers.problems.clone());
    let warnings: Vec<String> = warnings.chain(problems).collect();
    let summary = draft.setup.evidence() + &draft.setup.unbuilt();
    let evidence: Vec<&str> = summary.lines().collect();

    let owned = draft.environments.keys();
    let owned = owned.filter_map(|name| layout.environments.get(name));
    let owned: usize = owned.map(|found| found.ids).sum();
    let checked = rows().filter(|row| row.state != IdState::Unchecked).count();
    let gaps = Coverage::of(rows(), Vec::new()).gaps();
    let unowned = layout.unowned.iter().map(|(_, ids)| ids).sum();
    let some = |count: usize, noun: &str| (count > 0).then(|| text::count(count, noun));
    markdown::fitted("onboarding.md", MAX_BYTES, |most| {
        json!({
            "environments": markdown::first(&environments, most),
            "evidence": markdown::first(&evidence, 4 * most),
            "incomplete": markdown::first(&incomplete, most),
            "left_out": markdown::first(&layout.left_out, most),
            "unowned_ids": some(unowned, "id"),
            "unowned": markdown::first(&layout.unowned, most.min(MAX_UNOWNED)),
            "warnings": markdown::first(&warnings, most),
            "is_public": draft.asking == Asking::Forbidden,
            "owned": text::count(owned, "id"),
            "checked": checked,
            "gaps": markdown::first(&gaps, most),
            "troubled": markdown::first(&troubled, most),
            "roles": markdown::first(&roles, most),
            "linked": some(sum(|answers| answers.linked), "id"),
            "builds": some(draft.setup.build_count(), "build"),
            "may_build": granted.allows_builds(),
            "repairs": some(repairs.len(), "dead id"),
            "changed_files": some(sum(|answers| answers.changed_files), "file"),
        })
    })
}

fn environment(draft: &Draft, name: &EnvironmentName, proposed: &Proposed) -> Value {
    let found = draft.setup.layout.environments.get(name);
    let location = draft.setup.environments.get(name);
    let answers = proposed.examined.answers.as_ref();
    json!({
        "name": name,
        "account": location.and_then(|location| location.account.as_ref()),
        "region": location.and_then(|location| location.region.as_ref()),
        "ids": found.map_or(0, |found| found.ids),
        "linked": answers.map_or("-".to_owned(), |answers| answers.linked.to_string()),
    })
}

fn troubled_id(row: &IdRow) -> Value {
    json!({
        "id": row.id,
        "state": row.state.label(),
        "place": format!("{}:{}", row.file, row.line),
        "successor": row.successor.as_ref().map(|successor| &successor.id),
    })
}

/// What an environment's role still needs, unless it is known to work.
fn missing(
    name: &EnvironmentName,
    proposed: &Proposed,
    granted: &dyn GrantedRoles,
) -> Option<Value> {
    let Proposed { role, examined } = proposed;
    let unknown = RefusedRole {
        role: role.clone(),
        identity: SERVER_ROLE.to_owned(),
    };
    let (state, distrusted, reasons) = match &examined.role {
        RoleState::Works => return None,
        RoleState::Untried => ("untried", Some(&unknown), &[][..]),
        RoleState::Ungranted => ("ungranted", Some(&unknown), &[][..]),
        RoleState::Refused(refused) => ("refused", Some(refused), &[][..]),
        RoleState::Limited(reasons) => ("limited", None, &reasons[..]),
    };
    let external_id = granted.sends_external_id(role).then_some(EXTERNAL_ID);
    let lines = |policy: Value| Vec::from_iter(format!("{policy:#}").lines().map(str::to_owned));
    let policy = &examined.policy;
    Some(json!({
        "environment": name,
        "role": role,
        "state": state,
        "reasons": reasons,
        "trust": distrusted.map(|role| lines(role.trust_policy(external_id))),
        "policy": (!policy.is_empty()).then(|| lines(policy.document())),
    }))
}
