//! Everything that arnsync writes to GitHub for people to read, as snapshots.
//!
//! After a deliberate change, rerun with `INSTA_UPDATE=always` and read the diff.

use std::fmt::Write;

use arnsync_sandbox::{CheckRun, Rules};
use regex::Regex;

use crate::harness::*;
use crate::onboarding;

const NOTES: [(&str, &str); 1] = [("notes.txt", "mine")];

/// Compares a text with its snapshot, without the parts that differ from run to run.
#[track_caller]
fn assert_text(name: &str, text: &str) {
    let changing_parts = [
        (r"<!-- arnsync:.*? -->\n", ""),
        (r"\b[0-9a-f]{40}\b", "COMMIT"),
        (r"\b[0-9a-f]{16,17}\b", "ID"),
        (r"127\.0\.0\.1:\d+", "HOST"),
    ];
    let mut text = text.to_owned();
    for (pattern, stand_in) in changing_parts {
        text = Regex::new(pattern)
            .unwrap()
            .replace_all(&text, stand_in)
            .into();
    }
    insta::with_settings!({omit_expression => true}, {
        insta::assert_snapshot!(name, text);
    });
}

#[track_caller]
fn assert_pull(name: &str, world: &World, number: u64) {
    let pull = world.repo.pull(number);
    assert_text(name, &format!("# {}\n\n{}", pull.title, pull.body));
}

#[track_caller]
fn assert_last_comment(name: &str, world: &World) {
    assert_text(name, &world.pull().comments.pop().unwrap().body);
}

#[track_caller]
fn assert_check(name: &str, check: CheckRun) {
    let conclusion = check.conclusion.unwrap();
    let mut text = format!(
        "{} ({conclusion}): {}\n\n{}\n",
        check.name, check.title, check.summary
    );
    for note in check.annotations {
        let place = format!("{}:{}", note.path, note.start_line);
        write!(
            text,
            "\n{} at {place}: {}: {}",
            note.level, note.title, note.message
        )
        .unwrap();
    }
    assert_text(name, &text);
}

fn status(world: &World) -> CheckRun {
    world.check("main", "arnsync/staging")
}

#[test]
fn a_first_pull_request_that_is_declined_and_followed() {
    let world = World::proposed("");
    assert_pull("body_new_file", &world, 1);
    assert_check("check_own_passes", world.check(BRANCH, "arnsync"));

    world.repo.close(1);
    world.settle();
    assert_check("status_declined", status(&world));

    world.web.recreate();
    world.refresh();
    assert_pull("body_after_a_decline", &world, 2);

    world.repo.delete_files("main", &[WEB_TEMPLATE]);
    world.settle();
    assert_pull("body_closed", &world, 2);
}

#[test]
fn a_repair_from_the_dead_id_to_the_merge() {
    let world = World::in_sync("");
    world.web.recreate();
    world.refresh();
    assert_pull("body_repair", &world, 2);
    assert_check("status_dead", status(&world));

    world.web.delete();
    world.refresh();
    assert_pull("body_do_not_merge_yet", &world, 2);
    assert_check("check_own_out_of_date", world.check(BRANCH, "arnsync"));

    world.web.recreate();
    world.refresh();
    world.merge(2);
    assert_check("status_well_again", status(&world));
}

#[test]
fn a_body_with_every_remark() {
    let stage =
        Stage::new("pullRequest: {title: '{{ nope }}', signCommits: true, autoMerge: {}}\n");
    let github = &stage.sandbox.github;
    github.configure(|settings| settings.signs_commits = false);
    let plain = [("environments/staging/plain.yaml.gotmpl", "a: 1\n")];
    stage.repo.commit("main", "Add a plain file", plain);
    assert_pull("body_remarks", &stage.serve(), 1);
}

#[test]
fn the_comments_of_a_takeover() {
    let world = World::proposed("");
    world.repo.commit(BRANCH, "Mine", NOTES);
    world.settle();
    assert_last_comment("comment_taken_over", &world);
    assert_check("status_taken_over", status(&world));

    world.repo.label(1, "arnsync:pause");
    world.repo.label(1, "arnsync:rebuild");
    world.settle();
    world.repo.commit(BRANCH, "More", [("more.txt", "mine")]);
    world.repo.unlabel(1, "arnsync:pause");
    world.settle();
    assert_last_comment("comment_rebuild_expired", &world);

    world.repo.label(1, "arnsync:rebuild");
    world.settle();
    assert_last_comment("comment_discarded", &world);

    world.repo.commit(BRANCH, "Mine again", NOTES);
    world.push([(".arnsync.yaml", CONFIG.replace("staging", "other"))]);
    assert_last_comment("comment_environment_removed", &world);
}

