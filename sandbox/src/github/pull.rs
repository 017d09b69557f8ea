//! The life of a pull request, whoever drives it.

use git2::{Diff, Oid};
use serde_json::{Value, json};

use super::objects::{Signing, oid, signature};
use super::repository::Repository;
use super::shapes::{Mergeability, with};
use crate::support::now;

#[derive(Clone, Debug, Default)]
pub struct PullRequest {
    pub number: u64,
    pub title: String,
    pub body: String,
    pub author: String,
    /// The head branch's name.
    pub head: String,
    pub head_sha: String,
    /// The owner of the fork that holds the head branch.
    pub fork: Option<String>,
    pub base: String,
    /// Where the base stood when the head last moved. As on GitHub, it does not follow the base.
    pub base_sha: String,
    pub open: bool,
    pub draft: bool,
    pub merged: bool,
    pub merge_commit: Option<String>,
    /// Who closed or merged it.
    pub closed_by: Option<String>,
    pub approved: bool,
    pub auto_merge: Option<AutoMerge>,
    /// Whether it is in its base's merge queue.
    pub queued: bool,
    pub labels: Vec<String>,
    pub reviewers: Vec<String>,
    /// The slugs of the teams asked for a review.
    pub teams: Vec<String>,
    pub assignees: Vec<String>,
    pub comments: Vec<Comment>,
    pub(super) events: Vec<Value>,
    pub(super) created_at: String,
    pub(super) updated_at: String,
    pub(super) closed_at: Option<String>,
}

