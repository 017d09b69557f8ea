//! Puts one commit on a branch: pushed, or made through the API so that GitHub signs it.

use anyhow::Context;

use super::context::RepoContext;
use super::desired::DesiredBranch;
use crate::base::names::CommitId;
use crate::config::SignCommits;
use crate::git::{Author, Cache};
use crate::github::{FileEdit, Signing};
use crate::proposal::{Content, Trailers};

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
    let trailers = Trailers {
        change: changes.digest.clone(),
        content: Some(Content {
            parent: base.clone(),
            tree: tree.to_string(),
        }),
    };
    let message = trailers.append_to(message);
    let must_sign = match settings.sign_commits {
        SignCommits::Auto => github.rules(base_name)?.signatures,
        chosen => chosen == SignCommits::True,
    };
    if !must_sign {
        let author = Author::of_login(&github.login()?);
        let commit = cache.commit(base, *tree, &message, &author)?;
        github.wait_for_push()?;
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
    github.wait_for_push()?;
    github.move_branch(&settings.branch, old_head, &commit)?;
    Ok((commit, signing))
}
