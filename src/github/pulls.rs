//! Pull requests, with their labels, people, comments and auto-merge.

use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::repository::escape;
use super::{Refusal, Repository};
use crate::base::failure::{NeedsPerson, Raced};
use crate::base::names::{BranchName, CommitId, PullNumber, RepoId};
use crate::config::MergeMethod;
use crate::proposal::{EnabledBy, Pull, PullState, Record};

/// How many of a branch's closed pull requests are remembered.
const HISTORY: usize = 20;

#[derive(Deserialize)]
struct PullJson {
    number: PullNumber,
    node_id: String,
    html_url: String,
    state: String,
    body: Option<String>,
    #[serde(default)]
    draft: bool,
    merged_at: Option<String>,
    closed_at: Option<String>,
    auto_merge: Option<Value>,
    #[serde(default)]
    labels: Vec<Named>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: CommitId,
    repo: Option<Identified>,
}

#[derive(Deserialize, PartialEq)]
struct Identified {
    id: RepoId,
}

impl PullJson {
    fn into_pull(self) -> anyhow::Result<Pull> {
        let body = self.body.unwrap_or_default();
        Ok(Pull {
            number: self.number,
            node_id: self.node_id,
            url: self.html_url,
            state: match self.merged_at {
                Some(_) => PullState::Merged,
                None if self.state == "open" => PullState::Open,
                None => PullState::Closed,
            },
            head: self.head.sha,
            base: self.base.branch.parse().map_err(anyhow::Error::msg)?,
            draft: self.draft,
            auto_merge: self.auto_merge.map(|armed| {
                if armed["enabled_by"]["type"] == "Bot" {
                    EnabledBy::Bot
                } else {
                    EnabledBy::Person
                }
            }),
            labels: self.labels.into_iter().map(|label| label.name).collect(),
            record: Record::find(&body),
            body,
        })
    }
}

#[derive(Serialize)]
pub struct NewPull<'a> {
    pub head: &'a BranchName,
    pub base: &'a BranchName,
    pub title: &'a str,
    pub body: &'a str,
    pub draft: bool,
}

/// The parts of a pull request that an update changes.
#[derive(Default, Serialize)]
pub struct PullPatch<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<&'a str>,
    pub body: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<&'a BranchName>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub state: Option<&'static str>,
}

/// How a request for auto-merge went.
pub enum AutoMergeResult {
    Enabled,
    /// Nothing was left to wait for, so it was merged.
    Merged,
    /// It may work once the checks have ended.
    NotYet,
    Refused(String),
}

