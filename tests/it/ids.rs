//! `arnsync ids`, and the ids in the output of `plan` and `check`.

use arnsync_sandbox::Kind;
use serde_json::{Value, json};

use crate::harness::*;

const VALUES: &str = "environments/staging/values.yaml";
const PARTNERS_GROUP: &str = "sg-0f55e44d33c22b11a";

/// `file:line state keptBy` for each row, with the environment's folder left out.
fn rows(outcome: &Outcome) -> Vec<String> {
    let word = |value: &Value| {
        value
            .as_str()
            .unwrap_or("-")
            .replace("environments/staging/", "")
    };
    let row = |id: &Value| {
        let place = format!("{}:{}", word(&id["file"]), id["line"]);
        format!("{place} {} {}", word(&id["state"]), word(&id["keptBy"]))
    };
    outcome.json()["ids"]
        .as_array()
        .unwrap()
        .iter()
        .map(row)
        .collect()
}

fn list(project: &Project) -> Outcome {
    project.run(&["ids", "--format", "json"])
}

fn dead_target_group(project: &Project) -> String {
    let group = project.staging.target_group("gone");
    group.delete();
    group.id()
}

#[test]
fn every_format_is_searched_and_each_id_has_its_state_and_keeper() {
    let project = Project::new();
    let web = project.staging.target_group("web").id();
    let api = project.staging.target_group("api").id();
    let expired = project
        .staging
        .certificate("old.example")
        .state("EXPIRED")
        .id();
    let gone = dead_target_group(&project);
    let theirs = project.production.target_group("web").id();
    for (name, text) in [
        (
            ".env",
            format!("\u{feff}# {gone}\r\nURL=x?group={PARTNERS_GROUP}\r\nB=sg-00000000"),
        ),
        (
            "a.jsonnet",
            format!("// {gone}\n{{ a: '{gone}', b: '{theirs}' }}"),
        ),
        ("b.toml", format!("cert = \"{expired}\"")),
        (
            "c.yaml",
            format!("a: {web} # arnsync: targetGroup web\nb: {api}"),
        ),
        (
            "d.yaml.gotmpl",
            format!("a: {{{{ targetGroup \"web\" }}}}\nb: {api}"),
        ),
        ("e.bin", format!("\0{gone}")),
        ("../../unowned.txt", web.clone()),
    ] {
        project.write(&format!("environments/staging/{name}"), text);
    }
    project.run(&["render"]).exits(0);
    let outcome = list(&project).exits(1);
    assert_eq!(
        rows(&outcome),
        [
            ".env:2 notFound -",
            "a.jsonnet:2 dead -",
            "a.jsonnet:2 unchecked -",
            "b.toml:1 unusable -",
            "c.yaml:1 live marker",
            "c.yaml:2 live -",
            "d.yaml:2 live template",
            "d.yaml:3 live -",
            "d.yaml.gotmpl:2 live -",
            "unowned.txt:1 unchecked -",
        ]
    );
    assert_eq!(
        outcome.json()["ids"][4],
        json!({
            "id": web, "kind": "targetGroup", "name": "web", "environment": "staging",
            "file": "environments/staging/c.yaml", "line": 1, "state": "live",
            "keptBy": "marker", "note": null,
        })
    );
    assert_eq!(outcome.json()["ids"][9]["environment"], Value::Null);

    project.sandbox.reset_calls();
    let offline = project
        .run(&["ids", "--offline", "--format", "json"])
        .exits(0);
    assert_eq!(rows(&offline)[6], "d.yaml:2 unchecked template");
    assert!(rows(&offline).iter().all(|row| row.contains(" unchecked ")));
    assert!(project.sandbox.calls().is_empty());
}

