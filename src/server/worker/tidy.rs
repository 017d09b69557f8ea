//! Clears away the branch and pull request of an environment that is gone.

use super::result::{RunResult, Workable};
use crate::base::names::BranchName;
use crate::flow;
use crate::server::engine::Engine;
use crate::store::{Claim, NextRun};

/// A tidy stores nothing beside its own row, so its result fits any `T`.
pub fn run<T>(
    engine: &Engine,
    claim: &Claim,
    repository: Workable,
    branch: &BranchName,
) -> anyhow::Result<RunResult<T>> {
    let Ok(repository) = repository else {
        return Ok(RunResult::finished());
    };
    let (outcome, head) = engine.with_context(claim, &repository, |context| {
        let leftover = if claim.force {
            flow::Leftover::OfEnvironment
        } else {
            flow::Leftover::ByName
        };
        flow::tidy(context, branch, leftover)
    })?;
    if outcome.action.changed_github() {
        tracing::info!("{}", outcome.action.sentence());
    }
    Ok(match head {
        // A branch that stays is remembered, so that scans pass it over until it moves.
        Some(head) => RunResult {
            seen: head.to_string(),
            ..RunResult::new(NextRun::OnRequest, None)
        },
        None => RunResult::finished(),
    })
}
