//! What a person does to branches and pull requests. Methods that make a commit give its id.

use serde_json::json;

use super::objects::{Signing, oid, signature};
use super::{Change, MergeMethod, PERSON, PullRequest, Repo};

fn collect(changes: impl IntoIterator<Item: Into<Change>>) -> Vec<Change> {
    changes.into_iter().map(Into::into).collect()
}

impl Repo {
    /// Commits and pushes. A new branch starts from the default branch.
    pub fn commit(
        &self,
        branch: &str,
        message: &str,
        changes: impl IntoIterator<Item: Into<Change>>,
    ) -> String {
        let changes = collect(changes);
        self.with(|repository| repository.commit_on(branch, message, &changes))
            .to_string()
    }

    pub fn delete_files(&self, branch: &str, paths: &[&str]) -> String {
        self.commit(
            branch,
            "Delete files",
            paths.iter().map(|path| Change::delete(path)),
        )
    }

    /// Changes the branch's last commit, keeping its message and author, and force-pushes.
    pub fn amend(&self, branch: &str, changes: impl IntoIterator<Item: Into<Change>>) -> String {
        let changes = collect(changes);
        self.with(|repository| {
            let objects = &repository.objects;
            let old = repository.revision(branch);
            let tree = objects.apply(Some(old), &changes);
            let last = objects.describe(old);
            let parents: Vec<_> = last.parents.iter().map(|sha| oid(sha)).collect();
            let author = objects.commit(old).author().to_owned();
            let new = objects.rewrite_commit(&author, &last.message, tree, &parents);
            repository.move_branch(branch, Some(new), PERSON);
            new.to_string()
        })
    }

    /// Makes it seem that the branch's last commit had this message all along.
    pub fn backdate_message(&self, branch: &str, message: &str) -> String {
        self.with(|repository| {
            let old = repository.objects.commit(repository.revision(branch));
            let new = old.amend(None, None, None, None, Some(message), None);
            let new = new.expect("a commit");
            drop(old);
            repository.move_branch(branch, Some(new), PERSON);
            new.to_string()
        })
    }

    /// Points a branch, new or not, at a revision.
    pub fn force_push(&self, branch: &str, revision: &str) {
        self.with(|it| it.move_branch(branch, Some(it.revision(revision)), PERSON));
    }

    pub fn delete_branch(&self, branch: &str) {
        self.with(|repository| repository.move_branch(branch, None, PERSON));
    }

    /// Undoes a commit, or a merge as its first parent sees it, with a new commit on the branch.
    pub fn revert(&self, branch: &str, revision: &str) -> String {
        self.with(|repository| {
            let objects = &repository.objects;
            let tip = repository.revision(branch);
            let undone = objects.describe(repository.revision(revision));
            let mainline = u32::from(undone.parents.len() > 1);
            let tree = (objects.git)
                .revert_commit(
                    &objects.commit(oid(&undone.sha)),
                    &objects.commit(tip),
                    mainline,
                    None,
                )
                .and_then(|mut index| index.write_tree_to(&objects.git))
                .expect("a revert without conflicts");
            let subject = undone.message.lines().next().unwrap_or_default();
            let message = format!(
                "Revert \"{subject}\"\n\nThis reverts commit {}.\n",
                undone.sha
            );
            let new = objects.write_commit(
                &signature(PERSON),
                &message,
                tree,
                &[tip],
                Signing::Unsigned,
            );
            repository.move_branch(branch, Some(new), PERSON);
            new.to_string()
        })
    }

    /// Opens a pull request from a branch, and gives its number.
    pub fn open_pull(&self, head: &str, base: &str, title: &str) -> u64 {
        self.with(|repository| {
            let tip = repository.revision(head);
            assert_eq!(repository.obstacle(head, tip, base), None);
            let head = head.into();
            let base = base.into();
            let title = title.into();
            let pull = PullRequest {
                head,
                base,
                title,
                author: PERSON.into(),
                ..Default::default()
            };
            repository.open_pull(pull, tip)
        })
    }

    /// Opens a pull request to the default branch from `head`, written `owner:branch`, in a fork.
    /// Its commit is reachable only through `refs/pull/N/head`.
    pub fn open_fork_pull(
        &self,
        head: &str,
        title: &str,
        changes: impl IntoIterator<Item: Into<Change>>,
    ) -> u64 {
        let (owner, branch) = head.split_once(':').expect("owner:branch");
        let changes = collect(changes);
        self.with(|repository| {
            let base = repository.default_branch.clone();
            let tip = repository.person_commit(Some(repository.revision(&base)), title, &changes);
            let head = branch.into();
            let title = title.into();
            let author = owner.to_owned();
            let fork = Some(author.clone());
            let pull = PullRequest {
                head,
                base,
                title,
                author,
                fork,
                ..Default::default()
            };
            repository.open_pull(pull, tip)
        })
    }

    /// The "Update branch" button: merges the base into the head. `None` on a conflict.
    pub fn update_branch(&self, number: u64) -> Option<String> {
        self.with(|repository| {
            let PullRequest {
                head,
                base,
                head_sha,
                fork,
                ..
            } = repository.pull(number).clone();
            let objects = &repository.objects;
            let parents = [oid(&head_sha), repository.revision(&base)];
            let tree = objects.merge(parents[0], parents[1])?;
            let message = format!("Merge branch '{base}' into {head}");
            let new = objects.write_commit(
                &signature(PERSON),
                &message,
                tree,
                &parents,
                Signing::ByGitHub,
            );
            match fork {
                Some(_) => repository.follow_head(number, new, PERSON),
                None => repository.move_branch(&head, Some(new), PERSON),
            }
            Some(new.to_string())
        })
    }

