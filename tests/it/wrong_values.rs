//! A value that is wrong, or that rests on one doubtful answer, never reaches a file.

use serde_json::{Value, json};

use crate::harness::*;

const VALUES: &str = "environments/staging/values.yaml";
const TEMPLATE: &str = "environments/staging/values.yaml.gotmpl";

/// The first file of a plan that exits with `code`.
#[track_caller]
fn planned(project: &Project, code: i32) -> Value {
    let plan = project
        .run(&["plan", "--format", "json"])
        .exits(code)
        .json();
    plan["environments"][0]["files"][0].clone()
}

#[test]
fn an_incomplete_list_does_not_pick_the_unattached_twin() {
    let project = Project::new();
    let balancer = project.staging.load_balancer("edge");
    let attached = project
        .staging
        .target_group("blue")
        .tag("app", "web")
        .attach(&balancer);
    project.staging.target_group("green").tag("app", "web");
    project.write(
        VALUES,
        format!(
            "a: {} # arnsync: targetGroup tag:app=web pick=attached\n",
            attached.id()
        ),
    );

    attached.omit_from("DescribeTargetGroups", 1);
    assert_eq!(planned(&project, 0)["dead"], Value::Null);
}

#[test]
fn an_incomplete_list_does_not_drop_a_subnet() {
    let project = Project::new();
    let subnets = ["a", "b"].map(|name| project.staging.subnet(name).tag("tier", "private"));
    project.write(TEMPLATE, "a: {{ join (subnets `tag:tier=private`) `,` }}\n");
    project.run(&["render"]).exits(0);

    subnets[1].omit_from("DescribeSubnets", 1);
    project.run(&["plan"]).exits(0);

    subnets[1].delete();
    let dropped = json!([{"lookup": "subnets tag:tier=private", "id": subnets[1].id()}]);
    assert_eq!(planned(&project, 2)["dropped"], dropped);
}

#[test]
fn a_stale_list_does_not_bring_a_deleted_arn_back() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    let deleted = web.id();
    project.write(
        VALUES,
        format!("a: {} # arnsync: targetGroup web\n", web.recreate()),
    );

    web.show_as(&deleted, "DescribeTargetGroups", 1);
    project.run(&["plan"]).exits(0);
}

#[test]
fn a_promoted_canary_is_not_paired_by_guessing() {
    let project = Project::new();
    let stable = project.staging.target_group("one").tag("role", "stable");
    let canary = project.staging.target_group("two").tag("role", "canary");
    let text = format!(
        "# arnsync: targetGroup tag:role=stable; targetGroup tag:role=canary\n\
         forward: '[{{\"arn\": \"{}\", \"weight\": 95}}, {{\"arn\": \"{}\", \"weight\": 5}}]'\n",
        stable.id(),
        canary.id()
    );
    project.write(VALUES, &text);
    project.run(&["plan"]).exits(0);

    stable.delete();
    canary.tag("role", "stable");
    project.staging.target_group("three").tag("role", "canary");
    project.run(&["render"]).exits(1).says(&[
        "values.yaml:1",
        "cannot tell which id belongs to which lookup",
    ]);
    assert_eq!(project.read(VALUES), text);
}

#[test]
fn a_template_edit_is_not_a_recreation_because_a_port_has_the_same_number() {
    let project = Project::new();
    let web = project.staging.target_group("web").port(8080);
    let template = |admin: u16| {
        format!(
            "arn: {{{{ targetGroup `web` }}}}\nport: {{{{ targetGroup `web` `field=port` }}}}\nadmin: {admin}\n"
        )
    };
    project.write(TEMPLATE, template(9000));
    project.run(&["render"]).exits(0);

    web.recreate();
    project.write(TEMPLATE, template(8080));
    assert_eq!(planned(&project, 2)["cause"], "edited");

    project.write(TEMPLATE, template(9000));
    web.port(9000);
    assert_eq!(planned(&project, 2)["cause"], "recreated");
}

