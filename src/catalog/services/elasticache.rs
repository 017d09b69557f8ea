//! ElastiCache. Its host names shorten the region, as in `euw1`.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{
    Field, Item, List, NameRule, Naming, Purpose, Reader, Spec, TagLayout, Tags,
};

const SERVICE: Service = Service {
    name: "elasticache",
    sdk_id: "ElastiCache",
    protocol: Protocol::Query {
        version: "2015-02-02",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("elasticache"),
    rate: Rate::new(10, 5),
};

const GROUPS: Call = Call::new(
    &SERVICE,
    "DescribeReplicationGroups",
    "ReplicationGroups.ReplicationGroup",
)
.input(|_| json!({"MaxRecords": 100}))
.paged("Marker", "Marker");

/// A region that has no serverless caches does not know this call.
const SERVERLESS: Call = Call::new(
    &SERVICE,
    "DescribeServerlessCaches",
    "ServerlessCaches.member",
)
.paged("NextToken", "NextToken")
.empty(&["InvalidAction"]);

const GROUP_BY_NAME: Call = GROUPS
    .input(|context| json!({"ReplicationGroupId": context.key()}))
    .empty(&["ReplicationGroupNotFoundFault", "InvalidParameterValue"]);

const SERVERLESS_BY_NAME: Call = SERVERLESS
    .input(|context| json!({"ServerlessCacheName": context.key()}))
    .absent(&["ServerlessCacheNotFoundFault", "InvalidParameterValue"]);

const UNUSABLE: &[&str] = &["creating", "deleting", "create failed"];

pub static CACHE: Spec = Spec {
    function: "elastiCache",
    plural: None,
    noun: "ElastiCache cache",
    service: &SERVICE,
    holds_data: true,
    named_by: "a replication group's id, else a serverless cache's name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "host",
            &[
                Pattern::surviving(
                    ".cache.",
                    r"(?:master|clustercfg)\.(?<name>{label})\.[a-z0-9]+\.{region}\.cache\.{domain}",
                ),
                Pattern::surviving(
                    ".cache.",
                    r"(?<name>{label})\.[a-z0-9]+\.(?:ng\.[0-9]{4}|clustercfg)\.{region}\.cache\.{domain}",
                )
                .only_if(|_, host| !host.contains("-ro.")),
                Pattern::surviving(
                    ".serverless.",
                    r"(?<name>{label})-[a-z0-9]+\.serverless\.{region}\.cache\.{domain}",
                ),
            ],
        ),
        Field::id(
            "readerHost",
            &[
                Pattern::surviving(
                    ".cache.",
                    r"replica\.(?<name>{label})\.[a-z0-9]+\.{region}\.cache\.{domain}",
                ),
                Pattern::surviving(
                    "-ro.",
                    r"(?<name>{label})-ro\.[a-z0-9]+\.ng\.[0-9]{4}\.{region}\.cache\.{domain}",
                ),
            ],
        ),
        Field::plain("port"),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":elasticache:",
                "{arn}:elasticache:{region}:{account}:(?:replicationgroup|serverlesscache):(?<name>{label})",
            )
            .ending_in_a_name("-")],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[
        Reader::Signed(GROUPS, group),
        Reader::Signed(SERVERLESS, serverless),
    ]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTagsForResource", "TagList.Tag")
            .input(|context| json!({"ResourceName": context.key()}))
            .absent(&[
                "ReplicationGroupNotFoundFault",
                "ServerlessCacheNotFoundFault",
            ]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: Some(Item {
        purpose: Purpose::Direct,
        reader: Reader::Either(
            &Reader::Signed(GROUP_BY_NAME, group),
            &Reader::Signed(SERVERLESS_BY_NAME, serverless),
        ),
        batch: 1,
        key: |_, name| name.map(str::to_owned),
    }),
    events: &[
        "CreateReplicationGroup",
        "ModifyReplicationGroup",
        "DeleteReplicationGroup",
        "CreateServerlessCache",
        "DeleteServerlessCache",
        "AddTagsToResource",
        "RemoveTagsFromResource",
    ],
    terraform: &[
        (
            "aws_elasticache_replication_group",
            &[
                "primary_endpoint_address",
                "reader_endpoint_address",
                "configuration_endpoint_address",
                "arn",
            ],
        ),
        (
            "aws_elasticache_serverless_cache",
            &["endpoint.address", "reader_endpoint.address", "arn"],
        ),
    ],
    terraform_naming: Naming::by(&["replication_group_id", "name"]),
};

fn group(found: Node, _: &Context) -> Option<Resource> {
    // In cluster mode, clients start from the configuration endpoint.
    let endpoint = |member: &str| {
        let primary = || found.text(&format!("NodeGroups.NodeGroup.PrimaryEndpoint.{member}"));
        found
            .text(&format!("ConfigurationEndpoint.{member}"))
            .or_else(primary)
    };
    let mut group = Resource::at_host(endpoint("Address"), found.text("ARN"))?
        .named(found.text("ReplicationGroupId"))
        .with("port", endpoint("Port"))
        .with(
            "readerHost",
            found.text("NodeGroups.NodeGroup.ReaderEndpoint.Address"),
        )
        .unusable_when(found.text("Status"), UNUSABLE);
    group.other_ids = found.texts("NodeGroups.NodeGroup.PrimaryEndpoint.Address");
    Some(group)
}

fn serverless(found: Node, _: &Context) -> Option<Resource> {
    let cache = Resource::at_host(found.text("Endpoint.Address"), found.text("ARN"))?
        .named(found.text("ServerlessCacheName"))
        .with("port", found.text("Endpoint.Port"))
        .with("readerHost", found.text("ReaderEndpoint.Address"))
        .unusable_when(found.text("Status"), UNUSABLE);
    Some(cache)
}
