//! The check on people's pull requests and on merge-queue groups. It runs under the default branch's
//! configuration, so a pull request cannot choose its own role, account, inputs or rules.

use super::check::{self, AwsAccess, Change};
use super::check_run::{self, CheckDraft};
use super::context::RepoContext;
use super::snapshot::Snapshot;
use crate::base::check_target::CheckTarget;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::Retry;
use crate::base::names::{BranchHead, CommitId, EnvironmentName};
use crate::check::{BuildAccess, Findings, Level};
use crate::config::{CONFIG_FILE, Config, Environment, Rule};
use crate::git::Cache;
use crate::github::{Conclusion, Review};
use crate::proposal::{self, Digest};
use crate::workspace::Workspace;

/// How the names of a check's two worktrees end.
const HEAD_SIDE: &str = "head";
const BASE_SIDE: &str = "base";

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

/// Gathers the results of one check.
struct Reviewer<'a> {
    repo: &'a RepoContext<'a>,
    cache: &'a Cache<'a>,
    /// What its worktrees' names start with.
    scratch: &'a str,
    /// Why AWS may not be asked.
    offline: Option<&'a str>,
    parts: Vec<Findings>,
    proposals: Vec<String>,
    failure: Option<anyhow::Error>,
}

impl<'a> Reviewer<'a> {
    /// Checks the change from `base` to `head`, and words the result.
    fn draft(
        &mut self,
        snapshot: &Snapshot,
        head: (&str, &CommitId),
        base: BranchHead,
    ) -> anyhow::Result<CheckDraft> {
        let Some(fork) = self.cache.merge_base(head, base)? else {
            return Ok(CheckDraft::new(
                Conclusion::Neutral,
                "Not checked",
                "This shares no recent commit with its base. Update the branch.",
            ));
        };
        let configuration_findings = validate_new_configuration(self.cache, &fork, head.1)?;
        let reconfigures = configuration_findings.is_some();
        self.parts.extend(configuration_findings);
        let is_touched = match snapshot.config() {
            Ok(Some(config)) => {
                let on_this_base: Vec<&Environment> = config
                    .environments()
                    .filter(|environment| snapshot.base_name(environment) == base.name)
                    .collect();
                let touched = self.touched(&on_this_base, &fork, head.1);
                if !touched.is_empty() {
                    let merge = self.merge(config, &fork, base.commit, head.1)?;
                    self.check_environments(&merge, &touched, on_this_base)?;
                }
                !touched.is_empty()
            }
            Ok(None) => false,
            Err(_) => {
                self.parts.push(Findings::skipped(format!(
                    "the environments, because the default branch's {CONFIG_FILE} cannot be read"
                )));
                true
            }
        };
        if !is_touched && !reconfigures {
            return Ok(CheckDraft::new(
                Conclusion::Success,
                "Nothing to check",
                "This touches no environment.",
            ));
        }

        let mut findings = Findings::merge(std::mem::take(&mut self.parts));
        if reconfigures {
            allow_for_new_settings(&mut findings);
        }
        let conclusion = match findings.fail() {
            true => Conclusion::Failure,
            false if self.failure.is_some() => Conclusion::Neutral,
            false => Conclusion::Success,
        };
        let sentence = match reconfigures {
            true => format!(
                "This changes `{CONFIG_FILE}`. The new file was only validated: the rest ran \
                 under the default branch's."
            ),
            false => "The files were checked as they will be after the merge.".to_owned(),
        };
        let draft = CheckDraft::new(conclusion, findings.summary(), sentence)
            .findings(&findings, self.repo.public_url);
        Ok(draft
            .section(
                "After the merge, arnsync will propose",
                std::mem::take(&mut self.proposals),
            )
            .section(
                "Error",
                self.failure.iter().map(|error| format!("{error:#}")),
            ))
    }

