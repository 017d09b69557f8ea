//! Auto-merge and the merge queue.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::client::Refusal;
use super::repository::Repository;
use crate::base::failure::Raced;
use crate::base::names::{BranchName, PullNumber};
use crate::config::MergeMethod;
use crate::proposal::{Actor, MergeEvent, MergeEventKind, Pull};

/// Parts of the refusals that last until a person changes a setting, in lower case. Any other may pass.
const LASTING_REFUSALS: [&str; 5] = [
    "not allowed",
    "rules not configured",
    "not accessible by",
    "not authorized",
    "not have permission",
];

/// How a request for auto-merge went.
pub enum AutoMergeResult {
    /// Auto-merge is on, or the pull request is in the merge queue.
    Enabled,
    /// Nothing was left to wait for, so it was merged.
    Merged,
    /// GitHub said no for this reason, which may pass by itself.
    NotYet(String),
    /// GitHub said no for this reason, which will last.
    Refused(String),
}

impl AutoMergeResult {
    /// Sorts a refusal by GitHub's words.
    pub fn of_refusal(message: &str) -> Self {
        let lower = message.to_lowercase();
        if LASTING_REFUSALS.iter().any(|words| lower.contains(words)) {
            Self::Refused(message.to_owned())
        } else {
            Self::NotYet(message.to_owned())
        }
    }
}

#[derive(Deserialize)]
struct EventJson {
    id: i64,
    event: String,
    #[serde(default)]
    actor: Value,
}

impl EventJson {
    fn into_merge_event(self) -> Option<MergeEvent> {
        let kind = match self.event.as_str() {
            "auto_merge_enabled" | "auto_squash_enabled" | "auto_rebase_enabled" => {
                MergeEventKind::Enabled
            }
            "auto_merge_disabled" => MergeEventKind::Disabled,
            "added_to_merge_queue" => MergeEventKind::Queued,
            "removed_from_merge_queue" => MergeEventKind::Dequeued,
            "head_ref_force_pushed" => MergeEventKind::ForcePushed,
            _ => return None,
        };
        let actor = match (self.actor["login"].as_str(), self.actor["type"].as_str()) {
            (Some("github-merge-queue[bot]"), _) => Actor::MergeQueue,
            (_, Some("Bot")) => Actor::Bot,
            _ => Actor::Person,
        };
        Some(MergeEvent {
            id: self.id,
            kind,
            actor,
        })
    }
}

impl Repository<'_> {
    /// Whether a pull request that lacks the newest commit of `base` needs it before it can merge.
    pub fn must_catch_up(&self, pull: &Pull, base: &BranchName) -> anyhow::Result<bool> {
        let is_behind = match self.is_behind(pull.number)? {
            Some(is_behind) => is_behind,
            None => self.rules(base)?.current_branches,
        };
        // A merge queue tests it against the newest base anyway.
        Ok(is_behind && !self.is_queued(pull)?)
    }

    /// Lists what has happened to a pull request's auto-merge and its place in the queue, oldest first.
    pub fn merge_events(&self, number: PullNumber) -> anyhow::Result<Vec<MergeEvent>> {
        let pages: Vec<Vec<EventJson>> =
            self.pages(&format!("/issues/{number}/events?per_page=100"))?;
        let events = pages.into_iter().flatten();
        Ok(events.filter_map(EventJson::into_merge_event).collect())
    }

    /// Switches auto-merge on if the pull request is still at `pull.head`.
    ///
    /// If nothing is left to wait for, it is merged, or queued where the base has a merge queue.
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
        match refusal_in(self.mutate("enablePullRequestAutoMerge", &input))? {
            None => Ok(AutoMergeResult::Enabled),
            Some(message) if message.contains("clean status") => self.merge(pull, method),
            Some(message) => Ok(AutoMergeResult::of_refusal(&message)),
        }
    }

    fn merge(&self, pull: &Pull, method: &str) -> anyhow::Result<AutoMergeResult> {
        let path = format!("/pulls/{}/merge", pull.number);
        let body = json!({"sha": pull.head, "merge_method": method});
        let merged = self.write::<IgnoredAny>(Method::PUT, &path, Some(&body));
        match refusal_in(merged.map(drop))? {
            None => Ok(AutoMergeResult::Merged),
            Some(message) if message.contains("merge queue") => self.enqueue(pull),
            Some(message) => Ok(AutoMergeResult::of_refusal(&message)),
        }
    }

    fn enqueue(&self, pull: &Pull) -> anyhow::Result<AutoMergeResult> {
        let input = json!({"pullRequestId": pull.node_id, "expectedHeadOid": pull.head});
        Ok(
            match refusal_in(self.mutate("enqueuePullRequest", &input))? {
                None => AutoMergeResult::Enabled,
                Some(message) => AutoMergeResult::of_refusal(&message),
            },
        )
    }

    pub fn disable_auto_merge(&self, pull: &Pull) -> anyhow::Result<()> {
        let input = json!({"pullRequestId": pull.node_id});
        self.mutate("disablePullRequestAutoMerge", &input)
            .map_err(|error| as_race(error, pull))
    }

    /// Whether the pull request is in a merge queue, which REST does not show.
    pub fn is_queued(&self, pull: &Pull) -> anyhow::Result<bool> {
        let query = "query($id: ID!) { node(id: $id) { ... on PullRequest { isInMergeQueue } } }";
        match self.query(query, &json!({"id": pull.node_id})) {
            Ok(data) => Ok(data["node"]["isInMergeQueue"] == true),
            // An Enterprise Server from before merge queues does not know the field.
            Err(error)
                if Refusal::of(&error, 200)
                    .is_some_and(|it| it.message.contains("doesn't exist")) =>
            {
                Ok(false)
            }
            Err(error) => Err(error),
        }
    }

    pub fn dequeue(&self, pull: &Pull) -> anyhow::Result<()> {
        self.mutate("dequeuePullRequest", &json!({"id": pull.node_id}))
            .map_err(|error| as_race(error, pull))
    }
}

/// Returns GitHub's words if it understood the request and said no. Any other failure stays an error.
fn refusal_in(result: anyhow::Result<()>) -> anyhow::Result<Option<String>> {
    let Err(error) = result else { return Ok(None) };
    match error.downcast_ref() {
        Some(Refusal {
            status: 200 | 405 | 409 | 422,
            message,
        }) => Ok(Some(message.clone())),
        _ => Err(error),
    }
}

/// A refusal to stop a merge usually means that it has just happened, or that someone else stopped it.
fn as_race(error: anyhow::Error, pull: &Pull) -> anyhow::Error {
    match Refusal::of(&error, 200) {
        Some(_) => error.context(Raced(format!("the pull request #{}", pull.number))),
        None => error,
    }
}
