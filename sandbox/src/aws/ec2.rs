//! EC2's four Describe calls. They list and page; a filter or an id is refused rather than ignored.

use super::resource::{Kind, Record};
use super::wire::{Error, Paging, Read, list, texts};

const PAGING: Paging = Paging {
    size: "MaxResults",
    token: "NextToken",
    sizes: 5..=1000,
};

pub(super) fn vpcs(read: &Read) -> Result<String, Error> {
    describe(read, Kind::Vpc, "vpcSet", |vpc| {
        let association = texts(&[("cidrBlock", &vpc.cidr)])
            + "<cidrBlockState><state>associated</state></cidrBlockState>";
        texts(&[
            ("vpcId", &vpc.id),
            ("ownerId", &read.place.account),
            ("state", &vpc.state),
            ("cidrBlock", &vpc.cidr),
            ("instanceTenancy", "default"),
            ("isDefault", &vpc.name.is_empty().to_string()),
        ]) + &list("cidrBlockAssociationSet", "item", [association])
    })
}

pub(super) fn subnets(read: &Read) -> Result<String, Error> {
    describe(read, Kind::Subnet, "subnetSet", |subnet| {
        texts(&[
            ("subnetId", &subnet.id),
            (
                "subnetArn",
                &read.place.arn("ec2", &format!("subnet/{}", subnet.id)),
            ),
            ("ownerId", &read.place.account),
            ("state", &subnet.state),
            ("vpcId", read.store.vpc_id(subnet)),
            ("cidrBlock", &subnet.cidr),
            ("availabilityZone", &subnet.zone),
        ]) + "<ipv6CidrBlockAssociationSet/>"
    })
}

pub(super) fn security_groups(read: &Read) -> Result<String, Error> {
    describe(read, Kind::SecurityGroup, "securityGroupInfo", |group| {
        // A rule names another group, which a careless parser takes for this one's id.
        let peer = list(
            "groups",
            "item",
            [texts(&[
                ("userId", &read.place.account),
                ("groupId", "sg-00000000000000000"),
            ])],
        );
        texts(&[
            ("ownerId", &read.place.account),
            ("groupId", &group.id),
            ("groupName", &group.name),
            ("groupDescription", "Managed by Terraform"),
            ("vpcId", read.store.vpc_id(group)),
        ]) + &list(
            "ipPermissions",
            "item",
            [texts(&[("ipProtocol", "-1")]) + &peer],
        ) + "<ipPermissionsEgress/>"
    })
}

pub(super) fn endpoint_services(read: &Read) -> Result<String, Error> {
    describe(
        read,
        Kind::EndpointService,
        "serviceConfigurationSet",
        |service| {
            texts(&[
                ("serviceId", &service.id),
                ("serviceName", &service.service_name(read.place)),
                ("serviceState", &service.state),
                ("acceptanceRequired", "false"),
            ]) + &list(
                "serviceType",
                "item",
                [texts(&[("serviceType", "Interface")])],
            ) + &list(
                "networkLoadBalancerArnSet",
                "item",
                read.store.load_balancer_arns(service),
            )
        },
    )
}

fn describe(
    read: &Read,
    kind: Kind,
    set: &str,
    show: impl Fn(&Record) -> String,
) -> Result<String, Error> {
    let selectors = [
        "Filter.1.Name",
        "VpcId.1",
        "SubnetId.1",
        "GroupId.1",
        "GroupName.1",
        "ServiceId.1",
    ];
    if let Some(name) = selectors.iter().find(|name| read.input.get(name).is_some()) {
        return Err(Error::new(
            400,
            "UnknownParameter",
            format!("The sandbox does not model {name}"),
        ));
    }
    let (records, token) = read.page(kind, &PAGING, |_| true)?;
    let items = records.into_iter().map(|record| {
        let tags = record
            .tags
            .iter()
            .map(|(key, value)| texts(&[("key", key), ("value", value)]));
        if record.tags.is_empty() {
            show(record)
        } else {
            show(record) + &list("tagSet", "item", tags)
        }
    });
    Ok(list(set, "item", items)
        + &token
            .map(|token| texts(&[("nextToken", &token)]))
            .unwrap_or_default())
}
