//! Several servers on one real PostgreSQL.

use std::process::Command;

use arnsync_sandbox::{Server, wait_for};
use serde_json::json;
use tempfile::TempDir;

use super::programs::Postgres;
use crate::alerts::notifying;
use crate::dashboard::{Visitor, sign_in};
use crate::harness::*;

const REPOSITORIES: usize = 10;
const ENVIRONMENTS: usize = 20;

#[test]
#[ignore = "needs PostgreSQL"]
fn three_replicas_serve_200_environments_while_one_dies_and_the_database_restarts() {
    let postgres = Postgres::start();
    let stage = Stage::new("")
        .set("DATABASE_URL", &postgres.url)
        .set("ARNSYNC_LEASE", "6s")
        .set("ARNSYNC_WORKERS", 4)
        .set("ARNSYNC_LOG", "info");
    stage.repo.delete();
    let environments: String = (1..ENVIRONMENTS)
        .map(|number| format!("  e{number}: {{ account: \"{STAGING}\" }}\n"))
        .collect();
    let settings = environments
        + "render: [{template: web.gotmpl, output: 'environments/{environment}/web.yaml'}]\n";
    let repos: Vec<_> = (0..REPOSITORIES)
        .map(|number| {
            stage.sandbox.github.create_repo(
                &format!("acme/r{number}"),
                [config(&settings), ("web.gotmpl", template("web"))],
            )
        })
        .collect();
    let open = || {
        repos
            .iter()
            .map(|repo| repo.open_pulls().len())
            .sum::<usize>()
    };

    let folders = [(); 3].map(|()| TempDir::new().unwrap());
    let mut replicas = folders.each_ref().map(|folder| {
        Server::start(
            &stage.sandbox,
            stage.command().env("ARNSYNC_DATA_DIR", folder.path()),
        )
    });
    wait_for("the first pull requests", || (open() >= 40).then_some(()));
    for replica in &replicas {
        replica.log_with("Opened a pull request");
    }
    replicas[0].kill();
    wait_for("more", || (open() >= 100).then_some(()));
    postgres.restart();
    wait_for("all of them", || {
        (open() == REPOSITORIES * ENVIRONMENTS).then_some(())
    });
    wait_for("the runs that were cut off", || {
        (replicas[2].metric("environments{status=\"proposed\"") == 200.0).then_some(())
    });
    replicas[2].settle();

    for repo in &repos {
        assert_eq!(repo.pulls().len(), ENVIRONMENTS);
        for pull in repo.pulls() {
            assert_has(&repo.diff(pull.number), &[&stage.web.id()]);
            assert_eq!(
                (pull.labels.len(), repo.check_runs(&pull.head).len()),
                (1, 1)
            );
        }
    }
    // What one replica accepts, another can report.
    stage.sandbox.reset_calls();
    let accepted = replicas[1]
        .call(
            arnsync_sandbox::API_TOKEN,
            "/api/v1/dispatch",
            &json!({"repository": "acme/r0"}),
        )
        .json();
    wait_for("the dispatch", || {
        (replicas[2].api(&format!("/dispatches/{}", accepted["id"].as_str().unwrap()))["state"]
            == "done")
            .then_some(())
    });
    assert!(stage.sandbox.calls().writes().is_empty());
}

#[test]
#[ignore = "needs PostgreSQL"]
fn three_replicas_and_a_restart_send_one_alert_and_one_recovery() {
    let postgres = Postgres::start();
    let stage = Stage::new("")
        .set("DATABASE_URL", &postgres.url)
        .set("ARNSYNC_REFRESH_EVERY", "1s");
    let (stage, inbox) = notifying(stage, "slack", "");
    let folders = [(); 3].map(|()| TempDir::new().unwrap());
    let start = |folder: &TempDir| {
        Server::start(
            &stage.sandbox,
            stage.command().env("ARNSYNC_DATA_DIR", folder.path()),
        )
    };
    let mut replicas = folders.each_ref().map(start);
    let refresh_on_each = |replicas: &[Server]| {
        for replica in replicas {
            replica.dispatch(&json!({"repository": REPOSITORY}));
        }
    };
    refresh_on_each(&replicas);
    stage.repo.merge(1);
    refresh_on_each(&replicas);
    let cookie = sign_in(&replicas[0], arnsync_sandbox::API_TOKEN);

    stage.web.recreate();
    assert_has(&inbox.alert(0).body, &["has 1 dead id", "#2> repairs it"]);
    for (replica, folder) in replicas.iter_mut().zip(&folders) {
        replica.terminate();
        replica.wait();
        *replica = start(folder);
    }
    refresh_on_each(&replicas);
    stage.repo.merge(2);
    assert_has(&inbox.alert(1).body, &["has recovered"]);
    refresh_on_each(&replicas);
    wait_for("the deliveries", || {
        (replicas[0].metric("queued_alerts") == 0.0).then_some(())
    });
    assert_eq!(inbox.alerts().len(), 2);

    // A sign-in on one replica holds on another.
    let visitor = Visitor {
        server: &replicas[1],
        cookie,
    };
    let page = visitor.reads(&format!("/resource?id={}", stage.web.id()));
    assert_has(&page, &["Recreated", "proposed in #2"]);
}

/// The store's own tests are in the library, and take their database from a variable.
#[test]
#[ignore = "needs PostgreSQL and cargo"]
fn the_store_passes_its_tests_on_postgresql() {
    let postgres = Postgres::start();
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR")).args([
        "test",
        "--locked",
        "--lib",
        "store::",
        "--",
        "--nocapture",
    ]);
    // What cargo sets for a test would make it build the dependencies again.
    std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
        .for_each(|(name, _)| _ = cargo.env_remove(name));
    Outcome::of(cargo.env("ARNSYNC_TEST_POSTGRES", &postgres.url))
        .exits(0)
        .says(&["on PostgreSQL"]);
}