impl Repository<'_> {
    pub fn open_pulls(&self, branch: &BranchName) -> anyhow::Result<Vec<Pull>> {
        let pages: Vec<Vec<PullJson>> = self.pages(&self.pulls_path(branch, "open", 100))?;
        from_branch(pages.into_iter().flatten().collect(), branch)
    }

    /// Lists the branch's recent closed and merged pull requests, the last closed first.
    pub fn closed_pulls(&self, branch: &BranchName) -> anyhow::Result<Vec<Pull>> {
        let mut found: Vec<PullJson> = self.get(&self.pulls_path(branch, "closed", HISTORY))?;
        found.sort_by(|a, b| (&b.closed_at, b.number).cmp(&(&a.closed_at, a.number)));
        from_branch(found, branch)
    }

    fn pulls_path(&self, branch: &BranchName, state: &str, size: usize) -> String {
        let head = escape(&format!("{}:{branch}", self.name.owner()));
        format!("/pulls?state={state}&head={head}&sort=created&direction=desc&per_page={size}")
    }

    /// Whether the base's protection wants the branch brought up to date; `None` until GitHub has worked it out.
    pub fn is_behind(&self, number: PullNumber) -> anyhow::Result<Option<bool>> {
        let pull: Value = self.get(&format!("/pulls/{number}"))?;
        Ok(pull["mergeable_state"]
            .as_str()
            .filter(|state| *state != "unknown")
            .map(|state| state == "behind"))
    }

    pub fn create_pull(&self, new: &NewPull) -> anyhow::Result<Pull> {
        let error = match self.write::<PullJson>(Method::POST, "/pulls", Some(&json!(new))) {
            Ok(created) => return created.into_pull(),
            Err(error) => error,
        };
        Err(match Refusal::of(&error, 422) {
            Some(refusal) if refusal.message.contains("Draft") => {
                NeedsPerson::new(refusal.to_string(), "remove `pullRequest.draft`").into()
            }
            // It exists already, or the branch or base has moved.
            Some(refusal) => Raced(format!("the pull request ({})", refusal.message)).into(),
            None => error,
        })
    }

    pub fn update_pull(&self, number: PullNumber, patch: &PullPatch) -> anyhow::Result<Pull> {
        self.write::<PullJson>(
            Method::PATCH,
            &format!("/pulls/{number}"),
            Some(&json!(patch)),
        )?
        .into_pull()
    }

    pub fn add_labels(&self, number: PullNumber, labels: &[String]) -> anyhow::Result<()> {
        self.post(
            &format!("/issues/{number}/labels"),
            &json!({"labels": labels}),
        )
    }

    pub fn remove_label(&self, number: PullNumber, label: &str) -> anyhow::Result<()> {
        match self.write::<IgnoredAny>(
            Method::DELETE,
            &format!("/issues/{number}/labels/{}", escape(label)),
            None,
        ) {
            Err(error) if Refusal::of(&error, 404).is_some() => {
                Err(Raced(format!("the label {label}")).into())
            }
            result => result.map(drop),
        }
    }

    pub fn add_assignees(&self, number: PullNumber, assignees: &[String]) -> anyhow::Result<()> {
        self.post(
            &format!("/issues/{number}/assignees"),
            &json!({"assignees": assignees}),
        )
    }

    /// Asks users, and teams written as `organisation/team`, for a review.
    pub fn request_reviews(&self, number: PullNumber, reviewers: &[String]) -> anyhow::Result<()> {
        let users: Vec<&String> = reviewers
            .iter()
            .filter(|name| !name.contains('/'))
            .collect();
        let teams: Vec<&str> = reviewers
            .iter()
            .filter_map(|name| Some(name.split_once('/')?.1))
            .collect();
        match self.post(
            &format!("/pulls/{number}/requested_reviewers"),
            &json!({"reviewers": users, "team_reviewers": teams}),
        ) {
            Err(error)
                if Refusal::of(&error, 422).is_some_and(|refusal| {
                    refusal.message.contains("Could not resolve to a node")
                }) =>
            {
                Err(Raced(format!("the new pull request #{number}")).into())
            }
            result => result,
        }
    }

    /// Comments, unless an earlier comment has the same `key`.
    pub fn comment_once(&self, number: PullNumber, key: &str, text: &str) -> anyhow::Result<()> {
        let tag = format!("<!-- arnsync:said:v1 {key} -->");
        let path = format!("/issues/{number}/comments");
        let pages: Vec<Vec<Value>> = self.pages(&format!("{path}?per_page=100"))?;
        if pages.iter().flatten().any(|comment| {
            comment["body"]
                .as_str()
                .is_some_and(|body| body.starts_with(&tag))
        }) {
            return Ok(());
        }
        self.post(&path, &json!({"body": format!("{tag}\n{text}")}))
    }

    /// Whether the last word on auto-merge was a person's, switching it off.
    pub fn person_disabled_auto_merge(&self, number: PullNumber) -> anyhow::Result<bool> {
        let pages: Vec<Vec<Value>> =
            self.pages(&format!("/issues/{number}/events?per_page=100"))?;
        let last = pages.iter().flatten().rfind(|event| {
            event["event"]
                .as_str()
                .is_some_and(|name| name.starts_with("auto_"))
        });
        Ok(last.is_some_and(|event| {
            event["event"] == "auto_merge_disabled" && event["actor"]["type"] != "Bot"
        }))
    }

    /// Switches auto-merge on if the pull request is still at `pull.head`, or merges if nothing is left to
    /// wait for.
    pub fn enable_auto_merge(
        &self,
        pull: &Pull,
        method: MergeMethod,
    ) -> anyhow::Result<AutoMergeResult> {
        let method = match method {
            MergeMethod::Merge => "merge",
            MergeMethod::Squash => "squash",
            MergeMethod::Rebase => "rebase",
        };
        let input = json!({
            "pullRequestId": pull.node_id,
            "mergeMethod": method.to_uppercase(),
            "expectedHeadOid": pull.head,
        });
        let Err(error) = self.mutate(
            "enablePullRequestAutoMerge",
            "EnablePullRequestAutoMergeInput",
            &input,
        ) else {
            return Ok(AutoMergeResult::Enabled);
        };
        let Some(Refusal { message, .. }) = Refusal::of(&error, 200) else {
            return Err(error);
        };
        if message.contains("unstable status")
            || message.to_lowercase().contains("head branch was modified")
        {
            return Ok(AutoMergeResult::NotYet);
        } else if !message.contains("clean status") {
            return Ok(AutoMergeResult::Refused(message.clone()));
        }
        let merge = json!({"sha": pull.head, "merge_method": method});
        match self.write::<IgnoredAny>(
            Method::PUT,
            &format!("/pulls/{}/merge", pull.number),
            Some(&merge),
        ) {
            Ok(_) => Ok(AutoMergeResult::Merged),
            Err(error) => match error.downcast_ref::<Refusal>() {
                Some(Refusal { status: 409, .. }) => Ok(AutoMergeResult::NotYet),
                Some(Refusal {
                    status: 405 | 422,
                    message,
                }) => Ok(AutoMergeResult::Refused(message.clone())),
                _ => Err(error),
            },
        }
    }

    pub fn disable_auto_merge(&self, pull: &Pull) -> anyhow::Result<()> {
        match self.mutate(
            "disablePullRequestAutoMerge",
            "DisablePullRequestAutoMergeInput",
            &json!({"pullRequestId": pull.node_id}),
        ) {
            Err(error) if Refusal::of(&error, 200).is_some() => {
                Err(error.context(Raced(format!("the pull request #{}", pull.number))))
            }
            result => result,
        }
    }

    fn post(&self, path: &str, body: &Value) -> anyhow::Result<()> {
        self.write::<IgnoredAny>(Method::POST, path, Some(body))
            .map(drop)
    }
}

/// Keeps the pull requests that are really from `branch`.
///
/// GitHub drops a filter that it does not understand, and a fork's branch may have the same name.
fn from_branch(found: Vec<PullJson>, branch: &BranchName) -> anyhow::Result<Vec<Pull>> {
    let ours = found
        .into_iter()
        .filter(|pull| pull.head.branch == branch.as_str() && pull.head.repo == pull.base.repo);
    ours.map(PullJson::into_pull).collect()
}
