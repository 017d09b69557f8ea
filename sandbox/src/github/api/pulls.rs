//! Pull requests.

use serde_json::json;

use super::{
    Api, at_most, bad_request, created, custom, error, invalid, ok, optional, required, strings,
};
use crate::github::repository::Repository;
use crate::github::shapes::Mergeability;
use crate::github::{MergeMethod, PullRequest};
use crate::http::{Answer, Reply};

pub fn list(repository: &mut Repository, api: &Api) -> Answer {
    let query = |name| api.request.query(name);
    let state = query("state").unwrap_or("open".into());
    let base = query("base");
    let head = query("head");
    // Without its `owner:`, the filter is silently ignored.
    let head = head.as_ref().and_then(|head| head.split_once(':'));
    let wanted = |pull: &&PullRequest| {
        let from = pull.fork.as_deref().unwrap_or(repository.owner());
        (state == "all" || pull.open == (state == "open"))
            && base.as_ref().is_none_or(|base| *base == pull.base)
            && head.is_none_or(|(owner, branch)| {
                from.eq_ignore_ascii_case(owner) && branch == pull.head
            })
    };
    let mut pulls: Vec<_> = repository.pulls.iter().filter(wanted).collect();
    let by_update = query("sort").is_some_and(|sort| sort == "updated");
    if by_update {
        pulls.sort_by_key(|pull| &pull.updated_at);
    }
    if query("direction").map_or(!by_update, |direction| direction == "desc") {
        pulls.reverse();
    }
    api.page(None, &pulls, |pull| repository.listed_pull_json(pull))
}

pub fn get(repository: &mut Repository, api: &Api) -> Answer {
    let pull = repository.pull(api.pull(repository)?);
    let mergeability = if repository.settings.knows_mergeability {
        Mergeability::Computed
    } else {
        Mergeability::Unknown
    };
    ok(repository.pull_json(pull, mergeability))
}

/// The title and the body, where they are given.
fn texts<'a>(api: &'a Api) -> Result<(Option<&'a str>, Option<&'a str>), Reply> {
    let title = optional(&api.body, "title")?;
    let body = optional(&api.body, "body")?;
    if title.is_some_and(|title| title.trim().is_empty()) {
        return Err(invalid("title"));
    }
    at_most(256, "title", title.unwrap_or_default())?;
    at_most(65_536, "body", body.unwrap_or_default())?;
    Ok((title, body))
}

pub fn create(repository: &mut Repository, api: &Api) -> Answer {
    let (title, body) = texts(api)?;
    let head = required(&api.body, "head")?;
    let base = required(&api.body, "base")?;
    let head = match head.split_once(':') {
        Some((owner, branch)) if owner.eq_ignore_ascii_case(repository.owner()) => branch,
        _ => head,
    };
    let tip = repository
        .objects
        .branch(head)
        .ok_or_else(|| invalid("head"))?;
    repository
        .objects
        .branch(base)
        .ok_or_else(|| invalid("base"))?;
    if let Some(obstacle) = repository.obstacle(head, tip, base) {
        return Err(custom(&obstacle));
    }
    let draft = api.body["draft"] == true;
    if draft && !repository.settings.allow_drafts {
        return Err(error(
            422,
            "Draft pull requests are not supported in this repository.",
        ));
    }
    let pull = PullRequest {
        title: title.ok_or_else(|| invalid("title"))?.into(),
        body: body.unwrap_or_default().into(),
        author: api.actor().into(),
        head: head.into(),
        base: base.into(),
        draft,
        ..PullRequest::default()
    };
    let number = repository.open_pull(pull, tip);
    created(repository.pull_json(repository.pull(number), Mergeability::Unknown))
}

pub fn update(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let (title, body) = texts(api)?;
    let base = optional(&api.body, "base")?.filter(|base| *base != repository.pull(number).base);
    if base.is_some_and(|base| {
        repository.objects.branch(base).is_none() || !repository.pull(number).open
    }) {
        return Err(invalid("base"));
    }
    match optional(&api.body, "state")? {
        Some("closed") => repository.close_pull(number, api.actor()),
        Some("open") => repository
            .reopen_pull(number, api.actor())
            .map_err(|why| custom(&why))?,
        Some(_) => return Err(invalid("state")),
        None => {}
    }
    if let Some(base) = base {
        repository.retarget(number, base, api.actor());
    }
    let pull = repository.pull_mut(number);
    let mut changes = serde_json::Map::new();
    for (name, field, text) in [
        ("title", &mut pull.title, title),
        ("body", &mut pull.body, body),
    ] {
        if let Some(text) = text.filter(|text| text != field) {
            changes.insert(
                name.into(),
                json!({"from": std::mem::replace(field, text.into())}),
            );
        }
    }
    if !changes.is_empty() {
        repository.announce(number, "edited", api.actor(), json!({"changes": changes}));
    }
    get(repository, api)
}

pub fn merge(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let name = optional(&api.body, "merge_method")?.unwrap_or("merge");
    let method = MergeMethod::ALL
        .into_iter()
        .find(|method| method.name() == name);
    let method = method.ok_or_else(|| bad_request(&format!("{name} is not a merge method.")))?;
    let pull = repository.pull(number);
    if optional(&api.body, "sha")?.is_some_and(|sha| sha != pull.head_sha) {
        return Err(error(
            409,
            "Head branch was modified. Review and try the merge again.",
        ));
    }
    if repository.has_merge_queue(&pull.base) {
        return Err(error(405, "Changes must be made through the merge queue"));
    }
    let merged = repository
        .may_merge(pull)
        .then(|| repository.merge_pull(number, method, api.actor()));
    let commit = merged
        .flatten()
        .ok_or_else(|| error(405, "Pull Request is not mergeable"))?;
    ok(json!({
        "sha": commit.to_string(),
        "merged": true,
        "message": "Pull Request successfully merged",
    }))
}

pub fn is_collaborator(repository: &Repository, name: &String) -> bool {
    !name.contains('/')
        && repository
            .settings
            .collaborators
            .as_ref()
            .is_none_or(|all| all.contains(name))
}

pub fn add_missing(list: &mut Vec<String>, names: Vec<String>) {
    for name in names {
        if !list.contains(&name) {
            list.push(name);
        }
    }
}

pub fn request_reviews(repository: &mut Repository, api: &Api) -> Answer {
    let number = api.pull(repository)?;
    let people = strings(&api.body, "reviewers")?;
    let teams = strings(&api.body, "team_reviewers")?;
    if people.contains(&repository.pull(number).author) {
        return Err(error(
            422,
            "Review cannot be requested from pull request author.",
        ));
    }
    if !people
        .iter()
        .chain(&teams)
        .all(|name| is_collaborator(repository, name))
    {
        return Err(error(
            422,
            "Reviews may only be requested from collaborators.",
        ));
    }
    if let Some(team) = teams
        .first()
        .filter(|_| !api.token().may(("members", "read")))
    {
        return Err(custom(&format!(
            "Could not resolve to a node with the global id of 'T_{team}'."
        )));
    }
    for login in &people {
        let who = json!({
            "requested_reviewer": repository.user(login),
            "review_requester": repository.user(api.actor()),
        });
        repository.record(number, "review_requested", api.actor(), who);
    }
    let pull = repository.pull_mut(number);
    add_missing(&mut pull.reviewers, people);
    add_missing(&mut pull.teams, teams);
    created(repository.listed_pull_json(repository.pull(number)))
}
