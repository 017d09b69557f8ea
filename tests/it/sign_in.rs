//! Signing in with GitHub or a token, and what each visitor may then see and do.

use arnsync_sandbox::{
    API_TOKEN, Call, Fault, Permission, Repo, Resource, Response, Server, Service, wait_for,
};
use serde_json::{Value, json};

use crate::dashboard::{Visitor, attribute, readable, sign_in, submit};
use crate::harness::*;

const READ_TOKEN: &str = "sandbox-read-token";
/// Every name in the second repository holds this.
pub const SECRET_WORD: &str = "payroll";

/// Two repositories: `writer` may write to the usual one, and `reader` may read the other.
/// Also gives the other's target group.
pub fn two_teams() -> (Stage, Repo, Resource) {
    let stage = Stage::new("");
    let group = stage.production.target_group("payroll-api");
    let github = stage.sandbox.github.clone();
    let settings = CONFIG
        .replace("staging", "payroll-live")
        .replace(STAGING, PRODUCTION);
    let files = [
        (".arnsync.yaml", settings),
        (
            "environments/payroll-live/payroll.yaml.gotmpl",
            template("payroll-api"),
        ),
    ];
    let other = github.create_repo("acme/payroll", files);
    github.create_repo("acme/payroll-broken", [(".arnsync.yaml", "payroll: [")]);
    github.create_repo("payroll-corp/ungranted", [("README.md", "")]);
    stage.repo.permit("writer", Permission::Write);
    other.permit("reader", Permission::Read);
    let grants =
        "[{repositories: [acme/gitops, 'acme/payroll*'], roles: ['arn:aws:iam::*:role/arnsync']}]";
    let stage = stage
        .set("ARNSYNC_GRANTS", grants)
        .set("ARNSYNC_GITHUB_CLIENT_ID", github.client_id())
        .set("ARNSYNC_GITHUB_CLIENT_SECRET", github.client_secret());
    (stage, other, group)
}

fn first_cookie(response: &Response) -> String {
    let cookie = response.header("set-cookie").split(';').next();
    cookie.unwrap().to_owned()
}

/// Goes to GitHub and agrees there. Gives the attempt's cookie, and the address that GitHub sends back to.
fn authorize(server: &Server, login: &str) -> (String, String) {
    let leaving = server.send("GET", "/sign-in/github?next=/runs", &[], "");
    let (page, query) = leaving.header("location").split_once('?').unwrap();
    let agreed = server
        .browser
        .send("POST", page, &[], format!("{query}&login={login}"));
    let back = agreed.header("location").split_once("/sign-in").unwrap().1;
    (first_cookie(&leaving), format!("/sign-in{back}"))
}

fn come_back(server: &Server, login: &str) -> Response {
    let (cookie, path) = authorize(server, login);
    server.send("GET", &path, &[("cookie", &cookie)], "")
}

pub fn person<'a>(server: &'a Server, login: &str) -> Visitor<'a> {
    let response = come_back(server, login);
    assert_eq!(response.header("location"), "/runs", "{}", response.text);
    let cookie = first_cookie(&response);
    Visitor { server, cookie }
}

fn refresh(visitor: &Visitor, repo: &Repo, environment: &str) -> u16 {
    let id = repo.id().to_string();
    let fields = [("repository", id.as_str()), ("environment", environment)];
    visitor.press("/refresh", &fields).status
}

#[test]
fn a_person_learns_nothing_of_a_repository_that_they_cannot_read() {
    let (stage, other, group) = two_teams();
    let world = stage.serve();
    other.merge(1);
    world.settle();
    let dead = group.id();
    group.recreate();
    world
        .server
        .dispatch(&json!({"repository": "acme/payroll"}));
    let run = world.server.api("/runs?repository=acme/payroll")["items"][0]["id"].clone();
    let hash = dead.rsplit('/').next().unwrap();
    let writer = person(&world.server, "writer");
    let operator = Visitor::operator(&world.server);

    let lists = [
        "/".to_owned(),
        "/?status=dead".into(),
        "/?filter=222222".into(),
        "/repositories".into(),
        "/runs".into(),
        format!("/runs?repository={}", other.id()),
        "/search".into(),
        "/search?q=roll".into(),
        "/search?state=dead".into(),
        format!("/search?q={hash}"),
        "/api/v1/repositories".into(),
        "/api/v1/environments".into(),
        "/api/v1/ids".into(),
        "/api/v1/runs".into(),
    ];
    for path in lists {
        assert_has(&operator.get(&path).text, &[SECRET_WORD]);
        let page = writer.get(&path);
        assert!(
            page.status == 200 && !page.text.contains(SECRET_WORD),
            "{path}: {}",
            page.text
        );
    }
    let resource = format!("/resource?id={dead}");
    assert_has(&operator.reads(&resource), &["acme/payroll", "Recreated"]);
    assert_has(&writer.reads(&resource), &["Places 0", "has seen none"]);
    assert_has(&writer.reads("/"), &["0Dead id", "0Failed", "1 in all"]);

    // What is hidden looks like what does not exist.
    for (hidden, absent) in [
        (
            format!("/environments/{}/payroll-live", other.id()),
            "/environments/1/x",
        ),
        (format!("/runs/{run}"), "/runs/999"),
        (
            format!("/api/v1/environments/{}/payroll-live", other.id()),
            "/api/v1/environments/1/x",
        ),
        (format!("/api/v1/runs/{run}"), "/api/v1/runs/999"),
        (
            "/api/v1/ids?repository=acme/payroll".into(),
            "/api/v1/ids?repository=acme/x",
        ),
        (
            "/api/v1/ids?environment=payroll-live".into(),
            "/api/v1/ids?environment=x",
        ),
    ] {
        assert_eq!(operator.get(&hidden).status, 200, "{hidden}");
        let answer = writer.get(&hidden);
        assert_eq!((answer.status, answer.text), (404, writer.get(absent).text));
    }
    assert!(!writer.get("/metrics").text.contains(SECRET_WORD));
    let dispatch = world.server.send(
        "POST",
        "/api/v1/dispatch",
        &[("cookie", &writer.cookie)],
        "{}",
    );
    assert_eq!(dispatch.status, 401);
}

