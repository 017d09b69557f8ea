//! Auto-merge where the base has a merge queue, where GitHub refuses for a moment, and under a personal token.

use arnsync_sandbox::{Phase, Rules};

use crate::harness::*;

/// The first line vouches for the ARN in `web.yaml`, which stands in no binding.
const AUTO_MERGE: &str = "checks: {tgb-immutable-change: off}\npullRequest: {autoMerge: {}}\n";

fn needs_approval() -> Rules {
    Rules {
        required_approval: true,
        ..Rules::default()
    }
}

/// Pull request 2 repairs `web`, and waits in the queue.
fn queued() -> World {
    let world = World::in_sync(AUTO_MERGE);
    world.repo.protect(
        "main",
        Rules {
            merge_queue: true,
            ..Rules::default()
        },
    );
    world.web.recreate();
    world.refresh();
    assert!(world.pull().queued);
    world
}

#[test]
fn a_pause_takes_it_out_of_the_queue_until_the_label_goes() {
    let world = queued();
    world.assert_quiet();
    world.repo.label(2, "arnsync:pause");
    world.assert_quiet();
    assert!(!world.pull().queued);
    world.repo.unlabel(2, "arnsync:pause");
    world.settle();
    assert!(world.pull().queued);
}

#[test]
fn it_leaves_the_queue_for_a_push_and_while_its_check_fails() {
    let world = queued();
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
    assert!(world.is_current(BRANCH) && world.pull().queued);

    world.web.delete();
    world.refresh();
    assert!(!world.pull().queued);
}

#[test]
fn it_leaves_the_queue_when_auto_merge_is_no_longer_wanted_unless_a_person_queued_it() {
    let world = queued();
    world.push([config("")]);
    assert!(!world.pull().queued);

    world.repo.enqueue(2);
    world.assert_quiet();
    assert!(world.pull().queued);
}

#[test]
fn being_queued_just_before_the_push_loses_no_repair() {
    let world = World::proposed("");
    let repo = world.repo.clone();
    world
        .sandbox
        .on_next(Phase::Before, "git push", move |_| drop(repo.enqueue(1)));
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
    assert!(world.is_current(BRANCH) && !world.pull().queued);
}

#[test]
fn a_persons_removal_lasts_and_the_queues_own_lasts_until_the_next_commit() {
    let world = queued();
    world.repo.fail_in_queue(2);
    assert_has(
        &world.refresh()["notes"].to_string(),
        &["the merge queue dropped"],
    );
    assert!(!world.pull().queued);
    world.web.recreate();
    world.refresh();
    assert!(world.pull().queued);

    world.repo.dequeue(2);
    world.assert_quiet();
    world.web.recreate();
    world.refresh();
    assert!(!world.pull().queued && world.pull().auto_merge.is_none());
}

#[test]
fn a_refusal_that_may_pass_is_tried_again() {
    let world = World::in_sync(AUTO_MERGE);
    world.repo.protect("main", needs_approval());
    world.repo.configure(|settings| {
        settings.auto_merge_errors = vec![
            "expected head oid does not match the current head oid",
            "Something went wrong while executing your query",
        ];
    });
    world.web.recreate();
    world.refresh();
    world.refresh();
    world.refresh();
    assert!(world.pull().auto_merge.is_some());
}

#[test]
fn under_a_personal_token_its_own_switching_is_told_from_the_owners() {
    let stage = Stage::new(AUTO_MERGE);
    let token = stage.sandbox.github.personal_token();
    let is_on_after_sync = || {
        let mut job = stage.job();
        job.env("GITHUB_TOKEN", &token);
        Outcome::of(job.args(["sync", "--repository", REPOSITORY])).exits(0);
        stage.pull().auto_merge.is_some()
    };
    is_on_after_sync();
    stage.repo.merge(1);
    stage.repo.protect("main", needs_approval());
    for _ in 0..2 {
        stage.web.recreate();
        assert!(is_on_after_sync());
    }

    stage.repo.commit("main", "No auto-merge", [config("")]);
    assert!(!is_on_after_sync());
    stage
        .repo
        .commit("main", "Auto-merge", [config(AUTO_MERGE)]);
    assert!(is_on_after_sync());
    stage.sandbox.reset_calls();
    assert!(is_on_after_sync() && stage.sandbox.calls().writes().is_empty());

    stage.repo.disable_auto_merge(2);
    stage.web.recreate();
    assert!(!is_on_after_sync());
}
