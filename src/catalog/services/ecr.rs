//! Elastic Container Registry.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, TagLayout, Tags};

const SERVICE: Service = Service {
    name: "ecr",
    sdk_id: "ECR",
    protocol: Protocol::Json {
        version: "1.1",
        target: "AmazonEC2ContainerRegistry_V20150921",
    },
    scope: Scope::Regional,
    endpoint: |to| to.regional(if to.dual_stack { "ecr" } else { "api.ecr" }),
    rate: Rate::new(10, 10),
};

pub static REPOSITORY: Spec = Spec {
    function: "ecrRepository",
    plural: None,
    noun: "ECR repository",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "url",
            &[Pattern::surviving(
                ".dkr.ecr.",
                r"{account}\.dkr\.ecr\.{region}\.{domain}/(?<name>[a-z0-9]+(?:(?:[./]|__?|-+)[a-z0-9]+)*)",
            )
            .ending_in_a_name("-_/")],
        ),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":repository/",
                "{arn}:ecr:{region}:{account}:repository/(?<name>[a-z0-9]+(?:(?:[./]|__?|-+)[a-z0-9]+)*)",
            )
            .ending_in_a_name("-_/")],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "DescribeRepositories", "repositories")
            .input(|_| json!({"maxResults": 1000}))
            .paged("nextToken", "nextToken"),
        repository,
    )]),
    tags: Tags::Each {
        call: Call::new(&SERVICE, "ListTagsForResource", "tags")
            .input(|context| json!({"resourceArn": context.key()}))
            .absent(&["RepositoryNotFoundException"]),
        key: "arn",
        layout: TagLayout::Pairs,
    },
    item: None,
    events: &[
        "CreateRepository",
        "DeleteRepository",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_ecr_repository", &["repository_url", "arn"])],
    terraform_naming: Naming::by(&["name"]),
};

fn repository(found: Node, context: &Context) -> Option<Resource> {
    let name = found.text("repositoryName")?;
    // AWS's own spelling of the URL follows the endpoint that was called.
    let Context {
        account, region, ..
    } = context;
    let registry = format!("{account}.dkr.ecr.{region}.{}", region.dns_suffix());
    let mut repository =
        Resource::new(format!("{registry}/{name}")).with("arn", found.text("repositoryArn"));
    // A chart's values often hold only the start, such as `REGISTRY/team`, and that is not dead.
    let namespaces = name.match_indices('/').map(|(end, _)| &name[..end]);
    repository.other_ids = namespaces
        .map(|start| format!("{registry}/{start}"))
        .collect();
    Some(repository.named([name]))
}
