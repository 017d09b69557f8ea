//! The three GraphQL mutations that have no REST equivalent. Each takes its argument from the
//! variable `input`, and a failure is an HTTP 200 with `errors`.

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
pub const MUTATIONS: [&str; 3] = [UPDATE_REFS, ENABLE, DISABLE];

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

pub fn answer(state: &mut State, api: &Api) -> Reply {
    let Some(name) = mutation(api.request) else {
        let message = format!("The sandbox serves only {MUTATIONS:?}, with the variable $input.");
        return Reply::json(200, &json!({"errors": [{"message": message}]}));
    };
    let input = &api.body["variables"]["input"];
    let outcome = if name == UPDATE_REFS {
        update_refs(state, api, input)
    } else {
        auto_merge(state, api, input, name)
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

fn writable(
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
    if repository.archived {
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
    fn check(self, repository: &Repository, api: &Api) -> Result<Update, Failure> {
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
    let id = writable(state, api, node.strip_prefix("R_"), node, CONTENTS)?;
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

fn auto_merge(state: &mut State, api: &Api, input: &Value, name: &str) -> Result<(), Failure> {
    let node = input["pullRequestId"].as_str().unwrap_or_default();
    let (id, number) = node
        .strip_prefix("PR_")
        .and_then(|rest| rest.split_once('_'))
        .unzip();
    let id = writable(state, api, id, node, PULLS)?;
    state.change(id, |repository| {
        let pull = repository
            .pulls
            .iter()
            .find(|pull| number == Some(&pull.number.to_string()));
        let number = pull.ok_or_else(|| unresolved(node))?.number;
        let method = if name == ENABLE {
            Some(judge(repository, number, input)?)
        } else {
            None
        };
        repository.set_auto_merge(number, method, api.actor());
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
            "Head sha didn't match expected head"
        }
        "draft" => "Pull request is a draft",
        "clean" => "Pull request is in clean status",
        "unstable" => "Pull request is in unstable status",
        _ if repository.rules_for(&pull.base).next().is_none() => {
            "Protected branch rules not configured for this branch"
        }
        _ => return Ok(method),
    };
    Err(unprocessable(format!("Pull request {why}")))
}
