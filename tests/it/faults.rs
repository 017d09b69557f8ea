//! GitHub and AWS at their worst.

use std::time::Duration;

use arnsync_sandbox::{Call, Fault, Phase, Rules, Service, wait_for};
use serde_json::json;

use crate::harness::*;

#[test]
fn a_rate_limit_is_obeyed_in_each_of_its_forms() {
    for fault in [
        Fault::RateLimit { reset_in: 2 },
        Fault::SecondaryRateLimit {
            status: 403,
            retry_after: Some(1),
        },
        Fault::SecondaryRateLimit {
            status: 429,
            retry_after: Some(1),
        },
    ] {
        let world = World::in_sync("");
        world.sandbox.reset_calls();
        world.sandbox.fail_next(1, "POST /pulls", fault);
        world.web.recreate();
        assert_eq!(world.refresh()["action"], "opened");
        let calls = world.sandbox.calls().matching(Service::GitHub);
        let limited = calls.iter().position(|call| call.fault.is_some()).unwrap();
        assert!(
            calls[limited + 1].at - calls[limited].at >= Duration::from_secs(1),
            "{fault:?}"
        );
    }
}

#[test]
fn writes_are_paced() {
    let world = Stage::new("")
        .set("ARNSYNC_GITHUB_WRITE_INTERVAL", "200ms")
        .serve();
    let writes = world.sandbox.calls().matching(Service::GitHub).writes();
    assert!(
        writes.len() >= 3
            && writes
                .windows(2)
                .all(|pair| pair[1].at - pair[0].at >= Duration::from_millis(200))
    );
}

#[test]
fn a_fresh_token_that_lags_is_kept_and_an_expired_one_is_replaced() {
    let stage = Stage::new("");
    stage
        .sandbox
        .github
        .configure(|settings| settings.token_lag = 3);
    let world = stage.serve();
    wait_for("the pull request", || world.repo.open_pulls().pop());
    assert_eq!(
        world
            .sandbox
            .calls()
            .count("POST /app/installations/{installation_id}/access_tokens"),
        2
    );

    world.settle();
    world
        .sandbox
        .github
        .configure(|settings| settings.token_lag = 0);
    world.sandbox.github.expire_tokens();
    world.sandbox.aws.expire_sessions();
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
}

#[test]
fn a_lost_reply_to_any_write_makes_no_duplicate() {
    for write in [
        "git push",
        "POST /pulls",
        "POST /issues/{issue_number}/labels",
        "PATCH /pulls/{pull_number}",
        "POST /check-runs",
    ] {
        let stage = Stage::new("");
        stage.sandbox.fail_next(1, write, Fault::LostReply);
        let world = stage.serve();
        assert_eq!(
            world.refresh()["action"] != "none",
            world.is_current(BRANCH),
            "{write}"
        );
        assert_eq!(
            (
                world.repo.pulls().len(),
                world.pull().labels.len(),
                world.repo.check_runs(BRANCH).len()
            ),
            (1, 1, 1),
            "{write}"
        );
        assert_eq!(world.sandbox.calls().count("git push"), 1, "{write}");
        world.assert_quiet();
    }
}

#[test]
fn every_list_is_read_to_its_last_page() {
    let stage = Stage::new("");
    stage
        .sandbox
        .github
        .configure(|settings| settings.page_size = Some(1));
    stage
        .sandbox
        .aws
        .configure(|settings| settings.page_size = Some(1));
    let stage = stage.set("ARNSYNC_GRANTS", "[{repositories: ['*'], roles: ['*']}]");
    let last = stage.staging.target_group("zebra");
    let repos = ["acme/second", "other/third"].map(|name| {
        stage
            .sandbox
            .github
            .create_repo(name, [config(""), (WEB_TEMPLATE, template("zebra"))])
    });
    let world = stage.serve();
    repos
        .iter()
        .for_each(|repo| assert_has(&repo.diff(1), &[&last.id()]));

    world.repo.comment(1, "First");
    world.repo.commit(BRANCH, "Mine", [("notes.txt", "mine")]);
    world.assert_quiet();
}