#[test]
fn a_parameter_stays_text_whatever_it_looks_like() {
    let project = Project::new();
    project.staging.parameter("/flag", "True");
    project
        .staging
        .parameter("/note", "see # arnsync: vpc main");
    project.write(
        VALUES,
        "a: x # arnsync: parameter /flag\nb: x # arnsync: parameter /note\n",
    );
    project.run(&["render"]).exits(0);
    assert_has(
        &project.read(VALUES),
        &["a: \"True\" #", "b: \"see \\u0023 arnsync: vpc main\" #"],
    );
    project.run(&["plan"]).exits(0);
}

#[test]
fn another_accounts_or_regions_id_is_not_reported_dead() {
    let project = Project::new();
    project.staging.vpc("main");
    project
        .staging
        .parameter("/peer", &project.production.vpc("peer").id());
    project.sandbox.aws.region(STAGING, "us-east-1").vpc("far");
    let template = "own: {{ vpc `main` }}\npeer: {{ parameter `/peer` }}\nfar: {{ vpc `far` `region=us-east-1` }}\n";
    project.write(TEMPLATE, template);
    project.run(&["render"]).exits(0);
    assert_eq!(planned(&project, 0)["dead"], Value::Null);

    project.write(TEMPLATE, format!("{template}{{{{ if }}}}"));
    assert_eq!(planned(&project, 1)["dead"], Value::Null);
}

#[test]
fn a_marker_with_a_lookalike_character_is_not_passed_over() {
    let project = Project::new();
    project.write(
        VALUES,
        "a: '' #\u{a0}arnsync:\u{a0}vpc\u{a0}main\nb: '' # arnsync\u{ff1a} vpc main\n",
    );
    project
        .run(&["plan"])
        .exits(1)
        .says(&["no-break space", "full-width colon"]);
}

#[test]
fn a_return_to_an_earlier_id_is_confirmed_by_a_later_read() {
    let world = World::in_sync("");
    let deleted = world.web.id();
    world.web.recreate();
    world.refresh();
    world.merge(world.pull().number);

    // Both the read and its repetition are stale.
    world.web.show_as(&deleted, "DescribeTargetGroups", 2);
    world.refresh();
    assert_eq!(world.repo.pulls().len(), 2);
}

#[test]
fn markers_that_cannot_be_reached_get_a_warning() {
    use std::os::unix::ffi::OsStrExt;

    let project = Project::new();
    let marked = "a: '' # arnsync: vpc main\n";
    project.write("elsewhere/values.yaml", marked);
    project.write("environments/staging/back\\slash.yaml", marked);
    project.write(
        "environments/staging/large.yaml",
        "\n".repeat(17 << 20) + marked,
    );
    project.write("environments/staging/plain.yaml", "a: 1\n");
    let folder = project.path("environments/staging");
    std::os::unix::fs::symlink("../../elsewhere/values.yaml", folder.join("linked.yaml")).unwrap();
    std::os::unix::fs::symlink("plain.yaml", folder.join("harmless.yaml")).unwrap();
    // Some file systems refuse such a name.
    let latin = std::fs::write(
        folder.join(std::ffi::OsStr::from_bytes(b"caf\xe9.yaml")),
        marked,
    );

    let plan = project.run(&["plan"]).exits(0).says(&[
        "slash.yaml",
        "large.yaml",
        "linked.yaml",
        "symbolic link",
    ]);
    assert_eq!(plan.text().contains("caf"), latin.is_ok());
    assert!(!plan.text().contains("harmless"));
}

#[test]
fn a_queue_whose_name_differs_only_in_case_is_another_queue() {
    let project = Project::new();
    project
        .staging
        .create(arnsync_sandbox::Kind::SqsQueue, "orders");
    let arn = format!("arn:aws:sqs:{REGION}:{STAGING}:orders");
    let marked = |arn: &str| format!("a: {arn} # arnsync: sqsQueue orders field=arn\n");
    project.write(VALUES, marked(&arn.replace("orders", "Orders")));
    project.run(&["plan"]).exits(2).says(&["1 dead id"]);
    project.run(&["render"]).exits(0);
    assert_eq!(project.read(VALUES), marked(&arn));
}
