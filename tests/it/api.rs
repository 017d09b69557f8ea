//! Dispatches, OIDC, AWS events, and reading state.

use arnsync_sandbox::{API_TOKEN, EVENTS_TOKEN, Fault, Service};
use serde_json::{Value, json};

use crate::harness::*;

const AUDIENCE: &str = "https://arnsync.example.com";

fn dispatch(world: &World, arguments: &[&str]) -> Outcome {
    world.run(
        &[
            &[
                "dispatch",
                "--server",
                &world.server.url,
                "--repository",
                REPOSITORY,
            ],
            arguments,
        ]
        .concat(),
    )
}

#[test]
fn dispatch_waits_for_the_result_and_exits_as_sync_would() {
    let world = World::in_sync("");
    world.web.recreate();
    dispatch(&world, &["--wait"]).exits(0).says(&[
        "staging: 1 changed, 1 dead id",
        "Opened a pull request: http",
        "/pull/2",
    ]);
    dispatch(&world, &[])
        .exits(0)
        .says(&["Queued: ", "/api/v1/dispatches/"]);
    dispatch(&world, &["-e", "stagign"])
        .exits(1)
        .says(&["404", "did you mean `staging`?"]);

    world.push([(API_TEMPLATE, template("absent"))]);
    let result = dispatch(&world, &["--wait", "-e", "staging", "--format", "json"])
        .exits(3)
        .json();
    assert_eq!(
        result["dispatches"][0]["environments"][0]["result"]["waitingFiles"],
        1
    );
    world.push([(API_TEMPLATE, "{{".into())]);
    dispatch(&world, &["--wait"]).exits(1);

    Outcome::of(world.command().env("ARNSYNC_API_TOKEN", "wrong").args([
        "dispatch",
        "--server",
        &world.server.url,
        "--repository",
        REPOSITORY,
    ]))
    .exits(1)
    .says(&["401"]);
    world
        .run(&[
            "dispatch",
            "--server",
            "http://127.0.0.1:9",
            "--repository",
            REPOSITORY,
        ])
        .exits(1)
        .says(&["cannot reach"]);
}

#[test]
fn a_dispatch_covers_what_was_pushed_a_moment_before_without_a_webhook() {
    let world = World::in_sync("");
    world
        .sandbox
        .github
        .webhooks
        .set_mode(arnsync_sandbox::DeliveryMode::Drop);
    let repo = world
        .sandbox
        .github
        .create_repo("acme/new", [config(""), (WEB_TEMPLATE, template("web"))]);
    let done = world
        .server
        .dispatch(&json!({"repository": "Acme/New", "environment": "staging"}));
    assert_eq!(
        (
            &done["environments"][0]["result"]["status"],
            repo.open_pulls().len()
        ),
        (&json!("proposed"), 1)
    );
}

#[test]
fn a_run_uses_only_answers_that_were_read_after_its_request() {
    let world = World::in_sync("");
    let gate = world
        .sandbox
        .hold_next(arnsync_sandbox::Phase::After, "DescribeTargetGroups");
    world.server.call(
        API_TOKEN,
        "/api/v1/dispatch",
        &json!({"repository": REPOSITORY}),
    );
    gate.wait();
    world.web.recreate();
    let second = world
        .server
        .call(
            API_TOKEN,
            "/api/v1/dispatch",
            &json!({"repository": REPOSITORY}),
        )
        .json();
    let path = format!("/dispatches/{}", second["id"].as_str().unwrap());
    arnsync_sandbox::wait_for("the scan", || {
        (world.server.api(&path)["state"] == "running").then_some(())
    });
    gate.release();
    world.settle();
    assert_eq!(
        world.server.api(&path)["environments"][0]["result"]["action"],
        "opened"
    );
}

#[test]
fn a_bad_dispatch_is_told_why() {
    let world = World::in_sync("");
    for (body, expected) in [
        (json!({}), "missing field `repository`"),
        (json!({"repository": "gitops"}), "not a repository name"),
        (
            json!({"repository": REPOSITORY, "enviroment": "a"}),
            "unknown field `enviroment`",
        ),
        (
            json!({"repository": REPOSITORY, "environment": "a/../b"}),
            "cannot name an environment",
        ),
    ] {
        let response = world.server.call(API_TOKEN, "/api/v1/dispatch", &body);
        assert_eq!(
            (response.status, response.text.contains(expected)),
            (400, true),
            "{response:?}"
        );
    }
}

