//! Puts one commit on a branch: pushed, or made through the API so that GitHub signs it.

use anyhow::Context;

use super::context::RepoContext;
use super::desired::DesiredBranch;
use crate::base::names::CommitId;
use crate::config::SignCommits;
use crate::git::{Author, Cache};
use crate::github::{FileEdit, Signing};
use crate::proposal;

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
    let (base_name, base) = desired.base;
    let github = &repo.github;
    let message = proposal::commit_message(message, &changes.digest);
    let must_sign = match settings.sign_commits {
        SignCommits::Auto => github.rules(base_name)?.signatures,
        chosen => chosen == SignCommits::True,
    };
    if !must_sign {
        let name = github.login()?;
        let author = Author {
            email: format!("{name}@users.noreply.github.com"),
            name,
        };
        let commit = cache.commit(base, *tree, &message, &author)?;
        github.may_write()?;
        cache.push(&settings.branch, old_head, Some(&commit))?;
        return Ok((commit, Signing::NotAsked));
    }

    let edits = desired.edits.iter().map(|edit| FileEdit {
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
    github.move_branch(&settings.branch, old_head, &commit)?;
    Ok((commit, signing))
}
