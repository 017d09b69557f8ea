//! The lookups that might name a resource, the longest-lived first.

use std::sync::LazyLock;

use regex::Regex;

use crate::lookup::{Function, Kind, Query, Resource};

/// Names that their creator makes up afresh each time.
static GENERATED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        ^k8s-.+-[0-9a-f]{10}$          # the load balancer controller, EKS Auto Mode
        | ^a[0-9a-f]{31}$              # Kubernetes' own cloud provider
        | [0-9]{18}[0-9a-f]{8}$        # Terraform's name_prefix
        | ^eks-cluster-sg-.+-[0-9]+$
        | .-.+-[0-9A-Z]{12,13}$        # CloudFormation
    ";
    Regex::new(pattern).expect("the pattern is valid")
});

/// Tags that say which object a resource was made for. `*` stands for any start or end of a key.
/// The first of a row must be there. A stack's name repeats across clusters, so the cluster goes with it.
const OWNER_TAGS: [&[&str]; 5] = [
    &[
        "*.k8s.aws/stack",
        "elbv2.k8s.aws/cluster",
        "*.k8s.aws/resource",
    ],
    &[
        "*.eks.amazonaws.com/stack",
        "eks:eks-cluster-name",
        "*.eks.amazonaws.com/resource",
    ],
    &["kubernetes.io/service-name", "kubernetes.io/cluster/*"],
    &[
        "aws:cloudformation:logical-id",
        "aws:cloudformation:stack-name",
    ],
    &["aws:eks:cluster-name"],
];

pub(super) fn is_generated(name: &str) -> bool {
    GENERATED.is_match(name)
}

pub(super) fn by_names(kind: Kind, resource: &Resource, generated: bool) -> Vec<Query> {
    let names = resource
        .names
        .iter()
        .filter(|name| !name.is_empty() && is_generated(name) == generated);
    names.map(|name| Query::by_name(kind, name)).collect()
}

pub(super) fn by_tags(kind: Kind, resource: &Resource) -> Vec<Query> {
    let tag = |pattern: &&str| {
        let (start, end) = pattern.split_once('*').unwrap_or((pattern, pattern));
        let fits = |key: &str| {
            key == *pattern || pattern.contains('*') && key.starts_with(start) && key.ends_with(end)
        };
        resource.tags.iter().find(|(key, _)| fits(key))
    };
    let owners = OWNER_TAGS.iter().filter(|row| tag(&row[0]).is_some());
    // A stack has one load balancer, so its `resource` tag would only make the marker longer.
    let owners = owners.map(|row| {
        row.iter()
            .filter_map(tag)
            .filter(|(_, value)| *value != "LoadBalancer")
            .collect()
    });
    let name = tag(&"Name")
        .filter(|(_, name)| !is_generated(name))
        .map(|name| vec![name]);
    let query = |tags: Vec<(&String, &String)>| Query {
        tags: tags
            .into_iter()
            .map(|(key, value)| (key.clone(), value.clone()))
            .collect(),
        ..Query::new(Function {
            kind,
            plural: false,
        })
    };
    owners.chain(name).map(query).collect()
}
