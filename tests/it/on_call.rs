//! What the dashboard tells someone who has been woken up: what is dead, where, and what repairs it.

use arnsync_sandbox::{Fault, Service, wait_for};
use serde_json::json;

use crate::dashboard::{Visitor, attribute, readable, submit};
use crate::harness::*;

const PASTED: &str = "environments/staging/.env";
const NOT_REPAIRED: &str = "No open pull request of arnsync repairs it.";

fn staging(world: &World) -> String {
    let path = format!("/environments/{}/staging", world.repo.id());
    Visitor::operator(&world.server).reads(&path)
}

fn overview(world: &World, query: &str) -> String {
    Visitor::operator(&world.server).reads(&format!("/?{query}"))
}

/// `web` was recreated, and pull request 2 repairs its output.
fn recreated() -> World {
    let world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    world
}

#[test]
fn each_dead_id_has_its_line_and_the_pull_request_that_repairs_it_or_none() {
    let world = World::in_sync("");
    world.push([(PASTED, format!("A=1\nARN={}\n", world.web.id()))]);
    world.web.recreate();
    world.refresh();

    let kept = "web.yaml:2 Kept by a template, web.yaml.gotmpl: targetGroup web Pull request #2 repairs it.";
    let pasted = format!("{PASTED}:2 Watched {NOT_REPAIRED}");
    assert_has(&staging(&world), &[kept, &pasted]);
    assert_has(&overview(&world, ""), &["#2 repairs 1 of 2"]);
}

#[test]
fn a_closed_pull_request_looks_closed_and_repairs_nothing() {
    let world = recreated();
    world.repo.close(2);
    world.settle();
    assert_has(&staging(&world), &["#2 closed", NOT_REPAIRED]);
    assert_has(&overview(&world, ""), &["#2 closed"]);
}

#[test]
fn a_paused_pull_request_repairs_only_while_its_id_is_the_present_one() {
    let world = recreated();
    world.repo.label(2, "arnsync:pause");
    world.settle();
    assert_has(&staging(&world), &["Pull request #2 repairs it."]);

    world.web.recreate();
    world.refresh();
    assert_has(&staging(&world), &["#2 repairs no dead id", NOT_REPAIRED]);
}

#[test]
fn a_failed_run_keeps_the_open_repair_in_sight_and_counts_as_failed() {
    let world = recreated();
    world.sandbox.fail(Service::Aws, Fault::Status(400));
    world.refresh();

    let old = "The files and ids below are an old result";
    assert_has(
        &staging(&world),
        &[
            "The run failed.",
            old,
            "#2 repairs 1 of 1",
            "Pull request #2 repairs it.",
        ],
    );
    assert_has(
        &overview(&world, "status=failed"),
        &["1Dead id", "1Failed", "acme/gitops / staging"],
    );

    world.repo.close(2);
    world.refresh();
    assert_has(&staging(&world), &["None known", NOT_REPAIRED]);
}

#[test]
fn when_the_repository_cannot_be_read_its_last_result_is_marked_as_old() {
    let world = World::in_sync("");
    let is_marked = |reason: &str| {
        let page = staging(&world);
        assert_has(
            &page,
            &[
                "staging Out of date",
                "The repository cannot be read.",
                reason,
                "an old result",
            ],
        );
        assert!(!page.contains('`'), "{page}");
        assert_has(
            &overview(&world, ""),
            &["1Failed", "0In sync", "Out of date was: In sync"],
        );
    };
    let outage = world.sandbox.fail(Service::Git, Fault::Status(503));
    world.refresh();
    is_marked("503");
    world.sandbox.remove_hook(outage);

    world.push([config("regoin: x\n")]);
    is_marked("regoin");
    world.push([config("")]);
    assert_has(&staging(&world), &["staging In sync"]);
}

#[test]
fn the_tiles_follow_the_filter() {
    let world = World::in_sync(AND_PRODUCTION);
    world.web.recreate();
    world.refresh();
    assert_has(&overview(&world, ""), &["1Dead id", "1In sync"]);
    assert_has(
        &overview(&world, "filter=production"),
        &["0Dead id", "1In sync"],
    );
    assert_has(
        &overview(&world, "filter=nothing"),
        &["No environment matches"],
    );
}

