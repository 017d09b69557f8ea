//! A repository's state, and what follows when one of its refs moves.

use std::path::Path;

use git2::Oid;
use globset::GlobMatcher;
use serde_json::{Value, json};

use super::PERSON;
use super::api::checks::CheckRun;
use super::objects::{Change, Objects, Signing, signature};
use super::pull::PullRequest;
use super::rules::Rules;
use crate::support::now;

pub const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

#[derive(Clone, Debug)]
pub struct RepoSettings {
    pub public: bool,
    pub allow_auto_merge: bool,
    pub allow_drafts: bool,
    pub delete_branch_on_merge: bool,
    /// While false, `mergeable` is null, as it is while GitHub works it out.
    pub knows_mergeability: bool,
    /// How many of the next ref updates fail because GitHub's workflow check times out.
    pub workflow_check_timeouts: u32,
    /// Errors that the next requests for auto-merge get, the last one first.
    pub auto_merge_errors: Vec<&'static str>,
    /// The labels that exist. With a list, making another needs the Issues permission.
    pub labels: Option<Vec<String>>,
    /// The logins and team slugs that can review and be assigned. Without a list, anyone can.
    pub collaborators: Option<Vec<String>>,
}

impl Default for RepoSettings {
    fn default() -> Self {
        Self {
            public: false,
            allow_auto_merge: true,
            allow_drafts: true,
            delete_branch_on_merge: false,
            knows_mergeability: true,
            workflow_check_timeouts: 0,
            auto_merge_errors: Vec::new(),
            labels: None,
            collaborators: None,
        }
    }
}

pub struct Repository {
    pub id: u64,
    /// `owner/name`.
    pub name: String,
    pub web: String,
    pub default_branch: String,
    pub archived: bool,
    /// Whether the owner's installation includes it.
    pub selected: bool,
    pub settings: RepoSettings,
    pub rules: Vec<(GlobMatcher, Rules)>,
    pub objects: Objects,
    /// Number 1 comes first.
    pub pulls: Vec<PullRequest>,
    pub check_runs: Vec<CheckRun>,
    /// Webhook events that are yet to be sent.
    pub outbox: Vec<(&'static str, Value)>,
    serial: u64,
}

impl Repository {
    pub fn create(id: u64, name: &str, web: &str, folder: &Path) -> Self {
        Self {
            id,
            name: name.into(),
            web: web.into(),
            default_branch: "main".into(),
            archived: false,
            selected: true,
            settings: RepoSettings::default(),
            rules: Vec::new(),
            objects: Objects::create(folder),
            pulls: Vec::new(),
            check_runs: Vec::new(),
            outbox: Vec::new(),
            // Past 32 bits, as GitHub's ids are.
            serial: id << 32,
        }
    }

    pub fn owner(&self) -> &str {
        self.name.split_once('/').map_or("", |(owner, _)| owner)
    }

    pub fn short_name(&self) -> &str {
        self.name.split_once('/').map_or("", |(_, name)| name)
    }

    pub fn next_id(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    pub fn emit(&mut self, event: &'static str, actor: &str, mut payload: Value) {
        payload["sender"] = self.user(actor);
        self.outbox.push((event, payload));
    }

    #[track_caller]
    pub fn revision(&self, revision: &str) -> Oid {
        let found = self.objects.resolve(revision);
        found.unwrap_or_else(|| panic!("{} has no {revision}", self.name))
    }

    pub fn person_commit(&self, parent: Option<Oid>, message: &str, changes: &[Change]) -> Oid {
        let tree = self.objects.apply(parent, changes);
        self.objects.write_commit(
            &signature(PERSON),
            message,
            tree,
            parent.as_slice(),
            Signing::Unsigned,
        )
    }

    /// A person's commit. A new branch starts from the default branch.
    pub fn commit_on(&mut self, branch: &str, message: &str, changes: &[Change]) -> Oid {
        let parent = self
            .objects
            .branch(branch)
            .or(self.objects.branch(&self.default_branch));
        let commit = self.person_commit(parent, message, changes);
        self.move_branch(branch, Some(commit), PERSON);
        self.objects.pack_after(changes);
        commit
    }

    pub fn move_branch(&mut self, branch: &str, target: Option<Oid>, actor: &str) {
        self.move_ref(&format!("refs/heads/{branch}"), target, actor);
    }

    /// Moves or deletes a ref, with no regard for rules, and lets its pull requests follow.
    pub fn move_ref(&mut self, name: &str, new: Option<Oid>, actor: &str) {
        let old = self.objects.reference(name);
        if old == new {
            return;
        }
        self.objects.set_reference(name, new);
        let payload = self.push_payload(name, old, new, actor);
        self.emit("push", actor, payload);
        if let Some(branch) = name.strip_prefix("refs/heads/") {
            self.follow_branch(branch, new, actor);
        }
    }

    /// The lists of files stay empty: GitHub cuts them short, so nothing may rely on them.
    fn push_payload(&self, name: &str, old: Option<Oid>, new: Option<Oid>, actor: &str) -> Value {
        let sha = |id: Option<Oid>| id.map_or(NO_COMMIT.into(), |id| id.to_string());
        let head = new.and_then(|id| self.objects.git.find_commit(id).ok()).map(|commit| {
            let described = self.objects.describe(commit.id());
            let person = json!({"name": described.author, "email": "commits@example.com"});
            json!({
                "id": described.sha, "tree_id": commit.tree_id().to_string(), "distinct": true,
                "message": described.message, "timestamp": now(), "author": person,
                "committer": person, "url": format!("{}/commit/{}", self.html_url(), described.sha),
                "added": [], "modified": [], "removed": [],
            })
        });
        json!({
            "ref": name, "before": sha(old), "after": sha(new), "base_ref": null,
            "created": old.is_none(), "deleted": new.is_none(),
            "forced": old.zip(new).is_some_and(|(old, new)| !self.objects.contains(new, old)),
            "compare": format!("{}/compare/{}...{}", self.html_url(), sha(old), sha(new)),
            "commits": head.as_slice(), "head_commit": head, "pusher": {"name": actor},
        })
    }
}
