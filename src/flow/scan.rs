//! Looks at a repository as a whole, in git alone: which environments it has, and what each would read.

use std::sync::Arc;
use std::time::Instant;

use super::check_run::{self, CheckDraft};
use super::context::RepoContext;
use super::memory::Memory;
use super::snapshot::{Snapshot, fingerprint};
use crate::base::diagnostic::Diagnostic;
use crate::base::names::{BranchName, CommitId, PullNumber};
use crate::config::{CONFIG_FILE, Config};
use crate::github::Conclusion;

/// Branches with this prefix are looked at even if nothing remembers them.
const OWN_PREFIX: &str = "arnsync/";

/// What a scan found out about a repository.
pub struct Scan {
    pub config: Arc<Config>,
    /// One for each environment, in the configuration's order.
    pub fingerprints: Vec<String>,
    /// Branches that may be left over from an environment that is gone.
    pub leftovers: Vec<(BranchName, CommitId)>,
    /// A digest of the pull requests' heads.
    pulls: String,
}

/// Reads the configuration and fingerprints each environment, so that only changed ones need a run.
///
/// Returns `None` for a repository without a configuration, which is left alone.
pub fn scan(repo: &RepoContext, memory: &mut Memory) -> anyhow::Result<Option<Scan>> {
    repo.with_cache(|cache| {
        let started = Instant::now();
        // Pull requests matter only for their checks.
        let pulls = if repo.writes_checks {
            cache.list_with_pulls(&Vec::from_iter(memory.pull_heads.keys().copied()))?
        } else {
            String::new()
        };
        let Some(snapshot) = Snapshot::since(repo, cache, started)? else {
            return Ok(None);
        };
        let Some(config) = snapshot.config.clone() else {
            return Ok(None);
        };
        if repo.writes_checks {
            report_config_error(
                repo,
                memory,
                snapshot.default().commit,
                config.as_ref().err(),
            )?;
        }
        let config = config?;
        let fingerprints = config.environments().map(|environment| {
            Ok(fingerprint(
                &snapshot.inputs(cache, environment)?,
                snapshot.head(&environment.pull_request.branch),
            ))
        });
        let leftovers = snapshot.refs.branches.iter().filter(|(branch, _)| {
            branch.as_str().starts_with(OWN_PREFIX) && !snapshot.uses(&config, branch)
        });
        Ok(Some(Scan {
            fingerprints: fingerprints.collect::<anyhow::Result<_>>()?,
            leftovers: leftovers
                .map(|(branch, head)| (branch.clone(), head.clone()))
                .collect(),
            pulls,
            config,
        }))
    })
}

/// Writes a failing check if the configuration cannot be read.
///
/// It takes a new commit to mend one, so the check never has to be replaced.
fn report_config_error(
    repo: &RepoContext,
    memory: &mut Memory,
    commit: &CommitId,
    error: Option<&Diagnostic>,
) -> anyhow::Result<()> {
    let Some(error) = error else { return Ok(()) };
    let mut draft = CheckDraft::new(
        Conclusion::Failure,
        format!("{CONFIG_FILE} cannot be read"),
        "arnsync changes and closes nothing until this is mended.",
    )
    .section("Error", [error.to_string()]);
    draft.annotations.push(check_run::annotation(
        error,
        "failure",
        "config-invalid",
        &error.to_string(),
    ));
    check_run::ensure(
        repo,
        &mut memory.base_check,
        commit,
        &draft.finish("arnsync configuration", None)?,
        check_run::WhenToWrite::Always,
    )
    .map(drop)
}

/// Lists people's pull requests whose head has moved since the last call, in case their webhook was lost.
///
/// GitHub's API is asked only if git shows that one has moved.
pub fn unchecked_pulls(
    repo: &RepoContext,
    scan: &Scan,
    memory: &mut Memory,
) -> anyhow::Result<Vec<PullNumber>> {
    if memory.pull_refs == scan.pulls {
        return Ok(Vec::new());
    }
    let open = repo.github.recent_reviews()?;
    let peoples = open.iter().filter(|pull| !pull.recorded);
    let moved = peoples
        .filter(|pull| memory.pull_heads.get(&pull.number) != Some(&pull.head))
        .map(|pull| pull.number)
        .collect();
    memory.pull_heads = open
        .into_iter()
        .map(|pull| (pull.number, pull.head))
        .collect();
    memory.pull_refs.clone_from(&scan.pulls);
    Ok(moved)
}
