//! The pull request that gives a repository its first configuration.

use arnsync_sandbox::{Fault, Rules, Service, wait_for};

use crate::dashboard::{Visitor, submit};
use crate::harness::*;

pub const ONBOARDING: &str = "arnsync/onboarding";
const CONFIG_FILE: &str = ".arnsync.yaml";
const LINKS: &str = ".arnsync/staging.yaml";
const VALUES: &str = "charts/web/values-staging.yaml";
const PRODUCTION_VALUES: &str = "charts/web/values-production.yaml";

/// A repository with pasted ids and no configuration. `grant` is the rest of its grant.
pub fn unconfigured(grant: &str) -> Stage {
    let grants = format!("[{{repositories: [acme/*], {grant}}}]");
    let stage = Stage::new("").set("ARNSYNC_GRANTS", grants);
    stage
        .repo
        .delete_files("main", &[CONFIG_FILE, WEB_TEMPLATE]);
    let production = stage.production.target_group("web").id();
    let files = [
        (VALUES, format!("arn: {}\n", stage.web.id())),
        (PRODUCTION_VALUES, format!("arn: {production}\n")),
    ];
    stage.repo.commit("main", "Add a chart", files);
    stage
}

pub const ONBOARD: &str = "roles: ['arn:aws:iam::*:role/arnsync'], onboard: true";
const ONLY_ROLES: &str = "roles: ['arn:aws:iam::*:role/arnsync']";

fn press_button(world: &World) {
    let visitor = Visitor::operator(&world.server);
    let response = visitor.press("/repositories/acme/gitops/onboard", &[]);
    assert_eq!(response.status, 303, "{}", response.text);
    world.settle();
}

fn proposed(world: &World, file: &str) -> String {
    world.repo.file(ONBOARDING, file).unwrap()
}

#[track_caller]
fn assert_quiet(world: &World) {
    world.sandbox.reset_calls();
    press_button(world);
    assert_eq!(world.sandbox.calls().writes().actions(), [""; 0]);
}

fn add_environment(world: &World) {
    let arn = world.staging.target_group("qa").id();
    world.push([("charts/web/values-qa.yaml", format!("arn: {arn}\n"))]);
}

#[test]
fn one_merge_protects_a_repository() {
    let world = unconfigured(ONBOARD).serve();
    assert_eq!(
        world.repo.changed_files(1),
        [CONFIG_FILE, ".arnsync/production.yaml", LINKS]
    );
    assert_has(
        &proposed(&world, CONFIG_FILE),
        &[
            "role: arn:aws:iam::{account}:role/arnsync\n",
            "  - charts/web/values-{environment}.yaml\n",
        ],
    );
    assert_has(&world.pull().body, &["2 of 2 ids. None of those is dead."]);
    assert_quiet(&world);

    world.merge(1);
    assert_eq!(world.repo.branches(), ["main"]);
    assert_eq!(world.state()["status"], "inSync");
    world.web.recreate();
    world.refresh();
    let repaired = world.repo.file(BRANCH, VALUES).unwrap();
    assert_eq!(repaired, format!("arn: {}\n", world.web.id()));
}

#[test]
fn without_an_opt_in_only_the_button_opens_it() {
    let world = unconfigured(ONLY_ROLES).serve();
    add_environment(&world);
    let visitor = Visitor::operator(&world.server);
    let path = "/repositories/acme/gitops/onboard";
    let without_token = submit(&world.server, path, &[("cookie", &visitor.cookie)], &[]);
    assert_eq!(without_token.status, 403);
    submit(&world.server, path, &[], &[]);
    let unknown = visitor.press("/repositories/acme/other/onboard", &[]);
    assert_eq!(unknown.status, 404);
    world.settle();
    assert_eq!(world.repo.branches(), ["main"]);
    assert_eq!(world.sandbox.calls().count(Service::Aws), 0);

    press_button(&world);
    assert_has(&world.pull().body, &["`qa`"]);
}

