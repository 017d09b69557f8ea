//! Elastic Kubernetes Service.

use serde_json::json;

use crate::catalog::call::{Call, Context, Protocol, Rate, Scope, Service};
use crate::catalog::endpoint::{Destination, Endpoint};
use crate::catalog::kind::Kind;
use crate::catalog::pattern::Pattern;
use crate::catalog::reply::Node;
use crate::catalog::resource::Resource;
use crate::catalog::spec::{Field, Item, List, NameRule, Naming, Purpose, Reader, Spec, Tags};

const SERVICE: Service = Service {
    name: "eks",
    sdk_id: "EKS",
    protocol: Protocol::RestJson,
    scope: Scope::Regional,
    endpoint,
    rate: Rate::new(10, 5),
};

fn endpoint(to: Destination) -> Endpoint {
    if to.fips && !to.dual_stack && to.is_in(&["aws"]) {
        return to.at(format!("fips.eks.{}.{}", to.region, to.domain()));
    }
    to.regional_with_plain_govcloud("eks")
}

pub static CLUSTER: Spec = Spec {
    function: "eksCluster",
    plural: None,
    noun: "EKS cluster",
    service: &SERVICE,
    holds_data: false,
    named_by: "its name",
    name_rule: NameRule::Exact,
    fields: &[
        Field::id(
            "endpoint",
            &[
                Pattern::changing(
                    ".eks.",
                    r"https://[0-9A-Fa-f]{32}\.[a-z0-9]+\.{region}\.eks\.{domain}",
                ),
                Pattern::changing(
                    ".eks-cluster.",
                    r"https://[0-9A-Fa-f]{32}\.[a-z0-9]+\.eks-cluster\.{region}\.api\.aws",
                ),
            ],
        ),
        Field::id(
            "oidcIssuer",
            &[Pattern::changing(
                "oidc.eks.",
                r"https://oidc\.eks\.{region}\.{domain}/id/[0-9A-F]{32}",
            )],
        ),
        // Trust policies name the issuer in this form.
        Field::id(
            "oidcProvider",
            &[Pattern::changing(
                "oidc.eks.",
                r"oidc\.eks\.{region}\.{domain}/id/[0-9A-F]{32}",
            )],
        ),
        // Another account can have a provider for this cluster, so the ARN's account says nothing.
        Field::id(
            "oidcProviderArn",
            &[Pattern::changing(
                "oidc.eks.",
                r"{arn}:iam::[0-9]{12}:oidc-provider/oidc\.eks\.{region}\.{domain}/id/[0-9A-F]{32}",
            )],
        ),
        Field::plain("certificateAuthority"),
        Field::id_of("securityGroupId", Kind::SecurityGroup),
        Field::id(
            "arn",
            &[Pattern::surviving(
                ":cluster/",
                "{arn}:eks:{region}:{account}:cluster/(?<name>[A-Za-z0-9_-]*[A-Za-z0-9])",
            )
            .ending_in_a_name("-_")],
        ),
    ],
    selectors: &[],
    pick: None,
    list: List::Names(
        Call::new(&SERVICE, "ListClusters", "clusters")
            .get("/clusters")
            .input(|_| json!({"maxResults": 100}))
            .paged("nextToken", "nextToken"),
    ),
    tags: Tags::Included,
    item: Some(Item {
        purpose: Purpose::Direct,
        reader: Reader::Signed(
            Call::new(&SERVICE, "DescribeCluster", "cluster")
                .get("/clusters/{name}")
                .input(|context| json!({"name": context.key()}))
                .absent(&["ResourceNotFoundException", "InvalidParameterException"]),
            cluster,
        ),
        batch: 1,
        key: |_, name| name.map(str::to_owned),
    }),
    events: &[
        "CreateCluster",
        "DeleteCluster",
        "ActivateCertificateAuthority",
        "TagResource",
        "UntagResource",
    ],
    terraform: &[(
        "aws_eks_cluster",
        &[
            "endpoint",
            "identity.oidc.issuer",
            "vpc_config.cluster_security_group_id",
            "arn",
        ],
    )],
    terraform_naming: Naming::by(&["name"]).generating(&["certificateAuthority"]),
};

fn cluster(found: Node, context: &Context) -> Option<Resource> {
    let issuer = found.text("identity.oidc.issuer");
    let provider = issuer
        .as_deref()
        .map(|issuer| issuer.trim_start_matches("https://"));
    let partition = context.region.partition();
    let account = context.account;
    let provider_arn =
        provider.map(|provider| format!("arn:{partition}:iam::{account}:oidc-provider/{provider}"));
    let cluster = Resource::at_host(found.text("endpoint"), found.text("arn"))?
        .named(found.text("name"))
        .tagged(found.tag_map("tags"))
        .with("oidcIssuer", issuer.as_deref())
        .with("oidcProvider", provider)
        .with("oidcProviderArn", provider_arn)
        .with(
            "certificateAuthority",
            found.text("certificateAuthority.data"),
        )
        .with(
            "securityGroupId",
            found.text("resourcesVpcConfig.clusterSecurityGroupId"),
        )
        .usable_when(found.text("status"), &["active", "updating"]);
    Some(cluster)
}