#[test]
fn a_job_dispatches_with_its_oidc_token_and_no_stored_secret() {
    let port = free_port();
    let url = format!("http://127.0.0.1:{port}");
    let world = Stage::new("")
        .set("ARNSYNC_LISTEN", format!("127.0.0.1:{port}"))
        .set("ARNSYNC_PUBLIC_URL", &url)
        .set("ARNSYNC_API_TOKEN", "")
        .serve();
    world.web.recreate();
    let mut job = arnsync();
    job.envs(world.repo.oidc_env())
        .envs([("GITHUB_REPOSITORY", REPOSITORY), ("ARNSYNC_SERVER", &url)]);
    Outcome::of(job.args(["dispatch", "--wait", "--force"]))
        .exits(0)
        .says(&["Updated the pull request"]);
}

#[test]
fn only_the_right_oidc_token_is_taken() {
    let grants = "[{repositories: [acme/gitops], roles: ['*'], dispatchers: [acme/infra]}]";
    let world = Stage::new("")
        .set("ARNSYNC_PUBLIC_URL", AUDIENCE)
        .set("ARNSYNC_GRANTS", grants)
        .serve();
    let [infra, other] = ["acme/infra", "acme/other"]
        .map(|name| world.sandbox.github.create_repo(name, [("a", "a")]));
    let own = |claims: Value| world.repo.oidc_token(AUDIENCE, claims);
    let ask = |token: &str, force: bool| {
        world.server.call(
            token,
            "/api/v1/dispatch",
            &json!({"repository": REPOSITORY, "force": force}),
        )
    };
    for (case, token, force, status) in [
        ("its own", own(json!({})), true, 202),
        (
            "a listed one",
            infra.oidc_token(AUDIENCE, json!({})),
            false,
            202,
        ),
        (
            "another branch",
            own(json!({"ref": "refs/heads/feature"})),
            false,
            202,
        ),
        (
            "force from another branch",
            own(json!({"ref": "refs/heads/feature"})),
            true,
            403,
        ),
        (
            "force from a listed one",
            infra.oidc_token(AUDIENCE, json!({})),
            true,
            403,
        ),
        (
            "another repository",
            other.oidc_token(AUDIENCE, json!({})),
            false,
            403,
        ),
        (
            "one that took its name",
            other.oidc_token(AUDIENCE, json!({"repository": REPOSITORY})),
            false,
            403,
        ),
        (
            "one that took the owner's name",
            infra.oidc_token(AUDIENCE, json!({"repository_owner_id": "1"})),
            false,
            403,
        ),
        (
            "audience",
            world
                .repo
                .oidc_token("https://other.example.com", json!({})),
            false,
            401,
        ),
        (
            "issuer",
            own(json!({"iss": "https://token.example.com"})),
            false,
            401,
        ),
        ("expiry", own(json!({"exp": 1})), false, 401),
        (
            "signature",
            world.repo.forged_oidc_token(AUDIENCE),
            false,
            401,
        ),
    ] {
        assert_eq!(ask(&token, force).status, status, "{case}");
    }

    let url = ask(&own(json!({})), false).json()["url"]
        .as_str()
        .unwrap()
        .replace(AUDIENCE, "");
    let follow = |token: &str, path: &str| world.server.call(token, path, &Value::Null).status;
    assert_eq!(
        [
            follow(&own(json!({})), &url),
            follow(&infra.oidc_token(AUDIENCE, json!({})), &url),
            follow(&own(json!({})), "/api/v1/runs")
        ],
        [200, 404, 401]
    );
}

