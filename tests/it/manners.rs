//! Each row of the table in `docs/pull-requests.md`, from end to end.

use arnsync_sandbox::{Fault, Phase, Rules, wait_for};

use crate::harness::*;

const NOTES: [(&str, &str); 1] = [("notes.txt", "mine")];

#[test]
fn a_paused_pull_request_gets_no_write_until_the_label_goes() {
    let world = World::proposed("");
    world.repo.label(1, "arnsync:pause");
    world.web.recreate();
    world.assert_quiet();
    assert_eq!(world.state()["status"], "paused");
    world.repo.unlabel(1, "arnsync:pause");
    world.settle();
    assert!(world.is_current(BRANCH));
}

#[test]
fn a_merged_branch_is_deleted_unless_it_has_moved_on() {
    let world = World::in_sync("");
    assert_eq!(
        (world.repo.branches(), &world.state()["status"]),
        (vec!["main".to_owned()], &"inSync".into())
    );

    world.web.recreate();
    world.refresh();
    let gate = world.sandbox.hold_next(Phase::Before, "git list for push");
    world.repo.merge(2);
    gate.wait();
    let mine = world.repo.commit(BRANCH, "More", NOTES);
    gate.release();
    world.assert_quiet();
    assert_eq!(world.repo.head(BRANCH), Some(mine));
}

#[test]
fn a_persons_commit_is_never_overwritten_and_the_wish_is_said_once() {
    let takeovers: [fn(&World); 4] = [
        |world| drop(world.repo.commit(BRANCH, "On top", NOTES)),
        |world| drop(world.repo.amend(BRANCH, NOTES)),
        |world| {
            // Under ours: our commit, with its trailer, is replayed on a person's.
            let message = world.repo.log(BRANCH).remove(0).message;
            let text = world.repo.file(BRANCH, WEB).unwrap();
            world.repo.commit("mine", "Underneath", NOTES);
            world.repo.commit("mine", &message, [(WEB, text)]);
            world.repo.force_push(BRANCH, "mine");
        },
        |world| {
            world.repo.commit("release", "Release", NOTES);
            world.repo.retarget(1, "release");
        },
    ];
    for take_over in takeovers {
        let world = World::proposed("");
        take_over(&world);
        world.settle();
        let head = world.repo.head(BRANCH);
        let new = world.web.recreate();
        assert_eq!(world.refresh()["status"], "takenOver");
        world.assert_quiet();
        assert_eq!(world.repo.head(BRANCH), head);
        assert_eq!(
            world
                .pull()
                .comments
                .iter()
                .filter(|comment| comment.body.contains(&new))
                .count(),
            1
        );
    }
}

#[test]
fn a_branch_that_was_never_ours_is_not_touched() {
    let stage = Stage::new("");
    let mine = stage.repo.commit(BRANCH, "Mine", NOTES);
    let world = stage.serve();
    assert_eq!(
        (world.repo.head(BRANCH), world.repo.pulls().len()),
        (Some(mine), 0)
    );
    assert_eq!(
        world.check("main", "arnsync/staging").title,
        "The branch was taken over"
    );
}

#[test]
fn a_rebuild_names_the_discarded_commit_and_happens_once() {
    let rebuilds: [fn(&World); 2] = [
        |world| world.repo.label(1, "arnsync:rebuild"),
        |world| drop(world.dispatch(true)),
    ];
    for rebuild in rebuilds {
        let world = World::proposed("");
        let mine = world.repo.commit(BRANCH, "Mine", NOTES);
        world.settle();
        rebuild(&world);
        world.settle();
        assert_eq!(
            (world.repo.changed_files(1), world.pull().labels),
            (vec![WEB.to_owned()], vec!["auto".to_owned()])
        );
        assert_has(&world.pull().comments.pop().unwrap().body, &[&mine]);

        let again = world.repo.commit(BRANCH, "Mine again", NOTES);
        world.refresh();
        assert_eq!(world.repo.head(BRANCH), Some(again));
    }
}

