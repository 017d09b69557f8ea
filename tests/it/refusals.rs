//! Bad input gets a clear answer, changes no file, and leaves the server running.

use arnsync_sandbox::{Call, Service};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_bad_webhook_is_answered_and_changes_nothing() {
    let world = World::in_sync("");
    world.sandbox.reset_calls();
    let post = |event: &str, signature: Option<&str>, body: &str| {
        let signed = world.sandbox.github.webhooks.signature(body.as_bytes());
        let response = world.server.send(
            "POST",
            "/webhooks/github",
            &[
                ("x-github-event", event),
                ("x-hub-signature-256", signature.unwrap_or(&signed)),
            ],
            body,
        );
        format!("{} {}", response.status, response.text)
    };
    assert_has(
        &post("push", Some("sha256=00"), "{}"),
        &["401 ", "the signature is wrong"],
    );
    assert_has(
        &post("push", None, "{\"ref\":"),
        &["400 ", "this is no `push` event"],
    );
    assert_has(&post("push", None, "[]"), &["400 "]);
    assert_has(&post("star", None, "{}"), &["200 ", "ignored"]);
    assert_has(&post("ping", None, "{\"zen\": \"Hello\"}"), &["200 "]);
    assert_eq!(
        world
            .server
            .send("POST", "/webhooks/github", &[], "{}")
            .status,
        401
    );

    let mut stream =
        std::net::TcpStream::connect(world.server.url.trim_start_matches("http://")).unwrap();
    let head = format!(
        "POST /webhooks/github HTTP/1.1\r\nhost: x\r\nconnection: close\r\nx-hub-signature-256: x\r\ncontent-length: {}\r\n\r\n",
        26 << 20
    );
    std::io::Write::write_all(&mut stream, head.as_bytes()).unwrap();
    assert_has(
        &std::io::read_to_string(stream).unwrap(),
        &["413 ", "larger than"],
    );

    world.settle();
    assert!(world.sandbox.calls().is_empty());
}

#[test]
fn the_previous_secret_and_a_form_encoded_payload_are_taken() {
    let stage = Stage::new("").set("ARNSYNC_WEBHOOK_SECRET", "new");
    let previous = stage.sandbox.github.webhook_secret();
    let world = stage
        .set("ARNSYNC_WEBHOOK_SECRET_PREVIOUS", previous)
        .serve();
    world.push([("README.md", "a + b & c".into())]);
    let webhooks = &world.sandbox.github.webhooks;
    let push = webhooks.deliveries().pop().unwrap();
    assert_eq!(push.status, Some(202));

    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("payload", &push.body)
        .finish();
    let headers = [
        ("x-github-event", "push"),
        ("content-type", "application/x-www-form-urlencoded"),
        ("x-hub-signature-256", &webhooks.signature(form.as_bytes())),
    ];
    assert_eq!(
        world
            .server
            .send("POST", "/webhooks/github", &headers, form.as_str())
            .status,
        202
    );
}

#[test]
fn a_route_without_its_secret_is_closed() {
    let world = Stage::new("")
        .set("ARNSYNC_WEBHOOK_SECRET", "")
        .set("ARNSYNC_API_TOKEN", "")
        .set("ARNSYNC_AWS_EVENTS_TOKEN", "")
        .serve();
    for (method, path) in [
        ("POST", "/webhooks/github"),
        ("POST", "/webhooks/aws"),
        ("POST", "/api/v1/dispatch"),
        ("GET", "/api/v1/runs"),
        ("GET", "/sign-in"),
    ] {
        let response = world
            .server
            .send(method, path, &[("authorization", "Bearer ")], "");
        assert_eq!(
            (response.status, response.text.contains("this is closed")),
            (403, true),
            "{path}"
        );
    }
}

#[test]
fn a_broken_configuration_changes_and_closes_nothing() {
    let world = World::proposed("");
    let head = world.pull().head_sha;
    world.push([config("hedaer: false\n")]);
    assert_eq!(world.pull().head_sha, head);
    let check = world.check("main", "arnsync configuration");
    assert_has(
        &check.summary,
        &[".arnsync.yaml:5:1", "did you mean `header`?"],
    );
    assert_eq!(
        (
            check.conclusion.unwrap().as_str(),
            check.annotations[0].start_line
        ),
        ("failure", 5)
    );
    assert_has(
        &world.server.api("/repositories").to_string(),
        &["unknown key `hedaer`"],
    );
    world.assert_quiet();

    world.push([config("header: false\n")]);
    assert!(world.repo.file(BRANCH, WEB).unwrap().starts_with("arn: "));
    assert_eq!(
        world.server.api("/repositories")["items"][0]["problem"],
        json!(null)
    );
}

#[test]
fn a_broken_or_endless_template_fails_alone() {
    let world = World::in_sync("");
    let endless = "{{ define \"x\" }}{{ template \"x\" }}{{ end }}{{ template \"x\" }}";
    world.push([
        (API_TEMPLATE, template("web")),
        (WEB_TEMPLATE, "a: 1\nb: {{ targetGrup \"web\" }}\n".into()),
        ("environments/staging/loop.yaml.gotmpl", endless.into()),
    ]);
    assert_eq!(world.repo.changed_files(world.pull().number), [API]);
    let check = world.check("main", "arnsync/staging");
    assert_has(
        &check.summary,
        &["web.yaml.gotmpl:2", "targetGroup", "loop.yaml.gotmpl"],
    );
    assert_eq!(
        (check.title.as_str(), &world.state()["status"]),
        ("2 files failed", &json!("failed"))
    );
    world.assert_quiet();
}

