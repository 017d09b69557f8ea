//! Carries out a decision about a branch and its pull request.
//!
//! The writes are ordered so that a run can be cut off after any of them, and the next run continues from
//! what it finds. `propose.rs`, `auto_merge.rs` and `head_check.rs` add more methods to the writer.

use anyhow::Context;
use serde_json::json;

use super::context::RepoContext;
use super::desired::DesiredBranch;
use super::memory::Memory;
use super::observe::Observed;
use crate::base::names::BranchName;
use crate::git::Cache;
use crate::github::PullPatch;
use crate::proposal::markdown;
use crate::proposal::outcome::{ActionTaken, Outcome, PullLink};
use crate::proposal::{self, Action, Closing, Onboarding, PAUSE_LABEL, REBUILD_LABEL, Takeover};

const MAX_COMMENT_BYTES: usize = 30_000;

/// Makes every write to one environment's branch and pull request.
pub(super) struct PullRequestWriter<'a> {
    pub repo: &'a RepoContext<'a>,
    pub cache: &'a Cache<'a>,
    pub branch: &'a BranchName,
    /// The state on GitHub. Each write updates it.
    pub observed: &'a mut Observed,
    pub memory: &'a mut Memory,
    pub outcome: &'a mut Outcome,
}

/// What has to follow the writes of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FollowUp {
    None,
    /// GitHub was not ready for a step, so the next run should come soon.
    RetrySoon,
    /// The writes themselves, such as a merge, changed what the run had read. It runs again at once.
    RunAgain,
}

