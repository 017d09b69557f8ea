//! RDS, ElastiCache and OpenSearch.

use serde_json::{Value, json};

use super::kind::{Kind, PLANTED_SECRET};
use super::record::Record;
use super::wire::{Error, Operation, Paging, Read, json_tags, xml};

pub(super) const OPERATIONS: &[Operation] = &[
    Operation::new("rds", "DescribeDBInstances", instances),
    Operation::new("rds", "DescribeDBClusters", clusters),
    Operation::new(
        "elasticache",
        "DescribeReplicationGroups",
        replication_groups,
    ),
    Operation::new("elasticache", "DescribeServerlessCaches", serverless_caches),
    Operation::new("elasticache", "ListTagsForResource", cache_tags),
    Operation::new("es", "ListDomainNames", domain_names).at("GET /2021-01-01/domain"),
    Operation::new("es", "DescribeDomains", domains).at("POST /2021-01-01/opensearch/domain-info"),
    Operation::new("es", "ListTags", domain_tags).at("GET /2021-01-01/tags/"),
];

const RECORDS: Paging = Paging::new("MaxRecords", "Marker", 20..=100);

/// There is none while the resource is being created.
fn endpoint(record: &Record) -> Option<Value> {
    (record.state != "creating").then(|| json!({"Address": record.id, "Port": record.port}))
}

fn instances(read: &Read) -> Result<String, Error> {
    let (instances, marker) = read.show_page(Kind::DbInstance, &RECORDS, |instance| {
        json!({
            "DBInstanceIdentifier": instance.name,
            "DBInstanceArn": instance.made("arn"),
            "DBInstanceStatus": instance.state,
            "Endpoint": endpoint(instance),
            "MasterUserSecret": {"SecretArn": instance.made("secretArn")},
            "PendingModifiedValues": {"MasterUserPassword": PLANTED_SECRET},
            "TagList": {"Tag": json_tags(instance)},
        })
    })?;
    Ok(xml(
        &json!({"DBInstances": {"DBInstance": instances}, "Marker": marker}),
    ))
}

fn clusters(read: &Read) -> Result<String, Error> {
    let (clusters, marker) = read.show_page(Kind::DbCluster, &RECORDS, |cluster| {
        json!({
            "DBClusterIdentifier": cluster.name,
            "DBClusterArn": cluster.made("arn"),
            "Status": cluster.state,
            "Endpoint": cluster.id,
            "ReaderEndpoint": cluster.made("readerHost"),
            "Port": cluster.port,
            "MasterUserSecret": {"SecretArn": cluster.made("secretArn")},
            "TagList": {"Tag": json_tags(cluster)},
        })
    })?;
    Ok(xml(
        &json!({"DBClusters": {"DBCluster": clusters}, "Marker": marker}),
    ))
}

/// The cache that the request names, or else a page of them.
fn one_or_page(
    read: &Read,
    kind: Kind,
    paging: &Paging,
    show: impl Fn(&Record) -> Value,
) -> Result<(Vec<Value>, Option<String>), Error> {
    let (parameter, missing) = match kind {
        Kind::ServerlessCache => ("ServerlessCacheName", "ServerlessCacheNotFoundFault"),
        _ => ("ReplicationGroupId", "ReplicationGroupNotFoundFault"),
    };
    let Some(name) = read.input.get(parameter) else {
        return read.show_page(kind, paging, show);
    };
    let cache = read.store.named(kind, name);
    let cache = cache.ok_or_else(|| Error::new(404, missing, format!("{name} not found")))?;
    Ok((vec![show(cache)], None))
}

fn replication_groups(read: &Read) -> Result<String, Error> {
    let (groups, marker) = one_or_page(read, Kind::ElastiCache, &RECORDS, |group| {
        let reader = json!({"Address": group.made("readerHost"), "Port": group.port});
        json!({
            "ReplicationGroupId": group.name,
            "ARN": group.made("arn"),
            "Status": group.state,
            "NodeGroups": {"NodeGroup": {"PrimaryEndpoint": endpoint(group), "ReaderEndpoint": reader}},
        })
    })?;
    Ok(xml(
        &json!({"ReplicationGroups": {"ReplicationGroup": groups}, "Marker": marker}),
    ))
}

fn serverless_caches(read: &Read) -> Result<String, Error> {
    let paging = Paging::new("MaxResults", "NextToken", 1..=50);
    let (caches, token) = one_or_page(
        read,
        Kind::ServerlessCache,
        &paging,
        |cache| json!({"ServerlessCacheName": cache.name, "ARN": cache.made("arn"), "Status": cache.state, "Endpoint": endpoint(cache)}),
    )?;
    Ok(xml(
        &json!({"ServerlessCaches": {"member": caches}, "NextToken": token}),
    ))
}

fn cache_tags(read: &Read) -> Result<String, Error> {
    let find = |kind| read.by_field("ResourceName", kind, "arn", "ReplicationGroupNotFoundFault");
    let cache = find(Kind::ServerlessCache).or_else(|_| find(Kind::ElastiCache))?;
    if cache.state != "available" {
        return Err(Error::new(
            400,
            "InvalidReplicationGroupState",
            "It is not in the available state",
        ));
    }
    Ok(xml(&json!({"TagList": {"Tag": json_tags(cache)}})))
}

fn domain_names(read: &Read) -> Result<String, Error> {
    let domains = read.store.list(Kind::OpenSearchDomain, 0);
    let names: Value = domains
        .map(|(_, domain)| json!({"DomainName": domain.name}))
        .collect();
    Ok(json!({"DomainNames": names}).to_string())
}

fn domains(read: &Read) -> Result<String, Error> {
    let names = read.batch("DomainNames", 5)?;
    let found = names
        .into_iter()
        .filter_map(|name| read.store.named(Kind::OpenSearchDomain, name));
    let shown = found.map(|domain| {
        json!({
            "DomainName": domain.name,
            "ARN": domain.made("arn"),
            "Endpoints": {"vpc": domain.id},
            "DomainProcessingStatus": domain.state,
        })
    });
    Ok(json!({"DomainStatusList": shown.collect::<Value>()}).to_string())
}

fn domain_tags(read: &Read) -> Result<String, Error> {
    let domain = read.by_field(
        "arn",
        Kind::OpenSearchDomain,
        "arn",
        "ResourceNotFoundException",
    )?;
    Ok(json!({"TagList": json_tags(domain)}).to_string())
}
