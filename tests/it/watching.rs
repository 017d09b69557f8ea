//! The server watches every id, whether anything keeps it or not.

use arnsync_sandbox::Fault;

use crate::harness::*;

const SERVICE: &str = "environments/staging/service.json";
const SETTINGS: &str = "environments/staging/.env";
const PARTNERS_GROUP: &str = "sg-0f55e44d33c22b11a";

fn service(arn: &str) -> String {
    format!("{{\n  \"loadBalancers\": [\n    {{\"targetGroupArn\": \"{arn}\"}}\n  ]\n}}\n")
}

#[test]
fn a_pasted_arn_that_dies_is_urgent_and_its_successor_is_suggested() {
    let world = World::in_sync("");
    let api = world.staging.target_group("api");
    world.push([(SERVICE, service(&api.id()))]);
    let healthy = world.refresh();
    assert_eq!(healthy["status"], "inSync");
    assert_eq!(healthy["coverage"]["kept"], 1);
    assert_eq!(healthy["coverage"]["watched"], 1);
    assert!(world.repo.check_runs("main").is_empty());

    let successor = api.recreate();
    assert_eq!(world.refresh()["status"], "dead");
    let check = world.check("main", "arnsync/staging");
    assert_eq!(check.title, "1 dead id");
    assert_eq!(check.annotations[0].path, SERVICE);
    assert_eq!(check.annotations[0].start_line, 3);
    assert_has(
        &check.summary,
        &[&successor, "1 kept, 1 watched, 0 unchecked"],
    );
    assert_eq!(world.server.metric("dead_ids"), 1.0);
    assert!(world.repo.open_pulls().is_empty());
    world.assert_quiet();

    world.push([(SERVICE, service(&successor))]);
    let check = world.check("main", "arnsync/staging");
    assert_eq!(check.conclusion.unwrap(), "success");
}

#[test]
fn a_bare_id_is_dead_only_if_it_was_seen_live() {
    let mut world = World::in_sync("");
    let group = world.staging.security_group("edge");
    world.push([(
        SETTINGS,
        format!("OURS={}\nTHEIRS={PARTNERS_GROUP}\n", group.id()),
    )]);
    assert_eq!(world.refresh()["status"], "inSync");
    let check = world.check("main", "arnsync/staging");
    assert_eq!(check.title, "1 id not found");
    assert_eq!(check.conclusion.unwrap(), "neutral");

    let successor = group.recreate();
    assert_eq!(world.refresh()["deadIds"], 1);
    let summary = world.check("main", "arnsync/staging").summary;
    assert_has(&summary, &["securityGroup edge", &successor]);

    world.server.kill();
    std::fs::remove_dir_all(world.data.path()).unwrap();
    std::fs::create_dir(world.data.path()).unwrap();
    world.restart();
    world.settle();
    assert_eq!(world.refresh()["status"], "inSync");
    assert_eq!(
        world.check("main", "arnsync/staging").title,
        "2 ids not found"
    );
}

#[test]
fn a_denied_read_leaves_ids_unchecked_and_is_not_repeated() {
    let world = World::in_sync("");
    let role = world
        .sandbox
        .aws
        .role(&role(STAGING))
        .deny("DescribeSecurityGroups");
    let group = world.staging.security_group("edge");
    world.push([(SETTINGS, format!("GROUP={}\n", group.id()))]);
    world.sandbox.reset_calls();
    let result = world.refresh();
    assert_eq!(result["status"], "inSync");
    assert_eq!(result["coverage"]["unchecked"], 1);
    assert_has(
        &result["coverage"]["reasons"].to_string(),
        &["DescribeSecurityGroups"],
    );
    assert_eq!(world.sandbox.calls().count("DescribeSecurityGroups"), 0);
    assert!(world.repo.check_runs("main").is_empty());

    role.allow("DescribeSecurityGroups");
    assert_eq!(world.dispatch(true)["coverage"]["watched"], 1);
}

#[test]
fn a_failed_read_holds_up_no_repair() {
    let world = World::in_sync("");
    let group = world.staging.security_group("edge");
    world.push([(SETTINGS, format!("GROUP={}\n", group.id()))]);
    world
        .sandbox
        .fail("DescribeSecurityGroups", Fault::Status(500));
    world.web.recreate();
    let result = world.refresh();
    assert_eq!(result["error"], serde_json::Value::Null);
    assert_eq!(result["deadIds"], 1);
    assert_eq!(result["coverage"]["unchecked"], 1);
    assert!(world.is_current(BRANCH));
}

#[test]
fn a_push_to_a_shared_file_starts_a_run() {
    let world = World::in_sync("sharedPaths: argocd/appset.yaml\n");
    let gone = world.staging.target_group("gone");
    gone.delete();
    let theirs = world.production.security_group("edge").id();
    world.push([(
        "argocd/appset.yaml",
        format!("a: {}\nb: {theirs}\n", gone.id()),
    )]);
    let state = world.state();
    assert_eq!(state["deadIds"], 1);
    assert_eq!(state["coverage"]["unchecked"], 1);
}
