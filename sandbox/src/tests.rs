//! The sandbox refuses what GitHub refuses.

use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::*;

struct Story {
    sandbox: Sandbox,
    repo: Repo,
}

impl Story {
    fn start() -> Self {
        let sandbox = Sandbox::start();
        let repo = sandbox
            .github
            .create_repo("acme/gitops", [("a.txt", "one\n")]);
        Self { sandbox, repo }
    }

    /// `route` is a method and a path from the root.
    fn http(&self, token: &str, route: &str, body: Value) -> (u16, Value) {
        let (method, path) = route.split_once(' ').unwrap();
        self.sandbox.runtime.as_ref().unwrap().block_on(async {
            let client = reqwest::Client::builder()
                .no_proxy()
                .tls_certs_only([])
                .user_agent("test");
            let client = client
                .redirect(reqwest::redirect::Policy::none())
                .build()
                .unwrap();
            let request = client.request(
                method.parse().unwrap(),
                self.sandbox.github.web_url() + path,
            );
            let response = request.bearer_auth(token).json(&body).send().await.unwrap();
            (
                response.status().as_u16(),
                response.json().await.unwrap_or_default(),
            )
        })
    }

    /// `route` is a method and a path within the repository.
    fn api(&self, route: &str, body: Value) -> (u16, Value) {
        let route = route.replacen(' ', " /api/v3/repos/acme/gitops", 1);
        self.http(&self.sandbox.github.token(), &route, body)
    }

    fn mutate(&self, name: &str, input: Value) -> Value {
        let input_type = name[..1].to_uppercase() + &name[1..];
        let query = format!(
            "mutation($input: {input_type}Input!) {{ {name}(input: $input) {{ clientMutationId }} }}"
        );
        let body = json!({"query": query, "variables": {"input": input}});
        self.http(&self.sandbox.github.token(), "POST /api/graphql", body)
            .1
    }

    fn mint(&self, pem: &str, life: i64, scope: Value) -> (u16, Value) {
        let github = &self.sandbox.github;
        let now = Timestamp::now().as_second();
        let claims = json!({"iss": github.app_id(), "iat": now - 60, "exp": now + life});
        let key = EncodingKey::from_rsa_pem(pem.as_bytes()).unwrap();
        let jwt = jsonwebtoken::encode(&Header::new(Algorithm::RS256), &claims, &key).unwrap();
        let route = format!(
            "POST /api/v3/app/installations/{}/access_tokens",
            github.install("acme")
        );
        self.http(&jwt, &route, scope)
    }

    /// A shallow clone with one new commit.
    fn clone_and_commit(&self) -> TempDir {
        let folder = TempDir::new().unwrap();
        let credentials = format!("://x-access-token:{}@", self.sandbox.github.token());
        git(
            &folder,
            &format!(
                "clone --depth 1 {} .",
                self.repo.clone_url().replace("://", &credentials)
            ),
        )
        .unwrap();
        std::fs::write(folder.path().join("a.txt"), "two\n").unwrap();
        git(
            &folder,
            "-c user.name=test -c user.email=test@example.com commit -am Two",
        )
        .unwrap();
        folder
    }
}

fn git(folder: &TempDir, arguments: &str) -> Result<(), String> {
    let mut command = std::process::Command::new("git");
    command
        .env_clear()
        .env("PATH", std::env::var_os("PATH").unwrap())
        .env("GIT_TERMINAL_PROMPT", "0");
    let output = command
        .current_dir(folder)
        .args(arguments.split(' '))
        .output()
        .unwrap();
    output
        .status
        .success()
        .then_some(())
        .ok_or_else(|| String::from_utf8_lossy(&output.stderr).into())
}

#[test]
fn tokens_need_the_apps_key_and_keep_to_their_scope() {
    let story = Story::start();
    let github = &story.sandbox.github;
    let key = github.private_key();
    github.create_repo("acme/other", [("b.txt", "")]);
    assert_eq!(
        story.mint(&github.wrong_private_key(), 540, json!({})).0,
        401
    );
    assert_eq!(story.mint(&key, 700, json!({})).0, 401);
    assert_eq!(story.mint(&key, 540, json!({"repository_ids": [1]})).0, 422);
    assert_eq!(
        story
            .mint(&key, 540, json!({"permissions": {"workflows": "write"}}))
            .0,
        422
    );

    github.configure(|settings| settings.token_lag = 1);
    let scope =
        json!({"repository_ids": [story.repo.id()], "permissions": {"pull_requests": "read"}});
    let (_, minted) = story.mint(&key, 540, scope);
    let status = |route| {
        story
            .http(minted["token"].as_str().unwrap(), route, json!({}))
            .0
    };
    let list = "GET /api/v3/repos/acme/gitops/pulls";
    assert_eq!([status(list), status(list)], [401, 200]);
    assert_eq!(status("POST /api/v3/repos/acme/gitops/pulls"), 403);
    assert_eq!(status("GET /api/v3/repos/acme/other"), 404);
    github.suspend("acme");
    assert_eq!(status(list), 403);
    github.expire_tokens();
    assert_eq!(status(list), 401);
}

