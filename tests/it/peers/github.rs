//! GitHub as others describe it: its OpenAPI description, its recorded webhooks, and the emulator `emulate`.

use std::path::{Path, PathBuf};
use std::process::Command;

use arnsync_sandbox::{Rules, Service};
use serde_json::{Value, json};

use super::programs::Running;
use crate::harness::*;
use crate::sign_in::{person, two_teams};

fn package(file: &str) -> PathBuf {
    Path::new(&std::env::var("ARNSYNC_PEERS").expect("ARNSYNC_PEERS"))
        .join("node/node_modules")
        .join(file)
}

/// Each case is a `pointer` into the document, and a `value` for the schema there.
fn assert_valid(document: &Path, cases: &[Value]) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, json!(cases).to_string()).unwrap();
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/it/peers/validate.py");
    Outcome::of(
        Command::new(package("../../python/bin/python"))
            .arg(script)
            .arg(document)
            .arg(file.path()),
    )
    .exits(0);
}

fn in_openapi(method: &str, path: &str, part: &[&str], value: Value) -> Value {
    let pointer = [
        &["paths", path, &method.to_lowercase()],
        part,
        &["content", "application/json", "schema"],
    ]
    .concat()
    .join("\n");
    json!({"pointer": pointer.lines().collect::<Vec<_>>(), "value": value})
}

#[test]
#[ignore = "needs @octokit/openapi and Python's jsonschema"]
fn our_requests_and_the_sandboxs_replies_fit_githubs_description() {
    let world = World::proposed(
        "pullRequest: {signCommits: true, reviewers: [reviewer, acme/platform], assignees: [owner], autoMerge: {}}\n",
    );
    world.repo.commit(BRANCH, "Mine", [("notes.txt", "mine")]);
    world.settle();
    world.repo.label(1, "arnsync:rebuild");
    world.settle();
    world.repo.protect(
        "main",
        Rules {
            strict: true,
            ..Rules::default()
        },
    );
    world.push([config(&format!(
        "{NO_BINDINGS}pullRequest: {{autoMerge: {{}}}}\n"
    ))]);
    world.merge(1);
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "merged");
    world.repo.commit(
        "feature",
        "Typos",
        (0..60).map(|number| {
            (
                format!("environments/staging/{number}.yaml.gotmpl"),
                template("wbe"),
            )
        }),
    );
    world.repo.open_pull("feature", "main", "Typos");
    world.settle();

    let calls = world.sandbox.calls().matching(Service::GitHub);
    let team = two_teams().0.serve();
    team.sandbox.reset_calls();
    person(&team.server, "writer");
    let sign_in_calls = team.sandbox.calls().matching(Service::GitHub);
    assert_eq!(sign_in_calls.by_action().len(), 3);
    let mut cases = Vec::new();
    for call in calls.iter().chain(sign_in_calls.iter()) {
        // GraphQL has no place in it.
        let Some((method, path)) = call.action.split_once(' ') else {
            continue;
        };
        cases.extend(
            (!call.request.is_empty())
                .then(|| in_openapi(method, path, &["requestBody"], call.request_json())),
        );
        cases.push(in_openapi(
            method,
            path,
            &["responses", &call.status.unwrap().to_string()],
            call.reply_json(),
        ));
    }
    assert!(calls.by_action().len() >= 22, "{:#?}", calls.by_action());
    assert_valid(
        &package("@octokit/openapi/generated/api.github.com.json"),
        &cases,
    );
}

#[test]
#[ignore = "needs Python's jsonschema"]
fn our_api_and_example_configurations_fit_our_own_schemas() {
    let world = World::in_sync("");
    world.web.recreate();
    world.push([(API_TEMPLATE, template("absent"))]);
    let dispatch = world.server.dispatch(&json!({"repository": REPOSITORY}));
    let mut answers = vec![
        ("/dispatches/{id}", dispatch),
        ("/environments/{repositoryId}/{environment}", world.state()),
        ("/runs/{id}", world.server.api("/runs/1")),
    ];
    answers.extend(
        ["/repositories", "/environments", "/ids", "/runs"]
            .map(|path| (path, world.server.api(path))),
    );
    let cases: Vec<Value> = answers
        .into_iter()
        .map(|(path, answer)| {
            in_openapi(
                "get",
                &format!("/api/v1{path}"),
                &["responses", "200"],
                answer,
            )
        })
        .collect();
    let config = Path::new(env!("CARGO_MANIFEST_DIR")).join("config");
    assert_valid(&config.join("openapi.json"), &cases);

    for (schema, example) in [
        ("arnsync", "arnsync.minimal.yaml"),
        ("arnsync", "arnsync.full.yaml"),
        ("server", "server.yaml"),
    ] {
        let options = serde_saphyr::options! { strict_booleans: true };
        let value: Value = serde_saphyr::from_str_with_options(
            &std::fs::read_to_string(config.join(example)).unwrap(),
            options,
        )
        .unwrap();
        let mut slip = value.clone();
        slip["regoin"] = "x".into();
        assert_valid(
            &config.join(format!("{schema}.schema.json")),
            &[
                json!({"pointer": [], "value": value}),
                json!({"pointer": [], "value": slip, "invalid": true}),
            ],
        );
    }
}

