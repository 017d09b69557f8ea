//! IAM.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::kind::Kind;
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};
use crate::catalog::trust::Trust;

const SERVICE: Service = Service {
    name: "iam",
    sdk_id: "IAM",
    protocol: Protocol::Query {
        version: "2010-05-08",
    },
    scope: Scope::Global,
    endpoint,
    rate: Rate::new(10, 5),
};

fn endpoint(to: Destination) -> Endpoint {
    let partition = to.region.partition();
    let region = match partition {
        "aws-cn" => "cn-north-1".to_owned(),
        _ => to.region.main_region().to_string(),
    };
    let domain = to.domain();
    let label = to.label("iam");
    let host = match (partition, to.fips, to.dual_stack) {
        ("aws-us-gov", ..) => format!("iam.us-gov.{domain}"),
        ("aws", _, true) | ("aws-cn" | "aws-eusc", false, true) => {
            format!("{label}.global.{domain}")
        }
        ("aws", _, false) | (_, _, true) => format!("{label}.{domain}"),
        ("aws-iso" | "aws-iso-b", ..) | (_, false, _) => format!("{label}.{region}.{domain}"),
        _ => format!("{label}.{domain}"),
    };
    Endpoint {
        host,
        signing_region: region,
    }
}

pub static ROLE: Spec = Spec {
    function: "iamRole",
    plural: None,
    noun: "IAM role",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name, or its permission set in IAM Identity Center",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "arn",
            &[
                Pattern::changing(
                    "/AWSReservedSSO_",
                    "{arn}:iam::{account}:role/aws-reserved/sso.amazonaws.com/(?:[a-z0-9-]+/)?AWSReservedSSO_(?<name>[A-Za-z0-9_+=.@-]+)_[0-9a-f]{16}",
                ),
                Pattern::changing(
                    "/AWSReservedSSO_",
                    "{arn}:iam::{account}:role/AWSReservedSSO_(?<name>[A-Za-z0-9_+=.@-]+)_[0-9a-f]{16}",
                )
                .given_by("arnWithoutPath"),
                Pattern::surviving(
                    ":role/",
                    "{arn}:iam::{account}:role/(?:[A-Za-z0-9_+=.@-]+/)*(?<name>[A-Za-z0-9_+=.@-]*[A-Za-z0-9_])",
                )
                .ending_in_a_name("-/"),
            ],
        ),
        Field::plain("name"),
        Field::id_of("arnWithoutPath", Kind::IamRole),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListRoles", "Roles.member")
            .input(|_| json!({"MaxItems": 1000}))
            .paged("Marker", "Marker"),
        role,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListRoleTags", "Tags.member")
            .input(|context| json!({"RoleName": context.key()}))
            .paged("Marker", "Marker")
            .absent(&["NoSuchEntity"]),
        key: "name",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &["CreateRole", "DeleteRole", "TagRole", "UntagRole"],
    terraform: &[("aws_iam_role", &["arn"])],
    terraform_naming: Naming::by(&["name"]),
};

fn role(found: Node, _: &Context) -> Option<Resource> {
    let arn = found.text("Arn")?;
    let name = found.text("RoleName")?;
    // A permission set's name may hold `_` too, so the random part is cut from the right.
    let permission_set = name
        .strip_prefix("AWSReservedSSO_")
        .and_then(|rest| rest.rsplit_once('_'))
        .filter(|_| arn.contains(":role/aws-reserved/"))
        .map(|(set, _)| set.to_owned());
    // EKS's aws-auth ConfigMap wants the ARN in this form.
    let (start, _) = arn.split_once('/')?;
    let without_path = format!("{start}/{name}");
    let mut role = Resource::new(&arn)
        .named(permission_set)
        .named([name.clone()])
        .with("name", Some(name))
        .with("arnWithoutPath", Some(&without_path));
    role.other_ids
        .extend((without_path != arn).then_some(without_path));
    Some(Trust::store(role, found.text("AssumeRolePolicyDocument")))
}
