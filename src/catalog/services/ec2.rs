//! EC2: networks, images and volumes.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{
    Field, Item, List, NameRule, Naming, Picking, Purpose, Reader, Search, Selector, Spec, Tags,
};

const SERVICE: Service = Service {
    name: "ec2",
    sdk_id: "EC2",
    protocol: Protocol::Ec2 {
        version: "2016-11-15",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("ec2"),
    rate: Rate::new(50, 10),
};

/// A Describe call that lists everything, in the largest pages.
const fn describe(operation: &'static str, results: &'static str) -> Call {
    Call::new(&SERVICE, operation, results)
        .input(|_| json!({"MaxResults": 1000}))
        .paged("NextToken", "nextToken")
}

/// The resource whose id is at this path, named by its Name tag.
fn tagged(found: Node, id: &str) -> Option<Resource> {
    Some(Resource::new(found.text(id)?).named_by_tag(found.tags("tagSet.item")))
}

pub static VPC: Spec = Spec {
    function: "vpc",
    plural: None,
    noun: "VPC",
    service: &SERVICE,
    holds_data: false,
    named_by: "its Name tag, else its id",
    name_rule: NameRule::OrId,
    fields: &[
        Field::id("id", &[Pattern::changing("vpc-", "vpc-{hex}")]),
        Field::plain("cidr"),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(describe("DescribeVpcs", "vpcSet.item"), vpc)]),
    tags: Tags::Included,
    item: None,
    events: &["CreateVpc", "DeleteVpc", "CreateTags", "DeleteTags"],
    terraform: &[("aws_vpc", &["id"])],
    terraform_naming: Naming::by(&["tags.Name"]).configuring(&[("cidr", "cidr_block")]),
};

fn vpc(found: Node, _: &Context) -> Option<Resource> {
    let vpc = tagged(found, "vpcId")?
        .with("cidr", found.text("cidrBlock"))
        .usable_when(found.text("state"), &["available"]);
    Some(vpc)
}

pub static SUBNET: Spec = Spec {
    function: "subnet",
    plural: Some("subnets"),
    noun: "subnet",
    service: &SERVICE,
    holds_data: false,
    named_by: "its Name tag, else its id",
    name_rule: NameRule::OrId,
    fields: &[
        Field::id("id", &[Pattern::changing("subnet-", "subnet-{hex}")]),
        Field::plain("zone"),
        Field::plain("cidr"),
    ],
    selectors: &[Selector::Vpc],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeSubnets", "subnetSet.item"),
        subnet,
    )]),
    tags: Tags::Included,
    item: None,
    events: &["CreateSubnet", "DeleteSubnet", "CreateTags", "DeleteTags"],
    terraform: &[("aws_subnet", &["id"])],
    terraform_naming: Naming::by(&["tags.Name"])
        .configuring(&[("cidr", "cidr_block"), ("zone", "availability_zone")]),
};

fn subnet(found: Node, _: &Context) -> Option<Resource> {
    let subnet = tagged(found, "subnetId")?
        .with("cidr", found.text("cidrBlock"))
        .with("zone", found.text("availabilityZone"))
        .with("vpcId", found.text("vpcId"))
        .usable_when(found.text("state"), &["available"]);
    Some(subnet)
}

pub static SECURITY_GROUP: Spec = Spec {
    function: "securityGroup",
    plural: Some("securityGroups"),
    noun: "security group",
    service: &SERVICE,
    holds_data: false,
    named_by: "its group name or Name tag",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("sg-", "sg-{hex}")]),
        Field::plain("name"),
    ],
    selectors: &[Selector::Vpc],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeSecurityGroups", "securityGroupInfo.item"),
        security_group,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateSecurityGroup",
        "DeleteSecurityGroup",
        "CreateTags",
        "DeleteTags",
    ],
    terraform: &[("aws_security_group", &["id"])],
    terraform_naming: Naming::by(&["name", "tags.Name"]),
};

fn security_group(found: Node, _: &Context) -> Option<Resource> {
    let group = Resource::new(found.text("groupId")?)
        .named(found.text("groupName"))
        .named_by_tag(found.tags("tagSet.item"))
        .with("name", found.text("groupName"))
        .with("vpcId", found.text("vpcId"));
    Some(group)
}