impl PullRequest {
    pub fn has_label(&self, name: &str) -> bool {
        self.labels
            .iter()
            .any(|label| label.eq_ignore_ascii_case(name))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Comment {
    pub id: u64,
    pub author: String,
    pub body: String,
    pub(super) created_at: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AutoMerge {
    pub method: MergeMethod,
    pub enabled_by: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMethod {
    Merge,
    Squash,
    Rebase,
}

impl MergeMethod {
    pub(super) const ALL: [Self; 3] = [Self::Merge, Self::Squash, Self::Rebase];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Merge => "merge",
            Self::Squash => "squash",
            Self::Rebase => "rebase",
        }
    }
}

impl Repository {
    #[track_caller]
    pub fn pull(&self, number: u64) -> &PullRequest {
        let found = self.pulls.get((number as usize).wrapping_sub(1));
        found.unwrap_or_else(|| panic!("{} has no pull request {number}", self.name))
    }

    pub fn pull_mut(&mut self, number: u64) -> &mut PullRequest {
        let index = self.pull(number).number as usize - 1;
        self.pulls[index].updated_at = now();
        &mut self.pulls[index]
    }

    /// What its commits are compared with: the base as it is now, or as it was at the close.
    fn compared_with(&self, pull: &PullRequest) -> Oid {
        self.objects
            .branch(&pull.base)
            .filter(|_| pull.open)
            .unwrap_or(oid(&pull.base_sha))
    }

    pub fn pull_commits(&self, pull: &PullRequest) -> Vec<Oid> {
        self.objects
            .commits(oid(&pull.head_sha), [self.compared_with(pull)])
    }

    pub fn pull_diff(&self, pull: &PullRequest) -> Diff<'_> {
        let head = oid(&pull.head_sha);
        self.objects.diff(
            self.objects
                .git
                .merge_base(self.compared_with(pull), head)
                .ok(),
            head,
        )
    }

    /// Sends the `pull_request` webhook.
    pub fn announce(&mut self, number: u64, action: &str, actor: &str, more: Value) {
        let pull = self.pull_json(self.pull(number), Mergeability::Unknown);
        let payload = json!({"action": action, "number": number, "pull_request": pull});
        self.emit("pull_request", actor, with(payload, more));
    }

    /// Adds to the events.
    pub fn record(&mut self, number: u64, event: &str, actor: &str, more: Value) {
        let id = self.next_id();
        let entry = json!({
            "id": id, "node_id": format!("E_{id}"), "url": format!("{}/issues/events/{id}", self.url()),
            "event": event, "actor": self.user(actor), "created_at": now(),
            "commit_id": null, "commit_url": null, "performed_via_github_app": null,
        });
        self.pull_mut(number).events.push(with(entry, more));
    }

    fn happen(&mut self, number: u64, event: &str, actor: &str, more: Value) {
        self.record(number, event, actor, more.clone());
        self.announce(number, event, actor, more);
    }

    /// Why a pull request between these branches cannot be open.
    pub fn obstacle(&self, head: &str, head_sha: Oid, base: &str) -> Option<String> {
        let same =
            |pull: &PullRequest| pull.fork.is_none() && pull.head == head && pull.base == base;
        if self.pulls.iter().any(|pull| pull.open && same(pull)) {
            return Some(format!(
                "A pull request already exists for {}:{head}.",
                self.owner()
            ));
        }
        let merged = self.objects.contains(self.objects.branch(base)?, head_sha);
        merged.then(|| format!("No commits between {base} and {head}"))
    }

    pub fn open_pull(&mut self, pull: PullRequest, head: Oid) -> u64 {
        let number = self.pulls.len() as u64 + 1;
        let author = pull.author.clone();
        self.pulls.push(PullRequest {
            number,
            open: true,
            created_at: now(),
            ..pull
        });
        self.set_head(number, head);
        self.announce(number, "opened", &author, json!({}));
        number
    }

    fn set_head(&mut self, number: u64, head: Oid) {
        self.objects
            .set_reference(&format!("refs/pull/{number}/head"), Some(head));
        let base = self.revision(&format!("refs/heads/{}", self.pull(number).base));
        let pull = self.pull_mut(number);
        pull.head_sha = head.to_string();
        pull.base_sha = base.to_string();
    }

    pub fn follow_branch(&mut self, branch: &str, tip: Option<Oid>, actor: &str) {
        for number in 1..=self.pulls.len() as u64 {
            let pull = self.pull(number);
            let is_head = pull.head == branch && pull.fork.is_none();
            if !pull.open || !(is_head || pull.base == branch) {
                continue;
            }
            match tip {
                None => self.close_pull(number, actor),
                Some(tip) if is_head => self.follow_head(number, tip, actor),
                Some(tip) if self.objects.contains(tip, oid(&pull.head_sha)) => {
                    self.mark_merged(number, tip, actor);
                }
                Some(_) => {}
            }
        }
    }

    pub fn follow_head(&mut self, number: u64, tip: Oid, actor: &str) {
        let before = self.pull(number).head_sha.clone();
        self.remove_from_queue(number, actor);
        self.set_head(number, tip);
        self.pull_mut(number).approved = false;
        if !self.objects.contains(tip, oid(&before)) {
            self.record(number, "head_ref_force_pushed", actor, json!({}));
        }
        if self.pull_commits(self.pull(number)).is_empty() {
            return self.close_pull(number, actor);
        }
        self.announce(
            number,
            "synchronize",
            actor,
            json!({"before": before, "after": tip.to_string()}),
        );
    }

    pub fn close_pull(&mut self, number: u64, actor: &str) {
        let pull = self.pull_mut(number);
        if std::mem::take(&mut pull.open) {
            pull.closed_at = Some(now());
            pull.closed_by = Some(actor.into());
            pull.auto_merge = None;
            pull.queued = false;
            self.happen(number, "closed", actor, json!({}));
        }
    }

    pub fn reopen_pull(&mut self, number: u64, actor: &str) -> Result<(), String> {
        let pull = self.pull(number);
        if pull.open {
            return Ok(());
        }
        let old = oid(&pull.head_sha);
        let tip = if pull.fork.is_some() {
            Some(old)
        } else {
            self.objects.branch(&pull.head)
        };
        let intact = |tip: &Oid| {
            self.objects.contains(*tip, old) && self.objects.branch(&pull.base).is_some()
        };
        let Some(tip) = tip.filter(intact).filter(|_| !pull.merged) else {
            let head = &pull.head;
            return Err(format!(
                "state cannot be changed. The {head} branch was force-pushed or recreated."
            ));
        };
        if let Some(obstacle) = self.obstacle(&pull.head, tip, &pull.base) {
            return Err(format!("state cannot be changed. {obstacle}"));
        }
        let pull = self.pull_mut(number);
        pull.open = true;
        pull.closed_at = None;
        pull.closed_by = None;
        self.set_head(number, tip);
        self.happen(number, "reopened", actor, json!({}));
        Ok(())
    }

    pub fn retarget(&mut self, number: u64, base: &str, actor: &str) {
        self.set_auto_merge(number, None, actor);
        let pull = self.pull_mut(number);
        let from = json!({"ref": {"from": pull.base}, "sha": {"from": pull.base_sha}});
        pull.base = base.into();
        let head = oid(&pull.head_sha);
        self.set_head(number, head);
        self.record(number, "base_ref_changed", actor, json!({}));
        self.announce(number, "edited", actor, json!({"changes": {"base": from}}));
    }

    /// Labels ignore case.
    pub fn add_label(&mut self, number: u64, name: &str, actor: &str) {
        if !self.pull(number).has_label(name) {
            self.pull_mut(number).labels.push(name.into());
            self.happen(
                number,
                "labeled",
                actor,
                json!({"label": self.label_json(name)}),
            );
        }
    }

    pub fn remove_label(&mut self, number: u64, name: &str, actor: &str) {
        if self.pull(number).has_label(name) {
            let labels = &mut self.pull_mut(number).labels;
            labels.retain(|label| !label.eq_ignore_ascii_case(name));
            self.happen(
                number,
                "unlabeled",
                actor,
                json!({"label": self.label_json(name)}),
            );
        }
    }

    pub fn add_comment(&mut self, number: u64, author: &str, body: &str) -> Comment {
        let id = self.next_id();
        let comment = Comment {
            id,
            author: author.into(),
            body: body.into(),
            created_at: now(),
        };
        self.pull_mut(number).comments.push(comment.clone());
        comment
    }

    pub fn set_auto_merge(&mut self, number: u64, method: Option<MergeMethod>, actor: &str) {
        let wanted = method.map(|method| AutoMerge {
            method,
            enabled_by: actor.into(),
        });
        let before = std::mem::replace(&mut self.pull_mut(number).auto_merge, wanted);
        // The events name the method; the webhook does not.
        let event = match method {
            None if before.is_none() => return,
            None => "auto_merge_disabled",
            Some(MergeMethod::Merge) => "auto_merge_enabled",
            Some(MergeMethod::Squash) => "auto_squash_enabled",
            Some(MergeMethod::Rebase) => "auto_rebase_enabled",
        };
        self.record(number, event, actor, json!({}));
        let action = if method.is_some() {
            "auto_merge_enabled"
        } else {
            event
        };
        self.announce(number, action, actor, json!({"reason": ""}));
    }

    /// An open pull request's `mergeable_state`.
    pub fn merge_state(&self, pull: &PullRequest) -> &'static str {
        let base = self.compared_with(pull);
        let head = oid(&pull.head_sha);
        let runs = self.latest_check_runs(&pull.head_sha);
        let passed = |name: &String| runs.iter().any(|run| run.name == *name && run.passed());
        let rules: Vec<_> = self.rules_for(&pull.base).collect();
        let blocked = rules.iter().any(|rules| {
            rules.block_pushes
                || (rules.required_approval && !pull.approved)
                || !rules.required_checks.iter().all(passed)
                || (rules.required_signatures && !self.all_signed(head, &[base]))
        });
        if self.objects.merge(base, head).is_none() {
            "dirty"
        } else if pull.draft {
            "draft"
        } else if rules.iter().any(|rules| rules.strict) && !self.objects.contains(head, base) {
            "behind"
        } else if blocked {
            "blocked"
        } else if runs.iter().all(|run| run.passed()) {
            "clean"
        } else {
            "unstable"
        }
    }

