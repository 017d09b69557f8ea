//! WAFv2.

use serde_json::{Value, json};

use super::kind::Kind;
use super::wire::{Error, Operation, Paging, Read, json_page, json_tags};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("wafv2", "ListWebACLs", list),
    Operation::new("wafv2", "ListTagsForResource", tags),
];

const PAGING: Paging = Paging::new("Limit", "NextMarker", 1..=100);

fn list(read: &Read) -> Result<String, Error> {
    let regional = match read.input.get("Scope") {
        Some("REGIONAL") => true,
        Some("CLOUDFRONT") if read.place.region == "us-east-1" => false,
        _ => {
            return Err(Error::new(
                400,
                "WAFInvalidParameterException",
                "The scope is not valid.",
            ));
        }
    };
    let (acls, marker) = read.page(Kind::WebAcl, &PAGING, |_| regional)?;
    let acls = acls
        .iter()
        .map(|acl| json!({"Name": acl.name, "Id": acl.made("id"), "ARN": acl.id}));
    Ok(json_page(
        json!({"WebACLs": acls.collect::<Value>()}),
        "NextMarker",
        marker,
    ))
}

fn tags(read: &Read) -> Result<String, Error> {
    let acl = read.subject("ResourceARN", Kind::WebAcl, "WAFNonexistentItemException")?;
    Ok(
        json!({"TagInfoForResource": {"ResourceARN": acl.id, "TagList": json_tags(acl)}})
            .to_string(),
    )
}
