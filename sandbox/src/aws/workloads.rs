//! The services that workloads run on and talk through: EKS, Managed Prometheus, SQS and SNS.

use serde_json::json;

use super::kind::{Kind, PLANTED_SECRET};
use super::wire::{Error, Operation, Paging, Read, json_tags, xml};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("eks", "ListClusters", cluster_names).at("GET /clusters"),
    Operation::new("eks", "DescribeCluster", cluster).at("GET /clusters/*"),
    Operation::new("aps", "ListWorkspaces", workspaces).at("GET /workspaces"),
    Operation::new("sqs", "ListQueues", queues),
    Operation::new("sqs", "ListQueueTags", queue_tags),
    Operation::new("sns", "ListTopics", topics),
    Operation::new("sns", "ListTagsForResource", topic_tags),
];

fn cluster_names(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("maxResults", "nextToken", 1..=100);
    let (names, token) =
        read.show_page(Kind::EksCluster, &paging, |cluster| json!(cluster.name))?;
    Ok(json!({"clusters": names, "nextToken": token}).to_string())
}

fn cluster(read: &Read) -> Result<String, Error> {
    let name = read.input.get("Path").unwrap_or_default();
    let missing = || {
        Error::new(
            404,
            "ResourceNotFoundException",
            format!("No cluster found for name: {name}."),
        )
    };
    let cluster = read
        .store
        .named(Kind::EksCluster, name)
        .ok_or_else(missing)?;
    let shown = json!({
        "name": cluster.name,
        "arn": cluster.made("arn"),
        "endpoint": cluster.id,
        "status": cluster.state,
        "identity": {"oidc": {"issuer": cluster.made("oidcIssuer")}},
        "certificateAuthority": {"data": cluster.made("certificateAuthority")},
        "resourcesVpcConfig": {"clusterSecurityGroupId": cluster.made("securityGroupId")},
        "connectorConfig": {"activationCode": PLANTED_SECRET},
        "tags": cluster.tags,
    });
    Ok(json!({"cluster": shown}).to_string())
}

fn workspaces(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("maxResults", "nextToken", 1..=1000);
    let (workspaces, token) = read.show_page(Kind::PrometheusWorkspace, &paging, |workspace| {
        json!({
            "workspaceId": workspace.id,
            "alias": workspace.name,
            "arn": workspace.made("arn"),
            "status": {"statusCode": workspace.state},
            "tags": workspace.tags,
        })
    })?;
    Ok(json!({"workspaces": workspaces, "nextToken": token}).to_string())
}

fn queues(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxResults", "NextToken", 1..=1000);
    // The URL's host follows the endpoint that was called.
    let (urls, token) = read.show_page(Kind::SqsQueue, &paging, |queue| {
        json!(format!(
            "http://sandbox.test/{}/{}",
            read.place.account, queue.name
        ))
    })?;
    // Without a page size no token comes, however much is left.
    let token = token.filter(|_| read.input.get(paging.size).is_some());
    Ok(json!({"QueueUrls": (!urls.is_empty()).then_some(urls), "NextToken": token}).to_string())
}

fn queue_tags(read: &Read) -> Result<String, Error> {
    let queue = read.subject(
        "QueueUrl",
        Kind::SqsQueue,
        "com.amazonaws.sqs#QueueDoesNotExist",
    )?;
    Ok(json!({"Tags": queue.tags}).to_string())
}

fn topics(read: &Read) -> Result<String, Error> {
    // It takes no page size.
    let paging = Paging::new("", "NextToken", 100..=100);
    let (topics, token) = read.show_page(
        Kind::SnsTopic,
        &paging,
        |topic| json!({"TopicArn": topic.id}),
    )?;
    Ok(xml(
        &json!({"Topics": {"member": topics}, "NextToken": token}),
    ))
}

fn topic_tags(read: &Read) -> Result<String, Error> {
    let topic = read.subject("ResourceArn", Kind::SnsTopic, "ResourceNotFound")?;
    Ok(xml(&json!({"Tags": {"member": json_tags(topic)}})))
}