#[test]
fn refresh_needs_write_access() {
    let (stage, other, _) = two_teams();
    let world = stage.serve();
    let writer = person(&world.server, "writer");
    let reader = person(&world.server, "reader");

    assert_eq!(refresh(&writer, &world.repo, "staging"), 303);
    assert_eq!(refresh(&writer, &other, "payroll-live"), 404);
    assert_eq!(refresh(&reader, &other, "payroll-live"), 403);
    assert_eq!(
        reader
            .press("/repositories/acme/payroll/onboard", &[])
            .status,
        403
    );
    assert_eq!(writer.press("/repositories/look", &[]).status, 403);
    let page = reader.reads(&format!("/environments/{}/payroll-live", other.id()));
    assert_has(&page, &["reader", "Refresh needs write access"]);
}

#[test]
fn access_is_checked_again_and_outlasts_a_short_outage() {
    let (stage, other, _) = two_teams();
    let world = stage.set("ARNSYNC_GITHUB_RECHECK_ACCESS", "10ms").serve();
    let writer = person(&world.server, "writer");
    let sees = |name: &str| writer.reads("/").contains(name);

    other.permit("writer", Permission::Read);
    world.repo.permit("writer", Permission::None);
    wait_for("the new access", || {
        (sees("acme/payroll") && !sees(REPOSITORY)).then_some(())
    });

    let outage = world.sandbox.fail(Service::GitHub, Fault::Status(503));
    wait_for("a failed check", || {
        assert!(sees("acme/payroll"));
        world
            .server
            .log()
            .contains("cannot check a person's access")
            .then_some(())
    });
    world.sandbox.remove_hook(outage);

    world.sandbox.github.revoke_authorization("writer");
    wait_for("the session's end", || {
        (writer.get("/").status == 303).then_some(())
    });
}

#[test]
fn a_sign_in_that_goes_wrong_says_why_and_starts_no_session() {
    let (stage, ..) = two_teams();
    let world = stage.serve();
    let server = &world.server;
    let refused = |response: Response, reason: &str| {
        assert_eq!(response.header("set-cookie"), "");
        assert_has(&readable(&response.text), &[reason, "Sign in with GitHub"]);
    };
    refused(
        come_back(server, "stranger"),
        "stranger has no access to any repository",
    );
    refused(come_back(server, ""), "you declined");

    // Nobody can be signed in as someone else by following their link.
    let (own_cookie, _) = authorize(server, "writer");
    let (cookie, path) = authorize(server, "reader");
    let follow = |cookie: &str| server.send("GET", &path, &[("cookie", cookie)], "");
    refused(follow(&own_cookie), "not started in this browser");
    assert_eq!(follow(&cookie).status, 303);
    refused(follow(&cookie), "bad_verification_code");
}

#[test]
fn signing_out_ends_every_copy_of_the_cookie_and_the_database_holds_no_token() {
    let (stage, ..) = two_teams();
    let mut world = stage.serve();
    let cookies = [
        person(&world.server, "writer").cookie,
        sign_in(&world.server, API_TOKEN),
    ];
    let log = world.server.log();
    world.restart();

    let files = ["arnsync.db", "arnsync.db-wal"];
    let stored = files.map(|name| std::fs::read(world.data.path().join(name)).unwrap_or_default());
    let stored = String::from_utf8_lossy(&stored.concat()).into_owned();
    let mut secrets = world.sandbox.github.issued_tokens();
    secrets.extend(
        cookies
            .iter()
            .map(|cookie| cookie.split_once('=').unwrap().1.to_owned()),
    );
    assert!(stored.contains("writer"));
    assert!(
        secrets
            .iter()
            .all(|secret| !stored.contains(secret) && !log.contains(secret))
    );

    for cookie in cookies {
        let visitor = Visitor {
            server: &world.server,
            cookie,
        };
        assert_eq!(visitor.get("/session").status, 204);
        visitor.press("/sign-out", &[]);
        assert_eq!(visitor.get("/session").status, 303);
        assert_eq!(visitor.get("/api/v1/runs").status, 401);
    }
}

