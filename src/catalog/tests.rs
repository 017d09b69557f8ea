use super::shape::MATCHERS;
use super::*;

/// What the scanner finds, each as `kind.field text`, `unknown text` or `malformed text`.
fn found(text: &str) -> Vec<String> {
    let describe = |found: scan::Found| match found.class {
        Class::Known(shape) => format!("{}.{} {}", shape.kind.name(), shape.field, found.text),
        Class::Unknown => format!("unknown {}", found.text),
        Class::Malformed => format!("malformed {}", found.text),
    };
    scan(text).into_iter().map(describe).collect()
}

#[test]
fn every_entry_is_whole() {
    for kind in Kind::all() {
        let spec = kind.spec();
        assert_eq!(serde_json::to_value(kind).unwrap(), spec.function);
        assert!(
            !spec.events.is_empty() && !spec.terraform.is_empty(),
            "{kind:?}"
        );
        assert!(
            kind == Kind::Parameter || spec.fields[0].identifies(),
            "{kind:?}"
        );
        assert!(
            matches!(spec.list, List::Whole(_)) || spec.item.is_some(),
            "{kind:?}"
        );
        if let Tags::Each { key, .. } = spec.tags {
            assert!(kind.field(Some(key)).is_some(), "{kind:?}");
        }
    }
    for matcher in MATCHERS.iter() {
        assert!(!matcher.searching().is_match("") && !matcher.whole().is_match(""));
    }
}

#[test]
fn no_call_can_write_or_read_a_secret() {
    const OTHER_READS: [&str; 2] = ["ssm:GetParameters", "s3:GetBucketTagging"];
    const REVEALING: [&str; 1] = ["cognito-idp:DescribeUserPoolClient"];
    for kind in Kind::all() {
        for action in kind
            .read_actions()
            .into_iter()
            .chain(kind.spec().tags.action())
        {
            let lists = action.contains(":Describe") || action.contains(":List");
            assert!(lists || OTHER_READS.contains(&action.as_str()), "{action}");
            assert!(!REVEALING.contains(&action.as_str()), "{action}");
        }
    }
}

#[test]
fn tokens_need_a_boundary_at_both_ends() {
    let text = "sg-0123abcd,my-sg-0123abcd vpc-0123456789abcdef01 web-h0123abc -subnet-0123abcd \
                http://db-01.elb.eu-west-1.amazonaws.com:80/ com.amazonaws.vpce.eu-west-1.vpce-svc-0123abcd";
    let found: Vec<_> = tokens(text)
        .map(|token| (token.shape.field, token.text))
        .collect();
    assert_eq!(
        found,
        [
            ("id", "sg-0123abcd"),
            ("hash", "h0123abc"),
            ("id", "subnet-0123abcd"),
            ("dnsName", "db-01.elb.eu-west-1.amazonaws.com"),
            (
                "serviceName",
                "com.amazonaws.vpce.eu-west-1.vpce-svc-0123abcd"
            ),
        ]
    );
}

#[test]
fn the_scanner_tells_unknown_kinds_and_near_misses_from_patterns() {
    for (class, id) in [
        ("unknown", "nat-0123456789abcdef0"),
        (
            "unknown",
            "arn:aws:lambda:eu-west-1:111111111111:function:resize",
        ),
        (
            "unknown",
            "db.proxy-c0ffee123456.eu-west-1.rds.amazonaws.com",
        ),
        ("malformed", "vpc-0123456789abcdef01"),
        ("malformed", "arn:aws:iam::1402433619:role/shop"),
        (
            "malformed",
            "arn:aws:elasticloadbalancing:eu-west-1:111111111111:targetgroup/web",
        ),
    ] {
        assert_eq!(found(&format!("See {id}.")), [format!("{class} {id}")]);
    }
    for text in [
        "arn:aws:iam::111111111111:role/%s",
        "arn:aws:iam::111111111111:role/app-${stage}",
        "arn:aws:iam::{{ .account }}:role/app",
        "arn:aws:iam::aws:policy/ReadOnlyAccess",
        "arn:aws:elasticloadbalancing:eu-west-1:111111111111:targetgroup/web/*",
        "my-nat-0123abcd web-h0123abc",
        "eks.amazonaws.com/role-arn",
    ] {
        assert_eq!(found(text), [""; 0], "{text}");
    }
}

#[test]
fn ids_are_found_as_manifests_write_them() {
    let registry = "111111111111.dkr.ecr.eu-west-1.amazonaws.com";
    let secret = "arn:aws:secretsmanager:eu-west-1:111111111111:secret:shop/db-Ab12Cd";
    let cache = "shop-ro.abc123.ng.0001.euw1.cache.amazonaws.com";
    let search = "vpc-0123abcd-k3j2h4.eu-west-1.es.amazonaws.com";
    for (text, expected) in [
        (
            format!("image: {registry}/team/web:1.2@sha256:ab"),
            format!("ecrRepository.url {registry}/team/web"),
        ),
        (
            format!("registry: {registry}"),
            format!("unknown {registry}"),
        ),
        (
            format!("valueFrom: {secret}:password::"),
            format!("secretArn.arn {secret}"),
        ),
        (
            format!("redis://{cache}:6379"),
            format!("elastiCache.readerHost {cache}"),
        ),
        (
            format!("https://{search}/"),
            format!("openSearchDomain.host {search}"),
        ),
    ] {
        assert_eq!(found(&text), [expected]);
    }
    assert_eq!(
        found("volumeHandle: fs-0123abcd::fsap-0123456789abcdef0"),
        [
            "fileSystem.id fs-0123abcd",
            "accessPoint.id fsap-0123456789abcdef0"
        ]
    );
    assert_eq!(found(&format!("{registry}/team/{{{{ .name }}}}")), [""; 0]);
}

