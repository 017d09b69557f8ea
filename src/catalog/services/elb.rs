//! Elastic Load Balancing. Its calls go through the SDK, in `aws/elb.rs`.

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::kind::Kind;
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{
    ElbCall, Field, Form, Item, List, NameRule, Naming, Picking, Purpose, Reader, Selector, Spec,
    Tags,
};

pub const SERVICE: Service = Service {
    name: "elasticloadbalancing",
    sdk_id: "Elastic Load Balancing v2",
    protocol: Protocol::Query {
        version: "2015-12-01",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("elasticloadbalancing"),
    // The load balancer controller draws from the same bucket, which holds 40 and gains 10 a second.
    rate: Rate::new(30, 8),
};

/// The older version of the API, which alone knows Classic Load Balancers.
const CLASSIC: Service = Service {
    sdk_id: "Elastic Load Balancing",
    protocol: Protocol::Query {
        version: "2012-06-01",
    },
    ..SERVICE
};

pub static TARGET_GROUP: Spec = Spec {
    function: "targetGroup",
    plural: Some("targetGroups"),
    noun: "target group",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "arn",
            &[Pattern::changing(
                ":targetgroup/",
                "{arn}:elasticloadbalancing:{region}:{account}:targetgroup/(?<name>[A-Za-z0-9-]+)/[A-Za-z0-9]+",
            )],
        ),
        Field::plain("name"),
        Field::plain("port"),
        Field::plain("protocol"),
        Field::plain("targetType"),
        Field::plain("ipAddressType"),
        Field::id_of("vpcId", Kind::Vpc),
        Field {
            name: "hash",
            form: Form::Hash,
        },
    ],
    selectors: &[Selector::Vpc, Selector::LoadBalancer],
    pick: Some(Picking::Attached),
    list: List::Whole(&[Reader::Elb(ElbCall::TargetGroups)]),
    tags: Tags::Elb,
    item: None,
    events: &[
        "CreateTargetGroup",
        "DeleteTargetGroup",
        "AddTags",
        "RemoveTags",
        // These attach target groups, which `loadBalancer=` and `pick=attached` go by.
        "CreateListener",
        "ModifyListener",
        "DeleteListener",
        "CreateRule",
        "ModifyRule",
        "DeleteRule",
    ],
    terraform: &[
        ("aws_lb_target_group", &["arn"]),
        ("aws_alb_target_group", &["arn"]),
    ],
    terraform_naming: Naming::by(&["name"]).configuring(&[("ipAddressType", "ip_address_type")]),
};

pub static LOAD_BALANCER: Spec = Spec {
    function: "loadBalancer",
    plural: None,
    noun: "load balancer",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "arn",
            &[Pattern::changing(
                ":loadbalancer/",
                "{arn}:elasticloadbalancing:{region}:{account}:loadbalancer/(?:app|net|gwy)/(?<name>[A-Za-z0-9-]+)/[A-Za-z0-9]+",
            )],
        ),
        Field::plain("name"),
        Field::id(
            "dnsName",
            &[
                Pattern::changing(
                    ".elb.",
                    r"(?:(?<name>{label})-[0-9a-f]+|{label})\.elb\.{region}\.{domain}",
                ),
                Pattern::changing(
                    ".elb.",
                    r"(?:(?:internal-)?(?<name>{label})-[0-9a-f]+|{label})\.{region}\.elb\.{domain}",
                ),
            ],
        ),
        Field::plain("zoneId"),
        Field::plain("scheme"),
        Field::plain("type"),
        Field::id_of("vpcId", Kind::Vpc),
    ],
    selectors: &[Selector::Vpc],
    pick: None,
    list: List::Whole(&[Reader::Elb(ElbCall::LoadBalancers)]),
    tags: Tags::Elb,
    // A Classic Load Balancer's host name looks like an Application Load Balancer's.
    item: Some(Item {
        purpose: Purpose::ConfirmId,
        reader: Reader::Signed(
            Call::new(
                &CLASSIC,
                "DescribeLoadBalancers",
                "LoadBalancerDescriptions.member",
            )
            .paged("Marker", "NextMarker"),
            classic_load_balancer,
        ),
        batch: Item::ALL,
        key: |id, _| id.contains(".elb.amazonaws.").then(|| id.to_owned()),
    }),
    events: &[
        "CreateLoadBalancer",
        "DeleteLoadBalancer",
        "AddTags",
        "RemoveTags",
    ],
    terraform: &[
        ("aws_lb", &["arn", "dns_name"]),
        ("aws_alb", &["arn", "dns_name"]),
    ],
    terraform_naming: Naming::by(&["name"]).configuring(&[
        ("scheme", "internal"),
        ("type", "load_balancer_type"),
        ("zoneId", "load_balancer_type"),
    ]),
};

/// It gets no name, so that its host counts as live while no lookup matches it.
fn classic_load_balancer(found: Node, _: &Context) -> Option<Resource> {
    found.text("DNSName").map(Resource::new)
}

pub static LISTENER: Spec = Spec {
    function: "listener",
    plural: None,
    noun: "listener",
    service: &SERVICE,
    holds_data: false,
    named_by: "nothing: give `loadBalancer=` and `port=`",
    name_rule: NameRule::Nameless,
    fields: &[Field::id(
        "arn",
        &[Pattern::changing(
            ":listener/",
            "{arn}:elasticloadbalancing:{region}:{account}:listener/(?:app|net|gwy)/[A-Za-z0-9-]+/[A-Za-z0-9]+/[A-Za-z0-9]+",
        )],
    )],
    selectors: &[Selector::LoadBalancer, Selector::Port],
    pick: None,
    list: List::None,
    tags: Tags::None,
    item: Some(Item {
        purpose: Purpose::Direct,
        reader: Reader::Elb(ElbCall::Listeners),
        batch: 1,
        key: load_balancer_of,
    }),
    events: &["CreateListener", "ModifyListener", "DeleteListener"],
    terraform: &[
        ("aws_lb_listener", &["arn"]),
        ("aws_alb_listener", &["arn"]),
    ],
    terraform_naming: Naming::by(&[]),
};

/// Listeners are listed for one load balancer at a time, whose ARN is part of theirs.
fn load_balancer_of(listener: &str, _: Option<&str>) -> Option<String> {
    let (start, _) = listener.rsplit_once('/')?;
    Some(start.replace(":listener/", ":loadbalancer/"))
}
