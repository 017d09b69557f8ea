//! The check on people's pull requests and on merge-queue groups. It runs under the default branch's
//! configuration, so a pull request cannot choose its own role, account, inputs or rules.

mod merge;
mod reviewer;

use self::merge::{BASE_SIDE, HEAD_SIDE};
use self::reviewer::Reviewer;
use crate::base::check_target::CheckTarget;
use crate::base::names::{BranchHead, EnvironmentName};
use crate::config::{CONFIG_FILE, Config};
use crate::flow::check_run::{self};
use crate::flow::context::RepoContext;
use crate::flow::snapshot::Snapshot;
use crate::git::Cache;
use crate::github::Review;
use crate::proposal::Digest;

/// When a head that has a check gets another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rewrite {
    Never,
    IfChanged,
    Always,
}

pub enum Reviewed {
    Done,
    /// The check is written, but AWS did not answer for it.
    Partly(anyhow::Error),
    /// It is this environment's own pull request, whose runs write its check.
    Own(EnvironmentName),
    /// There is nothing open by that name.
    Gone,
}

/// What the checks of a public repository may tell about its AWS accounts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PublicChecks {
    Offline,
    /// The repository's grant says `publicChecks: true`.
    MayAskAws,
}

/// Checks a pull request or a merge-queue group, and writes the result as a check run on its head.
pub fn review(
    repo: &RepoContext,
    target: &CheckTarget,
    rewrite: Rewrite,
    public_checks: PublicChecks,
) -> anyhow::Result<Reviewed> {
    let scratch = format!("_{}", Digest::of(&target.to_string()));
    repo.with_cache(|cache| {
        let pull = match target {
            CheckTarget::Pull(number) => repo.github.review(*number)?,
            CheckTarget::Commit(commit) => repo
                .github
                .recent_reviews()?
                .into_iter()
                .find(|pull| pull.head == *commit),
            CheckTarget::Group { .. } => None,
        };
        let Some(snapshot) = Snapshot::take(repo, cache)? else {
            return Ok(Reviewed::Gone);
        };
        let (reference, head, base) = match (&pull, target) {
            (Some(pull), _) => {
                let reference = format!("refs/pull/{}/head", pull.number);
                (reference, Some(&pull.head), &pull.base)
            }
            (None, CheckTarget::Group { branch, base }) => {
                (branch.reference(), snapshot.head(branch), base)
            }
            (None, _) => return Ok(Reviewed::Gone),
        };
        let (Some(head), Some(base)) = (head, snapshot.branch(base)) else {
            return Ok(Reviewed::Gone);
        };
        let written = || repo.github.written_check(head, check_run::NAME);
        if rewrite == Rewrite::Never && written()?.is_some() {
            return Ok(Reviewed::Done);
        }
        cache.fetch(&[
            (reference.clone(), head),
            (base.name.reference(), base.commit),
        ])?;
        if let Some(pull) = &pull
            && let Some(own) = owner(cache, &snapshot, pull, base)?
        {
            return Ok(Reviewed::Own(own));
        }
        if snapshot.config.is_none()
            && !cache
                .read(head, CONFIG_FILE)
                .is_ok_and(|text| text.is_some())
        {
            return Ok(Reviewed::Done);
        }

        let mut reviewer = Reviewer {
            repo,
            cache,
            scratch: &scratch,
            offline: why_offline(repo, pull.as_ref(), public_checks)?,
            parts: Vec::new(),
            proposals: Vec::new(),
            failure: None,
        };
        let draft = reviewer.draft(&snapshot, (&reference, head), base);
        for side in [HEAD_SIDE, BASE_SIDE] {
            cache.remove_worktree(&format!("{scratch}-{side}"))?;
        }
        let check = draft?.finish(check_run::NAME, None)?;
        if rewrite != Rewrite::IfChanged || written()? != Some(check.digest().to_string()) {
            repo.github.write_check(head, &check)?;
        }
        Ok(reviewer.failure.map_or(Reviewed::Done, Reviewed::Partly))
    })
}

/// Why this check may not ask AWS, if it may not. The text completes "Not checked: ".
fn why_offline(
    repo: &RepoContext,
    pull: Option<&Review>,
    public_checks: PublicChecks,
) -> anyhow::Result<Option<&'static str>> {
    let may_ask = match pull {
        Some(pull) if pull.branch.is_none() => {
            return Ok(Some("what needs AWS, because this comes from a fork"));
        }
        _ if public_checks == PublicChecks::MayAskAws => true,
        Some(pull) => pull.private,
        None => repo.github.is_private()?,
    };
    Ok((!may_ask).then_some(
        "what needs AWS, because the repository is public and its grant does not say \
         `publicChecks: true`",
    ))
}

/// The environment whose own, untouched branch a pull request is from.
fn owner(
    cache: &Cache,
    snapshot: &Snapshot,
    pull: &Review,
    base: BranchHead,
) -> anyhow::Result<Option<EnvironmentName>> {
    let mut environments = snapshot
        .config()
        .ok()
        .flatten()
        .into_iter()
        .flat_map(Config::environments);
    let Some(environment) = environments.find(|environment| {
        pull.branch.as_ref() == Some(&environment.pull_request.branch)
            && snapshot.base_name(environment) == base.name
    }) else {
        return Ok(None);
    };
    Ok(cache
        .ours(
            BranchHead {
                name: &environment.pull_request.branch,
                commit: &pull.head,
            },
            base,
        )?
        .map(|_| environment.name.clone()))
}
