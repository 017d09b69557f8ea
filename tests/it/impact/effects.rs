//! Which effect each place gets.

use arnsync_sandbox::{Kind, Service};
use serde_json::json;

use super::*;

const GENERATED: &str = "chkout20261225145012026200000003";

fn checkout(project: &Project) -> (String, Entry) {
    let group = project.staging.target_group(GENERATED);
    let entry = Entry::target_group(&group)
        .at("module.shop[\"eu\"].aws_lb_target_group.checkout")
        .having("name_prefix", json!("chkout"));
    (group.id(), entry)
}

#[test]
fn each_place_is_told_its_effect_and_what_to_do_first() {
    let project = Project::new();
    let (generated, checkout) = checkout(&project);
    let web = project.staging.target_group("web");
    let role = project.staging.create(Kind::IamRole, "shop").id();
    project.write(
        VALUES,
        [
            marked("checkout", &generated, &format!("targetGroup {GENERATED}")),
            marked("web", &web.id(), "targetGroup web"),
            format!("role: {role}\n"),
        ]
        .concat(),
    );
    project.write(
        "environments/staging/app.env",
        format!("GROUP={}\n", web.id()),
    );
    let by_port = |entry: Entry| entry.replaced().with("replace_paths", json!([["port"]]));
    let mut role =
        Entry::new("aws_iam_role.shop[0]", json!({"arn": role, "name": "shop"})).replaced();
    role.0["action_reason"] = "replace_because_tainted".into();
    let plan = plan([
        by_port(checkout).unknown("name"),
        by_port(Entry::target_group(&web)),
        role,
    ]);

    insta::assert_snapshot!("text", impact(&project, &plan, &[]).exits(1).stdout);
    insta::assert_snapshot!(
        "markdown",
        impact(&project, &plan, &["--format=markdown"]).stdout
    );
    let json = impact(&project, &plan, &["--format=json"]).json();
    let expected = json!({
        "address": "module.shop[\"eu\"].aws_lb_target_group.checkout",
        "action": "replace",
        "reason": "`port` changes",
        "id": generated,
        "repository": null,
        "environment": "staging",
        "file": VALUES,
        "line": 1,
        "effect": "waits",
        "note": "`checkout` gets a new generated name; change its lookup to `prefix=chkout`",
        "warnings": [],
    });
    assert_eq!(json["impacts"][3], expected);
    assert_eq!(project.sandbox.calls().count(Service::Aws), 0);
}

#[test]
fn a_prefix_follows_a_generated_name_unless_another_group_has_it_too() {
    let project = Project::new();
    let (arn, checkout) = checkout(&project);
    let replaced = checkout.replaced().unknown("name");
    let twin = Entry::target_group(&project.staging.target_group("chkout-canary"));
    project.write(VALUES, marked("a", &arn, "targetGroup prefix=chkout"));
    expect(&project, [replaced.clone()], &["heals values.yaml:1"]).exits(2);
    expect(
        &project,
        [replaced.clone(), twin.clone()],
        &["breaks values.yaml:1"],
    )
    .exits(1)
    .says(&["will match 2 target groups"]);

    project.write(
        VALUES,
        marked("a", &arn, &format!("targetGroup {GENERATED}")),
    );
    expect(&project, [replaced, twin], &["waits values.yaml:1"])
        .exits(3)
        .says(&["others start alike"]);
}

