//! The roles that refuse the server, each with the trust policy that would let it in.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::aws::RefusedRole;
use crate::plan::Report;
use crate::proposal::outcome::Outcome;
use crate::server::settings::Grants;
use crate::store::StoredRepository;

/// Collects refusals. Many environments may share a role, which is then shown once.
#[derive(Default)]
pub struct Refusals(BTreeSet<(RefusedRole, Option<String>)>);

impl Refusals {
    /// Adds the refusals that an environment's last run met.
    pub fn add(
        &mut self,
        grants: &Grants,
        repository: &StoredRepository,
        outcome: &Outcome,
        report: Option<&Report>,
    ) {
        let gaps = outcome.coverage.iter().flat_map(|it| it.reasons.keys());
        // The report is an earlier run's if this one failed.
        let current = report.filter(|_| outcome.error.is_none());
        let files = current.into_iter().flat_map(|report| &report.files);
        let problems = files.flat_map(|file| &file.problems);
        let messages = problems.map(|problem| &problem.diagnostic.message);
        let texts = outcome.error.iter().chain(gaps).chain(messages);
        for refused in texts.filter_map(|text| RefusedRole::find_in(text)) {
            // A template can fail with any text, so a role counts only if the repository may use it.
            if let Some(grant) = grants.for_role(&repository.name, repository.owner, &refused.role)
            {
                self.0.insert((refused, grant.external_id.clone()));
            }
        }
    }

    /// The list that `_trust.html` prints.
    pub fn view(&self) -> Value {
        let view = |(refused, external_id): &(RefusedRole, Option<String>)| {
            json!({
                "role": refused.role,
                "identity": refused.identity,
                "policy": format!("{:#}", refused.trust_policy(external_id.as_deref())),
            })
        };
        self.0.iter().map(view).collect()
    }
}
