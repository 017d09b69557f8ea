//! Finding installations, and telling the operator each repository's next step.

use arnsync_sandbox::{DeliveryMode, Fault, wait_for};

use crate::dashboard::{Visitor, submit};
use crate::harness::*;

const LISTING: &str = "GET /app/installations";

/// A stage whose GitHub cannot reach the server.
fn unreachable() -> Stage {
    let stage = Stage::new("").set("ARNSYNC_WEBHOOK_SECRET", "");
    stage.sandbox.github.webhooks.set_mode(DeliveryMode::Drop);
    stage
}

#[test]
fn the_first_installation_is_found_without_a_webhook() {
    let stage = unreachable();
    stage.sandbox.github.uninstall("acme");
    let world = stage.serve();
    let operator = Visitor::operator(&world.server);
    assert_has(&operator.reads("/"), &["No repositories yet", "Look again"]);
    assert_has(&operator.get("/").text, &["installations"]);

    world.sandbox.github.install("acme");
    wait_for("the first pull request", || world.repo.open_pulls().pop());
}

#[test]
fn the_button_finds_a_further_repository_and_its_configuration() {
    let world = unreachable().serve();
    let operator = Visitor::operator(&world.server);
    let look_again = || {
        assert_eq!(operator.press("/repositories/look", &[]).status, 303);
        world.settle();
        operator.reads("/repositories")
    };
    let second = world
        .sandbox
        .github
        .create_repo("acme/second", [("a.txt", "a")]);
    let forged = [("cookie", operator.cookie.as_str())];
    assert_eq!(
        submit(&world.server, "/repositories/look", &forged, &[]).status,
        403
    );
    assert!(!operator.reads("/repositories").contains("acme/second"));

    assert_has(
        &look_again(),
        &["No configuration acme/second", "gets no webhooks"],
    );
    second.commit("main", "Configure", [config("")]);
    assert_has(&look_again(), &["Served acme/second"]);
}

#[test]
fn every_repository_is_listed_with_its_next_step() {
    let grants = "[{repositories: [acme/*], roles: ['arn:aws:iam::{account}:role/arnsync']}, \
                  {repositories: [sold/*], roles: ['*'], ownerId: 1, publicChecks: true}]";
    let stage = Stage::new("").set("ARNSYNC_GRANTS", grants);
    let github = &stage.sandbox.github;
    github.create_repo("acme/plain", [("a.txt", "a")]);
    github.create_repo("acme/broken", [config("hedaer: 1\n")]);
    github
        .create_repo("acme/old", [config("")])
        .set_archived(true);
    github.create_repo("sold/gitops", [config("")]);
    let stranger = github.create_repo("other/gitops", [config("")]);
    let world = stage.serve();

    let operator = Visitor::operator(&world.server);
    let owner = world.sandbox.github.owner_id("sold");
    assert_has(
        &operator.reads("/repositories"),
        &[
            "Install the App",
            "Served acme/gitops See 1 environment Pull request open: 1",
            "No configuration acme/plain Open an onboarding pull request",
            "Cannot be read acme/broken .arnsync.yaml:5",
            "Resting acme/old Nothing is done while the repository is archived",
            "No grant other/gitops It is never fetched",
            &format!("set that grant's ownerId to {owner}"),
            "acme/* arn:aws:iam::{account}:role/arnsync 4 of 6",
            "publicChecks No repository",
            r#"{"repositories": ["other/gitops"], "roles""#,
        ],
    );
    assert!(
        !operator
            .reads("/repositories?filter=PLAIN")
            .contains("acme/old")
    );
    let ungranted = "no grant covers `other/gitops`, `sold/gitops`";
    world.run(&["doctor"]).says(&[ungranted]);

    stranger.set_installed(false);
    world.settle();
    assert!(!operator.reads("/repositories").contains("other/gitops"));
}

#[test]
fn a_list_that_github_refuses_stays_and_is_marked_as_old() {
    let world = World::proposed("");
    let operator = Visitor::operator(&world.server);
    let shows_warning = || {
        operator
            .reads("/repositories")
            .contains("may be out of date: GitHub")
    };
    let outage = world.sandbox.fail(LISTING, Fault::Status(503));
    operator.press("/repositories/look", &[]);
    wait_for("the warning", || shows_warning().then_some(()));
    assert_has(&operator.reads("/repositories"), &["Served acme/gitops"]);

    world.sandbox.remove_hook(outage);
    wait_for("the warning to go", || (!shows_warning()).then_some(()));
}

#[test]
fn a_refused_role_comes_with_the_servers_identity_and_a_trust_policy() {
    let grants = "[{repositories: [acme/*], roles: ['*'], externalId: only-ours}]";
    let mut stage = Stage::new("").set("ARNSYNC_GRANTS", grants);
    let identity = "arn:aws:iam::999999999999:role/arnsync-server";
    stage.variables.extend(stage.sandbox.aws.env_as(identity));
    stage.sandbox.aws.role(&role(STAGING)).trusting(false);
    let world = stage.serve();
    world.refresh();

    let operator = Visitor::operator(&world.server);
    let environment = format!("/environments/{}/staging", world.repo.id());
    let doctor = world.run(&["doctor"]).exits(1).text();
    for text in [
        operator.reads(&environment),
        operator.reads("/repositories"),
        doctor,
    ] {
        assert_has(
            &text.replace(' ', ""),
            &[
                &format!(r#""Principal":{{"AWS":"{identity}"}}"#),
                r#""sts:ExternalId":"only-ours""#,
            ],
        );
    }
    let check = world.check("main", "arnsync/staging").summary;
    assert!(check.contains(identity) && !check.contains("only-ours"));
}

#[test]
fn doctor_does_not_call_a_dead_id_ok() {
    let world = World::in_sync("");
    let dead = world.web.id();
    world.web.recreate();
    let warning = "warning acme/gitops staging, lookups: 1 changed, 1 dead id";
    let place = format!("{dead} is dead");
    world
        .run(&["doctor"])
        .exits(0)
        .says(&[warning, WEB, &place]);

    let project = Project::new();
    let pasted = project.staging.target_group("web");
    project.write(WEB, format!("arn: {}\n", pasted.id()));
    pasted.delete();
    let pieces = [
        "examining the checkout in",
        "warning staging, lookups",
        "is dead",
    ];
    project.run(&["doctor"]).exits(0).says(&pieces);
    let typo = project.run(&["doctor", "-e", "stagin"]).exits(1).text();
    assert_eq!(typo.matches(".arnsync.yaml:").count(), 1, "{typo}");
}

#[test]
fn a_role_that_only_watching_needs_is_shown_as_refused_too() {
    let stage = Stage::new("");
    stage.repo.delete_files("main", &[WEB_TEMPLATE]);
    let pasted = format!("arn: {}\n", stage.web.id());
    stage.repo.commit("main", "Paste", [(WEB, pasted)]);
    stage.sandbox.aws.role(&role(STAGING)).trusting(false);
    let world = stage.serve();
    assert_has(
        &Visitor::operator(&world.server).reads("/repositories"),
        &["identity is arn:aws:iam::999999999999:user/sandbox"],
    );
}