#[test]
fn a_role_that_refuses_changes_and_closes_nothing() {
    let world = World::proposed("");
    let trusted = world.sandbox.aws.role(&role(STAGING)).trusting(false);
    world.sandbox.aws.expire_sessions();
    world.web.recreate();
    assert_has(
        world.refresh()["error"].as_str().unwrap(),
        &[
            "cannot assume arn:aws:iam::111111111111:role/arnsync",
            "trust policy",
        ],
    );
    assert_eq!((world.pull().number, world.is_current(BRANCH)), (1, false));
    assert_has(
        &world.check("main", "arnsync/staging").summary,
        &["cannot assume"],
    );

    trusted.trusting(true);
    arnsync_sandbox::wait_for("the retry", || world.is_current(BRANCH).then_some(()));
}

#[test]
fn a_repository_without_a_grant_is_never_fetched_or_stored() {
    let world = World::in_sync("");
    let stranger = world
        .sandbox
        .github
        .create_repo("other/gitops", [config("")]);
    stranger.commit("main", "Add web", [(WEB_TEMPLATE, template("web"))]);
    world.settle();
    assert_eq!(
        world
            .server
            .call(
                arnsync_sandbox::API_TOKEN,
                "/api/v1/dispatch",
                &json!({"repository": "other/gitops"})
            )
            .status,
        404
    );
    assert_eq!(
        world
            .sandbox
            .calls()
            .count(|call: &Call| call.repository.as_deref() == Some("other/gitops")),
        0
    );
    assert_eq!(
        world.server.api("/repositories")["items"]
            .as_array()
            .unwrap()
            .len(),
        1
    );
}

#[test]
fn a_repository_without_a_configuration_is_left_alone() {
    let world = World::in_sync("");
    world.sandbox.reset_calls();
    world
        .sandbox
        .github
        .create_repo("acme/empty", [("", ""); 0]);
    let plain = world
        .sandbox
        .github
        .create_repo("acme/plain", [(WEB_TEMPLATE, template("web"))]);
    plain.commit("arnsync/notes", "Mine", [("a.txt", "a")]);
    plain.open_pull("arnsync/notes", "main", "Mine");
    world.settle();
    let calls = world.sandbox.calls();
    assert_eq!((calls.writes().len(), calls.count(Service::Aws)), (0, 0));
    assert!(!world.server.log().contains("run failed"));
}

#[test]
fn two_grants_cannot_reach_each_others_roles_or_sessions() {
    let grants = format!(
        "[{{repositories: [acme/gitops], roles: ['{}'], externalId: one}}, {{repositories: [acme/b], roles: ['{}']}}, {{repositories: [acme/c], roles: ['*'], externalId: two}}]",
        role(STAGING),
        role(PRODUCTION)
    );
    let stage = Stage::new("").set("ARNSYNC_GRANTS", grants);
    stage.sandbox.aws.role(&role(STAGING)).external_id("one");
    let world = stage.serve();
    assert!(world.is_current(BRANCH));

    for (name, expected) in [
        ("acme/b", "no grant lets acme/b use the role"),
        ("acme/c", "cannot assume"),
    ] {
        let repo = world
            .sandbox
            .github
            .create_repo(name, [config(""), (WEB_TEMPLATE, template("web"))]);
        assert_has(
            &world
                .server
                .dispatch(&json!({"repository": name}))
                .to_string(),
            &[expected],
        );
        assert_eq!(repo.branches(), ["main"]);
    }
}

#[test]
fn the_server_lends_neither_its_identity_nor_an_unlisted_parameter() {
    let stage = Stage::new("").set(
        "ARNSYNC_GRANTS",
        "[{repositories: ['*'], roles: ['*'], parameters: [/public/*]}]",
    );
    stage.staging.parameter("/public/a", "open");
    stage.staging.parameter("/private/a", "hidden");
    let files = [
        (
            "environments/staging/a.txt.gotmpl",
            "{{ parameter \"/public/a\" }}",
        ),
        (
            "environments/staging/b.txt.gotmpl",
            "{{ parameter \"/private/a\" }}",
        ),
    ];
    stage.repo.commit("main", "Read parameters", files);
    let world = stage.serve();
    assert_eq!(
        world.repo.changed_files(1),
        ["environments/staging/a.txt", WEB]
    );
    assert_has(&world.pull().body, &["must list it under `parameters`"]);

    world.push([(".arnsync.yaml", CONFIG.replace("role: ", "# "))]);
    assert_has(world.state()["error"].as_str().unwrap(), &["has no `role`"]);
}

#[test]
fn bad_settings_stop_the_start_and_say_why() {
    for (variable, value, expected) in [
        ("ARNSYNC_GRANTS", "[]", "there are no `grants`"),
        (
            "ARNSYNC_GRANTS",
            "[{repositories: [a/b], role: x}]",
            "did you mean `roles`?",
        ),
        ("ARNSYNC_GITHUB_PRIVATE_KEY", "hunter2", "not an RSA key"),
        (
            "ARNSYNC_GITHUB_PRIVATE_KEY",
            "",
            "the App has no private key",
        ),
        ("ARNSYNC_REFRESH_EVERY", "often", "is not a time"),
        (
            "DATABASE_URL",
            "mysql://user:hunter2@127.0.0.1/db",
            "not a PostgreSQL URL",
        ),
        (
            "DATABASE_URL",
            "postgres://user:hunter2@127.0.0.1:port/db",
            "not a valid PostgreSQL URL",
        ),
    ] {
        let outcome = Stage::new("")
            .set(variable, value)
            .run(&["serve"])
            .exits(1)
            .says(&[expected]);
        assert!(!outcome.text().contains("hunter2"));
    }
    World::proposed("")
        .run(&["serve"])
        .exits(1)
        .says(&["another server is using"]);
}