#[test]
fn templates_links_and_repairs_heal_and_a_hold_does_not() {
    let project = Project::new();
    let [web, api, jobs] = ["web", "api", "jobs"].map(|name| project.staging.target_group(name));
    project.write(
        WEB_TEMPLATE,
        "a: {{ targetGroup \"web\" }}\nb: {{ targetGroup \"web\" \"field=hash\" }}\n",
    );
    project.write(
        "environments/staging/api.json",
        json!({"arn": api.id()}).to_string(),
    );
    project.write(
        ".arnsync/staging.yaml",
        format!(
            "version: 1\nlinks:\n  - lookup: targetGroup api\n    id: {}\n",
            api.id()
        ),
    );
    project.write(VALUES, format!("jobs: {}\n", jobs.id()));
    project.write("docs/runbook.txt", jobs.id());
    project.run(&["render"]).exits(0);
    let all = || [&web, &api, &jobs].map(|group| Entry::target_group(group).replaced());
    let with = |values: &'static str, output: &'static str| {
        [
            "breaks docs/runbook.txt:1",
            "heals api.json:1",
            values,
            output,
        ]
    };

    expect(
        &project,
        all(),
        &with("breaks values.yaml:1", "heals web.yaml:2"),
    )
    .says(&["arnsync adopt --write", "no environment owns this file"]);
    project.configure("pasted: repair\n");
    expect(
        &project,
        all(),
        &with("heals values.yaml:1", "heals web.yaml:2"),
    )
    .says(&["never merges by itself"]);
    project.configure(&format!("pasted: repair\nhold: [{{ files: {WEB} }}]\n"));
    expect(
        &project,
        all(),
        &with("heals values.yaml:1", "breaks web.yaml:2"),
    )
    .says(&["lift the `hold`"]);
}

#[test]
fn one_lookup_that_waits_holds_up_its_whole_template() {
    let project = Project::new();
    let [web, api] = ["web", "api"].map(|name| project.staging.target_group(name));
    project.write(
        WEB_TEMPLATE,
        "a: {{ targetGroup \"web\" }}\nb: {{ targetGroup \"api\" }}\n",
    );
    project.run(&["render"]).exits(0);
    let entries = [
        Entry::target_group(&web).replaced(),
        Entry::target_group(&api).deleted(),
    ];
    expect(&project, entries, &["waits web.yaml:2", "waits web.yaml:3"]).says(&[
        "not repaired while `targetGroup api` waits",
        "nothing takes the place of `api`",
    ]);
}

#[test]
fn moved_imported_and_forgotten_resources_and_data_sources_are_no_deletions() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, format!("a: {}\n", web.id()));
    let entry = || Entry::target_group(&web);
    let mut moved = entry().updated().then("deregistration_delay", json!("5"));
    moved.0["previous_address"] = "aws_lb_target_group.old".into();
    let mut read = entry().deleted();
    read.0["mode"] = "data".into();
    for entry in [
        moved,
        read,
        entry().with("importing", json!({"id": web.id()})),
        entry().deleted().with("actions", json!(["forget"])),
        entry()
            .replaced()
            .with("actions", json!(["create", "forget"])),
    ] {
        impact(&project, &plan([entry]), &[])
            .exits(0)
            .says(&["No place in 1 environment is affected"]);
    }
}

#[test]
fn a_namesake_at_another_address_is_a_successor_only_in_the_same_account_and_region() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, marked("a", &web.id(), "targetGroup web"));
    let address = "module.next[\"a.b]\"].aws_lb_target_group.web[0]";
    let plan_with = |account: &str, region: &str| {
        let new = Entry::target_group(&web).created().at(address);
        let mut plan = plan([Entry::target_group(&web).deleted(), new]);
        let settings = json!({
            "region": {"constant_value": region},
            "assume_role": [{"role_arn": {"constant_value": role(account)}}],
        });
        let block =
            json!({"address": "aws_lb_target_group.web", "provider_config_key": "aws.next"});
        plan["configuration"] = json!({
            "provider_config": {"aws.next": {"expressions": settings}},
            "root_module": {"module_calls": {"next": {"module": {"resources": [block]}}}},
        });
        impact(&project, &plan, &[])
    };
    plan_with(STAGING, REGION).exits(2);
    plan_with(PRODUCTION, REGION).exits(3);
    plan_with(STAGING, "us-west-2").exits(3);
}