#[test]
fn it_follows_the_default_branch_and_keeps_its_links() {
    let world = unconfigured(ONBOARD).serve();
    let head = world.repo.head(ONBOARDING);
    world.push([("README.md", "Hello".to_owned())]);
    assert_eq!(world.repo.head(ONBOARDING), head);

    // AWS cannot name a dead security group, so only the earlier link can repair it.
    let group = world.staging.security_group("edge");
    let old = group.id();
    world.push([("charts/api/values-staging.yaml", format!("group: {old}"))]);
    group.recreate();
    add_environment(&world);
    assert_has(&proposed(&world, CONFIG_FILE), &["  qa:\n"]);
    assert_has(&proposed(&world, LINKS), &["securityGroup edge", &old]);
    assert_quiet(&world);
    world.merge(1);
    assert_has(&world.repo.diff(2), &[&group.id()]);
}

#[test]
fn once_closed_it_stays_closed() {
    let mut world = unconfigured(ONBOARD).serve();
    world.repo.close(1);
    world.repo.delete_branch(ONBOARDING);
    add_environment(&world);
    assert_quiet(&world);
    world.stage.data = tempfile::TempDir::new().unwrap();
    world.restart();
    world.settle();
    assert_eq!(world.repo.pulls().len(), 1);
    assert_eq!(world.repo.branches(), ["main"]);
}

#[test]
fn it_is_kept_current_after_the_database_is_lost() {
    let mut world = unconfigured(ONLY_ROLES).serve();
    press_button(&world);
    world.stage.data = tempfile::TempDir::new().unwrap();
    world.restart();
    world.settle();
    add_environment(&world);
    assert_has(&world.pull().body, &["`qa`"]);
}

#[test]
fn a_pause_and_a_persons_commit_are_respected() {
    let world = unconfigured(ONBOARD).serve();
    let head = world.repo.head(ONBOARDING);
    world.repo.label(1, "arnsync:pause");
    add_environment(&world);
    assert_eq!(world.repo.head(ONBOARDING), head);

    let theirs = world
        .repo
        .commit(ONBOARDING, "Simplify", [(CONFIG_FILE, CONFIG)]);
    world.repo.unlabel(1, "arnsync:pause");
    world.settle();
    assert_eq!(world.repo.head(ONBOARDING), Some(theirs.clone()));
    assert_has(&world.pull().comments[0].body, &["is yours now"]);
    assert_quiet(&world);

    // The label is gone by the time that the push is tried again.
    world.sandbox.fail_next(1, "git push", Fault::Status(502));
    world.repo.label(1, "arnsync:rebuild");
    wait_for("the rebuild", || {
        world.repo.head(ONBOARDING).filter(|head| *head != theirs)
    });
    world.settle();
    assert_has(&proposed(&world, CONFIG_FILE), &["  qa:\n"]);
    assert_has(&world.pull().comments[1].body, &[&theirs]);
    assert!(world.pull().labels.is_empty());
}

#[test]
fn a_configuration_from_elsewhere_closes_it() {
    let world = unconfigured(ONBOARD).serve();
    world.push([config("")]);
    assert!(world.repo.open_pulls().is_empty());
    assert_has(&world.repo.pull(1).body, &["has an `.arnsync.yaml` now"]);
    assert_eq!(world.repo.branches(), ["main"]);
}

#[test]
fn a_public_repository_is_told_nothing_from_aws() {
    let stage = unconfigured(ONBOARD);
    stage.repo.configure(|settings| settings.public = true);
    let world = stage.serve();
    assert_eq!(world.sandbox.calls().count(Service::Aws), 0);
    assert_eq!(world.repo.changed_files(1), [CONFIG_FILE]);
    assert_has(&world.pull().body, &["publicChecks", "was not tried"]);

    let stage = unconfigured(&format!("{ONBOARD}, publicChecks: true"));
    stage.repo.configure(|settings| settings.public = true);
    assert_has(&proposed(&stage.serve(), LINKS), &["targetGroup web"]);
}

