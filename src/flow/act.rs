//! Carries out a decision. Its writes come in an order that leaves, wherever it is cut off, a state from
//! which the next run goes on.

use anyhow::Context;
use serde_json::json;

use super::RepoContext;
use super::memory::Memory;
use super::observe::Observed;
use super::offer::DesiredBranch;
use crate::base::names::BranchName;
use crate::git::Cache;
use crate::github::PullPatch;
use crate::proposal::markdown;
use crate::proposal::outcome::{ActionTaken, Outcome, PullLink};
use crate::proposal::{self, Action, Closing, PAUSE_LABEL, Pull, REBUILD_LABEL, Record};

pub(super) struct PullRequestWriter<'a> {
    pub site: &'a RepoContext<'a>,
    pub cache: &'a Cache<'a>,
    pub branch: &'a BranchName,
    /// Kept true as the writes are made.
    pub observed: &'a mut Observed,
    pub memory: &'a mut Memory,
    pub outcome: &'a mut Outcome,
    /// Auto-merge could not be switched on yet.
    pub unsettled: bool,
}

impl PullRequestWriter<'_> {
    /// `offer` is `None` once the environment is removed. Gives whether what was read is now out of date.
    pub fn act(
        &mut self,
        action: Action,
        retargeted: bool,
        offer: Option<&DesiredBranch>,
    ) -> anyhow::Result<bool> {
        let offered = || offer.context("a removed environment has nothing to propose");
        if let Some(pull) = self.observed.open.as_ref().or(self
            .observed
            .closed
            .first()
            .filter(|_| action == Action::StayQuiet))
        {
            self.outcome.pull_request = Some(link(pull));
        }
        match action {
            Action::Nothing => {
                let kept = self.observed.foreign_head().map(|_| {
                    format!(
                        "the branch `{}` is still a person's; delete it to hand it back",
                        self.branch
                    )
                });
                self.outcome.notes.extend(kept);
            }
            Action::StayQuiet => self.outcome.action = ActionTaken::StayedQuiet,
            Action::Pause => {
                self.outcome.action = ActionTaken::Paused;
                self.disarm()?;
            }
            Action::StandBack => self.stand_back(retargeted, offer)?,
            Action::DeleteMerged | Action::DeleteLeftover => {
                self.delete_branch()?;
                if self.outcome.action == ActionTaken::None {
                    self.outcome.action = ActionTaken::DeletedBranch;
                }
            }
            Action::Close(reason) => self.close(reason)?,
            Action::Keep => return self.propose(offered()?, false),
            Action::Update => return self.propose(offered()?, true),
            Action::Open { push } => return self.propose(offered()?, push),
        }
        Ok(matches!(
            action,
            Action::DeleteMerged | Action::Close(Closing::BaseChanged)
        ))
    }

    /// The label covers only the head at which it was first seen, which a pause or an outage may leave long behind.
    pub fn expire_rebuild(&mut self) -> anyhow::Result<()> {
        let foreign = self.observed.foreign_head().is_some();
        let Some(open) = self
            .observed
            .open
            .as_mut()
            .filter(|open| open.has_label(REBUILD_LABEL))
        else {
            self.memory.rebuild = None;
            return Ok(());
        };
        if *self.memory.rebuild.get_or_insert_with(|| open.head.clone()) != open.head
            && foreign
            && !open.has_label(PAUSE_LABEL)
        {
            let text = format!(
                "This branch has moved since `{REBUILD_LABEL}` was added, so nothing is \
                 discarded. Add the label again to discard its commits."
            );
            self.site
                .github
                .comment_once(open.number, &format!("moved {}", open.head), &text)?;
            self.site.github.remove_label(open.number, REBUILD_LABEL)?;
            open.labels
                .retain(|label| !label.eq_ignore_ascii_case(REBUILD_LABEL));
            self.memory.rebuild = None;
        }
        Ok(())
    }

    /// What is heeded even when there is no plan.
    pub fn keep_watch(&mut self) -> anyhow::Result<()> {
        self.expire_rebuild()?;
        if self.observed.foreign_head().is_some()
            || self
                .observed
                .open
                .as_ref()
                .is_some_and(|open| open.has_label(PAUSE_LABEL))
        {
            self.disarm()?;
        }
        Ok(())
    }

    fn stand_back(
        &mut self,
        retargeted: bool,
        offer: Option<&DesiredBranch>,
    ) -> anyhow::Result<()> {
        self.outcome.action = ActionTaken::StoodBack;
        self.disarm()?;
        let Some(open) = &self.observed.open else {
            return Ok(());
        };
        let files: Vec<String> = offer
            .iter()
            .flat_map(|offer| offer.plan.proposed())
            .map(proposal::in_a_line)
            .collect();
        let text = markdown::fitted("stand_back.md", 30_000, |most| {
            json!({
                "retargeted": retargeted,
                "removed": offer.is_none(),
                "files": markdown::first(&files, most),
            })
        })?;
        let wanted = offer
            .and_then(DesiredBranch::changes)
            .map_or("nothing".to_owned(), |changes| changes.digest.to_string());
        self.site
            .github
            .comment_once(open.number, &format!("wanted {wanted}"), &text)
    }

    fn close(&mut self, reason: Closing) -> anyhow::Result<()> {
        self.name_discarded()?;
        let Some(open) = self.observed.open.take() else {
            return Ok(());
        };
        let reason = match reason {
            Closing::NotNeeded => "the base branch no longer needs these changes",
            Closing::EnvironmentRemoved => "no environment in `.arnsync.yaml` uses this branch now",
            Closing::BaseChanged => "the environment has another base branch now",
        };
        // One write closes it and says by whom, so that it can never pass for a person's "no".
        let body = Record::closed(
            &open,
            &format!("> [!NOTE]\n> arnsync closed this, because {reason}."),
        );
        self.site.github.update_pull(
            open.number,
            &PullPatch {
                body: &body,
                state: Some("closed"),
                ..PullPatch::default()
            },
        )?;
        self.outcome.action = ActionTaken::Closed;
        self.delete_branch()
    }

    fn delete_branch(&mut self) -> anyhow::Result<()> {
        self.site.github.may_write()?;
        match self
            .cache
            .push(self.branch, self.observed.head.as_ref(), None)
        {
            Ok(()) => self.observed.head = None,
            Err(error) => {
                return Err(error.context(format!("cannot delete the branch `{}`", self.branch)));
            }
        }
        Ok(())
    }

    /// The comment comes before the commit goes, so that the way back is never lost.
    pub(super) fn name_discarded(&mut self) -> anyhow::Result<Option<String>> {
        let Some(head) = self.observed.foreign_head() else {
            return Ok(None);
        };
        let remark =
            format!("As asked, arnsync discards what this branch held. Its head was {head}.");
        if let Some(open) = &self.observed.open {
            self.site
                .github
                .comment_once(open.number, &format!("discarded {head}"), &remark)?;
        }
        tracing::info!(commit = %head, "discarding a commit, as asked");
        self.outcome
            .notes
            .push(format!("discarded the commit {head}, as asked"));
        Ok(Some(remark))
    }
}

pub(super) fn link(pull: &Pull) -> PullLink {
    PullLink {
        number: pull.number,
        url: pull.url.clone(),
    }
}