#[test]
fn throttling_is_waited_out_and_silence_from_aws_closes_nothing() {
    let world = World::proposed("");
    world.sandbox.fail_next(2, Service::Aws, Fault::Throttling);
    assert_eq!(world.refresh()["action"], "kept");
    assert!(!world.server.log().contains("run failed"));

    let outage = world.sandbox.fail(Service::Aws, Fault::Status(503));
    world.web.recreate();
    world
        .repo
        .commit("main", "Touch", [("environments/staging/notes.txt", "")]);
    wait_for("the failure", || {
        world.state()["error"]
            .as_str()
            .map(|error| assert_has(error, &["AWS did not answer"]))
    });
    assert_eq!(world.pull().number, 1);
    world.sandbox.remove_hook(outage);
    wait_for("the retry", || world.is_current(BRANCH).then_some(()));
}

#[test]
fn a_renamed_repository_is_followed_and_one_that_leaves_its_grant_is_dropped() {
    let world = World::proposed("");
    world.repo.rename("acme/deploy");
    world.settle();
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
    assert_eq!(world.state()["repository"], "acme/deploy");

    world.sandbox.github.install("other");
    world.repo.rename("other/deploy");
    world.settle();
    world.sandbox.reset_calls();
    world.push([(API_TEMPLATE, template("web"))]);
    assert!(world.sandbox.calls().is_empty());
    assert_eq!(world.server.api("/environments")["items"], json!([]));
    assert_eq!(
        std::fs::read_dir(world.data.path().join("repositories"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn a_rename_or_transfer_whose_webhook_is_lost_heals() {
    for name in ["acme/deploy", "other/deploy"] {
        let world = Stage::new("")
            .set("ARNSYNC_GRANTS", "[{repositories: ['*'], roles: ['*']}]")
            .serve();
        world
            .sandbox
            .github
            .webhooks
            .set_mode(arnsync_sandbox::DeliveryMode::Drop);
        world.sandbox.github.install("other");
        world.repo.rename(name);
        world.web.recreate();
        world.server.call(
            arnsync_sandbox::API_TOKEN,
            "/api/v1/dispatch",
            &json!({"repository": REPOSITORY}),
        );
        wait_for("the repair", || world.is_current(BRANCH).then_some(()));
    }
}

#[test]
fn an_archived_or_suspended_repository_rests_and_comes_back() {
    type Switch = fn(&World, bool);
    let switches: [(Switch, &str); 2] = [
        (|world, off| world.repo.set_archived(off), "archived"),
        (
            |world, off| {
                if off {
                    world.sandbox.github.suspend("acme")
                } else {
                    world.sandbox.github.unsuspend("acme")
                }
            },
            "suspended",
        ),
    ];
    for (switch, word) in switches {
        let world = World::proposed("");
        switch(&world, true);
        world.settle();
        world.web.recreate();
        world.sandbox.reset_calls();
        assert_has(
            &world.server.dispatch(&json!({"repository": REPOSITORY}))["error"].to_string(),
            &[word],
        );
        assert!(world.sandbox.calls().is_empty());

        switch(&world, false);
        world.settle();
        assert!(world.is_current(BRANCH), "{word}");
    }
}

#[test]
fn a_removed_repository_is_forgotten() {
    let removals: [fn(&World); 3] = [
        |world| world.repo.set_installed(false),
        |world| world.repo.delete(),
        |world| world.sandbox.github.uninstall("acme"),
    ];
    for remove in removals {
        let world = World::proposed("");
        remove(&world);
        world.settle();
        assert_eq!(
            [
                world.server.api("/repositories")["items"].take(),
                world.server.api("/runs")["items"].take()
            ],
            [json!([]), json!([])]
        );
    }
}

#[test]
fn a_new_default_branch_is_followed() {
    let world = World::proposed("");
    world
        .repo
        .commit("trunk", "Add api", [(API_TEMPLATE, template("web"))]);
    world.settle();
    world.repo.set_default_branch("trunk");
    world.settle();
    assert_eq!(
        (
            world.pull().base.as_str(),
            world.repo.changed_files(world.pull().number).len()
        ),
        ("trunk", 2)
    );
}

#[test]
fn a_rejected_push_gives_its_reason_and_is_not_retried() {
    let stage = Stage::new("");
    stage.repo.protect(
        "arnsync/*",
        Rules {
            block_pushes: true,
            ..Rules::default()
        },
    );
    let world = stage.serve();
    assert_has(
        &world.check("main", "arnsync/staging").summary,
        &["was rejected", "GH013", "exempt the branch"],
    );
    assert_eq!(
        world
            .server
            .metric("runs_total{kind=\"sync\",outcome=\"needsPerson\""),
        1.0
    );
    // An unrelated push is no reason to try again either.
    world.push([("README.md", "Hello".into())]);
    assert_eq!(world.sandbox.calls().count("git push"), 1);

    world.repo.protect("arnsync/*", Rules::default());
    assert_eq!(world.refresh()["action"], "opened");
}

#[test]
fn a_repository_that_hangs_starves_no_other() {
    let stage = Stage::new("").set("ARNSYNC_WORKERS", 4);
    let environments: String = (0..8)
        .map(|number| format!("  e{number}: {{ account: \"{PRODUCTION}\" }}\n"))
        .collect();
    let templates = (0..8).map(|number| {
        (
            format!("environments/e{number}/a.yaml.gotmpl"),
            template("web"),
        )
    });
    stage.sandbox.github.create_repo(
        "acme/busy",
        templates.chain([(".arnsync.yaml".to_owned(), config(&environments).1)]),
    );
    let in_production = |call: &Call| call.role == Some(role(PRODUCTION));
    stage.sandbox.fail(in_production, Fault::Hang);
    let _server = stage.start();
    wait_for("the hang", || {
        (stage.sandbox.calls().count(in_production) > 0).then_some(())
    });
    stage
        .repo
        .commit("main", "Add api", [(API_TEMPLATE, template("web"))]);
    wait_for("the pull request", || stage.repo.file(BRANCH, API));
    // A call that had timed out would have been made again.
    assert_eq!(stage.sandbox.calls().count(in_production), 1);
}

#[test]
fn a_push_is_served_ahead_of_refreshes() {
    let environments: String = (0..8)
        .map(|number| format!("  e{number}: {{ account: \"{PRODUCTION}\" }}\n"))
        .collect();
    let stage = Stage::new(&environments).set("ARNSYNC_WORKERS", 1);
    stage.production.target_group("web");
    stage.repo.commit(
        "main",
        "More",
        (0..8).map(|number| {
            (
                format!("environments/e{number}/a.yaml.gotmpl"),
                template("web"),
            )
        }),
    );
    let other = stage.sandbox.github.create_repo("acme/other", [config("")]);
    let gate = stage
        .sandbox
        .hold_next(Phase::Before, "DescribeTargetGroups");
    let server = stage.start();
    gate.wait();
    other.commit("main", "Add web", [(WEB_TEMPLATE, template("web"))]);
    stage.sandbox.github.webhooks.flush();
    gate.release();
    server.settle();
    assert_eq!(
        stage.sandbox.calls().matching("POST /pulls")[1]
            .repository
            .as_deref(),
        Some("acme/other")
    );
}

#[test]
fn a_damaged_cache_is_rebuilt() {
    let world = World::proposed("");
    let cache = world
        .data
        .path()
        .join(format!("repositories/{}", world.repo.id()));
    for part in [
        "git/objects",
        "git/HEAD",
        "git/shallow",
        "git/refs",
        "git/config",
        "git/worktrees",
        "worktrees",
    ] {
        for file in walkdir::WalkDir::new(cache.join(part))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file())
        {
            std::fs::remove_file(file.path()).unwrap();
            std::fs::write(file.path(), "damaged").unwrap();
        }
        world.web.recreate();
        assert_eq!(world.refresh()["action"], "updated", "{part}");
        assert_eq!(
            (world.is_current(BRANCH), world.repo.changed_files(1).len()),
            (true, 1),
            "{part}"
        );
    }
}
