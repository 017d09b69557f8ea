//! EC2: networks.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Reader, Selector, Spec, Tags};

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
    unless_deleted(service)
}

/// EC2 goes on listing some resources for a while after their deletion.
fn unless_deleted(resource: Resource) -> Option<Resource> {
    let state = resource.unusable.as_deref();
    let is_deleted = matches!(state, Some("deleted" | "delete complete" | "deregistered"));
    (!is_deleted).then_some(resource)
}
