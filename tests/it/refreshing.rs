//! What a refresh of many environments costs, and that no saving makes a run read something too old.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use arnsync_sandbox::{
    API_TOKEN, DeliveryMode, EVENTS_TOKEN, Fault, Kind, Phase, Repo, Resource, Service, wait_for,
};
use serde_json::json;

use crate::harness::*;

const ENVIRONMENTS: usize = 8;
const LIST: &str = "DescribeTargetGroups";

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
fn a_first_start_lists_each_repositorys_checks_once() {
    let (stage, _repos) = fleet();

    let world = stage.serve();

    assert_eq!(world.server.metric("environments{status=\"inSync\""), 16.0);
    let calls = world.sandbox.calls();
    assert_eq!(calls.count("GET /commits/{ref}/check-runs"), 2);
}

#[test]
fn the_timer_refreshes_all_repositories_together() {
    let (stage, _repos) = fleet();
    let world = stage.set("ARNSYNC_REFRESH_EVERY", "5s").serve();
    let syncs = || world.server.metric("runs_total{kind=\"sync\"");
    // A busy machine may run one refresh into the next, so this waits for one that stands alone.
    wait_for("a refresh that lists everything once", || {
        world.settle();
        let before = syncs();
        world.sandbox.reset_calls();
        wait_for("a refresh", || (syncs() > before).then_some(()));
        world.settle();
        let calls = world.sandbox.calls();
        let counts = ["git list", LIST].map(|action| calls.count(action));
        (syncs() - before == 16.0 && counts == [2, 1]).then_some(())
    });
}

#[test]
fn a_refresh_asks_aws_once_for_each_account_region_kind_and_page() {
    let (stage, repos) = fleet();
    stage.web.tag("app", "web");
    for number in 0..400 {
        stage.staging.target_group(&format!("other-{number}"));
    }
    let vpc = stage.staging.vpc("main").id();
    let parameter = "/public/image";
    stage.staging.parameter(parameter, "v1");
    for repo in &repos {
        let text = format!(
            "arn: {} # arnsync: targetGroup tag:app=web\nvpc: {vpc}\n\
             image: v1 # arnsync: parameter {parameter}\n",
            stage.web.id()
        );
        let files = (0..ENVIRONMENTS).map(|number| (values(number), text.clone()));
        repo.commit("main", "Use more kinds", files);
    }
    let grants = "[{repositories: [acme/*], roles: ['*'], parameters: [/public/*]}]";
    let mut world = stage.set("ARNSYNC_GRANTS", grants).serve();
    let reads = [
        ("DescribeTags", 21),
        (LIST, 2),
        ("DescribeVpcs", 1),
        ("GetParameters", 1),
    ];
    let calls = |world: &World| world.sandbox.calls().matching(Service::Aws);

    refresh_all(&mut world);
    let sessions = [("AssumeRole", 2)];
    assert_eq!(
        Vec::from_iter(calls(&world).by_action()),
        [&sessions[..], &reads].concat()
    );
    assert_eq!(dispatch_all(&world, &repos[0]), ["inSync"; ENVIRONMENTS]);
    assert_eq!(Vec::from_iter(calls(&world).by_action()), reads);
}

#[test]
fn environments_with_different_classic_load_balancers_share_one_listing() {
    let (stage, repos) = fleet();
    let hosts = (0..ENVIRONMENTS).map(|number| {
        let balancer = stage
            .staging
            .create(Kind::ClassicLoadBalancer, &format!("old-{number}"));
        (values(number), format!("host: {}\n", balancer.id()))
    });
    repos[0].commit("main", "Paste hosts", hosts);
    let world = stage.serve();

    assert_eq!(dispatch_all(&world, &repos[0]), ["inSync"; ENVIRONMENTS]);

    // One call is for the current kinds of load balancer, and one for the classic kind.
    assert_eq!(world.sandbox.calls().count("DescribeLoadBalancers"), 2);
    assert_eq!(world.server.metric("ids{state=\"live\""), 16.0);
}

