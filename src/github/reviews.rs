//! Anyone's pull request and its repository, as far as checking it needs.

use serde::Deserialize;
use serde_json::Value;

use super::Repository;
use crate::base::names::{BranchName, CommitId, PullNumber, RepoId};
use crate::proposal::Record;

/// An open pull request that may need a check.
pub struct Review {
    pub number: PullNumber,
    pub head: CommitId,
    /// `None` if it is in a fork.
    pub branch: Option<BranchName>,
    pub base: BranchName,
    pub private: bool,
    /// Its body has our hidden comment.
    pub recorded: bool,
}

#[derive(Deserialize)]
struct PullJson {
    number: PullNumber,
    state: String,
    body: Option<String>,
    head: Side,
    base: Side,
}

#[derive(Deserialize)]
struct Side {
    #[serde(rename = "ref")]
    branch: String,
    sha: CommitId,
    repo: Option<Home>,
}

#[derive(Deserialize)]
struct Home {
    id: RepoId,
    private: bool,
}

impl PullJson {
    fn open(self) -> Option<Review> {
        let home = self.base.repo.filter(|_| self.state == "open")?;
        let at_home = self.head.repo.is_some_and(|repo| repo.id == home.id);
        Some(Review {
            number: self.number,
            head: self.head.sha,
            branch: self.head.branch.parse().ok().filter(|_| at_home),
            base: self.base.branch.parse().ok()?,
            private: home.private,
            recorded: self.body.as_deref().and_then(Record::find).is_some(),
        })
    }
}

impl Repository<'_> {
    /// Reads a pull request. Returns `None` unless it is open.
    pub fn review(&self, number: PullNumber) -> anyhow::Result<Option<Review>> {
        Ok(self.get::<PullJson>(&format!("/pulls/{number}"))?.open())
    }

    /// Lists the hundred open pull requests that changed last.
    pub fn recent_reviews(&self) -> anyhow::Result<Vec<Review>> {
        let found: Vec<PullJson> =
            self.get("/pulls?state=open&sort=updated&direction=desc&per_page=100")?;
        Ok(found.into_iter().filter_map(PullJson::open).collect())
    }

    pub fn default_branch(&self) -> anyhow::Result<BranchName> {
        Ok(serde_json::from_value(
            self.get::<Value>("")?["default_branch"].take(),
        )?)
    }

    pub fn is_private(&self) -> anyhow::Result<bool> {
        Ok(self.get::<Value>("")?["private"] == true)
    }
}
