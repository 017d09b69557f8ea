//! CloudFront. Its list holds the origins' custom headers, which are often shared secrets, and which
//! are dropped on arrival.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "cloudfront",
    sdk_id: "CloudFront",
    protocol: Protocol::RestXml,
    scope: Scope::Global,
    endpoint,
    rate: Rate::new(4, 4),
};

fn endpoint(to: Destination) -> Endpoint {
    let domain = to.domain();
    let label = to.label("cloudfront");
    to.global(match (to.region.partition(), to.fips, to.dual_stack) {
        ("aws", _, true) | ("aws-eusc", false, true) => format!("{label}.global.{domain}"),
        ("aws-cn", _, false) => format!("{label}.{}.{domain}", to.region.main_region()),
        _ => format!("{label}.{domain}"),
    })
}

pub static DISTRIBUTION: Spec = Spec {
    function: "distribution",
    plural: None,
    noun: "CloudFront distribution",
    service: &SERVICE,
    holds_data: false,
    named_by: "one of its alternate domain names",
    name_rule: NameRule::Domain,
    fields: &[
        Field::id(
            "id",
            &[
                Pattern::changing("distribution", "E[A-Z0-9]{11,14}").between(
                    r#"(?i-u:distribution(?:[_-]?id)?)["']?[ \t]*[:=][ \t]*["']?|--distribution-id "#,
                    r"(?-u:\b)",
                ),
            ],
        ),
        Field::id(
            "dnsName",
            &[Pattern::changing(
                ".cloudfront.",
                r"d[a-z0-9]{11,14}\.cloudfront\.(?:net|cn)",
            )],
        ),
        Field::id(
            "arn",
            &[Pattern::changing(
                ":distribution/",
                "{arn}:cloudfront::{account}:distribution/[A-Z0-9]+",
            )],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(
            &SERVICE,
            "ListDistributions",
            "DistributionList.Items.DistributionSummary",
        )
        .get("/2020-05-31/distribution")
        .input(|_| json!({"MaxItems": 100}))
        .paged("Marker", "DistributionList.NextMarker"),
        distribution,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTagsForResource", "Tags.Items.Tag")
            .get("/2020-05-31/tagging")
            .input(|context| json!({"Resource": context.key()}))
            .absent(&["NoSuchResource"]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &[
        "CreateDistribution",
        "CreateDistributionWithTags",
        "UpdateDistribution",
        "AssociateAlias",
        "DeleteDistribution",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_cloudfront_distribution", &["id", "domain_name", "arn"])],
    terraform_naming: Naming::by(&["aliases"]),
};

fn distribution(found: Node, _: &Context) -> Option<Resource> {
    let aliases = found.texts("Aliases.Items.CNAME");
    let mut distribution = Resource::new(found.text("Id")?)
        .with("dnsName", found.text("DomainName"))
        .with("arn", found.text("ARN"));
    // A staging copy is alive, but it does not serve the names.
    if !found.is_true("Staging") {
        distribution = distribution.named(aliases.iter().map(|alias| alias.to_ascii_lowercase()));
    }
    let is_disabled = found
        .text("Enabled")
        .is_some_and(|enabled| enabled.eq_ignore_ascii_case("false"));
    distribution.unusable = is_disabled.then(|| "disabled".to_owned());
    Some(distribution)
}
