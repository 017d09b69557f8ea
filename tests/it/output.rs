//! What each command prints: its main output as a snapshot, and users' text under GitHub Actions.

use arnsync_sandbox::API_TOKEN;
use insta::assert_snapshot;
use regex::Regex;

use crate::harness::*;

/// Everything that a command printed, without what differs between runs.
fn steady(outcome: &Outcome) -> String {
    let mut text = outcome.text();
    for (pattern, replacement) in [
        (r"127\.0\.0\.1:\d+", "HOST"),
        (r"SQLite in .*", "SQLite in FOLDER"),
    ] {
        text = Regex::new(pattern)
            .unwrap()
            .replace_all(&text, replacement)
            .into_owned();
    }
    // Each random id gets a number, so that a snapshot still shows which are the same.
    let random = Regex::new(r"\b[0-9a-f]{16,40}\b").unwrap();
    let mut number = 0;
    while let Some(found) = random.find(&text) {
        number += 1;
        text = text.replace(found.as_str(), &format!("ID{number}"));
    }
    text
}

/// A checkout whose `web` was recreated since it was rendered, and whose `api` does not exist yet.
fn drifted() -> Project {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(WEB_TEMPLATE, template("web"));
    project.run(&["render"]).exits(0);
    web.recreate();
    project.write(API_TEMPLATE, template("api"));
    project
}

#[test]
fn plan_and_render() {
    let project = drifted();
    assert_snapshot!("plan", steady(&project.run(&["plan"]).exits(3)));
    assert_snapshot!(
        "plan_json",
        steady(&project.run(&["plan", "--format", "json"]).exits(3))
    );
    assert_snapshot!("render", steady(&project.run(&["render"]).exits(3)));
}

#[test]
fn inventory_and_iam_policy() {
    let project = drifted();
    assert_snapshot!("inventory", steady(&project.run(&["inventory"]).exits(0)));
    assert_snapshot!("iam_policy", steady(&project.run(&["iam-policy"]).exits(0)));
}

#[test]
fn check() {
    let project = Project::new();
    project.write(
        "environments/staging/a.yaml",
        "vpc: '' # arnsync: vcp main\n",
    );
    assert_snapshot!("check", steady(&project.run(&["check"]).exits(1)));
}

#[test]
fn init_and_adopt() {
    let project = Project::new();
    let arn = project.staging.target_group("web").id();
    project.write("environments/staging/values.yaml", format!("arn: {arn}\n"));
    assert_snapshot!("adopt", steady(&project.run(&["adopt"])));
    std::fs::remove_file(project.path(".arnsync.yaml")).unwrap();
    assert_snapshot!("init", steady(&project.run(&["init"]).exits(0)));
}

#[test]
fn doctor_and_sync() {
    let stage = Stage::new("");
    assert_snapshot!("doctor", steady(&stage.run(&["doctor"]).exits(0)));
    let synced = Outcome::of(stage.job().args(["sync", "--repository", REPOSITORY]));
    assert_snapshot!("sync", steady(&synced.exits(0)));
}

#[test]
fn dispatch() {
    let world = World::in_sync("");
    world.web.recreate();
    let mut command = arnsync();
    command
        .env("ARNSYNC_API_TOKEN", API_TOKEN)
        .env("ARNSYNC_SERVER", &world.server.url);
    command.args(["dispatch", "--repository", REPOSITORY, "--wait"]);
    assert_snapshot!("dispatch", steady(&Outcome::of(&mut command).exits(0)));
}
