//! The check on people's pull requests.

use arnsync_sandbox::{Call, CheckRun, DeliveryMode, Fault, Service, wait_for};

use crate::harness::*;

/// Opens a pull request with these files, and gives its check.
fn propose(world: &World, files: impl IntoIterator<Item = (impl AsRef<str>, String)>) -> CheckRun {
    let files: Vec<(String, String)> = files
        .into_iter()
        .map(|(path, text)| (path.as_ref().to_owned(), text))
        .collect();
    let branch = format!("feature-{}", world.repo.pulls().len());
    world.repo.commit(&branch, "Change", files);
    world.repo.open_pull(&branch, "main", "Change");
    world.settle();
    world.check(&branch, "arnsync")
}

fn verdict(check: &CheckRun) -> (&str, &str) {
    (check.conclusion.as_deref().unwrap(), &check.title)
}

fn binding(arn: &str, target_type: &str) -> String {
    format!(
        "apiVersion: elbv2.k8s.aws/v1beta1\nkind: TargetGroupBinding\nmetadata:\n  name: web\nspec:\n  targetGroupARN: {arn}\n  targetType: {target_type}\n  serviceRef: {{name: web, port: 80}}\n"
    )
}

fn dead(number: usize) -> String {
    format!(
        "arn:aws:elasticloadbalancing:{REGION}:{STAGING}:targetgroup/gone-{number}/0123456789abcdef"
    )
}

#[test]
fn a_typo_gets_an_annotation_on_its_line_with_the_right_name() {
    let world = World::in_sync("");
    world.staging.target_group("payments");
    let check = propose(
        &world,
        [(API_TEMPLATE, format!("first: 1\n{}", template("paymnets")))],
    );
    let [annotation] = &check.annotations[..] else {
        panic!("{check:#?}")
    };
    assert_eq!(
        (
            annotation.path.as_str(),
            annotation.start_line,
            annotation.title.as_str()
        ),
        (API_TEMPLATE, 2, "lookup-waiting")
    );
    assert_has(&annotation.message, &["did you mean `payments`?"]);
}

#[test]
fn it_says_what_will_be_proposed_after_the_merge() {
    let world = World::in_sync("");
    let api = world.staging.target_group("api");
    world
        .repo
        .commit("feature", "Add api", [(API_TEMPLATE, template("api"))]);
    // The base moves on, further than one deepening reaches, and brings a file that the branch has not seen.
    (0..20).for_each(|number| {
        drop(world.repo.commit(
            "main",
            "Other",
            [("environments/staging/notes.txt", number.to_string())],
        ))
    });
    world.repo.open_pull("feature", "main", "Add api");
    world.settle();
    let check = world.check("feature", "arnsync");
    assert_eq!(check.conclusion.as_deref(), Some("success"));
    assert_has(
        &check.summary,
        &["After the merge, arnsync will propose", API, &api.id()],
    );
}

#[test]
fn a_pull_request_that_touches_no_environment_passes_without_aws() {
    let world = World::in_sync("");
    world
        .repo
        .commit("feature", "Docs", [("README.md", "Hello")]);
    world.push([(
        "environments/staging/notes.txt",
        "The base's own change".into(),
    )]);
    world.sandbox.reset_calls();
    let number = world.repo.open_pull("feature", "main", "Docs");
    world.settle();
    assert_eq!(
        verdict(&world.check("feature", "arnsync")),
        ("success", "Nothing to check")
    );
    world.repo.update_branch(number);
    world.settle();
    assert_eq!(
        verdict(&world.check("feature", "arnsync")),
        ("success", "Nothing to check")
    );
    assert_eq!(world.sandbox.calls().count(Service::Aws), 0);
}

#[test]
fn only_new_findings_fail_and_five_hundred_fit() {
    let world = World::in_sync("");
    world.push([(
        "environments/staging/old.yaml",
        format!("arn: {}\n", dead(0)),
    )]);
    let check = propose(&world, [("environments/staging/notes.txt", "Hello".into())]);
    assert_eq!(
        verdict(&check),
        ("success", "no new findings, 1 already in the base")
    );

    let check = propose(
        &world,
        [(
            "environments/staging/new.yaml",
            (1..=500)
                .map(|number| format!("a{number}: {}\n", dead(number)))
                .collect(),
        )],
    );
    assert_eq!(
        (verdict(&check), check.annotations.len()),
        (("failure", "500 errors, 1 already in the base"), 500)
    );
}

