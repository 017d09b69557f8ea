//! Switches auto-merge on while its conditions hold, and off as soon as they do not.

use super::desired::DesiredBranch;
use super::writer::{FollowUp, PullRequestWriter};
use crate::config::MergeMethod;
use crate::github::{AutoMergeResult, PullPatch};
use crate::proposal::outcome::ActionTaken;
use crate::proposal::{self, Actor, EnabledBy, MergeEvent, MergeEventKind, Pull, Veto};

impl PullRequestWriter<'_> {
    /// Keeps the pull request from merging by itself: switches auto-merge off, or takes it out of the queue.
    pub(super) fn stop_merging(&mut self) -> anyhow::Result<()> {
        self.disable_auto_merge()?;
        if let Some(open) = &self.observed.open
            && self.repo.github.is_queued(open)?
        {
            self.repo.github.dequeue(open)?;
            self.record_own_event(&[MergeEventKind::Dequeued])?;
        }
        Ok(())
    }

    /// Switches auto-merge off, whoever switched it on.
    pub(super) fn disable_auto_merge(&mut self) -> anyhow::Result<()> {
        if let Some(open) = &mut self.observed.open
            && open.auto_merge.is_some()
        {
            self.repo.github.disable_auto_merge(open)?;
            open.auto_merge = None;
            self.record_own_event(&[MergeEventKind::Disabled])?;
        }
        Ok(())
    }

    /// Notes in the hidden comment that the newest event, which must be of one of these kinds, is ours.
    ///
    /// Under a personal token nothing else tells it from the same person's own click.
    fn record_own_event(&mut self, kinds: &[MergeEventKind]) -> anyhow::Result<()> {
        let github = &self.repo.github;
        let Some(open) = self
            .observed
            .open
            .as_mut()
            .filter(|_| github.may_act_as_person())
        else {
            return Ok(());
        };
        let events = github.merge_events(open.number)?;
        if let Some(event) = proposal::last_switch(&events)
            && event.actor == Actor::Person
            && kinds.contains(&event.kind)
            && let Some(record) = &mut open.record
        {
            record.own_event = Some(event.id);
            open.body = record.stamp(&open.body);
            let patch = PullPatch {
                body: &open.body,
                ..PullPatch::default()
            };
            github.update_pull(open.number, &patch)?;
        }
        Ok(())
    }

    /// Whether it was arnsync that switched auto-merge on.
    fn enabled_by_us(&self, open: &Pull) -> anyhow::Result<bool> {
        match (open.auto_merge, open.own_event()) {
            (Some(EnabledBy::Bot), _) => Ok(true),
            (Some(EnabledBy::Person), Some(own_event)) => {
                let events = self.repo.github.merge_events(open.number)?;
                Ok(proposal::last_switch(&events).is_some_and(|event| event.id == own_event))
            }
            _ => Ok(false),
        }
    }

    /// Whether the pull request is in a merge queue because arnsync asked for that.
    fn queued_by_us(&self, open: &Pull) -> anyhow::Result<bool> {
        if !self.repo.github.is_queued(open)? {
            return Ok(false);
        }
        let events = self.repo.github.merge_events(open.number)?;
        let is_ours =
            |event: &MergeEvent| event.actor == Actor::Bot || Some(event.id) == open.own_event();
        Ok(proposal::last_switch(&events).is_some_and(is_ours))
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
        if let Some(part) = desired.declined.omissions.inseparable.first() {
            return Ok(Some(format!(
                "a person closed a part of it in #{}",
                part.pull
            )));
        }
        if self.observed.open.is_some() {
            self.observed.closed = self.repo.github.closed_pulls(self.branch)?;
        }
        let earlier = &self.observed.closed;
        let blocker = proposal::auto_merge_blocker(settings, desired.plan, changes, earlier);
        Ok(blocker.or(desired.rollout.doubt.map(str::to_owned)))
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
            _ if desired.fails_check() => self.stop_merging()?,
            (Some(_), None) if self.enabled_by_us(open)? => self.disable_auto_merge()?,
            (None, None) if self.queued_by_us(open)? => self.stop_merging()?,
            (None, Some(settings)) => return self.enable_auto_merge(settings.method),
            _ => {}
        }
        Ok(FollowUp::None)
    }

    /// Asks for auto-merge, unless it is queued, was vetoed, or GitHub has refused it for this head.
    fn enable_auto_merge(&mut self, method: MergeMethod) -> anyhow::Result<FollowUp> {
        let Some(open) = &self.observed.open else {
            return Ok(FollowUp::None);
        };
        let github = &self.repo.github;
        let remembered = self.memory.refused_merge.take();
        let remembered = remembered.filter(|(head, _)| *head == open.head);
        let result = match remembered.map(|(_, reason)| AutoMergeResult::of_refusal(&reason)) {
            Some(refused @ AutoMergeResult::Refused(_)) => refused,
            _ if github.is_queued(open)? => return Ok(FollowUp::None),
            _ => match proposal::veto(&github.merge_events(open.number)?, open.own_event()) {
                None => github.enable_auto_merge(open, method)?,
                Some(Veto::ByPerson) => return Ok(FollowUp::None),
                Some(Veto::ByMergeQueue) => {
                    let note = "the merge queue dropped this commit; queue it again by hand";
                    self.outcome.notes.push(note.to_owned());
                    return Ok(FollowUp::None);
                }
            },
        };
        Ok(match result {
            AutoMergeResult::Enabled => {
                self.record_own_event(&[MergeEventKind::Enabled, MergeEventKind::Queued])?;
                FollowUp::None
            }
            AutoMergeResult::NotYet(reason) => {
                self.outcome.notes.push(format!(
                    "auto-merge is not on yet, and will be tried again: {reason}"
                ));
                FollowUp::RetrySoon
            }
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