#[test]
fn several_plans_reach_their_own_environments_and_a_repeated_one_is_no_tie() {
    let project = Project::new();
    project.configure(AND_PRODUCTION);
    for (name, aws) in [
        ("staging", &project.staging),
        ("production", &project.production),
    ] {
        let web = aws.target_group("web");
        project.write(
            &format!("environments/{name}/values.yaml"),
            marked("a", &web.id(), "targetGroup web"),
        );
        let entry = Entry::target_group(&web).replaced();
        let entry = if name == "staging" {
            entry
        } else {
            entry.then("name", json!("shop"))
        };
        project.write(&format!("{name}.json"), plan([entry]).to_string());
    }
    let mut command = project.command(&[
        "impact",
        "--format=json",
        "staging.json",
        "-",
        "staging.json",
    ]);
    let piped = std::fs::File::open(project.path("production.json")).unwrap();
    let outcome = Outcome::of(command.stdin(piped))
        .exits(3)
        .says(&["gets the name `shop`"]);
    assert_eq!(
        rows(&outcome),
        [
            "waits environments/production/values.yaml:1",
            "heals values.yaml:1"
        ]
    );
    project
        .run(&["impact", "-e", "production", "staging.json"])
        .exits(0);
}

#[test]
fn a_lookup_is_affected_by_a_lost_tag_a_second_match_and_a_longer_list() {
    let project = Project::new();
    let [web, next] = ["web", "web-next"].map(|name| project.staging.target_group(name));
    let tagged = |group| {
        Entry::target_group(group)
            .having("tags", json!({"app": "web"}))
            .having("tags_all", json!({"app": "web"}))
    };
    project.write(VALUES, marked("a", &web.id(), "targetGroup tag:app=web"));
    let untagged = tagged(&web)
        .updated()
        .then("tags", json!({}))
        .then("tags_all", json!({}));
    expect(&project, [untagged], &["waits values.yaml:1"]).says(&["loses the tag `app=web`"]);
    let both = || [tagged(&web), tagged(&next).created()];
    expect(&project, both(), &["breaks values.yaml:1"]).says(&["aws_lb_target_group.web-next"]);

    project.write(
        VALUES,
        marked("a", &format!("[{}]", web.id()), "targetGroups tag:app=web"),
    );
    expect(&project, both(), &["heals values.yaml:1"]);
    expect(&project, [tagged(&web).deleted()], &["waits values.yaml:1"]);
    let two = format!("[{}, {}]", web.id(), next.id());
    project.write(VALUES, marked("a", &two, "targetGroups tag:app=web"));
    expect(&project, [tagged(&web).deleted()], &["heals values.yaml:1"])
        .says(&["drop it from the list"]);
    project.write(
        VALUES,
        marked("a", &two, "targetGroups tag:app=web count=2"),
    );
    expect(&project, [tagged(&web).deleted()], &["waits values.yaml:1"]);
}

#[test]
fn a_namesake_in_another_vpc_is_no_tie() {
    let project = Project::new();
    let group = |id: &str, vpc: &str| {
        let attributes = json!({"id": id, "name": "pods", "vpc_id": vpc});
        Entry::new(&format!("aws_security_group.pods[\"{vpc}\"]"), attributes)
    };
    let ours = group("sg-0a1b2c3d4e5f60718", "vpc-0aaa1111");
    let theirs = group("sg-0f55e44d33c22b11a", "vpc-0bbb2222");
    project.write(
        VALUES,
        marked("a", "sg-0a1b2c3d4e5f60718", "securityGroup pods vpc=main"),
    );
    expect(
        &project,
        [ours.clone().replaced(), theirs.clone()],
        &["heals values.yaml:1"],
    );
    expect(&project, [ours, theirs.clone().deleted()], &[]);
    expect(&project, [theirs.deleted()], &[]);
}

#[test]
fn a_parameter_heals_an_id_only_if_the_plan_sets_it() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, marked("a", &web.id(), "parameter /web/arn"));
    let replaced = Entry::target_group(&web).replaced();
    let parameter = Entry::new(
        "aws_ssm_parameter.web",
        json!({"name": "/web/arn", "value": web.id()}),
    );
    let set = parameter.clone().updated().unknown("value");
    expect(&project, [replaced.clone(), set], &["heals values.yaml:1"]);
    expect(&project, [replaced, parameter], &["breaks values.yaml:1"])
        .says(&["set it in the same apply"]);
}

