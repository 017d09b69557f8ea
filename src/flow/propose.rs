//! Opens a pull request or brings it up to date: the push, then the text, then the check and auto-merge.

use anyhow::Context;

use super::act::{PullRequestWriter, link};
use super::memory::Force;
use super::offer::{DesiredBranch, Words};
use super::publish;
use crate::base::failure::{Raced, Retry};
use crate::base::names::CommitId;
use crate::config::PullRequestSettings;
use crate::github::{NewPull, PullPatch, Refusal};
use crate::proposal::outcome::ActionTaken;
use crate::proposal::{self, Digest, Pull, PullState, REBUILD_LABEL, Record};

/// How many of a pull request's remarks last from one commit to the next.
const MAX_REMARKS: usize = 8;

impl PullRequestWriter<'_> {
    /// Gives whether it was merged.
    pub(super) fn propose(&mut self, offer: &DesiredBranch, push: bool) -> anyhow::Result<bool> {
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
            remarks.push(
                "**GitHub did not sign this commit**, so a rule that requires signatures will \
                 block the merge."
                    .to_owned(),
            );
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
    fn record(&self, offer: &DesiredBranch) -> anyhow::Result<Record> {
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
        let follows = self
            .observed
            .closed
            .first()
            .map(|last| match last.closed_by_person() {
                true => format!(
                    "This follows #{}, which was closed. To keep files as they are, list them \
                     under `hold` in `.arnsync.yaml`.",
                    last.number
                ),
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

    fn push(
        &mut self,
        offer: &DesiredBranch,
        words: &Words,
        record: &mut Record,
    ) -> anyhow::Result<()> {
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
        offer: &DesiredBranch,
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
                if pushed
                    || !matches!(
                        self.outcome.action,
                        ActionTaken::Opened | ActionTaken::Updated
                    )
                {
                    self.outcome.action = if pushed {
                        ActionTaken::Updated
                    } else {
                        ActionTaken::Kept
                    };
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
                    (ActionTaken::Opened, Some(link(&created)));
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