#[test]
#[ignore = "needs @octokit/webhooks-examples"]
fn every_recorded_webhook_is_understood() {
    // No example's repository has a grant here, so none is fetched.
    let world = World::in_sync("");
    let index: Value = serde_json::from_slice(
        &std::fs::read(package(
            "@octokit/webhooks-examples/api.github.com/index.json",
        ))
        .unwrap(),
    )
    .unwrap();
    let mut count = 0;
    let mut followed = std::collections::BTreeSet::new();
    for event in index.as_array().unwrap() {
        for example in event["examples"].as_array().unwrap() {
            let name = event["name"].as_str().unwrap();
            let mut example = example.clone();
            // Those that were recorded from a repository's own webhook name no installation.
            example["installation"] = example
                .get("installation")
                .cloned()
                .unwrap_or(json!({"id": 1}));
            let signature = world
                .sandbox
                .github
                .webhooks
                .signature(example.to_string().as_bytes());
            let response = world.server.send(
                "POST",
                "/webhooks/github",
                &[
                    ("x-github-event", name),
                    ("x-hub-signature-256", &signature),
                ],
                example.to_string(),
            );
            assert!(
                matches!(response.status, 200 | 202),
                "{name}: {}",
                response.text
            );
            followed.extend((!response.text.contains("calls for nothing")).then_some(name));
            count += 1;
        }
    }
    assert!(count > 300);
    assert_eq!(
        Vec::from_iter(followed),
        [
            "check_run",
            "check_suite",
            "installation",
            "installation_repositories",
            "merge_group",
            "pull_request",
            "push",
            "repository"
        ]
    );
}

#[test]
#[ignore = "needs emulate"]
fn another_implementation_takes_our_jwt_and_refuses_a_wrong_key() {
    let stage = Stage::new("");
    let port = free_port();
    let github = &stage.sandbox.github;
    let permissions = json!({
        "contents": "write",
        "pull_requests": "write",
        "checks": "write",
        "metadata": "read",
    });
    let app = json!({
        "app_id": github.app_id(),
        "slug": "emulated",
        "name": "Emulated",
        "private_key": github.private_key(),
        "permissions": permissions,
        "installations": [{"installation_id": 100, "account": "acme"}],
    });
    let seed = stage.data.path().join("seed.json");
    std::fs::write(
        &seed,
        json!({
            "github": {
                "orgs": [{"login": "acme"}],
                "repos": [{"owner": "acme", "name": "gitops"}],
                "apps": [app],
            },
        })
        .to_string(),
    )
    .unwrap();
    let _emulate = Running::start(
        Command::new("emulate")
            .current_dir(stage.data.path())
            .args([
                "start",
                "--service",
                "github",
                "--port",
                &port.to_string(),
                "--seed",
            ])
            .arg(seed),
        port,
    );

    let url = format!("http://127.0.0.1:{port}");
    let wrong_key = github.wrong_private_key();
    let stage = stage
        .set("ARNSYNC_GITHUB_API_URL", &url)
        .set("ARNSYNC_GITHUB_WEB_URL", &url);
    // It has no list of an installation's repositories, so doctor gets no further than the token.
    stage.run(&["doctor"]).says(&[
        "GitHub takes it for the App emulated",
        "installation for acme: GitHub answered 404",
    ]);
    let minted = arnsync_sandbox::Browser::default().send(
        "GET",
        &format!("{url}/_emulate/installation-tokens"),
        &[],
        "",
    );
    assert_has(&minted.text, &["\"metadata\":\"read\""]);
    stage
        .set("ARNSYNC_GITHUB_PRIVATE_KEY", wrong_key)
        .run(&["doctor"])
        .exits(1)
        .says(&["GitHub refused the App's key"]);
}
