//! The ids that a lookup takes from another region or account, and that are therefore there on purpose.

use std::collections::HashSet;

use crate::base::arn::{AccountId, Region};
use crate::catalog::{self, Class, Kind};
use crate::config::Environment;
use crate::plan::{FilePlan, Plan};

/// Where a lookup has no answer, as offline, any id that it might have given counts.
#[derive(Default)]
pub(super) struct LookedUp {
    /// From lookups with `region=`.
    pub in_other_regions: HashSet<String>,
    /// From lookups with `account=`.
    pub in_other_accounts: HashSet<String>,
}

impl LookedUp {
    pub fn in_plan(plan: &Plan, environment: &Environment) -> Self {
        let mut looked_up = Self::default();
        for file in &plan.files {
            looked_up.add(file, environment);
        }
        looked_up
    }

    fn add(&mut self, file: &FilePlan, environment: &Environment) {
        let mut regions: HashSet<&Region> = HashSet::new();
        let mut uncertain: HashSet<(Kind, &AccountId)> = HashSet::new();
        for used in &file.uses {
            regions.extend(&used.query.region);
            let name = used.query.account.as_ref();
            let Some(further) = name.and_then(|name| environment.accounts.get(name)) else {
                continue;
            };
            if let Ok(answer) = &used.outcome {
                self.in_other_accounts.extend(answer.values.iter().cloned());
            }
            // A file that is out of date still holds the lookup's earlier answer.
            if used.outcome.is_err() || file.change.is_some() || !file.problems.is_empty() {
                uncertain.insert((used.query.kind(), &further.account));
            }
        }
        if regions.is_empty() && uncertain.is_empty() {
            return;
        }
        let proposed = file.proposed().and_then(|change| change.text.as_ref());
        let texts = proposed.into_iter().chain(&file.committed);
        for found in texts.flat_map(|text| catalog::scan(text)) {
            let origin = found.origin();
            if origin
                .region
                .is_some_and(|region| regions.contains(&region))
            {
                self.in_other_regions.insert(found.text.to_owned());
            }
            if let (Class::Known(shape), Some(account)) = (found.class, &origin.account)
                && uncertain.contains(&(shape.kind, account))
            {
                self.in_other_accounts.insert(found.text.to_owned());
            }
        }
    }
}