#[test]
fn a_resource_has_a_page_with_every_use_and_its_replacements() {
    let world = World::in_sync("");
    let first = world.web.id();
    let files = [config(""), (PASTED, format!("\nARN={first}\n"))];
    world.sandbox.github.create_repo("acme/other", files);
    world.settle();
    let visitor = Visitor::operator(&world.server);
    let link = attribute(
        &visitor.get("/search?q=web").text,
        "class=\"resource\" href=\"",
    );
    let page = visitor.get(&link).text;
    assert_has(
        &readable(&page),
        &[
            "targetGroup web live",
            "Repositories 2",
            "web.yaml:2",
            ".env:2",
        ],
    );
    assert_has(&page, &["/blob/", ".env#L2"]);

    let second = world.web.recreate();
    world.refresh();
    world.merge(2);
    let third = world.web.recreate();
    world.refresh();
    world.merge(3);
    world.server.dispatch(&json!({"repository": "acme/other"}));
    let history = [
        format!("from {second} to {third} acme/gitops / staging targetGroup web, proposed in #3"),
        format!("from {first} to {second} acme/gitops / staging targetGroup web, proposed in #2"),
    ];
    let page = visitor.reads(&link);
    assert_has(
        &page,
        &[
            "web dead",
            "Repositories 1",
            "The same name under another id",
            &history[0],
            &history[1],
        ],
    );
}

#[test]
fn an_error_page_says_what_is_wrong_and_keeps_the_navigation() {
    let world = World::proposed("");
    let visitor = Visitor::operator(&world.server);
    let broken_form = submit(
        &world.server,
        "/refresh",
        &[("cookie", &visitor.cookie)],
        &[],
    );
    for (response, status, message) in [
        (visitor.get("/nowhere"), 404, "there is no such page"),
        (visitor.get("/runs/999"), 404, "there is no such run"),
        (
            visitor.get("/?filter=a&page=two"),
            400,
            "does not understand page=two in its address",
        ),
        (
            visitor.get("/search?state=zombie"),
            400,
            "does not understand state=zombie",
        ),
        (
            visitor.get("/runs?before=1&before=2"),
            400,
            "gives one thing twice",
        ),
        (visitor.get("/refresh"), 405, "cannot be opened that way"),
        (broken_form, 422, "reload the page"),
    ] {
        assert_eq!(response.status, status, "{message}");
        assert_has(
            &readable(&response.text),
            &[message, "Environments", "Sign out"],
        );
    }
}

#[test]
fn each_place_in_a_file_is_judged_by_itself() {
    let world = World::in_sync("");
    let group = world.staging.security_group("edge");
    let text = format!("a: {0} # arnsync: securityGroup edge\nb: {0}\n", group.id());
    world.push([("environments/staging/v.yaml", text)]);
    group.recreate();
    world.refresh();

    let marked = "v.yaml:1 Kept by a marker: securityGroup edge Pull request #2 repairs it.";
    assert_has(
        &staging(&world),
        &[marked, &format!("v.yaml:2 Watched {NOT_REPAIRED}")],
    );
    assert_has(&world.pull().body, &["- `environments/staging/v.yaml:2`"]);
}

#[test]
fn a_pull_request_that_brings_in_another_dead_id_repairs_nothing() {
    let world = World::in_sync("");
    let second = world.web.recreate();
    world.web.recreate();
    world.push([(WEB_TEMPLATE, format!("arn: {second}\n"))]);
    assert_has(&staging(&world), &["#2 repairs no dead id"]);
}

#[test]
fn a_long_rate_limit_is_shown_while_the_refresh_waits() {
    let world = World::in_sync("");
    world
        .sandbox
        .fail(Service::Git, Fault::RateLimit { reset_in: 3000 });
    world.repo.commit("main", "Touch", [("notes.txt", "")]);
    wait_for("the page to say so", || {
        staging(&world)
            .contains("staging Out of date")
            .then_some(())
    });
}