#[test]
fn a_new_api_token_ends_the_sessions_of_the_old_one() {
    let mut world = World::proposed("");
    let cookie = sign_in(&world.server, API_TOKEN);
    world
        .stage
        .variables
        .push(("ARNSYNC_API_TOKEN", "another".into()));
    world.restart();
    assert_eq!(
        world
            .server
            .send("GET", "/", &[("cookie", &cookie)], "")
            .status,
        303
    );
}

#[test]
fn the_read_only_token_reads_everything_and_changes_nothing() {
    let world = Stage::new("").set("ARNSYNC_READ_TOKEN", READ_TOKEN).serve();
    let call = |path: &str, body: Value| world.server.call(READ_TOKEN, path, &body);

    assert_has(
        &call("/api/v1/environments", Value::Null).text,
        &[REPOSITORY],
    );
    assert_eq!(call("/api/v1/impact", json!({"changes": []})).status, 200);
    assert_eq!(
        call("/api/v1/dispatch", json!({"repository": REPOSITORY})).status,
        403
    );
    let cookie = sign_in(&world.server, READ_TOKEN);
    let visitor = Visitor {
        server: &world.server,
        cookie,
    };
    assert_has(&visitor.reads("/"), &[REPOSITORY]);
    assert_eq!(refresh(&visitor, &world.repo, "staging"), 403);

    let mut status = world.command();
    status
        .env_remove("ARNSYNC_API_TOKEN")
        .env("ARNSYNC_SERVER", &world.server.url);
    Outcome::of(status.arg("status"))
        .exits(0)
        .says(&[REPOSITORY]);

    let series = r#"arnsync_environment_status{repository="acme/gitops",environment="staging",status="proposed"} 1"#;
    assert_has(
        &call("/metrics", Value::Null).text,
        &[series, "arnsync_dead_ids 0"],
    );
    let open = world.server.call("wrong", "/metrics", &Value::Null);
    assert!(open.status == 200 && !open.text.contains(REPOSITORY));
}

#[test]
fn after_ten_wrong_guesses_even_the_right_token_is_refused_but_only_to_the_guesser() {
    let world = World::proposed("");
    let guesser = ("x-forwarded-for", "192.0.2.7");
    let call = |token: &str| {
        let bearer = format!("Bearer {token}");
        let headers = [guesser, ("authorization", &bearer)];
        world
            .server
            .send("GET", "/api/v1/runs", &headers, "")
            .status
    };
    // A program that repeats an old token is no guesser.
    assert_eq!([(); 20].map(|()| call("old")), [401; 20]);
    assert_eq!(call(API_TOKEN), 200);

    let mut guess = 0;
    wait_for("the limit", || {
        guess += 1;
        (call(&guess.to_string()) == 429).then_some(())
    });
    assert!(guess >= 10);
    assert_eq!(call(API_TOKEN), 429);
    let form = submit(
        &world.server,
        "/sign-in",
        &[guesser],
        &[("token", API_TOKEN)],
    );
    assert_has(&form.text, &["too many wrong tokens"]);
    world.server.api("/runs");
}

#[test]
fn without_the_api_token_people_can_still_sign_in() {
    let (stage, ..) = two_teams();
    let world = stage.set("ARNSYNC_API_TOKEN", "").serve();
    let page = world.server.send("GET", "/sign-in", &[], "").text;
    assert_has(
        &attribute(&page, "class=\"button\" href=\""),
        &["/sign-in/github"],
    );
    assert!(!page.contains("name=\"token\""));
    assert_has(&person(&world.server, "writer").reads("/"), &[REPOSITORY]);
}

#[test]
fn half_of_the_settings_for_signing_in_is_an_error() {
    let stage = Stage::new("").set("ARNSYNC_GITHUB_CLIENT_ID", "Iv23li");
    stage
        .run(&["serve"])
        .exits(1)
        .says(&["no client secret", "ARNSYNC_GITHUB_CLIENT_SECRET"]);
}

#[test]
fn an_organisation_that_refuses_a_person_hides_only_its_own_repositories() {
    let (stage, ..) = two_teams();
    let foreign = stage.sandbox.github.repo("payroll-corp/ungranted");
    foreign.permit("writer", Permission::Read);
    let path = format!(
        "/user/installations/{}/",
        stage.sandbox.github.install("payroll-corp")
    );
    let world = stage.serve();
    world.sandbox.fail(
        move |call: &Call| call.path.contains(&path),
        Fault::AccessDenied,
    );
    let page = person(&world.server, "writer").reads("/repositories");
    assert!(
        page.contains(REPOSITORY) && !page.contains(SECRET_WORD),
        "{page}"
    );
}