#[test]
fn a_pull_request_cannot_choose_its_role_inputs_or_rules() {
    let world = World::in_sync("");
    world.sandbox.reset_calls();
    let theirs = CONFIG.replace(STAGING, PRODUCTION)
        + "checks: {tgb-target-type-mismatch: off}\ninputs: [secrets]\n";
    let check = propose(
        &world,
        [
            (".arnsync.yaml", theirs),
            (
                API_TEMPLATE,
                binding("{{ targetGroup \"web\" }}", "instance"),
            ),
        ],
    );
    assert_has(
        &check.summary,
        &["only validated", "tgb-target-type-mismatch"],
    );
    assert_eq!(check.conclusion.unwrap(), "failure");
    assert_eq!(
        world
            .sandbox
            .calls()
            .count(|call: &Call| call.role == Some(role(PRODUCTION))),
        0
    );

    let other_role = CONFIG.replace("role/arnsync", "role/admin") + "inputs: [secrets]\n";
    let files = [
        (".arnsync.yaml", other_role),
        ("secrets/a.txt", "hunter2".into()),
        (
            API_TEMPLATE,
            template("web") + "b2: {{ file.Read \"secrets/a.txt\" }}\n",
        ),
    ];
    assert_has(
        &propose(&world, files).summary,
        &["error[render-failed]", "merge that change on its own first"],
    );
    assert!(
        world
            .sandbox
            .calls()
            .matching(Service::Aws)
            .iter()
            .all(|call| call.role == Some(role(STAGING)))
    );

    let check = propose(&world, [config("hedaer: false\n")]);
    assert_eq!(
        (
            verdict(&check).0,
            check.annotations[0].path.as_str(),
            check.annotations[0].start_line
        ),
        ("failure", ".arnsync.yaml", 5)
    );
}

#[test]
fn a_parameter_is_never_resolved_for_a_pull_request() {
    let world = Stage::new("")
        .set(
            "ARNSYNC_GRANTS",
            "[{repositories: ['*'], roles: ['*'], parameters: ['*']}]",
        )
        .serve();
    world.staging.parameter("/a", "hunter2");
    let check = propose(
        &world,
        [(API_TEMPLATE, "a: {{ parameter \"/a\" }}\n".into())],
    );
    assert_has(&check.summary, &["never resolved for a pull request"]);
    assert_eq!(world.sandbox.calls().count("GetParameters"), 0);
}

#[test]
fn a_fork_and_a_public_repository_learn_nothing_about_aws() {
    let world = World::in_sync("");
    world.sandbox.reset_calls();
    let files = [
        (API_TEMPLATE, template("web")),
        (
            "environments/staging/binding.yaml",
            binding("not-an-arn", "ip"),
        ),
    ];
    let number =
        world
            .repo
            .open_fork_pull(&format!("stranger:{BRANCH}"), "From a fork", files.clone());
    world.settle();
    let check = world.check(&world.repo.pull(number).head_sha, "arnsync");
    assert_eq!(
        verdict(&check).0,
        "failure",
        "the rules that need no AWS still run"
    );
    assert_has(&check.summary, &["comes from a fork"]);

    world.repo.configure(|settings| settings.public = true);
    assert_has(&propose(&world, files.clone()).summary, &["publicChecks"]);
    assert_eq!(world.sandbox.calls().count(Service::Aws), 0);

    let world = Stage::new("")
        .set(
            "ARNSYNC_GRANTS",
            "[{repositories: ['*'], roles: ['*'], publicChecks: true}]",
        )
        .serve();
    world.repo.configure(|settings| settings.public = true);
    assert_has(&propose(&world, files).summary, &[&world.web.id()]);
}

#[test]
fn a_rerun_outlasts_an_error_that_passes() {
    let world = World::proposed("");
    let syncs = || world.server.metric("runs_total{kind=\"sync\"");
    let before = syncs();
    world.sandbox.fail_next(3, "GET /pulls", Fault::Status(502));
    world.repo.rerequest(world.check(BRANCH, "arnsync").id);
    wait_for("the sync that writes the check", || {
        (syncs() > before).then_some(())
    });
    assert!(
        world
            .server
            .metric("runs_total{kind=\"check\",outcome=\"error\"")
            > 0.0
    );
}

