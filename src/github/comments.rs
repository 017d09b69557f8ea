//! Comments on a pull request, each known by a hidden tag.

use http::Method;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::Repository;
use super::repository::escape;
use crate::base::names::PullNumber;

/// What to do if the pull request does not have the comment yet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfAbsent {
    Create,
    StayQuiet,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: Option<String>,
    #[serde(default)]
    user: Value,
    #[serde(default)]
    author_association: String,
}

impl Comment {
    /// Whether a job's token could have written it. Anyone can copy the hidden tag into a comment of their own.
    fn may_be_ours(&self) -> bool {
        let insiders = ["OWNER", "MEMBER", "COLLABORATOR"];
        self.user["type"] == "Bot" || insiders.contains(&self.author_association.as_str())
    }
}

impl Repository<'_> {
    /// Comments, unless an earlier comment has the same `key`. Its author does not matter: if ours were
    /// ever taken for a stranger's, every run would say it again.
    pub fn comment_once(&self, number: PullNumber, key: &str, text: &str) -> anyhow::Result<()> {
        let tag = format!("<!-- arnsync:said:v1 {key} -->");
        if !self.comments_tagged(number, &tag)?.is_empty() {
            return Ok(());
        }
        let path = format!("/issues/{number}/comments");
        self.post(&path, &json!({"body": format!("{tag}\n{text}")}))
    }

    /// Makes the comment with this `key` say `text`. It writes nothing if the comment says that already.
    pub fn keep_comment(
        &self,
        number: PullNumber,
        key: &str,
        text: &str,
        if_absent: IfAbsent,
    ) -> anyhow::Result<()> {
        let tag = format!("<!-- arnsync:kept:v1 {} -->", escape(key));
        let body = format!("{tag}\n{}", text.trim());
        let tagged = self.comments_tagged(number, &tag)?;
        let earlier = tagged.into_iter().find(Comment::may_be_ours);
        let (method, path) = match earlier {
            Some(comment) if comment.body.as_ref() == Some(&body) => return Ok(()),
            Some(comment) => (Method::PATCH, format!("/issues/comments/{}", comment.id)),
            None if if_absent == IfAbsent::StayQuiet => return Ok(()),
            None => (Method::POST, format!("/issues/{number}/comments")),
        };
        self.write::<IgnoredAny>(method, &path, Some(&json!({"body": body})))
            .map(drop)
    }

    fn comments_tagged(&self, number: PullNumber, tag: &str) -> anyhow::Result<Vec<Comment>> {
        let pages: Vec<Vec<Comment>> =
            self.pages(&format!("/issues/{number}/comments?per_page=100"))?;
        let has_tag = |comment: &Comment| {
            comment
                .body
                .as_ref()
                .is_some_and(|body| body.starts_with(tag))
        };
        Ok(pages.into_iter().flatten().filter(has_tag).collect())
    }
}
