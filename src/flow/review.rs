//! The check on people's pull requests and on merge-queue groups. It runs under the default branch's
//! configuration, so a pull request cannot choose its own role, account, inputs or rules.

use std::fmt;
use std::str::FromStr;

use super::RepoContext;
use super::checks::{self, Statement};
use super::snapshot::{Snapshot, Tip};
use crate::base::clock;
use crate::base::diagnostic::Diagnostic;
use crate::base::failure::Retry;
use crate::base::names::{BranchName, CommitId, EnvironmentName, PullNumber};
use crate::check::{self, Finding, Findings, Level, Neighbours, Subject};
use crate::config::{CONFIG_FILE, Config, Environment, Rule};
use crate::git::Cache;
use crate::github::{Conclusion, Review};
use crate::lookup::Inventory;
use crate::plan::Plan;
use crate::proposal::{self, Digest};
use crate::workspace::Workspace;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Pull(PullNumber),
    /// Whichever pull request has this head.
    Commit(CommitId),
    Group {
        branch: BranchName,
        base: BranchName,
    },
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Pull(number) => write!(f, "#{number}"),
            Self::Commit(commit) => commit.fmt(f),
            Self::Group { branch, base } => write!(f, "{branch} {base}"),
        }
    }
}

impl FromStr for Target {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match (
            text.split_once(' '),
            text.strip_prefix('#')
                .and_then(|number| number.parse().ok()),
        ) {
            (Some((branch, base)), _) => Ok(Self::Group {
                branch: branch.parse()?,
                base: base.parse()?,
            }),
            (None, Some(number)) => Ok(Self::Pull(PullNumber(number))),
            (None, None) => text.parse().map(Self::Commit),
        }
    }
}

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

/// `public_checks` lets a public repository's checks tell what AWS has.
pub fn review(
    site: &RepoContext,
    target: &Target,
    rewrite: Rewrite,
    public_checks: bool,
) -> anyhow::Result<Reviewed> {
    let scratch = format!("_{}", Digest::of(&target.to_string()));
    site.with_cache(|cache| {
        let pull = match target {
            Target::Pull(number) => site.github.review(*number)?,
            Target::Commit(commit) => site
                .github
                .recent_reviews()?
                .into_iter()
                .find(|pull| pull.head == *commit),
            Target::Group { .. } => None,
        };
        let Some(snapshot) = Snapshot::take(site, cache)? else {
            return Ok(Reviewed::Gone);
        };
        let (reference, head, base, secret) = match (&pull, target) {
            (Some(pull), _) => (
                format!("refs/pull/{}/head", pull.number),
                Some(&pull.head),
                &pull.base,
                pull.private || public_checks,
            ),
            (None, Target::Group { branch, base }) => (
                branch.reference(),
                snapshot.head(branch),
                base,
                public_checks || site.github.is_private()?,
            ),
            (None, _) => return Ok(Reviewed::Gone),
        };
        let (Some(head), Some(base)) = (head, snapshot.refs.branches.get_key_value(base)) else {
            return Ok(Reviewed::Gone);
        };
        let written = || site.github.written_check(head, checks::NAME);
        if rewrite == Rewrite::Never && written()?.is_some() {
            return Ok(Reviewed::Done);
        }
        cache.fetch(&[(reference.clone(), head), (base.0.reference(), base.1)])?;
        if let Some(own) = pull
            .as_ref()
            .map(|pull| owner(cache, &snapshot, pull, base))
            .transpose()?
            .flatten()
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

        let offline = match &pull {
            Some(pull) if pull.branch.is_none() => {
                Some("what needs AWS, because this comes from a fork")
            }
            _ => (!secret).then_some(
                "what needs AWS, because the repository is public and its grant does not say \
                 `publicChecks: true`",
            ),
        };
        let mut reviewer = Reviewer {
            site,
            cache,
            scratch: &scratch,
            offline,
            parts: Vec::new(),
            proposals: Vec::new(),
            failure: None,
        };
        let statement = reviewer.all(&snapshot, (&reference, head), base);
        ["head", "base"]
            .into_iter()
            .try_for_each(|side| cache.remove_worktree(&format!("{scratch}-{side}")))?;
        let check = statement?.finish(checks::NAME, None)?;
        if rewrite != Rewrite::IfChanged || written()? != Some(check.digest().to_string()) {
            site.github.write_check(head, &check)?;
        }
        Ok(reviewer.failure.map_or(Reviewed::Done, Reviewed::Partly))
    })
}

