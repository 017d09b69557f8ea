//! A test's handle on a repository: what is in it, and what its administrator can do.

use std::collections::BTreeMap;

use git2::{DiffFormat, ObjectType, TreeWalkMode, TreeWalkResult};
use globset::GlobBuilder;
use serde_json::{Value, json};

use super::repository::Repository;
use super::shapes::with;
use super::{CheckRun, Commit, GitHub, PERSON, PullRequest, RepoSettings, Rules};

/// Follows its repository through renames. A `revision` is a branch, a ref or a commit's id.
#[derive(Clone)]
pub struct Repo {
    pub(super) id: u64,
    pub(super) github: GitHub,
}

impl Repo {
    pub(super) fn with<T>(&self, action: impl FnOnce(&mut Repository) -> T) -> T {
        self.github.state.lock().change(self.id, action)
    }

    pub(super) fn read<T>(&self, get: impl FnOnce(&Repository) -> T) -> T {
        get(self
            .github
            .state
            .lock()
            .repositories
            .get(&self.id)
            .expect("the repository was deleted"))
    }

    pub fn id(&self) -> u64 {
        self.id
    }

    /// `owner/name`.
    pub fn name(&self) -> String {
        self.read(|repository| repository.name.clone())
    }

    pub fn clone_url(&self) -> String {
        self.read(|repository| repository.html_url() + ".git")
    }

    /// The bare repository on disk, for reading or cloning without a token.
    pub fn folder(&self) -> std::path::PathBuf {
        self.read(|repository| repository.objects.folder.clone())
    }

    pub fn branches(&self) -> Vec<String> {
        let all = self.read(|repository| repository.objects.references("refs/heads/"));
        all.into_iter()
            .map(|(name, _)| name.replacen("refs/heads/", "", 1))
            .collect()
    }

    /// The commit's id, if there is such a revision.
    pub fn head(&self, revision: &str) -> Option<String> {
        self.read(|repository| repository.objects.resolve(revision))
            .map(|id| id.to_string())
    }

    /// The history, newest first.
    pub fn log(&self, revision: &str) -> Vec<Commit> {
        self.read(|repository| {
            let commits = repository
                .objects
                .commits(repository.revision(revision), []);
            commits
                .into_iter()
                .map(|id| repository.objects.describe(id))
                .collect()
        })
    }

    /// A file's text, if the revision and the file exist.
    pub fn file(&self, revision: &str, path: &str) -> Option<String> {
        self.read(|repository| {
            let object = repository
                .objects
                .git
                .revparse_single(&format!("{revision}:{path}"))
                .ok()?;
            Some(String::from_utf8_lossy(object.as_blob()?.content()).into())
        })
    }

    /// A file's mode, such as `0o100755`.
    pub fn mode(&self, revision: &str, path: &str) -> Option<i32> {
        self.read(|repository| {
            let tree = repository.objects.tree(Some(repository.revision(revision)));
            tree.get_path(path.as_ref())
                .ok()
                .map(|entry| entry.filemode())
        })
    }

