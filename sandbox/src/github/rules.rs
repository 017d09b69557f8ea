//! Branch protection, and every other reason to refuse a ref update.

use git2::Oid;
use serde_json::{Value, json};

use super::auth::Token;
use super::repository::Repository;

/// Rules bind tokens. What a test does by hand bypasses them, as an administrator can.
#[derive(Clone, Debug, Default)]
pub struct Rules {
    /// Classic branch protection, which `rules/branches` does not list, in place of a ruleset.
    pub classic: bool,
    pub required_signatures: bool,
    /// Names of check runs that must pass before a merge.
    pub required_checks: Vec<String>,
    /// Whether a branch must be up to date with its base before a merge.
    pub strict: bool,
    /// Whether a merge needs an approval. A push dismisses it.
    pub required_approval: bool,
    /// Whether merges go through a merge queue.
    pub merge_queue: bool,
    pub block_pushes: bool,
    pub block_force_pushes: bool,
    pub block_deletion: bool,
}

impl Rules {
    pub(super) fn json(&self) -> Vec<Value> {
        let checks = self
            .required_checks
            .iter()
            .map(|name| json!({"context": name}));
        let status_checks = json!({
            "strict_required_status_checks_policy": self.strict,
            "required_status_checks": Value::from_iter(checks),
        });
        let reviews = json!({
            "required_approving_review_count": 1, "dismiss_stale_reviews_on_push": true,
            "require_code_owner_review": false, "require_last_push_approval": false,
            "required_review_thread_resolution": false,
        });
        let has_checks = self.strict || !self.required_checks.is_empty();
        let all = [
            (
                self.required_signatures,
                json!({"type": "required_signatures"}),
            ),
            (
                has_checks,
                json!({"type": "required_status_checks", "parameters": status_checks}),
            ),
            (
                self.required_approval,
                json!({"type": "pull_request", "parameters": reviews}),
            ),
            (self.merge_queue, json!({"type": "merge_queue"})),
            (self.block_pushes, json!({"type": "update"})),
            (self.block_force_pushes, json!({"type": "non_fast_forward"})),
            (self.block_deletion, json!({"type": "deletion"})),
        ];
        all.into_iter()
            .filter(|(on, _)| *on && !self.classic)
            .map(|(_, rule)| rule)
            .collect()
    }
}

pub struct Update {
    pub name: String,
    pub old: Option<Oid>,
    pub new: Option<Oid>,
}

pub struct Rejection {
    /// The ref's status line.
    pub status: String,
    /// What the remote prints besides.
    pub detail: String,
}

impl Rejection {
    pub fn new(status: impl Into<String>) -> Self {
        Self {
            status: status.into(),
            detail: String::new(),
        }
    }
}

impl Repository {
    pub fn rules_for(&self, branch: &str) -> impl Iterator<Item = &Rules> {
        self.rules
            .iter()
            .filter(move |(glob, _)| glob.is_match(branch))
            .map(|(_, rules)| rules)
    }

    pub fn check_update(&mut self, update: &Update, token: &Token) -> Result<(), Rejection> {
        let Update { name, old, new } = update;
        if !name.starts_with("refs/") || !git2::Reference::is_valid_name(name) {
            return Err(Rejection::new("funny refname"));
        }
        if name.starts_with("refs/pull/") {
            return Err(Rejection::new("deny updating a hidden ref"));
        }
        if new.is_some_and(|new| self.objects.git.find_commit(new).is_err()) {
            return Err(Rejection::new("missing necessary objects"));
        }
        let cannot_lock = |why| Err(Rejection::new(format!("cannot lock ref '{name}': {why}")));
        match (self.objects.reference(name), old) {
            (actual, old) if actual == *old => {}
            (Some(actual), Some(old)) => {
                return cannot_lock(format!("is at {actual} but expected {old}"));
            }
            (Some(_), None) => return cannot_lock("reference already exists".into()),
            (None, _) => return cannot_lock("unable to resolve reference".into()),
        }
        let branches = self.objects.references("refs/heads/");
        let inside = |a: &str, b: &str| a.strip_prefix(b).is_some_and(|rest| rest.starts_with('/'));
        if let Some((other, _)) = branches
            .iter()
            .find(|(it, _)| inside(it, name) || inside(name, it))
        {
            return cannot_lock(format!("'{other}' exists; cannot create '{name}'"));
        }
        let Some(branch) = name.strip_prefix("refs/heads/") else {
            return Ok(());
        };
        if new.is_none() && branch == self.default_branch {
            return Err(Rejection::new(format!(
                "refusing to delete the current branch: {name}"
            )));
        }
        if let Some(left) = self.settings.workflow_check_timeouts.checked_sub(1) {
            self.settings.workflow_check_timeouts = left;
            return Err(Rejection::new(
                "Unable to determine if workflow can be created or updated due to timeout; \
                 `workflows` scope may be required.",
            ));
        }
        if self
            .pulls
            .iter()
            .any(|pull| pull.queued && pull.head == branch)
        {
            return Err(Rejection {
                status: "protected branch hook declined".into(),
                detail: format!(
                    "error: GH006: Protected branch update failed for {name}.\n\n- A pull request \
                     for this branch has been added to a merge queue. Branches that are queued \
                     for merging cannot be updated.\n"
                ),
            });
        }
        let tips: Vec<_> = branches.iter().map(|(_, tip)| *tip).collect();
        if !token.may(("workflows", "write"))
            && new.is_some_and(|new| self.has_new_workflows(new, &tips))
        {
            return Err(Rejection::new(
                "refusing to allow a GitHub App to create or update workflow \
                 `.github/workflows` without `workflows` permission",
            ));
        }
        self.rules_for(branch)
            .try_for_each(|rules| self.check_rules(rules, update, &tips))
    }

    fn has_new_workflows(&self, commit: Oid, tips: &[Oid]) -> bool {
        let workflows = |commit| {
            let entry = self
                .objects
                .tree(Some(commit))
                .get_path(".github/workflows".as_ref());
            entry.ok().map(|entry| entry.id())
        };
        workflows(commit).is_some_and(|new| tips.iter().all(|tip| workflows(*tip) != Some(new)))
    }

    fn check_rules(&self, rules: &Rules, update: &Update, tips: &[Oid]) -> Result<(), Rejection> {
        let Update { name, old, new } = update;
        let needs_pull = rules.required_approval || !rules.required_checks.is_empty();
        let forced = |new| old.is_some_and(|old| !self.objects.contains(new, old));
        let why = match *new {
            None if rules.block_deletion => "Cannot delete this branch",
            Some(_) if rules.block_pushes => "Cannot update this protected ref.",
            Some(_) if needs_pull => "Changes must be made through a pull request.",
            Some(new) if rules.block_force_pushes && forced(new) => {
                "Cannot force-push to this branch"
            }
            Some(new) if rules.required_signatures && !self.all_signed(new, tips) => {
                "Commits must have verified signatures."
            }
            _ => return Ok(()),
        };
        let (code, status) = if rules.classic {
            (
                "GH006: Protected branch update failed",
                "protected branch hook declined",
            )
        } else {
            (
                "GH013: Repository rule violations found",
                "push declined due to repository rule violations",
            )
        };
        Err(Rejection {
            status: status.into(),
            detail: format!("error: {code} for {name}.\n\n- {why}\n"),
        })
    }

    pub fn all_signed(&self, tip: Oid, known: &[Oid]) -> bool {
        let commits = self.objects.commits(tip, known.iter().copied());
        commits
            .into_iter()
            .all(|commit| self.objects.describe(commit).verified)
    }
}
