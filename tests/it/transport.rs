//! Git over HTTP: credentials, deadlines, pacing, and names that libgit2 dislikes.

use arnsync_sandbox::{Call, Fault, Service, wait_for};

use crate::harness::*;

#[test]
fn git_sends_its_token_from_the_first_request() {
    let stage = Stage::new("");
    stage.sync(&[]).exits(0).says(&["Opened"]);
    assert_eq!(stage.sandbox.calls().count("git challenge"), 0);
}

#[test]
fn a_transfer_that_trickles_or_falls_silent_is_ended() {
    let slow_calls = [
        ("git list", Fault::Trickle),
        ("git fetch", Fault::Trickle),
        ("git list for push", Fault::Trickle),
        ("git push", Fault::Trickle),
        ("git push", Fault::Hang),
    ];
    std::thread::scope(|scope| {
        for (call, fault) in slow_calls {
            scope.spawn(move || {
                let stage = Stage::new("");
                stage.sandbox.fail_next(1, call, fault);
                let mut job = stage.job();
                job.env("ARNSYNC_GITHUB_TIMEOUT", "1s");
                job.args(["sync", "--repository", REPOSITORY]);
                // On a busy machine, an earlier call can time out before the slow one is made.
                wait_for(call, || {
                    Outcome::of(&mut job).exits(1).says(&["timed out"]);
                    let calls = stage.sandbox.calls();
                    calls.iter().any(|call| call.fault.is_some()).then_some(())
                });
                stage.sync(&[]).exits(0);
                assert!(stage.is_current(&stage.pull().head), "{call}");
            });
        }
    });
}

#[test]
fn a_tag_whose_name_is_not_utf8_is_passed_over() {
    let stage = Stage::new("");
    stage.repo.tag(b"caf\xe9");
    stage.sync(&[]).exits(0).says(&["Opened"]);
}

#[test]
fn a_timeout_of_githubs_workflow_check_is_tried_again() {
    for settings in ["", "pullRequest: {signCommits: true}\n"] {
        let stage = Stage::new(settings);
        stage
            .repo
            .configure(|settings| settings.workflow_check_timeouts = 2);
        stage.sync(&[]).exits(0).says(&["Opened"]);
    }
}

#[test]
fn the_seventh_push_waits_for_the_first_to_leave_the_window() {
    let environment = |number| format!("  e{number}: {{ account: \"{STAGING}\" }}\n");
    let stage = Stage::new(&(1..7).map(environment).collect::<String>());
    let file = |number| {
        (
            format!("environments/e{number}/web.yaml.gotmpl"),
            template("web"),
        )
    };
    stage
        .repo
        .commit("main", "Add environments", (1..7).map(file));

    // The window is sixty write intervals long.
    let started = std::time::Instant::now();
    let mut job = stage.job();
    job.env("ARNSYNC_GITHUB_WRITE_INTERVAL", "150ms");
    Outcome::of(job.args(["sync", "--repository", REPOSITORY])).exits(0);
    let pushes = stage
        .sandbox
        .calls()
        .matching(|call: &Call| call.service == Service::Git && call.write);
    assert_eq!(pushes.len(), 7);
    assert!(pushes[6].at.duration_since(started).as_secs() >= 9);
}

#[test]
fn a_folder_that_windows_would_take_for_dot_git_is_an_ordinary_one() {
    let stage = Stage::new("");
    let files = [(
        "environments/staging/git~1/web.yaml.gotmpl",
        template("web"),
    )];
    stage.repo.commit("main", "Add a folder", files);
    let world = stage.serve();
    assert_eq!(
        world.repo.changed_files(1),
        ["environments/staging/git~1/web.yaml", WEB]
    );
    assert!(!world.server.log().contains("damaged"));
}
