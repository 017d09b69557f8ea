//! Managed Service for Prometheus.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, List, NameRule, Naming, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "aps",
    sdk_id: "amp",
    protocol: Protocol::RestJson,
    scope: Scope::Regional,
    endpoint: |to| to.regional("aps"),
    rate: Rate::new(5, 5),
};

pub static WORKSPACE: Spec = Spec {
    function: "prometheusWorkspace",
    plural: None,
    noun: "Prometheus workspace",
    service: &SERVICE,
    holds_data: false,
    named_by: "its alias",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id("id", &[Pattern::changing("ws-", "ws-{uuid}")]),
        Field::id(
            "endpoint",
            &[Pattern::changing(
                "aps-workspaces.",
                r"https://aps-workspaces\.{region}\.{domain}/workspaces/ws-{uuid}/",
            )],
        ),
        Field::id(
            "arn",
            &[Pattern::changing(
                ":workspace/ws-",
                "{arn}:aps:{region}:{account}:workspace/ws-{uuid}",
            )],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Whole(&[Reader::Signed(
        Call::new(&SERVICE, "ListWorkspaces", "workspaces")
            .get("/workspaces")
            .input(|_| json!({"maxResults": 1000}))
            .paged("nextToken", "nextToken"),
        workspace,
    )]),
    tags: Tags::Included,
    item: None,
    events: &[
        "CreateWorkspace",
        "DeleteWorkspace",
        "UpdateWorkspaceAlias",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[("aws_prometheus_workspace", &["id", "arn"])],
    terraform_naming: Naming::by(&["alias"]),
};

fn workspace(found: Node, context: &Context) -> Option<Resource> {
    let id = found.text("workspaceId")?;
    let region = context.region;
    let endpoint = format!(
        "https://aps-workspaces.{region}.{}/workspaces/{id}/",
        region.dns_suffix()
    );
    let workspace = Resource::new(id)
        .named(found.text("alias"))
        .tagged(found.tag_map("tags"))
        .with("endpoint", Some(endpoint))
        .with("arn", found.text("arn"))
        .usable_when(found.text("status.statusCode"), &["active", "updating"]);
    Some(workspace)
}
