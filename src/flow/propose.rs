//! Opens a pull request or brings it up to date: the push, then the text, then the check and auto-merge.

use anyhow::Context;

use super::desired::DesiredBranch;
use super::memory::{Force, WrittenCheck};
use super::publish;
use super::writer::{FollowUp, PullRequestWriter};
use crate::base::failure::{Raced, Retry};
use crate::config::PullRequestSettings;
use crate::github::{NewPull, PullPatch, Refusal, Signing};
use crate::proposal::outcome::{ActionTaken, PullLink};
use crate::proposal::{self, Commit, Digest, Pull, PullState, REBUILD_LABEL, Record};

/// How many of a pull request's remarks last from one commit to the next.
const MAX_REMARKS: usize = 8;

/// What a pull request should say.
pub(super) struct PullText<'a> {
    pub title: &'a str,
    pub body: &'a str,
    pub record: Record,
}

impl PullRequestWriter<'_> {
    /// Makes the branch, the pull request, its check and auto-merge agree with `desired`.
    pub(super) fn propose(
        &mut self,
        desired: &DesiredBranch,
        commit: Commit,
    ) -> anyhow::Result<FollowUp> {
        let wording = desired.wording()?;
        self.outcome.notes.extend(wording.errors.clone());
        let mut record = self.new_record(desired)?;
        if commit == Commit::New {
            self.push(desired, &wording.commit_message, &mut record)?;
        }
        let head = self.observed.head.clone();
        let head = head.context("the branch has no head")?;
        record.unverified = record.unverified.filter(|commit| *commit == head);
        record.own_event = self.observed.open.as_ref().and_then(Pull::own_event);
        let blocker = self.auto_merge_blocker(desired)?;

        let mut remarks = record.remarks.clone();
        if record.unverified.is_some() {
            self.outcome
                .notes
                .push("GitHub did not sign the commit".to_owned());
            remarks.push(
                "**GitHub did not sign this commit**, so a rule that requires signatures will \
                 block the merge."
                    .to_owned(),
            );
        }
        if let Some(number) = record.reverted {
            remarks.push(format!(
                "**This brings back a change from #{number}, which was reverted.** Close this to \
                 keep it out."
            ));
        }
        if let Some(reason) = &blocker {
            remarks.push(format!(
                "This is not merged automatically, because {reason}."
            ));
        }
        let body = desired.body(&wording, remarks)?;
        record.text = Digest::of(&format!("{}\n{body}", wording.title));
        let text = PullText {
            title: &wording.title,
            body: &body,
            record,
        };

        let mut pull = self.write_pull(desired, text, commit)?;
        // GitHub may not have noticed the push yet.
        pull.head = head.clone();
        self.observed.open = Some(pull);
        self.write_head_check(desired, &head)?;
        self.update_auto_merge(desired, blocker.as_deref())
    }

    /// Builds the pull request's hidden comment. The digest of the text is filled in later.
    fn new_record(&self, desired: &DesiredBranch) -> anyhow::Result<Record> {
        let wanted = desired.changes().map(|changes| &changes.digest);
        let on_branch = self.observed.ours.as_ref().map(|ours| &ours.change);
        let change = wanted
            .or(on_branch)
            .context("there is nothing to propose")?;
        let open = self.observed.open.as_ref();
        let earlier = open.and_then(|open| open.record.as_ref());
        let remarks = match earlier {
            Some(record) => record.remarks.clone(),
            None => Vec::from_iter(self.observed.closed.first().map(link_to_predecessor)),
        };
        let parts = match earlier {
            // One that arnsync 0.1 wrote is not rewritten just to gain this list.
            Some(record) if record.change == *change && record.parts.is_empty() => {
                record.parts.clone()
            }
            _ => proposal::part_keys(desired.plan),
        };
        let reverted = match earlier {
            Some(record) if record.change == *change => record.reverted,
            Some(_) => {
                proposal::reverted_pull(desired.plan, &self.repo.github.closed_pulls(self.branch)?)
            }
            None => proposal::reverted_pull(desired.plan, &self.observed.closed),
        };
        Ok(Record {
            environment: desired.environment.name.clone(),
            change: change.clone(),
            base: desired.base.name.clone(),
            text: Digest::of(""),
            closed_by: None,
            pending: open.is_none() || earlier.is_some_and(|record| record.pending),
            values: proposal::id_keys(desired.plan),
            parts,
            declined: desired.declined.declines.to_carry_on(),
            reverted,
            remarks,
            unverified: earlier.and_then(|record| record.unverified.clone()),
            own_event: None,
            emptied: earlier.and_then(|record| record.emptied.clone()),
        })
    }

    /// Replaces whatever the branch holds with one new commit.
    fn push(
        &mut self,
        desired: &DesiredBranch,
        message: &str,
        record: &mut Record,
    ) -> anyhow::Result<()> {
        self.stop_merging()?;
        self.take_rebuild_label()?;
        let mut message = message.trim().to_owned();
        if let Some(remark) = self.announce_discarded_commit()? {
            // Without a pull request there is no comment, so the commit says it too.
            message = format!("{message}\n\n{remark}");
            record.remarks.push(remark);
        }
        if self.observed.is_emptied()
            && self.observed.open.is_some()
            && let Some(head) = &self.observed.head
        {
            record.emptied = Some(record.change.clone());
            record.remarks.push(format!(
                "This branch held no change at {head}, so it was built afresh."
            ));
        }
        let surplus = record.remarks.len().saturating_sub(MAX_REMARKS);
        record.remarks.drain(..surplus);

        let old_head = self.observed.head.as_ref();
        let (commit, signing) =
            publish::publish(self.repo, self.cache, desired, &message, old_head)?;
        record.unverified = (signing == Signing::Failed).then(|| commit.clone());
        self.memory.head_check = Some(WrittenCheck::none_on(&commit));
        self.observed.head = Some(commit);
        Ok(())
    }

    /// Removes the label before a push. Left on, it would also discard whatever a person pushes next.
    /// The wish is remembered in case the push fails.
    pub(super) fn take_rebuild_label(&mut self) -> anyhow::Result<()> {
        if let Some(open) = &self.observed.open
            && open.has_label(REBUILD_LABEL)
        {
            self.memory.force = Force::Seen(self.observed.head.clone());
            self.memory.rebuild = None;
            self.repo.github.remove_label(open.number, REBUILD_LABEL)?;
        }
        Ok(())
    }

    /// Opens the pull request if there is none, and finishes its labels, people and text.
    fn write_pull(
        &mut self,
        desired: &DesiredBranch,
        mut text: PullText,
        commit: Commit,
    ) -> anyhow::Result<Pull> {
        let pull = match self.observed.open.take() {
            Some(open) => {
                self.outcome.action = match (commit, self.outcome.action) {
                    (Commit::New, _) => ActionTaken::Updated,
                    // An earlier round of this run did that, and it is still the news.
                    (_, done @ (ActionTaken::Opened | ActionTaken::Updated)) => done,
                    _ => ActionTaken::Kept,
                };
                open
            }
            None => self.open_pull(desired, &mut text)?,
        };
        if std::mem::take(&mut text.record.pending) {
            self.add_labels_and_people(&pull, &desired.environment.pull_request)?;
        }
        if pull.record.as_ref() == Some(&text.record) && pull.base == text.record.base {
            return Ok(pull);
        }
        self.rewrite_pull(&pull, &text, commit)
    }

    fn open_pull(&mut self, desired: &DesiredBranch, text: &mut PullText) -> anyhow::Result<Pull> {
        let settings = &desired.environment.pull_request;
        let additions = [&settings.labels, &settings.reviewers, &settings.assignees];
        text.record.pending = additions.iter().any(|list| !list.is_empty());
        let created = self.repo.github.create_pull(&NewPull {
            head: self.branch,
            base: &text.record.base,
            title: text.title,
            body: &text.record.stamp(text.body),
            draft: settings.draft,
        })?;
        self.outcome.action = ActionTaken::Opened;
        self.outcome.pull_request = Some(PullLink::to(&created));
        self.memory.force = Force::No;
        Ok(created)
    }

    /// Writes the hidden comment. A person's edits to the title and body last until there is news.
    pub(super) fn rewrite_pull(
        &self,
        pull: &Pull,
        text: &PullText,
        commit: Commit,
    ) -> anyhow::Result<Pull> {
        let has_news = match &pull.record {
            Some(old) => old.text != text.record.text,
            None => commit == Commit::New,
        };
        let body = if has_news { text.body } else { &pull.body };
        let patch = PullPatch {
            title: has_news.then_some(text.title),
            body: &text.record.stamp(body),
            base: Some(&text.record.base).filter(|base| pull.base != **base),
            state: None,
        };
        let written = self.repo.github.update_pull(pull.number, &patch)?;
        if written.state == PullState::Open {
            return Ok(written);
        }
        // It was closed or merged meanwhile, and must go on saying what its reviewer saw.
        let restore = PullPatch {
            body: &pull.body,
            ..PullPatch::default()
        };
        self.repo.github.update_pull(pull.number, &restore)?;
        Err(Raced(format!("the pull request #{}", pull.number)).into())
    }

    fn add_labels_and_people(
        &mut self,
        pull: &Pull,
        settings: &PullRequestSettings,
    ) -> anyhow::Result<()> {
        let github = &self.repo.github;
        if !settings.labels.is_empty() {
            self.note_refusal("labels", github.add_labels(pull.number, &settings.labels))?;
        }
        if !settings.assignees.is_empty() {
            let added = github.add_assignees(pull.number, &settings.assignees);
            self.note_refusal("assignees", added)?;
        }
        if !settings.reviewers.is_empty() {
            let requested = github.request_reviews(pull, &settings.reviewers);
            self.note_refusal("reviewers", requested)?;
        }
        Ok(())
    }

    /// Turns a refused label or person into a note, so that it does not keep the repair back.
    fn note_refusal(&mut self, what: &str, result: anyhow::Result<()>) -> anyhow::Result<()> {
        let Err(error) = result else { return Ok(()) };
        if Refusal::of(&error, 422).is_none() && Retry::of(&error) != Retry::OnRequest {
            return Err(error);
        }
        self.outcome
            .notes
            .push(format!("could not add the {what}: {error:#}"));
        Ok(())
    }
}

/// The remark that links a new pull request to the last one from its branch.
fn link_to_predecessor(last: &Pull) -> String {
    if last.closed_by_person() {
        format!(
            "This follows #{}, which was closed. To keep files as they are, list them under `hold` \
             in `.arnsync.yaml`.",
            last.number
        )
    } else {
        format!("This follows #{}.", last.number)
    }
}
