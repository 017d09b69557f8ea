//! The main job: each trigger ends in a pull request with the right ids.

use arnsync_sandbox::{Call, DeliveryMode, Phase, Service, wait_for};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_push_becomes_a_pull_request_and_a_second_run_writes_nothing() {
    let world = World::in_sync("");
    let api = world.staging.target_group("api");
    let vpc = world.staging.vpc("main");
    world.push([
        (API_TEMPLATE, template("api")),
        (
            "environments/staging/net.yaml.tera",
            "vpc: {{ vpc(name=\"main\") }}\n".into(),
        ),
    ]);

    let pull = world.pull();
    assert_eq!(
        (pull.title.as_str(), pull.head.as_str(), &pull.labels[..]),
        (
            "Update AWS ids in staging",
            BRANCH,
            &["auto".to_owned()][..]
        )
    );
    assert_eq!(
        world.repo.changed_files(pull.number),
        [API, "environments/staging/net.yaml"]
    );
    assert_has(
        &world.repo.diff(pull.number),
        &[
            &format!("+arn: {}", api.id()),
            &format!("+vpc: {}", vpc.id()),
        ],
    );
    let commit = &world.repo.log(BRANCH)[0];
    assert_eq!(commit.parents, [world.repo.head("main").unwrap()]);
    assert_has(&commit.message, &["Arnsync-Change: v1 "]);
    assert_eq!(
        world.check(BRANCH, "arnsync").conclusion.unwrap(),
        "success"
    );
    world.assert_quiet();
}

#[test]
fn the_body_tells_a_reviewer_what_died_and_what_replaces_it() {
    let world = World::in_sync("");
    world.push([(API_TEMPLATE, template("wbe"))]);
    let old = world.web.id();
    let new = world.web.recreate();
    world.refresh();

    let body = world.pull().body.replace(&old, "OLD").replace(&new, "NEW");
    let hash = |arn: &str| arn.rsplit('/').next().unwrap().to_owned();
    let body = body.replace(&hash(&old), "OLD").replace(&hash(&new), "NEW");
    insta::assert_snapshot!(body.split_once('\n').unwrap().1);
}

#[test]
fn it_starts_without_a_webhook_and_the_timer_finds_drift() {
    let stage = Stage::new("").set("ARNSYNC_REFRESH_EVERY", "1s");
    stage.sandbox.github.webhooks.set_mode(DeliveryMode::Drop);
    let _server = stage.start();
    wait_for("the first pull request", || stage.repo.open_pulls().pop());
    stage.repo.merge(1);
    stage.web.recreate();
    wait_for("the repair", || {
        (stage.is_current(BRANCH) && stage.repo.open_pulls().len() == 1).then_some(())
    });
}

#[test]
fn a_refresh_without_drift_makes_no_call_that_github_counts() {
    let mut world = World::in_sync("");
    world
        .stage
        .variables
        .push(("ARNSYNC_REFRESH_EVERY", "1s".into()));
    world.restart();
    world.settle();
    world.sandbox.reset_calls();
    wait_for("three refreshes", || {
        (world.sandbox.calls().count("DescribeTargetGroups") >= 3).then_some(())
    });
    let calls = world.sandbox.calls();
    assert_eq!(
        (calls.writes().len(), calls.rate_limited().actions()),
        (0, vec![])
    );
}

#[test]
fn only_a_push_that_touches_an_environments_inputs_asks_aws() {
    let world = World::in_sync(AND_PRODUCTION);
    world.production.target_group("web");
    world.sandbox.reset_calls();
    world.push([
        ("README.md", "Hello".into()),
        ("environments/staging-old/a.yaml.gotmpl", template("web")),
    ]);
    world.repo.commit(
        "feature",
        "Not on the base",
        [(API_TEMPLATE, template("web"))],
    );
    world.settle();
    assert_eq!(world.sandbox.calls().count(Service::Aws), 0);

    world.push([("environments/production/web.yaml.gotmpl", template("web"))]);
    assert!(
        world
            .sandbox
            .calls()
            .matching(Service::Aws)
            .iter()
            .all(|call| call.role == Some(role(PRODUCTION)))
    );
    assert_has(&world.repo.diff(world.pull().number), &[PRODUCTION]);
}