#[test]
fn a_dispatch_never_gets_an_answer_that_was_read_before_it() {
    let (stage, repos) = fleet();
    let world = stage.serve();
    // The first repository's read has its answer, but is still under way when the second asks.
    let gate = world.sandbox.hold_next(Phase::After, LIST);
    let request = json!({"repository": repos[0].name(), "environment": "e0"});
    world.server.call(API_TOKEN, "/api/v1/dispatch", &request);
    gate.wait();
    let new = world.web.recreate();
    world
        .server
        .dispatch(&json!({"repository": repos[1].name()}));
    for number in 0..ENVIRONMENTS {
        let proposed = repos[1].file(&format!("arnsync/e{number}"), &values(number));
        assert_eq!(proposed, Some(marked(&new)));
    }
    gate.release();
}

#[test]
fn an_answer_that_is_older_than_a_commit_does_not_undo_it() {
    let (stage, repos) = fleet();
    let image = |tag: &str| format!("image: {tag} # arnsync: parameter /image\n");
    let parameter = stage.staging.parameter("/image", "v1");
    for repo in &repos {
        repo.commit("main", "Add an image", [(values(0), image("v1"))]);
    }
    let grants = "[{repositories: [acme/*], roles: ['*'], parameters: ['*']}]";
    let stage = stage.set("ARNSYNC_GRANTS", grants);
    let world = stage.set("ARNSYNC_WORKERS", 1).serve();
    world.sandbox.github.webhooks.set_mode(DeliveryMode::Drop);

    // One event requests both syncs. The second lists its repository after the first has read AWS.
    world.sandbox.reset_calls();
    let gate = world.sandbox.hold_next(Phase::After, "GetParameters");
    let event = json!({
        "account": STAGING,
        "region": REGION,
        "source": "aws.elasticloadbalancing",
        "detail": {"eventName": "AddTags"},
    });
    world.server.call(EVENTS_TOKEN, "/webhooks/aws", &event);
    gate.wait();
    parameter.delete();
    world.staging.parameter("/image", "v2");
    repos[1].commit("main", "Deploy v2", [(values(0), image("v2"))]);
    gate.release();
    world.settle();
    assert!(repos[1].pulls().is_empty());
    assert_eq!(world.sandbox.calls().count("GetParameters"), 2);
}

#[test]
fn what_one_list_leaves_out_is_looked_for_in_a_later_one() {
    let (stage, repos) = fleet();
    let world = stage.serve();
    world.web.omit_from(LIST, 1);
    assert_eq!(dispatch_all(&world, &repos[0]), ["inSync"; ENVIRONMENTS]);
    assert_eq!(world.sandbox.calls().count(LIST), 2);
}

#[test]
fn environments_share_the_second_read_that_confirms_a_dead_id() {
    let (stage, repos) = fleet();
    let api = stage.staging.target_group("api");
    let pasted = |number| (values(number), format!("arn: {}\n", api.id()));
    repos[0].commit("main", "Paste an ARN", (0..ENVIRONMENTS).map(pasted));
    let world = stage.serve();
    api.delete();
    assert_eq!(dispatch_all(&world, &repos[0]), ["dead"; ENVIRONMENTS]);
    let lists = world.sandbox.calls().matching(LIST);
    assert_eq!(lists.len(), 2);
    assert!(lists[1].at - lists[0].at >= Duration::from_millis(200));
}

#[test]
fn a_repository_that_cannot_assume_the_role_gets_no_shared_answer() {
    let (stage, repos) = fleet();
    let mut world = stage.serve();
    let only = format!("arnsync-{}", repos[0].id());
    world.sandbox.aws.role(&role(STAGING)).session_name(&only);
    refresh_all(&mut world);
    let status = |repo: &Repo| {
        let path = format!("/environments/{}/e7", repo.id());
        world.server.api(&path).to_string()
    };
    assert_has(&status(&repos[0]), &["inSync"]);
    assert_has(&status(&repos[1]), &["cannot assume"]);
    assert_eq!(world.server.metric("environments{status=\"failed\""), 8.0);
}

