//! Pull requests, with their labels and people.

use http::Method;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::repository::escape;
use super::{Refusal, Repository};
use crate::base::failure::{NeedsPerson, Raced};
use crate::base::names::{BranchName, CommitId, PullNumber, RepoId};

use crate::base::text;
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
    ///
    /// Each gets a request of their own, so that a team that the token cannot see costs no user theirs.
    pub fn request_reviews(&self, pull: &Pull, reviewers: &[String]) -> anyhow::Result<()> {
        let users = reviewers.iter().filter(|name| !name.contains('/'));
        let users: Vec<&str> = users.map(String::as_str).collect();
        let teams = reviewers
            .iter()
            .filter_map(|name| Some(name.split_once('/')?.1));
        let teams: Vec<&str> = teams.collect();
        let asked_users = self.request_reviews_from(pull, "reviewers", &users);
        if asked_users
            .as_ref()
            .is_err_and(|error| Refusal::of(error, 422).is_none())
        {
            return asked_users;
        }
        self.request_reviews_from(pull, "team_reviewers", &teams)
            .and(asked_users)
    }

    fn request_reviews_from(&self, pull: &Pull, field: &str, names: &[&str]) -> anyhow::Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let path = format!("/pulls/{}/requested_reviewers", pull.number);
        let Err(error) = self.post(&path, &json!({field: names})) else {
            return Ok(());
        };
        let unresolved = Refusal::of(&error, 422)
            .filter(|refusal| refusal.message.contains("Could not resolve to a node"));
        Err(match unresolved {
            // Just after its creation, parts of GitHub may not know the pull request.
            Some(refusal) if refusal.message.contains(&pull.node_id) => {
                Raced(format!("the new pull request #{}", pull.number)).into()
            }
            Some(_) if field == "team_reviewers" => NeedsPerson::new(
                format!("the token cannot see the team {}", text::quoted_list(names)),
                "give the App or token the organisation permission `members: read`, which a \
                 workflow's own GITHUB_TOKEN can never have",
            )
            .into(),
            _ => error,
        })
    }

    pub(super) fn post(&self, path: &str, body: &Value) -> anyhow::Result<()> {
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