#[test]
fn a_push_that_races_ours_wins_even_against_force() {
    for (force, call) in [
        (false, "git list for push"),
        (false, "git push"),
        (true, "git push"),
    ] {
        let world = World::proposed("");
        if force {
            world.repo.commit(BRANCH, "Seen", [("seen.txt", "")]);
            world.settle();
        }
        let repo = world.repo.clone();
        world.sandbox.on_next(Phase::Before, call, move |_| {
            drop(repo.commit(BRANCH, "Race", NOTES))
        });
        world.web.recreate();
        assert_eq!(world.dispatch(force)["action"], "stoodBack");
        assert_eq!(world.repo.log(BRANCH)[0].message.trim(), "Race");
    }
}

#[test]
fn an_update_branch_merge_is_no_edit() {
    let world = World::proposed("");
    for round in 0..2 {
        // More commits than the first deepening fetches.
        (0..20).for_each(|number| {
            drop(world.repo.commit(
                "main",
                "Other",
                [("other.txt", format!("{round} {number}"))],
            ))
        });
        let merge = world.repo.update_branch(1).unwrap();
        world.push([("later.txt", round.to_string())]);
        assert_eq!(world.refresh()["action"], "kept");
        assert_eq!(
            (
                world.repo.head(BRANCH),
                world.check(BRANCH, "arnsync").conclusion
            ),
            (Some(merge), Some("success".into()))
        );
    }
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
    assert_eq!(
        world.repo.log(BRANCH)[0].parents,
        [world.repo.head("main").unwrap()]
    );
}

#[test]
fn merging_staging_leaves_productions_approved_pull_request_alone() {
    let world = World::proposed(AND_PRODUCTION);
    world.production.target_group("web");
    world.push([("environments/production/web.yaml.gotmpl", template("web"))]);
    world.repo.approve(2);
    let head = world.repo.pull(2).head_sha;
    world.merge(1);
    world
        .server
        .dispatch(&serde_json::json!({"repository": REPOSITORY}));
    assert_eq!((world.pull().head_sha, world.pull().approved), (head, true));
}

#[test]
fn the_same_change_is_pushed_again_only_for_a_conflict_or_a_strict_base() {
    let world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    let edit = |from: &str, to: &str| {
        let head = world.pull().head_sha;
        world.push([WEB, WEB_TEMPLATE].map(|path| {
            (
                path,
                world.repo.file("main", path).unwrap().replace(from, to),
            )
        }));
        world.pull().head_sha != head
    };
    assert!(!edit("replicas: 1", "replicas: 2"), "far from the id");
    assert!(edit("a: 1", "a: 2"), "next to the id");
    world.repo.protect(
        "main",
        Rules {
            strict: true,
            required_checks: vec!["ci".into()],
            ..Rules::default()
        },
    );
    assert!(edit("replicas: 2", "replicas: 3"));
    assert_eq!(world.pull().number, 2);
    world.assert_quiet();
}

#[test]
fn a_file_whose_group_is_being_recreated_keeps_its_text_and_fails_the_check() {
    let world = World::proposed("");
    let proposed = world.repo.file(BRANCH, WEB);
    let api = world.staging.target_group("api");
    world.web.delete();
    world.refresh();
    assert_eq!(
        (
            world.pull().number,
            world.check(BRANCH, "arnsync").conclusion.unwrap().as_str()
        ),
        (1, "failure")
    );
    assert_has(&world.pull().body, &["Do not merge yet"]);

    world.push([(API_TEMPLATE, template("api"))]);
    assert_eq!(world.repo.file(BRANCH, WEB), proposed);
    assert_has(&world.repo.file(BRANCH, API).unwrap(), &[&api.id()]);
    world.assert_quiet();

    world.web.recreate();
    wait_for("the retry", || world.is_current(BRANCH).then_some(()));
    world.settle();
    assert_eq!(
        (
            world.pull().number,
            world.check(BRANCH, "arnsync").conclusion.unwrap().as_str()
        ),
        (1, "success")
    );
}

#[test]
fn a_pull_request_that_is_not_needed_is_closed_with_the_reason_and_may_come_again() {
    let world = World::proposed("");
    world.repo.delete_files("main", &[WEB_TEMPLATE]);
    world.settle();
    assert_has(&world.repo.pull(1).body, &["no longer needs these changes"]);
    assert_eq!(
        (world.repo.open_pulls().len(), world.repo.branches().len()),
        (0, 1)
    );

    world.push([(WEB_TEMPLATE, template("web"))]);
    assert_has(&world.pull().body, &["This follows #1."]);
}

