//! Elastic Load Balancing v2.

use super::resource::{Kind, Record};
use super::wire::{Error, Paging, Read, element, list, texts};

const PAGING: Paging = Paging {
    size: "PageSize",
    token: "Marker",
    sizes: 1..=400,
};
const BATCH: usize = 20;

pub(super) fn target_groups(read: &Read) -> Result<String, Error> {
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

pub(super) fn load_balancers(read: &Read) -> Result<String, Error> {
    describe(read, Kind::LoadBalancer, |balancer| {
        texts(&[
            ("LoadBalancerArn", &balancer.id),
            ("LoadBalancerName", &balancer.name),
            ("DNSName", &balancer.dns_name(read.place)),
            ("CanonicalHostedZoneId", "Z2SANDBOXZONE"),
            ("Scheme", &balancer.scheme),
            ("Type", balancer.balancer_type),
            ("VpcId", read.store.vpc_id(balancer)),
            ("IpAddressType", &balancer.ip_address_type),
        ]) + &element("State", &texts(&[("Code", &balancer.state)]))
    })
}

pub(super) fn tags(read: &Read) -> Result<String, Error> {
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