#[test]
fn git_needs_a_token_and_obeys_rules() {
    let story = Story::start();
    let clone = story.clone_and_commit();
    assert!(git(&clone, &format!("ls-remote {}", story.repo.clone_url())).is_err());
    git(&clone, "push origin HEAD:topic").unwrap();
    assert_eq!(story.repo.file("topic", "a.txt").unwrap(), "two\n");
    assert!(
        git(&clone, "push origin HEAD:topic/sub")
            .unwrap_err()
            .contains("cannot lock ref")
    );

    story.repo.protect(
        "main",
        Rules {
            required_signatures: true,
            ..Rules::default()
        },
    );
    story.repo.delete_branch("topic");
    let refusal = git(&clone, "push origin HEAD:main").unwrap_err();
    assert!(
        refusal.contains("remote: error: GH013") && refusal.contains("rule violations)"),
        "{refusal}"
    );
    assert_eq!(story.repo.log("main").len(), 1);
}

#[test]
fn a_push_loses_a_race() {
    let story = Story::start();
    let clone = story.clone_and_commit();
    let repo = story.repo.clone();
    story.sandbox.on_next(Phase::Before, "git push", move |_| {
        drop(repo.commit("main", "Race", [("b", "")]))
    });
    assert!(
        git(&clone, "push --force origin HEAD:main")
            .unwrap_err()
            .contains("but expected")
    );
    assert_eq!(story.repo.log("main")[0].message, "Race");
}

#[test]
fn pull_requests_are_refused_closed_and_merged() {
    let story = Story::start();
    let repo = &story.repo;
    let open = || {
        story.api(
            "POST /pulls",
            json!({"title": "Two", "head": "topic", "base": "main"}),
        )
    };
    repo.force_push("topic", "main");
    assert_eq!(
        open().1["errors"][0]["message"],
        "No commits between main and topic"
    );
    repo.commit("topic", "Two", [("a.txt", "two\n")]);
    assert_eq!(open().0, 201);
    assert_eq!(
        open().1["errors"][0]["message"],
        "A pull request already exists for acme:topic."
    );
    assert_eq!(
        story.api("GET /pulls?head=acme:other", json!({})).1,
        json!([])
    );
    assert_eq!(
        story.api("GET /pulls?head=other", json!({})).1[0]["number"],
        1
    );

    repo.force_push("topic", "main");
    assert_eq!(repo.pull(1).closed_by.unwrap(), PERSON);
    let head = repo.commit("topic", "Three", [("a.txt", "three\n")]);
    assert_eq!(open().1["number"], 2);
    repo.commit("main", "Conflict", [("a.txt", "four\n")]);
    assert_eq!(
        story.api("GET /pulls/2", json!({})).1["mergeable_state"],
        "dirty"
    );
    assert_eq!(story.api("PUT /pulls/2/merge", json!({"sha": head})).0, 405);
    repo.revert("main", "main");
    let updated = repo.update_branch(2).unwrap();
    assert!(repo.diff(2).ends_with("-one\n+three\n"));
    assert_eq!(story.api("PUT /pulls/2/merge", json!({"sha": head})).0, 409);
    assert_eq!(
        story
            .api(
                "PUT /pulls/2/merge",
                json!({"sha": updated, "merge_method": "rebase"})
            )
            .0,
        200
    );
    assert_eq!(repo.file("main", "a.txt").unwrap(), "three\n");
}

