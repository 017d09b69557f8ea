//! Cognito's user pools. A pool's clients are never described, because that returns their secrets.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "cognito-idp",
    sdk_id: "Cognito Identity Provider",
    protocol: Protocol::Json {
        version: "1.1",
        target: "AWSCognitoIdentityProviderService",
    },
    scope: Scope::Regional,
    endpoint,
    rate: Rate::new(5, 5),
};

fn endpoint(to: Destination) -> Endpoint {
    let dual_stack = to.dual_stack && (to.fips || !to.is_in(&["aws"]));
    Destination { dual_stack, ..to }.regional("cognito-idp")
}

pub static USER_POOL: Spec = Spec {
    function: "userPool",
    plural: None,
    noun: "user pool",
    service: &SERVICE,
    holds_data: true,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "id",
            &[Pattern::changing(
                "_",
                "(?<region>(?:af|ap|ca|cn|eu|il|me|mx|sa|us)(?:-[a-z]+){1,2}-[0-9])_[A-Za-z0-9]{9}",
            )
            // A word such as `eu-west-1_secondary` is not random.
            .only_if(|_, id| {
                id.rsplit('_')
                    .next()
                    .is_some_and(|end| end.contains(|c: char| c.is_ascii_uppercase()))
            })],
        ),
        Field::id(
            "arn",
            &[Pattern::changing(
                ":userpool/",
                "{arn}:cognito-idp:{region}:{account}:userpool/[a-z0-9-]+_[A-Za-z0-9]+",
            )],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListUserPools", "UserPools")
            .input(|_| json!({"MaxResults": 60}))
            .paged("NextToken", "NextToken"),
        user_pool,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTagsForResource", "Tags")
            .input(|context| json!({"ResourceArn": context.key()}))
            .absent(&["ResourceNotFoundException"]),
        key: "arn",
        layout: TagLayout::Map,
    },
    item: None,
    events: &[
        "CreateUserPool",
        "UpdateUserPool",
        "DeleteUserPool",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_cognito_user_pool", &["id", "arn"])],
    terraform_naming: Naming::by(&["name"]),
};

fn user_pool(found: Node, context: &Context) -> Option<Resource> {
    let id = found.text("Id")?;
    let arn = context.arn("cognito-idp", &format!("userpool/{id}"));
    Some(
        Resource::new(id)
            .named(found.text("Name"))
            .with("arn", Some(arn)),
    )
}
