//! `/setup`, with its wrong turns, and the settings that later override what it stored.

use std::io::Write;

use arnsync_sandbox::{Fault, Phase, Response, Server, wait_for};
use serde_json::{Value, json};

use crate::dashboard::{Visitor, attribute, readable, sign_in, submit};
use crate::harness::*;

const CONVERSION: &str = "POST /app-manifests/{code}/conversions";

fn get(server: &Server, path: &str) -> Response {
    server.send("GET", path, &[], "")
}

/// The path of the link in the log.
fn link(server: &Server) -> String {
    let link = server.logged("link").unwrap();
    link[link.find("/setup").unwrap()..].to_owned()
}

/// Sends the form, with good answers in the fields that are not given, and loads the next page.
fn answer(server: &Server, given: &[(&str, &str)]) -> String {
    let link = link(server);
    let usual = [
        ("token", link.split_once("token=").unwrap().1),
        ("organisation", "acme"),
        ("public_url", &server.url),
        ("repositories", "acme/*\r\n"),
        ("roles", "arn:aws:iam::{account}:role/arnsync"),
    ];
    let mut fields = given.to_vec();
    fields.extend(
        usual
            .iter()
            .filter(|(name, _)| given.iter().all(|(other, _)| other != name)),
    );
    let sent = submit(server, "/setup", &[], &fields);
    assert_eq!(sent.status, 303, "{}", sent.text);
    get(server, sent.header("location")).text
}

/// Takes step 2's manifest to GitHub. Gives the path that GitHub sends the browser back to.
fn create_app(server: &Server, confirmation: &str) -> String {
    let manifest = attribute(confirmation, "name=\"manifest\" value=\"");
    let form = url::form_urlencoded::Serializer::new(String::new())
        .append_pair("manifest", &manifest)
        .finish();
    let action = attribute(confirmation, "method=\"post\" action=\"");
    let github = server.browser.send("POST", &action, &[], form).text;
    let callback = format!("{}/setup/callback", server.url);
    assert_eq!(attribute(&github, "<form action=\""), callback);
    let code = attribute(&github, "name=code value=\"");
    let state = attribute(&github, "name=state value=\"");
    format!("/setup/callback?code={code}&state={state}")
}

#[track_caller]
fn api_token(last_page: &str) -> String {
    let token = attribute(last_page, "class=\"id\">");
    token.split('<').next().unwrap().to_owned()
}

fn wait_for_the_app(stage: &Stage) {
    wait_for("the first pull request", || stage.repo.open_pulls().pop());
}

#[test]
fn set_up_creates_a_private_app_stores_it_and_closes() {
    let stage = Stage::new("").without_app();
    let mut server = stage.start();
    let link = link(&server);
    let paths = [
        "/setup",
        "/setup?token=wrong",
        "/setup/confirm",
        "/setup/callback?code=1&state=",
        "/",
        "/healthz",
        &link,
    ];
    let statuses = paths.map(|path| get(&server, path).status);
    assert_eq!(statuses, [403, 403, 403, 403, 503, 200, 200]);

    let callback = create_app(&server, &answer(&server, &[]));
    let api_token = api_token(&get(&server, &callback).text);

    let manifest = stage.sandbox.github.manifest().unwrap();
    assert_eq!(manifest["public"], false);
    assert_eq!(
        manifest["default_permissions"],
        json!({
            "checks": "write",
            "contents": "write",
            "merge_queues": "read",
            "metadata": "read",
            "pull_requests": "write",
        })
    );
    wait_for_the_app(&stage);
    assert_eq!(get(&server, &link).status, 404);
    for file in ["setup.json", "setup-progress.json"] {
        let metadata = stage.data.path().join(file).metadata().unwrap();
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&metadata) & 0o777,
            0o600
        );
    }
    assert!(!server.log().contains(&api_token));

    server.kill();
    let server = stage.start();
    stage
        .repo
        .commit("main", "Add api", [(API_TEMPLATE, template("web"))]);
    server.settle();
    assert_eq!(stage.repo.changed_files(1).len(), 2);
    assert_eq!(
        server.call(&api_token, "/api/v1/runs", &Value::Null).status,
        200
    );
    assert!(!server.log().contains("overrides"));
}

