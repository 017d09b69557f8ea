//! Opens a repository's onboarding pull request, within what its grants allow.

use std::collections::BTreeSet;

use super::result::{RunResult, Workable, memory_of};
use super::schedule::{self, Finality};
use crate::base::arn::{AccountId, RoleArn};
use crate::base::names::EnvironmentName;
use crate::flow::{self, GrantedRoles, OnboardingTerms, OptIn};
use crate::proposal::Onboarding;
use crate::server::engine::Engine;
use crate::server::settings::{Grant, Grants};
use crate::store::{Claim, NextRun, StoredRepository};

/// Its state stays in its own row of the queue, so its result fits any `T`.
pub fn run<T>(engine: &Engine, claim: &Claim, repository: Workable) -> RunResult<T> {
    let Ok(repository) = repository else {
        return RunResult::finished();
    };
    let mut memory = memory_of(claim);
    memory.asked_to_onboard |= claim.force;
    let roles = Roles {
        grants: &engine.settings.grants,
        repository: &repository,
    };
    let is_wanted = memory.asked_to_onboard || roles.grants().any(|grant| grant.onboard);
    let terms = OnboardingTerms {
        opt_in: if is_wanted {
            OptIn::Given
        } else {
            OptIn::Absent
        },
        roles: &roles,
        public_checks: engine.public_checks(&repository),
        transient_errors: schedule::transient_errors(claim),
    };
    let onboarded = engine.with_context(claim, &repository, |context| {
        flow::onboard(context, &terms, &mut memory)
    });
    let mut result = match onboarded {
        Ok(None) => return RunResult::finished(),
        Ok(Some(onboarded)) => {
            if onboarded.state != memory.onboarding {
                log(onboarded.state.as_ref());
            }
            // A role may be created, or a grant changed, without any event in the repository.
            let next = match onboarded.state {
                Some(Onboarding::Open(_) | Onboarding::Failed(_)) => {
                    schedule::slow_refresh(&engine.settings)
                }
                _ => NextRun::OnRequest,
            };
            memory.onboarding = onboarded.state;
            RunResult {
                seen: onboarded.seen,
                ..RunResult::new(next, None)
            }
        }
        Err(error) => {
            let has_pull = matches!(
                memory.onboarding,
                Some(Onboarding::Open(_) | Onboarding::Closed(_))
            );
            if !has_pull && Finality::of(claim, Some(&error)) == Finality::Final {
                memory.onboarding = Some(Onboarding::Failed(format!("{error:#}")));
            }
            RunResult::failed(error)
        }
    };
    result.memory = memory;
    result
}

fn log(state: Option<&Onboarding>) {
    match state {
        Some(Onboarding::Open(pull)) => {
            tracing::info!(
                pull_request = pull.url,
                "the onboarding pull request is open"
            );
        }
        Some(Onboarding::Failed(reason)) => {
            tracing::info!(reason, "there is no onboarding pull request");
        }
        _ => {}
    }
}

/// One repository's view of the grants.
struct Roles<'a> {
    grants: &'a Grants,
    repository: &'a StoredRepository,
}

impl Roles<'_> {
    fn grants(&self) -> impl Iterator<Item = &Grant> {
        self.grants.of(&self.repository.name, self.repository.owner)
    }

    fn globs(&self) -> impl Iterator<Item = &str> {
        let globs = self.grants().flat_map(|grant| &grant.roles);
        globs.map(|glob| glob.as_str())
    }

    fn grant_for(&self, role: &RoleArn) -> Option<&Grant> {
        let StoredRepository { name, owner, .. } = self.repository;
        self.grants.for_role(name, *owner, role)
    }
}

impl GrantedRoles for Roles<'_> {
    fn choose(&self, environment: &EnvironmentName, wish: &RoleArn) -> Option<RoleArn> {
        let (account, _) = wish.as_str().split_once(":role/")?;
        let names: Vec<&str> = self
            .globs()
            .filter_map(|glob| Some(glob.split_once(":role/")?.1))
            .collect();
        // A role that is spelled out is surely meant, above all one that has the environment's name.
        let (mut spelled_out, patterns): (Vec<&str>, Vec<&str>) =
            names.into_iter().partition(|name| !name.contains('*'));
        spelled_out.sort_by_key(|name| !name.contains(environment.as_str()));
        let fill = |pattern: &str| match pattern.strip_suffix("/*") {
            Some(path) => format!("{path}/arnsync"),
            None if pattern == "*" => "arnsync".to_owned(),
            None => pattern.replace('*', environment.as_str()),
        };
        let names = spelled_out.into_iter().map(str::to_owned);
        let names = names.chain(patterns.into_iter().map(fill));
        let names = names.map(|name| name.replace("{account}", wish.parts().account));
        let others = names.filter_map(|name| format!("{account}:role/{name}").parse().ok());
        let mut candidates = std::iter::once(wish.clone()).chain(others);
        candidates.find(|role| self.grant_for(role).is_some())
    }

    fn sends_external_id(&self, role: &RoleArn) -> bool {
        self.grant_for(role)
            .is_some_and(|grant| grant.external_id.is_some())
    }

    fn allows_builds(&self) -> bool {
        self.grants().any(|grant| grant.builds)
    }

    fn only_account(&self) -> Option<AccountId> {
        let accounts = self
            .globs()
            .map(|glob| glob.split(':').nth(4)?.parse().ok());
        let mut accounts: BTreeSet<Option<AccountId>> = accounts.collect();
        accounts.pop_first().filter(|_| accounts.is_empty())?
    }
}
