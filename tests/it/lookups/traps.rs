//! The ways in which particular services mislead a client.

use std::collections::HashMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use std::time::Duration;

use arnsync_sandbox::{Call, Fault, Kind};

use super::{assert_answers, assert_misses};
use crate::harness::*;

#[test]
fn names_are_matched_as_each_service_spells_them() {
    let project = Project::new();
    let aws = &project.staging;
    let sso = aws.create(
        Kind::IamRole,
        "aws-reserved/sso.amazonaws.com/AWSReservedSSO_Read_Only",
    );
    let key = aws
        .create(Kind::KmsKey, "shop")
        .alternative_name("shop-old");
    let public = aws.create(Kind::HostedZone, "example.com");
    let private = aws.create(Kind::HostedZone, "example.com").private();
    let reverse = aws.create(Kind::HostedZone, "0/25.2.0.192.in-addr.arpa");
    let serverless = aws.create(Kind::ServerlessCache, "sessions");
    let lagging = aws.create(Kind::SecretArn, "shop/db").hidden();
    let far = project.sandbox.aws.region(STAGING, "us-west-2");
    let bucket = far.create(Kind::S3Bucket, "shop-logs").tag("use", "logs");
    aws.create(Kind::S3Bucket, "untagged");
    aws.create(Kind::Listener, "web");
    let https = aws.create(Kind::Listener, "web").port(443);
    let mut groups = ["web-1a", "web-2b"].map(|name| aws.target_group(name).id());
    groups.sort();
    assert_answers(
        &project,
        &[
            ("iamRole|Read_Only", &sso.id()),
            ("kmsKey|alias/shop", &key.id()),
            ("kmsKey|shop-old", &key.id()),
            ("hostedZone|Example.com.|private=false", &public.id()),
            ("hostedZone|example.com|private=true", &private.id()),
            ("hostedZone|0/25.2.0.192.in-addr.arpa", &reverse.id()),
            ("elastiCache|sessions", &serverless.id()),
            ("secretArn|shop/db", &lagging.id()),
            ("s3Bucket|tag:use=logs", &bucket.id()),
            ("listener|loadBalancer=web|port=443", &https.id()),
            ("targetGroups|prefix=web-", &groups.join(",")),
        ],
    );
    assert_misses(
        &project,
        "failed",
        &[
            ("hostedZone|example.com", "add `private=true`"),
            ("listener|loadBalancer=web", "needs `port=`"),
            ("iamRole|a|region=us-east-1", "no selector `region`"),
        ],
    );
}

#[test]
fn an_image_is_taken_only_from_its_owner() {
    let project = Project::new();
    let image = |name: &str, month: &str| {
        let image = project.staging.create(Kind::Ami, name);
        image.created(&format!("2026-{month}-01T00:00:00.000Z"))
    };
    let deprecated = image("node-1", "01").hidden();
    let newest = image("node-2", "02");
    let strangers = image("node-3", "03").owner(PRODUCTION);
    let amazons = image("node-4", "04").owner("amazon");
    assert_answers(
        &project,
        &[
            ("ami|prefix=node-|owner=self|pick=latest", &newest.id()),
            (&format!("ami|node-1|owner={STAGING}"), &deprecated.id()),
            (
                &format!("ami|prefix=node-|owner={PRODUCTION}"),
                &strangers.id(),
            ),
            ("ami|prefix=node-|owner=amazon", &amazons.id()),
        ],
    );
    assert_misses(&project, "failed", &[("ami|node-2", "needs `owner=`")]);
}

#[test]
fn what_is_not_ready_or_not_usable_waits() {
    let project = Project::new();
    let aws = &project.staging;
    aws.create(Kind::DbInstance, "new").state("creating");
    aws.create(Kind::KmsKey, "old").state("PendingDeletion");
    aws.create(Kind::SecretArn, "old").state("deleting");
    aws.create(Kind::Distribution, "example.com")
        .state("disabled");
    aws.create(Kind::ElastiCache, "new").state("creating");
    aws.certificate("example.com").acme();
    assert_misses(
        &project,
        "waiting",
        &[
            ("dbInstance|new", "is creating"),
            ("kmsKey|old", "is pending deletion"),
            ("kmsKey|aws/unused", "nothing matches"),
            ("secretArn|old", "is scheduled for deletion"),
            ("distribution|example.com", "is disabled"),
            ("elastiCache|tag:team=shop", "nothing matches"),
            ("certificate|example.com", "is issued over ACME"),
        ],
    );
    let busy = aws.create(Kind::DbInstance, "busy").state("backing-up");
    assert_answers(&project, &[("dbInstance|busy", &busy.id())]);
}

