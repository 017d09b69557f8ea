//! `arnsync adopt`.

use crate::harness::*;

const VALUES: &str = "environments/staging/values.yaml";

#[test]
fn after_adoption_the_plan_shows_only_repairs() {
    let project = Project::new();
    let web = project.staging.target_group("web").id();
    let api = project.staging.target_group("api");
    let dead = api.id();
    let successor = api.recreate();
    let vpc = project.staging.vpc("main vpc").id();
    let pasted = format!("web: {web}\r\napi: \"{dead}\" # é\r\nvpc: >-\r\n  {vpc}");
    project.write(VALUES, &pasted);

    project.run(&["adopt"]).exits(0).says(&[
        "+ targetGroup api",
        "2 live, 1 dead",
        "--write` marks 3 ids in 1 file",
    ]);
    assert_eq!(project.read(VALUES), pasted);

    project
        .run(&["adopt", "--write"])
        .exits(0)
        .says(&["repairs 1 dead id"]);
    let marked = format!(
        "web: {web} # arnsync: targetGroup web\r\napi: \"{dead}\" # é # arnsync: targetGroup api\r\n\
         vpc: >- # arnsync: vpc \"main vpc\"\r\n  {vpc}"
    );
    assert_eq!(project.read(VALUES), marked);
    project
        .run(&["adopt", "--write"])
        .exits(0)
        .says(&["has its marker", "nothing to mark"]);

    project.run(&["render"]).exits(0).says(&["recreated"]);
    assert_eq!(project.read(VALUES), marked.replace(&dead, &successor));
}

#[test]
fn a_generated_name_is_followed_by_its_tags() {
    let project = Project::new();
    let create = |name: &str| {
        let balancer = project.staging.load_balancer(name);
        balancer
            .tag("service.k8s.aws/stack", "db/postgres")
            .tag("elbv2.k8s.aws/cluster", "one")
    };
    let first = create("k8s-db-postgres-0123456789");
    project.write(
        VALUES,
        format!("url: postgres://{}:5432/\n", first.dns_name()),
    );
    project.run(&["adopt", "--write"]).exits(0);

    first.delete();
    let second = create("k8s-db-postgres-abcdef0123");
    project.run(&["render"]).exits(0);
    let marker = "loadBalancer tag:elbv2.k8s.aws/cluster=one tag:service.k8s.aws/stack=db/postgres field=dnsName";
    assert_eq!(
        project.read(VALUES),
        format!(
            "url: postgres://{}:5432/ # arnsync: {marker}\n",
            second.dns_name()
        )
    );
}

#[test]
fn every_other_id_is_listed_and_left_alone() {
    let project = Project::new();
    let web = project.staging.target_group("web").id();
    let gone = project.staging.target_group("gone");
    gone.delete();
    let abroad = project
        .sandbox
        .aws
        .region(STAGING, "us-east-1")
        .target_group("web")
        .id();
    let others = [
        gone.id(),
        project.production.target_group("web").id(),
        abroad,
        format!("arn:aws:lambda:{REGION}:{STAGING}:function:web"),
    ];
    let files = [
        (
            "a.yaml",
            format!("ids: {others:#?}\n").replace("\n]", "\n  ]"),
        ),
        ("b.json", format!("{{\"arn\": \"{web}\"}}")),
        ("c.yaml.gotmpl", format!("arn: {web}")),
        ("d.yaml", format!("arn: {web}\nsops: {{mac: x}}")),
        ("e.yaml", format!("arn: {web}\n[")),
        (
            "../unowned.yaml",
            format!("arn: {web} # arnsync: targetGroup web"),
        ),
    ]
    .map(|(name, text)| (format!("environments/staging/{name}"), text));
    files
        .iter()
        .for_each(|(file, text)| project.write(file, text));

    let outcome = project
        .run(&["adopt", "--write", "--format", "json"])
        .exits(0);
    let report = outcome.json();
    let ids = report["environments"][0]["ids"].as_array().unwrap();
    let statuses: Vec<&str> = ids
        .iter()
        .map(|id| id["status"].as_str().unwrap())
        .collect();
    assert_eq!(
        statuses,
        [
            "dead",
            "other-account",
            "other-region",
            "unsupported",
            "live",
            "live",
            "live",
            "live"
        ]
    );
    outcome.says(&[
        "JSON has no comments",
        "in a template",
        "sops",
        "not valid YAML",
        "its markers do nothing",
    ]);
    files
        .iter()
        .for_each(|(file, text)| assert_eq!(&project.read(file), text));
}

#[test]
fn a_lookup_says_environment_and_avoids_generated_names() {
    let project = Project::new();
    let group = |name: &str| project.staging.target_group(name);
    let generated = "20260101000000000000000001";
    let lookups = [
        (group("staging-web").id(), "targetGroup {environment}-web"),
        (
            group(&format!("a-b-{STAGING}")).id(),
            "targetGroup a-b-111111111111",
        ),
        (group("backstaging").id(), "targetGroup backstaging"),
        (
            group(&format!("tf-{generated}"))
                .tag("Owner", "a")
                .tag("service", "shop")
                .id(),
            "targetGroup tag:service=shop",
        ),
        (
            group(&format!("api-{generated}")).id(),
            "targetGroup prefix=api-",
        ),
    ];
    let lines = |marked: fn(&str) -> String| -> String {
        let lines = lookups
            .iter()
            .map(|(id, lookup)| format!("- {id}{}\n", marked(lookup)));
        lines.collect()
    };
    project.write(VALUES, lines(|_| String::new()));
    project.run(&["adopt", "--write"]).exits(0);
    assert_eq!(
        project.read(VALUES),
        lines(|lookup| format!(" # arnsync: {lookup}"))
    );
    project.run(&["plan"]).exits(0).says(&["5 kept"]);
}

