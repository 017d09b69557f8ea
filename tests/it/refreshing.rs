//! What a refresh of many environments costs, and that no saving makes a run read something too old.

use arnsync_sandbox::{Repo, wait_for};
use serde_json::json;

use crate::harness::*;

const ENVIRONMENTS: usize = 8;

fn values(number: usize) -> String {
    format!("environments/e{number}/values.yaml")
}

fn marked(arn: &str) -> String {
    format!("arn: {arn} # arnsync: targetGroup web\n")
}

/// A repository whose environments are all in staging's account, and all hold the ARN of `web`.
fn add_repository(stage: &Stage, name: &str) -> Repo {
    let mut settings = format!("region: {REGION}\nrole: {}\nenvironments:\n", role(STAGING));
    let mut files = Vec::new();
    for number in 0..ENVIRONMENTS {
        settings += &format!("  e{number}: {{ account: \"{STAGING}\" }}\n");
        files.push((values(number), marked(&stage.web.id())));
    }
    files.push((".arnsync.yaml".to_owned(), settings));
    stage.sandbox.github.create_repo(name, files)
}

/// A stage with two such repositories, and no other.
fn fleet() -> (Stage, [Repo; 2]) {
    let stage = Stage::new("");
    stage.repo.delete();
    let repos = ["acme/one", "acme/two"].map(|name| add_repository(&stage, name));
    (stage, repos)
}

/// Refreshes everything once, as each start does. The sandbox's log then holds only that.
fn refresh_all(world: &mut World) {
    world.settle();
    world.sandbox.reset_calls();
    world.restart();
    world.settle();
}

/// Dispatches all of a repository's environments, and gives their statuses.
fn dispatch_all(world: &World, repo: &Repo) -> Vec<String> {
    world.settle();
    world.sandbox.reset_calls();
    let dispatch = world.server.dispatch(&json!({"repository": repo.name()}));
    let results = dispatch["environments"].as_array().unwrap().iter();
    results
        .map(|target| target["result"]["status"].as_str().unwrap().to_owned())
        .collect()
}

#[test]
fn a_refresh_lists_each_repositorys_refs_once() {
    let (stage, repos) = fleet();
    let mut world = stage.serve();
    refresh_all(&mut world);
    assert_eq!(world.server.metric("runs_total{kind=\"sync\""), 16.0);
    assert_eq!(world.sandbox.calls().count("git list"), 2);

    // A dispatch's syncs are requested by its scan, and so cannot use the scan's listing.
    assert_eq!(dispatch_all(&world, &repos[0]), ["inSync"; ENVIRONMENTS]);
    assert_eq!(world.sandbox.calls().count("git list"), 2);
}

#[test]
fn the_timer_refreshes_all_repositories_together() {
    let (stage, _repos) = fleet();
    let world = stage.set("ARNSYNC_REFRESH_EVERY", "5s").serve();
    let syncs = || world.server.metric("runs_total{kind=\"sync\"");
    // A busy machine may run one refresh into the next, so this waits for one that stands alone.
    wait_for("a refresh that lists each repository once", || {
        world.settle();
        let before = syncs();
        world.sandbox.reset_calls();
        wait_for("a refresh", || (syncs() > before).then_some(()));
        world.settle();
        let calls = world.sandbox.calls();
        let counts = ["git list"].map(|action| calls.count(action));
        (syncs() - before == 16.0 && counts == [2]).then_some(())
    });
}