#[test]
fn only_granted_roles_are_used_and_the_external_id_stays_secret() {
    let reader = format!("arn:aws:iam::{STAGING}:role/ci/reader");
    let stage = unconfigured(&format!(
        "roles: ['{reader}'], externalId: open-sesame, onboard: true"
    ));
    let role = stage.sandbox.aws.role(&reader).trusting(false);
    let world = stage.serve();
    assert_has(
        &proposed(&world, CONFIG_FILE),
        &[&format!(
            "  production:\n    account: \"{PRODUCTION}\"\n  staging:\n    account: \"{STAGING}\"\n    role: {reader}\n"
        )],
    );
    let body = world.pull().body;
    assert_has(
        &body,
        &[
            "`production` has no `role`",
            "cannot assume",
            "sts:ExternalId",
        ],
    );
    assert!(!body.contains("open-sesame"), "{body}");
    assert_quiet(&world);

    role.trusting(true);
    press_button(&world);
    assert!(!world.pull().body.contains("cannot assume"));
    assert_has(&proposed(&world, LINKS), &["targetGroup web"]);
}

#[test]
fn a_granted_role_may_have_the_account_in_its_name() {
    let stage =
        unconfigured("roles: ['arn:aws:iam::{account}:role/read-{account}'], onboard: true");
    for account in [STAGING, PRODUCTION] {
        stage
            .sandbox
            .aws
            .role(&format!("arn:aws:iam::{account}:role/read-{account}"));
    }
    let world = stage.serve();
    assert_has(&proposed(&world, LINKS), &["targetGroup web"]);
}

#[test]
fn the_grant_tells_the_account_of_a_single_cluster() {
    let stage = unconfigured(&format!("roles: ['{}'], onboard: true", role(STAGING)));
    stage.repo.delete_files("main", &[PRODUCTION_VALUES]);
    let group = stage.staging.security_group("edge").id();
    let values = format!("region: {REGION}\ngroup: {group}\n");
    stage.repo.commit("main", "Simplify", [(VALUES, values)]);
    assert_has(&proposed(&stage.serve(), LINKS), &["securityGroup edge"]);
}

#[test]
fn a_repository_without_ids_gets_none_until_it_has_one() {
    let stage = unconfigured(ONBOARD);
    let files = [(VALUES, "a: 1"), (PRODUCTION_VALUES, "a: 1")];
    stage.repo.commit("main", "Drop the ids", files);
    let world = stage.serve();
    assert_eq!(world.repo.branches(), ["main"]);
    world.server.log_with("nothing to watch yet");
    add_environment(&world);
    assert_has(
        &world.pull().body,
        &["no sign of AWS: `production`, `staging`"],
    );
}

#[test]
fn it_proposes_builds_and_says_whether_the_grant_lets_them_run() {
    for (grant, said) in [
        ("", "will not run the 2 builds"),
        (", builds: true", "produce, from 2 builds"),
    ] {
        let stage = unconfigured(&format!("{ONBOARD}{grant}"));
        let chart = ("charts/web/Chart.yaml", crate::init_builds::CHART);
        stage.repo.commit("main", "Describe the chart", [chart]);
        let world = stage.serve();
        assert_has(
            &proposed(&world, CONFIG_FILE),
            &[
                "builds:\n  - helm: charts/web\n    releases: charts/web/values-{environment}.yaml\n",
            ],
        );
        assert_has(&world.pull().body, &[said]);
    }
}

#[test]
fn it_meets_the_default_branchs_rules() {
    let stage = unconfigured(ONBOARD);
    let rules = Rules {
        required_signatures: true,
        ..Rules::default()
    };
    stage.repo.protect("main", rules);
    let world = stage.serve();
    assert_eq!(world.repo.merge_state(1), "clean");
}