#[test]
fn it_needs_no_configuration_and_answers_who_uses_this() {
    let project = Project::new();
    std::fs::remove_file(project.path(".arnsync.yaml")).unwrap();
    let group = project.staging.security_group("edge").id();
    let gone = dead_target_group(&project);
    let theirs = project.production.target_group("web").id();
    project.write("apps/staging/a.yaml", format!("a: {gone}\nb: {group}"));
    project.write(
        "apps/prod/a.yaml",
        format!("a: {theirs}\nb: {PARTNERS_GROUP}"),
    );
    project.write("deploy.sh", format!("echo {group} {gone}"));
    let run = |arguments: &[&str]| {
        Outcome::of(
            project
                .command(arguments)
                .envs(project.sandbox.aws.env_as(STAGING)),
        )
    };
    assert_eq!(
        rows(&run(&["ids", "--format", "json"]).exits(1)),
        [
            "apps/prod/a.yaml:1 unchecked -",
            "apps/prod/a.yaml:2 unchecked -",
            "apps/staging/a.yaml:1 dead -",
            "apps/staging/a.yaml:2 live -",
            "deploy.sh:1 live -",
            "deploy.sh:1 dead -",
        ]
    );
    run(&["ids", "EDGE"]).exits(0).says(&[
        &group,
        "apps/staging/a.yaml:2 (staging)",
        "deploy.sh:1",
        "2 ids in 2 files",
    ]);
    run(&["ids", "nothing"]).exits(0).says(&["Searched 6 ids"]);
}

#[test]
fn a_thousand_ids_fit_a_screen_and_cost_a_few_calls() {
    let project = Project::new();
    let line = |n: usize| {
        let group = project.staging.target_group(&format!("web-{n}"));
        let id = group.id();
        if n.is_multiple_of(10) {
            group.recreate();
        }
        format!("a{n}: {id}\n")
    };
    project.write(VALUES, (0..1000).map(line).collect::<String>());
    let outcome = project
        .run(&["ids"])
        .exits(1)
        .says(&["1000 watched", "100 dead", "94 more"]);
    assert!(outcome.stdout.lines().count() <= 30, "{}", outcome.stdout);
    // Three pages, and the second read that confirms the dead ones.
    assert_eq!(project.sandbox.calls().count("DescribeTargetGroups"), 6);
    let all = project.run(&["ids", "--all"]).stdout;
    assert_eq!(all.matches(VALUES).count(), 1000);
}

#[test]
fn plan_lists_dead_ids_but_keeps_its_exit_status() {
    let project = Project::new();
    let gone = dead_target_group(&project);
    project.write(VALUES, format!("a: 1\nb: {gone}\n"));
    project.run(&["plan"]).exits(0).says(&[
        &format!("{VALUES}:2"),
        &gone,
        "1 dead id",
        "0 kept, 1 watched, 0 unchecked",
    ]);

    project.write(
        "inventory.json",
        project.run(&["inventory"]).exits(0).stdout,
    );
    project
        .run(&["plan", "--inventory", "inventory.json"])
        .exits(0)
        .says(&["1 dead id"]);
}

#[test]
fn an_id_can_be_silenced_and_the_coverage_says_so() {
    let project = Project::new();
    let gone = dead_target_group(&project);
    let web = project.staging.target_group("web").id();
    // The marker makes the plan itself judge the other line too.
    let marked = format!("a: {web} # arnsync: targetGroup web\nb: {gone}");
    for (settings, comment, reason) in [
        ("", " # arnsync-ignore: id-dead", "a comment"),
        ("ignoreIds: ['arn:*:targetgroup/gone/*']", "", "ignoreIds"),
        ("pasted: ignore", "", "pasted: ignore"),
    ] {
        project.configure(settings);
        project.write(VALUES, format!("{marked}{comment}\n"));
        let outcome = project
            .run(&["plan"])
            .exits(0)
            .says(&["1 kept, 0 watched, 1 unchecked", reason]);
        assert!(!outcome.text().contains("dead id"), "{}", outcome.text());
    }
    project.configure("ignoreIds: ['sg-[']");
    project
        .run(&["ids"])
        .exits(1)
        .says(&[".arnsync.yaml:5", "not a valid glob"]);
}

#[test]
fn an_id_is_looked_for_in_the_regions_that_its_file_names() {
    let project = Project::new();
    let abroad = project
        .sandbox
        .aws
        .region(STAGING, "eu-south-2")
        .security_group("mac")
        .id();
    project.write(
        VALUES,
        format!("mac:\n  group: {abroad}\n  region: eu-south-2\n"),
    );
    assert_eq!(rows(&list(&project).exits(0)), ["values.yaml:2 live -"]);
    project.run(&["adopt", "--write"]).exits(0);
    assert_has(
        &project.read(VALUES),
        &["# arnsync: securityGroup mac region=eu-south-2"],
    );
    assert_eq!(
        rows(&list(&project).exits(0)),
        ["values.yaml:2 live marker"]
    );
}