#[test]
fn a_push_is_judged_by_its_trees_not_by_its_payload() {
    let world = World::in_sync("");
    // A force push lists no commits for what it drops.
    world
        .repo
        .force_push("main", &world.repo.log("main").pop().unwrap().sha);
    world.settle();
    assert_eq!(world.repo.changed_files(world.pull().number), [WEB]);
}

#[test]
fn a_thousand_services_cost_one_assume_role_and_one_call_for_each_page() {
    let stage = Stage::new("");
    stage.staging.vpc("main");
    let files = (1..1000).map(|number| {
        stage.staging.target_group(&format!("service-{number}"));
        (
            format!("environments/staging/{number}/values.yaml.gotmpl"),
            format!(
                "arn: {{{{ targetGroup \"service-{number}\" }}}}\nvpc: {{{{ vpc \"main\" }}}}\n"
            ),
        )
    });
    stage
        .repo
        .commit("main", "Add services", files.collect::<Vec<_>>());
    let world = stage.serve();

    let calls = world.sandbox.calls().matching(Service::Aws);
    assert_eq!(
        Vec::from_iter(calls.by_action()),
        [
            ("AssumeRole", 1),
            ("DescribeTargetGroups", 3),
            ("DescribeVpcs", 1)
        ]
    );
    assert_eq!(world.repo.changed_files(1).len(), 1000);
    assert_has(&world.pull().body, &["more; the diff has them all"]);
    world.assert_quiet();
    assert_eq!(world.sandbox.calls().count("AssumeRole"), 0);
}

#[test]
fn a_burst_of_pushes_is_acknowledged_and_merges_into_a_few_runs() {
    let world = World::in_sync("");
    let gate = world
        .sandbox
        .hold_next(Phase::Before, "DescribeTargetGroups");
    world
        .repo
        .commit("main", "First", [(API_TEMPLATE, template("web"))]);
    gate.wait();
    world.repo.commit(
        "main",
        "Last",
        [(API_TEMPLATE, template("web") + "last: true\n")],
    );
    let webhooks = &world.sandbox.github.webhooks;
    webhooks.flush();
    let push = webhooks.deliveries().pop().unwrap();
    for _ in 0..20 {
        (0..50).for_each(|_| webhooks.redeliver(&push));
        webhooks.flush();
    }
    assert_eq!(
        webhooks
            .deliveries()
            .iter()
            .filter(|delivery| delivery.guid == push.guid && delivery.status == Some(202))
            .count(),
        1001
    );

    let before = world.server.metric("runs_total{kind=\"sync\"");
    gate.release();
    world.settle();
    assert!(world.server.metric("runs_total{kind=\"sync\"") - before <= 3.0);
    assert_has(&world.repo.file(BRANCH, API).unwrap(), &["last: true"]);
}

#[test]
fn an_environment_that_never_rests_starves_no_other() {
    let world = Stage::new(AND_PRODUCTION).set("ARNSYNC_WORKERS", 1).serve();
    world.production.target_group("web");
    let reads = |call: &Call| call.is("DescribeTargetGroups") && call.role == Some(role(STAGING));
    let push = |path: &str, round: u32| {
        let text = format!("{}round: {round}\n", template("web"));
        world.repo.commit("main", "Edit", [(path, text)]);
        world.sandbox.github.webhooks.flush();
    };
    let mut gate = world.sandbox.hold_next(Phase::Before, reads);
    push(WEB_TEMPLATE, 0);
    gate.wait();
    push("environments/production/web.yaml.gotmpl", 0);
    for round in 1..=3 {
        push(WEB_TEMPLATE, round);
        let next = world.sandbox.hold_next(Phase::Before, reads);
        std::mem::replace(&mut gate, next).release();
        gate.wait();
    }
    assert!(
        world
            .repo
            .file("arnsync/production", "environments/production/web.yaml")
            .is_some()
    );
}

