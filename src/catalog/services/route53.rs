//! Route 53.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{
    Field, List, NameRule, Naming, Reader, Selector, Spec, TagLayout, Tags,
};

const SERVICE: Service = Service {
    name: "route53",
    sdk_id: "Route 53",
    protocol: Protocol::RestXml,
    scope: Scope::Global,
    endpoint,
    // The limit is for the whole account, and external-dns and cert-manager draw on it too.
    rate: Rate::new(3, 3),
};

fn endpoint(to: Destination) -> Endpoint {
    let domain = to.domain();
    let label = to.label("route53");
    to.global(match (to.region.partition(), to.fips, to.dual_stack) {
        ("aws-us-gov", ..) => format!("route53.us-gov.{domain}"),
        ("aws", _, true) | ("aws-cn" | "aws-eusc", false, true) => {
            format!("{label}.global.{domain}")
        }
        _ => format!("{label}.{domain}"),
    })
}

/// CloudFront's own zone, which alias records name and no account has.
const CLOUDFRONT_ZONE: &str = "Z2FDTNDATAQYW2";

pub static HOSTED_ZONE: Spec = Spec {
    function: "hostedZone",
    plural: None,
    noun: "hosted zone",
    service: &SERVICE,
    holds_data: false,
    named_by: "its domain",
    name_rule: NameRule::Domain,
    fields: &[Field::id(
        "id",
        &[
            Pattern::changing("hostedzone/", "Z[A-Z0-9]{8,31}").between("hostedzone/", r"(?-u:\b)"),
            Pattern::changing("zone", "Z[A-Z0-9]{8,31}")
                .between(
                    r#"(?i-u:(?:hosted[_-]?zone(?:[_-]?id)?|zone[_-]?id(?:[_-]?filters?)?))["']?[ \t]*[:=][ \t]*["']?"#,
                    r"(?-u:\b)",
                )
                .only_if(|_, id| id != CLOUDFRONT_ZONE),
            // The ids of newer zones are distinct enough to be known anywhere.
            Pattern::changing("Z0", "Z0[0-9]{6}[A-Z0-9]{11,14}"),
        ],
    )],
    selectors: &[Selector::Private],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(
            &SERVICE,
            "ListHostedZones",
            "ListHostedZonesResponse.HostedZones.HostedZone",
        )
        .get("/2013-04-01/hostedzone")
        .input(|_| json!({"maxitems": 100}))
        .paged("marker", "ListHostedZonesResponse.NextMarker"),
        hosted_zone,
    )]),
    tags: Tags::Each {
        call: Call::new(
            &SERVICE,
            "ListTagsForResource",
            "ListTagsForResourceResponse.ResourceTagSet.Tags.Tag",
        )
        .get("/2013-04-01/tags/hostedzone/{Id}")
        .input(|context| json!({"Id": context.key()}))
        .absent(&["NoSuchHostedZone"]),
        key: "id",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &[
        "CreateHostedZone",
        "DeleteHostedZone",
        "ChangeTagsForResource",
    ],
    terraform: &[("aws_route53_zone", &["zone_id"])],
    terraform_naming: Naming::by(&["name"]),
};

fn hosted_zone(found: Node, _: &Context) -> Option<Resource> {
    let id = found.text("Id")?;
    let name = found.text("Name")?;
    let private = found
        .text("Config.PrivateZone")
        .is_some_and(|private| private.eq_ignore_ascii_case("true"));
    let zone = Resource::new(id.trim_start_matches("/hostedzone/"))
        .named([unescape(name.trim_end_matches('.')).to_ascii_lowercase()])
        .with("private", Some(private.to_string()));
    Some(zone)
}

/// Undoes Route 53's octal escapes, such as the `\057` in a reverse zone's name.
fn unescape(name: &str) -> String {
    let mut pieces = name.split('\\');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let escape = piece.split_at_checked(3);
        match escape.and_then(|(digits, rest)| Some((u8::from_str_radix(digits, 8).ok()?, rest))) {
            Some((byte, rest)) => plain += &format!("{}{rest}", char::from(byte)),
            None => plain += piece,
        }
    }
    plain
}
