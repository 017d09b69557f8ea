//! Route 53 and CloudFront.

use serde_json::json;

use super::kind::{Kind, PLANTED_SECRET};
use super::wire::{Error, Operation, Paging, Read, json_tags, xml};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("route53", "ListHostedZones", zones).at("GET /2013-04-01/hostedzone"),
    Operation::new("route53", "ListTagsForResource", zone_tags)
        .at("GET /2013-04-01/tags/hostedzone/*"),
    Operation::new("cloudfront", "ListDistributions", distributions)
        .at("GET /2020-05-31/distribution"),
    Operation::new("cloudfront", "ListTagsForResource", distribution_tags)
        .at("GET /2020-05-31/tagging"),
];

fn zones(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("maxitems", "marker", 1..=100);
    let (zones, marker) = read.show_page(Kind::HostedZone, &paging, |zone| {
        json!({
            "Id": format!("/hostedzone/{}", zone.id),
            "Name": format!("{}.", zone.name.replace('/', r"\057")),
            "Config": {"PrivateZone": zone.private},
        })
    })?;
    let page = json!({"HostedZones": {"HostedZone": zones}, "IsTruncated": marker.is_some(), "NextMarker": marker});
    Ok(xml(&json!({"ListHostedZonesResponse": page})))
}

fn zone_tags(read: &Read) -> Result<String, Error> {
    let zone = read.subject("Path", Kind::HostedZone, "NoSuchHostedZone")?;
    let tags = json!({"ResourceTagSet": {"Tags": {"Tag": json_tags(zone)}}});
    Ok(xml(&json!({"ListTagsForResourceResponse": tags})))
}

/// One in the state `disabled` is not enabled.
fn distributions(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxItems", "Marker", 1..=100);
    let (summaries, marker) = read.show_page(Kind::Distribution, &paging, |distribution| {
        let header = json!({"HeaderName": "x-origin-key", "HeaderValue": PLANTED_SECRET});
        let origin =
            json!({"Id": "origin", "CustomHeaders": {"Items": {"OriginCustomHeader": header}}});
        json!({
            "Id": distribution.id,
            "ARN": distribution.made("arn"),
            "DomainName": distribution.made("dnsName"),
            "Aliases": {"Quantity": 1, "Items": {"CNAME": distribution.name}},
            "Origins": {"Items": {"Origin": origin}},
            "Enabled": distribution.state != "disabled",
        })
    })?;
    // An empty list has no `Items`.
    let items = (!summaries.is_empty()).then(|| json!({"DistributionSummary": summaries}));
    Ok(xml(
        &json!({"DistributionList": {"Items": items, "IsTruncated": marker.is_some(), "NextMarker": marker}}),
    ))
}

fn distribution_tags(read: &Read) -> Result<String, Error> {
    let distribution = read.by_field("Resource", Kind::Distribution, "arn", "NoSuchResource")?;
    Ok(xml(
        &json!({"Tags": {"Items": {"Tag": json_tags(distribution)}}}),
    ))
}