pub static ENDPOINT_SERVICE: Spec = Spec {
    function: "endpointService",
    plural: None,
    noun: "endpoint service",
    service: &SERVICE,
    holds_data: false,
    named_by: "its Name tag",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "serviceName",
            &[Pattern::changing(
                ".vpce-svc-",
                r"(?:cn\.com|com|eu)\.amazonaws\.vpce\.{region}\.vpce-svc-{hex}",
            )],
        ),
        Field::id("id", &[Pattern::changing("vpce-svc-", "vpce-svc-{hex}")]),
    ],
    selectors: &[Selector::LoadBalancer],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe(
            "DescribeVpcEndpointServiceConfigurations",
            "serviceConfigurationSet.item",
        ),
        endpoint_service,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateVpcEndpointServiceConfiguration",
        "ModifyVpcEndpointServiceConfiguration",
        "DeleteVpcEndpointServiceConfigurations",
        "CreateTags",
        "DeleteTags",
    ],
    terraform: &[("aws_vpc_endpoint_service", &["service_name", "id"])],
    terraform_naming: Naming::by(&["tags.Name"]),
};

fn endpoint_service(found: Node, _: &Context) -> Option<Resource> {
    let mut service = tagged(found, "serviceName")?
        .with("id", found.text("serviceId"))
        .usable_when(found.text("serviceState"), &["available"]);
    service.load_balancers = [
        found.texts("networkLoadBalancerArnSet.item"),
        found.texts("gatewayLoadBalancerArnSet.item"),
    ]
    .concat();
    service.unless_deleted()
}

pub static IMAGE: Spec = Spec {
    function: "ami",
    plural: None,
    noun: "AMI",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("ami-", "ami-{hex}")]),
        Field::plain("name"),
        Field::plain("created"),
    ],
    selectors: &[Selector::Owner],
    pick: Some(Picking::LatestBy("created")),
    // Without an owner, EC2 would list every public image.
    list: List::Search(Reader::Signed(
        describe("DescribeImages", "imagesSet.item").input(search_images),
        image,
    )),
    tags: Tags::Included,
    item: Some(Item {
        purpose: Purpose::Direct,
        reader: Reader::Signed(
            describe("DescribeImages", "imagesSet.item").input(images_by_id),
            image,
        ),
        batch: 50,
        key: |id, _| Some(id.to_owned()),
    }),
    events: &[
        "CreateImage",
        "RegisterImage",
        "CopyImage",
        "EnableImage",
        "DisableImage",
        "DeregisterImage",
        "CreateTags",
        "DeleteTags",
    ],
    terraform: &[
        ("aws_ami", &["id"]),
        ("aws_ami_copy", &["id"]),
        ("aws_ami_from_instance", &["id"]),
    ],
    terraform_naming: Naming::by(&["name"]).generating(&["created"]),
};

fn search_images(context: &Context) -> serde_json::Value {
    let Search { owner, prefix } = Search::parse(context.key()).unwrap_or(Search {
        owner: "self",
        prefix: "",
    });
    let literal = prefix
        .replace('\\', r"\\")
        .replace('*', r"\*")
        .replace('?', r"\?");
    json!({
        "Owner": [owner],
        "Filter": [{"Name": "name", "Value": [format!("{literal}*")]}],
        "IncludeDeprecated": true,
        "MaxResults": 1000,
    })
}

/// With a filter, one missing id does not fail the call. Deprecated and disabled images are hidden
/// unless they are asked for, and are not dead.
fn images_by_id(context: &Context) -> serde_json::Value {
    json!({
        "Filter": [{"Name": "image-id", "Value": context.keys}],
        "IncludeDeprecated": true,
        "IncludeDisabled": true,
        "MaxResults": 1000,
    })
}

fn image(found: Node, context: &Context) -> Option<Resource> {
    let owner_id = found.text("imageOwnerId")?;
    // As `owner=` spells it.
    let owner = match found.text("imageOwnerAlias") {
        _ if owner_id == context.account.as_str() => "self".to_owned(),
        Some(alias) if alias == "amazon" => alias,
        _ => owner_id.clone(),
    };
    Resource::new(found.text("imageId")?)
        .named(found.text("name"))
        .tagged(found.tags("tagSet.item"))
        .with("name", found.text("name"))
        .with("created", found.text("creationDate"))
        .with("owner", Some(owner))
        .with("ownerId", Some(owner_id))
        .usable_when(found.text("imageState"), &["available"])
        .unless_deleted()
}

