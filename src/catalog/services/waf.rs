//! WAF, version 2.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "wafv2",
    sdk_id: "WAFV2",
    protocol: Protocol::Json {
        version: "1.1",
        target: "AWSWAF_20190729",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional("wafv2"),
    rate: Rate::new(4, 4),
};

pub static WEB_ACL: Spec = Spec {
    function: "webAcl",
    plural: None,
    noun: "web ACL",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "arn",
            &[Pattern::changing(
                ":regional/webacl/",
                "{arn}:wafv2:{region}:{account}:regional/webacl/(?<name>[A-Za-z0-9_-]+)/[0-9a-f]+(?:-[0-9a-f]+)*",
            )],
        ),
        Field::plain("id"),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListWebACLs", "WebACLs")
            .input(|_| json!({"Scope": "REGIONAL", "Limit": 100}))
            .paged_until_empty("NextMarker"),
        web_acl,
    )]),
    tags: Tags::Each {
        call: Call::new(
            &SERVICE,
            "ListTagsForResource",
            "TagInfoForResource.TagList",
        )
        .input(|context| json!({"ResourceARN": context.key(), "Limit": 100}))
        .paged_until_empty("NextMarker")
        .absent(&["WAFNonexistentItemException"]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &[
        "CreateWebACL",
        "DeleteWebACL",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_wafv2_web_acl", &["arn"])],
    terraform_naming: Naming::by(&["name"]).generating(&["id"]),
};

fn web_acl(found: Node, _: &Context) -> Option<Resource> {
    let acl = Resource::new(found.text("ARN")?)
        .named(found.text("Name"))
        .with("id", found.text("Id"));
    Some(acl)
}