#[test]
fn an_id_in_a_shared_file_is_live_if_any_environment_has_it() {
    let project = Project::new();
    project.configure(&format!(
        "{AND_PRODUCTION}sharedPaths: [environments/staging/all.yaml]"
    ));
    let ids = [
        project.staging.security_group("edge").id(),
        project.production.security_group("edge").id(),
        project.production.target_group("web").id(),
        dead_target_group(&project),
        PARTNERS_GROUP.to_owned(),
    ];
    project.write(
        "environments/staging/all.yaml",
        ids.map(|id| format!("- {id}\n")).concat(),
    );
    assert_eq!(
        rows(&list(&project).exits(1)),
        [
            "all.yaml:1 live -",
            "all.yaml:2 live -",
            "all.yaml:3 live -",
            "all.yaml:4 dead -",
            "all.yaml:5 notFound -",
        ]
    );
    project
        .run(&["check", "--offline"])
        .exits(0)
        .says(&["no findings"]);
}

#[test]
fn a_file_that_cannot_be_searched_is_named() {
    let project = Project::new();
    project.write(VALUES, [b"caf\xe9: ", PARTNERS_GROUP.as_bytes()].concat());
    project.write("environments/staging/logo.png", b"\x89PNG\0");
    let outcome = list(&project).exits(0);
    let expected = format!("{VALUES}: this file is not UTF-8 text");
    assert_eq!(outcome.json()["notSearched"], json!([expected]));
}

/// `level rule line` for each finding of `check`.
fn findings(project: &Project, more: &[&str]) -> Vec<String> {
    let outcome = project.run(&[&["check", "--format", "json"], more].concat());
    let report = outcome.json();
    let finding = |found: &Value| {
        format!("{} {} {}", found["level"], found["rule"], found["line"]).replace('"', "")
    };
    report["findings"]
        .as_array()
        .unwrap()
        .iter()
        .map(finding)
        .collect()
}

#[test]
fn another_environments_ids_of_any_kind_are_reported_offline() {
    let project = Project::new();
    project.configure(AND_PRODUCTION);
    let lines = [
        format!("role: arn:aws:iam::{PRODUCTION}:role/shop"),
        format!("queue: https://sqs.{REGION}.amazonaws.com/{PRODUCTION}/orders"),
        format!("function: arn:aws:lambda:{REGION}:{PRODUCTION}:function:shop"),
        format!("image: {PRODUCTION}.dkr.ecr.{REGION}.amazonaws.com/shop:1"),
        format!("sidecar: {PRODUCTION}.dkr.ecr.{REGION}.amazonaws.com/proxy:1"),
        "partner: arn:aws:iam::333333333333:role/shop".to_owned(),
        "octal: arn:aws:iam::1402433619:role/shop".to_owned(),
    ];
    project.write(VALUES, lines.join("\n"));
    assert_eq!(
        findings(&project, &["--offline"]),
        [
            "error id-malformed 7",
            "warning id-wrong-environment 1",
            "warning id-wrong-environment 2",
            "warning id-wrong-environment 3",
            "warning id-wrong-environment 4",
        ]
    );
}

#[test]
fn a_marker_does_not_excuse_another_environments_id() {
    let project = Project::new();
    project.configure(AND_PRODUCTION);
    project.staging.target_group("web");
    let theirs = project.production.target_group("web").id();
    project.write(
        VALUES,
        format!("a: {theirs} # arnsync: targetGroup web region={REGION}\n"),
    );
    assert_eq!(
        findings(&project, &["--offline"]),
        ["error id-wrong-environment 1"]
    );
    assert_eq!(
        findings(&project, &[]),
        ["error id-wrong-environment 1", "warning output-stale 1"]
    );
}