#[test]
fn a_bucket_is_known_by_the_text_around_it() {
    for text in [
        "path: s3://shop.logs/${day}/",
        "https://shop.logs.s3.dualstack.eu-west-1.amazonaws.com/a",
        "https://s3.amazonaws.com/shop.logs/a",
        "bucketName: shop.logs\r\n",
        "{\"logs_bucket\": \"shop.logs\"}",
        "access_logs.s3.bucket=shop.logs,access_logs.s3.enabled=true",
        "- name: S3_BUCKET\n  value: shop.logs\n",
        "bucket = \"shop.logs.s3.amazonaws.com\"",
    ] {
        assert_eq!(found(text), ["s3Bucket.name shop.logs"], "{text}");
    }
    assert_eq!(
        found("arn:aws:s3:::shop/*"),
        ["s3Bucket.arn arn:aws:s3:::shop"]
    );
    for text in [
        "s3://shop-$STAGE-logs",
        "arn:aws:s3:::shop-*",
        "${stage}-logs.s3.amazonaws.com",
        "bucket = local.name",
        "bucket: shop-{{ .stage }}",
        "createBucket: true",
        "bucket: 100",
        "GCS_BUCKET: shop",
        "bucket: the one for logs",
    ] {
        assert_eq!(found(text), [""; 0], "{text}");
    }
}

#[test]
fn an_identity_center_role_changes_and_reveals_its_permission_set() {
    let start = "arn:aws:iam::111111111111:role";
    let sso = format!(
        "{start}/aws-reserved/sso.amazonaws.com/eu-west-1/AWSReservedSSO_Read_Only_0123456789abcdef"
    );
    let shape = Shape::of(&sso).unwrap();
    assert_eq!(
        (shape.name_in(&sso), shape.changes_on_recreation(&sso)),
        (Some("Read_Only"), true)
    );
    let plain = format!("{start}/team/shop");
    assert_eq!(
        (shape.name_in(&plain), shape.changes_on_recreation(&plain)),
        (Some("shop"), false)
    );
}

/// `tests/data/hosts.tsv` comes from botocore's endpoint rules, and a peer test keeps it so.
#[test]
fn hosts_agree_with_botocore() {
    let table =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/hosts.tsv"))
            .unwrap();
    for service in Kind::all().map(|kind| kind.spec().service) {
        let rows = table.lines().map(|row| row.split('\t').collect::<Vec<_>>());
        let rows: Vec<_> = rows.filter(|row| row[0] == service.sdk_id).collect();
        assert_eq!(
            rows.len(),
            8,
            "{} needs a row for each partition",
            service.sdk_id
        );
        for row in rows {
            let region = &row[1].parse().unwrap();
            assert_ne!(row[2], "-");
            let variants = [(false, false), (true, false), (false, true), (true, true)];
            // A dash stands for an endpoint that does not exist.
            for ((fips, dual_stack), expected) in variants
                .into_iter()
                .zip(&row[2..])
                .filter(|(_, cell)| **cell != "-")
            {
                let endpoint = (service.endpoint)(Destination {
                    region,
                    fips,
                    dual_stack,
                });
                assert_eq!(
                    format!("{} {}", endpoint.host, endpoint.signing_region),
                    *expected
                );
            }
        }
    }
}

#[test]
fn an_id_reveals_only_what_it_holds() {
    let reveals = |id: &'static str| {
        let shape = Shape::of(id).unwrap();
        let Origin { account, region } = shape.origin(id);
        (
            shape.name_in(id),
            account.is_some(),
            region.map(|region| region.to_string()),
        )
    };
    let ireland = || Some("eu-west-1".to_owned());
    let group = "arn:aws:elasticloadbalancing:eu-west-1:111111111111:targetgroup/web/0123abcd";
    assert_eq!(reveals(group), (Some("web"), true, ireland()));
    let host = "internal-my-shop-1234567.eu-west-1.elb.amazonaws.com";
    assert_eq!(reveals(host), (Some("my-shop"), false, ireland()));
    assert_eq!(reveals("sg-0123abcd"), (None, false, None));
}

#[test]
fn only_calls_that_change_a_kind_are_events() {
    assert_eq!(
        event_scope("aws.ec2", Some("DeleteVpc")),
        Some(Scope::Regional)
    );
    assert_eq!(event_scope("aws.acm", None), Some(Scope::Regional));
    for (source, call) in [
        ("aws.ec2", Some("DescribeVpcs")),
        ("aws.ec2", Some("RunInstances")),
        ("aws.ec2", None),
        ("aws.lambda", Some("DeleteVpc")),
    ] {
        assert_eq!(event_scope(source, call), None, "{source} {call:?}");
    }
}

#[test]
fn the_hash_never_changes() {
    // `printf abc | sha256sum` starts with ba7816b.
    assert_eq!(arn_hash("abc"), "hba7816b");
}