#[test]
fn kinds_are_read_side_by_side() {
    let world = World::in_sync("");
    let vpc = world.staging.vpc("main").id();
    let text = template("web") + "vpc: {{ vpc \"main\" }}\n";
    world.push([(WEB_TEMPLATE, text.clone())]);
    world.sandbox.reset_calls();
    let actions = ["DescribeTargetGroups", "DescribeVpcs"];
    let gates = actions.map(|action| world.sandbox.hold_next(Phase::Before, action));
    world.repo.commit("main", "Add api", [(API_TEMPLATE, text)]);
    gates.iter().for_each(|gate| drop(gate.wait()));
    // Had one waited for the other to time out, that one would have been made again.
    assert_eq!(
        actions.map(|action| world.sandbox.calls().count(action)),
        [1, 1]
    );
    drop(gates);
    world.settle();
    assert_has(&world.repo.file(BRANCH, API).unwrap(), &[&vpc]);
}

#[test]
fn tokens_are_scoped_to_one_repository_and_kept() {
    let world = World::proposed("");
    world.refresh();
    let minted = world
        .sandbox
        .calls()
        .matching("POST /app/installations/{installation_id}/access_tokens");
    let scopes: Vec<_> = minted.iter().map(|call| call.request_json()).collect();
    assert_eq!(
        scopes,
        [
            json!({"permissions": {"metadata": "read"}}),
            json!({"repository_ids": [world.repo.id()]})
        ]
    );
}

#[test]
fn a_signal_lets_the_run_under_way_finish() {
    for signal in [
        arnsync_sandbox::Server::terminate,
        arnsync_sandbox::Server::interrupt,
    ] {
        let stage = Stage::new("");
        let gate = stage.sandbox.hold_next(Phase::Before, "git push");
        let mut server = stage.start();
        gate.wait();
        assert_eq!(
            ["/healthz", "/readyz"].map(|path| server.send("GET", path, &[], "").status),
            [200, 200]
        );
        signal(&server);
        wait_for("the server to notice", || {
            server.log().contains("stopping").then_some(())
        });
        gate.release();
        assert!(server.wait().success());
        assert_eq!(stage.pull().labels, ["auto"]);
    }
}

#[test]
fn a_second_signal_stops_at_once_and_the_next_server_goes_on() {
    let stage = Stage::new("");
    let gate = stage
        .sandbox
        .hold_next(Phase::Before, "DescribeTargetGroups");
    let mut server = stage.start();
    gate.wait();
    server.terminate();
    wait_for("the server to notice", || {
        server.log().contains("stopping").then_some(())
    });
    server.terminate();
    assert!(server.wait().success());
    assert_has(&server.log(), &["leaving a run for the next server"]);
    assert!(stage.serve().is_current(BRANCH));
}

#[test]
fn the_log_is_json_and_holds_no_secret() {
    let stage = Stage::new("").set("ARNSYNC_LOG", "trace");
    stage
        .sandbox
        .fail_next(1, "git push", arnsync_sandbox::Fault::Status(500));
    stage
        .sandbox
        .fail_next(1, "POST /pulls", arnsync_sandbox::Fault::ExpiredToken);
    let world = stage.serve();
    world.refresh();

    let log = world.server.log_with("Opened a pull request");
    let lines: Vec<serde_json::Value> = log
        .lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect();
    assert!(
        lines
            .iter()
            .any(|line| line["message"] == "Opened a pull request"
                && line["span"]["repository"] == REPOSITORY)
    );
    let shown = format!("{log}{}{}", world.server.api("/runs"), world.pull().body);
    let github = &world.sandbox.github;
    for secret in github.issued_tokens().into_iter().chain([
        github.webhook_secret(),
        arnsync_sandbox::API_TOKEN.into(),
        "PRIVATE KEY".into(),
    ]) {
        assert!(!shown.contains(&secret), "{secret}");
    }
}

#[test]
fn a_base_branch_is_read_under_the_default_branchs_configuration() {
    let stage = Stage::new("baseBranch: release\n");
    stage.repo.commit(
        "release",
        "Try another role",
        [
            (".arnsync.yaml", "not: read".to_owned()),
            (API_TEMPLATE, template("web")),
        ],
    );
    let world = stage.serve();
    assert_eq!(
        (world.pull().base.as_str(), world.repo.changed_files(1)),
        ("release", vec![API.to_owned(), WEB.to_owned()])
    );
    world.push([config(
        "baseBranch: release\nhold: [{files: '**/api.yaml'}]\n",
    )]);
    assert_eq!(world.repo.changed_files(1), [WEB]);
}
