//! The GraphQL operations that have no REST equivalent. A mutation takes its argument from the variable
//! `input`, the one query from `id`. A failure is an HTTP 200 with `errors`.

use serde::Deserialize;
use serde_json::{Value, json};

use super::{Api, CONTENTS, PULLS};
use crate::github::auth::Need;
use crate::github::objects::parse_oid;
use crate::github::repository::Repository;
use crate::github::rules::Update;
use crate::github::{MergeMethod, State};
use crate::http::{Reply, Request};

const UPDATE_REFS: &str = "updateRefs";
const ENABLE: &str = "enablePullRequestAutoMerge";
const DISABLE: &str = "disablePullRequestAutoMerge";
const ENQUEUE: &str = "enqueuePullRequest";
const DEQUEUE: &str = "dequeuePullRequest";
pub const MUTATIONS: [&str; 5] = [UPDATE_REFS, ENABLE, DISABLE, ENQUEUE, DEQUEUE];
pub const QUEUE_QUERY: &str = "isInMergeQueue";

/// An error's type and message.
struct Failure(&'static str, String);

fn unprocessable(message: impl ToString) -> Failure {
    Failure("UNPROCESSABLE", message.to_string())
}

pub fn mutation(request: &Request) -> Option<&'static str> {
    let body: Value = serde_json::from_slice(&request.body).ok()?;
    let query: String = body["query"].as_str()?.split_whitespace().collect();
    MUTATIONS.into_iter().find(|name| {
        let input_type = format!("{}{}Input!", name[..1].to_uppercase(), &name[1..]);
        query.starts_with("mutation")
            && query.contains(&format!("($input:{input_type})"))
            && query.contains(&format!("{{{name}(input:$input){{"))
    })
}

/// Whether the request is the query for a pull request's place in the merge queue.
pub fn is_queue_query(request: &Request) -> bool {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let query: String = body["query"]
        .as_str()
        .unwrap_or_default()
        .split_whitespace()
        .collect();
    query == "query($id:ID!){node(id:$id){...onPullRequest{isInMergeQueue}}}"
}

fn answer_queue_query(state: &State, api: &Api) -> Reply {
    let node = api.body["variables"]["id"].as_str().unwrap_or_default();
    let body = match find_pull(state, api, node, ("pull_requests", "read")) {
        Ok((id, number)) => {
            json!({"data": {"node": {QUEUE_QUERY: state.repositories[&id].pull(number).queued}}})
        }
        Err(Failure(kind, message)) => {
            json!({"data": {"node": null}, "errors": [{"type": kind, "message": message}]})
        }
    };
    Reply::json(200, &body)
}

pub fn answer(state: &mut State, api: &Api) -> Reply {
    if is_queue_query(api.request) {
        return answer_queue_query(state, api);
    }
    let Some(name) = mutation(api.request) else {
        let message = format!("The sandbox serves only {MUTATIONS:?}, with the variable $input.");
        return Reply::json(200, &json!({"errors": [{"message": message}]}));
    };
    let input = &api.body["variables"]["input"];
    let outcome = match name {
        UPDATE_REFS => update_refs(state, api, input),
        _ => change_pull(state, api, input, name),
    };
    let body = match outcome {
        Ok(()) => json!({"data": {name: {"clientMutationId": input["clientMutationId"]}}}),
        Err(Failure(kind, message)) => {
            json!({
                "data": {name: null},
                "errors": [{"type": kind, "path": [name], "message": message}],
            })
        }
    };
    Reply::json(200, &body)
}

fn unresolved(node: &str) -> Failure {
    Failure(
        "NOT_FOUND",
        format!("Could not resolve to a node with the global id of '{node}'"),
    )
}