#[test]
fn it_can_be_run_again_and_runs_on_merge_groups() {
    let world = World::in_sync("checks: {lookup-waiting: error}\n");
    let check = propose(&world, [(API_TEMPLATE, template("api"))]);
    assert_eq!(verdict(&check).0, "failure");
    world.staging.target_group("api");
    world.repo.rerequest(check.id);
    world.settle();
    assert_eq!(
        verdict(&world.check(&check.head_sha, "arnsync")).0,
        "success"
    );

    let group = world.repo.enqueue(2);
    world.settle();
    assert_has(&world.check(&group, "arnsync").summary, &[API]);
}

#[test]
fn silence_from_aws_means_not_checked_and_is_tried_again() {
    let world = World::in_sync("");
    let outage = world.sandbox.fail(Service::Aws, Fault::Status(503));
    world
        .repo
        .commit("feature", "Add api", [(API_TEMPLATE, template("web"))]);
    world.repo.open_pull("feature", "main", "Add api");
    let check = arnsync_sandbox::wait_for("the check", || world.repo.check_runs("feature").pop());
    assert_eq!((verdict(&check).0, check.annotations.len()), ("neutral", 0));
    world.sandbox.remove_hook(outage);
    arnsync_sandbox::wait_for("the next", || {
        (verdict(&world.check("feature", "arnsync")).0 == "success").then_some(())
    });
}

#[test]
fn a_pull_request_whose_webhook_was_lost_still_gets_its_check() {
    let mut world = World::in_sync("");
    let checked = propose(&world, [("README.md", "Hello".into())]);
    world.sandbox.github.webhooks.set_mode(DeliveryMode::Drop);
    world
        .repo
        .commit("lost", "Add api", [(API_TEMPLATE, template("web"))]);
    world.repo.open_pull("lost", "main", "Add api");
    world.restart();
    world.settle();
    assert_eq!(
        (
            world.repo.check_runs("lost").len(),
            world.repo.check_runs(&checked.head_sha).len()
        ),
        (1, 1)
    );
}

#[test]
fn our_own_change_to_an_immutable_field_has_its_remedy_and_is_not_auto_merged() {
    let stage = Stage::new("deployer: argocd\npullRequest: {autoMerge: {}}\n");
    stage.repo.commit(
        "main",
        "Bind",
        [(WEB_TEMPLATE, binding("{{ targetGroup \"web\" }}", "ip"))],
    );
    let world = stage.serve();
    world.merge(1);
    world.web.recreate();
    world.refresh();
    let pull = world.pull();
    assert_has(
        &pull.body,
        &[
            "### On sync",
            "error[tgb-immutable-change]",
            "hash",
            "not merged automatically",
        ],
    );
    assert_eq!(
        (
            verdict(&world.check(BRANCH, "arnsync")).0,
            pull.auto_merge.is_none()
        ),
        ("failure", true)
    );

    // Once a person takes it over, it is checked as theirs.
    world.repo.commit(BRANCH, "Mine", [("notes.txt", "mine")]);
    world.settle();
    assert_has(
        &world.check(BRANCH, "arnsync").summary,
        &["as they will be after the merge"],
    );
}

#[test]
fn a_wrong_id_fails_even_where_arnsync_would_repair_it_later() {
    let world = World::in_sync(AND_PRODUCTION);
    let marked = |arn: &str| {
        [(
            "environments/staging/ids.yaml",
            format!("arn: {arn} # arnsync: targetGroup web\n"),
        )]
    };
    world.push(marked(&world.web.id()));
    for arn in [dead(1), world.production.target_group("web").id()] {
        assert_eq!(
            verdict(&propose(&world, marked(&arn))).0,
            "failure",
            "{arn}"
        );
    }
    let check = propose(
        &world,
        [(
            WEB,
            world
                .repo
                .file("main", WEB)
                .unwrap()
                .replace(&world.web.id(), &dead(2)),
        )],
    );
    assert_eq!(
        (verdict(&check).0, check.annotations[0].path.as_str()),
        ("failure", WEB)
    );
}

#[test]
fn an_output_that_a_new_variable_explains_does_not_fail() {
    let world = World::proposed("vars: {count: 2}\n");
    world.push([(API_TEMPLATE, "count: {{ .vars.count }}\n".into())]);
    world.merge(1);
    let check = propose(
        &world,
        [
            config("vars: {count: 3}\n"),
            (API, world.repo.file("main", API).unwrap().replace('2', "3")),
        ],
    );
    assert_eq!(verdict(&check), ("success", "1 warning"));
}
