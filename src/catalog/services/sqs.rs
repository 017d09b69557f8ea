//! Simple Queue Service.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "sqs",
    sdk_id: "SQS",
    protocol: Protocol::Json {
        version: "1.0",
        target: "AmazonSQS",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional_with_plain_govcloud("sqs"),
    rate: Rate::new(20, 20),
};

pub static QUEUE: Spec = Spec {
    function: "sqsQueue",
    plural: None,
    noun: "SQS queue",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "url",
            &[Pattern::surviving(
                "//sqs.",
                r"https://sqs\.{region}\.{domain}/{account}/(?<name>[A-Za-z0-9_-]*[A-Za-z0-9_](?:\.fifo)?)",
            )
            .ending_in_a_name("-")],
        ),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":sqs:",
                r"{arn}:sqs:{region}:{account}:(?<name>[A-Za-z0-9_-]*[A-Za-z0-9_](?:\.fifo)?)",
            )
            .ending_in_a_name("-")],
        ),
    ],
    selectors: &[],
    pick: None,
    // Without MaxResults, SQS stops at a thousand and gives no token.
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListQueues", "QueueUrls")
            .input(|_| json!({"MaxResults": 1000}))
            .paged("NextToken", "NextToken"),
        queue,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListQueueTags", "Tags")
            .input(|context| json!({"QueueUrl": context.key()}))
            .absent(&["QueueDoesNotExist"]),
        key: "url",
        layout: TagLayout::Map,
    },
    item: None,
    events: &["CreateQueue", "DeleteQueue", "TagQueue", "UntagQueue"],
    terraform: &[("aws_sqs_queue", &["url", "arn"])],
    terraform_naming: Naming::by(&["name"]),
};

fn queue(found: Node, context: &Context) -> Option<Resource> {
    // AWS's own spelling of the URL follows the endpoint that was called.
    let listed = found.value()?;
    let (_, name) = listed.rsplit_once('/')?;
    let Context {
        account, region, ..
    } = context;
    let queue = Resource::new(format!(
        "https://sqs.{region}.{}/{account}/{name}",
        region.dns_suffix()
    ))
    .named([name.to_owned()])
    .with("arn", Some(context.arn("sqs", name)));
    Some(queue)
}
