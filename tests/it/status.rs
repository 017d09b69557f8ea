//! The check on the base commit: dead ids, waiting files and holds.

use arnsync_sandbox::wait_for;

use crate::harness::*;

#[test]
fn a_dead_id_is_urgent_until_its_repair_is_merged() {
    let world = World::in_sync("");
    assert!(world.repo.check_runs("main").is_empty());
    let old = world.web.id();
    world.web.recreate();
    assert_eq!(world.refresh()["status"], "dead");
    let check = world.check("main", "arnsync/staging");
    assert_eq!(
        (check.conclusion.unwrap().as_str(), check.title.as_str()),
        ("failure", "1 dead id")
    );
    assert_has(&check.summary, &["Urgent", &old, "See #2"]);
    assert_eq!(world.server.metric("dead_ids"), 1.0);
    world.assert_quiet();

    world.merge(2);
    assert_eq!(
        world.check("main", "arnsync/staging").conclusion.unwrap(),
        "success"
    );
    world.push([("README.md", "Hello".into())]);
    world.assert_quiet();
}

#[test]
fn a_waiting_file_is_tried_again_with_one_check_for_all_tries() {
    let world = World::in_sync("");
    world.push([(API_TEMPLATE, template("web2"))]);
    let runs = || world.server.metric("runs_total{kind=\"sync\"");
    let before = runs();
    wait_for("three more tries", || {
        (runs() >= before + 3.0).then_some(())
    });
    let checks = world.repo.check_runs("main");
    assert_eq!(
        (
            checks.len(),
            checks[0].conclusion.as_deref(),
            checks[0].annotations[0].path.as_str()
        ),
        (1, Some("neutral"), API_TEMPLATE)
    );
    assert_has(&checks[0].summary, &["did you mean `web`?"]);

    world.staging.target_group("web2");
    wait_for("the pull request", || world.repo.open_pulls().pop());
    world.settle();
    assert_eq!(
        world.check("main", "arnsync/staging").conclusion.unwrap(),
        "success"
    );
}

#[test]
fn a_hold_closes_the_pull_request_and_reports_the_drift_until_it_ends() {
    let world = World::proposed("");
    world.push([config(
        "hold: [{files: '**/web.yaml', reason: migration}]\n",
    )]);
    assert_eq!(
        (world.repo.open_pulls().len(), &world.state()["status"]),
        (0, &"held".into())
    );
    assert_has(
        &world.check("main", "arnsync/staging").summary,
        &["web.yaml has drifted", "migration"],
    );
    world.assert_quiet();

    world.push([config(
        "hold: [{files: '**/web.yaml', until: 2020-01-01}]\n",
    )]);
    assert!(world.is_current(BRANCH));
}

#[test]
fn an_app_that_may_not_write_checks_still_proposes() {
    let stage = Stage::new("");
    stage
        .sandbox
        .github
        .configure(|settings| drop(settings.permissions.remove("checks")));
    let world = stage.serve();
    assert_eq!(
        (world.pull().number, &world.state()["status"]),
        (1, &"proposed".into())
    );
    assert_has(
        &world.state()["notes"].to_string(),
        &["could not write the check", "checks=write"],
    );
}

#[test]
fn a_run_that_fails_does_not_make_a_dead_id_look_repaired() {
    let world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    world.push([(
        ".arnsync.yaml",
        CONFIG.replace("role/arnsync", "role/other"),
    )]);
    assert_eq!(
        (
            world.state()["error"].is_string(),
            world.server.metric("dead_ids")
        ),
        (true, 1.0)
    );
}