    pub fn may_merge(&self, pull: &PullRequest) -> bool {
        pull.open && matches!(self.merge_state(pull), "clean" | "unstable")
    }

    /// Merges with no regard for rules. `None` if it is closed or conflicts.
    pub fn merge_pull(&mut self, number: u64, method: MergeMethod, actor: &str) -> Option<Oid> {
        let pull = Some(self.pull(number).clone()).filter(|pull| pull.open)?;
        let base = self.compared_with(&pull);
        let head = oid(&pull.head_sha);
        let objects = &self.objects;
        let tree = objects.merge(base, head)?;
        let commit = match method {
            MergeMethod::Merge => {
                let message = format!(
                    "Merge pull request #{number} from {}\n\n{}",
                    pull.head, pull.title
                );
                objects.write_commit(
                    &signature(actor),
                    &message,
                    tree,
                    &[base, head],
                    Signing::ByGitHub,
                )
            }
            MergeMethod::Squash => {
                let commits = self.pull_commits(&pull).into_iter().rev();
                let messages: Vec<_> = commits.map(|id| objects.describe(id).message).collect();
                let message = format!("{} (#{number})\n\n{}", pull.title, messages.join("\n\n"));
                objects.write_commit(
                    &signature(&pull.author),
                    &message,
                    tree,
                    &[base],
                    Signing::ByGitHub,
                )
            }
            MergeMethod::Rebase => self.replay(&pull, base)?,
        };
        self.pull_mut(number).base_sha = base.to_string();
        self.mark_merged(number, commit, actor);
        self.move_branch(&pull.base, Some(commit), actor);
        if self.settings.delete_branch_on_merge && pull.fork.is_none() {
            self.move_branch(&pull.head, None, actor);
        }
        Some(commit)
    }

    pub fn replay(&self, pull: &PullRequest, base: Oid) -> Option<Oid> {
        let objects = &self.objects;
        let commits = self
            .pull_commits(pull)
            .into_iter()
            .rev()
            .map(|id| objects.commit(id));
        commits
            .filter(|commit| commit.parent_count() == 1)
            .try_fold(base, |tip, commit| {
                let mut index = objects
                    .git
                    .cherrypick_commit(&commit, &objects.commit(tip), 0, None)
                    .ok()?;
                let tree = index.write_tree_to(&objects.git).ok()?;
                let message = objects.describe(commit.id()).message;
                Some(objects.write_commit(
                    &commit.author(),
                    &message,
                    tree,
                    &[tip],
                    Signing::Unsigned,
                ))
            })
    }

    fn mark_merged(&mut self, number: u64, commit: Oid, actor: &str) {
        let pull = self.pull_mut(number);
        pull.merged = true;
        pull.merge_commit = Some(commit.to_string());
        self.record(
            number,
            "merged",
            actor,
            json!({"commit_id": commit.to_string()}),
        );
        self.close_pull(number, actor);
    }

    pub fn run_auto_merges(&mut self) {
        for number in 1..=self.pulls.len() as u64 {
            let pull = self.pull(number);
            if let Some(auto) = pull.auto_merge.clone().filter(|_| self.may_merge(pull)) {
                if self.has_merge_queue(&pull.base) {
                    self.add_to_queue(number, &auto.enabled_by);
                } else {
                    self.merge_pull(number, auto.method, &auto.enabled_by);
                }
            }
        }
    }
}