pub static VOLUME: Spec = Spec {
    function: "ebsVolume",
    plural: None,
    noun: "EBS volume",
    service: &SERVICE,
    holds_data: true,
    named_by: "its Name tag",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("vol-", "vol-{hex}")]),
        Field::plain("zone"),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeVolumes", "volumeSet.item").input(|_| json!({"MaxResults": 500})),
        volume,
    )]),
    tags: Tags::Included,
    item: None,
    events: &["CreateVolume", "DeleteVolume", "CreateTags", "DeleteTags"],
    terraform: &[
        ("aws_ebs_volume", &["id"]),
        ("aws_ebs_volume_copy", &["id"]),
    ],
    terraform_naming: Naming::by(&["tags.Name"]).configuring(&[("zone", "availability_zone")]),
};

fn volume(found: Node, _: &Context) -> Option<Resource> {
    tagged(found, "volumeId")?
        .with("zone", found.text("availabilityZone"))
        .usable_when(found.text("status"), &["available", "in use"])
        .unless_deleted()
}

pub static ELASTIC_IP: Spec = Spec {
    function: "elasticIp",
    plural: None,
    noun: "Elastic IP",
    service: &SERVICE,
    holds_data: false,
    named_by: "its Name tag",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("eipalloc-", "eipalloc-{hex}")]),
        Field::plain("address"),
    ],
    selectors: &[],
    pick: None,
    // This call has no pages.
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "DescribeAddresses", "addressesSet.item"),
        elastic_ip,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "AllocateAddress",
        "ReleaseAddress",
        "CreateTags",
        "DeleteTags",
    ],
    terraform: &[("aws_eip", &["allocation_id"])],
    terraform_naming: Naming::by(&["tags.Name"]).generating(&["address"]),
};

fn elastic_ip(found: Node, _: &Context) -> Option<Resource> {
    Some(tagged(found, "allocationId")?.with("address", found.text("publicIp")))
}

pub static PREFIX_LIST: Spec = Spec {
    function: "prefixList",
    plural: None,
    noun: "prefix list",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name or Name tag",
    name_rule: NameRule::Exact,
    fields: &[Field::id("id", &[Pattern::changing("pl-", "pl-{hex}")])],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeManagedPrefixLists", "prefixListSet.item")
            .input(|_| json!({"MaxResults": 100})),
        prefix_list,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateManagedPrefixList",
        "ModifyManagedPrefixList",
        "DeleteManagedPrefixList",
        "CreateTags",
        "DeleteTags",
    ],
    terraform: &[("aws_ec2_managed_prefix_list", &["id"])],
    terraform_naming: Naming::by(&["name", "tags.Name"]),
};

fn prefix_list(found: Node, _: &Context) -> Option<Resource> {
    let unusable = [
        "create in progress",
        "create failed",
        "delete in progress",
        "delete complete",
        "delete failed",
    ];
    Resource::new(found.text("prefixListId")?)
        .named(found.text("prefixListName"))
        .named_by_tag(found.tags("tagSet.item"))
        .unusable_when(found.text("state"), &unusable)
        .unless_deleted()
}

pub static VPC_ENDPOINT: Spec = Spec {
    function: "vpcEndpoint",
    plural: None,
    noun: "VPC endpoint",
    service: &SERVICE,
    holds_data: false,
    named_by: "its Name tag",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("vpce-", "vpce-{hex}")]),
        Field::id(
            "dnsName",
            &[Pattern::changing(
                ".vpce.",
                r"vpce-{hex}-{label}(?:\.{label})+\.{region}\.vpce\.{domain}",
            )],
        ),
    ],
    selectors: &[Selector::Vpc],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        describe("DescribeVpcEndpoints", "vpcEndpointSet.item"),
        vpc_endpoint,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateVpcEndpoint",
        "DeleteVpcEndpoints",
        "CreateTags",
        "DeleteTags",
    ],
    terraform: &[("aws_vpc_endpoint", &["id", "dns_entry.dns_name"])],
    terraform_naming: Naming::by(&["tags.Name"]),
};

fn vpc_endpoint(found: Node, _: &Context) -> Option<Resource> {
    // The entries mix regional, zonal and private names. The regional one is the shortest of its own.
    let entries = found.texts("dnsEntrySet.item.dnsName");
    let hosts = entries
        .iter()
        .map(|host| host.trim_start_matches("*.").to_owned());
    let mut own: Vec<String> = hosts.filter(|host| host.starts_with("vpce-")).collect();
    own.sort_by_key(String::len);
    let mut endpoint = tagged(found, "vpcEndpointId")?
        .with("dnsName", own.first().or(entries.first()))
        .with("vpcId", found.text("vpcId"))
        .usable_when(found.text("state"), &["available", "partial"]);
    endpoint.other_ids = own;
    endpoint.unless_deleted()
}