#[test]
fn the_form_refuses_what_could_never_match() {
    let stage = Stage::new("").without_app();
    let server = stage.start();
    let bare = "Write only the owner and the name: acme/gitops.";
    for (field, value, fault) in [
        ("roles", "admin", "Name each role by its ARN"),
        ("roles", "", "Name at least one"),
        ("roles", "arn:aws:iam::11111111111:role/a", "all 12 digits"),
        (
            "roles",
            "arn:aws:iam::1111-1111-1111:role/a",
            "all 12 digits",
        ),
        ("roles", "arn:aws:iam:111111111111:role/a", "two colons"),
        ("roles", "arn:aws:sts::111111111111:role/a", "two colons"),
        ("roles", "arn:aws:iam::*:role/", "is not one"),
        ("roles", "arn:aws:iam::*:role/{environment}", "Write * for"),
        ("repositories", "gitops", "as owner/name"),
        ("repositories", "acme/gitops/deploy", "as owner/name"),
        ("repositories", "acme/gitops.git", bare),
        ("repositories", "https://github.com/acme/gitops.git", bare),
        ("repositories", "github.com/acme/gitops/tree/main", bare),
        ("repositories", "git@github.com:acme/gitops.git", bare),
        ("repositories", "acme/a other/b", "installed on other/b"),
        ("organisation", "https://github.com/acme", "such as acme"),
        (
            "public_url",
            "https://a.example/b",
            "Write https://a.example,",
        ),
        ("public_url", "a.example", "Write an address"),
    ] {
        let page = readable(&answer(&server, &[(field, value)]));
        assert_has(&page, &["Step 1 of 3", fault]);
    }
    let two_owners = [("organisation", ""), ("repositories", "a/x b/x")];
    assert_has(&answer(&server, &two_owners), &["only one owner"]);
    let all_at_once = answer(&server, &[("roles", "<b>"), ("repositories", "x")]);
    assert_has(&all_at_once, &["by its ARN", "owner", "&lt;b&gt;"]);
    assert!(!all_at_once.contains("<b>"));

    let pasted = "- \"ACME/git.ops\",\r\n- a*/b\r\n";
    let roles = "arn:aws-cn:iam::012345678901:role/ci/a,b,arn:aws:iam::*:role/x-{account}";
    let page = answer(&server, &[("repositories", pasted), ("roles", roles)]);
    assert_has(
        &readable(&page),
        &["Repositories ACME/git.ops a*/b Roles arn:aws-cn:iam::012345678901:role/ci/a,b arn:"],
    );
}

#[test]
fn the_confirmation_shows_everything_and_leads_back_to_the_answers() {
    let stage = Stage::new("")
        .without_app()
        .set("ARNSYNC_WEBHOOK_SECRET", "mine")
        .set("ARNSYNC_GRANTS", "[{repositories: [a/b], roles: [c]}]");
    let server = stage.start();
    let given = [
        ("name", "keeper"),
        ("public_url", "https://typo.example"),
        ("team_reviewers", "on"),
        ("onboard", "on"),
    ];
    let page = answer(&server, &given);
    assert_has(
        &readable(&page),
        &[
            "Create keeper on GitHub",
            "Owner acme",
            "Webhooks https://typo.example/webhooks/github",
            "members: read",
            "Repositories acme/* Roles arn:aws:iam::{account}:role/arnsync",
            "A pull request in each repository",
            "but webhooks and links will use https://typo.example",
            "in force instead of this one",
            "ARNSYNC_WEBHOOK_SECRET is set",
        ],
    );
    let form = get(&server, &attribute(&page, "id=\"back\" href=\"")).text;
    assert_has(&form, &["value=\"keeper\"", "name=\"onboard\" checked"]);
}

#[test]
fn a_wrong_address_a_second_try_and_a_restart_strand_nobody() {
    let stage = Stage::new("").without_app().set("ARNSYNC_LOG", "error");
    let mut server = stage.start();
    let first_link = link(&server);
    let confirmation = answer(&server, &[("public_url", "https://typo.example")]);
    answer(&server, &[("name", "in-another-tab")]);
    let stale_address = format!("{}{}", server.url, create_app(&server, &confirmation));

    server.kill();
    let server = stage.start();
    assert_eq!(link(&server), first_link);
    assert_has(&get(&server, &first_link).text, &["already create the App"]);
    let pasted: String = url::form_urlencoded::byte_serialize(stale_address.as_bytes()).collect();
    let last_page = get(&server, &format!("/setup/callback?address={pasted}"));
    assert_has(&last_page.text, &["The App is ready"]);
    wait_for_the_app(&stage);
}