#[test]
fn auto_merge_waits_for_the_required_check() {
    let story = Story::start();
    let head = story.repo.commit("topic", "Two", [("a.txt", "two\n")]);
    story.repo.open_pull("topic", "main", "Two");
    let input = json!({"pullRequestId": story.api("GET /pulls/1", json!({})).1["node_id"]});
    let enable = || story.mutate("enablePullRequestAutoMerge", input.clone());
    assert!(enable().to_string().contains("clean status"));
    story.repo.protect(
        "main",
        Rules {
            required_checks: vec!["ci".into()],
            ..Rules::default()
        },
    );
    assert_eq!(enable()["errors"], Value::Null);

    let note = json!({
        "path": "a.txt",
        "start_line": 1,
        "end_line": 1,
        "annotation_level": "notice",
        "message": "Hi",
    });
    let check = |summary: &str, notes| {
        let output =
            json!({"title": "Done", "summary": summary, "annotations": vec![&note; notes]});
        let run =
            json!({"name": "ci", "head_sha": head, "conclusion": "success", "output": output});
        story.api("POST /check-runs", run).0
    };
    assert_eq!([check("", 51), check(&"é".repeat(40_000), 0)], [422, 422]);
    assert!(story.repo.pull(1).open);
    assert_eq!(check("", 50), 201);
    assert!(story.repo.pull(1).merged);
}

#[test]
fn commits_through_the_api_are_signed_and_refs_compared() {
    let story = Story::start();
    let base = story.repo.head("main").unwrap();
    let entry = json!({"path": "b/c.txt", "mode": "100755", "type": "blob", "content": "new"});
    let (_, tree) = story.api(
        "POST /git/trees",
        json!({"base_tree": base, "tree": [entry]}),
    );
    let mut commit = json!({"message": "New", "tree": tree["sha"], "parents": [base]});
    let (_, signed) = story.api("POST /git/commits", commit.clone());
    assert_eq!(signed["verification"]["verified"], true);
    commit["author"] = json!({"name": "test", "email": "test@example.com"});
    assert_eq!(
        story.api("POST /git/commits", commit).1["verification"]["verified"],
        false
    );

    let update =
        json!({"name": "refs/heads/topic", "beforeOid": "0".repeat(40), "afterOid": signed["sha"]});
    let input =
        json!({"repositoryId": story.api("GET ", json!({})).1["node_id"], "refUpdates": [update]});
    assert_eq!(
        story.mutate("updateRefs", input.clone())["errors"],
        Value::Null
    );
    assert_eq!(
        story.mutate("updateRefs", input)["errors"][0]["type"],
        "UNPROCESSABLE"
    );
    assert_eq!(
        Vec::from_iter(story.repo.files("topic").into_keys()),
        ["a.txt", "b/c.txt"]
    );
}

#[test]
fn an_old_name_redirects_and_webhooks_follow_the_mode() {
    let story = Story::start();
    let webhooks = &story.sandbox.github.webhooks;
    webhooks.set_mode(DeliveryMode::Hold);
    story.repo.rename("acme/platform");
    assert_eq!(story.api("GET /pulls", json!({})).0, 301);
    let (status, moved) = story.api("POST /pulls", json!({}));
    assert_eq!(status, 307);
    assert!(
        moved["url"]
            .as_str()
            .unwrap()
            .ends_with(&format!("/repositories/{}/pulls", story.repo.id()))
    );
    assert_eq!(
        webhooks.take_held()[0].payload()["changes"]["repository"]["name"]["from"],
        "gitops"
    );

    webhooks.deliver_to(&(story.sandbox.github.web_url() + "/nowhere"));
    webhooks.set_mode(DeliveryMode::Duplicate);
    story.repo.commit("main", "Two", [("a.txt", "two\n")]);
    webhooks.flush();
    let [first, second] = &webhooks.deliveries()[..] else {
        panic!("expected two deliveries")
    };
    assert_eq!(
        (&first.guid, first.event.as_str(), first.status),
        (&second.guid, "push", Some(404))
    );
    webhooks.set_secret("It's a Secret to Everybody");
    let documented = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17";
    assert_eq!(webhooks.signature(b"Hello, World!"), documented);
}

#[test]
fn identity_tokens_verify_against_the_published_key() {
    let story = Story::start();
    let (_, set) = story.http("", "GET /_services/token/.well-known/jwks", json!({}));
    let key =
        DecodingKey::from_jwk(&serde_json::from_value(set["keys"][0].clone()).unwrap()).unwrap();
    let mut validation = Validation::new(Algorithm::RS256);
    validation.set_audience(&["arnsync"]);
    let decode = |token: String| jsonwebtoken::decode::<Value>(&token, &key, &validation);
    let claims = decode(
        story
            .repo
            .oidc_token("arnsync", json!({"ref": "refs/heads/x"})),
    )
    .unwrap()
    .claims;
    assert_eq!(
        [&claims["repository"], &claims["ref"]],
        ["acme/gitops", "refs/heads/x"]
    );
    assert!(decode(story.repo.forged_oidc_token("arnsync")).is_err());
}
