//! Lookups whose values are no ids, and lookups that cannot be known.

use super::*;

#[test]
fn a_plain_field_survives_only_if_its_value_does() {
    let project = Project::new();
    let cases = [
        ("subnet private field=cidr", "heals"),
        ("subnet private field=zone", "survives"),
        ("elasticIp public field=address", "heals"),
        ("eksCluster main field=certificateAuthority", "heals"),
        ("loadBalancer public field=scheme", "heals"),
        ("loadBalancer public field=zoneId", "survives"),
        ("loadBalancer public field=vpcId", "survives"),
    ];
    let mut expected = Vec::new();
    for (number, (lookup, effect)) in cases.into_iter().enumerate() {
        project.write(
            &format!("environments/staging/{number}.yaml"),
            marked("a", "''", lookup),
        );
        expected.push(format!("{effect} {number}.yaml:1"));
    }
    let subnet =
        json!({"tags": {"Name": "private"}, "cidr_block": "10.0.1.0/24", "availability_zone": "a"});
    let balancer = json!({"name": "public", "internal": true, "load_balancer_type": "network", "vpc_id": "vpc-0a1b2c3d"});
    let entries = [
        Entry::new("aws_subnet.a", subnet).then("cidr_block", json!("10.0.2.0/24")),
        Entry::new("aws_eip.a", json!({"tags": {"Name": "public"}})),
        Entry::new("aws_eks_cluster.a", json!({"name": "main"})),
        Entry::new("aws_lb.a", balancer)
            .then("internal", json!(false))
            .unknown("vpc_id"),
    ];
    let outcome = impact(
        &project,
        &plan(entries.map(Entry::replaced)),
        &["--format=json"],
    );
    assert_eq!(rows(&outcome), expected);
}

#[test]
fn a_roles_arn_without_its_path_survives_a_new_path() {
    let project = Project::new();
    let arn = |path: &str| format!("arn:aws:iam::{STAGING}:role{path}shop");
    project.write(VALUES, format!("a: {}\nb: {}\n", arn("/old/"), arn("/")));
    let role = json!({"arn": arn("/old/"), "name": "shop", "path": "/old/"});
    let entry = Entry::new("aws_iam_role.a", role)
        .replaced()
        .then("path", json!("/new/"));
    expect(
        &project,
        [entry],
        &["breaks values.yaml:1", "survives values.yaml:2"],
    );
}

#[test]
fn tags_that_one_unknown_value_hides_are_taken_to_stay() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(VALUES, marked("a", &web.id(), "targetGroup tag:app=web"));
    let entry = Entry::target_group(&web)
        .having("tags", json!({"app": "web"}))
        .replaced();
    expect(
        &project,
        [entry.unknown("tags").unknown("tags_all")],
        &["heals values.yaml:1"],
    );
}

#[test]
fn a_template_or_marker_with_an_error_is_named_and_repairs_nothing() {
    let project = Project::new();
    let web = project.staging.target_group("web");
    project.write(WEB_TEMPLATE, "a: {{ targetGroup \"web\" }}\n");
    project.run(&["render"]).exits(0);
    project.write(WEB_TEMPLATE, "a: {{ targetGroup \"web\" }}{{ if }}\n");
    let markers = [
        marked("a", &web.id(), "targetGrop web"),
        marked("b", &web.id(), "targetGroup web"),
        format!("# arnsync: targetGrop web\nc: {}\n", web.id()),
    ];
    project.write(VALUES, markers.concat());
    let expected = [
        "breaks values.yaml:1",
        "heals values.yaml:2",
        "breaks values.yaml:4",
        "breaks web.yaml:2",
    ];
    let outcome = expect(&project, [Entry::target_group(&web).replaced()], &expected).says(&[
        "its template or marker has an error",
        &format!("some lookups of {WEB_TEMPLATE}"),
        &format!("some lookups of {VALUES}"),
    ]);
    assert!(!outcome.stdout.contains("adopt"), "{outcome:?}");
}

#[test]
fn a_template_that_stops_without_a_lookups_value_is_named_unless_an_inventory_has_it() {
    let project = Project::new();
    let [_, api] = ["web", "api"].map(|name| project.staging.target_group(name));
    project.write(
        WEB_TEMPLATE,
        "a: '{{ index (strings.Split \"/\" (targetGroup \"web\")) 2 }}'\nb: {{ targetGroup \"api\" \"field=port\" }}\n",
    );
    project.run(&["render"]).exits(0);
    let plan = plan([Entry::target_group(&api).deleted()]);
    let gap = format!("Not searched: staging: the later lookups of {WEB_TEMPLATE}");
    impact(&project, &plan, &[]).exits(0).says(&[&gap]);

    project.write(
        "inventory.json",
        project.run(&["inventory"]).exits(0).stdout,
    );
    let outcome = impact(&project, &plan, &["--inventory", "inventory.json"]).exits(3);
    assert!(!outcome.stdout.contains(&gap), "{outcome:?}");
}
