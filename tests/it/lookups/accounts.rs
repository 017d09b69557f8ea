//! Lookups in further accounts, and the placeholders that choose among them.

use arnsync_sandbox::{Kind, Region, Sandbox};
use serde_json::json;

use super::{assert_answers, assert_misses};
use crate::harness::*;

const SHARED: &str = "333333333333";
const ACCOUNTS: &str = "accounts:\n  shared: { account: \"333333333333\" }\n";

fn shared(sandbox: &Sandbox) -> Region {
    sandbox.aws.role(&role(SHARED));
    sandbox.aws.region(SHARED, REGION)
}

#[test]
fn a_lookup_reads_the_account_that_it_names() {
    let project = Project::new();
    project.configure(ACCOUNTS);
    let shared = shared(&project.sandbox);
    let theirs = shared.create(Kind::EcrRepository, "web");
    let ours = project.staging.create(Kind::EcrRepository, "web");
    shared.vpc("hub");
    let subnet = shared.subnet("a");
    assert_answers(
        &project,
        &[
            ("ecrRepository|web|account=shared", &theirs.id()),
            ("ecrRepository|web", &ours.id()),
            ("subnet|vpc=hub|account=shared", &subnet.id()),
        ],
    );
    assert_misses(&project, "waiting", &[("vpc|none|account=shared", SHARED)]);
    assert_misses(
        &project,
        "failed",
        &[("vpc|hub|account=shard", "did you mean `shared`?")],
    );
}

#[test]
fn an_image_and_a_zone_are_watched_in_the_shared_account() {
    let project = Project::new();
    project.configure(ACCOUNTS);
    let shared = shared(&project.sandbox);
    let repository = shared.create(Kind::EcrRepository, "web");
    let zone = shared.create(Kind::HostedZone, "example.com");
    project.write(
        WEB,
        format!("image: {}:1.2\nzone: {}\n", repository.id(), zone.id()),
    );
    let states = || {
        let mut ids = project.run(&["ids", "--format", "json"]).json();
        [0, 1].map(|row| ids["ids"][row]["state"].take())
    };
    assert_eq!(states(), ["live", "live"]);
    repository.delete();
    zone.delete();
    // Only the image says whose it is.
    assert_eq!(states(), ["dead", "notFound"]);
}

#[test]
fn an_id_is_not_called_dead_while_its_account_cannot_be_read() {
    let project = Project::new();
    project.configure(ACCOUNTS);
    project.write(WEB, "vpc: vpc-0a1b2c3d # arnsync: vpc hub account=shared\n");
    let plan = project.run(&["plan"]).exits(1).text();
    assert!(!plan.contains("dead id"), "{plan}");
}

#[test]
fn an_account_that_cannot_be_read_fails_only_its_own_lookups() {
    let project = Project::new();
    project.configure(ACCOUNTS);
    let web = project.staging.target_group("web");
    let [own, further] = project.render_go([
        "{{ targetGroup `web` }}",
        "{{ vpc `hub` `account=shared` }}",
    ]);
    own.gives(&web.id());
    further.is("failed", &["cannot assume", SHARED]);
}

#[test]
fn the_server_reads_a_further_account_only_with_a_grant() {
    for (roles, is_granted) in [
        ("arn:aws:iam::*:role/arnsync".to_owned(), true),
        (role(STAGING), false),
    ] {
        let grants = json!([{"repositories": [REPOSITORY], "roles": [roles]}]);
        let stage = Stage::new(ACCOUNTS).set("ARNSYNC_GRANTS", grants);
        let zone = shared(&stage.sandbox).create(Kind::HostedZone, "example.com");
        let lookup = "zone: {{ hostedZone `example.com` `account=shared` }}\n";
        stage
            .repo
            .commit("main", "Add the zone", [(API_TEMPLATE, lookup)]);
        let world = stage.serve();

        assert!(world.is_current(BRANCH));
        let written = world.repo.file(BRANCH, API).unwrap_or_default();
        assert_eq!(written.contains(&zone.id()), is_granted);
        let asked = world
            .sandbox
            .calls()
            .count(|call: &arnsync_sandbox::Call| call.role == Some(role(SHARED)));
        assert_eq!(asked > 0, is_granted);
    }
}

#[test]
fn each_account_gets_a_policy_of_its_own() {
    let project = Project::new();
    project.configure(ACCOUNTS);
    project.write(
        WEB_TEMPLATE,
        "a: {{ vpc `main` }}\nb: {{ ecrRepository `web` `account=shared` }}\n",
    );
    let own = project
        .run(&["iam-policy", "--only", "read"])
        .says(&["`--account shared`"]);
    assert_eq!(
        own.json()["Statement"][0]["Action"],
        json!(["ec2:DescribeVpcs"])
    );
    let further = project.run(&["iam-policy", "--only", "read", "--account", "shared"]);
    assert_eq!(
        further.json()["Statement"][0]["Action"],
        json!(["ecr:DescribeRepositories"])
    );
}

#[test]
fn a_mistake_in_accounts_is_named_with_its_line() {
    let project = Project::new();
    project.configure(&format!(
        "accounts:\n  shared: {{ account: \"{SHARED}\", role: \"{}\" }}\n",
        role(PRODUCTION)
    ));
    project
        .run(&["plan"])
        .exits(1)
        .says(&[".arnsync.yaml:6", "has a `role` in another account"]);
}

#[test]
fn markers_expand_the_region_and_variables() {
    let project = Project::new();
    project.configure("vars: { cluster: blue, shop: { port: 80 } }\n");
    let group = project.staging.target_group(&format!("blue-{REGION}-80"));
    project.write(
        WEB,
        "arn: \"\" # arnsync: targetGroup {vars.cluster}-{region}-{vars.shop.port}\n",
    );
    project.run(&["render"]).exits(0);
    assert_has(&project.read(WEB), &[&group.id()]);
    project.write(WEB, "arn: \"\" # arnsync: targetGroup {vars.none}\n");
    project.run(&["plan"]).exits(1).says(&["`{vars.none}`"]);
}
