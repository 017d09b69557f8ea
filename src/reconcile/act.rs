//! Carries out a decision. Its writes come in an order that leaves, wherever it is cut off, a state from
//! which the next run goes on.

use anyhow::Context;
use serde_json::json;

use super::memory::{Force, Memory};
use super::observe::Observed;
use super::offer::{Offer, Words};
use super::{Site, publish};
use crate::config::{BranchName, CommitId, PullRequestSettings};
use crate::failure::{Raced, Retry};
use crate::git::Cache;
use crate::github::{NewPull, PullPatch, Refusal};
use crate::markdown;
use crate::outcome::{Deed, Outcome, PullLink};
use crate::proposal::{
    self, Action, Closing, Digest, PAUSE_LABEL, Pull, PullState, REBUILD_LABEL, Record,
};

/// How many of a pull request's remarks last from one commit to the next.
const MAX_REMARKS: usize = 8;

pub(super) struct Steward<'a> {
    pub site: &'a Site<'a>,
    pub cache: &'a Cache<'a>,
    pub branch: &'a BranchName,
    /// Kept true as the writes are made.
    pub observed: &'a mut Observed,
    pub memory: &'a mut Memory,
    pub outcome: &'a mut Outcome,
    /// Auto-merge could not be switched on yet.
    pub unsettled: bool,
}

