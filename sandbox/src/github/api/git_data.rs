//! Git objects made through the API, and a branch's rules.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use git2::build::TreeUpdateBuilder;
use git2::{FileMode, Oid, Signature};
use serde_json::{Value, json};

use super::{Api, bad_request, created, error, not_found, ok, optional, required, strings};
use crate::github::objects::{Signing, parse_oid, signature};
use crate::github::repository::Repository;
use crate::github::shapes::with;
use crate::http::{Answer, Reply};
use crate::support::iso;

pub fn rules(repository: &mut Repository, api: &Api) -> Answer {
    let all: Vec<_> = repository
        .rules_for(api.parameter("branch"))
        .flat_map(|it| it.json())
        .collect();
    let source = json!({
        "ruleset_source_type": "Repository",
        "ruleset_source": repository.name,
        "ruleset_id": 1,
    });
    api.page(None, &all, |rule| with(rule.clone(), source.clone()))
}

fn link(repository: &Repository, kind: &str, id: Oid) -> Value {
    json!({"sha": id.to_string(), "url": format!("{}/git/{kind}/{id}", repository.url())})
}

fn refused(why: git2::Error) -> Reply {
    error(422, &format!("GitRPC::BadObjectState: {}", why.message()))
}

pub fn create_blob(repository: &mut Repository, api: &Api) -> Answer {
    let content = required(&api.body, "content")?;
    let bytes = match optional(&api.body, "encoding")? {
        None | Some("utf-8") => Some(content.into()),
        Some("base64") => BASE64_STANDARD.decode(content.replace('\n', "")).ok(),
        Some(_) => None,
    };
    let bytes = bytes.ok_or_else(|| bad_request("The content must be in utf-8 or base64."))?;
    created(link(
        repository,
        "blobs",
        repository.objects.git.blob(&bytes).map_err(refused)?,
    ))
}

/// Without `base_tree`, the tree holds only the entries given.
pub fn create_tree(repository: &mut Repository, api: &Api) -> Answer {
    let git = &repository.objects.git;
    let base = match optional(&api.body, "base_tree")? {
        Some(sha) => parse_oid(sha)
            .and_then(|id| git.find_object(id, None).ok()?.peel_to_tree().ok())
            .ok_or_else(|| error(422, "base_tree is not a valid tree oid"))?,
        None => repository.objects.tree(None),
    };
    let entries = api.body["tree"]
        .as_array()
        .filter(|entries| !entries.is_empty());
    let mut update = TreeUpdateBuilder::new();
    for entry in entries.ok_or_else(|| error(422, "Invalid tree info"))? {
        let path = required(entry, "path")?;
        let mode = match required(entry, "mode")? {
            "100644" => FileMode::Blob,
            "100755" => FileMode::BlobExecutable,
            "120000" => FileMode::Link,
            "040000" => FileMode::Tree,
            _ => return Err(error(422, "Must supply a valid tree.mode")),
        };
        match (entry.get("sha"), optional(entry, "content")?) {
            (Some(Value::Null), None) => {
                base.get_path(path.as_ref()).map_err(refused)?;
                update.remove(path)
            }
            (Some(sha), None) => {
                let id = sha.as_str().and_then(parse_oid);
                update.upsert(
                    path,
                    id.ok_or_else(|| error(422, "tree.sha is not valid"))?,
                    mode,
                )
            }
            (None, Some(text)) => {
                update.upsert(path, git.blob(text.as_bytes()).map_err(refused)?, mode)
            }
            _ => return Err(error(422, "Must supply either tree.sha or tree.content.")),
        };
    }
    let tree = update
        .create_updated(git, &base)
        .and_then(|id| git.find_tree(id))
        .map_err(refused)?;
    let listing = Value::from_iter(tree.iter().map(|entry| {
        json!({
            "path": String::from_utf8_lossy(entry.name_bytes()), "sha": entry.id().to_string(),
            "mode": format!("{:06o}", entry.filemode()), "type": entry.kind().map(|kind| kind.str()),
        })
    }));
    created(with(
        link(repository, "trees", tree.id()),
        json!({"tree": listing, "truncated": false}),
    ))
}

/// GitHub signs the commit only if the caller names no author, committer or signature.
pub fn create_commit(repository: &mut Repository, api: &Api) -> Answer {
    let objects = &repository.objects;
    let body = &api.body;
    let tree = parse_oid(required(body, "tree")?).filter(|id| objects.git.find_tree(*id).is_ok());
    let tree = tree.ok_or_else(|| error(422, "Tree SHA does not exist"))?;
    let parent = |sha: &String| parse_oid(sha).filter(|id| objects.git.find_commit(*id).is_ok());
    let parents: Option<Vec<_>> = strings(body, "parents")?.iter().map(parent).collect();
    let parents =
        parents.ok_or_else(|| error(422, "Parent SHA does not exist or is not a commit object"))?;
    let author = match body.get("author") {
        Some(author) => Signature::now(required(author, "name")?, required(author, "email")?)
            .map_err(refused)?,
        None => signature(api.actor()),
    };
    let custom = ["author", "committer", "signature"]
        .iter()
        .any(|name| body.get(name).is_some());
    let signing = if api.settings.signs_commits && !custom {
        Signing::ByGitHub
    } else {
        Signing::Unsigned
    };
    let id = objects.write_commit(&author, required(body, "message")?, tree, &parents, signing);
    created(commit_json(repository, id))
}

pub fn commit(repository: &mut Repository, api: &Api) -> Answer {
    let sha = api.parameter("commit_sha");
    let id = parse_oid(sha).and_then(|_| repository.objects.resolve(sha));
    ok(commit_json(repository, id.ok_or_else(not_found)?))
}

pub fn reference(repository: &mut Repository, api: &Api) -> Answer {
    let name = format!("refs/{}", api.parameter("ref"));
    let id = repository.objects.reference(&name).ok_or_else(not_found)?;
    let object = with(link(repository, "commits", id), json!({"type": "commit"}));
    let url = format!("{}/git/{name}", repository.url());
    ok(json!({"ref": name, "node_id": "REF_sandbox", "url": url, "object": object}))
}

fn commit_json(repository: &Repository, id: Oid) -> Value {
    let commit = repository.objects.commit(id);
    let described = repository.objects.describe(id);
    let date = jiff::Timestamp::from_second(commit.time().seconds())
        .map(iso)
        .unwrap_or_default();
    let person =
        |who: Signature| json!({"name": who.name().ok(), "email": who.email().ok(), "date": date});
    let linked = |id| {
        let page = format!("{}/commit/{id}", repository.html_url());
        with(link(repository, "commits", id), json!({"html_url": page}))
    };
    let verified = described.verified;
    let more = json!({
        "node_id": format!("C_{id}"), "message": described.message,
        "author": person(commit.author()), "committer": person(commit.committer()),
        "tree": link(repository, "trees", commit.tree_id()),
        "parents": Value::from_iter(commit.parent_ids().map(linked)),
        "verification": {
            "verified": verified, "reason": if verified { "valid" } else { "unsigned" },
            "signature": verified.then_some("signed by the sandbox"), "payload": null,
            "verified_at": verified.then_some(&date),
        },
    });
    with(linked(id), more)
}