#[test]
fn a_target_group_that_two_environments_use_is_reported() {
    let project = Project::new();
    project.configure(&format!("  qa: {{ account: \"{STAGING}\" }}\n"));
    let arn = project.staging.target_group("web").id();
    let vpc = project.staging.vpc("main").id();
    for environment in ["staging", "qa"] {
        let file = format!("environments/{environment}/values.yaml");
        project.write(&file, format!("vpc: {vpc}\ngroup: {arn}\n"));
    }
    assert_eq!(
        findings(&project, &["--offline", "-e", "qa"]),
        ["warning id-shared 2"]
    );
}

#[test]
fn a_database_that_two_accounts_use_is_reported() {
    let project = Project::new();
    project.configure(AND_PRODUCTION);
    let host = project.production.create(Kind::DbInstance, "shop").id();
    for environment in ["staging", "production"] {
        let file = format!("environments/{environment}/.env");
        project.write(&file, format!("URL=postgres://{host}:5432/shop\n"));
    }
    let staging = findings(&project, &["--offline", "-e", "staging"]);
    assert_eq!(staging, ["warning id-shared 1"]);
}

#[test]
fn ids_of_every_family_are_watched_and_listed_by_adopt() {
    let project = Project::new();
    // Only an id that states its account can be dead without having been seen.
    let kinds = [
        (Kind::IamRole, "role", "dead"),
        (Kind::EcrRepository, "image", "dead"),
        (Kind::SqsQueue, "queue", "dead"),
        (Kind::SecretArn, "secret", "dead"),
        (Kind::S3Bucket, "bucket", "notFound"),
        (Kind::DbInstance, "db", "notFound"),
        (Kind::ElastiCache, "cache", "notFound"),
        (Kind::OpenSearchDomain, "search", "notFound"),
        (Kind::FileSystem, "fileSystemId", "notFound"),
        (Kind::Ami, "ami", "notFound"),
    ];
    let resources = kinds.map(|(kind, ..)| project.staging.create(kind, "kelp-shop"));
    let lines = kinds.iter().zip(&resources);
    let lines = lines.map(|((_, key, _), resource)| format!("{key}: {}\n", resource.id()));
    project.write(VALUES, lines.collect::<String>());
    let expected = |states: [&str; 10]| -> Vec<String> {
        let numbered = (1..).zip(states);
        numbered
            .map(|(line, state)| format!("values.yaml:{line} {state} -"))
            .collect()
    };
    assert_eq!(rows(&list(&project).exits(0)), expected(["live"; 10]));
    project.run(&["adopt"]).exits(0).says(&[
        "10 live",
        &resources[5].id(),
        "+ fileSystem kelp-shop",
    ]);
    project
        .run(&["adopt", "--all"])
        .exits(0)
        .says(&["+ iamRole kelp-shop", "+ dbInstance kelp-shop"]);

    resources.iter().for_each(|resource| resource.delete());
    let states = kinds.map(|(.., state)| state);
    assert_eq!(rows(&list(&project).exits(1)), expected(states));
}

#[test]
fn a_search_by_name_says_how_many_names_it_could_not_read() {
    let project = Project::new();
    let id = project.staging.security_group("edge").id();
    project.write("environments/staging/.env", format!("GROUP={id}\n"));
    project.run(&["ids", "edge"]).exits(0).says(&[&id]);
    let offline = project.run(&["ids", "edge", "--offline"]);
    offline.exits(0).says(&["Not searched by name: 1 id"]);
}

#[test]
fn a_malformed_id_has_its_place_and_a_kept_dead_id_its_next_step() {
    let project = Project::new();
    let web = project.staging.target_group("api");
    let cut_off = web.id().rsplit_once('/').unwrap().0.to_owned();
    project.write(
        VALUES,
        format!("a: {} # arnsync: targetGroup api\nb: {cut_off}\n", web.id()),
    );
    web.recreate();

    project.run(&["ids"]).exits(1).says(&[
        "values.yaml:2 (staging)\n          it is not a well-formed id",
        "`arnsync plan` shows the repairs",
    ]);
    project.configure("hold: [{files: '**/values.yaml'}]\n");
    project
        .run(&["plan"])
        .says(&[&format!("held      {VALUES}")]);
    project.configure("");
    project
        .run(&["render"])
        .says(&["ids before these changes: 1 kept"]);
}