    /// Every file's text, by path.
    pub fn files(&self, revision: &str) -> BTreeMap<String, String> {
        self.read(|repository| {
            let objects = &repository.objects;
            let mut files = BTreeMap::new();
            let tree = objects.tree(Some(repository.revision(revision)));
            let walked = tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
                if entry.kind() == Some(ObjectType::Blob) {
                    let blob = objects.git.find_blob(entry.id()).expect("a file's content");
                    let path = format!("{folder}{}", String::from_utf8_lossy(entry.name_bytes()));
                    files.insert(path, String::from_utf8_lossy(blob.content()).into());
                }
                TreeWalkResult::Ok
            });
            walked.expect("a readable tree");
            files
        })
    }

    /// Open and closed ones, oldest first.
    pub fn pulls(&self) -> Vec<PullRequest> {
        self.read(|repository| repository.pulls.clone())
    }

    pub fn open_pulls(&self) -> Vec<PullRequest> {
        self.read(|repository| {
            repository
                .pulls
                .iter()
                .filter(|pull| pull.open)
                .cloned()
                .collect()
        })
    }

    pub fn pull(&self, number: u64) -> PullRequest {
        self.read(|repository| repository.pull(number).clone())
    }

    /// An open pull request's `mergeable_state`, such as `clean`, `dirty`, `behind` or `blocked`.
    pub fn merge_state(&self, number: u64) -> &'static str {
        self.read(|repository| repository.merge_state(repository.pull(number)))
    }

    /// A pull request's changes, as a patch.
    pub fn diff(&self, number: u64) -> String {
        self.read(|repository| repository.patch(repository.pull(number)))
    }

    pub fn changed_files(&self, number: u64) -> Vec<String> {
        self.read(|repository| {
            let diff = repository.pull_diff(repository.pull(number));
            let paths = diff.deltas().filter_map(|delta| delta.new_file().path());
            paths.map(|path| path.display().to_string()).collect()
        })
    }

    /// The check runs on a commit, oldest first, superseded ones too.
    pub fn check_runs(&self, revision: &str) -> Vec<CheckRun> {
        self.read(|repository| {
            let sha = repository.revision(revision).to_string();
            repository
                .check_runs
                .iter()
                .filter(|run| run.head_sha == sha)
                .cloned()
                .collect()
        })
    }

    pub fn configure(&self, change: impl FnOnce(&mut RepoSettings)) {
        self.with(|repository| change(&mut repository.settings));
    }

    /// Sets the rules for the branches that match a glob. `Rules::default()` lifts them.
    pub fn protect(&self, branches: &str, rules: Rules) {
        let glob = GlobBuilder::new(branches)
            .literal_separator(true)
            .build()
            .expect("a glob");
        self.with(|repository| {
            repository.rules.retain(|(other, _)| *other.glob() != glob);
            repository.rules.push((glob.compile_matcher(), rules));
        });
    }

    pub fn set_default_branch(&self, branch: &str) {
        self.administer("edited", |repository| {
            let name = format!("refs/heads/{branch}");
            repository.revision(&name);
            repository
                .objects
                .git
                .reference_symbolic("HEAD", &name, true, "")
                .expect("a new HEAD");
            let from = std::mem::replace(&mut repository.default_branch, branch.into());
            json!({"changes": {"default_branch": {"from": from}}})
        });
    }

    /// Takes `owner/name`. A new owner makes it a transfer, which only that owner's installation hears of.
    pub fn rename(&self, name: &str) {
        self.github
            .state
            .lock()
            .names
            .insert(name.to_lowercase(), self.id);
        let (owner, short) = self.read(|it| (it.owner().to_owned(), it.short_name().to_owned()));
        let stays = name.starts_with(&format!("{owner}/"));
        self.administer(
            if stays { "renamed" } else { "transferred" },
            |repository| {
                repository.name = name.into();
                if stays {
                    json!({"changes": {"repository": {"name": {"from": short}}}})
                } else {
                    json!({"changes": {"owner": {"from": {"user": repository.user(&owner)}}}})
                }
            },
        );
    }

    pub fn set_archived(&self, archived: bool) {
        self.administer(
            if archived { "archived" } else { "unarchived" },
            |repository| {
                repository.archived = archived;
                json!({})
            },
        );
    }

    /// Adds it to its owner's installation, or takes it out.
    pub fn set_installed(&self, installed: bool) {
        self.github.state.lock().select(self.id, installed);
    }

    pub fn delete(&self) {
        self.administer("deleted", |_| json!({}));
        self.github.state.lock().repositories.remove(&self.id);
    }

    fn administer(&self, action: &str, change: impl FnOnce(&mut Repository) -> Value) {
        self.with(|repository| {
            let payload = with(change(repository), json!({"action": action}));
            repository.emit("repository", PERSON, payload);
        });
    }
}

impl Repository {
    pub fn patch(&self, pull: &PullRequest) -> String {
        let mut patch = String::new();
        let printed = self.pull_diff(pull).print(DiffFormat::Patch, |_, _, line| {
            patch.extend(Some(line.origin()).filter(|origin| "+- ".contains(*origin)));
            patch.push_str(&String::from_utf8_lossy(line.content()));
            true
        });
        printed.expect("a readable diff");
        patch
    }
}
