//! What each command prints: its main output as a snapshot, and users' text under GitHub Actions.

use arnsync_sandbox::API_TOKEN;
use insta::assert_snapshot;
use regex::Regex;
use serde_json::json;

use crate::harness::*;

/// Everything that a command printed, without what differs between runs.
pub fn steady(outcome: &Outcome) -> String {
    let mut text = outcome.text();
    for (pattern, replacement) in [
        (r"127\.0\.0\.1:\d+", "HOST"),
        (r"\d{4}-\d\d-\d\dT[\d:]+Z", "TIME"),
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

/// Both forms that the runner obeys, at the start of a line and behind characters that it passes over.
const COMMANDS: &str = "a\n::add-mask::one\n \u{a0}::stop-commands::two\nb ##[error]three";

#[track_caller]
fn assert_only_text(text: &str) {
    assert_has(text, &["three"]);
    for line in text.split(['\n', '\r']) {
        assert!(
            !line.trim_start().starts_with("::") && !line.contains("##["),
            "{line}\nin:\n{text}"
        );
    }
}

#[test]
fn under_github_actions_no_command_prints_a_workflow_command() {
    let project = Project::new();
    let arn = project.staging.target_group("web").id();
    project.write(
        "environments/staging/notes.txt",
        format!("{COMMANDS}\nold\n"),
    );
    project.write(
        "environments/staging/notes.txt.gotmpl",
        format!("{COMMANDS}\nnew\n"),
    );
    project.write(
        "environments/staging/fails.txt.gotmpl",
        format!("{{{{ fail {} }}}}", json!(COMMANDS)),
    );
    project.write(
        "environments/staging/##[error]three.yaml",
        format!("arn: {arn}\n"),
    );
    let in_actions =
        |arguments: &[&str]| Outcome::of(project.command(arguments).env("GITHUB_ACTIONS", "true"));
    for arguments in [
        &["plan"][..],
        &["plan", "--format", "json"],
        &["check"],
        &["check", "--format", "sarif"],
        &["adopt"],
        &["doctor"],
        &["render"],
        &["plan", "-e", COMMANDS],
        &["plan", "--format", COMMANDS],
    ] {
        println!("{arguments:?}");
        assert_only_text(&in_actions(arguments).text());
    }

    let as_json = ["plan", "--format", "json"];
    assert_eq!(in_actions(&as_json).json(), project.run(&as_json).json());
    project.run(&["plan"]).says(&["##[error]three"]);
    in_actions(&["check", "--format", "github"]).says(&["::error file="]);
}

#[test]
fn under_github_actions_a_servers_words_are_no_workflow_commands() {
    let stage = Stage::new("").set("GITHUB_ACTIONS", "true");
    let broken = format!("{}: 1\n", json!(COMMANDS));
    stage.repo.commit("main", "Break", [config(&broken)]);
    let world = stage.serve();
    let server = &world.server.url;
    let dispatched = world.run(&[
        "dispatch",
        "--server",
        server,
        "--repository",
        REPOSITORY,
        "--wait",
    ]);
    assert_only_text(&dispatched.exits(1).text());
    assert_only_text(&world.server.log());
}