#[test]
fn a_removed_environment_or_a_renamed_branch_takes_its_pull_request_along() {
    let world = World::proposed("");
    world.push([config("pullRequest: {branch: 'ids/{environment}'}\n")]);
    assert_eq!(
        (world.pull().head.as_str(), world.repo.branches().len()),
        ("ids/staging", 2)
    );

    world.push([(".arnsync.yaml", CONFIG.replace("staging", "other"))]);
    assert_has(
        &world.repo.pull(2).body,
        &["no environment in `.arnsync.yaml` uses this branch"],
    );
    assert_eq!(world.repo.branches(), ["main"]);
    assert_eq!(
        world.server.api("/environments")["items"][0]["environment"],
        "other"
    );
}

#[test]
fn a_new_base_branch_gets_a_new_pull_request() {
    let world = World::proposed("");
    world.repo.commit("release", "Release", NOTES);
    world.push([config("baseBranch: release\n")]);
    assert_eq!(
        (world.pull().number, world.pull().base.as_str()),
        (2, "release")
    );
}

#[test]
fn what_a_person_closed_stays_closed_until_it_changes_or_is_forced() {
    let world = World::proposed("");
    world.repo.close(1);
    world.assert_quiet();
    world.repo.delete_branch(BRANCH);
    world.push([("README.md", "Hello".into())]);
    assert_eq!(world.refresh()["status"], "declined");

    assert_eq!(world.dispatch(true)["action"], "opened");
    world.repo.close(2);
    world.web.recreate();
    world.refresh();
    assert_has(
        &world.pull().body,
        &["This follows #2, which was closed", "`hold`"],
    );
}

#[test]
fn closing_during_an_update_declines_only_what_was_seen() {
    let world = World::proposed("");
    let repo = world.repo.clone();
    world
        .sandbox
        .on_next(Phase::Before, "git push", move |_| repo.close(1));
    world.web.recreate();
    world.refresh();
    assert_eq!((world.pull().number, world.is_current(BRANCH)), (2, true));
}

#[test]
fn a_leftover_branch_of_ours_is_deleted() {
    let world = World::proposed("");
    world.repo.close(1);
    world.repo.delete_files("main", &[WEB_TEMPLATE]);
    world.settle();
    assert_eq!(world.repo.branches(), ["main"]);
}

#[test]
fn a_persons_edits_to_the_body_and_labels_last_until_there_is_news() {
    let world = World::proposed("");
    world.repo.edit_body(
        1,
        &format!(
            "{}\r\n\r\nAsk the platform team.",
            world.pull().body.replace('\n', "\r\n")
        ),
    );
    world.repo.unlabel(1, "auto");
    world.assert_quiet();
    let new = world.web.recreate();
    world.refresh();
    assert_has(&world.pull().body, &[&new]);
    assert!(world.pull().labels.is_empty());
}

#[test]
fn a_deleted_database_loses_only_history() {
    let mut world = World::proposed(AND_PRODUCTION);
    world.production.target_group("web");
    world.push([("environments/production/web.yaml.gotmpl", template("web"))]);
    world.repo.close(2);
    world.settle();
    world.server.kill();
    std::fs::remove_dir_all(world.data.path()).unwrap();
    std::fs::create_dir(world.data.path()).unwrap();
    world.sandbox.reset_calls();
    world.restart();
    world.settle();
    assert_eq!(
        (
            world.sandbox.calls().writes().actions(),
            world.pull().number
        ),
        (vec![], 1)
    );
    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
}