impl PullRequestWriter<'_> {
    /// Makes the writes that `action` calls for. `desired` is `None` once the environment is removed.
    pub fn carry_out(
        &mut self,
        action: Action,
        desired: Option<&DesiredBranch>,
    ) -> anyhow::Result<FollowUp> {
        let declined_in = desired.and_then(|desired| desired.declined.last_pull());
        let has_changes = desired.is_some_and(|desired| desired.changes().is_some());
        let subject = match action {
            Action::StayQuiet if has_changes => self.observed.pull(),
            // An earlier round of this run has the news, such as a merge.
            Action::StayQuiet if self.outcome.action.changed_github() => return Ok(FollowUp::None),
            Action::StayQuiet => self
                .observed
                .closed
                .iter()
                .find(|pull| Some(pull.number) == declined_in),
            _ => self.observed.open.as_ref(),
        };
        if let Some(pull) = subject {
            self.outcome.pull_request = Some(PullLink::to(pull));
        }
        match action {
            Action::Nothing => self.note_foreign_branch(),
            Action::StayQuiet => self.outcome.action = ActionTaken::StayedQuiet,
            Action::Pause => {
                self.outcome.action = ActionTaken::Paused;
                self.stop_merging()?;
            }
            Action::StandBack(takeover) => self.stand_back(takeover, desired)?,
            Action::DeleteMerged | Action::DeleteLeftover => {
                self.delete_branch()?;
                if self.outcome.action == ActionTaken::None {
                    self.outcome.action = ActionTaken::DeletedBranch;
                }
            }
            Action::Close(reason) => self.close(reason)?,
            Action::Propose(commit) => {
                let desired = desired.context("a removed environment has nothing to propose")?;
                return self.propose(desired, commit);
            }
        }
        Ok(match action {
            Action::DeleteMerged | Action::Close(Closing::BaseChanged) => FollowUp::RunAgain,
            _ => FollowUp::None,
        })
    }

    /// Removes the rebuild label if a person has pushed since it was added.
    ///
    /// The label covers only the head at which it was first seen. After a pause or an outage, the branch
    /// may hold newer commits that nobody meant to discard.
    pub fn expire_rebuild_label(&mut self) -> anyhow::Result<()> {
        let is_foreign = self.observed.foreign_head().is_some();
        let open = self.observed.open.as_mut();
        let Some(open) = open.filter(|open| open.has_label(REBUILD_LABEL)) else {
            self.memory.rebuild = None;
            return Ok(());
        };
        let labelled_head = self.memory.rebuild.get_or_insert_with(|| open.head.clone());
        if *labelled_head == open.head || !is_foreign || open.has_label(PAUSE_LABEL) {
            return Ok(());
        }
        let text = format!(
            "This branch has moved since `{REBUILD_LABEL}` was added, so nothing is discarded. Add \
             the label again to discard its commits."
        );
        let github = &self.repo.github;
        github.comment_once(open.number, &format!("moved {}", open.head), &text)?;
        github.remove_label(open.number, REBUILD_LABEL)?;
        open.labels
            .retain(|label| !label.eq_ignore_ascii_case(REBUILD_LABEL));
        self.memory.rebuild = None;
        Ok(())
    }

    /// Honours a pause or a takeover in a run that could not make a plan.
    pub fn honour_without_plan(&mut self) -> anyhow::Result<()> {
        self.expire_rebuild_label()?;
        let open = self.observed.open.as_ref();
        let is_paused = open.is_some_and(|open| open.has_label(PAUSE_LABEL));
        if is_paused {
            self.stop_merging()?;
        } else if self.observed.foreign_head().is_some() {
            self.disable_auto_merge()?;
        }
        Ok(())
    }

    fn note_foreign_branch(&mut self) {
        if self.observed.foreign_head().is_some() {
            self.outcome.notes.push(format!(
                "the branch `{}` is still a person's; delete it to hand it back",
                self.branch
            ));
        }
    }

    /// Leaves the branch to the person who took it over, and says once what the base needs.
    fn stand_back(
        &mut self,
        takeover: Takeover,
        desired: Option<&DesiredBranch>,
    ) -> anyhow::Result<()> {
        self.outcome.action = ActionTaken::StoodBack;
        self.disable_auto_merge()?;
        let Some(open) = &self.observed.open else {
            return Ok(());
        };
        let files: Vec<String> = desired
            .iter()
            .flat_map(|desired| desired.plan.proposed())
            .map(proposal::in_a_line)
            .collect();
        let text = markdown::fitted("stand_back.md", MAX_COMMENT_BYTES, |most| {
            json!({
                "retargeted": takeover == Takeover::Retargeted,
                "removed": desired.is_none(),
                "files": markdown::first(&files, most),
            })
        })?;
        let key = match desired.and_then(DesiredBranch::changes) {
            Some(changes) => format!("wanted {}", changes.digest),
            None => "wanted nothing".to_owned(),
        };
        self.repo.github.comment_once(open.number, &key, &text)
    }

    fn close(&mut self, reason: Closing) -> anyhow::Result<()> {
        self.announce_discarded_commit()?;
        let Some(open) = self.observed.open.take() else {
            return Ok(());
        };
        let reason = match reason {
            Closing::NotNeeded => "the base branch no longer needs these changes",
            Closing::EnvironmentRemoved if *self.branch == Onboarding::branch() => {
                "the default branch has an `.arnsync.yaml` now"
            }
            Closing::EnvironmentRemoved => "no environment in `.arnsync.yaml` uses this branch now",
            Closing::BaseChanged => "the environment has another base branch now",
        };
        // One write closes it and says by whom, so that it can never pass for a person's "no".
        let body = open.body_for_closing(&format!(
            "> [!NOTE]\n> arnsync closed this, because {reason}."
        ));
        let patch = PullPatch {
            body: &body,
            state: Some("closed"),
            ..PullPatch::default()
        };
        self.repo.github.update_pull(open.number, &patch)?;
        self.outcome.action = ActionTaken::Closed;
        self.delete_branch()
    }

    fn delete_branch(&mut self) -> anyhow::Result<()> {
        self.repo.github.wait_for_push()?;
        self.cache
            .push(self.branch, self.observed.head.as_ref(), None)
            .with_context(|| format!("cannot delete the branch `{}`", self.branch))?;
        self.observed.head = None;
        Ok(())
    }

    /// Comments with the id of a person's commit that is about to be discarded, and returns the comment.
    ///
    /// The comment comes first, so that the commit can always be found again.
    pub(super) fn announce_discarded_commit(&mut self) -> anyhow::Result<Option<String>> {
        let Some(head) = self.observed.foreign_head() else {
            return Ok(None);
        };
        let remark =
            format!("As asked, arnsync discards what this branch held. Its head was {head}.");
        if let Some(open) = &self.observed.open {
            let key = format!("discarded {head}");
            self.repo.github.comment_once(open.number, &key, &remark)?;
        }
        tracing::info!(commit = %head, "discarding a commit, as asked");
        self.outcome
            .notes
            .push(format!("discarded the commit {head}, as asked"));
        Ok(Some(remark))
    }
}