#[test]
fn a_name_is_not_taken_for_the_environments_when_that_is_default() {
    let project = Project::new();
    let settings = project.read(".arnsync.yaml").replace("staging", "default");
    project.write(".arnsync.yaml", settings);
    let values = "environments/default/values.yaml";
    project.write(
        values,
        format!("a: {}\n", project.staging.security_group("default").id()),
    );
    project.run(&["adopt", "--write"]).exits(0);
    assert_has(&project.read(values), &["# arnsync: securityGroup default"]);
}

#[test]
fn a_copy_of_an_output_and_values_with_a_sops_key_can_be_adopted() {
    let project = Project::new();
    let web = project.staging.target_group("web").id();
    let header = "# Generated by arnsync from elsewhere/a.yaml.gotmpl. Do not edit.";
    let copy = "environments/staging/copy.yaml";
    project.write(copy, format!("{header}\narn: {web}\n"));
    project.write(VALUES, format!("sops:\n  arn: {web}\n"));
    project.run(&["adopt", "--write"]).exits(0);
    for file in [copy, VALUES] {
        assert_has(&project.read(file), &["# arnsync: targetGroup web"]);
    }
}

#[test]
fn markers_are_laid_out_for_yamllint() {
    let project = Project::new();
    let arn = project.staging.target_group("web").id();
    let vpc = project.staging.vpc("main").id();
    project.write(
        ".yamllint",
        "extends: default\nrules:\n  line-length: {max: 110}\n",
    );
    project.write(VALUES, format!("a:\n  group: {arn}\n  vpc: {vpc}\n"));
    project.run(&["adopt", "--write"]).exits(0);
    assert_eq!(
        project.read(VALUES),
        format!(
            "a:\n  # arnsync: targetGroup web\n  group: {arn}\n  vpc: {vpc}  # arnsync: vpc main\n"
        )
    );
}

#[test]
fn no_comment_goes_into_json_or_a_generated_file() {
    let project = Project::new();
    let vpc = project.staging.vpc("main").id();
    project.write(".gitattributes", "**/gen/** linguist-generated\n");
    let files = [
        ("a.yml", format!("{{\n  \"vpc\": \"{vpc}\"\n}}\n")),
        (
            "b.yaml",
            format!("# Code generated by OpenTofu. DO NOT EDIT.\nvpc: {vpc}\n"),
        ),
        ("gen/c.yaml", format!("vpc: {vpc}\n")),
    ]
    .map(|(name, text)| (format!("environments/staging/{name}"), text));
    for (file, text) in &files {
        project.write(file, text);
    }
    project.run(&["adopt", "--write"]).exits(0).says(&[
        "+ link vpc main (JSON has no comments)",
        "watched (its header says",
        "watched (`linguist-generated` says",
    ]);
    for (file, text) in &files {
        assert_eq!(&project.read(file), text);
    }
}

#[test]
fn ids_that_need_no_adoption_are_summed_up_by_kind() {
    let project = Project::new();
    let function = |n| format!("- arn:aws:lambda:{REGION}:{STAGING}:function:reader-{n}\n");
    let pattern = format!("- arn:aws:iam::{STAGING}:role/%s\n");
    project.write(VALUES, (0..12).map(function).collect::<String>() + &pattern);
    let outcome = project
        .run(&["adopt"])
        .exits(0)
        .says(&["unchecked (12 unsupported)"]);
    assert!(!outcome.stdout.contains("arn:"), "{}", outcome.stdout);
}

#[test]
fn a_denied_read_is_never_taken_for_a_dead_id() {
    let project = Project::new();
    let text = format!("arn: {}\n", project.staging.target_group("web").id());
    project.write(VALUES, &text);
    project
        .sandbox
        .aws
        .role(&role(STAGING))
        .deny("DescribeTargetGroups");
    project
        .run(&["adopt", "--write"])
        .exits(1)
        .says(&["1 unknown", "DescribeTargetGroups"]);
    assert_eq!(project.read(VALUES), text);
}

#[test]
fn calls_do_not_grow_with_the_ids() {
    let project = Project::new();
    let line = |n| {
        format!(
            "a{n}: {}\n",
            project.staging.target_group(&format!("web-{n}")).id()
        )
    };
    project.write(VALUES, (0..300).map(line).collect::<String>());
    project
        .run(&["adopt", "--write"])
        .exits(0)
        .says(&["marked 300 ids"]);
    let calls = project.sandbox.calls();
    assert_eq!(
        (
            calls.count("DescribeTargetGroups"),
            calls.count("DescribeTags")
        ),
        (1, 0)
    );
}

#[test]
fn a_failed_read_of_a_kind_that_is_not_adopted_stops_nothing() {
    let project = Project::new();
    let id = project.staging.security_group("edge").id();
    project.write(
        "environments/staging/a.yaml",
        format!("group: {id}\nlogs: s3://acme-logs/a\n"),
    );
    project
        .sandbox
        .fail("ListBuckets", arnsync_sandbox::Fault::Status(400));
    project.run(&["adopt", "--write"]).exits(0);
    assert_has(
        &project.read("environments/staging/a.yaml"),
        &["# arnsync: securityGroup edge"],
    );
}