#[test]
fn an_aws_event_brings_the_repair_at_once() {
    let world = World::in_sync("");
    world.web.recreate();
    world.sandbox.reset_calls();
    let post = |token: &str, account: &str, call: &str| {
        let event = json!({
            "account": account,
            "region": REGION,
            "source": "aws.elasticloadbalancing",
            "detail-type": "AWS API Call via CloudTrail",
            "detail": {"eventName": call},
        });
        let status = world.server.call(token, "/webhooks/aws", &event).status;
        world.settle();
        status
    };
    let others = [
        post(API_TOKEN, STAGING, "CreateTargetGroup"),
        post(EVENTS_TOKEN, "1", "CreateTargetGroup"),
        post(EVENTS_TOKEN, STAGING, "DescribeTargetGroups"),
        post(EVENTS_TOKEN, PRODUCTION, "CreateTargetGroup"),
    ];
    assert_eq!(
        (others, world.sandbox.calls().count(Service::Aws)),
        ([401, 400, 200, 202], 0)
    );

    assert_eq!(post(EVENTS_TOKEN, STAGING, "CreateTargetGroup"), 202);
    assert_eq!(
        (
            world.is_current(BRANCH),
            &world.server.api("/runs")["items"][0]["trigger"]
        ),
        (true, &json!("aws"))
    );
}

#[test]
fn state_and_history_are_paged_worst_and_newest_first() {
    let world = World::in_sync(AND_PRODUCTION);
    world.web.recreate();
    world.refresh();
    let walk = |path: &str, field: &str| {
        let mut found = Vec::new();
        let mut cursor = String::new();
        loop {
            let page = world.server.api(&format!("{path}?limit=1{cursor}"));
            found.push(page["items"][0][field].as_str().unwrap().to_owned());
            let Some(next) = page["next"].as_str() else {
                return found;
            };
            cursor = format!("&cursor={next}");
        }
    };
    assert_eq!(walk("/environments", "status"), ["dead", "inSync"]);
    assert_eq!(
        walk("/runs", "action")
            .into_iter()
            .filter(|action| action != "none")
            .collect::<Vec<_>>(),
        ["opened", "deletedBranch", "opened"]
    );

    let run = world.server.api(&format!(
        "/runs/{}",
        world.server.api("/runs?environment=staging")["items"][0]["id"]
    ));
    assert_has(
        run["files"][0]["diff"].as_str().unwrap(),
        &[&world.web.id()],
    );
    assert_eq!(
        (
            &run["stages"][0]["name"],
            &world.state()["files"][0]["lookups"][0]["lookup"]
        ),
        (&json!("Fetch"), &json!("targetGroup web"))
    );
    for (path, status) in [
        ("/runs/999", 404),
        ("/runs/x", 404),
        ("/runs?limit=0", 400),
        ("/runs?cursor=x", 400),
        ("/environments?status=fine", 400),
        ("/nothing", 404),
        ("/dispatch", 405),
    ] {
        let response = world
            .server
            .call(API_TOKEN, &format!("/api/v1{path}"), &Value::Null);
        assert_eq!(
            (response.status, response.json()["error"].is_string()),
            (status, true),
            "{path}"
        );
    }
}

#[test]
fn every_described_route_needs_credentials_and_the_open_ones_name_nothing() {
    let world = World::proposed("");
    for (path, methods) in world.server.api("/openapi.json")["paths"]
        .as_object()
        .unwrap()
    {
        let method = methods
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap()
            .to_uppercase();
        for headers in [
            &[][..],
            &[("authorization", "Bearer wrong")],
            &[("authorization", &format!("Bearer {EVENTS_TOKEN}"))],
        ] {
            assert_eq!(
                world
                    .server
                    .send(&method, &path.replace(['{', '}'], ""), headers, "")
                    .status,
                401,
                "{path}"
            );
        }
    }
    let metrics = world.server.send("GET", "/metrics", &[], "").text;
    assert!(!metrics.contains("acme") && !metrics.contains("staging"));
    assert_has(&metrics, &["arnsync_environments{status=\"proposed\"} 1"]);
    let alerts = include_str!("../../config/alerts.yaml");
    let names = alerts
        .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        .filter(|word| word.starts_with("arnsync_"));
    names.for_each(|name| assert_has(&metrics, &[&format!("\n{name}")]));
}

#[test]
fn a_token_is_not_called_forged_while_the_issuer_is_down() {
    let world = Stage::new("").set("ARNSYNC_PUBLIC_URL", AUDIENCE).serve();
    let keys = "GET /_services/token/.well-known/jwks";
    world.sandbox.fail_next(100, keys, Fault::Status(502));
    let token = world.repo.oidc_token(AUDIENCE, json!({}));
    let request = json!({"repository": REPOSITORY});
    let ask = || {
        world
            .server
            .call(&token, "/api/v1/dispatch", &request)
            .status
    };
    assert_eq!([ask(), ask()], [503, 503]);
}
