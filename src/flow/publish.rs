//! Puts one commit on a branch: pushed, or made through the API so that GitHub signs it.

use anyhow::Context;

use super::context::RepoContext;
use super::desired::DesiredBranch;
use crate::base::names::{BranchHead, BranchName, CommitId};
use crate::config::SignCommits;
use crate::git::{Author, Cache, Edit, Tree};
use crate::github::{FileEdit, Signing};
use crate::proposal::{Content, Digest, Trailers};

/// A commit that is to replace whatever a branch holds.
pub(super) struct NewCommit<'a> {
    pub branch: &'a BranchName,
    pub base: BranchHead<'a>,
    pub edits: &'a [Edit],
    /// The base's tree with the edits made, and the digest of their change set.
    pub tree: Tree,
    pub change: &'a Digest,
    pub message: &'a str,
    pub signing: SignCommits,
}

/// Commits the desired files on top of the base, and moves the branch there if it is still at `old_head`.
pub(super) fn publish(
    repo: &RepoContext,
    cache: &Cache,
    desired: &DesiredBranch,
    message: &str,
    old_head: Option<&CommitId>,
) -> anyhow::Result<(CommitId, Signing)> {
    let (tree, changes) = desired
        .wanted
        .as_ref()
        .context("there is nothing to commit")?;
    let settings = &desired.environment.pull_request;
    let commit = NewCommit {
        branch: &settings.branch,
        base: desired.base,
        edits: &desired.edits,
        tree: *tree,
        change: &changes.digest,
        message,
        signing: settings.sign_commits,
    };
    publish_commit(repo, cache, &commit, old_head)
}

/// Makes a commit, and moves its branch there if that is still at `old_head`.
pub(super) fn publish_commit(
    repo: &RepoContext,
    cache: &Cache,
    new: &NewCommit,
    old_head: Option<&CommitId>,
) -> anyhow::Result<(CommitId, Signing)> {
    let tree = new.tree;
    let BranchHead {
        name: base_name,
        commit: base,
    } = new.base;
    let github = &repo.github;
    let trailers = Trailers {
        change: new.change.clone(),
        content: Some(Content {
            parent: base.clone(),
            tree: tree.to_string(),
        }),
    };
    let message = trailers.append_to(new.message);
    let must_sign = match new.signing {
        SignCommits::Auto => github.rules(base_name)?.signatures,
        chosen => chosen == SignCommits::True,
    };
    if !must_sign {
        let author = Author::of_login(&github.login()?);
        let commit = cache.commit(base, tree, &message, &author)?;
        github.wait_for_push()?;
        cache.push(new.branch, old_head, Some(&commit))?;
        return Ok((commit, Signing::NotAsked));
    }

    let edits = new.edits.iter().map(|edit| FileEdit {
        path: edit.path.as_str(),
        text: edit.text.as_deref(),
        executable: edit.executable,
    });
    let made = github.create_tree(cache.tree(base)?.to_string(), &edits.collect::<Vec<_>>())?;
    anyhow::ensure!(
        made == tree.to_string(),
        "GitHub built the tree {made} from files that make {tree}"
    );
    let (commit, signing) = github.create_commit(base, &made, &message)?;
    github.wait_for_push()?;
    github.move_branch(new.branch, old_head, &commit)?;
    Ok((commit, signing))
}
