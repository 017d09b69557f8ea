//! A pull request, a failing check and a dispatch each say first what happened.

use crate::harness::*;

const GROUPS: &str = "environments/staging/groups.yaml";

#[test]
fn a_repair_shows_how_the_new_target_group_differs_from_the_old() {
    let world = World::in_sync("");
    world.web.delete();
    let new = world.staging.target_group("web").port(9090).id();
    world.refresh();

    let pull = world.pull();
    assert_eq!(
        pull.title,
        "Repair `web` in staging: its target group was recreated"
    );
    let (_, end) = new.rsplit_once('/').unwrap();
    assert_has(
        &pull.body,
        &[
            &format!("→ `…{end}`"),
            "**Its `port` changes:** `80` → `9090`",
        ],
    );
    assert!(!pull.body.contains("`protocol`"), "{}", pull.body);
    world.assert_quiet();
}

#[test]
fn without_a_memory_of_the_old_target_group_the_new_ones_settings_are_listed() {
    let stage = Stage::new("");
    stage.sync(&[]).exits(0);
    stage.repo.merge(1);
    stage.web.recreate();
    stage.sync(&[]);
    assert_has(
        &stage.pull().body,
        &["Its `port` is `80`", "Its `targetType` is `ip`"],
    );
}

#[test]
fn it_counts_the_dead_ids_that_it_repairs_and_lists_the_others() {
    let world = World::in_sync("");
    let edge = world.staging.security_group("edge");
    let pasted = world.staging.target_group("api");
    let text = format!(
        "a: {} # arnsync: securityGroup edge\nb: {}\n",
        edge.id(),
        pasted.id()
    );
    world.push([(GROUPS, text)]);
    world.web.recreate();
    edge.recreate();
    pasted.delete();
    world.refresh();

    let pull = world.pull();
    assert_eq!(
        pull.title,
        "Repair staging: 1 target group and 1 security group were recreated"
    );
    let other = format!("- `{GROUPS}:2`: `{}`", pasted.id());
    assert_has(&pull.body, &["This repairs 2 of 3 dead ids", &other]);
}

#[test]
fn a_name_that_github_would_act_on_stays_out_of_the_title_and_the_commit() {
    let world = World::in_sync("");
    let group = world.staging.security_group("fixes #1 @acme");
    let text = format!(
        "a: {} # arnsync: securityGroup \"fixes #1 @acme\"\n",
        group.id()
    );
    world.push([(GROUPS, text)]);
    group.recreate();
    world.refresh();

    assert_eq!(
        world.pull().title,
        "Repair staging: 1 security group was recreated"
    );
    assert!(!world.repo.log(BRANCH)[0].message.contains("#1"));
    assert_has(
        &world.pull().body,
        &["The security group `fixes #1 @acme` was recreated."],
    );
}

#[test]
fn a_change_without_ids_is_described_as_such() {
    let world = World::in_sync("");
    let notes = "environments/staging/notes.txt.gotmpl";
    world.push([(notes, "one two\n".to_owned())]);
    assert_eq!(
        world.pull().title,
        "Update 1 file in staging: no id changes"
    );

    world.merge(2);
    world.push([(notes, "one   two\n".to_owned())]);
    assert_eq!(
        world.pull().title,
        "Update staging: only whitespace changes"
    );
    assert_has(&world.pull().body, &["notes.txt`: only whitespace changes"]);
}

#[test]
fn a_dispatch_that_waits_names_the_file_and_the_reason_of_a_failure() {
    let world = World::in_sync("");
    world.push([(
        WEB_TEMPLATE,
        "a: 1\nb: {{ targetGrup \"web\" }}\n".to_owned(),
    )]);
    let mut command = world.command();
    command.env("ARNSYNC_SERVER", &world.server.url);
    Outcome::of(command.args(["dispatch", "--repository", REPOSITORY, "--wait"]))
        .exits(1)
        .says(&["web.yaml.gotmpl:2", "targetGrup"]);
}
