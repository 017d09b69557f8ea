//! Every kind and field against moto, whose wire formats are not the sandbox's work.

use std::process::Command;

use arnsync_sandbox::wait_for;
use serde_json::json;

use super::programs::Moto;
use crate::harness::*;
use crate::lookups::{assert_answers, assert_misses, conformance, hash, in_both_engines};

#[test]
#[ignore = "needs moto"]
fn the_kinds_around_load_balancers_resolve_by_name_and_by_tag() {
    let moto = Moto::start();
    let ec2 = |call: &str, id: &str, name: &str| {
        let created = moto.query("ec2", call);
        let tags = format!("Tag.1.Key=Name&Tag.1.Value={name}&Tag.2.Key=app&Tag.2.Value=shop");
        moto.query(
            "ec2",
            &format!("CreateTags&ResourceId.1={}&{tags}", created.get(id)),
        );
        created
    };
    let elb = |call: &str| moto.query("elasticloadbalancing", call);
    let tagged = "Tags.member.1.Key=app&Tags.member.1.Value=shop";
    let tags = json!([{"Key": "app", "Value": "shop"}]);

    let vpc = ec2(
        "CreateVpc&CidrBlock=10.1.0.0/16",
        "vpcId",
        "main+%26+r%C3%A9seau",
    )
    .get("vpcId");
    let [b, a] = [("b", 1), ("a", 2)].map(|(zone, block)| {
        let call = format!(
            "CreateSubnet&VpcId={vpc}&CidrBlock=10.1.{block}.0/24&AvailabilityZone={REGION}{zone}"
        );
        ec2(&call, "subnetId", zone).get("subnetId")
    });
    let security = ec2(
        &format!("CreateSecurityGroup&GroupName=web&GroupDescription=web&VpcId={vpc}"),
        "groupId",
        "front",
    )
    .get("groupId");
    let group = elb(&format!(
        "CreateTargetGroup&Name=web&Protocol=TCP&Port=5432&TargetType=ip&VpcId={vpc}&{tagged}"
    ))
    .get("TargetGroupArn");
    elb(&format!(
        "CreateTargetGroup&Name=spare&Protocol=TCP&Port=80&TargetType=ip&VpcId={vpc}&{tagged}"
    ));
    let balancer = elb(&format!(
        "CreateLoadBalancer&Name=nlb&Type=network&Scheme=internal&Subnets.member.1={a}&{tagged}"
    ));
    let nlb = balancer.get("LoadBalancerArn");
    let forward = format!(
        "DefaultActions.member.1.Type=forward&DefaultActions.member.1.TargetGroupArn={group}"
    );
    elb(&format!(
        "CreateListener&LoadBalancerArn={nlb}&Protocol=TCP&Port=5432&{forward}"
    ));
    let service = ec2(
        &format!("CreateVpcEndpointServiceConfiguration&NetworkLoadBalancerArn.1={nlb}"),
        "serviceId",
        "db",
    );

    // moto lists no alternative names, so those are tested against the sandbox only.
    let request = json!({"DomainName": "example.com", "Tags": tags});
    let requested = moto.json("acm", "CertificateManager.RequestCertificate", request);
    let certificate = requested["CertificateArn"].as_str().unwrap();
    let not_after = wait_for("the certificate to be issued", || {
        let found = &moto.json(
            "acm",
            "CertificateManager.DescribeCertificate",
            requested.clone(),
        )["Certificate"];
        found["NotAfter"]
            .as_f64()
            .filter(|_| found["Status"] == "ISSUED")
    });
    let expires = jiff::Timestamp::from_second(not_after as i64)
        .unwrap()
        .to_string();
    let visibility = json!({
        "SampledRequestsEnabled": false,
        "CloudWatchMetricsEnabled": false,
        "MetricName": "m",
    });
    let acl = json!({
        "Name": "public",
        "Scope": "REGIONAL",
        "DefaultAction": {"Allow": {}},
        "VisibilityConfig": visibility,
        "Tags": tags,
    });
    let acl = &moto.json("wafv2", "AWSWAF_20190729.CreateWebACL", acl)["Summary"];
    for (name, kind) in [("/colour", "String"), ("/password", "SecureString")] {
        moto.json(
            "ssm",
            "AmazonSSM.PutParameter",
            json!({"Name": name, "Type": kind, "Value": "blue"}),
        );
    }

    let mut project = Project::new();
    project.endpoint = Some(moto.url.clone());
    assert_answers(
        &project,
        &[
            ("targetGroup|web", &group),
            ("targetGroup|web|field=port", "5432"),
            ("targetGroup|web|field=protocol", "TCP"),
            ("targetGroup|web|field=targetType", "ip"),
            ("targetGroup|web|field=ipAddressType", "ipv4"),
            ("targetGroup|web|field=vpcId", &vpc),
            ("targetGroup|loadBalancer=nlb|field=hash", &hash(&group)),
            ("targetGroup|tag:app=shop|pick=attached|field=name", "web"),
            ("vpc|main & réseau", &vpc),
            ("vpc|tag:app=shop|field=cidr", "10.1.0.0/16"),
            ("loadBalancer|nlb", &nlb),
            ("loadBalancer|tag:app=shop|field=name", "nlb"),
            ("loadBalancer|nlb|field=dnsName", &balancer.get("DNSName")),
            (
                "loadBalancer|nlb|field=zoneId",
                &balancer.get("CanonicalHostedZoneId"),
            ),
            ("loadBalancer|nlb|field=scheme", "internal"),
            ("loadBalancer|nlb|field=type", "network"),
            ("loadBalancer|nlb|field=vpcId", &vpc),
            ("endpointService|db", &service.get("serviceName")),
            (
                "endpointService|tag:app=shop|loadBalancer=nlb|field=id",
                &service.get("serviceId"),
            ),
            ("subnet|a|field=zone", "eu-central-1a"),
            ("subnet|b|field=cidr", "10.1.1.0/24"),
            (
                "subnets|tag:app=shop|vpc=main & réseau",
                &format!("{a},{b}"),
            ),
            ("securityGroup|web", &security),
            ("securityGroups|front|tag:app=shop|field=name", "web"),
            ("certificate|example.com", certificate),
            ("certificate|tag:app=shop|field=expires", &expires),
            ("webAcl|public", acl["ARN"].as_str().unwrap()),
            ("webAcl|tag:app=shop|field=id", acl["Id"].as_str().unwrap()),
            ("parameter|/colour", "blue"),
        ],
    );
    assert_misses(
        &project,
        "waiting",
        &[
            ("parameter|/none", "nothing matches"),
            ("vpc|main & réseau|region=us-east-1", "us-east-1"),
        ],
    );
    assert_misses(
        &project,
        "failed",
        &[("parameter|/password", "is a SecureString")],
    );
}

