//! Puts one commit on a branch: pushed, or made through the API so that GitHub signs it.

use super::RepoContext;
use super::offer::DesiredBranch;
use crate::base::names::CommitId;
use crate::config::SignCommits;
use crate::git::{Author, Cache};
use crate::github::FileEdit;
use crate::proposal;
use anyhow::Context;

pub(super) struct Published {
    pub commit: CommitId,
    /// It was to be signed, and is not.
    pub unverified: bool,
}

/// Moves the branch only from `old`.
pub(super) fn publish(
    site: &RepoContext,
    cache: &Cache,
    offer: &DesiredBranch,
    message: &str,
    old: Option<&CommitId>,
) -> anyhow::Result<Published> {
    let (tree, changes) = offer
        .wanted
        .as_ref()
        .context("there is nothing to commit")?;
    let (settings, (base_name, base), github) =
        (&offer.environment.pull_request, offer.base, &site.github);
    let message = proposal::commit_message(message, &changes.digest);
    let sign = match settings.sign_commits {
        SignCommits::Auto => github.rules(base_name)?.signatures,
        chosen => chosen == SignCommits::True,
    };
    if !sign {
        let name = github.login()?;
        let commit = cache.commit(
            base,
            *tree,
            &message,
            &Author {
                email: format!("{name}@users.noreply.github.com"),
                name,
            },
        )?;
        github.may_write()?;
        cache.push(&settings.branch, old, Some(&commit))?;
        return Ok(Published {
            commit,
            unverified: false,
        });
    }

    let edits = offer.edits.iter().map(|edit| FileEdit {
        path: edit.path.as_str(),
        text: edit.text.as_deref(),
        executable: edit.executable,
    });
    let made = github.create_tree(cache.tree(base)?.to_string(), &edits.collect::<Vec<_>>())?;
    anyhow::ensure!(
        made == tree.to_string(),
        "GitHub built the tree {made} from files that make {tree}"
    );
    let (commit, verified) = github.create_commit(base, &made, &message)?;
    github.move_branch(&settings.branch, old, &commit)?;
    Ok(Published {
        commit,
        unverified: !verified,
    })
}