fn permitted(
    state: &State,
    api: &Api,
    id: Option<&str>,
    node: &str,
    need: Need,
) -> Result<u64, Failure> {
    let repository = id.and_then(|id| state.repositories.get(&id.parse().ok()?));
    let repository = repository
        .filter(|it| state.reaches(api.token(), it))
        .ok_or_else(|| unresolved(node))?;
    if !api.token().may(need) {
        return Err(Failure(
            "FORBIDDEN",
            "Resource not accessible by integration".into(),
        ));
    }
    if repository.archived && need.1 == "write" {
        return Err(Failure(
            "FORBIDDEN",
            "Repository was archived so is read-only".into(),
        ));
    }
    Ok(repository.id)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct RefUpdate {
    name: String,
    before_oid: Option<String>,
    after_oid: String,
    #[serde(default)]
    force: bool,
}

impl RefUpdate {
    fn check(self, repository: &mut Repository, api: &Api) -> Result<Update, Failure> {
        let id = |sha: &str| {
            let id = parse_oid(sha)
                .ok_or_else(|| unprocessable(format!("{sha} is not a GitObjectID")))?;
            Ok(Some(id).filter(|id| !id.is_zero()))
        };
        let old = self
            .before_oid
            .map_or(Ok(repository.objects.reference(&self.name)), |sha| id(&sha))?;
        let update = Update {
            name: self.name,
            old,
            new: id(&self.after_oid)?,
        };
        let checked = repository.check_update(&update, api.token());
        checked.map_err(|it| unprocessable(format!("{}\n{}", it.status, it.detail).trim_end()))?;
        if !self.force
            && old
                .zip(update.new)
                .is_some_and(|(old, new)| !repository.objects.contains(new, old))
        {
            return Err(unprocessable("Update is not a fast forward"));
        }
        Ok(update)
    }
}

/// All of the updates happen, or none.
fn update_refs(state: &mut State, api: &Api, input: &Value) -> Result<(), Failure> {
    let node = input["repositoryId"].as_str().unwrap_or_default();
    let id = permitted(state, api, node.strip_prefix("R_"), node, CONTENTS)?;
    let wanted = Vec::<RefUpdate>::deserialize(&input["refUpdates"]).map_err(unprocessable)?;
    state.change(id, |repository| {
        let updates: Result<Vec<_>, _> = wanted
            .into_iter()
            .map(|it| it.check(repository, api))
            .collect();
        for update in updates? {
            repository.move_ref(&update.name, update.new, api.actor());
        }
        Ok(())
    })
}

/// The repository's id and the number of the pull request that has this node id.
fn find_pull(state: &State, api: &Api, node: &str, need: Need) -> Result<(u64, u64), Failure> {
    let (id, number) = node
        .strip_prefix("PR_")
        .and_then(|rest| rest.split_once('_'))
        .unzip();
    let id = permitted(state, api, id, node, need)?;
    let mut pulls = state.repositories[&id].pulls.iter();
    let pull = pulls.find(|pull| number == Some(&pull.number.to_string()));
    Ok((id, pull.ok_or_else(|| unresolved(node))?.number))
}

fn change_pull(state: &mut State, api: &Api, input: &Value, name: &str) -> Result<(), Failure> {
    let key = if name == DEQUEUE {
        "id"
    } else {
        "pullRequestId"
    };
    let (id, number) = find_pull(state, api, input[key].as_str().unwrap_or_default(), PULLS)?;
    state.change(id, |repository| {
        let pull = repository.pull(number);
        match name {
            ENABLE => {
                if let Some(message) = repository.settings.auto_merge_errors.pop() {
                    return Err(unprocessable(message));
                }
                let method = judge(repository, number, input)?;
                repository.set_auto_merge(number, Some(method), api.actor());
            }
            DISABLE => repository.set_auto_merge(number, None, api.actor()),
            ENQUEUE
                if pull.queued
                    || !repository.may_merge(pull)
                    || input["expectedHeadOid"] != *pull.head_sha =>
            {
                return Err(unprocessable(
                    "Pull request cannot be added to the merge queue",
                ));
            }
            ENQUEUE => repository.add_to_queue(number, api.actor()),
            _ if !pull.queued => {
                return Err(unprocessable("Pull request is not in the merge queue"));
            }
            _ => repository.remove_from_queue(number, api.actor()),
        }
        Ok(())
    })
}

/// Auto-merge can be switched on only while a rule still stands in the way.
fn judge(repository: &Repository, number: u64, input: &Value) -> Result<MergeMethod, Failure> {
    let pull = repository.pull(number);
    let word = input["mergeMethod"].as_str().unwrap_or("MERGE");
    let method = MergeMethod::ALL
        .into_iter()
        .find(|method| method.name().to_uppercase() == word);
    let method =
        method.ok_or_else(|| unprocessable(format!("{word} is not a PullRequestMergeMethod")))?;
    let why = match repository.merge_state(pull) {
        _ if !repository.settings.allow_auto_merge => {
            "Auto merge is not allowed for this repository"
        }
        _ if !pull.open => "Pull request is closed",
        _ if input["expectedHeadOid"]
            .as_str()
            .is_some_and(|sha| sha != pull.head_sha) =>
        {
            "expected head oid does not match the current head oid"
        }
        "draft" => "Pull request is a draft",
        _ if pull.queued => "Pull request is already in the merge queue",
        "clean" => "Pull request is in clean status",
        "unstable" => "Pull request is in unstable status",
        _ if repository.rules_for(&pull.base).next().is_none() => {
            "Protected branch rules not configured for this branch"
        }
        _ => return Ok(method),
    };
    Err(unprocessable(format!("Pull request {why}")))
}
