//! Checks each environment that a change touches, and words the result.

use super::merge::Merge;
use crate::base::diagnostic::Diagnostic;
use crate::base::names::{BranchHead, CommitId};
use crate::check::{Findings, Level};
use crate::config::{CONFIG_FILE, Config, Environment, Rule};
use crate::flow::check::{self, AwsAccess};
use crate::flow::check_run::CheckDraft;
use crate::flow::context::RepoContext;
use crate::flow::snapshot::Snapshot;
use crate::git::Cache;
use crate::github::Conclusion;
use crate::proposal::{self};

/// Gathers the results of one check.
pub(super) struct Reviewer<'a> {
    pub repo: &'a RepoContext<'a>,
    pub cache: &'a Cache<'a>,
    /// What its worktrees' names start with.
    pub scratch: &'a str,
    /// Why AWS may not be asked.
    pub offline: Option<&'a str>,
    pub parts: Vec<Findings>,
    pub proposals: Vec<String>,
    pub failure: Option<anyhow::Error>,
}

impl<'a> Reviewer<'a> {
    /// Checks the change from `base` to `head`, and words the result.
    pub fn draft(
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
