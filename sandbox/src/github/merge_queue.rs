//! A base's merge queue. A pull request stays in it until a test merges or removes it.

use serde_json::json;

use super::repository::Repository;
use super::{PERSON, Repo};

/// The login under which the queue itself removes a pull request.
const QUEUE_BOT: &str = "github-merge-queue[bot]";

impl Repository {
    pub fn has_merge_queue(&self, base: &str) -> bool {
        self.rules_for(base).any(|rules| rules.merge_queue)
    }

    /// Once a pull request is queued, REST shows neither auto-merge nor the queue.
    pub fn add_to_queue(&mut self, number: u64, actor: &str) {
        let pull = self.pull_mut(number);
        pull.auto_merge = None;
        pull.queued = true;
        self.record(number, "added_to_merge_queue", actor, json!({}));
        self.announce(number, "enqueued", actor, json!({}));
    }

    pub fn remove_from_queue(&mut self, number: u64, actor: &str) {
        if std::mem::take(&mut self.pull_mut(number).queued) {
            self.record(number, "removed_from_merge_queue", actor, json!({}));
            self.announce(number, "dequeued", actor, json!({"reason": "MANUAL"}));
        }
    }
}

impl Repo {
    /// The "Remove from queue" button.
    pub fn dequeue(&self, number: u64) {
        self.with(|repository| repository.remove_from_queue(number, PERSON));
    }

    /// The checks of its merge group fail, so the queue drops the pull request.
    pub fn fail_in_queue(&self, number: u64) {
        self.with(|repository| repository.remove_from_queue(number, QUEUE_BOT));
    }
}
