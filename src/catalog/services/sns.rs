//! Simple Notification Service.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "sns",
    sdk_id: "SNS",
    protocol: Protocol::Query {
        version: "2010-03-31",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("sns"),
    rate: Rate::new(8, 8),
};

pub static TOPIC: Spec = Spec {
    function: "snsTopic",
    plural: None,
    noun: "SNS topic",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[Field::id(
        "arn",
        &[Pattern::surviving(
            ":sns:",
            r"{arn}:sns:{region}:{account}:(?<name>[A-Za-z0-9_-]*[A-Za-z0-9_](?:\.fifo)?)",
        )
        .ending_in_a_name("-")],
    )],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListTopics", "Topics.member").paged("NextToken", "NextToken"),
        topic,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTagsForResource", "Tags.member")
            .input(|context| json!({"ResourceArn": context.key()}))
            .absent(&["ResourceNotFound", "NotFound"]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &["CreateTopic", "DeleteTopic", "TagResource", "UntagResource"],
    terraform: &[("aws_sns_topic", &["arn"])],
    terraform_naming: Naming::by(&["name"]),
};

fn topic(found: Node, _: &Context) -> Option<Resource> {
    let arn = found.text("TopicArn")?;
    let (_, name) = arn.rsplit_once(':')?;
    Some(Resource::new(&arn).named([name.to_owned()]))
}