#[test]
fn single_resources_are_read_only_when_a_file_names_them() {
    let project = Project::new();
    for kind in [
        Kind::EksCluster,
        Kind::KmsKey,
        Kind::SecretArn,
        Kind::IamRole,
    ] {
        for number in 0..20 {
            project.staging.create(kind, &format!("n{number}"));
        }
    }
    project.render_go([
        "{{ eksCluster `n1` }} {{ kmsKey `n1` }} {{ secretArn `n1` }} {{ iamRole `n1` }}",
    ]);
    let calls = project.sandbox.calls();
    let counts = [
        "ListClusters",
        "DescribeCluster",
        "DescribeKey",
        "DescribeSecret",
        "ListRoleTags",
    ];
    assert_eq!(counts.map(|action| calls.count(action)), [0, 1, 1, 0, 0]);
}

#[test]
fn what_a_list_leaves_out_is_not_called_dead() {
    let project = Project::new();
    let aws = &project.staging;
    let classic = aws.create(Kind::ClassicLoadBalancer, "old").id();
    let key_without_alias = aws.create(Kind::KmsKey, "").id();
    let lagging_secret = aws.create(Kind::SecretArn, "old").hidden().id();
    let deprecated_image = aws.create(Kind::Ami, "old").hidden().id();
    project.write(
        "environments/staging/a.yaml",
        format!(
            "a: {classic} # arnsync: loadBalancer new field=dnsName\n\
             b: {key_without_alias} # arnsync: kmsKey new\n\
             c: {lagging_secret} # arnsync: secretArn new\n\
             d: {deprecated_image} # arnsync: ami new owner=self\n"
        ),
    );
    let plan = project.run(&["plan"]).exits(3).text();
    assert!(!plan.contains("dead id"), "{plan}");
    aws.get(Kind::ClassicLoadBalancer, "old").delete();
    project.run(&["plan"]).says(&["1 dead id"]);
}

#[test]
fn a_refusal_fails_only_the_lookups_that_need_it_and_gives_the_reason() {
    let project = Project::new();
    project.staging.parameter("/open", "yes");
    project.staging.parameter("/closed", "no");
    let role = project.sandbox.aws.role(&role(STAGING));
    role.deny_parameter("/closed")
        .refuse("DescribeVpcs", "OptInRequired");
    let [open, closed, vpc] = project.render_go([
        "{{ parameter `/open` }}",
        "{{ parameter `/closed` }}",
        "{{ vpc `main` }}",
    ]);
    open.gives("yes");
    closed.is("failed", &["ssm:GetParameters on resource: /closed"]);
    vpc.is("failed", &["OptInRequired", "needs a subscription"]);
}

#[test]
fn no_repository_chooses_where_sts_is_asked() {
    let project = Project::new();
    project.write(".arnsync.yaml", CONFIG.replace(REGION, "il-central-1"));
    let aws = &project.sandbox.aws;
    aws.configure(|settings| settings.opt_in_regions.push("il-central-1".into()));
    aws.region(STAGING, "il-central-1").target_group("web");
    project.write(WEB_TEMPLATE, template("web"));
    let assumed_in = |region: &'static str| {
        move |call: &Call| call.action == "AssumeRole" && call.region.as_deref() == Some(region)
    };

    project.run(&["plan"]).exits(2);
    assert_eq!(
        project.sandbox.reset_calls().count(assumed_in("us-east-1")),
        1
    );
    Outcome::of(project.command(&["plan"]).env("AWS_REGION", "eu-west-1")).exits(2);
    assert_eq!(project.sandbox.calls().count(assumed_in("eu-west-1")), 1);
}

/// An access key that the sandbox knows, and its secret.
fn keys(project: &Project) -> [String; 2] {
    let variables = HashMap::<_, _>::from_iter(project.sandbox.aws.env());
    ["AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"].map(|name| variables[name].clone())
}

/// `arnsync plan` with this AWS configuration file, and no keys in its environment.
fn plan_with_profiles(project: &Project, profiles: &str) -> Command {
    project.write("aws-config", profiles);
    let mut plan = project.command(&["plan"]);
    plan.env_remove("AWS_ACCESS_KEY_ID")
        .env_remove("AWS_SECRET_ACCESS_KEY")
        .env("AWS_CONFIG_FILE", project.path("aws-config"));
    plan
}