    /// The "Update with rebase" button. `None` on a conflict.
    pub fn rebase_branch(&self, number: u64) -> Option<String> {
        self.with(|repository| {
            let pull = repository.pull(number).clone();
            let new = repository.replay(&pull, repository.revision(&pull.base))?;
            repository.move_branch(&pull.head, Some(new), PERSON);
            Some(new.to_string())
        })
    }

    /// Adds a tag, whose name need not be UTF-8, at the default branch's head.
    pub fn tag(&self, name: &[u8]) {
        self.read(|repository| {
            let head = repository.revision(&repository.default_branch);
            let path = repository.objects.folder.join("packed-refs");
            let mut refs = std::fs::read(&path).unwrap_or_default();
            refs.extend([format!("{head} refs/tags/").as_bytes(), name, b"\n"].concat());
            std::fs::write(path, refs).expect("a writable repository");
        });
    }

    /// Merges with a merge commit, whatever the rules say.
    #[track_caller]
    pub fn merge(&self, number: u64) -> String {
        self.try_merge(number, MergeMethod::Merge)
            .expect("an open pull request without conflicts")
    }

    /// `None` if it is closed or conflicts.
    pub fn try_merge(&self, number: u64, method: MergeMethod) -> Option<String> {
        self.with(|repository| repository.merge_pull(number, method, PERSON))
            .map(|id| id.to_string())
    }

    pub fn close(&self, number: u64) {
        self.with(|repository| repository.close_pull(number, PERSON));
    }

    /// Gives GitHub's reason when it cannot be reopened.
    pub fn reopen(&self, number: u64) -> Result<(), String> {
        self.with(|repository| repository.reopen_pull(number, PERSON))
    }

    pub fn retarget(&self, number: u64, base: &str) {
        self.with(|repository| repository.retarget(number, base, PERSON));
    }

    pub fn edit_body(&self, number: u64, body: &str) {
        self.with(|repository| {
            let from = std::mem::replace(&mut repository.pull_mut(number).body, body.into());
            repository.announce(
                number,
                "edited",
                PERSON,
                json!({"changes": {"body": {"from": from}}}),
            );
        });
    }

    pub fn label(&self, number: u64, name: &str) {
        self.with(|repository| repository.add_label(number, name, PERSON));
    }

    pub fn unlabel(&self, number: u64, name: &str) {
        self.with(|repository| repository.remove_label(number, name, PERSON));
    }

    pub fn comment(&self, number: u64, body: &str) {
        self.with(|repository| repository.add_comment(number, PERSON, body));
    }

    /// Approves it, and so answers every request for a review.
    pub fn approve(&self, number: u64) {
        self.with(|repository| {
            let pull = repository.pull_mut(number);
            pull.approved = true;
            pull.reviewers = Vec::new();
            pull.teams = Vec::new();
        });
    }

    pub fn enable_auto_merge(&self, number: u64, method: MergeMethod) {
        self.with(|repository| repository.set_auto_merge(number, Some(method), PERSON));
    }

    pub fn disable_auto_merge(&self, number: u64) {
        self.with(|repository| repository.set_auto_merge(number, None, PERSON));
    }

    /// The "Re-run" button of a check run.
    pub fn rerequest(&self, check_run: u64) {
        let settings = self.github.state.lock().settings.clone();
        self.with(|repository| {
            let run = repository.check_runs.iter().find(|run| run.id == check_run);
            let run = repository.check_run_json(run.expect("a known check run"), &settings);
            repository.emit(
                "check_run",
                PERSON,
                json!({"action": "rerequested", "check_run": run}),
            );
        });
    }

    /// Puts a pull request into the merge queue, and gives the commit that is to be checked.
    pub fn enqueue(&self, number: u64) -> String {
        self.with(|repository| {
            let PullRequest {
                base,
                head_sha,
                title,
                ..
            } = repository.pull(number).clone();
            let objects = &repository.objects;
            let parents = [repository.revision(&base), oid(&head_sha)];
            let tree = objects
                .merge(parents[0], parents[1])
                .expect("a merge without conflicts");
            let commit = objects.write_commit(
                &signature(PERSON),
                &title,
                tree,
                &parents,
                Signing::ByGitHub,
            );
            let name = format!(
                "refs/heads/gh-readonly-queue/{base}/pr-{number}-{}",
                parents[0]
            );
            repository.move_ref(&name, Some(commit), PERSON);
            repository.add_to_queue(number, PERSON);
            let sha = commit.to_string();
            let person = json!({"name": PERSON, "email": null});
            let group = json!({
                "head_sha": sha, "head_ref": name,
                "base_sha": parents[0].to_string(), "base_ref": format!("refs/heads/{base}"),
                "head_commit": {
                    "id": sha, "tree_id": tree.to_string(), "message": title,
                    "timestamp": crate::support::now(), "author": person, "committer": person,
                },
            });
            repository.emit(
                "merge_group",
                PERSON,
                json!({"action": "checks_requested", "merge_group": group}),
            );
            sha
        })
    }
}