/// The environment whose own, untouched branch a pull request is from.
fn owner(
    cache: &Cache,
    snapshot: &Snapshot,
    pull: &Review,
    base: Tip,
) -> anyhow::Result<Option<EnvironmentName>> {
    let mut environments = snapshot
        .config()
        .ok()
        .flatten()
        .into_iter()
        .flat_map(Config::environments);
    let Some(environment) = environments.find(|environment| {
        pull.branch.as_ref() == Some(&environment.pull_request.branch)
            && snapshot.base_name(environment) == base.0
    }) else {
        return Ok(None);
    };
    Ok(cache
        .ours((&environment.pull_request.branch, &pull.head), base)?
        .map(|_| environment.name.clone()))
}

struct Reviewer<'a> {
    site: &'a RepoContext<'a>,
    cache: &'a Cache<'a>,
    /// What its worktrees' names start with.
    scratch: &'a str,
    /// Why AWS may not be asked.
    offline: Option<&'a str>,
    parts: Vec<Findings>,
    proposals: Vec<String>,
    failure: Option<anyhow::Error>,
}

impl Reviewer<'_> {
    fn all(
        &mut self,
        snapshot: &Snapshot,
        head: (&str, &CommitId),
        base: Tip,
    ) -> anyhow::Result<Statement> {
        let Some(fork) = self.cache.merge_base(head, base)? else {
            return Ok(Statement::new(
                Conclusion::Neutral,
                "Not checked",
                "This shares no recent commit with its base. Update the branch.",
            ));
        };
        let [old, new] = [&fork, head.1].map(|commit| {
            self.cache
                .read(commit, CONFIG_FILE)
                .map_err(anyhow::Error::downcast::<Diagnostic>)
        });
        let reconfigures = old.as_ref().ok() != new.as_ref().ok();
        match new {
            Err(Err(error)) => return Err(error),
            Err(Ok(error)) if reconfigures => self.invalid(error),
            Ok(Some(text)) if reconfigures => Config::parse(&text)
                .err()
                .into_iter()
                .for_each(|error| self.invalid(error)),
            _ => {}
        }
        let touched = match snapshot.config() {
            Ok(Some(config)) => self.environments(snapshot, config, [&fork, head.1], base)?,
            Ok(None) => false,
            Err(_) => {
                self.not_checked(format!(
                    "the environments, because the default branch's {CONFIG_FILE} cannot be read"
                ));
                true
            }
        };
        if !touched && !reconfigures {
            return Ok(Statement::new(
                Conclusion::Success,
                "Nothing to check",
                "This touches no environment.",
            ));
        }

        let mut findings = Findings::merge(std::mem::take(&mut self.parts));
        let rendered = |finding: &&mut Finding| {
            reconfigures && matches!(finding.rule, Rule::OutputEdited | Rule::RenderFailed)
        };
        for finding in findings.findings.iter_mut().filter(rendered) {
            // The new settings may well explain the output. A template that fails is too grave to let pass on a guess.
            if finding.rule == Rule::OutputEdited {
                finding.level = Level::Warning;
            }
            let help = finding
                .diagnostic
                .help
                .take()
                .map(|help| help + "; ")
                .unwrap_or_default();
            finding.diagnostic.help = Some(format!(
                "{help}if this rests on the change to {CONFIG_FILE}, merge that change on its own \
                 first"
            ));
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
        let statement = Statement::new(conclusion, findings.summary(), sentence)
            .findings(&findings, self.site.public_url);
        Ok(statement
            .section(
                "After the merge, arnsync will propose",
                std::mem::take(&mut self.proposals),
            )
            .section(
                "Error",
                self.failure.iter().map(|error| format!("{error:#}")),
            ))
    }

    /// Gives whether any was touched.
    fn environments(
        &mut self,
        snapshot: &Snapshot,
        config: &Config,
        [fork, head]: [&CommitId; 2],
        base: Tip,
    ) -> anyhow::Result<bool> {
        let here: Vec<&Environment> = config
            .environments()
            .filter(|environment| snapshot.base_name(environment) == base.0)
            .collect();
        let mut touched = here.clone();
        // An error comes up again below.
        touched.retain(|environment| {
            let inputs = [fork, head].map(|commit| self.cache.inputs(commit, environment));
            !matches!(inputs, [Ok(old), Ok(new)] if old == new)
        });
        if touched.is_empty() {
            return Ok(false);
        }
        let merged = self.cache.merged(fork, base.1, head)?;
        let (before, after) = merged
            .as_ref()
            .map_or((fork, head), |merged| (base.1, merged));

        let mut neighbours = Neighbours::default();
        for other in here
            .iter()
            .filter(|other| touched.iter().any(|one| Neighbours::are(one, other)))
        {
            if let Ok(worktree) =
                self.cache
                    .checkout(&format!("{}-head", self.scratch), after, other)
                && let Ok(workspace) = Workspace::open(&worktree, config, other)
            {
                neighbours.add(&workspace);
            }
        }
        for environment in touched {
            if let Err(error) = self.one(config, environment, &neighbours, before, after) {
                self.invalid(error.downcast()?);
            }
        }
        Ok(true)
    }

    fn one(
        &mut self,
        config: &Config,
        environment: &Environment,
        neighbours: &Neighbours,
        before: &CommitId,
        after: &CommitId,
    ) -> anyhow::Result<()> {
        let checkout = |side: &str, commit| {
            self.cache
                .checkout(&format!("{}-{side}", self.scratch), commit, environment)
        };
        let (new, old) = (checkout("head", after)?, checkout("base", before));
        let old = old.map(Some).or_else(|error| {
            if Retry::of(&error) == Retry::OnRequest {
                Ok(None)
            } else {
                Err(error)
            }
        })?;
        let (workspace, base) = (
            Workspace::open(&new, config, environment)?,
            old.as_ref()
                .and_then(|old| Workspace::open(old, config, environment).ok()),
        );

        let mut source = match self.offline {
            Some(reason) => Err(reason.to_owned()),
            None => self
                .site
                .aws
                .open(environment)
                .map_err(|error| format!("what needs AWS: {error:#}")),
        };
        let mut reader = match &mut source {
            Ok(source) => check::Reader::new(&mut **source).without_parameters(),
            Err(reason) => check::Reader::offline(reason.as_str()),
        };
        let mut inventory = Inventory::new(environment.account.clone(), environment.region.clone());
        let subject = Subject {
            config,
            workspace: &workspace,
            neighbours,
        };
        let (plan, findings): (Plan, Findings) = check::revision(
            subject,
            base.as_ref(),
            &mut inventory,
            &mut reader,
            clock::today(),
        )?;
        self.proposals
            .extend(plan.proposed().map(proposal::in_a_line));
        self.parts.push(findings);
        self.failure = self.failure.take().or(reader.failure());
        Ok(())
    }

    fn invalid(&mut self, error: Diagnostic) {
        self.parts.push(Findings {
            findings: vec![Finding::error(Rule::ConfigInvalid, error)],
            ..Findings::default()
        });
    }

    fn not_checked(&mut self, reason: String) {
        self.parts.push(Findings {
            not_checked: [reason].into(),
            ..Findings::default()
        });
    }
}
