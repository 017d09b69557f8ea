//! A branch is ours, and current, only if its content proves it.

use crate::harness::*;

const MOVED_UP: &str = "stable:\n  arn: VALUE\n  a: 1\n  b: 2\ncanary:\n  c: 3\n";
const MOVED_DOWN: &str = "stable:\n  a: 1\n  b: 2\ncanary:\n  c: 3\n  arn: VALUE\n";
const LOOKUP: &str = "{{ targetGroup \"web\" }}";

/// The output has no ARN yet, and pull request 2 adds one under `stable`.
fn adding_a_line() -> World {
    let stage = Stage::new("header: false\n");
    let without = MOVED_UP.replace("  arn: VALUE\n", "");
    stage
        .repo
        .commit("main", "Start", [(WEB_TEMPLATE, without)]);
    let world = stage.serve();
    world.merge(1);
    world.push([(WEB_TEMPLATE, MOVED_UP.replace("VALUE", LOOKUP))]);
    world
}

fn moved_down(world: &World) -> [(&'static str, String); 1] {
    [(WEB, MOVED_DOWN.replace("VALUE", &world.web.id()))]
}

/// Replaces our commit by the one that arnsync 0.1 would have made, while no server is watching.
fn as_released(world: &mut World) -> String {
    world.server.kill();
    let ours = world.repo.log(BRANCH).remove(0);
    let (message, _) = ours
        .message
        .split_once("Arnsync-Content")
        .unwrap_or((&ours.message, ""));
    let released = world.repo.backdate_message(BRANCH, message);
    world.restart();
    world.refresh();
    released
}

#[test]
fn a_persons_commit_that_only_moves_the_proposed_line_is_kept() {
    let edits: [fn(&mut World) -> String; 4] = [
        |world| world.repo.commit(BRANCH, "Move", moved_down(world)),
        |world| world.repo.amend(BRANCH, moved_down(world)),
        |world| {
            as_released(world);
            world.repo.commit(BRANCH, "Move", moved_down(world))
        },
        // As `git commit --amend --reset-author` does.
        |world| {
            as_released(world);
            let message = world.repo.log(BRANCH).remove(0).message;
            let mine = world.repo.commit("mine", &message, moved_down(world));
            world.repo.force_push(BRANCH, "mine");
            mine
        },
    ];
    for edit in edits {
        let mut world = adding_a_line();
        let mine = edit(&mut world);
        world.settle();
        world.web.recreate();
        assert_eq!(world.refresh()["action"], "stoodBack");
        assert_eq!(world.repo.head(BRANCH), Some(mine));
    }
}

#[test]
fn a_lookup_that_moves_in_the_base_moves_in_the_pull_request() {
    let world = adding_a_line();
    world.push([(WEB_TEMPLATE, MOVED_DOWN.replace("VALUE", LOOKUP))]);
    let [(_, expected)] = moved_down(&world);
    assert_eq!(world.repo.file(BRANCH, WEB), Some(expected));
    assert_eq!(world.pull().number, 2);
    world.assert_quiet();
}

#[test]
fn a_branch_of_the_first_release_stays_ours_without_a_push() {
    let mut world = adding_a_line();
    let released = as_released(&mut world);
    world.push([("README.md", "Hello".into())]);
    assert_eq!(world.refresh()["action"], "kept");
    assert_eq!(world.repo.head(BRANCH), Some(released));

    let merge = world.repo.update_branch(2);
    assert_eq!(world.refresh()["action"], "kept");
    assert_eq!(world.repo.head(BRANCH), merge);

    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
}

#[test]
fn a_rebase_over_an_edit_to_the_same_file_is_no_takeover() {
    let mut world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    for replicas in 1..3 {
        let edit = |path| {
            let text = world.repo.file("main", path).unwrap();
            let more = format!("replicas: {}", replicas + 1);
            (path, text.replace(&format!("replicas: {replicas}"), &more))
        };
        world.push([WEB, WEB_TEMPLATE].map(edit));
    }
    let rebased = world.repo.rebase_branch(2);
    world.settle();
    // A fresh cache does not hold the commit that we built on.
    world.server.kill();
    std::fs::remove_dir_all(world.data.path()).unwrap();
    std::fs::create_dir(world.data.path()).unwrap();
    world.restart();
    world.settle();
    assert_eq!(world.refresh()["action"], "kept");
    assert_eq!(world.repo.head(BRANCH), rebased);
}

#[test]
fn an_emptied_branch_blocks_no_repair_and_starts_no_endless_duel() {
    let world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    let empty_it = || {
        let undone = [(WEB, world.repo.file("main", WEB).unwrap())];
        let head = world.repo.commit(BRANCH, "Format", undone);
        world.settle();
        head
    };
    let first = empty_it();
    assert!(world.is_current(BRANCH));
    assert_has(&world.pull().body, &[&first]);

    let second = empty_it();
    assert_eq!(world.refresh()["action"], "stoodBack");
    assert_eq!(world.repo.head(BRANCH), Some(second));

    world.web.recreate();
    assert_eq!(world.refresh()["action"], "updated");
    assert!(world.is_current(BRANCH));
}

#[test]
fn a_branch_that_only_lags_behind_the_base_and_was_never_ours_is_left_alone() {
    let stage = Stage::new("");
    stage.repo.force_push(BRANCH, "main");
    let head = stage.repo.head(BRANCH);
    stage.sync(&[]).exits(0).says(&["left alone"]);
    assert_eq!(stage.repo.head(BRANCH), head);
}

#[test]
fn outputs_get_the_line_ends_that_git_would_store() {
    for (path, attributes, line_end) in [
        (".gitattributes", "*.yaml text eol=lf\n", "\n"),
        (".gitattributes", "* text=auto\r\n", "\n"),
        (
            "environments/.gitattributes",
            "staging/*.yaml eol=crlf\n",
            "\n",
        ),
        (".gitattributes", "* text\nweb.yaml binary\n", "\r\n"),
        (".gitattributes", "*.json text\n", "\r\n"),
    ] {
        let stage = Stage::new("header: false\n");
        let template = format!("a: 1\r\narn: {LOOKUP}\r\n");
        stage.repo.commit(
            "main",
            "Save on Windows",
            [(path, attributes), (WEB_TEMPLATE, &template)],
        );
        stage.sync(&[]).exits(0);
        let expected = format!("a: 1{line_end}arn: {}{line_end}", stage.web.id());
        assert_eq!(stage.repo.file(BRANCH, WEB), Some(expected), "{attributes}");
        stage.repo.merge(1);
        stage.sync(&[]).exits(0).says(&["1 current"]);
    }
}