#[test]
fn an_id_that_is_made_from_a_name_survives_only_with_that_name() {
    let project = Project::new();
    let host = "orders.c9akciq32abc.eu-central-1.rds.amazonaws.com";
    let elsewhere = "orders.zzzzciq32abc.eu-central-1.rds.amazonaws.com";
    project.write(
        VALUES,
        format!("a: postgres://{host}:5432/db\nb: {elsewhere}\n"),
    );
    let database = Entry::new(
        "aws_db_instance.orders",
        json!({"address": host, "identifier": "orders"}),
    );
    expect(
        &project,
        [database.clone().replaced()],
        &["survives values.yaml:1"],
    )
    .exits(0)
    .says(&["may not have the old one's data"]);
    let renamed = database.updated().then("identifier", json!("sales"));
    expect(&project, [renamed], &["breaks values.yaml:1"]);

    let arn = |path: &str| format!("arn:aws:iam::{STAGING}:role{path}shop");
    project.write(VALUES, format!("a: {}\nb: {}\n", arn("/apps/"), arn("/")));
    let role = Entry::new(
        "aws_iam_role.shop",
        json!({"arn": arn("/apps/"), "name": "shop", "path": "/apps/"}),
    );
    let moved = role.clone().replaced().then("path", json!("/teams/"));
    expect(
        &project,
        [moved],
        &["breaks values.yaml:1", "survives values.yaml:2"],
    );
    expect(
        &project,
        [role.deleted()],
        &["breaks values.yaml:1", "breaks values.yaml:2"],
    );
}

#[test]
fn a_binding_that_will_no_longer_fit_gets_a_warning() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    let binding = |target_type: &str| {
        format!(
            "apiVersion: elbv2.k8s.aws/v1beta1\nkind: TargetGroupBinding\nmetadata: {{name: web}}\nspec:\n  {}  \
             targetType: {target_type}\n  serviceRef: {{name: web, port: 80}}\n  \
             networking: {{ingress: [{{ports: [{{port: 8080}}]}}]}}\n",
            marked("targetGroupARN", &web.id(), "targetGroup web")
        )
    };
    let warnings = |attribute: &str, value| {
        let entry = Entry::target_group(&web).replaced().then(attribute, value);
        let outcome = expect(&project, [entry], &["heals values.yaml:5"]);
        outcome.json()["impacts"][0]["warnings"].to_string()
    };
    project.write(VALUES, binding("ip"));
    assert_has(&warnings("port", json!(9090)), &["from 8080 to 9090"]);
    assert_has(&warnings("protocol", json!("UDP")), &["opens no UDP port"]);
    assert_has(
        &warnings("target_type", json!("instance")),
        &["says `targetType: ip`"],
    );
    assert!(!warnings("protocol", json!("HTTPS")).contains("protocol"));
    project.write(
        VALUES,
        binding("ip # arnsync: targetGroup web field=targetType"),
    );
    assert!(!warnings("target_type", json!("instance")).contains("target type"));
}

#[test]
fn what_was_not_searched_is_named_and_never_called_unaffected() {
    let project = Project::new();
    let policy = format!("arn:aws:iam::{STAGING}:policy/shop");
    let issuer = format!(
        "arn:aws:iam::{STAGING}:oidc-provider/oidc.eks.{REGION}.amazonaws.com/id/{}",
        "0A".repeat(16)
    );
    let topic = format!("arn:aws:sns:{REGION}:{STAGING}:events");
    let deleted = [
        ("aws_iam_policy.shop", policy),
        ("aws_iam_openid_connect_provider.eks", issuer),
        ("aws_sns_topic_policy.events", topic),
    ];
    let plan =
        plan(deleted.map(|(address, arn)| Entry::new(address, json!({"arn": arn})).deleted()));
    impact(&project, &plan, &[])
        .exits(0)
        .says(&["have no lookup: 1 aws_iam_openid_connect_provider, 1 aws_iam_policy\n"]);

    project.write(
        "environments/staging/old.ini",
        b"; caf\xe9\ngroup = sg-0a1b2c3d4e5f60718\n",
    );
    let outcome = impact(&project, &plan, &[]).exits(1).says(&[
        "Not searched: staging: environments/staging/old.ini",
        "the search is incomplete",
    ]);
    assert!(!outcome.stdout.contains("No place"), "{outcome:?}");

    std::fs::remove_file(project.path(".arnsync.yaml")).unwrap();
    impact(&project, &plan, &[])
        .exits(1)
        .says(&["no file with an AWS id", "--server"]);
}
