//! Webhooks: their signature, and the little that is read from them. A payload only says where to look.

use aws_lc_rs::hmac;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;

use super::Installed;
use crate::base::names::{BranchName, CommitId, InstallationId, PullNumber, RepoId, RepoName};
use crate::proposal::Record;

/// GitHub sends nothing larger.
pub const MAX_BYTES: usize = 25 << 20;

/// What a delivery asks us to look at.
#[derive(Debug, PartialEq, Eq)]
pub enum Event {
    /// Installations or their repositories have changed.
    Installations,
    Repository(Installed, RepoEvent),
}

/// What happened in one repository.
#[derive(Debug, PartialEq, Eq)]
pub enum RepoEvent {
    Push,
    /// A `repository_dispatch` of type `arnsync`.
    Dispatch,
    /// Something happened to a pull request.
    Pull {
        number: PullNumber,
        /// Its branch, unless that is in a fork, if the event can change what we do with our own.
        branch: Option<BranchName>,
        /// Its body has our hidden comment.
        recorded: bool,
        /// It has a head or base that has not been checked.
        unchecked: bool,
    },
    /// "Re-run" was pressed.  It goes by commit, since GitHub names no pull request for a fork's.
    Rerun {
        commit: CommitId,
    },
    MergeGroup {
        branch: BranchName,
        base: BranchName,
    },
}

/// Whether one of the secrets signed the body.
pub fn verify(secrets: &[SecretString], signature: &str, body: &[u8]) -> bool {
    let Some(Ok(tag)) = signature.strip_prefix("sha256=").map(hex::decode) else {
        return false;
    };
    secrets.iter().any(|secret| {
        hmac::verify(
            &hmac::Key::new(hmac::HMAC_SHA256, secret.expose_secret().as_bytes()),
            body,
            &tag,
        )
        .is_ok()
    })
}

#[derive(Deserialize)]
pub(super) struct RepositoryJson {
    id: RepoId,
    full_name: RepoName,
    owner: Numbered,
    #[serde(default)]
    archived: bool,
    default_branch: Option<String>,
}

impl RepositoryJson {
    pub fn installed(self, installation: InstallationId) -> Installed {
        Installed {
            id: self.id,
            name: self.full_name,
            owner_id: self.owner.id,
            installation,
            archived: self.archived,
        }
    }
}

#[derive(Deserialize)]
struct Numbered {
    id: i64,
}

#[derive(Deserialize)]
struct Payload {
    #[serde(default)]
    action: String,
    #[serde(rename = "ref", default)]
    reference: String,
    repository: RepositoryJson,
    installation: Option<Numbered>,
    sender: Option<Sender>,
    pull_request: Option<PullJson>,
    label: Option<Label>,
    changes: Option<Changes>,
    #[serde(alias = "check_run")]
    check_suite: Option<Check>,
    merge_group: Option<MergeGroup>,
}

#[derive(Deserialize)]
struct Sender {
    login: String,
}

#[derive(Deserialize)]
struct Label {
    name: String,
}

#[derive(Deserialize)]
struct Changes {
    base: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct PullJson {
    number: PullNumber,
    body: Option<String>,
    merged: Option<bool>,
    head: Head,
}

#[derive(Deserialize)]
struct Head {
    #[serde(rename = "ref")]
    branch: String,
    repo: Option<Numbered>,
}

#[derive(Deserialize)]
struct Check {
    head_sha: CommitId,
}

#[derive(Deserialize)]
struct MergeGroup {
    head_ref: String,
    base_ref: String,
}

/// Reads a delivery. Returns `None` for an event that calls for nothing, such as the echo of our own push.
pub fn parse(
    name: &str,
    body: &[u8],
    is_own_account: impl Fn(&str) -> bool,
) -> serde_json::Result<Option<Event>> {
    let payload: Payload = match name {
        "push"
        | "pull_request"
        | "check_run"
        | "check_suite"
        | "merge_group"
        | "repository_dispatch"
        | "repository" => serde_json::from_slice(body)?,
        _ => {
            serde_json::from_slice::<serde::de::IgnoredAny>(body)?;
            let known = matches!(
                name,
                "installation" | "installation_repositories" | "installation_target"
            );
            return Ok(known.then_some(Event::Installations));
        }
    };
    if name == "repository" && payload.action != "edited" {
        return Ok(Some(Event::Installations));
    }
    let origin = match &payload.sender {
        Some(sender) if is_own_account(&sender.login) => Origin::OwnWrite,
        _ => Origin::Other,
    };
    let repo_event = payload.repo_event(name, origin);
    let installed = payload.installation.map(|installation| {
        payload
            .repository
            .installed(InstallationId(installation.id))
    });
    Ok(installed
        .zip(repo_event)
        .map(|(installed, repo_event)| Event::Repository(installed, repo_event)))
}

/// Who caused an event.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    OwnWrite,
    Other,
}

impl Payload {
    fn repo_event(&self, event: &str, origin: Origin) -> Option<RepoEvent> {
        let own = origin == Origin::OwnWrite;
        let branch = |reference: &str| {
            reference
                .strip_prefix("refs/heads/")?
                .parse::<BranchName>()
                .ok()
        };
        match (event, self.action.as_str()) {
            ("push", _) => {
                let on_default = Some(branch(&self.reference)?.as_str())
                    == self.repository.default_branch.as_deref();
                (on_default || !own).then_some(RepoEvent::Push)
            }
            // Its default branch may be another now.
            ("repository", _) => Some(RepoEvent::Push),
            ("repository_dispatch", "arnsync") => Some(RepoEvent::Dispatch),
            ("pull_request", action) => {
                let pull = self
                    .pull_request
                    .as_ref()
                    .filter(|pull| !own || pull.merged == Some(true))?;
                let retargeted = action == "edited"
                    && self
                        .changes
                        .as_ref()
                        .is_some_and(|changes| changes.base.is_some());
                let steers = retargeted
                    || matches!(
                        action,
                        "closed"
                            | "reopened"
                            | "ready_for_review"
                            | "converted_to_draft"
                            | "auto_merge_enabled"
                            | "enqueued"
                    )
                    || self
                        .label
                        .as_ref()
                        .is_some_and(|label| label.name.to_lowercase().starts_with("arnsync:"));
                let at_home = pull
                    .head
                    .repo
                    .as_ref()
                    .is_some_and(|repo| repo.id == self.repository.id.0);
                let unchecked =
                    retargeted || matches!(action, "opened" | "reopened" | "synchronize");
                (steers || unchecked).then(|| RepoEvent::Pull {
                    number: pull.number,
                    branch: pull.head.branch.parse().ok().filter(|_| steers && at_home),
                    recorded: pull.body.as_deref().and_then(Record::find).is_some(),
                    unchecked,
                })
            }
            ("check_run" | "check_suite", "rerequested") => {
                self.check_suite.as_ref().map(|check| RepoEvent::Rerun {
                    commit: check.head_sha.clone(),
                })
            }
            ("merge_group", "checks_requested") => {
                let group = self.merge_group.as_ref()?;
                Some(RepoEvent::MergeGroup {
                    branch: branch(&group.head_ref)?,
                    base: branch(&group.base_ref)?,
                })
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn githubs_own_signature_example_passes() {
        let secrets = ["another".into(), "It's a Secret to Everybody".into()];
        let signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
        assert!(verify(&secrets, signature, b"Hello, World!"));
        assert!(
            !verify(&secrets, signature, b"Hello, World?")
                && !verify(&secrets, "sha256=", b"Hello, World!")
        );
    }
}
