//! `kill -9` before and after each write to GitHub.

use std::sync::atomic::{AtomicUsize, Ordering};

use arnsync_sandbox::{Call, DeliveryMode, Phase, wait_for};
use serde_json::json;

use crate::harness::*;

/// Runs the story once for each moment at which it can be cut off, until one run is left whole.
/// `story` starts the work; `verify` looks at what a new server makes of the remains.
fn at_every_write(prepare: impl Fn() -> World, story: impl Fn(&World), verify: impl Fn(&World)) {
    for moment in 0.. {
        let mut world = prepare();
        let writes = AtomicUsize::new(0);
        let phase = [Phase::Before, Phase::After][moment % 2];
        let (arrived, arrival) = std::sync::mpsc::channel();
        world.sandbox.hook(move |call: &Call, now| {
            let due =
                call.write && now == phase && writes.fetch_add(1, Ordering::SeqCst) == moment / 2;
            due.then(|| arrived.send(()).ok())
                .map(|_| arnsync_sandbox::Fault::Hang)
        });
        story(&world);
        world.sandbox.github.webhooks.flush();
        let cut = wait_for("the write, or the end", || {
            arrival
                .try_recv()
                .is_ok()
                .then_some(true)
                .or_else(|| (world.server.metric("queue_jobs") == 0.0).then_some(false))
        });
        world.sandbox.github.webhooks.set_mode(DeliveryMode::Drop);
        // The lease is far longer than a test waits, so only a restart that frees it gets through.
        world.restart();
        world.settle();
        verify(&world);
        world.sandbox.clear_hooks();
        world.assert_quiet();
        if !cut {
            assert!(moment >= 4, "the story makes too few writes");
            return;
        }
    }
}

fn stage(more: &str) -> Stage {
    Stage::new(more).set("ARNSYNC_LEASE", "1h")
}

#[test]
fn opening() {
    let prepare = || {
        let stage = stage("pullRequest: {reviewers: [reviewer]}\n");
        stage.repo.delete_files("main", &[WEB_TEMPLATE]);
        stage.serve()
    };
    at_every_write(
        prepare,
        |world| {
            drop(
                world
                    .repo
                    .commit("main", "Add web", [(WEB_TEMPLATE, template("web"))]),
            )
        },
        |world| {
            let pull = world.pull();
            assert_eq!(
                (
                    pull.number,
                    pull.labels.len(),
                    pull.reviewers.len(),
                    world.repo.check_runs(BRANCH).len()
                ),
                (1, 1, 1, 1)
            );
            assert!(world.is_current(BRANCH));
        },
    );
}

#[test]
fn updating_with_a_signed_commit() {
    at_every_write(
        || stage("pullRequest: {signCommits: true}\n").serve(),
        |world| {
            drop(
                world
                    .repo
                    .commit("main", "Add api", [(API_TEMPLATE, template("web"))]),
            )
        },
        |world| {
            assert_eq!(
                (
                    world.repo.pulls().len(),
                    world.repo.changed_files(1).len(),
                    world.repo.check_runs(BRANCH).len()
                ),
                (1, 2, 1)
            );
            assert_has(&world.pull().body, &[API]);
        },
    );
}

#[test]
fn closing() {
    at_every_write(
        || stage("").serve(),
        |world| drop(world.repo.delete_files("main", &[WEB_TEMPLATE])),
        |world| {
            assert_eq!(
                (world.repo.open_pulls().len(), world.repo.branches().len()),
                (0, 1)
            );
            assert_eq!(
                world
                    .repo
                    .pull(1)
                    .body
                    .matches("arnsync closed this")
                    .count(),
                1
            );
        },
    );
}

/// A restart looks at everything anyway, so only `force` shows that the request itself was kept.
#[test]
fn an_acknowledged_forced_dispatch() {
    let prepare = || {
        let world = stage("").serve();
        world.repo.commit(BRANCH, "Mine", [("notes.txt", "mine")]);
        world.settle();
        world
    };
    let force = |world: &World| {
        assert_eq!(
            world
                .server
                .call(
                    arnsync_sandbox::API_TOKEN,
                    "/api/v1/dispatch",
                    &json!({"repository": REPOSITORY, "force": true})
                )
                .status,
            202
        )
    };
    at_every_write(prepare, force, |world| {
        assert_eq!(world.repo.changed_files(1), [WEB]);
        assert_eq!(
            world
                .pull()
                .comments
                .iter()
                .filter(|comment| comment.body.contains("discards what"))
                .count(),
            1
        );
    });
}