    /// The environments whose inputs differ between two commits. One whose inputs cannot be listed counts
    /// too, so that checking it reports why.
    fn touched<'e>(
        &self,
        environments: &[&'e Environment],
        fork: &CommitId,
        head: &CommitId,
    ) -> Vec<&'e Environment> {
        let is_touched = |environment: &&Environment| {
            let inputs = [fork, head].map(|commit| self.cache.inputs(commit, environment));
            !matches!(inputs, [Ok(old), Ok(new)] if old == new)
        };
        environments.iter().copied().filter(is_touched).collect()
    }

    /// The change that merging `head` makes to `base`. If the two conflict, it is the branch's own change.
    fn merge<'m>(
        &self,
        config: &'m Config,
        fork: &CommitId,
        base: &CommitId,
        head: &CommitId,
    ) -> anyhow::Result<Merge<'m>>
    where
        'a: 'm,
    {
        let (before, after) = match self.cache.merged(fork, base, head)? {
            Some(merged) => (base.clone(), merged),
            None => (fork.clone(), head.clone()),
        };
        Ok(Merge {
            cache: self.cache,
            scratch: self.scratch,
            config,
            builds: self.repo.builds,
            before,
            after,
        })
    }

    fn check_environments(
        &mut self,
        merge: &Merge,
        touched: &[&Environment],
        on_this_base: Vec<&Environment>,
    ) -> anyhow::Result<()> {
        let neighbours = check::neighbours(merge, touched, &on_this_base);
        for environment in touched {
            match check::environment(merge, environment, &neighbours, self.aws(environment)) {
                Ok(checked) => {
                    let proposed = checked.plan.proposed().map(proposal::in_a_line);
                    self.proposals.extend(proposed);
                    self.parts.push(checked.findings);
                    self.failure = self.failure.take().or(checked.aws_failure);
                }
                Err(error) => {
                    let invalid = Findings::invalid_configuration(error.downcast()?);
                    self.parts.push(invalid);
                }
            }
        }
        Ok(())
    }

    fn aws(&self, environment: &Environment) -> AwsAccess<'a> {
        if let Some(reason) = self.offline {
            return AwsAccess::Offline(reason.to_owned());
        }
        match self.repo.aws.open(environment) {
            Ok(source) => AwsAccess::WithoutParameters(source),
            Err(error) => AwsAccess::Offline(format!("what needs AWS: {error:#}")),
        }
    }
}

/// The findings for the configuration at `head`, or `None` if it is the same as at `fork`.
fn validate_new_configuration(
    cache: &Cache,
    fork: &CommitId,
    head: &CommitId,
) -> anyhow::Result<Option<Findings>> {
    let old = cache.read(fork, CONFIG_FILE).ok();
    let new = match cache.read(head, CONFIG_FILE) {
        Ok(text) => Ok(text),
        Err(error) => Err(error.downcast::<Diagnostic>()?),
    };
    if old.as_ref() == new.as_ref().ok() {
        return Ok(None);
    }
    let parsed = new.and_then(|text| text.as_deref().map(Config::parse).transpose());
    let findings = parsed.err().map(Findings::invalid_configuration);
    Ok(Some(findings.unwrap_or_default()))
}

/// Softens the findings that a change to the configuration may explain, since the check ran without it.
fn allow_for_new_settings(findings: &mut Findings) {
    for finding in &mut findings.findings {
        match finding.rule {
            Rule::OutputEdited => finding.level = Level::Warning,
            // A template that fails is too grave to let pass on a guess.
            Rule::RenderFailed => {}
            _ => continue,
        }
        let help = &mut finding.diagnostic.help;
        let earlier = help.take().map(|help| help + "; ").unwrap_or_default();
        *help = Some(format!(
            "{earlier}if this rests on the change to {CONFIG_FILE}, merge that change on its own \
             first"
        ));
    }
}

/// The change between two commits of the git cache.
struct Merge<'a> {
    cache: &'a Cache<'a>,
    /// What its worktrees' names start with.
    scratch: &'a str,
    config: &'a Config,
    builds: BuildAccess<'a>,
    before: CommitId,
    after: CommitId,
}

impl Change for Merge<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn builds(&self) -> BuildAccess<'_> {
        self.builds
    }

    fn after<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(&Workspace) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let name = format!("{}-{HEAD_SIDE}", self.scratch);
        let worktree = self.cache.checkout(&name, &self.after, environment)?;
        work(&Workspace::open(&worktree, self.config, environment)?)
    }

    /// A base that cannot be opened is left out, since the change may be its repair.
    fn before<T>(
        &self,
        environment: &Environment,
        work: impl FnOnce(Option<&Workspace>) -> anyhow::Result<T>,
    ) -> anyhow::Result<T> {
        let name = format!("{}-{BASE_SIDE}", self.scratch);
        match self.cache.checkout(&name, &self.before, environment) {
            Ok(worktree) => {
                let workspace = Workspace::open(&worktree, self.config, environment);
                work(workspace.ok().as_ref())
            }
            Err(error) if Retry::of(&error) == Retry::OnRequest => work(None),
            Err(error) => Err(error),
        }
    }
}