#[test]
fn closing_the_tab_during_the_hand_over_loses_neither_the_key_nor_the_token() {
    let stage = Stage::new("").without_app();
    let server = stage.start();
    let callback = create_app(&server, &answer(&server, &[]));
    let gate = stage.sandbox.hold_next(Phase::After, CONVERSION);
    let mut tab = std::net::TcpStream::connect(&server.url["http://".len()..]).unwrap();
    write!(tab, "GET {callback} HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    gate.wait();
    tab.shutdown(std::net::Shutdown::Write).unwrap();
    // The server closes the connection once it has noticed, and has dropped the handler.
    assert_eq!(std::io::read_to_string(tab).unwrap(), "");
    gate.release();
    wait_for_the_app(&stage);

    assert_has(&get(&server, &link(&server)).text, &["setup.json"]);
    assert_eq!(get(&server, "/setup/callback?code=1&state=2").status, 404);
    sign_in(&server, &api_token(&get(&server, &callback).text));
    assert_eq!(get(&server, &callback).status, 404);
}

#[test]
fn an_app_that_was_created_but_not_stored_is_named() {
    let stage = Stage::new("").without_app();
    let mut server = stage.start();
    let callback = create_app(&server, &answer(&server, &[]));
    let said = "GitHub has created the App arnsync-acme, but this server has not stored it";
    stage.sandbox.fail_next(1, CONVERSION, Fault::Status(502));
    let page = get(&server, &callback).text;
    assert_has(&readable(&page), &[said, "did not hand over its key"]);

    server.kill();
    let server = stage.start();
    let form = get(&server, &link(&server)).text;
    assert_has(&readable(&form), &[said, "delete the App on GitHub"]);
    assert_eq!(wait_for("the log", || server.logged("app")), "arnsync-acme");

    // GitHub gives the key once, so it has to outlast a file that cannot be written.
    let file = stage.data.path().join("setup.json");
    std::fs::create_dir(&file).unwrap();
    assert_has(
        &readable(&get(&server, &callback).text),
        &[said, "cannot write"],
    );
    std::fs::remove_dir(&file).unwrap();
    assert_has(&get(&server, &callback).text, &["The App is ready"]);
    wait_for_the_app(&stage);
}

#[test]
fn an_app_of_the_wrong_owner_is_pointed_out() {
    let stage = Stage::new("").without_app();
    let server = stage.start();
    let confirmation = answer(&server, &[("organisation", "")]);
    assert_has(&confirmation, &["go back and name it"]);
    let last_page = get(&server, &create_app(&server, &confirmation)).text;
    assert_has(
        &readable(&last_page),
        &["belongs to maintainer, so it cannot be installed on acme/*"],
    );
}

/// A stage whose App is in a `setup.json` as the first release wrote it.
fn stored(webhook_secret: Option<&str>) -> Stage {
    let stage = Stage::new("").without_app();
    let github = &stage.sandbox.github;
    let grant = json!({
        "repositories": [REPOSITORY],
        "roles": ["*"],
        "ownerId": github.owner_id("acme"),
    });
    let stored = json!({
        "version": 1,
        "appId": github.app_id(),
        "privateKey": github.private_key(),
        "webhookSecret": webhook_secret,
        "apiToken": arnsync_sandbox::API_TOKEN,
        "publicUrl": "https://arnsync.example.com",
        "grants": [grant],
    });
    std::fs::write(stage.data.path().join("setup.json"), stored.to_string()).unwrap();
    stage
}

#[test]
fn version_1_of_the_set_up_file_is_read() {
    assert!(stored(None).serve().is_current(BRANCH));
}

#[test]
fn a_grant_that_replaces_the_stored_one_is_warned_of_and_costs_no_history() {
    let mut world = stored(None).serve();
    world
        .sandbox
        .github
        .create_repo("acme/second", [config("")]);
    let first_run = world.server.api("/runs")["items"][0].take();
    let mut restart_with = |grants: &str| {
        world
            .stage
            .variables
            .push(("ARNSYNC_GRANTS", grants.into()));
        world.restart();
        world.settle();
        let run = world.server.api(&format!("/runs/{}", first_run["id"]));
        assert_eq!(run["endedAt"], first_run["endedAt"]);
        let page = Visitor::operator(&world.server).reads("/repositories");
        [world.server.log(), page, world.run(&["doctor"]).text()]
    };
    let warning = "replaces the grant that set-up stored";
    for text in restart_with("[{repositories: [acme/second], roles: ['*']}]") {
        assert_has(&text, &[warning, REPOSITORY]);
    }
    for text in restart_with("[{repositories: [acme/second, acme/gitops], roles: ['*']}]") {
        assert!(!text.contains(warning), "{text}");
    }
}

#[test]
fn a_secret_that_overrides_a_stored_one_is_warned_of_and_not_shown() {
    let stage = stored(Some("stored-secret")).set("ARNSYNC_WEBHOOK_SECRET", "stored-secret");
    let report = stage.run(&["doctor"]).exits(0).says(&["setup.json"]);
    assert!(!report.text().contains("overrides"));

    let stage = stage
        .set("ARNSYNC_WEBHOOK_SECRET", "newer-secret")
        .set("ARNSYNC_API_TOKEN", "newer-token");
    let report = stage.run(&["doctor"]).exits(0).text();
    for text in [report, stage.start().log()] {
        assert_has(
            &text,
            &["overrides the webhook secret", "overrides the API token"],
        );
        assert!(!text.contains("stored-secret") && !text.contains("newer-"));
    }
}
