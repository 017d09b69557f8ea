//! Switches auto-merge on while its conditions hold, and off as soon as they do not.

use super::desired::DesiredBranch;
use super::writer::{FollowUp, PullRequestWriter};
use crate::config::MergeMethod;
use crate::github::AutoMergeResult;
use crate::proposal::outcome::ActionTaken;
use crate::proposal::{self, EnabledBy};

impl PullRequestWriter<'_> {
    /// Switches auto-merge off, whoever switched it on.
    pub(super) fn disable_auto_merge(&mut self) -> anyhow::Result<()> {
        if let Some(open) = &mut self.observed.open
            && open.auto_merge.is_some()
        {
            self.repo.github.disable_auto_merge(open)?;
            open.auto_merge = None;
        }
        Ok(())
    }

    /// Tells why the change needs a person, in an environment that asks for auto-merge.
    pub(super) fn auto_merge_blocker(
        &mut self,
        desired: &DesiredBranch,
    ) -> anyhow::Result<Option<String>> {
        let Some(settings) = &desired.environment.pull_request.auto_merge else {
            return Ok(None);
        };
        let Some(changes) = desired.changes().filter(|_| !desired.fails_check()) else {
            return Ok(Some("its check fails".to_owned()));
        };
        if self.observed.open.is_some() {
            self.observed.closed = self.repo.github.closed_pulls(self.branch)?;
        }
        let earlier = &self.observed.closed;
        Ok(proposal::auto_merge_blocker(
            settings,
            desired.plan,
            changes,
            earlier,
        ))
    }

    /// Brings auto-merge in line with the settings, the check and the `blocker`.
    pub(super) fn update_auto_merge(
        &mut self,
        desired: &DesiredBranch,
        blocker: Option<&str>,
    ) -> anyhow::Result<FollowUp> {
        let Some(open) = &self.observed.open else {
            return Ok(FollowUp::None);
        };
        let settings = desired.environment.pull_request.auto_merge.as_ref();
        let wanted = settings.filter(|_| blocker.is_none() && !open.draft);
        match (open.auto_merge, wanted) {
            (Some(_), _) if desired.fails_check() => self.disable_auto_merge()?,
            (Some(EnabledBy::Bot), None) => self.disable_auto_merge()?,
            (None, Some(settings)) => return self.enable_auto_merge(settings.method),
            _ => {}
        }
        Ok(FollowUp::None)
    }

    /// Asks for auto-merge, unless a person has switched it off or GitHub has refused it for this head.
    fn enable_auto_merge(&mut self, method: MergeMethod) -> anyhow::Result<FollowUp> {
        let Some(open) = &self.observed.open else {
            return Ok(FollowUp::None);
        };
        let github = &self.repo.github;
        let result = match self.memory.refused_merge.take() {
            Some((head, reason)) if head == open.head => AutoMergeResult::Refused(reason),
            _ if github.person_disabled_auto_merge(open.number)? => return Ok(FollowUp::None),
            _ => github.enable_auto_merge(open, method)?,
        };
        Ok(match result {
            AutoMergeResult::Enabled => FollowUp::None,
            AutoMergeResult::NotYet => FollowUp::RetrySoon,
            AutoMergeResult::Merged => {
                self.outcome.action = ActionTaken::Merged;
                FollowUp::RunAgain
            }
            AutoMergeResult::Refused(reason) => {
                self.outcome.notes.push(format!(
                    "GitHub refused auto-merge: {reason}; allow it in the repository's settings, \
                     then dispatch with force"
                ));
                self.memory.refused_merge = Some((open.head.clone(), reason));
                FollowUp::None
            }
        })
    }
}
