//! EC2's Describe calls. They list and page; a filter that is not modelled is refused, and not ignored.

use super::kind::Kind;
use super::record::Record;
use super::wire::{Error, Operation, Paging, Read, list, texts};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("ec2", "DescribeVpcs", vpcs),
    Operation::new("ec2", "DescribeSubnets", subnets),
    Operation::new("ec2", "DescribeSecurityGroups", security_groups),
    Operation::new(
        "ec2",
        "DescribeVpcEndpointServiceConfigurations",
        endpoint_services,
    ),
    Operation::new("ec2", "DescribeImages", images),
    Operation::new("ec2", "DescribeVolumes", volumes),
    Operation::new("ec2", "DescribeAddresses", addresses),
    Operation::new("ec2", "DescribeManagedPrefixLists", prefix_lists),
    Operation::new("ec2", "DescribeVpcEndpoints", vpc_endpoints),
];

const PAGING: Paging = Paging::new("MaxResults", "NextToken", 5..=1000);

fn vpcs(read: &Read) -> Result<String, Error> {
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

fn subnets(read: &Read) -> Result<String, Error> {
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

fn security_groups(read: &Read) -> Result<String, Error> {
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

fn endpoint_services(read: &Read) -> Result<String, Error> {
    describe(
        read,
        Kind::EndpointService,
        "serviceConfigurationSet",
        |service| {
            texts(&[
                ("serviceId", &service.id),
                ("serviceName", service.made("serviceName")),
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

fn volumes(read: &Read) -> Result<String, Error> {
    describe(read, Kind::EbsVolume, "volumeSet", |volume| {
        texts(&[
            ("volumeId", &volume.id),
            ("availabilityZone", &volume.zone),
            ("status", &volume.state),
        ])
    })
}

fn addresses(read: &Read) -> Result<String, Error> {
    if read.input.get(PAGING.size).is_some() {
        return Err(Error::new(
            400,
            "UnknownParameter",
            "The parameter MaxResults is not recognized",
        ));
    }
    let all = read
        .store
        .list(Kind::ElasticIp, 0)
        .map(|(_, address)| address)
        .collect();
    Ok(show_all("addressesSet", (all, None), |address| {
        texts(&[
            ("allocationId", &address.id),
            ("publicIp", address.made("address")),
        ])
    }))
}

fn prefix_lists(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxResults", "NextToken", 1..=100);
    let page = read.page(Kind::PrefixList, &paging, |_| true)?;
    Ok(show_all("prefixListSet", page, |list| {
        texts(&[
            ("prefixListId", &list.id),
            ("prefixListName", &list.name),
            ("state", &list.state),
        ])
    }))
}

fn vpc_endpoints(read: &Read) -> Result<String, Error> {
    describe(read, Kind::VpcEndpoint, "vpcEndpointSet", |endpoint| {
        let regional = endpoint.made("dnsName");
        let zonal = regional.replacen('.', &format!("-{}.", endpoint.zone), 1);
        let entries = ["db.example.com", &zonal, regional].map(|name| texts(&[("dnsName", name)]));
        let own = texts(&[
            ("vpcEndpointId", &endpoint.id),
            ("vpcId", read.store.vpc_id(endpoint)),
            ("state", &endpoint.state),
        ]);
        own + &list("dnsEntrySet", "item", entries)
    })
}

fn images(read: &Read) -> Result<String, Error> {
    const AMAZON: &str = "137112412989";
    let values = read.input.list("Filter.1.Value");
    let owner = read.input.get("Owner.1").map(|owner| {
        if owner == "self" {
            &read.place.account
        } else {
            owner
        }
    });
    let by_id = read.input.get("Filter.1.Name") == Some("image-id");
    if !by_id && owner.is_none() {
        return Err(read.protocol.invalid("This would list every public image"));
    }
    let is_asked = |name: &str| read.input.get(name) == Some("true");
    let page = read.page(Kind::Ami, &PAGING, |image| {
        let has_name = |pattern: &&str| match pattern.strip_suffix('*') {
            Some(start) => image.name.starts_with(start),
            None => image.name == *pattern,
        };
        let is_selected = if by_id {
            values.contains(&image.id.as_str())
        } else {
            values.iter().any(has_name)
        };
        is_selected
            && owner.is_none_or(|owner| owner == image.owner)
            && (!image.hidden || is_asked("IncludeDeprecated"))
            && (image.state != "disabled" || is_asked("IncludeDisabled"))
    })?;
    Ok(show_all("imagesSet", page, |image| {
        let owner = match image.owner.as_str() {
            "amazon" => texts(&[("imageOwnerId", AMAZON), ("imageOwnerAlias", "amazon")]),
            account => texts(&[("imageOwnerId", account)]),
        };
        owner
            + &texts(&[
                ("imageId", &image.id),
                ("name", &image.name),
                ("imageState", &image.state),
                ("creationDate", &image.created),
            ])
    }))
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
    Ok(show_all(set, read.page(kind, &PAGING, |_| true)?, show))
}

/// A page of resources with their tags, and the next page's token.
fn show_all(
    set: &str,
    (records, token): (Vec<&Record>, Option<String>),
    show: impl Fn(&Record) -> String,
) -> String {
    let items = records.into_iter().map(|record| {
        if record.tags.is_empty() {
            return show(record);
        }
        let tags = record
            .tags
            .iter()
            .map(|(key, value)| texts(&[("key", key), ("value", value)]));
        show(record) + &list("tagSet", "item", tags)
    });
    let token = token.map(|token| texts(&[("nextToken", &token)]));
    list(set, "item", items) + &token.unwrap_or_default()
}
