//! Elastic Load Balancing v2.

use serde_json::json;

use super::kind::{Kind, PLANTED_SECRET};
use super::record::Record;
use super::wire::{Error, Operation, Paging, Read, element, list, texts, xml};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new(
        "elasticloadbalancing",
        "DescribeTargetGroups",
        target_groups,
    ),
    Operation::new(
        "elasticloadbalancing",
        "DescribeLoadBalancers",
        load_balancers,
    ),
    Operation::new("elasticloadbalancing", "DescribeListeners", listeners),
    Operation::new("elasticloadbalancing", "DescribeTags", tags),
];

const PAGING: Paging = Paging::new("PageSize", "Marker", 1..=400);
const BATCH: usize = 20;

fn target_groups(read: &Read) -> Result<String, Error> {
    describe(read, Kind::TargetGroup, |group| {
        let mut xml = texts(&[
            ("TargetGroupArn", &group.id),
            ("TargetGroupName", &group.name),
            ("TargetType", &group.target_type),
        ]);
        if group.target_type != "lambda" {
            xml += &texts(&[
                ("Protocol", &group.protocol),
                ("Port", &group.port.to_string()),
                ("VpcId", read.store.vpc_id(group)),
                ("IpAddressType", &group.ip_address_type),
            ]);
        }
        xml + &texts(&[
            ("HealthCheckEnabled", "true"),
            ("HealthCheckIntervalSeconds", "30"),
        ]) + &list(
            "LoadBalancerArns",
            "member",
            read.store.load_balancer_arns(group),
        )
    })
}

fn load_balancers(read: &Read) -> Result<String, Error> {
    if read.input.get("Version") == Some("2012-06-01") {
        return classic_load_balancers(read);
    }
    describe(read, Kind::LoadBalancer, |balancer| {
        texts(&[
            ("LoadBalancerArn", &balancer.id),
            ("LoadBalancerName", &balancer.name),
            ("DNSName", balancer.made("dnsName")),
            ("CanonicalHostedZoneId", balancer.made("zoneId")),
            ("Scheme", &balancer.scheme),
            ("Type", balancer.balancer_type),
            ("VpcId", read.store.vpc_id(balancer)),
            ("IpAddressType", &balancer.ip_address_type),
        ]) + &element("State", &texts(&[("Code", &balancer.state)]))
    })
}

fn classic_load_balancers(read: &Read) -> Result<String, Error> {
    let (balancers, marker) = read.show_page(
        Kind::ClassicLoadBalancer,
        &PAGING,
        |balancer| json!({"LoadBalancerName": balancer.name, "DNSName": balancer.id}),
    )?;
    Ok(xml(
        &json!({"LoadBalancerDescriptions": {"member": balancers}, "NextMarker": marker}),
    ))
}

fn listeners(read: &Read) -> Result<String, Error> {
    let arn = read.input.get("LoadBalancerArn").unwrap_or_default();
    with_arn(read, Kind::LoadBalancer, arn)?;
    let start = arn.replace(":loadbalancer/", ":listener/");
    let (listeners, marker) = read.page(Kind::Listener, &PAGING, |listener| {
        listener.id.starts_with(&start)
    })?;
    let action = json!({"Type": "authenticate-oidc", "AuthenticateOidcConfig": {"ClientSecret": PLANTED_SECRET}});
    let shown = listeners.iter().map(|listener| {
        json!({"ListenerArn": listener.id, "LoadBalancerArn": arn, "Port": listener.port, "DefaultActions": {"member": action}})
    });
    Ok(xml(
        &json!({"Listeners": {"member": Vec::from_iter(shown)}, "NextMarker": marker}),
    ))
}

fn tags(read: &Read) -> Result<String, Error> {
    let arns = read.batch("ResourceArns.member", BATCH)?;
    if arns.is_empty() {
        return Err(read
            .protocol
            .invalid("At least one resource ARN must be specified"));
    }
    let descriptions = arns.into_iter().map(|arn| {
        let kind = if arn.contains(":targetgroup/") {
            Kind::TargetGroup
        } else {
            Kind::LoadBalancer
        };
        let tags = with_arn(read, kind, arn)?
            .tags
            .iter()
            .map(|(key, value)| texts(&[("Key", key), ("Value", value)]));
        Ok(texts(&[("ResourceArn", arn)]) + &list("Tags", "member", tags))
    });
    Ok(list(
        "TagDescriptions",
        "member",
        descriptions.collect::<Result<Vec<_>, Error>>()?,
    ))
}

fn describe(read: &Read, kind: Kind, show: impl Fn(&Record) -> String) -> Result<String, Error> {
    let arns = read.batch(&format!("{kind:?}Arns.member"), BATCH)?;
    let names = read.batch("Names.member", BATCH)?;
    let behind = read.input.get("LoadBalancerArn");
    let (records, marker) = match (&arns[..], &names[..], behind) {
        ([], [], None) => read.page(kind, &PAGING, |_| true)?,
        ([], [], Some(arn)) => {
            with_arn(read, Kind::LoadBalancer, arn)?;
            read.page(kind, &PAGING, |group| {
                read.store
                    .load_balancer_arns(group)
                    .any(|other| other == arn)
            })?
        }
        (_, [], None) => (
            arns.iter()
                .map(|arn| with_arn(read, kind, arn))
                .collect::<Result<_, _>>()?,
            None,
        ),
        ([], _, None) => {
            let named = names
                .iter()
                .map(|name| read.store.named(kind, name).ok_or_else(|| not_found(kind)));
            (named.collect::<Result<_, _>>()?, None)
        }
        _ => {
            return Err(read
                .protocol
                .invalid("Only one of names, ARNs and a load balancer can be specified"));
        }
    };
    let marker = marker
        .map(|marker| texts(&[("NextMarker", &marker)]))
        .unwrap_or_default();
    Ok(list(
        &format!("{kind:?}s"),
        "member",
        records.into_iter().map(show),
    ) + &marker)
}

fn with_arn<'a>(read: &Read<'a>, kind: Kind, arn: &str) -> Result<&'a Record, Error> {
    if !arn.starts_with(
        &read
            .place
            .arn("elasticloadbalancing", &format!("{kind:?}/").to_lowercase()),
    ) {
        return Err(read.protocol.invalid(format!("'{arn}' is not a valid ARN")));
    }
    read.store.with_id(arn).ok_or_else(|| not_found(kind))
}

fn not_found(kind: Kind) -> Error {
    match kind {
        Kind::TargetGroup => Error::new(
            400,
            "TargetGroupNotFound",
            "One or more target groups not found",
        ),
        _ => Error::new(
            400,
            "LoadBalancerNotFound",
            "One or more load balancers not found",
        ),
    }
}
