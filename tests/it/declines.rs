//! A person's "no" holds for each lookup and value, and the rest is still proposed.

use arnsync_sandbox::Resource;

use crate::harness::*;

const BOTH: &str = "web: {{ targetGroup \"web\" }}\nport: {{ targetGroup \"web\" \"field=port\" }}\n\
                    api: {{ targetGroup \"api\" }}\nreplicas: 1\n";

/// In sync with these files, and with a second target group, `api`.
fn in_sync_with<const N: usize>(
    files: impl Fn(&Stage, &Resource) -> [(&'static str, String); N],
) -> (World, Resource) {
    let stage = Stage::new("");
    let api = stage.staging.target_group("api");
    stage.repo.commit("main", "Add files", files(&stage, &api));
    let world = stage.serve();
    world.merge(1);
    (world, api)
}

fn decline(world: &World) {
    world.refresh();
    world.repo.close(world.pull().number);
    world.settle();
}

#[test]
fn a_declined_value_stays_out_of_later_repairs_until_it_is_forced() {
    let (world, api) = in_sync_with(|_, _| [(API_TEMPLATE, template("api"))]);
    let declined = world.web.recreate();
    decline(&world);

    for number in [3, 4] {
        api.recreate();
        world.refresh();
        assert_eq!(world.repo.changed_files(number), [API]);
        assert_has(
            &world.pull().body,
            &["Left out", &declined, "declined in #2"],
        );
        world.assert_quiet();
        world.merge(number);
        assert_eq!(world.repo.branches(), ["main"]);
    }
    assert_eq!(world.refresh()["declinedFiles"], 1);
    assert_has(&world.check("main", "arnsync/staging").summary, &["See #2"]);
    world.assert_quiet();

    assert_eq!(world.dispatch(true)["action"], "opened");
    assert_eq!(world.refresh()["action"], "kept");
    assert!(world.is_current(BRANCH));
}

#[test]
fn one_file_takes_the_new_value_and_keeps_the_declined_one_out() {
    const MARKED: &str = "environments/staging/marked.yaml";
    let (world, api) = in_sync_with(|stage, api| {
        let marked = format!(
            "web: {} # arnsync: targetGroup web\napi: {} # arnsync: targetGroup api\n",
            stage.web.id(),
            api.id()
        );
        [(WEB_TEMPLATE, BOTH.into()), (MARKED, marked)]
    });
    world.web.recreate();
    decline(&world);

    let old = api.id();
    let new = api.recreate();
    world.refresh();
    for path in [WEB, MARKED] {
        let expected = world.repo.file("main", path).unwrap().replace(&old, &new);
        assert_eq!(world.repo.file(BRANCH, path), Some(expected));
    }
    world.assert_quiet();

    // The "no" was to that value, not to the lookup.
    world.web.recreate();
    world.refresh();
    assert!(world.is_current(BRANCH) && !world.pull().body.contains("Left out"));
}

#[test]
fn a_declined_edit_does_not_ride_along_with_a_repair_of_its_file() {
    let (world, api) = in_sync_with(|_, _| [(WEB_TEMPLATE, BOTH.into())]);
    world.push([(WEB_TEMPLATE, BOTH.replace("replicas: 1", "replicas: 50"))]);
    decline(&world);

    let old = api.id();
    let new = api.recreate();
    world.refresh();
    let expected = world.repo.file("main", WEB).unwrap().replace(&old, &new);
    assert_eq!(world.repo.file(BRANCH, WEB), Some(expected));
    assert_has(&world.pull().body, &["Left out", "declined in #2"]);

    world.merge(3);
    assert_eq!(world.refresh()["status"], "declined");
    world.push([(WEB_TEMPLATE, BOTH.replace("replicas: 1", "replicas: 5"))]);
    assert_has(&world.repo.file(BRANCH, WEB).unwrap(), &["replicas: 5\n"]);
}

#[test]
fn a_mended_template_is_proposed_whole_and_names_the_declined_value() {
    let world = World::proposed("");
    decline(&world);
    world.push([(WEB_TEMPLATE, template("web").replace("a: 1", "a: 2"))]);
    assert!(world.is_current(BRANCH));
    assert_has(&world.pull().body, &["Declined before", "declined in #1"]);
    world.assert_quiet();
}

#[test]
fn what_was_declined_under_the_first_release_is_left_out_too() {
    let (mut world, api) = in_sync_with(|_, _| [(API_TEMPLATE, template("api"))]);
    world.web.recreate();
    world.refresh();
    world.server.kill();
    let parts = regex::Regex::new(r#","parts":"[^"]*""#).unwrap();
    world
        .repo
        .edit_body(2, &parts.replace(&world.pull().body, ""));
    world.restart();
    world.assert_quiet();
    assert!(!world.pull().body.contains("\"parts\""));

    decline(&world);
    api.recreate();
    world.refresh();
    assert_eq!(world.repo.changed_files(3), [API]);
}

#[test]
fn the_body_mentions_a_revert_but_not_a_second_use_of_the_same_id() {
    let world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    let merge = world.repo.merge(2);
    world.settle();
    world.push([(API_TEMPLATE, template("web"))]);
    assert!(!world.pull().body.contains("reverted"));

    world.repo.revert("main", &merge);
    world.settle();
    assert_has(
        &world.pull().body,
        &["a change from #2, which was reverted"],
    );
    world.assert_quiet();
}