#[test]
fn reviewers_assignees_drafts_and_templates_are_used() {
    let settings = "pullRequest:\n  title: \"ids({{ environment }}): {{ files | length }} file\"\n  commitMessage: \"chore: {{ causes | join(sep=',') }}\"\n  \
                    labels: [infra]\n  reviewers: [reviewer, acme/platform]\n  assignees: [owner]\n  draft: true\n";
    let stage = Stage::new(settings);
    stage.sandbox.fail_next(
        1,
        "POST /pulls/{pull_number}/requested_reviewers",
        Fault::Status(502),
    );
    let world = stage.serve();
    world.refresh();
    let pull = world.pull();
    assert_eq!(
        (pull.title.as_str(), pull.draft),
        ("ids(staging): 1 file", true)
    );
    assert_eq!(
        [pull.labels, pull.reviewers, pull.teams, pull.assignees].concat(),
        ["infra", "reviewer", "platform", "owner"]
    );
    assert!(
        world.repo.log(BRANCH)[0]
            .message
            .starts_with("chore: new\n\nArnsync-Change")
    );
    world.repo.approve(1);
    world.assert_quiet();
}

#[test]
fn a_refused_reviewer_or_a_broken_title_keeps_no_repair_back() {
    let stage = Stage::new("pullRequest: {title: '{{ nope }}', reviewers: [stranger]}\n");
    stage
        .repo
        .configure(|settings| settings.collaborators = Some(Vec::new()));
    let world = stage.serve();
    assert_eq!(world.pull().title, "Update AWS ids in staging");
    assert_has(
        &world.state()["notes"].to_string(),
        &["could not add the reviewers", "nope"],
    );
    world.assert_quiet();
}

#[test]
fn names_in_a_body_stay_text() {
    let world = World::in_sync("");
    world.staging.vpc("@acme/everyone | fixes #1 <img src=x> `");
    world.push([(
        "environments/staging/@all.yaml.gotmpl",
        "id: {{ vpc \"name=@acme/everyone | fixes #1 <img src=x> `\" }}\n".into(),
    )]);
    let body = world.pull().body;
    let mut outside_code =
        pulldown_cmark::Parser::new_ext(&body, pulldown_cmark::Options::ENABLE_TABLES)
            .filter(|event| !matches!(event, pulldown_cmark::Event::Code(_)));
    assert!(
        body.contains("everyone")
            && !outside_code.any(|event| ["@", "fixes", "<img"]
                .iter()
                .any(|word| format!("{event:?}").contains(word))),
        "{body}"
    );
}

#[test]
fn a_rebuild_label_does_not_cover_what_is_pushed_after_it() {
    let world = World::proposed("");
    ["arnsync:pause", "arnsync:rebuild"]
        .into_iter()
        .for_each(|label| world.repo.label(1, label));
    world.settle();
    let mine = world.repo.commit(BRANCH, "Later", NOTES);
    world.repo.unlabel(1, "arnsync:pause");
    world.assert_quiet();
    assert_eq!(
        (world.repo.head(BRANCH), world.pull().labels),
        (Some(mine), vec!["auto".to_owned()])
    );
}

#[test]
fn a_forced_dispatch_that_failed_does_not_strike_later() {
    let world = World::proposed("");
    world.push([(
        ".arnsync.yaml",
        CONFIG.replace("role/arnsync", "role/other"),
    )]);
    assert_eq!(world.dispatch(true)["status"], "failed");
    world.repo.close(1);
    world.push([config("")]);
    assert_eq!(world.state()["status"], "declined");
}

#[test]
fn a_persons_copy_of_our_branch_is_left_alone() {
    let world = World::proposed("");
    world.repo.force_push("arnsync/backup", BRANCH);
    world.assert_quiet();
    let number = world.repo.open_pull("arnsync/backup", "main", "Mine");
    world.repo.commit("arnsync/backup", "More", NOTES);
    world.assert_quiet();
    assert!(world.repo.pull(number).open && world.repo.pull(number).comments.is_empty());
}

#[test]
fn a_blocked_repair_says_why_and_a_rebuild_without_a_pull_request_names_the_commit() {
    let world = World::in_sync("");
    let mine = world.repo.commit(BRANCH, "Mine", NOTES);
    world.web.recreate();
    world.refresh();
    assert_has(
        &world.check("main", "arnsync/staging").summary,
        &["Urgent", "holds a person's work"],
    );
    world.dispatch(true);
    assert_has(&world.repo.log(BRANCH)[0].message, &[&mine]);
}
