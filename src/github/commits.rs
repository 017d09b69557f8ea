//! A branch's rules, and commits that are made through the API so that GitHub signs them.

use http::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use super::repository::escape;
use super::{Refusal, Repository};
use crate::base::failure::{NeedsPerson, Raced, Retry, TryAgain};
use crate::base::names::{BranchName, CommitId};

/// A tree is built in steps, each of which GitHub can finish within its ten seconds.
const FILES_A_STEP: usize = 200;
const NO_COMMIT: &str = "0000000000000000000000000000000000000000";

/// What a branch's rulesets require.
#[derive(Default)]
pub struct Rules {
    pub signatures: bool,
    pub current_branches: bool,
}

/// Whether GitHub signed a commit.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Signing {
    NotAsked,
    Signed,
    Failed,
}

/// What a path is to hold.
pub struct FileEdit<'a> {
    pub path: &'a str,
    /// `None` deletes it.
    pub text: Option<&'a str>,
    pub executable: bool,
}

#[derive(Deserialize)]
struct Made {
    sha: CommitId,
    #[serde(default)]
    verification: Value,
}

impl Repository<'_> {
    /// Reads a branch's rulesets. Classic protection is left out, since only administrators can read it.
    pub fn rules(&self, branch: &BranchName) -> anyhow::Result<Rules> {
        let pages: Vec<Vec<Value>> = match self.pages(&format!(
            "/rules/branches/{}?per_page=100",
            escape(branch.as_str())
        )) {
            // Older servers and some plans have no rulesets.
            Err(error)
                if Refusal::of(&error, 404).is_some() || Retry::of(&error) == Retry::OnRequest =>
            {
                return Ok(Rules::default());
            }
            pages => pages?,
        };
        let rules = || pages.iter().flatten();
        Ok(Rules {
            signatures: rules().any(|rule| rule["type"] == "required_signatures"),
            current_branches: rules()
                .any(|rule| rule["parameters"]["strict_required_status_checks_policy"] == true),
        })
    }

    /// Makes the edits in `base_tree`, and returns the new tree's id.
    pub fn create_tree(&self, base_tree: String, edits: &[FileEdit]) -> anyhow::Result<String> {
        edits
            .chunks(FILES_A_STEP)
            .try_fold(base_tree, |base_tree, edits| {
                let entries = edits.iter().map(|edit| {
                    let mut entry = json!({
                        "path": edit.path,
                        "type": "blob",
                        "mode": if edit.executable { "100755" } else { "100644" },
                    });
                    match edit.text {
                        Some(text) => entry["content"] = text.into(),
                        None => entry["sha"] = Value::Null,
                    }
                    entry
                });
                let body = json!({"base_tree": base_tree, "tree": entries.collect::<Vec<_>>()});
                Ok(self
                    .write::<Made>(Method::POST, "/git/trees", Some(&body))?
                    .sha
                    .to_string())
            })
    }

    /// Makes a commit for GitHub to sign. It names no author, since GitHub would then not sign it.
    pub fn create_commit(
        &self,
        parent: &CommitId,
        tree: &str,
        message: &str,
    ) -> anyhow::Result<(CommitId, Signing)> {
        let made: Made = self.write(
            Method::POST,
            "/git/commits",
            Some(&json!({"message": message, "tree": tree, "parents": [parent]})),
        )?;
        let signing = if made.verification["verified"] == true {
            Signing::Signed
        } else {
            Signing::Failed
        };
        Ok((made.sha, signing))
    }

    /// Moves a branch, but only from `old`. This takes GraphQL, since REST has no compare-and-swap.
    pub fn move_branch(
        &self,
        branch: &BranchName,
        old: Option<&CommitId>,
        new: &CommitId,
    ) -> anyhow::Result<()> {
        let repository: Value = self.get("")?;
        let update = json!({
            "name": branch.reference(),
            "beforeOid": old.map_or(NO_COMMIT, CommitId::as_str),
            "afterOid": new,
            "force": true,
        });
        let input = json!({"repositoryId": repository["node_id"], "refUpdates": [update]});
        self.mutate("updateRefs", &input)
            .map_err(|error| match Refusal::of(&error, 200) {
                Some(Refusal { message, .. })
                    if message.contains("due to timeout")
                        || message.contains("added to a merge queue") =>
                {
                    TryAgain(format!("the update of `{branch}` was rejected: {message}")).into()
                }
                Some(Refusal { message, .. })
                    if ["rule", "protect", "workflow", "not accessible"]
                        .iter()
                        .any(|word| message.to_lowercase().contains(word)) =>
                {
                    NeedsPerson::new(
                        format!("the update of `{branch}` was rejected: {message}"),
                        "exempt the branch from that rule, let the App bypass it, or set \
                         `pullRequest.branch`",
                    )
                    .into()
                }
                // How GitHub words a lost race is not documented, so any other refusal counts as one.
                Some(Refusal { message, .. }) => {
                    Raced(format!("{} ({message})", branch.reference())).into()
                }
                None => error,
            })
    }
}
