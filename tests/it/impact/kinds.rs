//! Every kind of the catalog, with its attributes as the AWS provider's schema has them.

use std::collections::BTreeSet;

use super::*;

const UUID: &str = "0b1c2d3e-4f50-4617-8293-a4b5c6d7e8f9";
const HEX: &str = "0a1b2c3d4e5f60718";
const ISSUER: &str = "oidc.eks.eu-central-1.amazonaws.com/id/0A1B2C3D4E5F60718293A4B5C6D7E8F9";

fn arn(service: &str, resource: &str) -> String {
    format!("arn:aws:{service}:{REGION}:{STAGING}:{resource}")
}

/// A lookup, the id that it gives, a Terraform type with its attributes, and the effect of a replacement.
type Case = (&'static str, String, &'static str, Value, &'static str);

/// The kinds whose ids have a random part.
fn changing() -> Vec<Case> {
    let tags = json!({"Name": "shop"});
    let mut cases = Vec::new();
    for (lookup, prefix, type_name, attribute) in [
        ("vpc shop", "vpc", "aws_vpc", "id"),
        ("subnet shop", "subnet", "aws_subnet", "id"),
        ("securityGroup shop", "sg", "aws_security_group", "id"),
        ("ebsVolume shop", "vol", "aws_ebs_volume", "id"),
        ("fileSystem shop", "fs", "aws_efs_file_system", "id"),
        ("accessPoint shop", "fsap", "aws_efs_access_point", "id"),
        ("elasticIp shop", "eipalloc", "aws_eip", "allocation_id"),
        ("prefixList shop", "pl", "aws_ec2_managed_prefix_list", "id"),
        ("vpcEndpoint shop", "vpce", "aws_vpc_endpoint", "id"),
        (
            "endpointService shop field=id",
            "vpce-svc",
            "aws_vpc_endpoint_service",
            "id",
        ),
    ] {
        let id = format!("{prefix}-{HEX}");
        cases.push((
            lookup,
            id.clone(),
            type_name,
            json!({attribute: id, "tags": tags, "tags_all": tags}),
            "heals",
        ));
    }
    let elb = |resource: &str| arn("elasticloadbalancing", resource);
    let search = "vpc-shop-abc123def456.eu-central-1.es.amazonaws.com".to_owned();
    for (lookup, id, type_name, id_attribute, name_attribute) in [
        (
            "targetGroup shop",
            elb("targetgroup/shop/0a1b"),
            "aws_lb_target_group",
            "arn",
            "name",
        ),
        (
            "loadBalancer shop",
            elb("loadbalancer/app/shop/0a1b"),
            "aws_lb",
            "arn",
            "name",
        ),
        (
            "certificate shop",
            arn("acm", &format!("certificate/{UUID}")),
            "aws_acm_certificate",
            "arn",
            "domain_name",
        ),
        (
            "webAcl shop",
            arn("wafv2", &format!("regional/webacl/shop/{UUID}")),
            "aws_wafv2_web_acl",
            "arn",
            "name",
        ),
        (
            "ami shop owner=self",
            format!("ami-{HEX}"),
            "aws_ami",
            "id",
            "name",
        ),
        (
            "openSearchDomain shop",
            search,
            "aws_opensearch_domain",
            "endpoint",
            "domain_name",
        ),
        (
            "secretArn shop",
            arn("secretsmanager", "secret:shop-Ab12Cd"),
            "aws_secretsmanager_secret",
            "arn",
            "name",
        ),
        (
            "hostedZone shop",
            "Z0123456ABCDEFGHIJKLM".to_owned(),
            "aws_route53_zone",
            "zone_id",
            "name",
        ),
        (
            "prometheusWorkspace shop",
            format!("ws-{UUID}"),
            "aws_prometheus_workspace",
            "id",
            "alias",
        ),
        (
            "userPool shop",
            format!("{REGION}_Ab12Cd34E"),
            "aws_cognito_user_pool",
            "id",
            "name",
        ),
    ] {
        cases.push((
            lookup,
            id.clone(),
            type_name,
            json!({id_attribute: id, name_attribute: "shop"}),
            "heals",
        ));
    }
    let listener = elb("listener/app/shop/0a1b/2c3d");
    let host = "d111111abcdef8.cloudfront.net";
    cases.extend([
        (
            "listener loadBalancer=shop port=443",
            listener.clone(),
            "aws_lb_listener",
            json!({"arn": listener, "port": 443, "load_balancer_arn": elb("loadbalancer/app/shop/0a1b")}),
            "heals",
        ),
        (
            "distribution shop.example.com field=dnsName",
            host.to_owned(),
            "aws_cloudfront_distribution",
            json!({"domain_name": host, "aliases": ["Shop.example.com"]}),
            "heals",
        ),
        (
            "eksCluster shop field=oidcProviderArn",
            format!("arn:aws:iam::{STAGING}:oidc-provider/{ISSUER}"),
            "aws_eks_cluster",
            json!({"name": "shop", "identity": [{"oidc": [{"issuer": format!("https://{ISSUER}")}]}]}),
            "heals",
        ),
        (
            "parameter /shop",
            "blue".to_owned(),
            "aws_ssm_parameter",
            json!({"name": "/shop", "value": "blue"}),
            "survives",
        ),
    ]);
    cases
}

/// The kinds whose ids are made from their names.
fn surviving() -> Vec<Case> {
    let host = |start: &str, service: &str| format!("{start}.{REGION}.{service}.amazonaws.com");
    let cache = "master.shop.abc123.euc1.cache.amazonaws.com".to_owned();
    let cases = [
        (
            "iamRole shop",
            role(STAGING).replace("arnsync", "shop"),
            "aws_iam_role",
            "arn",
            "name",
        ),
        (
            "s3Bucket shop field=arn",
            "arn:aws:s3:::shop".to_owned(),
            "aws_s3_bucket",
            "arn",
            "bucket",
        ),
        (
            "ecrRepository shop",
            format!("{STAGING}.dkr.ecr.{REGION}.amazonaws.com/shop"),
            "aws_ecr_repository",
            "repository_url",
            "name",
        ),
        (
            "dbInstance shop",
            host("shop.abc123", "rds"),
            "aws_db_instance",
            "address",
            "identifier",
        ),
        (
            "dbCluster shop",
            host("shop.cluster-abc123", "rds"),
            "aws_rds_cluster",
            "endpoint",
            "cluster_identifier",
        ),
        (
            "elastiCache shop",
            cache,
            "aws_elasticache_replication_group",
            "primary_endpoint_address",
            "replication_group_id",
        ),
        (
            "sqsQueue shop",
            format!("https://sqs.{REGION}.amazonaws.com/{STAGING}/shop"),
            "aws_sqs_queue",
            "url",
            "name",
        ),
        (
            "snsTopic shop",
            arn("sns", "shop"),
            "aws_sns_topic",
            "arn",
            "name",
        ),
    ];
    let case =
        |(lookup, id, type_name, id_attribute, name_attribute): (_, String, _, &str, &str)| {
            let attributes = json!({id_attribute: id, name_attribute: "shop"});
            (lookup, id, type_name, attributes, "survives")
        };
    cases.into_iter().map(case).collect()
}

#[test]
fn every_kind_is_followed_through_a_replacement_and_waits_after_a_deletion() {
    let project = Project::new();
    let key = arn("kms", &format!("key/{UUID}"));
    let mut cases = [changing(), surviving()].concat();
    cases.push((
        "kmsKey shop",
        key.clone(),
        "aws_kms_key",
        json!({"arn": key}),
        "heals",
    ));
    let alias =
        json!({"arn": arn("kms", "alias/shop"), "name": "alias/shop", "target_key_id": UUID});
    let alias = Entry::new("aws_kms_alias.shop", alias);

    let kinds: Vec<Value> =
        serde_json::from_str(include_str!("../../../config/kinds.json")).unwrap();
    let in_catalog: BTreeSet<&str> = kinds
        .iter()
        .map(|kind| kind["function"].as_str().unwrap())
        .collect();
    let covered: BTreeSet<&str> = cases
        .iter()
        .map(|case| case.0.split(' ').next().unwrap())
        .collect();
    assert_eq!(covered, in_catalog);

    let mut values = String::new();
    let mut entries = Vec::new();
    for (line, (lookup, id, type_name, attributes, _)) in cases.iter().enumerate() {
        values += &marked(&format!("a{line}"), id, lookup);
        entries.push(Entry::new(&format!("{type_name}.shop"), attributes.clone()));
    }
    project.write(VALUES, values);
    let run = |entries: Vec<Entry>| rows(&impact(&project, &plan(entries), &["--format=json"]));
    let row = |line: usize, effect: &str| format!("{effect} values.yaml:{}", line + 1);

    let replaced = entries.iter().cloned().map(Entry::replaced);
    let redirected = alias.clone().updated().unknown("target_key_id");
    let expected = cases
        .iter()
        .enumerate()
        .map(|(line, case)| row(line, case.4));
    assert_eq!(
        run(replaced.chain([redirected]).collect()),
        Vec::from_iter(expected)
    );

    let deleted = entries.into_iter().chain([alias]).map(Entry::deleted);
    let expected = (0..cases.len()).map(|line| row(line, "waits"));
    assert_eq!(run(deleted.collect()), Vec::from_iter(expected));
}