/// Runs a script that lies beside this file, and gives what it prints.
fn python(script: &str, arguments: &[&str]) -> String {
    let path = format!("{}/tests/it/peers/{script}", env!("CARGO_MANIFEST_DIR"));
    let mut command = Command::new("python3");
    command
        .arg(path)
        .args(arguments)
        .env("AWS_EC2_METADATA_DISABLED", "true");
    Outcome::of(&mut command).exits(0).stdout
}

/// moto's ids often have the wrong shape, so markers are left out here.
#[test]
#[ignore = "needs moto"]
fn every_other_kind_resolves_to_what_boto3_was_told() {
    const TESTED_ABOVE: [&str; 8] = [
        "targetGroup",
        "vpc",
        "loadBalancer",
        "endpointService",
        "subnet",
        "securityGroup",
        "certificate",
        "webAcl",
    ];
    let moto = Moto::start();
    let (_, port) = moto.url.rsplit_once(':').unwrap();
    let printed = python("resources.py", &[port, &role(STAGING), REGION]);
    let cases: Vec<(String, String)> = serde_json::from_str(&printed).unwrap();
    for entry in conformance::entries() {
        let start = format!("{}|", entry.function);
        let is_covered = cases.iter().any(|(lookup, _)| lookup.starts_with(&start));
        assert!(
            is_covered || TESTED_ABOVE.contains(&entry.function.as_str()),
            "{start}"
        );
    }

    let mut project = Project::new();
    project.endpoint = Some(moto.url.clone());
    let rendered = in_both_engines(&project, cases.iter().map(|(lookup, _)| lookup.as_str()));
    for (pair, (_, value)) in rendered.chunks(2).zip(&cases) {
        pair.iter().for_each(|rendition| rendition.gives(value));
    }
}

#[test]
#[ignore = "needs botocore"]
fn the_table_of_hosts_is_botocores() {
    assert!(
        python("hosts.py", &[]) == include_str!("../../data/hosts.tsv"),
        "run `python3 tests/it/peers/hosts.py > tests/data/hosts.tsv`"
    );
}