#[test]
fn repositories_under_different_grants_share_nothing() {
    let (stage, _repos) = fleet();
    let grants =
        "[{repositories: [acme/one], roles: ['*']}, {repositories: [acme/*], roles: ['*']}]";
    let mut world = stage.set("ARNSYNC_GRANTS", grants).serve();
    refresh_all(&mut world);
    assert_eq!(world.sandbox.calls().count(LIST), 2);
}

#[test]
fn a_denial_is_not_passed_on_to_other_environments() {
    let (stage, repos) = fleet();
    let world = stage.set("ARNSYNC_RETRY_AFTER", "1h").serve();
    world.sandbox.fail_next(1, LIST, Fault::AccessDenied);
    let statuses = dispatch_all(&world, &repos[0]);
    let in_sync = statuses.iter().filter(|status| *status == "inSync");
    assert!(in_sync.count() >= ENVIRONMENTS - 1, "{statuses:?}");
}

/// Dispatches staging, and tells whether its files were checked out and planned.
#[track_caller]
fn is_planned(world: &World) -> bool {
    let stages = world.refresh()["stages"].to_string();
    assert_has(&stages, &["Fetch"]);
    stages.contains("Checkout")
}

/// Staging is in sync, and also holds the pasted id of a security group.
fn watching_a_group() -> (World, Resource) {
    let world = World::in_sync("");
    let group = world.staging.security_group("web");
    let text = format!("group: {}\n", group.id());
    world.push([("environments/staging/pasted.yaml", text)]);
    (world, group)
}

#[test]
fn nothing_is_checked_out_or_rendered_while_inputs_and_answers_stay_the_same() {
    let (mut world, _group) = watching_a_group();
    let kept =
        |world: &World| ["status", "summary", "coverage"].map(|key| world.state()[key].take());
    let planned = kept(&world);
    world.push([("README.md", "Hello".to_owned())]);
    world.restart();
    world.settle();
    world.sandbox.reset_calls();
    assert!(!is_planned(&world));
    let calls = world.sandbox.calls().matching(Service::Aws);
    assert_eq!(calls.actions(), [LIST, "DescribeSecurityGroups"]);
    assert_eq!(kept(&world), planned);
    assert_eq!(world.state()["idsCommit"], world.repo.head("main").unwrap());
    assert_has(&world.dispatch(true)["stages"].to_string(), &["Checkout"]);
}

#[test]
fn a_changed_answer_to_a_lookup_or_about_a_watched_id_is_planned_again() {
    let (world, group) = watching_a_group();
    group.delete();
    assert!(is_planned(&world));
    assert_eq!(world.state()["status"], "dead");
    assert!(!is_planned(&world));
    assert_eq!(world.state()["status"], "dead");

    world.web.recreate();
    assert!(is_planned(&world));
    assert!(world.is_current(BRANCH));
}

#[test]
fn a_removed_environment_leaves_nothing_in_the_git_cache() {
    let (stage, repos) = fleet();
    let mut world = stage.serve();
    let cache = world
        .data
        .path()
        .join(format!("repositories/{}", repos[0].id()));
    let left = |name: &str| {
        ["worktrees", "git/worktrees", "notes"].map(|folder| cache.join(folder).join(name).exists())
    };
    assert_eq!(left("e7"), [true; 3]);

    let settings = repos[0].file("main", ".arnsync.yaml").unwrap();
    let (without_e7, _) = settings.split_once("  e7:").unwrap();
    repos[0].commit("main", "Remove e7", [(".arnsync.yaml", without_e7)]);
    refresh_all(&mut world);

    assert_eq!([left("e6"), left("e7")], [[true; 3], [false; 3]]);
}