impl Steward<'_> {
    /// `offer` is `None` once the environment is removed. Gives whether what was read is now out of date.
    pub fn act(
        &mut self,
        action: Action,
        retargeted: bool,
        offer: Option<&Offer>,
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
            Action::StayQuiet => self.outcome.action = Deed::StayedQuiet,
            Action::Pause => {
                self.outcome.action = Deed::Paused;
                self.disarm()?;
            }
            Action::StandBack => self.stand_back(retargeted, offer)?,
            Action::DeleteMerged | Action::DeleteLeftover => {
                self.delete_branch()?;
                if self.outcome.action == Deed::None {
                    self.outcome.action = Deed::DeletedBranch;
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
                "This branch has moved since `{REBUILD_LABEL}` was added, so nothing is discarded. Add the label again to discard its commits."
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

    fn stand_back(&mut self, retargeted: bool, offer: Option<&Offer>) -> anyhow::Result<()> {
        self.outcome.action = Deed::StoodBack;
        self.disarm()?;
        let Some(open) = &self.observed.open else {
            return Ok(());
        };
        let files: Vec<String> = offer
            .iter()
            .flat_map(|offer| offer.plan.proposed())
            .map(proposal::in_a_line)
            .collect();
        let text = markdown::fitted(
            "stand_back.md",
            30_000,
            |most| json!({"retargeted": retargeted, "removed": offer.is_none(), "files": markdown::first(&files, most)}),
        )?;
        let wanted = offer
            .and_then(Offer::changes)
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
        self.outcome.action = Deed::Closed;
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
    fn name_discarded(&mut self) -> anyhow::Result<Option<String>> {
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

    fn propose(&mut self, offer: &Offer, push: bool) -> anyhow::Result<bool> {
        let words = offer.words()?;
        self.outcome.notes.extend(words.faults.clone());
        let mut record = self.record(offer)?;
        if push {
            self.push(offer, &words, &mut record)?;
        }
        let head = self
            .observed
            .head
            .clone()
            .context("the branch has no head")?;
        record.unverified = record.unverified.take().filter(|commit| *commit == head);
        let objection = self.objection(offer)?;

        let mut remarks = record.remarks.clone();
        if record.unverified.is_some() {
            self.outcome
                .notes
                .push("GitHub did not sign the commit".to_owned());
            remarks.push("**GitHub did not sign this commit**, so a rule that requires signatures will block the merge.".to_owned());
        }
        remarks.extend(
            objection
                .iter()
                .map(|reason| format!("This is not merged automatically, because {reason}.")),
        );
        let body = offer.body(&words, remarks)?;
        record.text = Digest::of(&format!("{}\n{body}", words.title));

        self.write_pull(offer, &words.title, &body, record, push, &head)?;
        self.write_head_check(offer, &head)?;
        self.judge_auto_merge(offer, objection.is_some())
    }

    /// What the hidden comment is to say, but for the text's digest.
    fn record(&self, offer: &Offer) -> anyhow::Result<Record> {
        let change = offer.changes().map(|changes| &changes.digest).or(self
            .observed
            .ours
            .as_ref()
            .map(|ours| &ours.change));
        let earlier = self
            .observed
            .open
            .as_ref()
            .and_then(|open| open.record.as_ref());
        let follows = self.observed.closed.first().map(|last| match last.closed_by_person() {
            true => format!("This follows #{}, which was closed. To keep files as they are, list them under `hold` in `.arnsync.yaml`.", last.number),
            false => format!("This follows #{}.", last.number),
        });
        Ok(Record {
            environment: offer.environment.name.clone(),
            change: change.context("there is nothing to propose")?.clone(),
            base: offer.base.0.clone(),
            text: Digest::of(""),
            closed_by: None,
            pending: self.observed.open.is_none() || earlier.is_some_and(|record| record.pending),
            values: proposal::fingerprints(offer.plan),
            remarks: earlier.map_or_else(
                || follows.into_iter().collect(),
                |record| record.remarks.clone(),
            ),
            unverified: earlier.and_then(|record| record.unverified.clone()),
        })
    }

    fn push(&mut self, offer: &Offer, words: &Words, record: &mut Record) -> anyhow::Result<()> {
        self.disarm()?;
        // The label goes first: left on, it would also discard whatever a person pushes next.
        if let Some(open) = self
            .observed
            .open
            .as_ref()
            .filter(|open| open.has_label(REBUILD_LABEL))
        {
            (self.memory.force, self.memory.rebuild) =
                (Force::Seen(self.observed.head.clone()), None);
            self.site.github.remove_label(open.number, REBUILD_LABEL)?;
        }
        let discarded = self.name_discarded()?;
        // Without a pull request there is no comment, so the commit says it too.
        let message = [Some(words.commit_message.trim()), discarded.as_deref()]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join("\n\n");
        record.remarks.extend(discarded);
        record
            .remarks
            .drain(..record.remarks.len().saturating_sub(MAX_REMARKS));
        let published = publish::publish(
            self.site,
            self.cache,
            offer,
            &message,
            self.observed.head.as_ref(),
        )?;
        record.unverified = published.unverified.then(|| published.commit.clone());
        self.memory.head_check = Some(super::checks::nothing_on(&published.commit));
        self.observed.head = Some(published.commit);
        Ok(())
    }

    fn write_pull(
        &mut self,
        offer: &Offer,
        title: &str,
        body: &str,
        mut record: Record,
        pushed: bool,
        head: &CommitId,
    ) -> anyhow::Result<()> {
        let (github, settings, base) = (
            &self.site.github,
            &offer.environment.pull_request,
            offer.base.0,
        );
        let mut pull = match self.observed.open.take() {
            Some(open) => {
                if pushed || !matches!(self.outcome.action, Deed::Opened | Deed::Updated) {
                    self.outcome.action = if pushed { Deed::Updated } else { Deed::Kept };
                }
                open
            }
            None => {
                record.pending = [&settings.labels, &settings.reviewers, &settings.assignees]
                    .iter()
                    .any(|list| !list.is_empty());
                let created = github.create_pull(&NewPull {
                    head: self.branch,
                    base,
                    title,
                    body: &record.stamp(body),
                    draft: settings.draft,
                })?;
                (self.outcome.action, self.outcome.pull_request) =
                    (Deed::Opened, Some(link(&created)));
                self.memory.force = Force::No;
                created
            }
        };
        if std::mem::take(&mut record.pending) {
            self.decorate(&pull, settings)?;
        }
        if pull.record.as_ref() != Some(&record) || pull.base != *base {
            // A person's edits to the text last until there is news.
            let news = pushed && pull.record.is_none()
                || pull
                    .record
                    .as_ref()
                    .is_some_and(|old| old.text != record.text);
            let body = record.stamp(if news { body } else { &pull.body });
            let patch = PullPatch {
                title: news.then_some(title),
                body: &body,
                base: Some(base).filter(|base| pull.base != **base),
                state: None,
            };
            let written = github.update_pull(pull.number, &patch)?;
            if written.state != PullState::Open {
                // What was closed or merged meanwhile must go on saying what its reviewer saw.
                github.update_pull(
                    pull.number,
                    &PullPatch {
                        body: &pull.body,
                        ..PullPatch::default()
                    },
                )?;
                return Err(Raced(format!("the pull request #{}", pull.number)).into());
            }
            pull = written;
        }
        // GitHub may not have noticed the push yet.
        pull.head = head.clone();
        self.observed.open = Some(pull);
        Ok(())
    }

    /// A label or person that GitHub refuses does not keep the pull request back.
    fn decorate(&mut self, pull: &Pull, settings: &PullRequestSettings) -> anyhow::Result<()> {
        let (github, number) = (&self.site.github, pull.number);
        let mut step = |what: &str,
                        names: &[String],
                        add: &dyn Fn(&[String]) -> anyhow::Result<()>| {
            match names {
                [] => Ok(()),
                names => add(names).or_else(|error| {
                    if Refusal::of(&error, 422).is_none() && Retry::of(&error) != Retry::OnRequest {
                        return Err(error);
                    }
                    self.outcome
                        .notes
                        .push(format!("could not add the {what}: {error:#}"));
                    Ok(())
                }),
            }
        };
        step("labels", &settings.labels, &|names| {
            github.add_labels(number, names)
        })?;
        step("assignees", &settings.assignees, &|names| {
            github.add_assignees(number, names)
        })?;
        step("reviewers", &settings.reviewers, &|names| {
            github.request_reviews(number, names)
        })
    }
}

fn link(pull: &Pull) -> PullLink {
    PullLink {
        number: pull.number,
        url: pull.url.clone(),
    }
}
