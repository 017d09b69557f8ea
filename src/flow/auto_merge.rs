//! Switches auto-merge on while its conditions hold, and off as soon as they do not.

use super::act::PullRequestWriter;
use super::offer::DesiredBranch;
use crate::github::Arming;
use crate::proposal::outcome::ActionTaken;
use crate::proposal::{self, ArmedBy};

impl PullRequestWriter<'_> {
    pub(super) fn disarm(&mut self) -> anyhow::Result<()> {
        if let Some(open) = self
            .observed
            .open
            .as_mut()
            .filter(|open| open.auto_merge.is_some())
        {
            self.site.github.disable_auto_merge(open)?;
            open.auto_merge = None;
        }
        Ok(())
    }

    /// Why a change needs a person, in an environment that asks for auto-merge.
    pub(super) fn objection(&mut self, offer: &DesiredBranch) -> anyhow::Result<Option<String>> {
        let Some(settings) = &offer.environment.pull_request.auto_merge else {
            return Ok(None);
        };
        let Some(changes) = offer.changes().filter(|_| !offer.is_unsafe()) else {
            return Ok(Some("its check fails".to_owned()));
        };
        if self.observed.open.is_some() {
            self.observed.closed = self.site.github.closed_pulls(self.branch)?;
        }
        Ok(proposal::objection(
            settings,
            offer.plan,
            changes,
            &self.observed.closed,
        ))
    }

    /// Gives whether the pull request was merged.
    pub(super) fn judge_auto_merge(
        &mut self,
        offer: &DesiredBranch,
        objected: bool,
    ) -> anyhow::Result<bool> {
        let Some(open) = &self.observed.open else {
            return Ok(false);
        };
        let settings = offer
            .environment
            .pull_request
            .auto_merge
            .as_ref()
            .filter(|_| !objected && !open.draft);
        let method = match (open.auto_merge, settings) {
            (Some(armed), _)
                if offer.is_unsafe() || armed == ArmedBy::Bot && settings.is_none() =>
            {
                return self.disarm().map(|()| false);
            }
            (None, Some(settings)) => settings.method,
            _ => return Ok(false),
        };
        let refused = self
            .memory
            .refused_merge
            .take()
            .filter(|(head, _)| *head == open.head);
        let arming = match refused {
            Some((_, reason)) => Arming::Refused(reason),
            None if self.site.github.person_disabled_auto_merge(open.number)? => return Ok(false),
            None => self.site.github.enable_auto_merge(open, method)?,
        };
        match arming {
            Arming::Armed => {}
            Arming::NotYet => self.unsettled = true,
            Arming::Merged => {
                self.outcome.action = ActionTaken::Merged;
                return Ok(true);
            }
            Arming::Refused(reason) => {
                self.outcome.notes.push(format!(
                    "GitHub refused auto-merge: {reason}; allow it in the repository's settings, \
                     then dispatch with force"
                ));
                self.memory.refused_merge = Some((open.head.clone(), reason));
            }
        }
        Ok(false)
    }
}