#[test]
fn a_source_of_credentials_that_fails_once_is_asked_again() {
    let project = Project::new();
    project.staging.target_group("web");
    project.write(WEB_TEMPLATE, template("web"));
    // The profile gets its credentials by assuming the role, outside arnsync's own retries.
    let [key, secret] = keys(&project);
    let profiles = format!(
        "[profile keys]\naws_access_key_id = {key}\naws_secret_access_key = {secret}\n\
         [default]\nsource_profile = keys\nrole_arn = {}\n",
        role(STAGING)
    );
    project
        .sandbox
        .fail_next(1, "AssumeRole", Fault::Status(500));
    Outcome::of(&mut plan_with_profiles(&project, &profiles)).exits(2);
}

#[test]
fn a_profile_of_aws_login_gets_its_credentials_from_the_aws_cli() {
    let project = Project::new();
    project.staging.target_group("web");
    project.write(WEB_TEMPLATE, template("web"));
    let [key, secret] = keys(&project);
    let exported = serde_json::json!({"Version": 1, "AccessKeyId": key, "SecretAccessKey": secret});
    project.write(
        "bin/aws",
        format!("#!/bin/sh\n[ \"$2\" = export-credentials ] && echo '{exported}'\n"),
    );
    std::fs::set_permissions(project.path("bin/aws"), Permissions::from_mode(0o755)).unwrap();
    let mut plan = plan_with_profiles(
        &project,
        "[default]\nlogin_session = arn:aws:iam::999999999999:user/a\n",
    );
    Outcome::of(plan.env("PATH", format!("{}:/bin", project.path("bin").display()))).exits(2);
}

#[test]
fn a_profiles_services_section_sends_one_service_elsewhere() {
    let project = Project::new();
    project.staging.vpc("main");
    project.write(WEB_TEMPLATE, "vpc: {{ vpc `main` }}\n");
    let url = project.sandbox.aws.url();
    let profile = format!(
        "[default]\nendpoint_url = http://127.0.0.1:9\nservices = own\n\
         [services own]\nec2 =\n  endpoint_url = {url}\nsts =\n  endpoint_url = {url}\n"
    );
    project.write("aws-config", profile);
    let mut plan = project.command(&["plan"]);
    plan.env_remove("AWS_ENDPOINT_URL");
    Outcome::of(plan.env("AWS_CONFIG_FILE", project.path("aws-config"))).exits(2);
}

#[test]
fn a_drifted_clock_is_named_as_the_cause() {
    let project = Project::new();
    project.write(WEB_TEMPLATE, template("web"));
    project
        .sandbox
        .aws
        .configure(|settings| settings.clock_ahead = Duration::from_secs(3600));
    project
        .run(&["plan"])
        .exits(1)
        .says(&["clock is 60 minutes behind"]);
}

#[test]
fn an_event_of_a_global_service_concerns_every_region() {
    let world = World::in_sync("");
    world.web.recreate();
    for (source, call, expected) in [
        ("aws.ec2", "DeleteVpc", false),
        ("aws.iam", "DeleteRole", true),
    ] {
        let event = serde_json::json!({"account": STAGING, "region": "us-east-1", "source": source, "detail": {"eventName": call}});
        world
            .server
            .call(arnsync_sandbox::EVENTS_TOKEN, "/webhooks/aws", &event);
        world.settle();
        assert_eq!(
            world.is_current(BRANCH) && !world.repo.open_pulls().is_empty(),
            expected
        );
    }
}

#[test]
fn a_dead_id_gets_no_successor_of_another_name_or_spelling() {
    let project = Project::new();
    let aws = &project.staging;
    let path = "aws-reserved/sso.amazonaws.com/";
    let sso = aws.create(Kind::IamRole, &format!("{path}AWSReservedSSO_Admin"));
    let old_role = sso.id().replace(path, "");
    let new_role = sso.recreate().replace(path, "");
    let secret = aws.create(Kind::SecretArn, "db").id();
    let (without_end, _) = secret.rsplit_once('-').unwrap();
    let cache = aws.create(Kind::EcrRepository, "app/cache").id();
    let image = cache.replace("/cache", ":v1");
    project.write(
        "environments/staging/values.yaml",
        format!("a: {old_role}\nb: {without_end}-prod01\nc: {image}\n"),
    );

    let rows = project.run(&["ids", "--format", "json"]).exits(1).json();
    assert_has(&rows["ids"][0]["note"].to_string(), &[&new_role]);
    assert_eq!(rows["ids"][1]["note"], "AWS no longer has it");
    assert_eq!(rows["ids"][2]["state"], "unchecked");
}
