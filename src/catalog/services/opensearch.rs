//! OpenSearch Service.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{
    Field, Item, List, NameRule, Naming, Purpose, Reader, Spec, TagLayout, Tags,
};

const SERVICE: Service = Service {
    name: "es",
    sdk_id: "OpenSearch",
    protocol: Protocol::RestJson,
    scope: Scope::Regional,
    endpoint,
    rate: Rate::new(5, 5),
};

fn endpoint(to: Destination) -> Endpoint {
    let is_renamed = to.dual_stack && !to.fips && to.is_in(&["aws", "aws-cn", "aws-us-gov"]);
    to.regional(if is_renamed { "aos" } else { "es" })
}

pub static DOMAIN: Spec = Spec {
    function: "openSearchDomain",
    plural: None,
    noun: "OpenSearch domain",
    service: &SERVICE,
    holds_data: true,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "host",
            &[
                Pattern::changing(
                    ".es.",
                    r"(?:search|vpc)-(?<name>{label})-[a-z0-9]+\.{region}\.es\.{domain}",
                ),
                Pattern::changing(
                    ".aos.",
                    r"(?:search|vpc)-(?<name>{label})-[a-z0-9]+\.aos\.{region}\.on\.aws",
                ),
            ],
        ),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":domain/",
                "{arn}:es:{region}:{account}:domain/(?<name>{label})",
            )
            .ending_in_a_name("-")],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Names(
        Call::new(&SERVICE, "ListDomainNames", "DomainNames.DomainName").get("/2021-01-01/domain"),
    ),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTags", "TagList")
            .get("/2021-01-01/tags/")
            .input(|context| json!({"arn": context.key()}))
            .absent(&["ResourceNotFoundException"]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: Some(Item {
        purpose: Purpose::Direct,
        reader: Reader::Signed(
            Call::new(&SERVICE, "DescribeDomains", "DomainStatusList")
                .post("/2021-01-01/opensearch/domain-info")
                .input(|context| json!({"DomainNames": context.keys}))
                .absent(&["ValidationException", "ResourceNotFoundException"]),
            domain,
        ),
        batch: 5,
        key: |_, name| name.map(str::to_owned),
    }),
    events: &[
        "CreateDomain",
        "DeleteDomain",
        "UpdateDomainConfig",
        "CreateElasticsearchDomain",
        "DeleteElasticsearchDomain",
        "AddTags",
        "RemoveTags",
    ],
    terraform: &[
        ("aws_opensearch_domain", &["endpoint", "endpoint_v2", "arn"]),
        ("aws_elasticsearch_domain", &["endpoint", "arn"]),
    ],
    terraform_naming: Naming::by(&["domain_name"]),
};

fn domain(found: Node, _: &Context) -> Option<Resource> {
    // A domain in a VPC has its hosts under `Endpoints`.
    let paths = ["Endpoint", "Endpoints.vpc", "EndpointV2", "Endpoints.vpcv2"];
    let mut hosts = paths.into_iter().filter_map(|path| found.text(path));
    let state = if found.is_true("Deleted") {
        Some("deleting".to_owned())
    } else {
        found.text("DomainProcessingStatus")
    };
    let mut domain = Resource::at_host(hosts.next(), found.text("ARN"))?
        .named(found.text("DomainName"))
        .unusable_when(state, &["creating", "deleting", "isolated"]);
    domain.other_ids = hosts.collect();
    Some(domain)
}