#[test]
fn a_denied_read_for_watching_is_no_reason_to_plan_again() {
    let world = World::in_sync("");
    let group = world.staging.security_group("web").id();
    world
        .sandbox
        .fail_next(1, "DescribeSecurityGroups", Fault::AccessDenied);
    world.push([(
        "environments/staging/pasted.yaml",
        format!("group: {group}\n"),
    )]);
    assert!(!is_planned(&world));
    assert_has(&world.state().to_string(), &["AWS denied"]);
}

#[test]
fn a_refresh_lists_few_bytes_beside_many_old_pull_requests_and_still_finds_lost_webhooks() {
    let stage = Stage::new("");
    stage.repo.delete_files("main", &[WEB_TEMPLATE]);
    let head = stage.repo.head("main").unwrap();
    // The sandbox numbers its own pull requests from 1, so the old ones here have only `merge` refs.
    let old = (1..=50_000).map(|number| format!("{head} refs/pull/{number}/merge\n"));
    std::fs::write(
        stage.repo.folder().join("packed-refs"),
        String::from_iter(old),
    )
    .unwrap();
    let world = stage.set("ARNSYNC_REFRESH_EVERY", "2s").serve();
    let listed = || world.sandbox.calls().matching("git list");
    assert!(listed().bytes() > 3_000_000);

    world.sandbox.github.webhooks.set_mode(DeliveryMode::Drop);
    world.sandbox.reset_calls();
    world.repo.commit("main", "Push", [("README.md", "Hello")]);
    world
        .repo
        .commit("lost", "Add api", [(API_TEMPLATE, template("web"))]);
    let pushed = world.repo.head("main").unwrap();
    wait_for("a refresh", || {
        (world.state()["commit"] == pushed).then_some(())
    });
    world.settle();
    assert!(
        listed().iter().all(|call| call.bytes < 20_000),
        "{:?}",
        listed()
    );

    let is_checked = || (!world.repo.check_runs("lost").is_empty()).then_some(());
    world.repo.open_pull("lost", "main", "Add api");
    wait_for("the check of a new pull request", is_checked);
    world.repo.commit(
        "lost",
        "Scale",
        [(API_TEMPLATE, template("web") + "d: 4\n")],
    );
    wait_for("the check of its next commit", is_checked);
}

#[test]
fn a_command_asks_for_25_environments_side_by_side() {
    let accounts = (10..35).map(|number| format!("1000000000{number}"));
    let stage = Stage::new("");
    let project = Project::new();
    let mut settings = format!(
        "region: {REGION}\nrole: {}\nenvironments:\n",
        role("{account}")
    );
    let mut files = Vec::new();
    for (number, account) in accounts.enumerate() {
        stage.sandbox.aws.role(&role(&account));
        let web = stage
            .sandbox
            .aws
            .region(&account, REGION)
            .target_group("web");
        settings += &format!("  e{number}: {{ account: \"{account}\" }}\n");
        files.push((values(number), marked(&web.id())));
    }
    files.push((".arnsync.yaml".to_owned(), settings));
    files
        .iter()
        .for_each(|(path, text)| project.write(path, text));
    stage.repo.commit("main", "Add environments", files);

    for command in ["plan", "sync"] {
        // No list is answered before all 25 have been asked for.
        let asked = Arc::new(AtomicUsize::new(0));
        let hook = stage.sandbox.hook(move |call, phase| {
            if call.is(LIST) && phase == Phase::Before {
                asked.fetch_add(1, Ordering::Relaxed);
                wait_for("25 calls at once", || {
                    (asked.load(Ordering::Relaxed) >= 25).then_some(())
                });
            }
            None
        });
        stage.sandbox.reset_calls();
        let mut job = stage.job();
        job.current_dir(project.root())
            .env("GITHUB_REPOSITORY", REPOSITORY);
        Outcome::of(job.arg(command)).exits(0);
        assert_eq!(stage.sandbox.calls().count(LIST), 25, "{command}");
        stage.sandbox.remove_hook(hook);
    }
    assert_eq!(stage.sandbox.calls().count("git list"), 1);
}
