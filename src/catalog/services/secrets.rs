//! Secrets Manager. Neither call returns a value, and no other is ever made.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, Item, List, NameRule, Naming, Purpose, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "secretsmanager",
    sdk_id: "Secrets Manager",
    protocol: Protocol::Json {
        version: "1.1",
        target: "secretsmanager",
    },
    scope: Scope::Regional,
    endpoint,
    rate: Rate::new(20, 20),
};

/// In the largest partitions, the plain hosts answer over IPv6 too.
fn endpoint(to: Destination) -> Endpoint {
    let is_plain = to.is_in(&["aws", "aws-us-gov"]) || to.is_in(&["aws-cn"]) && !to.fips;
    let dual_stack = to.dual_stack && !is_plain;
    Destination { dual_stack, ..to }.regional("secretsmanager")
}

pub static SECRET: Spec = Spec {
    function: "secretArn",
    plural: None,
    noun: "secret",
    service: &SERVICE,
    holds_data: true,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[Field::id(
        "arn",
        &[
            Pattern::changing(
                ":secret:",
                "{arn}:secretsmanager:{region}:{account}:secret:(?<name>[A-Za-z0-9/_+=.@!-]+)-[A-Za-z0-9]{6}",
            )
            .only_if(has_a_random_end)
            .ending_in_a_name("-/"),
            // AWS also takes an ARN without its random end.
            Pattern::surviving(
                ":secret:",
                "{arn}:secretsmanager:{region}:{account}:secret:(?<name>[A-Za-z0-9/_+=.@!-]*[A-Za-z0-9_])",
            )
            .ending_in_a_name("-/"),
        ],
    )],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListSecrets", "SecretList")
            .input(|_| json!({"MaxResults": 100, "IncludePlannedDeletion": true}))
            .paged("NextToken", "NextToken"),
        secret,
    )]),
    tags: Tags::Included,
    // The list may lag by five minutes.
    item: Some(Item {
        purpose: Purpose::ConfirmIdOrName,
        reader: Reader::Signed(
            Call::new(&SERVICE, "DescribeSecret", "")
                .input(|context| json!({"SecretId": context.key()}))
                .absent(&["ResourceNotFoundException", "ValidationException"]),
            secret,
        ),
        batch: 1,
        key: |arn, _| Some(arn.to_owned()),
    }),
    events: &[
        "CreateSecret",
        "DeleteSecret",
        "RestoreSecret",
        "ReplicateSecretToRegions",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_secretsmanager_secret", &["arn"])],
    terraform_naming: Naming::by(&["name"]),
};

/// Tells AWS's six random characters from the end of a name such as `db-prod01`. Most random ends
/// have a capital. Taking one for a part of the name only loses a successor; the opposite mistake
/// would propose the secret `db`.
fn has_a_random_end(_before: &str, arn: &str) -> bool {
    arn.bytes()
        .rev()
        .take(6)
        .any(|byte| byte.is_ascii_uppercase())
}

fn secret(found: Node, context: &Context) -> Option<Resource> {
    let name = found.text("Name")?;
    let without_suffix = context.arn("secretsmanager", &format!("secret:{name}"));
    // A name can be an ARN, and so lead to a secret that another account shares.
    let arn = found
        .text("ARN")
        .filter(|arn| arn.starts_with(&without_suffix))?;
    let mut secret = Resource::new(arn).named([name]).tagged(found.tags("Tags"));
    secret.other_ids.push(without_suffix);
    secret.unusable = found
        .text("DeletedDate")
        .map(|_| "scheduled for deletion".to_owned());
    Some(secret)
}
