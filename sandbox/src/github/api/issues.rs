//! A pull request's labels, assignees, comments and events, which GitHub files under its issue.

use serde_json::{Value, json};

use super::pulls::{add_missing, is_collaborator};
use super::{Api, at_most, created, error, invalid, not_found, ok, required, strings};
use crate::github::Comment;
use crate::github::repository::Repository;
use crate::http::{Answer, Reply};

pub fn get(repository: &mut Repository, api: &Api) -> Answer {
    ok(repository.issue_json(repository.pull(api.pull(repository)?)))
}

pub fn add_labels(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let names = strings(&api.body, "labels")?;
    if names.is_empty()
        || names
            .iter()
            .any(|name| !(1..=50).contains(&name.chars().count()))
    {
        return Err(invalid("labels"));
    }
    if let Some(existing) = &mut repository.settings.labels {
        if !names.iter().all(|name| existing.contains(name)) {
            api.token().require(("issues", "write"))?;
        }
        add_missing(existing, names.clone());
    }
    for name in names {
        repository.add_label(number, &name, api.actor());
    }
    ok(repository.labels_json(repository.pull(number)))
}

pub fn remove_label(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let name = api.parameter("name");
    if !repository.pull(number).has_label(name) {
        return Err(error(404, "Label does not exist"));
    }
    repository.remove_label(number, name, api.actor());
    ok(repository.labels_json(repository.pull(number)))
}

/// Those who cannot be assigned are silently left out.
pub fn assign(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let mut logins = strings(&api.body, "assignees")?;
    logins.retain(|login| is_collaborator(repository, login));
    add_missing(&mut repository.pull_mut(number).assignees, logins);
    created(repository.issue_json(repository.pull(number)))
}

fn comment_json(repository: &Repository, number: u64, comment: &Comment) -> Value {
    let Comment {
        id,
        author,
        body,
        created_at,
    } = comment;
    let url = repository.url();
    json!({
        "id": id, "node_id": format!("IC_{id}"), "body": body, "user": repository.user(author),
        "url": format!("{url}/issues/comments/{id}"), "issue_url": format!("{url}/issues/{number}"),
        "html_url": format!("{}/pull/{number}#issuecomment-{id}", repository.html_url()),
        "created_at": created_at, "updated_at": created_at, "author_association": "MEMBER",
    })
}

fn comment_body<'a>(api: &'a Api) -> Result<&'a str, Reply> {
    let body = required(&api.body, "body")?;
    at_most(65_536, "body", body)?;
    if body.trim().is_empty() {
        Err(invalid("body"))
    } else {
        Ok(body)
    }
}

pub fn comments(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    api.page(None, &repository.pull(number).comments, |it| {
        comment_json(repository, number, it)
    })
}

pub fn comment(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let comment = repository.add_comment(number, api.actor(), comment_body(api)?);
    created(comment_json(repository, number, &comment))
}

pub fn edit_comment(repository: &mut Repository, api: &Api) -> Answer {
    let id = api.number("comment_id")?;
    let body = comment_body(api)?;
    let found = repository.pulls.iter_mut().find_map(|pull| {
        let comment = pull.comments.iter_mut().find(|comment| comment.id == id)?;
        comment.body = body.into();
        Some((pull.number, comment.clone()))
    });
    let (number, comment) = found.ok_or_else(not_found)?;
    ok(comment_json(repository, number, &comment))
}

pub fn events(repository: &mut Repository, api: &Api) -> Answer {
    api.page(
        None,
        &repository.pull(api.pull(repository)?).events,
        Value::clone,
    )
}