#[test]
fn the_comment_on_a_retargeted_pull_request() {
    let world = World::proposed("");
    world.repo.commit("release", "Release", NOTES);
    world.repo.retarget(1, "release");
    world.settle();
    assert_last_comment("comment_retargeted", &world);
}

#[test]
fn the_status_of_a_base_in_trouble() {
    let world = World::in_sync("");
    world.push([(API_TEMPLATE, template("web2"))]);
    assert_check("status_waiting", status(&world));

    world.push([(API_TEMPLATE, "arn: {{ targetGrup \"web\" }}\n".into())]);
    assert_check("status_file_failed", status(&world));

    let hold = config("hold: [{files: '**/api.yaml', reason: migration}]\n");
    world.push([hold, (API_TEMPLATE, template("web"))]);
    assert_check("status_held", status(&world));

    let closed_branch = Rules {
        block_pushes: true,
        ..Rules::default()
    };
    world.repo.protect(BRANCH, closed_branch);
    world.push([config("")]);
    assert_check("status_run_failed", status(&world));

    world.push([config("hedaer: false\n")]);
    assert_check(
        "check_configuration",
        world.check("main", "arnsync configuration"),
    );
}

#[test]
fn the_check_on_a_persons_pull_request() {
    let world = World::in_sync("");
    let check_of = |branch: &str, path: &str, text: String| {
        world.repo.commit(branch, "Change", [(path, text)]);
        world.repo.open_pull(branch, "main", "Change");
        world.settle();
        world.check(branch, "arnsync")
    };
    assert_check(
        "check_nothing",
        check_of("docs", "README.md", "Hello".into()),
    );
    assert_check(
        "check_will_propose",
        check_of("api", API_TEMPLATE, template("web")),
    );

    let edited = world
        .repo
        .file("main", WEB)
        .unwrap()
        .replace("a: 1", "a: 2");
    assert_check("check_findings", check_of("edit", WEB, edited));
}

#[test]
fn a_body_shows_the_image_bump_that_it_undoes() {
    let stage = Stage::new("pullRequest: {autoMerge: {causes: [recreated, edited]}}\n");
    let image = "image:\n  tag: 1.0.0 # {\"$imagepolicy\": \"flux-system:shop:tag\"}\n";
    let files = [(WEB_TEMPLATE, format!("{image}{}", template("web")))];
    stage.repo.commit("main", "Add an image", files);
    let world = stage.serve();
    world.merge(1);

    world.web.recreate();
    let bumped = world
        .repo
        .file("main", WEB)
        .unwrap()
        .replace("1.0.0", "1.4.0");
    world.push([(WEB, bumped)]);
    assert_pull("body_undoes_an_edit", &world, 2);
}

#[test]
fn a_body_names_a_dropped_id_and_what_was_left_out() {
    let stage = Stage::new("");
    let [_, gone] = ["a", "b"].map(|name| stage.staging.subnet(name).tag("tier", "private"));
    let marked = [(
        "environments/staging/net.yaml",
        "subnets: none # arnsync: subnets tag:tier=private\n",
    )];
    stage.repo.commit("main", "Add subnets", marked);
    let world = stage.serve();
    world.merge(1);
    world.web.recreate();
    world.refresh();
    world.repo.close(2);
    world.settle();

    gone.delete();
    world.refresh();
    assert_has(&world.pull().body, &[&gone.id()]);
    assert_pull("body_dropped_and_left_out", &world, 3);
}

#[test]
fn a_formatters_quotes_open_no_pull_request() {
    let world = World::in_sync("");
    let id = world.web.id();
    let formatted = world
        .repo
        .file("main", WEB)
        .unwrap()
        .replace(&id, &format!("\"{id}\""));
    world.push([(WEB, formatted)]);
    assert_eq!(world.repo.branches(), ["main"]);
}

#[test]
fn the_onboarding_pull_request() {
    let stage = onboarding::unconfigured(onboarding::ONBOARD);
    let gone = stage.staging.target_group("api");
    let group = stage.production.security_group("edge").id();
    let files = [
        ("charts/api/values-staging.yaml", gone.id()),
        ("charts/api/values-production.yaml", group.clone()),
        ("charts/api/values-qa.yaml", group.clone()),
        ("charts/api/values-dev.yaml", "1".to_owned()),
        ("charts/api/values.yaml", group),
    ];
    let files = files.map(|(path, value)| (path, format!("a: {value}\n")));
    stage.repo.commit("main", "Add another chart", files);
    gone.recreate();
    let aws = &stage.sandbox.aws;
    let production = aws.role(&role(PRODUCTION)).trusting(false);
    let world = stage.serve();
    assert_pull("onboarding", &world, 1);

    production.trusting(true).deny("DescribeSecurityGroups");
    world.repo.delete_files("main", &["charts/api/values.yaml"]);
    world.settle();
    assert_pull("onboarding_with_a_denied_read", &world, 1);
}
