//! WAFv2.

use serde_json::{Value, json};

use super::resource::Kind;
use super::wire::{Error, Paging, Read, json_page, json_tags};

const PAGING: Paging = Paging {
    size: "Limit",
    token: "NextMarker",
    sizes: 1..=100,
};

pub(super) fn list(read: &Read) -> Result<String, Error> {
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
        .map(|acl| json!({"Name": acl.name, "Id": acl.suffix(), "ARN": acl.id}));
    Ok(json_page(
        json!({"WebACLs": acls.collect::<Value>()}),
        "NextMarker",
        marker,
    ))
}

pub(super) fn tags(read: &Read) -> Result<String, Error> {
    let acl = read.subject("ResourceARN", Kind::WebAcl, "WAFNonexistentItemException")?;
    Ok(
        json!({"TagInfoForResource": {"ResourceARN": acl.id, "TagList": json_tags(acl)}})
            .to_string(),
    )
}
